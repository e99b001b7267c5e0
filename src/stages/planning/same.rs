//! Decides which paths every copy gets in one version, so that all sides run the same benchmark.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use indexmap::IndexMap;

use super::inputs::PlanInputs;
use super::laid_in::{Cause, Giver, LaidIn, as_written};
use super::resolver::Resolver;
use super::revisions::left_out;
use super::sides::Sides;
use super::survey::{Naming, Survey};
use super::work_tree_code::{is_among_dependencies, within_work_tree};
use super::{newcomers, own_code};
use crate::disk::{real_place, with_real_parents};
use crate::host::git::{Git, Presence};
use crate::model::{Notice, Template, Tool, ToolId, WORK_TREE, normalised, short_hash};

impl Resolver {
    /// The files and folders that are laid into the tool's copy, from the top of that.
    pub fn same_paths(&self, tool: ToolId) -> Vec<PathBuf> {
        self.laid_into(tool).map(|laid| laid.path.clone()).collect()
    }

    /// The data that this tool alone has brought, and that the other copies get without anybody's asking.
    pub fn data_laid_in_from(&self, tool: ToolId) -> impl Iterator<Item = &Path> {
        let id = &self.plan.tools[tool].id;
        self.laid_into(tool)
            .filter(move |laid| laid.cause == Cause::Lacking && laid.giver.name == *id)
            .map(|laid| laid.path.as_path())
    }

    pub(super) fn laid_into(&self, tool: ToolId) -> impl Iterator<Item = &LaidIn> {
        let root = self.copies.get(&tool).map(|copy| &copy.repository.root);
        self.laid_in
            .iter()
            .filter(move |laid| Some(&laid.repository.root) == root)
    }

    /// The files and folders that are meant to differ between the copies, from the top of the
    /// tool's. The path of the top itself is empty.
    pub fn own_paths(&self, tool: ToolId) -> Vec<PathBuf> {
        let from_top = |template| self.path_from_top(template, tool);
        self.suite.own.iter().filter_map(from_top).collect()
    }

    /// Whether the operator or the plan has settled whose version of a path the tool is to use.
    pub(super) fn has_settled(&self, tool: ToolId, path: &Path) -> bool {
        let mut settled = self
            .same_paths(tool)
            .into_iter()
            .chain(self.own_paths(tool));
        settled.any(|folder| path.starts_with(folder))
    }

    /// A path into the tool's copy or into its work tree, from the top of that.
    fn path_from_top(&self, template: &Template, tool: ToolId) -> Option<PathBuf> {
        let copy = self.copies.get(&tool)?;
        let path = normalised(&self.path(template, &self.values(Some(tool), None))?);
        match path.strip_prefix(&copy.top) {
            Ok(within) => Some(within.to_owned()),
            Err(_) => within_work_tree(&copy.repository, &path),
        }
    }
}

/// Points the commands at each side's own code, and settles what is laid into the copies.
/// `declared` are the suite's tools, with those that the operator has left out.
pub fn arrange(
    resolver: &mut Resolver,
    declared: &[Tool],
    given: &PlanInputs,
    git: &mut Git,
) -> Result<()> {
    let has_paths = !resolver.suite.same.is_empty() || !resolver.suite.own.is_empty();
    if has_paths && declared.iter().all(|tool| tool.revision.is_none()) {
        bail!(
            "`same` and `own` are about the copies of revisions, and no tool has a `revision`. Give it one, or leave them out."
        );
    }
    refuse_paths_outside(resolver)?;

    // The rounds of an earlier release are of the commands as they were typed.
    let is_as_typed = given
        .earlier
        .is_some_and(|earlier| !earlier.plan.runs_own_code);
    let survey = if is_as_typed {
        Survey::default()
    } else {
        Survey::of(resolver)
    };
    resolver.plan_mut().runs_own_code = !is_as_typed && !resolver.copies.is_empty();

    for sides in Sides::all(resolver, declared, given, git)? {
        let left_out = left_out(
            given.request,
            given.bundle,
            resolver,
            &sides.repository.root,
        );
        let mut planning = Planning {
            resolver,
            sides: &sides,
            left_out: &left_out,
            git,
        };
        planning.add_asked()?;

        let namings = survey.namings_in(&sides.repository);
        own_code::note_ignored(planning.resolver, &sides, &namings, planning.git)?;
        for (path, namings) in &namings {
            planning.add_if_lacking(path, namings)?;
        }
    }
    resolver.warn(notices(&resolver.laid_in));
    Ok(())
}

fn refuse_paths_outside(resolver: &Resolver) -> Result<()> {
    for (flag, templates) in [
        ("--same", &resolver.suite.same),
        ("--own", &resolver.suite.own),
    ] {
        for template in templates {
            let mut tools = resolver.copies.keys();
            let is_inside = tools.any(|tool| resolver.path_from_top(template, *tool).is_some());
            if !is_inside && !resolver.copies.is_empty() {
                bail!(
                    "{flag} {}: that is outside the repository, so it is one file for every side already. Leave it out.",
                    template.source()
                );
            }
        }
    }
    Ok(())
}

/// Settles the paths of one repository.
struct Planning<'a, 'git> {
    resolver: &'a mut Resolver,
    sides: &'a Sides,
    /// The run's own files, which are no part of the work tree.
    left_out: &'a [PathBuf],
    git: &'a mut Git<'git>,
}

impl Planning<'_, '_> {
    /// A path with the links on the way to it followed, unless they lead out of the work tree.
    fn without_links(&self, path: &Path) -> Option<PathBuf> {
        let root = &self.sides.repository.root;
        Some(
            with_real_parents(&root.join(path))
                .strip_prefix(root)
                .ok()?
                .to_owned(),
        )
    }

    fn add_asked(&mut self) -> Result<()> {
        let root = &self.sides.repository.root;
        let mut paths = Vec::new();
        for tool in self.sides.tools.iter().copied() {
            for template in &self.resolver.suite.same {
                if let Some(path) = self.resolver.path_from_top(template, tool) {
                    paths.push(self.checked(tool, &path)?);
                    // A link is the same for all only if what it leads to is.
                    if let Ok(target) = real_place(&root.join(&path)).strip_prefix(root) {
                        paths.push(self.checked(tool, target)?);
                    }
                }
            }
        }

        // A folder comes before what it holds, which then needs no entry.
        paths.sort();
        paths.dedup_by(|path, folder| path.starts_with(folder));
        for path in paths {
            let giver = self.giver_of_asked(&path)?;
            self.add(path, giver, Cause::Asked)?;
        }
        Ok(())
    }

    /// The path to lay in for one that `same` names.
    fn checked(&self, tool: ToolId, path: &Path) -> Result<PathBuf> {
        let shown = as_written(&self.sides.repository, path);
        if path.as_os_str().is_empty() {
            bail!(
                "--same {shown}: that is the whole repository, so nothing would be left to compare. Name only the benchmark's files."
            );
        }
        if path.iter().any(|name| name == ".git") {
            bail!("--same {shown}: that is Git's own, and no file of a revision. Leave it out.");
        }
        let Some(direct) = self.without_links(path) else {
            bail!(
                "--same {shown}: a link on the way there leads out of the repository. Name that link."
            );
        };
        for own in self.resolver.own_paths(tool) {
            if own.starts_with(path) || own.starts_with(&direct) {
                bail!(
                    "{} is under both --same and --own. Say only one of the two for it.",
                    as_written(&self.sides.repository, &own)
                );
            }
        }
        Ok(direct)
    }

    /// Head, or else the work tree, where the path may be new or ignored.
    fn giver_of_asked(&mut self, path: &Path) -> Result<Giver> {
        let Sides {
            repository,
            head,
            work_tree,
            ..
        } = self.sides;
        if self.git.presence(repository, &head.revision, path)? != Presence::Nothing {
            return Ok(head.clone());
        }
        if !self
            .git
            .work_tree_files(repository, path, self.left_out)?
            .is_empty()
        {
            return Ok(work_tree.clone());
        }

        let shown = as_written(repository, path);
        if head.revision.name == WORK_TREE {
            bail!(
                "--same {shown}: the work tree has no file there. Check the path, which starts where the commands run."
            );
        }
        bail!(
            "--same {shown}: neither {} ({}) nor the work tree has a file there. Check the path, which starts where the commands run.",
            head.name,
            head.revision.short()
        )
    }

    fn add_if_lacking(&mut self, named: &Path, namings: &[Naming]) -> Result<()> {
        let Some(path) = self.without_links(named) else {
            return Ok(());
        };
        let place = self.sides.repository.root.join(&path);
        let is_settled = |naming: &Naming| {
            self.resolver.has_settled(naming.tool, named)
                || self.resolver.has_settled(naming.tool, &path)
        };
        let is_output = self
            .left_out
            .iter()
            .any(|output| place.starts_with(with_real_parents(output)));
        let is_of_git = path.iter().any(|name| name == ".git");
        let is_of_no_revision = is_output || is_of_git || is_among_dependencies(&place);
        if is_of_no_revision || path.as_os_str().is_empty() || namings.iter().any(is_settled) {
            return Ok(());
        }

        let plan = &self.resolver.plan;
        match newcomers::giver_of(&path, namings, self.sides, plan, self.git)? {
            Some((giver, cause)) => self.add(path, giver, cause),
            None => Ok(()),
        }
    }

    fn add(&mut self, path: PathBuf, giver: Giver, cause: Cause) -> Result<()> {
        let repository = self.sides.repository.clone();
        let version = if giver.revision.name == WORK_TREE {
            let listing = self
                .git
                .work_tree_files(&repository, &path, self.left_out)?;
            listing.digest(&repository.root)?
        } else {
            giver.revision.commit.clone()
        };
        self.resolver.laid_in.push(LaidIn {
            repository,
            path,
            giver,
            cause,
            version,
        });
        Ok(())
    }
}

/// One notice for all that has the same giver and was laid in for the same reason.
fn notices(laid_in: &[LaidIn]) -> Vec<Notice> {
    let mut paths: IndexMap<(&str, bool), Vec<String>> = IndexMap::new();
    for laid in laid_in {
        let key = (laid.giver.name.as_str(), laid.cause == Cause::Asked);
        paths.entry(key).or_default().push(laid.shown());
    }
    let notice_of = |((giver, is_asked), paths): ((&str, bool), Vec<String>)| Notice::LaidIn {
        paths,
        giver: giver.to_owned(),
        is_asked,
    };
    paths.into_iter().map(notice_of).collect()
}

/// The lines of the plan's card that say what is laid in.
pub fn card_lines(resolver: &Resolver) -> impl Iterator<Item = String> {
    resolver.laid_in.iter().map(|laid| {
        let version = short_hash(&laid.version);
        format!(
            "lay {} into every copy: {version} from {}",
            laid.shown(),
            laid.giver.name
        )
    })
}
