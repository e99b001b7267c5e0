//! A file's bytes: hashed and copied in one pass, with holes left as holes.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use sha2::{Digest, Sha256};

use super::effort::Effort;
use super::inventory::{Detail, Item};
use super::os;
use crate::disk::{sync_folder, sync_volume_of};

/// Data and holes are told apart in steps of this size.
pub const BLOCK: u64 = 4096;
const PIECE: usize = 256 << 10;
/// From this size, a file is hashed without its blocks of zeros. An image that is mostly holes would take hours.
const LARGE: u64 = 64 << 20;
/// No more than this waits for the disk at once, so that a stop never waits long for it.
const UNSYNCED: u64 = 64 << 20;

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = RefCell::new(vec![0; PIECE]);
}

/// The same for the same bytes, wherever the holes are.
struct Hash {
    digest: Sha256,
    skips_zeros: bool,
    length: u64,
}

impl Hash {
    fn pass_hole(&mut self, end: u64) {
        while !self.skips_zeros && self.length < end {
            let zeros = (end - self.length).min(BLOCK);
            self.digest.update(&[0; BLOCK as usize][..zeros as usize]);
            self.length += zeros;
        }
        self.length = self.length.max(end);
    }

    fn add(&mut self, bytes: &[u8]) {
        if self.skips_zeros {
            let blocks = (self.length..)
                .step_by(BLOCK as usize)
                .zip(bytes.chunks(BLOCK as usize));
            for (offset, block) in
                blocks.filter(|(_, block)| *block != &[0; BLOCK as usize][..block.len()])
            {
                self.digest.update(offset.to_le_bytes());
                self.digest.update(block);
            }
        } else {
            self.digest.update(bytes);
        }
        self.length += bytes.len() as u64;
    }

    fn finish(mut self) -> String {
        if self.skips_zeros {
            self.digest.update(self.length.to_le_bytes());
        }
        hex::encode(self.digest.finalize())
    }
}

/// Less than the whole buffer is filled only at the end.
fn fill(source: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match source.read(&mut buffer[filled..])? {
            0 => break,
            count => filled += count,
        }
    }
    Ok(filled)
}

/// Reads a file that has this item's holes, writes it to an empty `copy` if there is one, and gives its hash.
pub fn pass(
    source: &mut (impl Read + Seek),
    item: &Item,
    detail: Detail,
    mut copy: Option<&mut File>,
    effort: &Effort,
) -> io::Result<String> {
    let mut hash = Hash {
        digest: Sha256::new(),
        skips_zeros: detail == Detail::Full && item.size >= LARGE,
        length: 0,
    };
    // A setting under /proc or /sys has another length than its size says, so a whole file is read to its end.
    let whole = [(0, u64::MAX)];
    let mut unsynced = 0;
    for &(start, end) in item.extents.as_deref().unwrap_or(&whole) {
        hash.pass_hole(start);
        if start > 0 {
            source.seek(SeekFrom::Start(start))?;
            copy.iter_mut()
                .try_for_each(|copy| copy.seek(SeekFrom::Start(start)).map(drop))?;
        }
        let mut extent = Read::take(&mut *source, end - start);
        BUFFER.with_borrow_mut(|buffer| {
            loop {
                let count = fill(&mut extent, buffer)?;
                hash.add(&buffer[..count]);
                if let Some(copy) = &mut copy {
                    copy.write_all(&buffer[..count])?;
                    unsynced += count as u64;
                    if unsynced >= UNSYNCED {
                        unsynced = 0;
                        copy.sync_data()?;
                    }
                }
                effort.advance(count as u64)?;
                if count < buffer.len() {
                    return io::Result::Ok(());
                }
            }
        })?;
    }
    if item.extents.is_some() {
        hash.pass_hole(item.size);
        copy.map_or(Ok(()), |copy| copy.set_len(item.size))?;
    }
    Ok(hash.finish())
}

pub fn hash(path: &Path, item: &Item, detail: Detail, effort: &Effort) -> io::Result<String> {
    pass(&mut os::open_to_read(path)?, item, detail, None, effort)
}

/// How written files get to the disk.
#[derive(Clone, Copy, PartialEq)]
pub enum Flushing {
    EachFile,
    /// One call for all, which costs far less than a call for each, but also waits for what others have written.
    WholeVolume,
}

impl Flushing {
    pub fn for_many_files() -> Self {
        if cfg!(target_os = "linux") {
            Self::WholeVolume
        } else {
            Self::EachFile
        }
    }

    pub fn for_count(entries: usize) -> Self {
        if entries > 32 {
            Self::for_many_files()
        } else {
            Self::EachFile
        }
    }

    pub fn after_file(self, file: &File) -> io::Result<()> {
        match self {
            Self::WholeVolume => Ok(()),
            // A setting under /proc or /sys has no disk to reach.
            Self::EachFile => file.sync_all().or_else(|error| match error.kind() {
                io::ErrorKind::InvalidInput => Ok(()),
                _ => Err(error),
            }),
        }
    }

    /// `folders` are those whose entries were changed, all on one volume.
    pub fn after_all(self, folders: impl IntoIterator<Item = impl AsRef<Path>>) -> io::Result<()> {
        let mut folders = folders.into_iter();
        match self {
            Self::EachFile => folders.try_for_each(|folder| sync_folder(folder.as_ref())),
            Self::WholeVolume => folders
                .next()
                .map_or(Ok(()), |folder| sync_volume_of(folder.as_ref())),
        }
    }
}
