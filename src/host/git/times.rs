//! Gives a copy the times by which `make` does in it what it would do in the operator's work tree.
//!
//! Git writes files in the order of their names. Left so, the ticks of the clock would decide
//! whether a generated file is older than its source.

use std::collections::HashSet;
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;

use super::checkout::Checkout;
use super::entries::{Entry, Mode, Reach};
use super::program::Git;
use super::repository::Repository;
use crate::disk::metadata_if_present;

/// When a path of the work tree was last modified, if it is there.
fn real_time(repository: &Repository, path: &Path) -> Result<Option<SystemTime>> {
    match metadata_if_present(&repository.root.join(path))? {
        Some(found) => Ok(Some(found.modified()?)),
        None => Ok(None),
    }
}

/// Gives each file and folder of a work tree's copy its real time. One that only the copy has is as
/// new as the copy.
pub(super) fn set_real_times(
    checkout: &Checkout,
    stored: &[&Entry],
    start: SystemTime,
) -> Result<()> {
    let source = checkout.source;
    let files = stored.iter().map(|entry| &entry.path).chain(&source.edited);
    let parts = source.parts.iter().map(|part| &part.path);
    let mut paths: HashSet<&Path> = files
        .chain(parts)
        .flat_map(|path| path.ancestors())
        .collect();
    paths.remove(Path::new(""));

    for path in paths {
        let time = real_time(&source.repository, path)?;
        checkout.copy.set_time(path, time.unwrap_or(start))?;
    }
    Ok(())
}

impl Git<'_> {
    /// Gives the files of a commit the times that a checkout would leave: one that the work tree has
    /// unchanged keeps its time, and the others are all as new as the copy.
    pub(super) fn set_checkout_times(
        &mut self,
        checkout: &Checkout,
        tree: &[Entry],
        start: SystemTime,
    ) -> Result<()> {
        let repository = &checkout.source.repository;
        let unchanged = self.unchanged_entries(repository)?;
        for entry in tree {
            let mut time = None;
            if entry.mode != Mode::Submodule && unchanged.contains(entry) {
                time = real_time(repository, &entry.path)?;
            }
            checkout.copy.set_time(&entry.path, time.unwrap_or(start))?;
        }
        Ok(())
    }

    /// The entries of the index that the work tree is known to have as they are.
    fn unchanged_entries(&mut self, repository: &Repository) -> Result<HashSet<Entry>> {
        if !repository.has_work_tree {
            return Ok(HashSet::new());
        }
        let changes = self.changes_in(repository, Reach::TrackedFiles)?;
        let changed: HashSet<&Path> = changes.iter().map(|change| change.path.as_path()).collect();
        let mut index = self.index_of(repository, &[])?;
        index.retain(|staged| {
            !staged.is_unwatched() && !changed.contains(staged.entry.path.as_path())
        });
        Ok(index.into_iter().map(|staged| staged.entry).collect())
    }
}
