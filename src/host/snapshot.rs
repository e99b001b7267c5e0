//! Saves a file or folder, and puts it back with its bytes, modes, owners, times and links.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use filetime::FileTime;
use serde::{Deserialize, Serialize};

use super::tree::{self, Content, Inventory, Item, Name, metadata_if_present, within};
use super::{digest, os};
use crate::bundle::{Durability, sync_folder, write_atomically};
use crate::model::units::{BYTES, format_value};
use crate::runners::free_bytes;

const INDEX: &str = "index.json";
pub const DATA: &str = "data";
/// Room that a backup must leave for the journal and the reports.
const HEADROOM: u64 = 64 << 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub path: PathBuf,
    /// The hash of the backup's index. There is none if the path was absent.
    pub index_sha256: Option<String>,
    /// The folders above an absent path that were absent too, innermost first.
    #[serde(default)]
    pub absent_parents: Vec<PathBuf>,
}

/// Copies a path into `backup`, and makes the copy durable.
pub fn take(path: &Path, backup: &Path) -> Result<Snapshot> {
    let inventory = tree::take_inventory(path)?;
    if inventory.is_empty() {
        let absent = |parent: &&Path| matches!(metadata_if_present(parent), Ok(None));
        let absent_parents = path.ancestors().skip(1).take_while(absent).map(Path::to_owned).collect();
        return Ok(Snapshot { path: path.to_owned(), index_sha256: None, absent_parents });
    }
    let shelf = backup.parent().context("a backup needs a folder")?;
    fs::create_dir_all(shelf)?;
    let (needed, free) = (inventory.values().map(|item| item.size).sum::<u64>(), free_bytes(shelf, false)?);
    if needed + HEADROOM > free {
        let (needed, free) = (format_value(needed as f64, BYTES), format_value(free as f64, BYTES));
        bail!(
            "there is no room for its backup: it needs {needed} and the bundle's disk has {free} free. Free some space, or use --bundle"
        );
    }
    tree::remove(backup)?;
    os::create_private_folder(backup)?;
    copy_out(path, &inventory, &backup.join(DATA))
        .with_context(|| format!("cannot copy it to {}", backup.display()))?;
    let index = serde_json::to_vec(&inventory.iter().map(|(path, item)| (Name::of(path), item)).collect::<Vec<_>>())?;
    write_atomically(&backup.join(INDEX), Durability::Synced, |file| file.write_all(&index))?;
    sync_folder(shelf)?;
    Ok(Snapshot { path: path.to_owned(), index_sha256: Some(digest::of_bytes(index)), absent_parents: Vec::new() })
}

fn copy_bytes(from: &Path, mut to: File) -> io::Result<()> {
    io::copy(&mut File::open(from)?, &mut to)?;
    match to.sync_all() {
        // A setting under /proc or /sys has no disk to reach.
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => Ok(()),
        result => result,
    }
}

fn copy_out(root: &Path, inventory: &Inventory, copy: &Path) -> Result<()> {
    for (relative, item) in inventory {
        let (from, to) = (within(root, relative), within(copy, relative));
        match &item.content {
            Content::Folder => fs::create_dir(to)?,
            Content::File { sha256 } => {
                copy_bytes(&from, File::create_new(&to)?)?;
                if digest::of_file(&to)? != *sha256 {
                    bail!("{} changed while it was copied. Stop what is writing to it", from.display());
                }
            }
            Content::Link { target } => os::create_link(target.path(), &to)?,
            Content::Special => {}
        }
    }
    let mut folders = inventory.iter().filter(|(_, item)| item.content == Content::Folder);
    Ok(folders.try_for_each(|(relative, _)| sync_folder(&within(copy, relative)))?)
}

impl Snapshot {
    /// Changes only what differs, so it can be repeated. With `displaced`, what it would destroy goes there first.
    pub fn put_back(&self, backup: &Path, displaced: Option<&Path>) -> Result<()> {
        if tree::with_real_parents(&self.path) != self.path && self.index_sha256.is_some() {
            bail!("a folder above it has been replaced by a link, which is not followed. Put that folder back");
        }
        let restoration =
            Restoration { root: &self.path, data: backup.join(DATA), saved: self.read_index(backup)?, displaced };
        restoration.check_backup()?;
        restoration.clear(Path::new(""), &tree::mount_points_under(&self.path)?)?;
        restoration.rebuild()?;
        for parent in &self.absent_parents {
            // One that holds anything else is somebody's work, and stays.
            let _ = fs::remove_dir(parent);
        }
        let now = tree::take_inventory(&self.path)?;
        let same = |(path, item): (&PathBuf, &Item)| {
            let found =
                now.get(path).is_some_and(|now| now.content == item.content && now.attributes == item.attributes);
            found || item.content == Content::Special
        };
        if !restoration.saved.iter().all(same) || now.keys().any(|path| !restoration.saved.contains_key(path)) {
            bail!("it differs again after being put back. Stop what is writing to it");
        }
        Ok(())
    }

    fn read_index(&self, backup: &Path) -> Result<Inventory> {
        let Some(sha256) = &self.index_sha256 else { return Ok(Inventory::new()) };
        let index = fs::read(backup.join(INDEX)).ok().filter(|index| digest::of_bytes(index) == *sha256);
        let index = index.with_context(|| damaged(&backup.join(INDEX)))?;
        let items: Vec<(Name, Item)> = serde_json::from_slice(&index)?;
        Ok(items.into_iter().map(|(name, item)| (name.path().to_owned(), item)).collect())
    }
}

fn damaged(file: &Path) -> String {
    format!("the backup {} is damaged (its hash differs, or it is missing), so nothing was replaced", file.display())
}

struct Restoration<'a> {
    root: &'a Path,
    data: PathBuf,
    saved: Inventory,
    displaced: Option<&'a Path>,
}

impl Restoration<'_> {
    fn is_intact(&self, relative: &Path, item: &Item) -> bool {
        let path = within(self.root, relative);
        fs::symlink_metadata(&path)
            .and_then(|metadata| tree::content_of(&path, &metadata))
            .is_ok_and(|now| now == item.content)
    }

    /// Every copy that will be needed is checked before anything is touched.
    fn check_backup(&self) -> Result<()> {
        for (relative, item) in &self.saved {
            let copy = within(&self.data, relative);
            if let Content::File { sha256 } = &item.content
                && digest::of_file(&copy).ok().as_ref() != Some(sha256)
                && !self.is_intact(relative, item)
            {
                bail!(damaged(&copy));
            }
        }
        Ok(())
    }

    /// Removes what was not there, or was something else.
    fn clear(&self, relative: &Path, mounts: &[PathBuf]) -> Result<()> {
        let path = within(self.root, relative);
        let Some(metadata) = metadata_if_present(&path)? else { return Ok(()) };
        let is_new_mount = path != self.root && mounts.contains(&path);
        match self.saved.get(relative).map(|item| (item, &item.content)) {
            Some((_, Content::Special)) => Ok(()),
            Some((_, Content::Folder)) if metadata.is_dir() && !is_new_mount => {
                // If the folder is another user's, the change that needs it says so.
                let _ = os::unlock(&path, &metadata);
                let names: Vec<_> = fs::read_dir(&path)?.collect::<io::Result<_>>()?;
                names.iter().try_for_each(|entry| self.clear(&relative.join(entry.file_name()), mounts))
            }
            Some((item, _)) if !is_new_mount && self.is_intact(relative, item) => Ok(()),
            // The same file is rewritten in place, which keeps its hard links and works under /sys.
            Some((item, Content::File { .. }))
                if metadata.is_file() && os::file_identity(&metadata) == item.identity =>
            {
                let _ = os::unlock(&path, &metadata);
                self.displace(relative)?;
                let file = File::create(&path).and_then(|file| copy_bytes(&within(&self.data, relative), file));
                file.with_context(|| format!("cannot write {}", path.display()))
            }
            _ => {
                tree::refuse_mounted(&path)?;
                self.displace(relative)?;
                tree::remove(&path)
            }
        }
    }

    fn displace(&self, relative: &Path) -> Result<()> {
        let Some(displaced) = self.displaced else { return Ok(()) };
        let (path, copy) = (within(self.root, relative), within(displaced, relative));
        fs::create_dir_all(copy.parent().unwrap_or(displaced))?;
        let copied = tree::take_inventory(&path).and_then(|inventory| copy_out(&path, &inventory, &copy));
        copied.with_context(|| format!("cannot keep what is now at {} in {}", path.display(), displaced.display()))
    }

    fn rebuild(&self) -> Result<()> {
        let failed = |path: &Path| format!("cannot write {}", path.display());
        if let Some(parent) = self.root.parent().filter(|_| !self.saved.is_empty()) {
            fs::create_dir_all(parent).with_context(|| failed(parent))?;
        }
        for (relative, item) in &self.saved {
            let path = within(self.root, relative);
            let created = match &item.content {
                _ if metadata_if_present(&path)?.is_some() => Ok(()),
                Content::Folder => os::create_private_folder(&path),
                Content::File { .. } => File::create_new(&path).and_then(|file| {
                    // Before the bytes, so that a private file is never open to others.
                    os::set_attributes(&path, &item.attributes)?;
                    copy_bytes(&within(&self.data, relative), file)
                }),
                Content::Link { target } => os::create_link(target.path(), &path),
                Content::Special => Ok(()),
            };
            created.with_context(|| failed(&path))?;
        }
        // Children first: changing one moves its folder's time, and a read-only folder would refuse the change.
        for (relative, item) in self.saved.iter().rev().filter(|(_, item)| item.content != Content::Special) {
            let path = within(self.root, relative);
            let (metadata, modified) =
                (fs::symlink_metadata(&path)?, FileTime::from_unix_time(item.modified.0, item.modified.1));
            if FileTime::from_last_modification_time(&metadata) != modified {
                // Only the owner may set a time, and a shared file must still get its bytes back.
                let _ = filetime::set_symlink_file_times(&path, FileTime::from_last_access_time(&metadata), modified);
            }
            if item.content == Content::Folder {
                // The backup is deleted next, so the folder's entries must be on disk. Not every folder has a disk.
                let _ = sync_folder(&path);
            }
            os::set_attributes(&path, &item.attributes).with_context(|| failed(&path))?;
        }
        let _ = self.root.parent().map(sync_folder);
        Ok(())
    }
}
