//! Puts back one entry of a tree.

use std::fs::{self, File, Metadata};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use filetime::FileTime;

use crate::host::effort::Effort;
use crate::host::flushing::Flushing;
use crate::host::item::{Content, Detail, Item, Moment};
use crate::host::snapshot::{DATA, DamagedBackup};
use crate::host::tree::{self, within};
use crate::host::{bytes, os, packs};
use crate::model::sha256_of;

/// Gives an entry its saved time, owner and mode. It sets all that it can, and fails with the first
/// thing that it cannot.
pub fn set_attributes(path: &Path, item: &Item) -> io::Result<()> {
    let metadata = fs::symlink_metadata(path)?;
    // The time comes first, because the owner or the mode may take away the right to set it.
    let time_set = set_modified(path, &metadata, item.modified);
    let others_set = os::set_attributes(path, &metadata, &item.attributes);
    others_set.and(time_set)
}

fn set_modified(
    path: &Path,
    metadata: &Metadata,
    (seconds, nanoseconds): Moment,
) -> io::Result<()> {
    let modified = FileTime::from_unix_time(seconds, nanoseconds);
    if FileTime::from_last_modification_time(metadata) == modified {
        return Ok(());
    }
    let accessed = FileTime::from_last_access_time(metadata);
    filetime::set_symlink_file_times(path, accessed, modified)
}

/// Makes something under another name in the same folder, and then gives it the path in one step.
pub fn replace(path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    // The name is the same each time, so that the next try clears away what a killed one left.
    let tag = sha256_of(path.as_os_str().as_encoded_bytes());
    let beside = path.with_file_name(format!(".benchgate-{}", &tag[..16]));
    let _ = fs::remove_file(&beside);

    let replaced = make(&beside).and_then(|()| rename_over(&beside, path));
    if replaced.is_err() {
        let _ = fs::remove_file(&beside);
    }
    replaced
}

fn rename_over(new: &Path, path: &Path) -> io::Result<()> {
    let renamed = fs::rename(new, path);
    // On Windows a rename replaces neither a read-only file nor a link to a folder.
    if cfg!(windows) && renamed.is_err() {
        tree::remove_unmounted(path)?;
        return fs::rename(new, path);
    }
    renamed
}

/// A saved entry, with all that it takes to make it again from its backup.
pub struct Original<'a> {
    pub item: &'a Item,
    /// The whole backup.
    pub backup: &'a Path,
    /// The path in the backup's copy at which a file's bytes are.
    pub name: &'a Path,
    pub detail: Detail,
    pub flushing: Flushing,
    pub effort: &'a Effort,
}

impl Original<'_> {
    fn plain_copy(&self) -> PathBuf {
        within(&self.backup.join(DATA), self.name)
    }

    fn damage(&self) -> io::Error {
        let file = self.plain_copy();
        io::Error::other(DamagedBackup { file })
    }

    /// Reads the backup, into a file if there is one, and fails unless it has the saved hash.
    fn read_backup(&self, file: Option<&mut File>) -> io::Result<()> {
        let sha256 = match self.item.packed {
            Some(place) => {
                let packed = packs::read(self.backup, place).map_err(|_| self.damage())?;
                let mut source = io::Cursor::new(packed);
                bytes::pass(&mut source, self.item, self.detail, file, self.effort)?
            }
            None => {
                let mut source = os::open_to_read(&self.plain_copy()).map_err(|_| self.damage())?;
                bytes::pass(&mut source, self.item, self.detail, file, self.effort)?
            }
        };
        if self.item.content != Content::file(sha256) {
            return Err(self.damage());
        }
        Ok(())
    }

    /// Makes the entry at a path that is free.
    pub fn create_at(&self, path: &Path) -> io::Result<()> {
        match &self.item.content {
            Content::Folder => os::create_private_folder(path),
            Content::Link { target } => os::create_link(target.path(), path),
            Content::File { .. } => self.create_file_at(path),
            special => os::create_special(path, special),
        }
    }

    /// A file that cannot be made whole is not left there.
    fn create_file_at(&self, path: &Path) -> io::Result<()> {
        // It is closed to others until it has its own mode.
        let mut file = os::create_private_file(path)?;
        let written = self
            .read_backup(Some(&mut file))
            .and_then(|()| self.flushing.after_file(&file));
        if written.is_err() {
            let _ = fs::remove_file(path);
        }
        written
    }

    /// Writes into the file that is at this path. Should that fail, as it does for a running
    /// program, a new one is made.
    pub fn rewrite(&self, path: &Path) -> io::Result<()> {
        // A damaged backup must be found before anything is written over.
        self.read_backup(None)?;

        let Err(first_error) = self.write_in_place(path) else {
            return Ok(());
        };
        replace(path, |beside| self.create_at(beside)).map_err(|_| first_error)
    }

    fn write_in_place(&self, path: &Path) -> io::Result<()> {
        let mut file = match os::open_to_rewrite(path) {
            Ok(file) => file,
            Err(_) => {
                os::unlock(path)?;
                os::open_to_rewrite(path)?
            }
        };

        // Only holes need it emptied first. Otherwise its blocks are used again, so even a full disk
        // has room.
        let has_holes = self.item.extents.is_some();
        if has_holes {
            file.set_len(0)?;
        }
        self.read_backup(Some(&mut file))?;

        let end = file.stream_position()?;
        if !has_holes && file.metadata()?.len() > end {
            file.set_len(end)?;
        }
        self.flushing.after_file(&file)
    }
}
