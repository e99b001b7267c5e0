//! The small files of a large backup, in a few tar files.
//!
//! Making a hundred thousand files, and removing them again, would cost more than all the rest of a
//! save and a restore.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::item::{Item, Packed};
use super::os;

/// Up to this many files, a backup is a plain copy, which is easier on a person who has to use it.
pub const MOST_UNPACKED: usize = 5000;
pub const FILES_IN_PACK: usize = 500;
const LARGEST_PACKED: u64 = 64 << 10;
const TAR_BLOCK: u64 = 512;
const WRITE_BUFFER: usize = 256 << 10;

/// Whether a file may go into a pack.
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

/// The bytes of one packed file.
pub fn read(backup: &Path, place: Packed) -> io::Result<Vec<u8>> {
    let mut pack = os::open_to_read(&path_of(backup, place.pack))?;
    let mut bytes = vec![0; place.length as usize];
    pack.seek(SeekFrom::Start(place.offset))?;
    pack.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// Counts what passes, since asking the file for its position would flush the buffer.
struct CountingWriter {
    file: BufWriter<File>,
    length: u64,
}

impl io::Write for CountingWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.file.write(bytes)?;
        self.length += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// One tar file of a backup, while it is being written.
pub struct Pack {
    number: usize,
    archive: tar::Builder<CountingWriter>,
}

impl Pack {
    pub fn create(backup: &Path, number: usize) -> io::Result<Self> {
        let file = os::create_private_file(&path_of(backup, number))?;
        let writer = CountingWriter {
            file: BufWriter::with_capacity(WRITE_BUFFER, file),
            length: 0,
        };
        Ok(Self {
            number,
            archive: tar::Builder::new(writer),
        })
    }

    /// Adds a file, and says where its bytes are.
    pub fn add(&mut self, name: &Path, bytes: &[u8]) -> io::Result<Packed> {
        let length = bytes.len() as u64;
        let mut header = tar::Header::new_gnu();
        header.set_size(length);
        header.set_mode(0o600);
        self.archive.append_data(&mut header, name, bytes)?;

        // A long name takes blocks of its own before the bytes, so they are found from the end.
        let offset = self.archive.get_ref().length - length.next_multiple_of(TAR_BLOCK);
        Ok(Packed {
            pack: self.number,
            offset,
            length,
        })
    }

    /// Ends the archive, and gives its file, which has not been synced.
    pub fn finish(self) -> io::Result<File> {
        let buffered = self.archive.into_inner()?.file;
        buffered
            .into_inner()
            .map_err(io::IntoInnerError::into_error)
    }
}
