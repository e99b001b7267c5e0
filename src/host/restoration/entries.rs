//! Puts back one entry of a tree.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::Path;

use filetime::FileTime;

use crate::host::bytes::{self, Flushing};
use crate::host::effort::Effort;
use crate::host::inventory::{Content, Detail, Item};
use crate::host::os;
use crate::host::snapshot::{DATA, damaged};
use crate::host::tree::within;
use crate::model::sha256_of;

/// A saved entry, the place that it goes back to, and its bytes if it is a file.
pub struct Return<'a> {
    pub item: &'a Item,
    pub path: &'a Path,
    /// The whole backup, and the file's name in it.
    pub backup: &'a Path,
    pub name: &'a Path,
    pub detail: Detail,
    pub flushing: Flushing,
    pub effort: &'a Effort,
}

/// Sets all that it can, and fails with the first thing that it cannot.
pub fn set_attributes(path: &Path, item: &Item) -> io::Result<()> {
    let metadata = fs::symlink_metadata(path)?;
    let modified = FileTime::from_unix_time(item.modified.0, item.modified.1);
    // Before the owner and the mode, either of which may take away the right to.
    let timed = match FileTime::from_last_modification_time(&metadata) == modified {
        true => Ok(()),
        false => filetime::set_symlink_file_times(
            path,
            FileTime::from_last_access_time(&metadata),
            modified,
        ),
    };
    os::set_attributes(path, &metadata, &item.attributes).and(timed)
}

/// Makes something under another name in the same folder, and then gives it the path in one step.
pub fn replace(path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    // The same name each time, so that the next try clears away what a killed one left.
    let tag = sha256_of(path.as_os_str().as_encoded_bytes());
    let beside = path.with_file_name(format!(".benchgate-{}", &tag[..16]));
    let _ = fs::remove_file(&beside);
    let replaced = make(&beside).and_then(|()| os::rename_over(&beside, path));
    replaced.inspect_err(|_| drop(fs::remove_file(&beside)))
}

impl Return<'_> {
    /// Reads the backup, into a file if there is one, and fails unless it has the saved hash.
    fn read_backup(&self, file: Option<&mut File>) -> io::Result<()> {
        let copy = || within(&self.backup.join(DATA), self.name);
        let damage = || io::Error::other(damaged(&copy()));
        let sha256 = match self.item.packed {
            Some(packed) => {
                let mut bytes = io::Cursor::new(packed.read(self.backup).map_err(|_| damage())?);
                bytes::pass(&mut bytes, self.item, self.detail, file, self.effort)?
            }
            None => {
                let mut source = os::open_to_read(&copy()).map_err(|_| damage())?;
                bytes::pass(&mut source, self.item, self.detail, file, self.effort)?
            }
        };
        if self.item.content
            == (Content::File {
                sha256: Some(sha256),
            })
        {
            Ok(())
        } else {
            Err(damage())
        }
    }

    /// Makes the entry at a path that is free. A file that cannot be made whole is not left there.
    pub fn create_at(&self, path: &Path) -> io::Result<()> {
        match &self.item.content {
            Content::Folder => os::create_private_folder(path),
            Content::Link { target } => os::create_link(target.path(), path),
            Content::File { .. } => {
                // Closed to others until it has its own mode.
                let mut file = os::create_private_file(path)?;
                let written = self
                    .read_backup(Some(&mut file))
                    .and_then(|()| self.flushing.after_file(&file));
                written.inspect_err(|_| drop(fs::remove_file(path)))
            }
            special => os::create_special(path, special),
        }
    }

    /// Writes into the file that is there. Should that fail, as it does for a running program, a new one is made.
    pub fn rewrite(&self) -> io::Result<()> {
        self.read_backup(None)?;
        let in_place = || {
            let mut file = os::open_to_rewrite(self.path).or_else(|_| {
                os::unlock(self.path)?;
                os::open_to_rewrite(self.path)
            })?;
            // Only holes need it emptied first. Otherwise its blocks are used again, so even a full disk has room.
            if self.item.extents.is_some() {
                file.set_len(0)?;
            }
            self.read_backup(Some(&mut file))?;
            let end = file.stream_position()?;
            if self.item.extents.is_none() && file.metadata()?.len() > end {
                file.set_len(end)?;
            }
            self.flushing.after_file(&file)
        };
        in_place()
            .or_else(|error| replace(self.path, |beside| self.create_at(beside)).map_err(|_| error))
    }
}
