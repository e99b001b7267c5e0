//! The SHA-256 of files.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::os;
use super::stamp::Stamp;
use crate::model::{ChangeTime, sha256_of_stream};

/// A file's clock moves in steps, so a second write within one would not show.
pub const CLOCK_STEP: Duration = Duration::from_millis(20);

/// When the file at a path last changed, if there is one.
pub fn change_time(path: &Path) -> Option<ChangeTime> {
    Some(os::stamp(&fs::metadata(path).ok()?).changed.into())
}

pub fn of_file(path: &Path) -> io::Result<String> {
    // It is opened so that a pipe, or a file that another program holds, is not waited for.
    let file = os::open_to_read(&path.canonicalize()?)?;
    sha256_of_stream(file)
}

/// Hashes of files, each of which is read again only when it has been touched.
#[derive(Default)]
pub struct Hashes(HashMap<PathBuf, (Stamp, String)>);

impl Hashes {
    /// The hash of a file, unless it cannot be read.
    pub fn of(&mut self, path: &Path) -> Option<String> {
        let stamp = os::stamp(&fs::metadata(path).ok()?);
        if let Some((known_stamp, hash)) = self.0.get(path)
            && *known_stamp == stamp
        {
            return Some(hash.clone());
        }

        let is_fresh = stamp.changed.elapsed().is_ok_and(|age| age < CLOCK_STEP);
        let hash = of_file(path).ok()?;
        if !is_fresh {
            self.0.insert(path.to_owned(), (stamp, hash.clone()));
        }
        Some(hash)
    }
}
