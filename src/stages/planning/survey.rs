//! The paths of a repository that the commands name as they were typed, before any is moved.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::named_paths::NamedBy;
use super::resolver::Resolver;
use super::source::CellSource;
use super::work_tree_code::within_work_tree;
use crate::host::git::Repository;
use crate::model::{Mention, Spelling, ToolId, Usage, path_of};

/// One way in which a tool's commands name a path.
#[derive(Clone, Copy, PartialEq)]
pub struct Naming {
    pub tool: ToolId,
    pub usage: Usage,
    pub by: NamedBy,
    /// It is written as a path into the real work tree, and not into the copy.
    pub is_in_work_tree: bool,
    /// It has neither a separator nor a dot.
    pub is_plain_word: bool,
    /// It is used before the build has run any program.
    pub starts_build: bool,
}

/// The namings of each path, from the top of its repository. A folder is before what it holds.
pub type Namings = BTreeMap<PathBuf, Vec<Naming>>;

/// What the commands of a plan name, by the root of each repository.
#[derive(Default)]
pub struct Survey(BTreeMap<PathBuf, Namings>);

impl Survey {
    pub fn of(resolver: &Resolver) -> Self {
        let mut survey = Self::default();
        let mut built = BTreeSet::new();
        for cell in resolver.plan.cells.keys() {
            let source = CellSource::of(resolver, cell);
            let Some(copy) = resolver.copies.get(&source.tool) else {
                continue;
            };

            for path in source.inputs() {
                survey.add(source, &Mention::of_data(path), NamedBy::Timed, false);
            }
            let is_first_cell = built.insert(source.tool);
            for (position, own) in source.all_commands().iter().enumerate() {
                // A step of the stage that is for no tool runs in the work tree, once for all.
                let is_in_copy = path_of(&own.command.surroundings.cwd).starts_with(&copy.top);
                let is_of_side = is_in_copy || source.settings.cwd.is_some();
                if !is_of_side || (own.by == NamedBy::Build && !is_first_cell) {
                    continue;
                }
                for mention in own.mentions() {
                    let starts_build =
                        own.by == NamedBy::Build && position == 0 && mention.comes_first;
                    survey.add(source, &mention, own.by, starts_build);
                }
            }
        }
        survey
    }

    fn add(&mut self, source: CellSource, mention: &Mention, by: NamedBy, starts_build: bool) {
        if matches!(mention.spelling, Spelling::Searched | Spelling::Pattern(_)) {
            return;
        }
        let copy = &source.resolver.copies[&source.tool];
        let (path, is_in_work_tree) = match mention.path.strip_prefix(&copy.top) {
            Ok(path) => (path.to_owned(), false),
            // A data file of the work tree is one input for all, and no matter of the copies.
            Err(_) if !mention.usage.is_code() => return,
            Err(_) => match within_work_tree(&copy.repository, &mention.path) {
                Some(path) => (path, true),
                None => return,
            },
        };

        let naming = Naming {
            tool: source.tool,
            usage: mention.usage,
            by,
            is_in_work_tree,
            is_plain_word: mention.spelling == Spelling::Word,
            starts_build,
        };
        let of_repository = self.0.entry(copy.repository.root.clone()).or_default();
        let namings = of_repository.entry(path).or_default();
        if !namings.contains(&naming) {
            namings.push(naming);
        }
    }

    pub fn namings_in(&self, repository: &Repository) -> Namings {
        self.0.get(&repository.root).cloned().unwrap_or_default()
    }
}
