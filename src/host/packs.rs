//! The small files of a large backup, in a few tar files.
//!
//! Making a hundred thousand files, and removing them again, would cost more than all the rest of a save and a restore.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::inventory::Item;
use super::os;

/// Up to this many files, a backup is a plain copy, which is easier on a person who has to use it.
pub const MOST_UNPACKED: usize = 5000;
pub const FILES_IN_PACK: usize = 500;
const LARGEST_PACKED: u64 = 64 << 10;
const TAR_BLOCK: u64 = 512;

/// Where a file's bytes are.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Packed {
    pack: usize,
    offset: u64,
    length: u64,
}

pub fn is_small(item: &Item) -> bool {
    item.size <= LARGEST_PACKED && item.extents.is_none()
}

fn path_of(backup: &Path, pack: usize) -> PathBuf {
    backup.join(format!("small-files-{pack}.tar"))
}

/// Whether a backup has any of its files in packs.
pub fn are_in(backup: &Path) -> bool {
    path_of(backup, 0).exists()
}

/// Counts what passes, since asking the file for its position would flush the buffer.
struct Counted {
    file: BufWriter<File>,
    length: u64,
}

impl io::Write for Counted {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file
            .write(bytes)
            .inspect(|count| self.length += *count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

pub struct Pack {
    number: usize,
    archive: tar::Builder<Counted>,
}

impl Pack {
    pub fn create(backup: &Path, number: usize) -> io::Result<Self> {
        let file = BufWriter::with_capacity(
            256 << 10,
            os::create_private_file(&path_of(backup, number))?,
        );
        Ok(Self {
            number,
            archive: tar::Builder::new(Counted { file, length: 0 }),
        })
    }

    pub fn add(&mut self, name: &Path, bytes: &[u8]) -> io::Result<Packed> {
        let length = bytes.len() as u64;
        let mut header = tar::Header::new_gnu();
        header.set_size(length);
        header.set_mode(0o600);
        self.archive.append_data(&mut header, name, bytes)?;
        let offset = self.archive.get_ref().length - length.next_multiple_of(TAR_BLOCK);
        Ok(Packed {
            pack: self.number,
            offset,
            length,
        })
    }

    pub fn finish(self) -> io::Result<File> {
        self.archive
            .into_inner()?
            .file
            .into_inner()
            .map_err(io::IntoInnerError::into_error)
    }
}

impl Packed {
    pub fn read(self, backup: &Path) -> io::Result<Vec<u8>> {
        let mut pack = os::open_to_read(&path_of(backup, self.pack))?;
        let mut bytes = vec![0; self.length as usize];
        pack.seek(SeekFrom::Start(self.offset))?;
        pack.read_exact(&mut bytes).map(|()| bytes)
    }
}
