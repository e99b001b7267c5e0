//! A run's second home, in the user's state folder: its undo list, its backups, and its journal and first fingerprint.
//!
//! A bundle usually lies in the tree that is being benchmarked, where a `git clean` or a `make clean` removes it. The
//! vault is out of their way. It exists only from the start of a run until the host is back and the bundle is whole.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::manifest::Manifest;
use crate::bundle::{BACKUP, BEFORE, Bundle, JOURNAL, MANIFEST};
use crate::disk::{OwnFolder, is_same_place, sync_folder};
use crate::host::user_state;
use crate::model::StoredPath;

const PREFIX: &str = "undo-";
/// The path of the bundle, apart from the list, so that a damaged list still leads there.
const OWNER: &str = "bundle.json";

#[derive(Clone, Debug, PartialEq)]
pub struct Vault(PathBuf);

impl Vault {
    pub fn create(bundle: &Bundle) -> Result<Self> {
        let shelf = user_state::created_folder()?;
        let root = shelf.join(format!(
            "{PREFIX}{}",
            String::from_iter((0..10).map(|_| fastrand::digit(36)))
        ));
        let vault = Self(root);
        let made = vault
            .folder()
            .create_private()
            .and_then(|()| sync_folder(&shelf));
        made.with_context(|| format!("cannot create {}", vault.root().display()))?;
        vault
            .folder()
            .write_json(OWNER, &StoredPath::of(bundle.root()))?;
        Ok(vault)
    }

    /// The vault that a bundle names, if it still is one. A bundle may come from anyone, and may name any folder.
    pub fn at(root: &Path) -> Option<Self> {
        let is_named_so = root.file_name()?.to_str()?.starts_with(PREFIX);
        // One that this user cannot look into counts, so that the attempt says why.
        let has_list = root.join(MANIFEST).try_exists().unwrap_or(true);
        (is_named_so && has_list).then(|| Self(root.to_owned()))
    }

    /// The same, or the vault of that name in a state folder that has been moved since.
    pub fn named(root: &Path) -> Option<Self> {
        Self::at(root).or_else(|| Self::at(&user_state::folder().ok()?.join(root.file_name()?)))
    }

    /// Whether a vault that is gone was closed, and not lost.
    pub fn was_closed(root: &Path) -> bool {
        root.file_name().is_some_and(|name| {
            user_state::closed_vaults()
                .iter()
                .any(|closed| name == closed.as_str())
        })
    }

    /// This user's vaults.
    pub fn all() -> impl Iterator<Item = Self> {
        let entries = user_state::folder()
            .ok()
            .and_then(|shelf| fs::read_dir(shelf).ok());
        entries
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| Self::at(&entry.path()))
    }

    /// Where its run had its bundle. One that cannot tell stands in for that itself, as it has the journal.
    pub fn bundle(&self) -> Bundle {
        let listed = Manifest::read(self.root())
            .ok()
            .and_then(|manifest| manifest.bundle);
        let root =
            listed.or_else(|| serde_json::from_slice(&fs::read(self.path(OWNER)).ok()?).ok());
        Bundle::at(root.as_deref().unwrap_or(self.root()))
    }

    /// The vault of the bundle that was at this path.
    pub fn of(bundle: &Bundle) -> Option<Self> {
        let vaults =
            Self::all().filter(|vault| is_same_place(vault.bundle().root(), bundle.root()));
        vaults.max_by_key(|vault| {
            Manifest::read(vault.root()).map_or(usize::MAX, |list| list.entries.len())
        })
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
        let length = |path: &Path| fs::metadata(path).ok().map(|metadata| metadata.len());
        bundle
            .folder()
            .create()
            .with_context(|| format!("cannot make {} again", bundle.root().display()))?;
        // Another run may have been given the bundle's path since.
        let first_line = |path: PathBuf| {
            BufReader::new(fs::File::open(path).ok()?)
                .lines()
                .next()?
                .ok()
        };
        if first_line(bundle.path(JOURNAL))
            .is_some_and(|line| Some(line) != first_line(self.path(JOURNAL)))
        {
            return Ok(());
        }
        let is_short = length(&bundle.path(JOURNAL)) < length(&self.path(JOURNAL));
        let is_lost = !bundle.path(BEFORE).exists() && self.path(BEFORE).exists();
        for (name, _) in [(JOURNAL, is_short), (BEFORE, is_lost)]
            .into_iter()
            .filter(|(_, is_needed)| *is_needed)
        {
            bundle.folder().write_copy(name, &self.path(name))?;
        }
        Ok(())
    }

    /// Removes it, but for any backups that were given up on. What cannot be removed does no harm.
    pub fn close(&self) {
        // Without the note, a copy of the bundle would only ask for a restore that it does not need.
        let _ = self
            .0
            .file_name()
            .map(|name| user_state::note_closed_vault(&name.to_string_lossy()));
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        for file in entries.filter(|entry| entry.file_name() != BACKUP) {
            let _ = fs::remove_file(file.path());
        }
        let _ = fs::remove_dir(self.path(BACKUP));
        let _ = fs::remove_dir(&self.0);
    }
}
