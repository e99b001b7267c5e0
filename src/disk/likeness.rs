//! What makes a copied file like its original, beyond its bytes: its holes, its time and its mode.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result};
use filetime::FileTime;

use super::own_folder::OwnFolder;
use super::replacement::unwritten;

impl OwnFolder {
    /// Like [`Self::put_copy`], for a file that has data only between these starts and ends.
    pub fn put_copy_with_holes(
        &self,
        name: impl AsRef<Path>,
        source: &Path,
        extents: &[(u64, u64)],
    ) -> Result<()> {
        let mut original = File::open(source)?;
        let found = original.metadata()?;
        let mut copy = File::create_new(self.make_way_for_file(name.as_ref())?)?;
        copy.set_len(found.len())?;
        for &(start, end) in extents {
            original.seek(SeekFrom::Start(start))?;
            copy.seek(SeekFrom::Start(start))?;
            io::copy(&mut original.by_ref().take(end - start), &mut copy)?;
        }
        Ok(copy.set_permissions(found.permissions())?)
    }

    /// Sets when a file, a folder or a link itself was modified, if it is there.
    pub fn set_time(&self, name: impl AsRef<Path>, time: impl Into<FileTime>) -> Result<()> {
        let Some(path) = self.find(name.as_ref())? else {
            return Ok(());
        };
        filetime::set_symlink_file_times(&path, FileTime::now(), time.into())
            .with_context(|| unwritten(&path))
    }

    /// Lets all who may read a file run it, or nobody. Anything but a file stays as it is.
    #[cfg(unix)]
    pub fn set_executable(&self, name: impl AsRef<Path>, is_executable: bool) -> Result<()> {
        use std::os::unix::fs::PermissionsExt;
        let Some(path) = self.find(name.as_ref())? else {
            return Ok(());
        };
        let found = path.symlink_metadata()?;
        if !found.is_file() {
            return Ok(());
        }
        let mut mode = found.permissions().mode() & !0o111;
        if is_executable {
            mode |= (mode & 0o444) >> 2;
        }
        std::fs::set_permissions(&path, PermissionsExt::from_mode(mode))
            .with_context(|| unwritten(&path))
    }

    /// On Windows a file's name says whether it can be run.
    #[cfg(windows)]
    pub fn set_executable(&self, _: impl AsRef<Path>, _: bool) -> Result<()> {
        Ok(())
    }
}
