//! Makes a command's path into the work tree mean the side's own copy, if code is run from there.
//!
//! What Git ignores is in no copy at first. It means the copy's file too wherever a copy comes to
//! have one, and otherwise stays the work tree's.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::named_paths::variables_of;
use super::resolver::Resolver;
use super::sides::Sides;
use super::survey::Namings;
use super::work_tree_code::{Maker, is_among_dependencies, within_work_tree};
use crate::host::git::{Git, Presence};
use crate::languages;
use crate::model::{
    Bindings, Command, Placeholder, RunSettings, Spelling, ToolId, path_of, text_of,
};

/// Finds out which of the code that is named in the work tree is ignored there.
pub fn note_ignored(
    resolver: &mut Resolver,
    sides: &Sides,
    namings: &Namings,
    git: &mut Git,
) -> Result<()> {
    for (path, namings) in namings {
        let place = sides.repository.root.join(path);
        if !namings.iter().any(|naming| naming.is_in_work_tree) || !place.exists() {
            continue;
        }
        let presence = git.presence(&sides.repository, &sides.work_tree.revision, path)?;
        if presence != Presence::Nothing {
            continue;
        }

        let maker = if is_among_dependencies(&place) {
            Maker::Dependencies
        } else if namings
            .iter()
            .any(|naming| naming.starts_build && naming.is_in_work_tree)
            && !place.is_dir()
        {
            Maker::Nothing
        } else {
            Maker::Build
        };
        resolver.ignored_code.makers.insert(place, maker);
    }
    Ok(())
}

impl Resolver {
    /// A command for these values, with its code in the copy of their tool if they are a side's.
    pub(super) fn with_own_code(
        &self,
        command: Command,
        settings: &RunSettings,
        values: &Bindings,
    ) -> Command {
        let Some(tool) = self.side_of(values).filter(|_| self.plan.runs_own_code) else {
            return command;
        };
        let place = self.copies[&tool].place();
        command.with_paths_moved(&variables_of(settings), |mention| {
            if let Some(own) = place.fetched_from(&mention.path) {
                return Some(own);
            }
            // An installer that is given the user's environment would lead that into a copy which goes.
            let is_lent_folder =
                |way: &Path| place.root().join(way).is_dir() && languages::is_lent(&place, way);
            if mention.spelling != Spelling::Searched
                && let Ok(way) = mention.path.strip_prefix(place.root())
                && way.ancestors().any(is_lent_folder)
            {
                return place.in_copy(&mention.path);
            }

            let is_path_of_code = mention.usage.is_code() && mention.spelling != Spelling::Searched;
            is_path_of_code.then(|| self.own_version(tool, &mention.path))?
        })
    }

    fn side_of(&self, values: &Bindings) -> Option<ToolId> {
        let folder = path_of(&values.get(&Placeholder::Copy)?.concat());
        let (tool, _) = self
            .copies
            .iter()
            .find(|(_, copy)| copy.folder() == folder)?;
        Some(*tool)
    }

    /// Where the tool's copy has the code at this path of the work tree, unless that is to stay.
    pub(super) fn own_version(&self, tool: ToolId, path: &Path) -> Option<PathBuf> {
        let copy = self.copies.get(&tool).filter(|_| self.plan.runs_own_code)?;
        let within = within_work_tree(&copy.repository, path)?;
        let is_laid_in = self
            .laid_into(tool)
            .any(|laid| within.starts_with(&laid.path));
        if self.is_benchgates(path)
            || !(is_laid_in || self.is_expected(tool, &copy.repository.root.join(&within)))
        {
            return None;
        }
        Some(copy.top.join(within).components().collect())
    }

    /// Whether a path is one that benchgate has put into the command: its own, that of a copy, or
    /// the binary of a tool that is no revision. Any of them may lie within the work tree.
    fn is_benchgates(&self, path: &Path) -> bool {
        let text = text_of(path);
        let mut binaries = self
            .plan
            .tools
            .iter()
            .filter(|tool| tool.revision.is_none());
        path.starts_with(self.workspace())
            || self.copies.values().any(|copy| path.starts_with(&copy.top))
            || self
                .common
                .get(&Placeholder::Benchgate)
                .is_some_and(|own| own.contains(&text))
            || binaries.any(|tool| tool.path.as_ref() == Some(&text))
    }

    /// Whether the tool's copy has, or may come to have, a version of this path of the work tree.
    fn is_expected(&self, tool: ToolId, place: &Path) -> bool {
        if self.ignored_code.unmade.contains(&(tool, place.to_owned())) {
            return false;
        }
        match self.ignored_code.makers.get(place) {
            None | Some(Maker::Dependencies) => true,
            Some(Maker::Build) => !self.suite.tools[tool].build.is_empty(),
            Some(Maker::Nothing) => false,
        }
    }

    /// Notes which of the ignored code the tool's build has not made. From here on its commands
    /// stay the same, whatever they do to the copy.
    pub(super) fn note_unmade_code(&mut self, tool: ToolId) {
        let Some(copy) = self.copies.get(&tool) else {
            return;
        };
        for place in self.ignored_code.makers.keys() {
            if let Ok(within) = place.strip_prefix(&copy.repository.root)
                && !copy.top.join(within).exists()
            {
                self.ignored_code.unmade.insert((tool, place.clone()));
            }
        }
    }
}
