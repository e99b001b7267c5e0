//! A file's bytes: hashed and copied in one pass, with holes left as holes.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use sha2::{Digest, Sha256};

use super::effort::Effort;
use super::item::{BLOCK, Detail, Item};
use super::os;

const PIECE: usize = 256 << 10;
/// From this size, a file is hashed without its blocks of zeros. An image that is mostly holes
/// would otherwise take hours.
const LARGE: u64 = 64 << 20;
/// No more than this waits for the disk at once, so that a stop never waits long for it.
const MOST_UNSYNCED: u64 = 64 << 20;
const ZEROS: [u8; BLOCK as usize] = [0; BLOCK as usize];

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = RefCell::new(vec![0; PIECE]);
}

/// A hash that is the same for the same bytes, wherever the holes are.
struct Hash {
    digest: Sha256,
    skips_zeros: bool,
    length: u64,
}

impl Hash {
    fn for_item(item: &Item, detail: Detail) -> Self {
        Self {
            digest: Sha256::new(),
            skips_zeros: detail == Detail::Full && item.size >= LARGE,
            length: 0,
        }
    }

    /// Takes in the hole, if there is one, that reaches up to this offset.
    fn add_hole_up_to(&mut self, end: u64) {
        if self.skips_zeros {
            self.length = self.length.max(end);
            return;
        }
        while self.length < end {
            let count = (end - self.length).min(BLOCK);
            self.digest.update(&ZEROS[..count as usize]);
            self.length += count;
        }
    }

    fn add(&mut self, bytes: &[u8]) {
        if !self.skips_zeros {
            self.digest.update(bytes);
            self.length += bytes.len() as u64;
            return;
        }
        for block in bytes.chunks(BLOCK as usize) {
            if block != &ZEROS[..block.len()] {
                self.digest.update(self.length.to_le_bytes());
                self.digest.update(block);
            }
            self.length += block.len() as u64;
        }
    }

    fn finish(mut self) -> String {
        if self.skips_zeros {
            self.digest.update(self.length.to_le_bytes());
        }
        hex::encode(self.digest.finalize())
    }
}

/// The file that a pass writes to.
struct Destination<'a> {
    file: &'a mut File,
    unsynced: u64,
}

impl Destination<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)?;
        self.unsynced += bytes.len() as u64;
        if self.unsynced >= MOST_UNSYNCED {
            self.unsynced = 0;
            self.file.sync_data()?;
        }
        Ok(())
    }
}

/// Reads into the buffer, and gives the count. Less than the whole of it is filled only at the end.
fn fill(source: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        let count = source.read(&mut buffer[filled..])?;
        if count == 0 {
            break;
        }
        filled += count;
    }
    Ok(filled)
}

/// Reads one run of data to its end.
fn pass_extent(
    mut extent: impl Read,
    buffer: &mut [u8],
    hash: &mut Hash,
    copy: &mut Option<Destination>,
    effort: &Effort,
) -> io::Result<()> {
    loop {
        let count = fill(&mut extent, buffer)?;
        hash.add(&buffer[..count]);
        if let Some(copy) = copy {
            copy.write(&buffer[..count])?;
        }
        effort.advance(count as u64)?;
        if count < buffer.len() {
            return Ok(());
        }
    }
}

/// Reads a file that has this item's holes, writes it to an empty `copy` if there is one, and gives
/// its hash.
pub fn pass(
    source: &mut (impl Read + Seek),
    item: &Item,
    detail: Detail,
    copy: Option<&mut File>,
    effort: &Effort,
) -> io::Result<String> {
    let mut hash = Hash::for_item(item, detail);
    let mut copy = copy.map(|file| Destination { file, unsynced: 0 });
    // A setting under /proc or /sys has another length than its size says, so a file without holes
    // is read to its end.
    let whole = [(0, u64::MAX)];

    for &(start, end) in item.extents.as_deref().unwrap_or(&whole) {
        hash.add_hole_up_to(start);
        if start > 0 {
            source.seek(SeekFrom::Start(start))?;
            if let Some(copy) = &mut copy {
                copy.file.seek(SeekFrom::Start(start))?;
            }
        }
        let extent = source.by_ref().take(end - start);
        BUFFER
            .with_borrow_mut(|buffer| pass_extent(extent, buffer, &mut hash, &mut copy, effort))?;
    }

    if item.extents.is_some() {
        hash.add_hole_up_to(item.size);
        if let Some(copy) = copy {
            copy.file.set_len(item.size)?;
        }
    }
    Ok(hash.finish())
}

/// The hash of the file at this path, which is this item.
pub fn hash(path: &Path, item: &Item, detail: Detail, effort: &Effort) -> io::Result<String> {
    let mut file = os::open_to_read(path)?;
    pass(&mut file, item, detail, None, effort)
}
