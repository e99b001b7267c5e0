//! Where a path really leads, whether or not anything is there yet.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use crate::model::{sha256_of, text_of};

/// The system itself follows no more links in a row than this.
const MOST_LINKS: usize = 40;

/// What all the names of one file have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileIdentity {
    device: u64,
    number: u64,
}

impl FileIdentity {
    #[cfg(unix)]
    pub fn of(path: &Path) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        let file = path.metadata().ok().filter(Metadata::is_file)?;
        Some(Self {
            device: file.dev(),
            number: file.ino(),
        })
    }

    /// Windows tells the identity only of a file that is open.
    #[cfg(windows)]
    pub fn of(_: &Path) -> Option<Self> {
        None
    }
}

/// The metadata of an entry, or of a link itself. A path that leads to nothing is no error.
pub fn metadata_if_present(path: &Path) -> io::Result<Option<Metadata>> {
    match fs::symlink_metadata(path) {
        Ok(metadata) => Ok(Some(metadata)),
        Err(error) => match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Ok(None),
            _ => Err(error),
        },
    }
}

/// The path with one of its ancestors resolved, if that exists.
fn with_real_ancestor(path: &Path, ancestor: &Path) -> Option<PathBuf> {
    let real = fs::canonicalize(ancestor).ok()?;
    let rest = path.strip_prefix(ancestor).ok()?;
    Some(real.join(rest))
}

/// The path with the links among its parents resolved, as far as they exist.
pub fn with_real_parents(path: &Path) -> PathBuf {
    let mut ancestors = path.ancestors();
    if path.file_name().is_some() {
        // The last part may be a link, which stays as it is.
        ancestors.next();
    }
    let resolved = ancestors.find_map(|ancestor| with_real_ancestor(path, ancestor));
    resolved.as_deref().unwrap_or(path).components().collect()
}

/// The absolute path at which a write to this one would land, even through a link that leads to
/// nothing yet.
pub fn real_place(path: &Path) -> PathBuf {
    if let Ok(existing) = path.canonicalize() {
        return existing;
    }
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let mut place = with_real_parents(&absolute);
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&place) else {
            break;
        };
        place = with_real_parents(&folder_of(&place).join(target));
    }
    place
}

/// Whether two paths lead to one place, where there may be nothing.
pub fn is_same_place(one: &Path, other: &Path) -> bool {
    real_place(one) == real_place(other)
}

/// The folder that holds a path, which for a bare name is the current one.
pub fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// What stands for a place in a bundle, which must not show the value of a variable in a path.
pub fn hash_of_place(path: &Path) -> String {
    sha256_of(text_of(real_place(path)))
}
