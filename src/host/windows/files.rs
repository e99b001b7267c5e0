//! Files on Windows: their attributes, links and numbers.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::windows::fs::{MetadataExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::path::Path;

use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_ATTRIBUTE_HIDDEN, FILE_ATTRIBUTE_NORMAL,
    FILE_ATTRIBUTE_NOT_CONTENT_INDEXED, FILE_ATTRIBUTE_READONLY, FILE_ATTRIBUTE_SYSTEM,
    FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT, GetFileInformationByHandle,
    SetFileAttributesW,
};

use super::wide;
use crate::host::item::{Attributes, Content, ExtendedAttributes, Lineage, moment_of};
use crate::host::stamp::Stamp;

/// The attributes that are saved. The others follow from a file's contents, or change with every write.
const KEPT: u32 = FILE_ATTRIBUTE_READONLY
    | FILE_ATTRIBUTE_HIDDEN
    | FILE_ATTRIBUTE_SYSTEM
    | FILE_ATTRIBUTE_NOT_CONTENT_INDEXED;
/// Windows refuses to overwrite a file that has one of these.
const LOCKING: u32 = FILE_ATTRIBUTE_READONLY | FILE_ATTRIBUTE_HIDDEN | FILE_ATTRIBUTE_SYSTEM;

/// Creates a folder that is as private as its parent, whose access list it inherits. It must not exist.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir(path)
}

pub fn create_private_file(path: &Path) -> io::Result<File> {
    File::create_new(path)
}

pub fn open_to_read(path: &Path) -> io::Result<File> {
    File::open(path)
}

pub fn open_to_rewrite(path: &Path) -> io::Result<File> {
    File::options().write(true).open(path)
}

/// Creates a link, which needs elevation or Developer Mode. A junction comes back as a link to a folder.
pub fn create_link(target: &Path, link: &Path) -> io::Result<()> {
    if link.parent().unwrap_or(link).join(target).is_dir() {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        std::os::windows::fs::symlink_file(target, link)
    }
}

/// A folder holds only files, folders and links.
pub fn create_special(_: &Path, _: &Content) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// A file has no mode that tells.
pub fn is_executable(_: &Metadata) -> Option<bool> {
    None
}

pub fn special_content(_: &Metadata) -> Content {
    Content::Unknown
}

pub fn attributes(metadata: &Metadata) -> Attributes {
    let mode = if metadata.is_symlink() {
        0
    } else {
        metadata.file_attributes() & KEPT
    };
    Attributes {
        mode,
        owner: None,
        extended: None,
    }
}

pub fn stamp(metadata: &Metadata) -> Stamp {
    let changed = metadata.modified().unwrap_or(std::time::UNIX_EPOCH);
    Stamp {
        length: metadata.len(),
        changed,
        identity: metadata.creation_time(),
    }
}

/// Access lists decide here, and owners are not looked at.
pub fn is_anothers(_: &Path) -> bool {
    false
}

/// What tells this user's files from those of the others.
pub fn user_tag() -> String {
    crate::model::file_stem(&std::env::var("USERNAME").unwrap_or_default())
}

/// A file's number, and what tells it from another with the same.
pub fn identify(path: &Path, metadata: &Metadata) -> Option<(u64, Lineage)> {
    let itself = FILE_FLAG_OPEN_REPARSE_POINT | FILE_FLAG_BACKUP_SEMANTICS;
    let file = File::options()
        .access_mode(0)
        .custom_flags(itself)
        .open(path)
        .ok()?;
    let mut about = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and the output is valid.
    let is_known = unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut about) != 0 };
    if !is_known {
        return None;
    }

    let born = filetime::FileTime::from_creation_time(metadata).map(moment_of);
    let lineage = Lineage {
        device: about.dwVolumeSerialNumber.into(),
        names: about.nNumberOfLinks.into(),
        born,
    };
    let number = (u64::from(about.nFileIndexHigh) << 32) | u64::from(about.nFileIndexLow);
    Some((number, lineage))
}

/// A sparse file is saved and put back whole.
pub fn extents(_: &Path, _: &Metadata) -> Option<Vec<(u64, u64)>> {
    None
}

pub fn extended_attributes(_: &Path) -> io::Result<ExtendedAttributes> {
    Ok(ExtendedAttributes::new())
}

fn change_attributes(
    path: &Path,
    metadata: &Metadata,
    change: impl Fn(u32) -> u32,
) -> io::Result<()> {
    let present = metadata.file_attributes() & !FILE_ATTRIBUTE_NORMAL;
    let wanted = change(present);
    if wanted == present || metadata.is_symlink() {
        return Ok(());
    }
    // The canonical form has no limit on its length.
    let name = wide(&fs::canonicalize(path)?);
    let wanted = if wanted == 0 {
        FILE_ATTRIBUTE_NORMAL
    } else {
        wanted
    };
    // SAFETY: the name ends in a null.
    if unsafe { SetFileAttributesW(name.as_ptr(), wanted) } == 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

pub fn set_attributes(path: &Path, metadata: &Metadata, wanted: &Attributes) -> io::Result<()> {
    change_attributes(path, metadata, |present| {
        present & !KEPT | wanted.mode & KEPT
    })
}

/// A folder's attributes keep nobody from its entries.
pub fn is_locked(_: &Attributes) -> bool {
    false
}

/// Lets a file be overwritten or removed.
pub fn unlock(path: &Path) -> io::Result<()> {
    change_attributes(path, &fs::symlink_metadata(path)?, |present| {
        present & !LOCKING
    })
}
