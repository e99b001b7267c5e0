//! The two ways to wait until many written files are on the disk.

use std::fs::File;
use std::io;
use std::path::Path;

use crate::disk::{sync_folder, sync_volume_of};

/// Up to this many entries, a call for each is cheaper than waiting for the whole volume.
const FEW_ENTRIES: usize = 32;

/// How written files get to the disk.
#[derive(Clone, Copy, PartialEq)]
pub enum Flushing {
    EachFile,
    /// One call for all, which costs far less than a call for each, but also waits for what others
    /// have written.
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
        if entries > FEW_ENTRIES {
            Self::for_many_files()
        } else {
            Self::EachFile
        }
    }

    /// Does what is due once a file has been written.
    pub fn after_file(self, file: &File) -> io::Result<()> {
        if self == Self::WholeVolume {
            return Ok(());
        }
        match file.sync_all() {
            // A setting under /proc or /sys has no disk to reach.
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => Ok(()),
            synced => synced,
        }
    }

    /// Does what is due once all are written. `folders` are those whose entries were changed, and
    /// all lie on one volume.
    pub fn after_all(self, folders: &[impl AsRef<Path>]) -> io::Result<()> {
        match self {
            Self::EachFile => {
                for folder in folders {
                    sync_folder(folder.as_ref())?;
                }
            }
            Self::WholeVolume => {
                if let Some(folder) = folders.first() {
                    sync_volume_of(folder.as_ref())?;
                }
            }
        }
        Ok(())
    }
}
