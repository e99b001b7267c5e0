//! The undo list as a file.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use strum::VariantNames;

use super::action::Action;
use crate::bundle::{Bundle, MANIFEST};
use crate::disk::OwnFolder;
use crate::host::secrets::{Veil, unveiled};
use crate::model::{Secrets, StoredPath};

const FORMAT: u32 = 1;
pub const RUNNING: &str = "running";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Also the name of its backup folder.
    pub number: u32,
    pub what: String,
    pub action: Action,
    /// Resources that were saved together have the same.
    pub batch: Option<u32>,
    /// In a bundle's copy of the list: the variables whose placeholders stand in the action.
    #[serde(default, skip_serializing_if = "Veil::is_empty")]
    pub(super) veil: Veil,
}

impl Entry {
    /// The action with the values of its variables.
    pub(super) fn real_action(&self, known: &Secrets) -> Result<Action> {
        unveiled(&self.action, &self.veil.values(known)?)
    }
    /// Whether undoing it may change what an earlier entry has put back.
    pub fn may_spoil(&self, earlier: &Self) -> bool {
        let is_saved_state = matches!(earlier.action, Action::PutBack(_) | Action::SetState { .. });
        let is_of_same_moment = self.batch.is_some() && self.batch == earlier.batch;
        let may_overlap = match (&self.action, self.action.path(), earlier.action.path()) {
            (_, Some(own), Some(other)) => own.starts_with(other) || other.starts_with(own),
            (Action::Remove(_), ..) => false,
            // Nobody knows what a command reads or writes.
            _ => true,
        };
        is_saved_state && !is_of_same_moment && may_overlap
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    #[serde(default)]
    pub(super) format: u32,
    #[serde(default)]
    pub host: String,
    /// The file in which the launcher notes the processes that it starts.
    pub running: Option<StoredPath>,
    pub entries: Vec<Entry>,
    pub vault: Option<StoredPath>,
    pub bundle: Option<StoredPath>,
    /// The benchgate that wrote it, which its commands may call.
    pub program: Option<StoredPath>,
    /// What the cleanups were for that failed, and were taken off the list all the same.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub abandoned: Vec<String>,
    /// Only in a vault: the run's secrets, so that an undo needs no variable to be set.
    #[serde(default, skip_serializing_if = "Secrets::is_empty")]
    pub secrets: Secrets,
}

/// The file cannot be understood.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Damaged(pub(super) String);

impl Manifest {
    pub fn of_this_host() -> Self {
        let program = std::env::current_exe().ok().map(StoredPath::of);
        Self {
            format: FORMAT,
            host: crate::host::environment::host_name(),
            program,
            ..Self::default()
        }
    }

    /// The same list, for the place where its vault is now.
    pub fn kept_in(self, vault: &Path) -> Self {
        Self {
            vault: Some(StoredPath::of(vault)),
            running: Some(StoredPath::of(vault.join(RUNNING))),
            ..self
        }
    }

    /// The list in a bundle or a vault. Without a file it is empty.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(MANIFEST);
        if !path.exists() {
            return Ok(Self::default());
        }
        let damaged = || Damaged(format!("{} is damaged", path.display()));
        let file = std::io::BufReader::new(Bundle::at(folder).open_file(MANIFEST)?);
        let value: serde_json::Value = serde_json::from_reader(file).with_context(damaged)?;
        if value["format"].as_u64() > Some(FORMAT.into()) {
            bail!(
                "{} was written by a newer benchgate. Upgrade benchgate to restore it.",
                path.display()
            );
        }
        let actions = value["entries"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|entry| entry["action"].as_object());
        let mut names = actions.flat_map(|action| action.keys());
        if let Some(name) = names.find(|name| !Action::VARIANTS.contains(&name.as_str())) {
            // Its other copy is still tried, as this may be a changed byte.
            bail!(Damaged(format!(
                "{} has a step `{name}`, which takes a newer benchgate",
                path.display()
            )));
        }
        Self::deserialize(value).with_context(damaged)
    }

    /// The list as a bundle may hold it, with a placeholder for each secret.
    pub fn for_bundle(&self, secrets: &Secrets) -> Result<Self> {
        let mut copy = Self {
            secrets: Secrets::default(),
            ..self.clone()
        };
        for entry in &mut copy.entries {
            entry.action = entry.veil.cover(&entry.action, secrets)?;
        }
        Ok(copy)
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        OwnFolder::at(folder).write_json(MANIFEST, self)
    }
}
