//! Gives the copy of a work tree the operator's index, for a build that asks Git for its files.
//!
//! The copy's index starts as that of the commit, and gets the entries that differ. The operator's
//! own file may be split or sparse, and has sizes that need not be those of the copy.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::call::Call;
use super::checkout::Checkout;
use super::entries::{Entry, Mode};
use super::program::Git;
use super::source::{Index, found_at};
use crate::model::text_of;

/// The records for `git update-index --index-info` that turn the entries of a tree into those of an
/// index, less those that are only intended.
fn differences(tree: &[Entry], index: &Index) -> Vec<String> {
    let intended: HashSet<&Path> = index.intended.iter().map(AsRef::as_ref).collect();
    let mut replaced: HashSet<&Entry> = tree.iter().collect();
    let mut additions = Vec::new();
    for staged in &index.entries {
        let Entry { path, mode, object } = &staged.entry;
        if intended.contains(path.as_path()) {
            continue;
        }
        let is_committed = staged.stage == 0 && replaced.remove(&staged.entry);
        if !is_committed {
            additions.push(format!(
                "{} {object} {}\t{}",
                mode.digits(),
                staged.stage,
                text_of(path)
            ));
        }
    }

    // The mode 0 removes a path.
    let removals = replaced
        .iter()
        .map(|entry| format!("0 {}\t{}", entry.object, text_of(&entry.path)));
    removals.chain(additions).collect()
}

impl Git<'_> {
    /// Stages in the copy what the operator has staged, and writes the files that only the index has.
    pub(super) fn stage(
        &mut self,
        checkout: &Checkout,
        tree: &[Entry],
        index: &Index,
    ) -> Result<()> {
        let records = differences(tree, index);
        if !records.is_empty() {
            let call = checkout.feed(checkout.writing(), records)?;
            self.run(call, &["update-index", "-z", "--index-info"])?;
        }

        let mut files = Vec::new();
        for entry in &index.unseen {
            if entry.mode == Mode::Submodule {
                checkout.copy.make_way_for_folder(&entry.path)?;
            } else {
                files.push(entry.path.as_path());
            }
        }
        self.check_out_again(checkout, checkout.writing(), &files)
    }

    /// Marks the edited files of the copy as the operator has: as intended, or as not to be looked at.
    pub(super) fn mark_edits(&mut self, checkout: &Checkout, index: &Index) -> Result<()> {
        let mut intended = Vec::new();
        for path in &index.intended {
            if found_at(checkout.copy.root(), path)?.is_some() {
                intended.push(text_of(path));
            }
        }
        if !intended.is_empty() {
            // Git stores an empty file for them. If it found the operator's, it would touch that.
            let objects = checkout.scratch()?.make_way_for_folder("objects")?;
            let call = Call::in_copy(checkout.copy.root())
                .with_variable("GIT_OBJECT_DIRECTORY", &text_of(objects.root()));
            let call = checkout.feed(call, intended)?;
            let command = [
                "add",
                "--intent-to-add",
                "--force",
                "--pathspec-from-file=-",
                "--pathspec-file-nul",
            ];
            self.run(call, &command)?;
        }

        let hidden: Vec<String> = index
            .entries
            .iter()
            .filter(|staged| {
                staged.is_unwatched() && checkout.source.is_edited_at(&staged.entry.path)
            })
            .map(|staged| text_of(&staged.entry.path))
            .collect();
        if !hidden.is_empty() {
            let call = checkout.feed(Call::in_copy(checkout.copy.root()), hidden)?;
            self.run(
                call,
                &["update-index", "--assume-unchanged", "-z", "--stdin"],
            )?;
        }
        Ok(())
    }
}
