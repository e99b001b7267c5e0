//! A saved file or folder. Its backup is a plain copy of its bytes, and an index of all else.

mod saving;
mod unsaved;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use self::saving::Listed;
pub use self::unsaved::Unsaved;
use super::inventory::Inventory;
use super::item::{Attributes, Detail, Item, Moment, Name};
use crate::model::{StoredPath, sha256_of};

const INDEX: &str = "index.json";
/// The name of the plain copy in a backup.
pub const DATA: &str = "data";

/// What the undo list keeps of a saved path, beside its backup.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub path: StoredPath,
    /// The hash of the backup's index. There is none if the path was absent.
    pub index_sha256: Option<String>,
    /// The folders above an absent path that were absent too, innermost first.
    #[serde(default)]
    pub absent_parents: Vec<StoredPath>,
    #[serde(default)]
    pub detail: Detail,
    /// The folders above it that were there, outermost first.
    #[serde(default)]
    pub parents: Vec<(StoredPath, Attributes)>,
    /// Where its volume was mounted, once for each mount that was stacked there.
    pub mounted_at: Option<Vec<StoredPath>>,
    /// What a restore displaces there is not kept.
    #[serde(default)]
    pub discards: bool,
    pub saved_at: Option<Moment>,
}

/// A file of a backup is missing, or is not as it was written.
#[derive(Debug, thiserror::Error)]
#[error(
    "the backup {} is damaged (its hash differs, or it is missing), so it replaced nothing",
    file.display()
)]
pub struct DamagedBackup {
    pub file: PathBuf,
}

impl Snapshot {
    /// The tree as it was saved.
    pub fn read_index(&self, backup: &Path) -> Result<Inventory> {
        let Some(sha256) = &self.index_sha256 else {
            return Ok(Inventory::new());
        };

        let file = backup.join(INDEX);
        let index = match fs::read(&file) {
            Ok(index) if sha256_of(&index) == *sha256 => index,
            _ => return Err(DamagedBackup { file }.into()),
        };

        let entries: Vec<(Name, Item)> = serde_json::from_slice(&index)?;
        let by_path = entries
            .into_iter()
            .map(|(name, item)| (name.path().to_owned(), item));
        Ok(by_path.collect())
    }
}
