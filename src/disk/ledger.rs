//! What benchgate has written in the user's places, so that a later command can tell it from what has come since.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::own_folder::OwnFolder;
use crate::model::sha256_of_stream;

/// The name of a ledger, in the folder that keeps it.
pub const LEDGER: &str = ".benchgate-files.json";

/// A write is noted before it is made, so a file may hold the latest version or the one before.
const KEPT_VERSIONS: usize = 2;

/// For each file by its name, the hashes of what benchgate may have left in it, latest first.
#[derive(Default, Serialize, Deserialize)]
pub struct Ledger(BTreeMap<String, Vec<String>>);

fn hash_of(path: &Path) -> Option<String> {
    // Opening a pipe would wait.
    path.is_file()
        .then(|| sha256_of_stream(File::open(path).ok()?).ok())?
}

impl Ledger {
    /// One that is missing or damaged vouches for nothing.
    pub fn read(folder: &Path) -> Self {
        let path = folder.join(LEDGER);
        let file = path.is_file().then(|| File::open(path).ok()).flatten();
        file.and_then(|file| serde_json::from_reader(BufReader::new(file)).ok())
            .unwrap_or_default()
    }

    pub fn save(&self, folder: &OwnFolder) -> Result<()> {
        folder.write_json(LEDGER, self)
    }

    pub fn knows(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Whether the file holds what was noted under this name.
    pub fn vouches_for(&self, name: &str, file: &Path) -> bool {
        self.0
            .get(name)
            .is_some_and(|known| hash_of(file).is_some_and(|hash| known.contains(&hash)))
    }

    /// Notes what the file holds now, if it can be read.
    pub fn note(&mut self, name: &str, file: &Path) {
        if let Some(hash) = hash_of(file) {
            self.note_hash(name, hash);
        }
    }

    pub fn note_hash(&mut self, name: &str, hash: String) {
        let known = self.0.entry(name.to_owned()).or_default();
        known.retain(|other| *other != hash);
        known.insert(0, hash);
        known.truncate(KEPT_VERSIONS);
    }
}
