//! The places in which displaced files are kept, and the ways in which one file gets there.

use std::fs;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::disk::{create_folders, sync_folder};
use crate::host::bytes::{self, BLOCK, Flushing};
use crate::host::effort::Effort;
use crate::host::inventory::{Content, Detail, Item};
use crate::host::os;
use crate::model::{Secrets, os_string, passwords_in, text_of};
use crate::runners::free_bytes;

/// A copy must leave this much room, for the journal and the results.
const HEADROOM: u64 = 256 << 10;
const PIECE: u64 = 1 << 20;
/// How far after its `://` the password of an address may end.
const LONGEST_ADDRESS: usize = 4096;

/// For one entry of the undo list. Each folder stands in for the resource's parent, and is made when first needed.
pub struct Shelves<'a> {
    pub in_bundle: PathBuf,
    /// In the state folder, for a file that holds a secret, or for which the bundle has no room.
    pub apart: Option<PathBuf>,
    pub secrets: &'a Secrets,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shelf {
    InBundle,
    Apart,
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

/// Makes a folder under one that only this user can enter, as it may hold private files.
fn create_under_private_parent(folder: &Path) -> io::Result<()> {
    let parent = folder.parent().unwrap_or(folder);
    if !parent.is_dir() {
        let above = parent.parent().unwrap_or(parent);
        create_folders(above)?;
        match os::create_private_folder(parent) {
            // Another thread was first.
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            created => created.and_then(|()| sync_folder(above))?,
        }
    }
    fs::create_dir_all(folder)
}

/// Opens a file even if its mode bars its owner. The mode is put back at once, as other names may share it.
fn open_to_keep(path: &Path) -> io::Result<fs::File> {
    // Two threads may come to one file by two names, and neither must take the other's change for the true mode.
    static UNLOCKING: Mutex<()> = Mutex::new(());

    match os::open_to_read(path) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
        opened => return opened,
    }
    let _alone = UNLOCKING.lock();
    let permissions = fs::symlink_metadata(path)?.permissions();
    os::unlock(path)?;
    let opened = os::open_to_read(path);
    fs::set_permissions(path, permissions)?;
    opened
}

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
    synced.inspect_err(|_| drop(fs::remove_file(kept)))
}

fn has_password(bytes: &[u8]) -> bool {
    let mut starts = memchr::memmem::find_iter(bytes, "://").peekable();
    while let Some(start) = starts.next() {
        let next_address = starts.peek().copied().unwrap_or(bytes.len());
        let rest = &bytes[start..next_address.min(start + LONGEST_ADDRESS)];
        let length = rest.iter().take_while(|byte| **byte > b' ').count();
        if !passwords_in(&String::from_utf8_lossy(&rest[..length])).is_empty() {
            return true;
        }
    }
    false
}

/// Whether a file holds one of these values, or a password in an address.
fn has_secret(path: &Path, item: &Item, values: &[Vec<u8>]) -> io::Result<bool> {
    let overlap = values
        .iter()
        .map(Vec::len)
        .fold(LONGEST_ADDRESS, usize::max);
    let mut file = open_to_keep(path)?;
    let mut window = Vec::new();
    for &(start, end) in item.extents.as_deref().unwrap_or(&[(0, item.size)]) {
        file.seek(SeekFrom::Start(start))?;
        let mut extent = file.by_ref().take(end - start);
        while extent.by_ref().take(PIECE).read_to_end(&mut window)? > 0 {
            let is_in_window = |value: &Vec<u8>| memchr::memmem::find(&window, value).is_some();
            if values.iter().any(is_in_window) || has_password(&window) {
                return Ok(true);
            }
            window.drain(..window.len().saturating_sub(overlap));
        }
    }
    Ok(false)
}

impl Shelves<'_> {
    pub fn folder(&self, shelf: Shelf) -> Option<&Path> {
        match shelf {
            Shelf::InBundle => Some(&self.in_bundle),
            Shelf::Apart => self.apart.as_deref(),
        }
    }

    /// Whether a file has a secret in its name or its bytes. One that cannot be read might.
    fn holds_secret(&self, path: &Path, name: &Path, item: &Item) -> bool {
        let is_in_text = |name: &Path| self.secrets.scrub(&text_of(name)) != text_of(name);
        if is_in_text(name) {
            return true;
        }
        if let Content::Link { target } = &item.content {
            return is_in_text(target.path());
        }
        let values: Vec<_> = self
            .secrets
            .recognizable()
            .map(|(_, value)| os_string(value).into_encoded_bytes())
            .collect();
        item.is_file() && has_secret(path, item, &values).unwrap_or(true)
    }

    /// Those that may take a file, the best first. Without a state folder, the bundle is all that there is.
    fn choices(&self, holds_secret: bool) -> &'static [Shelf] {
        match (&self.apart, holds_secret) {
            (None, _) => &[Shelf::InBundle],
            (Some(_), true) => &[Shelf::Apart],
            (Some(_), false) => &[Shelf::InBundle, Shelf::Apart],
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
            let made = create_under_private_parent(folder)
                .and_then(|()| fs::create_dir_all(kept.parent().unwrap_or(folder)));
            match made.and_then(|()| put(&kept)) {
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
        self.put_on_one(name, self.holds_secret(path, name, item), |kept| {
            let is_done = match way {
                Way::Rename => fs::rename(path, kept).is_ok(),
                Way::Link => item.is_file() && fs::hard_link(path, kept).is_ok(),
                Way::Copy => false,
            };
            if is_done {
                Ok(())
            } else {
                copy(path, item, kept, effort)
            }
        })
    }

    /// Keeps the value of a state.
    pub fn keep_text(&self, name: &Path, text: &str) -> io::Result<Shelf> {
        let holds_secret = self.secrets.scrub(text) != text;
        let write = |kept: &Path| {
            let mut file = os::create_private_file(kept)?;
            io::Write::write_all(&mut file, text.as_bytes())?;
            file.sync_all()?;
            kept.ancestors().skip(1).take(2).try_for_each(sync_folder)
        };
        self.put_on_one(name, holds_secret, write)
            .map(|(shelf, _)| shelf)
    }
}
