//! Files on Linux and macOS: making and opening them, and their kinds, numbers and holes.

use std::ffi::CString;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use filetime::FileTime;
use rustix::fs::SeekFrom;
use rustix::io::Errno;

use crate::host::item::{BLOCK, Content, Lineage, Moment, moment_of};
use crate::host::stamp::Stamp;

/// A link or a pipe that has taken a file's place since it was listed is neither followed nor
/// waited for.
const AS_LISTED: i32 = libc::O_NOFOLLOW | libc::O_NONBLOCK;
/// The unit in which a file's metadata counts the room that it takes.
const SECTOR: u64 = 512;

/// Creates a folder that only this user can enter. It must not exist.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::DirBuilder::new().mode(0o700).create(path)
}

/// Creates a file that only this user can read. It must not exist.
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

/// Opens a file for writing, with its bytes still in it.
pub fn open_to_rewrite(path: &Path) -> io::Result<File> {
    File::options()
        .write(true)
        .custom_flags(AS_LISTED)
        .open(path)
}

pub fn create_link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Creates a pipe, a socket's name, or a device, which needs root.
pub fn create_special(path: &Path, content: &Content) -> io::Result<()> {
    let (kind, number) = match *content {
        Content::Pipe => (libc::S_IFIFO, 0),
        Content::Socket => (libc::S_IFSOCK, 0),
        Content::Device { is_block, number } if is_block => (libc::S_IFBLK, number),
        Content::Device { number, .. } => (libc::S_IFCHR, number),
        _ => return Err(io::ErrorKind::Unsupported.into()),
    };
    let name = CString::new(path.as_os_str().as_encoded_bytes())?;

    // SAFETY: the name ends in a null.
    let status = unsafe { libc::mknod(name.as_ptr(), kind | 0o600, number as libc::dev_t) };
    if status != 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

/// The kind of an entry that is no file, folder or link.
pub fn special_content(metadata: &Metadata) -> Content {
    let kind = metadata.file_type();
    if kind.is_fifo() {
        Content::Pipe
    } else if kind.is_socket() {
        Content::Socket
    } else {
        Content::Device {
            is_block: kind.is_block_device(),
            number: metadata.rdev(),
        }
    }
}

/// Whether a file's owner may run it.
pub fn is_executable(metadata: &Metadata) -> Option<bool> {
    Some(metadata.mode() & 0o100 != 0)
}

/// The stamp of a file. Its time is that of the last change, which no program can set.
pub fn stamp(metadata: &Metadata) -> Stamp {
    let seconds = metadata.ctime().unsigned_abs();
    let nanoseconds = metadata.ctime_nsec() as u32;
    Stamp {
        length: metadata.len(),
        changed: UNIX_EPOCH + Duration::new(seconds, nanoseconds),
        identity: metadata.ino(),
    }
}

/// A file's number, and what tells it from another with the same.
pub fn identify(path: &Path, metadata: &Metadata) -> Option<(u64, Lineage)> {
    let mut born = FileTime::from_creation_time(metadata).map(moment_of);
    // With musl, the standard library does not ask for it. Only a file with several names needs it.
    if born.is_none() && metadata.nlink() > 1 && !metadata.is_dir() {
        born = birth(path);
    }

    let lineage = Lineage {
        device: metadata.dev(),
        names: metadata.nlink(),
        born,
    };
    Some((metadata.ino(), lineage))
}

#[cfg(target_os = "linux")]
fn birth(path: &Path) -> Option<Moment> {
    use rustix::fs::{AtFlags, CWD, StatxFlags, statx};

    let status = statx(CWD, path, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::BTIME).ok()?;
    if status.stx_mask & StatxFlags::BTIME.bits() == 0 {
        return None;
    }
    Some((status.stx_btime.tv_sec, status.stx_btime.tv_nsec))
}

#[cfg(not(target_os = "linux"))]
fn birth(_: &Path) -> Option<Moment> {
    None
}

/// Where a file with holes has data, in whole blocks. Any other entry has no extents.
pub fn extents(path: &Path, metadata: &Metadata) -> Option<Vec<(u64, u64)>> {
    let size = metadata.len();
    // Space that was set aside but never written reads as a hole too, and must not become one.
    if !metadata.is_file() || metadata.blocks() * SECTOR >= size {
        return None;
    }

    let file = open_to_read(path).ok()?;
    let mut extents = Vec::new();
    let mut position = 0;
    loop {
        let data = match rustix::fs::seek(&file, SeekFrom::Data(position)) {
            Ok(data) => data,
            // No data follows.
            Err(Errno::NXIO) => break,
            Err(_) => return None,
        };
        let hole = rustix::fs::seek(&file, SeekFrom::Hole(data)).ok()?;
        if hole <= position {
            return None;
        }
        position = hole.next_multiple_of(BLOCK).min(size);
        extents.push((data - data % BLOCK, position));
    }

    let data_size: u64 = extents.iter().map(|(start, end)| end - start).sum();
    if data_size >= size {
        return None;
    }
    Some(extents)
}
