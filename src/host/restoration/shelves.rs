//! The places in which displaced files are kept, and the ways in which one file gets there.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::reading::{holds_secret, open_to_keep};
use crate::disk::{create_folders, sync_folder};
use crate::host::effort::Effort;
use crate::host::flushing::Flushing;
use crate::host::item::{BLOCK, Content, Detail, Item};
use crate::host::{bytes, os};
use crate::model::{KeptApart, Overwritten, Secrets, text_of};
use crate::runners::free_bytes;

/// A copy must leave this much room, for the journal and the results.
const HEADROOM: u64 = 256 << 10;

/// The folders that keep what one entry of the undo list displaces.
///
/// Each stands in for the resource's parent, and is made when it is first needed.
pub struct Shelves<'a> {
    pub in_bundle: PathBuf,
    /// In the state folder, for a file that holds a secret, or for which the bundle has no room.
    pub apart: Option<PathBuf>,
    pub secrets: &'a Secrets,
}

/// One of the two places in which a displaced file may be kept.
#[derive(Clone, Copy, PartialEq)]
pub enum Shelf {
    InBundle,
    Apart,
}

impl Shelf {
    /// Both, the better first.
    pub const ALL: [Self; 2] = [Self::InBundle, Self::Apart];
}

/// The cheapest way to keep a file. On another volume each of them becomes a copy.
#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    /// For a file that is to go.
    Rename,
    /// For a file that another is to replace. It stays in its place until that one is whole.
    Link,
    /// For a file that is to be written over, or that has a name which stays.
    Copy,
}

/// Makes a folder that only this user can enter, unless it is there.
fn ensure_private_folder(folder: &Path) -> io::Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    let parent = folder.parent().unwrap_or(folder);
    create_folders(parent)?;
    match os::create_private_folder(folder) {
        Ok(()) => sync_folder(parent),
        // Another thread was first.
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        Err(error) => Err(error),
    }
}

/// Makes the folders in which a kept file is to lie, on the shelf that has this folder.
fn make_way_for(kept: &Path, shelf_folder: &Path) -> io::Result<()> {
    // The files may be private ones, so a private folder stands above them all.
    ensure_private_folder(shelf_folder.parent().unwrap_or(shelf_folder))?;
    fs::create_dir_all(shelf_folder)?;
    fs::create_dir_all(kept.parent().unwrap_or(shelf_folder))
}

/// Copies a file or a link. A copy that cannot be made whole is not left there.
fn copy(path: &Path, item: &Item, kept: &Path, effort: &Effort) -> io::Result<()> {
    if let Content::Link { target } = &item.content {
        return os::create_link(target.path(), kept);
    }
    let room = free_bytes(kept.parent().unwrap_or(kept))?;
    if room < item.stored_size().next_multiple_of(BLOCK) + HEADROOM {
        return Err(io::ErrorKind::StorageFull.into());
    }

    let mut source = open_to_keep(path)?;
    let mut file = os::create_private_file(kept)?;
    let copied = bytes::pass(&mut source, item, Detail::Full, Some(&mut file), effort);
    let synced = copied.and_then(|_| Flushing::for_many_files().after_file(&file));
    if synced.is_err() {
        let _ = fs::remove_file(kept);
    }
    synced
}

/// Keeps a file in this way, or else as a copy.
fn keep_at(kept: &Path, path: &Path, item: &Item, way: Way, effort: &Effort) -> io::Result<()> {
    let is_done = match way {
        Way::Rename => fs::rename(path, kept).is_ok(),
        Way::Link => item.is_file() && fs::hard_link(path, kept).is_ok(),
        Way::Copy => false,
    };
    if is_done {
        return Ok(());
    }
    copy(path, item, kept, effort)
}

/// Writes a new file, and waits until it and the new folder that holds it are on the disk.
fn write_durably(kept: &Path, text: &str) -> io::Result<()> {
    let mut file = os::create_private_file(kept)?;
    file.write_all(text.as_bytes())?;
    file.sync_all()?;
    for folder in kept.ancestors().skip(1).take(2) {
        sync_folder(folder)?;
    }
    Ok(())
}

impl Shelves<'_> {
    pub fn folder(&self, shelf: Shelf) -> Option<&Path> {
        match shelf {
            Shelf::InBundle => Some(&self.in_bundle),
            Shelf::Apart => self.apart.as_deref(),
        }
    }

    /// The shelves that may take a file, the best first.
    fn choices(&self, holds_secret: bool) -> &'static [Shelf] {
        if self.apart.is_none() {
            // Without a state folder, the bundle is all that there is.
            &[Shelf::InBundle]
        } else if holds_secret {
            &[Shelf::Apart]
        } else {
            &Shelf::ALL
        }
    }

    /// Tries each shelf until `put` has made the file at the path that it is given.
    fn put_on_one(
        &self,
        name: &Path,
        holds_secret: bool,
        put: impl Fn(&Path) -> io::Result<()>,
    ) -> io::Result<(Shelf, PathBuf)> {
        let mut first_error = None;
        for &shelf in self.choices(holds_secret) {
            let Some(folder) = self.folder(shelf) else {
                continue;
            };
            let kept = folder.join(name);
            match make_way_for(&kept, folder).and_then(|()| put(&kept)) {
                Ok(()) => return Ok((shelf, kept)),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.unwrap_or_else(|| io::ErrorKind::NotFound.into()))
    }

    /// Keeps the file or link at `path` under `name`, and says where it now is.
    pub fn keep(
        &self,
        path: &Path,
        name: &Path,
        item: &Item,
        way: Way,
        effort: &Effort,
    ) -> io::Result<(Shelf, PathBuf)> {
        let is_secret = holds_secret(path, name, item, self.secrets);
        self.put_on_one(name, is_secret, |kept| {
            keep_at(kept, path, item, way, effort)
        })
    }

    /// Keeps the value of a state, and says on which shelf.
    pub fn keep_text(&self, name: &Path, text: &str) -> io::Result<Shelf> {
        let is_secret = self.secrets.scrub(text) != text;
        let (shelf, _) = self.put_on_one(name, is_secret, |kept| write_durably(kept, text))?;
        Ok(shelf)
    }

    /// Counts so many files as kept on this shelf.
    pub fn note_kept(&self, shelf: Shelf, files: usize, overwritten: &mut Overwritten) {
        if files == 0 {
            return;
        }
        if shelf == Shelf::InBundle {
            overwritten.kept += files;
        } else if let Some(folder) = self.apart.as_deref().and_then(Path::parent) {
            let kept_apart = overwritten.kept_apart.get_or_insert(KeptApart {
                files: 0,
                folder: text_of(folder),
            });
            kept_apart.files += files;
        }
    }
}
