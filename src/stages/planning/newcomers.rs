//! Whether a path that a command names and that some revision lacks is laid in by itself.
//!
//! It is if it can only be part of the benchmark. One that may be the code under test is not, as
//! one version of that on every side would hide the change.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::laid_in::{Cause, Giver};
use super::named_paths::NamedBy;
use super::sides::Sides;
use super::survey::Naming;
use crate::host::git::{Git, Presence, is_compiled};
use crate::model::{Plan, Revision, Usage, WORK_TREE, text_of};

const ENDINGS_OF_DATA: [&str; 8] = ["txt", "csv", "tsv", "json", "xml", "log", "dat", "bin"];

/// The revision whose version of the path every copy is to get, if any.
pub fn giver_of(
    path: &Path,
    namings: &[Naming],
    sides: &Sides,
    plan: &Plan,
    git: &mut Git,
) -> Result<Option<(Giver, Cause)>> {
    let newcomer = Newcomer {
        path,
        namings,
        sides,
    };
    // A command that asks whether a file is there is made for revisions that lack it.
    if newcomer.is_named(|naming| naming.usage == Usage::Tested) {
        return Ok(None);
    }

    let Some((giver, presence)) = newcomer.holder(git)? else {
        return Ok(None);
    };
    if presence == Presence::Folder && !newcomer.is_named(is_folder_of_benchmark) {
        return Ok(None);
    }
    let Some(lacking) = newcomer.first_lacking(plan, git)? else {
        return Ok(None);
    };

    let may_be_under_test = if sides.are_history {
        newcomer.may_have_changed_the_figures(plan, git)?
    } else {
        newcomer.is_renamed_code(lacking, giver, git)?
    };
    if may_be_under_test || newcomer.is_new_source() || newcomer.is_compiled_program(giver)? {
        return Ok(None);
    }

    let is_run = newcomer.is_named(|naming| naming.usage.is_code() && naming.by != NamedBy::Build);
    let cause = if is_run && presence == Presence::File {
        Cause::LackingCode
    } else {
        Cause::Lacking
    };
    Ok(Some((giver.clone(), cause)))
}

/// Whether a path from the top of a repository is taken for a part of the benchmark, and not of what is measured.
pub fn has_name_of_benchmark(path: &Path) -> bool {
    text_of(path).to_lowercase().contains("bench")
}

/// A folder that only a build or a hook names is likely their output. One in which code is looked
/// for is the code under test, and a plain word matches a folder by chance.
fn is_folder_of_benchmark(naming: &Naming) -> bool {
    naming.by == NamedBy::Timed
        && !naming.is_plain_word
        && matches!(naming.usage, Usage::Script | Usage::Data)
}

/// A path that may be laid in.
struct Newcomer<'a> {
    path: &'a Path,
    namings: &'a [Naming],
    sides: &'a Sides,
}

impl<'a> Newcomer<'a> {
    fn is_named(&self, is_so: impl Fn(&Naming) -> bool) -> bool {
        self.namings.iter().any(is_so)
    }

    /// Head if it has the path, or else the work tree if a command names the path there.
    fn holder(&self, git: &mut Git) -> Result<Option<(&'a Giver, Presence)>> {
        let Sides {
            repository,
            head,
            work_tree,
            ..
        } = self.sides;
        let is_on_disk = repository.root.join(self.path).symlink_metadata().is_ok();

        let mut givers = vec![head];
        if self.is_named(|naming| naming.is_in_work_tree) {
            givers.push(work_tree);
        }
        for giver in givers {
            // Most words of a command are no files, and Git need not be asked about each.
            if giver.revision.name == WORK_TREE && !is_on_disk {
                continue;
            }
            let presence = git.presence(repository, &giver.revision, self.path)?;
            if presence != Presence::Nothing {
                return Ok(Some((giver, presence)));
            }
        }
        Ok(None)
    }

    /// The revisions of the tools that name the path.
    fn revisions<'plan>(&self, plan: &'plan Plan) -> Vec<&'plan Revision> {
        let tools: BTreeSet<_> = self.namings.iter().map(|naming| naming.tool).collect();
        tools
            .into_iter()
            .filter_map(|tool| plan.tools[tool].revision.as_ref())
            .collect()
    }

    fn first_lacking<'plan>(
        &self,
        plan: &'plan Plan,
        git: &mut Git,
    ) -> Result<Option<&'plan Revision>> {
        for revision in self.revisions(plan) {
            if git.presence(&self.sides.repository, revision, self.path)? == Presence::Nothing {
                return Ok(Some(revision));
            }
        }
        Ok(None)
    }

    /// Whether it is code, or a source of a build, of which the history has several versions. An input
    /// that has several, or code that is named as a benchmark, is one that was edited.
    fn may_have_changed_the_figures(&self, plan: &Plan, git: &mut Git) -> Result<bool> {
        let is_program =
            self.is_named(|naming| naming.usage.is_code()) && !has_name_of_benchmark(self.path);
        let is_of_benchmark =
            self.is_named(|naming| naming.by == NamedBy::Timed || naming.is_in_work_tree);
        if is_of_benchmark && !is_program {
            return Ok(false);
        }
        for revision in self.revisions(plan) {
            if git.has_several_versions(&self.sides.repository, &revision.commit, self.path)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether only the build takes it in, and its name is not that of a benchmark or of data. A
    /// program is then made of it, which is what is measured.
    fn is_new_source(&self) -> bool {
        let is_source_of_build = |naming: &Naming| {
            naming.by == NamedBy::Build && !naming.usage.is_code() && !naming.is_in_work_tree
        };

        let is_data = self
            .path
            .extension()
            .is_none_or(|ending| ENDINGS_OF_DATA.iter().any(|known| ending == *known));
        self.namings.iter().all(is_source_of_build) && !is_data && !has_name_of_benchmark(self.path)
    }

    /// Whether it is code that the lacking revision has under another name.
    fn is_renamed_code(&self, lacking: &Revision, giver: &Giver, git: &mut Git) -> Result<bool> {
        if !self.is_named(|naming| naming.usage.is_code() || naming.by != NamedBy::Timed) {
            return Ok(false);
        }
        git.is_renamed(
            &self.sides.repository,
            &lacking.commit,
            &giver.revision,
            self.path,
        )
    }

    /// Such a file in the work tree was most likely built there, from head's source.
    fn is_compiled_program(&self, giver: &Giver) -> Result<bool> {
        let is_run = self.is_named(|naming| naming.usage.is_code());
        if giver.revision.name != WORK_TREE || !is_run {
            return Ok(false);
        }
        is_compiled(&self.sides.repository.root.join(self.path))
    }
}
