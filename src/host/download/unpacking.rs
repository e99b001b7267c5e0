//! Unpacks a download into a new folder, from which none of its members can lead out.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail};
use flate2::read::GzDecoder;

use super::size_limit::check_size;
use crate::host::os;
use crate::model::{Download, file_stem};

const MOST_MEMBERS: usize = 100_000;
const ZIP_MAGIC: &[u8] = b"PK";
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const OWNER_MAY_EXECUTE: u32 = 0o100;
const ALL_MAY_EXECUTE: u32 = 0o111;

/// The name of a tool's binary, where the suite gives none.
pub fn binary_name(tool: &str) -> String {
    format!("{}{}", file_stem(tool), std::env::consts::EXE_SUFFIX)
}

pub fn make_executable(path: &Path) -> io::Result<()> {
    let metadata = fs::metadata(path)?;
    let mut attributes = os::attributes(&metadata);
    if cfg!(unix) {
        attributes.mode |= ALL_MAY_EXECUTE;
    }
    os::set_attributes(path, &metadata, &attributes)
}

/// What an archive says of one of its entries.
struct Member {
    name: PathBuf,
    is_file: bool,
    mode: u32,
}

impl Member {
    fn stays_inside(&self) -> bool {
        let mut parts = self.name.components();
        parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
    }
}

/// Writes an archive's plain files. Links are left out, as one could lead a later member out of the
/// folder.
struct Unpacker<'a> {
    folder: &'a Path,
    limit: u64,
    written: u64,
    members: usize,
}

impl Unpacker<'_> {
    fn add(&mut self, member: &Member, content: impl Read) -> Result<()> {
        if !member.stays_inside() {
            bail!(
                "its member `{}` would land outside the folder, so nothing was installed",
                member.name.display()
            );
        }
        self.members += 1;
        if self.members > MOST_MEMBERS {
            bail!("it has more than {MOST_MEMBERS} members");
        }
        if !member.is_file {
            return Ok(());
        }

        let path = self.folder.join(&member.name);
        fs::create_dir_all(path.parent().unwrap_or(self.folder))?;
        // One byte past the limit is enough to show that the limit is passed.
        let mut allowed = content.take((self.limit - self.written).saturating_add(1));
        self.written += io::copy(&mut allowed, &mut File::create(&path)?)?;
        check_size(self.written, self.limit)?;

        if member.mode & OWNER_MAY_EXECUTE != 0 {
            make_executable(&path)?;
        }
        Ok(())
    }

    fn add_zip(&mut self, file: File) -> Result<()> {
        let mut archive = zip::ZipArchive::new(file)?;
        for index in 0..archive.len() {
            let entry = archive.by_index(index)?;
            let member = Member {
                name: entry.name()?.replace('\\', "/").into(),
                is_file: entry.is_file(),
                mode: entry.unix_mode().unwrap_or(0),
            };
            self.add(&member, entry)?;
        }
        Ok(())
    }

    fn add_gzipped_tar(&mut self, file: File) -> Result<()> {
        let mut archive = tar::Archive::new(GzDecoder::new(file));
        for entry in archive.entries()? {
            let entry = entry?;
            let member = Member {
                name: entry.path()?.into_owned(),
                is_file: entry.header().entry_type().is_file(),
                mode: entry.header().mode()?,
            };
            self.add(&member, entry)?;
        }
        Ok(())
    }
}

/// Unpacks a zip or a tar.gz into `folder`. Any other file is taken for the binary itself.
pub fn unpack(tool: &str, download: &Download, archive: &Path, folder: &Path) -> Result<()> {
    let mut file = File::open(archive)?;
    let mut magic = Vec::new();
    file.by_ref().take(2).read_to_end(&mut magic)?;
    file.rewind()?;

    let mut unpacker = Unpacker {
        folder,
        limit: download.size_limit,
        written: 0,
        members: 0,
    };
    if magic == ZIP_MAGIC {
        return unpacker.add_zip(file);
    }
    if magic == GZIP_MAGIC {
        return unpacker.add_gzipped_tar(file);
    }
    if download.extract.is_some() {
        bail!(
            "it is neither a zip nor a tar.gz. Pin one of those, or leave out `extract` if it is the binary itself"
        );
    }

    let binary = Member {
        name: binary_name(tool).into(),
        is_file: true,
        mode: 0,
    };
    unpacker.add(&binary, file)
}
