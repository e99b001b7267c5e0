//! The SHA-256 of files.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::os;
use crate::model::sha256_of_stream;

pub fn of_file(path: &Path) -> io::Result<String> {
    // Opened so that a pipe, or a file that another program holds, is not waited for.
    sha256_of_stream(os::open_to_read(&path.canonicalize()?)?)
}

/// What moves whenever a file is written to or replaced.
#[derive(PartialEq)]
pub struct Stamp {
    pub length: u64,
    pub changed: SystemTime,
    pub identity: u64,
}

/// Hashes of files, each read again only when it has been touched.
#[derive(Default)]
pub struct Hashes(HashMap<PathBuf, (Stamp, String)>);

impl Hashes {
    /// There is none for a file that cannot be read.
    pub fn of(&mut self, path: &Path) -> Option<String> {
        /// A file's clock moves in steps, so a second write within one would not show.
        const CLOCK_STEP: Duration = Duration::from_millis(20);
        let stamp = os::stamp(&std::fs::metadata(path).ok()?);
        if let Some((_, hash)) = self.0.get(path).filter(|(known, _)| *known == stamp) {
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
