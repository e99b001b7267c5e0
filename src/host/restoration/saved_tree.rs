//! The tree that a restore aims at, and the look at what stands in its place.

use std::path::Path;

use anyhow::{Context, Result};

use crate::host::effort::Effort;
use crate::host::inventory::{self, ClosedFolders, Inventory};
use crate::host::item::Item;
use crate::host::snapshot::Snapshot;

/// A tree that is being put back: its snapshot, its backup and what that holds.
pub struct SavedTree<'a> {
    pub snapshot: &'a Snapshot,
    pub backup: &'a Path,
    pub inventory: Inventory,
    /// The progress of putting it back.
    pub effort: &'a Effort,
}

impl<'a> SavedTree<'a> {
    pub fn read(snapshot: &'a Snapshot, backup: &'a Path, effort: &'a Effort) -> Result<Self> {
        Ok(Self {
            snapshot,
            backup,
            inventory: snapshot.read_index(backup)?,
            effort,
        })
    }

    pub fn root(&self) -> &'a Path {
        &self.snapshot.path
    }

    /// Whether a folder was saved at this path within the tree.
    pub fn has_folder(&self, relative: &Path) -> bool {
        self.inventory.get(relative).is_some_and(Item::is_folder)
    }

    /// What is at the tree's path now. Only the files that may be intact are hashed.
    pub fn look(&self, closed: ClosedFolders) -> Result<Inventory> {
        let root = self.root();
        let detail = self.snapshot.detail;
        let unread = || format!("cannot read {}", root.display());
        let may_be_intact = |relative: &Path, now: &Item| {
            let saved = self.inventory.get(relative);
            saved.is_some_and(|saved| saved.is_file() && saved.size == now.size)
        };

        let mut present =
            inventory::list(root, detail, closed, self.effort).with_context(unread)?;
        inventory::hash_files(root, &mut present, detail, may_be_intact, self.effort)
            .with_context(unread)?;
        Ok(present)
    }
}
