//! The undo list as a file.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::action::Action;
use crate::bundle::{Bundle, Durability, MANIFEST, write_json};
use crate::model::command::quote_path;
use crate::model::os_text::StoredPath;

const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Also the name of its backup folder.
    pub number: u32,
    pub what: String,
    pub action: Action,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    #[serde(default)]
    format: u32,
    #[serde(default)]
    pub host: String,
    /// The file in which the launcher notes the processes that it starts.
    #[serde(default)]
    pub running: Option<StoredPath>,
    pub entries: Vec<Entry>,
    #[serde(default)]
    pub vault: Option<StoredPath>,
    #[serde(default)]
    pub bundle: Option<StoredPath>,
    /// The benchgate that wrote it, which its commands may call.
    #[serde(default)]
    pub program: Option<StoredPath>,
}

/// The file cannot be understood.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Damaged(String);

impl Manifest {
    pub fn of_this_host() -> Self {
        let program = std::env::current_exe().ok().map(StoredPath::of);
        Self { format: FORMAT, host: crate::host::environment::host_name(), program, ..Self::default() }
    }

    /// The list in a bundle or a vault. Without a file it is empty.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(MANIFEST);
        if !path.exists() {
            return Ok(Self::default());
        }
        let file = std::io::BufReader::new(Bundle::at(folder).open_file(MANIFEST)?);
        let manifest: Self = serde_json::from_reader(file).with_context(|| {
            Damaged(format!(
                "{} is damaged. Restore it from a copy. Or put the host back by hand, and give up on it with \
                 `benchgate restore {} --forget`",
                path.display(),
                quote_path(folder)
            ))
        })?;
        if manifest.format > FORMAT {
            bail!("{} was written by a newer benchgate. Upgrade benchgate to restore it.", path.display());
        }
        Ok(manifest)
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        write_json(&folder.join(MANIFEST), Durability::Synced, self)
    }
}
