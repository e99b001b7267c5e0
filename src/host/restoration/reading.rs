//! Reads a displaced file, to copy it or to scan it for secrets.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Mutex;

use memchr::memmem;

use crate::host::item::{Content, Item};
use crate::host::os;
use crate::model::{Secrets, os_string, passwords_in, text_of};

const PIECE: u64 = 1 << 20;
/// How far after its `://` the password of an address may end.
const LONGEST_ADDRESS: usize = 4096;

/// Opens a file even if its mode bars its owner. The mode is put back at once, as other names may
/// share it.
pub fn open_to_keep(path: &Path) -> io::Result<File> {
    // Two threads may come to one file by two names, and neither must take the other's change for
    // the true mode.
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

/// Whether the entry at `path` has a secret in its bytes, or in the `name` that it is kept under.
pub fn holds_secret(path: &Path, name: &Path, item: &Item, secrets: &Secrets) -> bool {
    if has_secret_in_path(name, secrets) {
        return true;
    }
    match &item.content {
        Content::Link { target } => has_secret_in_path(target.path(), secrets),
        // A file that cannot be read might have one.
        Content::File { .. } => has_secret_in_bytes(path, item, secrets).unwrap_or(true),
        _ => false,
    }
}

fn has_secret_in_path(path: &Path, secrets: &Secrets) -> bool {
    let text = text_of(path);
    secrets.scrub(&text) != text
}

/// Whether a file holds the value of a secret, or a password in an address.
fn has_secret_in_bytes(path: &Path, item: &Item, secrets: &Secrets) -> io::Result<bool> {
    let values: Vec<Vec<u8>> = secrets
        .recognizable()
        .map(|(_, value)| os_string(value).into_encoded_bytes())
        .collect();
    // So much of each piece is read again with the next, in case a secret spans both.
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
            let is_in_window = |value: &Vec<u8>| memmem::find(&window, value).is_some();
            if values.iter().any(is_in_window) || has_password(&window) {
                return Ok(true);
            }
            window.drain(..window.len().saturating_sub(overlap));
        }
    }
    Ok(false)
}

fn has_password(bytes: &[u8]) -> bool {
    let mut starts = memmem::find_iter(bytes, "://").peekable();
    while let Some(start) = starts.next() {
        let next_address = starts.peek().copied().unwrap_or(bytes.len());
        let rest = &bytes[start..next_address.min(start + LONGEST_ADDRESS)];
        let length = rest.iter().take_while(|byte| **byte > b' ').count();
        let address = String::from_utf8_lossy(&rest[..length]);
        if !passwords_in(&address).is_empty() {
            return true;
        }
    }
    false
}
