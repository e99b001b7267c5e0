//! A run's second home, in the user's state folder: its undo list, its backups, and its journal and
//! first fingerprint.
//!
//! A bundle usually lies in the tree that is being benchmarked, where a `git clean` or a
//! `make clean` removes it. The vault is out of their way. It exists only from the start of a run
//! until the host is back and the bundle is whole.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::manifest::Manifest;
use crate::bundle::{BACKUP, BEFORE, Bundle, JOURNAL, MANIFEST};
use crate::disk::{OwnFolder, is_same_place, sync_folder};
use crate::host::user_state;
use crate::model::StoredPath;

const PREFIX: &str = "undo-";
/// The file that has the path of the bundle apart from the list, so that a damaged list still leads
/// there.
const OWNER: &str = "bundle.json";

/// The private folder that holds what one run needs to put the host back.
#[derive(Clone, Debug, PartialEq)]
pub struct Vault(PathBuf);

fn length_of(file: &Path) -> Option<u64> {
    Some(fs::metadata(file).ok()?.len())
}

fn first_line_of(file: &Path) -> Option<String> {
    let reader = BufReader::new(File::open(file).ok()?);
    reader.lines().next()?.ok()
}

impl Vault {
    /// Makes a new one for this bundle. It is on the disk when this returns.
    pub fn create(bundle: &Bundle) -> Result<Self> {
        let state_folder = user_state::created_folder()?;
        let tag: String = (0..10).map(|_| fastrand::digit(36)).collect();
        let vault = Self(state_folder.join(format!("{PREFIX}{tag}")));

        let uncreated = || format!("cannot create {}", vault.root().display());
        vault.folder().create_private().with_context(uncreated)?;
        sync_folder(&state_folder).with_context(uncreated)?;
        vault
            .folder()
            .write_json(OWNER, &StoredPath::of(bundle.root()))?;
        Ok(vault)
    }

    /// The vault that a bundle names, if it still is one. A bundle may come from anyone, and may
    /// name any folder.
    pub fn at(root: &Path) -> Option<Self> {
        let name = root.file_name()?.to_str()?;
        if !name.starts_with(PREFIX) {
            return None;
        }
        // One that this user cannot look into counts, so that the attempt says why.
        let has_list = root.join(MANIFEST).try_exists().unwrap_or(true);
        if !has_list {
            return None;
        }
        Some(Self(root.to_owned()))
    }

    /// The vault at this path, or else the one of that name in a state folder that has been moved
    /// since.
    pub fn named(root: &Path) -> Option<Self> {
        if let Some(vault) = Self::at(root) {
            return Some(vault);
        }
        let state_folder = user_state::folder().ok()?;
        Self::at(&state_folder.join(root.file_name()?))
    }

    /// Whether a vault that is gone was closed, and not lost.
    pub fn was_closed(root: &Path) -> bool {
        let Some(name) = root.file_name() else {
            return false;
        };
        let closed = user_state::closed_vaults();
        closed.iter().any(|closed| name == closed.as_str())
    }

    /// This user's vaults.
    pub fn all() -> impl Iterator<Item = Self> {
        let state_folder = user_state::folder().ok();
        let listing = state_folder.and_then(|folder| fs::read_dir(folder).ok());
        let entries = listing.into_iter().flatten();
        entries.filter_map(|entry| Self::at(&entry.ok()?.path()))
    }

    /// The vault of the bundle that was at this path. Of several, it is the one with most to undo.
    pub fn of(bundle: &Bundle) -> Option<Self> {
        Self::all()
            .filter(|vault| is_same_place(vault.bundle().root(), bundle.root()))
            .max_by_key(|vault| match Manifest::read(vault.root()) {
                Ok(list) => list.entries.len(),
                Err(_) => usize::MAX,
            })
    }

    /// Where its run had its bundle. One that cannot tell stands in for that itself, as it has the
    /// journal.
    pub fn bundle(&self) -> Bundle {
        let root = self.bundle_in_list().or_else(|| self.noted_bundle());
        Bundle::at(root.as_deref().unwrap_or(self.root()))
    }

    fn bundle_in_list(&self) -> Option<StoredPath> {
        Manifest::read(self.root()).ok()?.bundle
    }

    fn noted_bundle(&self) -> Option<StoredPath> {
        let note = fs::read(self.path(OWNER)).ok()?;
        serde_json::from_slice(&note).ok()
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    pub fn folder(&self) -> OwnFolder {
        OwnFolder::at(&self.0)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// Gives a bundle the files that it has lost, and the rounds that came after it was moved.
    pub fn complete(&self, bundle: &Bundle) -> Result<()> {
        let folder = bundle.folder();
        folder
            .create()
            .with_context(|| format!("cannot make {} again", bundle.root().display()))?;

        // Another run may have been given the bundle's path since.
        let opening = first_line_of(&bundle.path(JOURNAL));
        if opening.is_some() && opening != first_line_of(&self.path(JOURNAL)) {
            return Ok(());
        }

        let lacks_events = length_of(&bundle.path(JOURNAL)) < length_of(&self.path(JOURNAL));
        let lacks_fingerprint = !bundle.path(BEFORE).exists() && self.path(BEFORE).exists();
        if lacks_events {
            folder.write_copy(JOURNAL, &self.path(JOURNAL))?;
        }
        if lacks_fingerprint {
            folder.write_copy(BEFORE, &self.path(BEFORE))?;
        }
        Ok(())
    }

    /// Removes it, but for any backups that were given up on. What cannot be removed does no harm.
    pub fn close(&self) {
        if let Some(name) = self.root().file_name() {
            // Without the note, a copy of the bundle would only ask for a restore that it does not
            // need.
            let _ = user_state::note_closed_vault(&name.to_string_lossy());
        }

        if let Ok(entries) = fs::read_dir(self.root()) {
            for entry in entries.flatten() {
                if entry.file_name() != BACKUP {
                    let _ = fs::remove_file(entry.path());
                }
            }
        }
        let _ = fs::remove_dir(self.path(BACKUP));
        let _ = fs::remove_dir(self.root());
    }
}
