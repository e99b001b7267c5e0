//! What benchgate has written in the user's places, so that a later command can tell it from what
//! has come since.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::own_folder::OwnFolder;
use crate::model::{path_of, sha256_of_stream};

/// The name of a ledger, in the folder that keeps it.
pub const LEDGER: &str = ".benchgate-files.json";

/// A write is noted before it is made, so a file may hold the latest version or the one before.
const KEPT_VERSIONS: usize = 2;

/// For each file by its name, the hashes of what benchgate may have left in it, latest first.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger(BTreeMap<String, Vec<String>>);

/// Opens only a plain file, because opening a pipe would wait.
fn open_plain_file(path: &Path) -> Option<File> {
    if !path.is_file() {
        return None;
    }
    File::open(path).ok()
}

fn hash_of(path: &Path) -> Option<String> {
    sha256_of_stream(open_plain_file(path)?).ok()
}

impl Ledger {
    /// Reads a folder's ledger. A ledger that is missing or damaged vouches for nothing.
    pub fn read(folder: &Path) -> Self {
        let Some(file) = open_plain_file(&folder.join(LEDGER)) else {
            return Self::default();
        };
        serde_json::from_reader(BufReader::new(file)).unwrap_or_default()
    }

    pub fn save(&self, folder: &OwnFolder) -> Result<()> {
        folder.write_json(LEDGER, self)
    }

    /// Whether anything was noted under this name.
    pub fn knows(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Whether the file holds what was noted under this name.
    pub fn vouches_for(&self, name: &str, file: &Path) -> bool {
        let Some(known) = self.0.get(name) else {
            return false;
        };
        hash_of(file).is_some_and(|hash| known.contains(&hash))
    }

    /// Notes what the file holds, if it can be read.
    pub fn note(&mut self, name: &str, file: &Path) {
        if let Some(hash) = hash_of(file) {
            self.note_hash(name, hash);
        }
    }

    /// Notes that a file is about to be written, and vouches for nothing that it holds.
    pub fn note_name(&mut self, name: &str) {
        self.0.entry(name.to_owned()).or_default();
    }

    /// Notes a hash as the latest under this name.
    pub fn note_hash(&mut self, name: &str, hash: String) {
        let known = self.0.entry(name.to_owned()).or_default();
        known.retain(|other| *other != hash);
        known.insert(0, hash);
        known.truncate(KEPT_VERSIONS);
    }

    /// Forgets the files that are gone, once a ledger of absolute paths has more than `most`.
    pub fn forget_missing_beyond(&mut self, most: usize) {
        if self.0.len() > most {
            self.0.retain(|name, _| path_of(name).exists());
        }
    }
}
