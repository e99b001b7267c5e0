//! Why a path could not be saved.

use std::io;
use std::path::{Path, PathBuf};

/// A failure to save a path, by whose fault it is.
#[derive(Debug, thiserror::Error)]
pub enum Unsaved {
    /// It is due to the resource itself, and so concerns only the cells that touch that.
    #[error(transparent)]
    Resource(#[from] ResourceFault),
    /// It is due to the place of the backup.
    #[error(transparent)]
    Backup(#[from] anyhow::Error),
}

/// What keeps an entry of a resource from being saved.
#[derive(Debug, thiserror::Error)]
pub enum ResourceFault {
    #[error(
        "cannot read {}: {error}. Make it readable, or name a resource without it",
        path.display()
    )]
    Unreadable { path: PathBuf, error: io::Error },
    #[error("cannot copy {}: {error}", path.display())]
    NotCopied { path: PathBuf, error: io::Error },
    #[error("{} changed while it was copied. Stop what is writing to it", path.display())]
    Changed { path: PathBuf },
}

impl Unsaved {
    pub(super) fn unreadable(path: &Path, error: io::Error) -> Self {
        let path = path.to_owned();
        ResourceFault::Unreadable { path, error }.into()
    }

    /// For an error in copying a file, of which only the kind tells which side it came from.
    pub(super) fn not_copied(path: &Path, error: io::Error) -> Self {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};

        if matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge) {
            let path = path.display();
            return anyhow::anyhow!("cannot write the backup of {path}: {error}").into();
        }
        let path = path.to_owned();
        ResourceFault::NotCopied { path, error }.into()
    }
}
