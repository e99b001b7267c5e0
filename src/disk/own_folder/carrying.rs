//! The writes by which the products of one build get into another. Nothing here waits for the disk.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::OwnFolder;
use crate::disk::replacement::{PARTIAL_PREFIX, unwritten};

impl OwnFolder {
    /// Moves an entry of the same volume here, in place of whatever has this name.
    pub fn move_here(&self, name: impl AsRef<Path>, from: &Path) -> Result<()> {
        let path = self.make_way_for_file(name.as_ref())?;
        fs::rename(from, &path).with_context(|| unwritten(&path))
    }

    /// Gives a file another name, in place of whatever has that.
    pub fn put_second_name(&self, name: impl AsRef<Path>, file: &Path) -> Result<()> {
        let path = self.make_way_for_file(name.as_ref())?;
        fs::hard_link(file, &path).with_context(|| unwritten(&path))
    }

    fn existing(&self, name: &Path) -> Result<PathBuf> {
        let missing = || format!("{} is missing", self.path(name).display());
        self.find(name)?.with_context(missing)
    }

    /// Gives a folder the permissions of another.
    pub fn copy_permissions(&self, name: impl AsRef<Path>, from: &Path) -> Result<()> {
        let folder = self.make_way_for_folder(name)?.root;
        let permissions = from.symlink_metadata()?.permissions();
        fs::set_permissions(&folder, permissions).with_context(|| unwritten(&folder))
    }

    pub fn set_permissions(&self, name: &Path, permissions: fs::Permissions) -> Result<()> {
        let path = self.existing(name)?;
        fs::set_permissions(&path, permissions).with_context(|| unwritten(&path))
    }

    /// Gives a file bytes of its own, so that a change does not reach its other names.
    pub fn unshare(&self, name: &Path) -> Result<()> {
        let copy = name.with_file_name(PARTIAL_PREFIX);
        self.put_copy(&copy, &self.existing(name)?)?;
        self.move_here(name, &self.path(copy))
    }

    /// Writes the same bytes at each of these offsets of a file, even one that is read-only.
    pub fn overwrite(&self, name: &Path, offsets: &[u64], bytes: &[u8]) -> Result<()> {
        let path = self.existing(name)?;
        let found = path.symlink_metadata()?;
        anyhow::ensure!(found.is_file(), "{} is no file", path.display());

        let mut writable = found.permissions();
        #[expect(
            clippy::permissions_set_readonly_false,
            reason = "the folder is private"
        )]
        writable.set_readonly(false);
        fs::set_permissions(&path, writable)?;
        let opened = File::options().write(true).open(&path);
        fs::set_permissions(&path, found.permissions())?;

        let mut file = opened.with_context(|| unwritten(&path))?;
        for offset in offsets {
            file.seek(SeekFrom::Start(*offset))?;
            file.write_all(bytes).with_context(|| unwritten(&path))?;
        }
        Ok(())
    }
}
