//! What an entry of the undo list does, and how a person would do it.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use crate::disk::{sync_every_volume, sync_folder};
use crate::host::fingerprint::TimedCommand;
use crate::host::packs;
use crate::host::snapshot::{self, Snapshot};
use crate::model::{Invocation, StoredPath, quote, quote_path, text_of};
use crate::runners::{Launcher, Leftovers, end_recorded, own_program};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    /// Something of benchgate's own: the scratch folder, or a download.
    Remove(StoredPath),
    /// A path that was saved.
    PutBack(Snapshot),
    /// A state that was read.
    SetState {
        state: TimedCommand,
        restore: TimedCommand,
        expected: String,
        /// The value that a late restore finds is not kept.
        #[serde(default)]
        discards: bool,
    },
    /// A cleanup.
    Run(TimedCommand),
    /// `ready` tells whether it is still up.
    StopService {
        slot: usize,
        stop: Option<TimedCommand>,
        ready: Option<TimedCommand>,
    },
}

impl Action {
    /// Whether it is a cleanup or a stop, and not the return of something that was saved.
    pub fn is_command(&self) -> bool {
        matches!(self, Self::Run(_) | Self::StopService { .. })
    }

    /// Why it could never be carried out, if the command that does its work is refused.
    pub fn refusal(&self) -> Option<&str> {
        match self {
            Self::Remove(_) | Self::PutBack(_) => None,
            Self::SetState { restore, .. } => restore.refusal(),
            Self::Run(command) => command.refusal(),
            Self::StopService { stop, .. } => stop.as_ref()?.refusal(),
        }
    }

    /// All that it changes, unless it runs commands.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Remove(path) | Self::PutBack(Snapshot { path, .. }) => Some(path),
            Self::SetState { .. } | Self::Run(_) | Self::StopService { .. } => None,
        }
    }

    /// Waits until what it has done is on the disk. A tree that is put back sees to that itself.
    pub fn sync(&self) -> Result<()> {
        match self {
            Self::PutBack(_) | Self::StopService { stop: None, .. } => {}
            Self::Remove(path) => path
                .parent()
                .filter(|folder| folder.exists())
                .map_or(Ok(()), sync_folder)?,
            Self::SetState { .. } | Self::Run(_) | Self::StopService { .. } => sync_every_volume(),
        }
        Ok(())
    }

    /// Has its commands call this program in place of a benchgate whose file is gone.
    pub fn call_this_program_for(&mut self, gone: &Path) -> Result<()> {
        let commands = match self {
            Self::Remove(_) | Self::PutBack(_) => Vec::new(),
            Self::SetState { state, restore, .. } => vec![state, restore],
            Self::Run(command) => vec![command],
            Self::StopService { stop, ready, .. } => stop.iter_mut().chain(ready).collect(),
        };
        commands
            .into_iter()
            .try_for_each(|command| command.call_this_program_for(gone))
    }

    pub fn manual_fix(&self, backup: &Path) -> String {
        match self {
            Self::Remove(path)
            | Self::PutBack(Snapshot {
                path,
                index_sha256: None,
                ..
            }) => {
                format!("remove {}", quote_path(path))
            }
            Self::PutBack(snapshot) => {
                let first = packs::are_in(backup)
                    .then(|| format!("unpack the tar files in {}, and ", quote_path(backup)));
                let copy = quote_path(&backup.join(snapshot::DATA));
                format!(
                    "{}make {} equal to {copy}",
                    first.unwrap_or_default(),
                    quote_path(&snapshot.path)
                )
            }
            Self::SetState {
                restore, expected, ..
            } => {
                format!(
                    "set it to {expected:?}, as `{}` should",
                    restore.command.display()
                )
            }
            Self::Run(command)
            | Self::StopService {
                stop: Some(command),
                ..
            } => {
                format!(
                    "in {}, run `{}`",
                    quote(&command.command.surroundings.cwd),
                    command.command.display()
                )
            }
            Self::StopService { stop: None, .. } => "stop the service".to_owned(),
        }
    }
}

impl TimedCommand {
    pub fn call_this_program_for(&mut self, gone: &Path) -> Result<()> {
        let (old, new) = (text_of(gone), text_of(own_program()?));
        let words = match &mut self.command.invocation {
            Invocation::Words(words) => words.as_mut_slice(),
            Invocation::Shell(_) | Invocation::Refused { .. } => &mut [],
        };
        let values = self
            .command
            .surroundings
            .env
            .iter_mut()
            .map(|(_, value)| value);
        words
            .iter_mut()
            .chain(values)
            .filter(|text| **text == old)
            .for_each(|text| text.clone_from(&new));
        Ok(())
    }
}

/// `keep` gets the state that is about to be overwritten.
pub fn set_state(
    [state, restore]: [&TimedCommand; 2],
    expected: &str,
    keep: impl FnOnce(String) -> Result<()>,
    launcher: &mut Launcher,
) -> Result<()> {
    match state.state(false, launcher)? {
        Ok(found) if found == expected => return Ok(()),
        Ok(found) => keep(found)?,
        Err(_) => {}
    }
    restore
        .output(Leftovers::Wanted, launcher)?
        .map_err(|why| anyhow!(why))?;
    match state.state(false, launcher)?.map_err(|why| anyhow!(why))? {
        now if now == expected => Ok(()),
        now => bail!("it reads {now:?} after its restore command, and was {expected:?}"),
    }
}

pub fn stop_service(
    slot: usize,
    [stop, ready]: [Option<&TimedCommand>; 2],
    record: Option<&Path>,
    launcher: &mut Launcher,
) -> Result<()> {
    let stopped = stop
        .map(|stop| stop.output(Leftovers::Named, launcher))
        .transpose()?;
    if let Some(record) = record {
        end_recorded(record, slot..slot.saturating_add(1))?;
    }
    // `stop` may fail on a service that is down already, and succeed before one is. Only `ready` can tell.
    let (Some(stopped), Some(ready)) = (stopped, ready) else {
        return Ok(());
    };
    let start = Instant::now();
    while ready.output(Leftovers::Named, launcher)?.is_ok() {
        match &stopped {
            Err(why) => bail!("it still answers, and {why}"),
            Ok(_) if start.elapsed() > ready.timeout => {
                bail!("its `ready` still passes after its `stop`")
            }
            Ok(_) => std::thread::sleep(Duration::from_millis(50)),
        }
    }
    Ok(())
}
