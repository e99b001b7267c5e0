//! Files on Linux and macOS: their kinds, owners, modes, extended attributes and holes.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use filetime::FileTime;
use rustix::fs::SeekFrom;
use rustix::io::Errno;

use super::is_elevated;
use crate::host::bytes::BLOCK;
use crate::host::digest::Stamp;
use crate::host::inventory::{Attributes, Content, ExtendedAttributes, Lineage};

const SET_IDS: u32 = 0o6000;
/// A link or a pipe that has taken a file's place since it was listed is neither followed nor waited for.
const AS_LISTED: i32 = libc::O_NOFOLLOW | libc::O_NONBLOCK;

/// Creates a folder that only this user can enter. It must not exist.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::DirBuilder::new().mode(0o700).create(path)
}

pub fn create_private_file(path: &Path) -> io::Result<File> {
    File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)
}

pub fn open_to_read(path: &Path) -> io::Result<File> {
    File::options()
        .read(true)
        .custom_flags(AS_LISTED)
        .open(path)
}

pub fn open_to_rewrite(path: &Path) -> io::Result<File> {
    File::options()
        .write(true)
        .custom_flags(AS_LISTED)
        .open(path)
}

pub fn rename_over(new: &Path, path: &Path) -> io::Result<()> {
    fs::rename(new, path)
}

pub fn create_link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// A pipe, a socket's name, or a device, which needs root.
pub fn create_special(path: &Path, content: &Content) -> io::Result<()> {
    let (kind, number) = match *content {
        Content::Pipe => (libc::S_IFIFO, 0),
        Content::Socket => (libc::S_IFSOCK, 0),
        Content::Device { is_block, number } => (
            if is_block {
                libc::S_IFBLK
            } else {
                libc::S_IFCHR
            },
            number,
        ),
        _ => return Err(io::ErrorKind::Unsupported.into()),
    };
    let name = std::ffi::CString::new(path.as_os_str().as_encoded_bytes())?;
    // SAFETY: the name ends in a null.
    match unsafe { libc::mknod(name.as_ptr(), kind | 0o600, number as libc::dev_t) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

pub fn special_content(metadata: &Metadata) -> Content {
    match metadata.file_type() {
        kind if kind.is_fifo() => Content::Pipe,
        kind if kind.is_socket() => Content::Socket,
        kind => Content::Device {
            is_block: kind.is_block_device(),
            number: metadata.rdev(),
        },
    }
}

pub fn attributes(metadata: &Metadata) -> Attributes {
    Attributes {
        mode: metadata.mode() & 0o7777,
        owner: Some((metadata.uid(), metadata.gid())),
        extended: None,
    }
}

/// The time of the last change is one that no program can set.
pub fn stamp(metadata: &Metadata) -> Stamp {
    let changed = std::time::Duration::new(
        metadata.ctime().unsigned_abs(),
        metadata.ctime_nsec() as u32,
    );
    Stamp {
        length: metadata.len(),
        changed: std::time::UNIX_EPOCH + changed,
        identity: metadata.ino(),
    }
}

pub fn is_anothers(path: &Path) -> bool {
    fs::symlink_metadata(path)
        .is_ok_and(|metadata| metadata.uid() != rustix::process::geteuid().as_raw())
}

/// What tells this user's files from those of the others.
pub fn user_tag() -> String {
    rustix::process::geteuid().as_raw().to_string()
}

/// A file's number, and what tells it from another with the same.
pub fn identify(path: &Path, metadata: &Metadata) -> Option<(u64, Lineage)> {
    let born = FileTime::from_creation_time(metadata)
        .map(|time| (time.unix_seconds(), time.nanoseconds()));
    // With musl, the standard library does not ask for it. Only a file with several names needs it.
    let born = born.or_else(|| {
        (metadata.nlink() > 1 && !metadata.is_dir())
            .then(|| birth(path))
            .flatten()
    });
    Some((
        metadata.ino(),
        Lineage {
            device: metadata.dev(),
            names: metadata.nlink(),
            born,
        },
    ))
}

#[cfg(target_os = "linux")]
fn birth(path: &Path) -> Option<(i64, u32)> {
    use rustix::fs::{AtFlags, CWD, StatxFlags, statx};
    let status = statx(CWD, path, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::BTIME).ok()?;
    (status.stx_mask & StatxFlags::BTIME.bits() != 0)
        .then_some((status.stx_btime.tv_sec, status.stx_btime.tv_nsec))
}

#[cfg(not(target_os = "linux"))]
fn birth(_: &Path) -> Option<(i64, u32)> {
    None
}

/// Where a file with holes has data, in whole blocks.
pub fn extents(path: &Path, metadata: &Metadata) -> Option<Vec<(u64, u64)>> {
    let size = metadata.len();
    // Space that was set aside but never written reads as a hole too, and must not become one.
    if !metadata.is_file() || metadata.blocks() * 512 >= size {
        return None;
    }
    let file = open_to_read(path).ok()?;
    let mut extents: Vec<(u64, u64)> = Vec::new();
    loop {
        let from = extents.last().map_or(0, |(_, end)| *end);
        let data = match rustix::fs::seek(&file, SeekFrom::Data(from)) {
            Err(Errno::NXIO) => break,
            data => data.ok()?,
        };
        let end = rustix::fs::seek(&file, SeekFrom::Hole(data))
            .ok()
            .filter(|end| *end > from)?;
        extents.push((data - data % BLOCK, end.next_multiple_of(BLOCK).min(size)));
    }
    let data: u64 = extents.iter().map(|(start, end)| end - start).sum();
    (data < size).then_some(extents)
}

#[cfg(target_os = "linux")]
pub fn extended_attributes(path: &Path) -> io::Result<ExtendedAttributes> {
    use std::os::unix::ffi::OsStrExt;
    /// The kernel's limit for a list of names, and for one value.
    const LARGEST: usize = 64 << 10;
    // Most files have none, and are spared the large buffers.
    if matches!(
        rustix::fs::llistxattr_query(path),
        Ok(0) | Err(Errno::NOTSUP)
    ) {
        return Ok(ExtendedAttributes::new());
    }
    let (mut names, mut value) = (vec![0_u8; LARGEST], vec![0_u8; LARGEST]);
    let length = rustix::fs::llistxattr(path, &mut names[..])?;
    let read = |name: &[u8]| {
        let length = rustix::fs::lgetxattr(path, name, &mut value[..])?;
        Ok((
            crate::model::text_of(std::ffi::OsStr::from_bytes(name)),
            hex::encode(&value[..length]),
        ))
    };
    names[..length]
        .split(|byte| *byte == 0)
        .filter(|name| !name.is_empty())
        .map(read)
        .collect()
}

/// macOS adds attributes of its own that nobody may remove, so none are kept there.
#[cfg(not(target_os = "linux"))]
pub fn extended_attributes(_: &Path) -> io::Result<ExtendedAttributes> {
    Ok(ExtendedAttributes::new())
}

/// Says whether any had to change.
fn set_extended_attributes(path: &Path, wanted: &ExtendedAttributes) -> io::Result<bool> {
    use crate::model::os_string;
    if extended_attributes(path).is_ok_and(|present| present == *wanted) {
        return Ok(false);
    }
    // Reading and setting them needs the same rights as for the file's bytes.
    let _ = unlock(path);
    let present = extended_attributes(path)?;
    let mut results = Vec::new();
    for name in present.keys().filter(|name| !wanted.contains_key(*name)) {
        results.push(rustix::fs::lremovexattr(path, os_string(name)));
    }
    // An access list also sets the mode, so it comes after the attributes that need the right to write.
    for (name, value) in wanted
        .iter()
        .rev()
        .filter(|(name, value)| present.get(*name) != Some(value))
    {
        let value = hex::decode(value).map_err(io::Error::other)?;
        results.push(rustix::fs::lsetxattr(
            path,
            os_string(name),
            &value,
            rustix::fs::XattrFlags::empty(),
        ));
    }
    Ok(results
        .into_iter()
        .collect::<Result<(), _>>()
        .map(|()| true)?)
}

/// Sets all that it can, and fails with the first thing that it cannot. `metadata` is how the file is now.
pub fn set_attributes(path: &Path, metadata: &Metadata, wanted: &Attributes) -> io::Result<()> {
    let present = attributes(metadata);
    let new_owner = wanted.owner.filter(|_| wanted.owner != present.owner);
    let owned = new_owner.map_or(Ok(()), |(user, group)| {
        std::os::unix::fs::lchown(path, Some(user), Some(group))
    });
    // These two come after the owner, because changing that clears capabilities and the set-id bits.
    let extended = wanted.extended.as_ref().map_or(Ok(false), |extended| {
        set_extended_attributes(path, extended)
    });
    // With the wrong owner, those bits would lend out this user's rights.
    let mode = if owned.is_ok() {
        wanted.mode
    } else {
        wanted.mode & !SET_IDS
    };
    let may_differ = mode != present.mode || new_owner.is_some() || !matches!(extended, Ok(false));
    if may_differ && !metadata.is_symlink() {
        fs::set_permissions(path, fs::Permissions::from_mode(mode))?;
    }
    owned.and(extended.map(drop))
}

/// Whether a folder with these would refuse its own owner.
pub fn is_locked(folder: &Attributes) -> bool {
    folder.mode & 0o700 != 0o700 && !is_elevated()
}

/// Lets the owner read and change a file or folder.
pub fn unlock(path: &Path) -> io::Result<()> {
    let metadata = fs::symlink_metadata(path)?;
    let needed = if metadata.is_dir() { 0o700 } else { 0o600 };
    if metadata.is_symlink() || metadata.mode() & needed == needed || is_elevated() {
        return Ok(());
    }
    fs::set_permissions(path, fs::Permissions::from_mode(metadata.mode() | needed))
}
