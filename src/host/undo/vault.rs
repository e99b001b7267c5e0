//! A run's second home, in the user's state folder: its undo list, its backups, and its journal and first fingerprint.
//!
//! A bundle usually lies in the tree that is being benchmarked, where a `git clean` or a `make clean` removes it. The
//! vault is out of their way. It exists only from the start of a run until the host is back and the bundle is whole.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::manifest::Manifest;
use crate::bundle::{BACKUP, Bundle, Durability, JOURNAL, MANIFEST, sync_folder, write_atomically};
use crate::host::fingerprint::BEFORE;
use crate::host::{os, tree, user_state};

const PREFIX: &str = "undo-";

#[derive(Clone, Debug, PartialEq)]
pub struct Vault(PathBuf);

impl Vault {
    pub fn create() -> Result<Self> {
        let shelf = user_state::created_folder()?;
        let root = shelf.join(format!("{PREFIX}{}", String::from_iter((0..10).map(|_| fastrand::digit(36)))));
        let made = os::create_private_folder(&root).and_then(|()| sync_folder(&shelf));
        made.with_context(|| format!("cannot create {}", root.display()))?;
        Ok(Self(root))
    }

    /// The vault that a bundle names, if it still is one. A bundle may come from anyone, and may name any folder.
    pub fn at(root: &Path) -> Option<Self> {
        let is_named_so = root.file_name()?.to_str()?.starts_with(PREFIX);
        // One that this user cannot look into counts, so that the attempt says why.
        let has_list = root.join(MANIFEST).try_exists().unwrap_or(true);
        (is_named_so && has_list).then(|| Self(root.to_owned()))
    }

    /// This user's vaults, each with its list.
    pub fn all() -> Vec<(Self, Manifest)> {
        let entries =
            user_state::folder().ok().and_then(|shelf| fs::read_dir(shelf).ok()).into_iter().flatten().flatten();
        let vaults = entries.filter_map(|entry| Self::at(&entry.path()));
        vaults.filter_map(|vault| Manifest::read(vault.root()).ok().map(|manifest| (vault, manifest))).collect()
    }

    /// The vault of the bundle that was at this path.
    pub fn of(bundle: &Bundle) -> Option<Self> {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| tree::with_real_parents(path));
        let root = real(&std::path::absolute(bundle.root()).ok()?);
        let is_its = |manifest: &Manifest| manifest.bundle.as_ref().is_some_and(|named| real(named) == root);
        let vaults = Self::all().into_iter().filter(|(_, manifest)| is_its(manifest));
        vaults.max_by_key(|(_, manifest)| manifest.entries.len()).map(|(vault, _)| vault)
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// Gives a bundle the files that it has lost, and the rounds that came after it was moved.
    pub fn complete(&self, bundle: &Bundle) -> Result<()> {
        let length = |path: &Path| fs::metadata(path).ok().map(|metadata| metadata.len());
        fs::create_dir_all(bundle.root()).with_context(|| format!("cannot make {} again", bundle.root().display()))?;
        // Another run may have been given the bundle's path since.
        let first_line = |path: PathBuf| BufReader::new(fs::File::open(path).ok()?).lines().next()?.ok();
        if first_line(bundle.path(JOURNAL)).is_some_and(|line| Some(line) != first_line(self.path(JOURNAL))) {
            return Ok(());
        }
        let is_short = length(&bundle.path(JOURNAL)) < length(&self.path(JOURNAL));
        let is_lost = !bundle.path(BEFORE).exists() && self.path(BEFORE).exists();
        for (name, _) in [(JOURNAL, is_short), (BEFORE, is_lost)].into_iter().filter(|(_, is_needed)| *is_needed) {
            let copy =
                |file: &mut dyn std::io::Write| std::io::copy(&mut fs::File::open(self.path(name))?, file).map(drop);
            write_atomically(&bundle.path(name), Durability::Synced, copy)?;
        }
        Ok(())
    }

    /// Removes it, but for any backups that were given up on. What cannot be removed does no harm.
    pub fn remove(&self) {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        for file in entries.filter(|entry| entry.file_name() != BACKUP) {
            let _ = fs::remove_file(file.path());
        }
        let _ = fs::remove_dir(self.path(BACKUP));
        let _ = fs::remove_dir(&self.0);
    }
}
