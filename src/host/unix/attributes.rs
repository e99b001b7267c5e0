//! The owners, modes and extended attributes of files on Linux and macOS.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::Path;

use rustix::fs::{XattrFlags, lremovexattr, lsetxattr};

use super::user::is_elevated;
use crate::host::item::{Attributes, ExtendedAttributes};
use crate::model::os_string;

const SET_IDS: u32 = 0o6000;
/// What an owner needs in order to list a folder and change its entries.
const FOLDER_RIGHTS: u32 = 0o700;
/// What an owner needs in order to read and write a file.
const FILE_RIGHTS: u32 = 0o600;

/// The mode and the owner. The extended attributes cost further calls, and are read apart.
pub fn attributes(metadata: &Metadata) -> Attributes {
    Attributes {
        mode: metadata.mode() & 0o7777,
        owner: Some((metadata.uid(), metadata.gid())),
        extended: None,
    }
}

#[cfg(target_os = "linux")]
pub fn extended_attributes(path: &Path) -> io::Result<ExtendedAttributes> {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    use rustix::fs::{lgetxattr, llistxattr, llistxattr_query};
    use rustix::io::Errno;

    use crate::model::text_of;

    /// The kernel's limit for a list of names, and for one value.
    const LARGEST: usize = 64 << 10;

    let mut found = ExtendedAttributes::new();
    // Most files have none, and are spared the large buffers.
    if matches!(llistxattr_query(path), Ok(0) | Err(Errno::NOTSUP)) {
        return Ok(found);
    }

    let mut names = vec![0_u8; LARGEST];
    let mut value = vec![0_u8; LARGEST];
    let names_length = llistxattr(path, &mut names[..])?;
    for name in names[..names_length].split(|byte| *byte == 0) {
        if name.is_empty() {
            continue;
        }
        let length = lgetxattr(path, name, &mut value[..])?;
        found.insert(
            text_of(OsStr::from_bytes(name)),
            hex::encode(&value[..length]),
        );
    }
    Ok(found)
}

/// macOS adds attributes of its own that nobody may remove, so none are kept there.
#[cfg(not(target_os = "linux"))]
pub fn extended_attributes(_: &Path) -> io::Result<ExtendedAttributes> {
    Ok(ExtendedAttributes::new())
}

/// Sets all that it can, and fails with the first that it cannot. It says whether any had to change.
fn set_extended_attributes(path: &Path, wanted: &ExtendedAttributes) -> io::Result<bool> {
    if extended_attributes(path).is_ok_and(|present| present == *wanted) {
        return Ok(false);
    }
    // Reading and setting them needs the same rights as for the file's bytes.
    let _ = unlock(path);
    let present = extended_attributes(path)?;

    let mut outcome = Ok(());
    for name in present.keys() {
        if !wanted.contains_key(name) {
            let removed = lremovexattr(path, os_string(name));
            outcome = outcome.and(removed);
        }
    }
    // An access list also sets the mode, so it comes after the attributes that need the right to
    // write. Its name, in `system`, sorts before theirs, in `user`.
    for (name, value) in wanted.iter().rev() {
        if present.get(name) != Some(value) {
            let value = hex::decode(value).map_err(io::Error::other)?;
            let set = lsetxattr(path, os_string(name), &value, XattrFlags::empty());
            outcome = outcome.and(set);
        }
    }
    outcome?;
    Ok(true)
}

/// Sets all that it can, and fails with the first thing that it cannot. `metadata` is how the file
/// is now.
pub fn set_attributes(path: &Path, metadata: &Metadata, wanted: &Attributes) -> io::Result<()> {
    let present = attributes(metadata);

    // The owner comes first, because changing that clears capabilities and the set-id bits.
    let new_owner = wanted.owner.filter(|owner| Some(*owner) != present.owner);
    let owner_set = match new_owner {
        Some((user, group)) => lchown(path, Some(user), Some(group)),
        None => Ok(()),
    };
    let extended_changed = match &wanted.extended {
        Some(extended) => set_extended_attributes(path, extended),
        None => Ok(false),
    };

    let mut mode = wanted.mode;
    if owner_set.is_err() {
        // With the wrong owner, those bits would lend out this user's rights.
        mode &= !SET_IDS;
    }
    let may_have_moved = new_owner.is_some() || !matches!(extended_changed, Ok(false));
    if (mode != present.mode || may_have_moved) && !metadata.is_symlink() {
        fs::set_permissions(path, Permissions::from_mode(mode))?;
    }

    owner_set?;
    extended_changed?;
    Ok(())
}

/// Whether a folder with these attributes would refuse its own owner.
pub fn is_locked(folder: &Attributes) -> bool {
    folder.mode & FOLDER_RIGHTS != FOLDER_RIGHTS && !is_elevated()
}

/// Lets the owner read and change a file or folder.
pub fn unlock(path: &Path) -> io::Result<()> {
    let metadata = fs::symlink_metadata(path)?;
    let needed = if metadata.is_dir() {
        FOLDER_RIGHTS
    } else {
        FILE_RIGHTS
    };
    if metadata.is_symlink() || metadata.mode() & needed == needed || is_elevated() {
        return Ok(());
    }
    fs::set_permissions(path, Permissions::from_mode(metadata.mode() | needed))
}
