//! The durable undo list. An entry is on disk before the change that it undoes is made.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use super::environment::{host_name, timestamp};
use super::fingerprint::TimedCommand;
use super::snapshot::{self, Snapshot};
use super::{tree, user_state};
use crate::bundle::{BACKUP, Bundle, Durability, MANIFEST, write_json};
use crate::model::command::quote;
use crate::model::text::file_stem;
use crate::runners::end_recorded;
use crate::runners::launcher::Launcher;
use crate::runners::protocol::COMMAND_SLOTS;

const MANIFEST_FORMAT: u32 = 1;
pub const DISPLACED: &str = "displaced";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Something of benchgate's own: the scratch folder, or a download.
    Remove(PathBuf),
    PutBack(Snapshot),
    SetState {
        state: TimedCommand,
        restore: TimedCommand,
        expected: String,
    },
    Run(TimedCommand),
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
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Also the name of its backup folder.
    pub number: u32,
    pub what: String,
    pub action: Action,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Manifest {
    #[serde(default)]
    format: u32,
    #[serde(default)]
    host: String,
    /// The file in which the launcher notes the processes that it starts.
    #[serde(default)]
    running: Option<PathBuf>,
    entries: Vec<Entry>,
}

/// Whether the run has only just stopped, or somebody may have worked on the host since.
#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    Prompt,
    Late,
}

pub struct UndoList {
    bundle: Bundle,
    manifest: Manifest,
    next_number: u32,
}

impl UndoList {
    /// The list that the bundle has on disk. The bundle's path must be absolute.
    pub fn read(bundle: &Bundle) -> Result<Self> {
        let path = bundle.path(MANIFEST);
        let manifest: Manifest = match path.exists() {
            false => Manifest::default(),
            true => {
                serde_json::from_reader(std::io::BufReader::new(bundle.open_file(MANIFEST)?)).with_context(|| {
                    format!(
                        "{} is damaged. Restore it from a copy, or put back by hand what {BACKUP}/ holds and delete it",
                        path.display()
                    )
                })?
            }
        };
        if manifest.format > MANIFEST_FORMAT {
            bail!("{} was written by a newer benchgate. Upgrade benchgate to restore it.", path.display());
        }
        // Numbers are never used again, so that a backup that was given up on is never overwritten.
        let backups = std::fs::read_dir(bundle.path(BACKUP)).into_iter().flatten().flatten();
        let taken = backups.filter_map(|backup| backup.file_name().to_str()?.parse::<u32>().ok());
        let next_number =
            taken.chain(manifest.entries.iter().map(|entry| entry.number)).max().unwrap_or(0).saturating_add(1);
        Ok(Self { bundle: bundle.clone(), manifest, next_number })
    }

    pub fn entries(&self) -> &[Entry] {
        &self.manifest.entries
    }

    /// The host whose changes it lists.
    pub fn host(&self) -> &str {
        &self.manifest.host
    }

    /// The number that the next entry gets. Entries from it on can be undone together.
    pub fn mark(&self) -> u32 {
        self.next_number
    }

    /// Starts a session's list.
    pub fn begin(&mut self, running: &Path) {
        (self.manifest.format, self.manifest.host) = (MANIFEST_FORMAT, host_name());
        self.manifest.running = Some(running.to_owned());
    }

    pub fn save(&self) -> Result<()> {
        write_json(&self.bundle.path(MANIFEST), Durability::Synced, &self.manifest)?;
        if self.manifest.entries.is_empty() {
            user_state::note_restored(self.bundle.root());
        }
        Ok(())
    }

    pub fn push(&mut self, what: String, action: Action) -> Result<u32> {
        if self.manifest.entries.is_empty() {
            user_state::note_unrestored(self.bundle.root())?;
        }
        let number = self.next_number;
        self.next_number += 1;
        self.manifest.entries.push(Entry { number, what, action });
        // An entry that is not on disk must not be undone: its change will not be made.
        self.save().inspect_err(|_| drop(self.manifest.entries.pop()))?;
        Ok(number)
    }

    /// Saves a path, and whatever it leads to if it is a link. The inner error is a path that cannot be saved.
    pub fn push_path(&mut self, what: &str, path: &Path) -> Result<Result<(), String>> {
        for path in tree::link_chain(path) {
            let backup = self.backup(self.next_number);
            match snapshot::take(&path, &backup) {
                Ok(snapshot) => self.push(what.to_owned(), Action::PutBack(snapshot))?,
                Err(error) => {
                    tree::remove(&backup)?;
                    return Ok(Err(format!("{error:#}")));
                }
            };
        }
        Ok(Ok(()))
    }

    fn backup(&self, number: u32) -> PathBuf {
        self.bundle.path(BACKUP).join(number.to_string())
    }

    /// Ends a command that outlived its launcher.
    pub fn end_survivors(&self) -> Result<()> {
        Ok(self.manifest.running.as_ref().map_or(Ok(()), |running| end_recorded(running, COMMAND_SLOTS))?)
    }

    /// Undoes one entry and takes it off the list. One that fails stays, and the error gives the manual fix.
    pub fn undo(&mut self, number: u32, timing: Timing, launcher: &mut Launcher) -> Result<(), String> {
        let Some(entry) = self.entries().iter().find(|entry| entry.number == number).cloned() else { return Ok(()) };
        self.perform(&entry, timing, launcher).map_err(|error| {
            let verb = if matches!(entry.action, Action::Run(_)) { "finish" } else { "undo" };
            format!("could not {verb} {}: {error:#}. By hand: {}", entry.what, self.manual_fix(&entry))
        })?;
        // A cleanup that has failed will be tried again, and may change this once more. So it keeps its backup.
        let runs_later = |other: &Entry| other.number > number && other.action.is_command();
        if matches!(entry.action, Action::PutBack(_) | Action::SetState { .. }) && self.entries().iter().any(runs_later)
        {
            return Ok(());
        }
        self.manifest.entries.retain(|other| other.number != number);
        // On a full disk the entry stays in the file, and its backup with it. Undoing it again is harmless.
        if self.save().is_ok() {
            let _ = tree::remove(&self.backup(number));
        }
        Ok(())
    }

    pub fn give_up(&mut self, number: u32) -> Result<()> {
        self.manifest.entries.retain(|entry| entry.number != number);
        self.save()
    }

    /// Gives up on every entry. Their backups stay.
    pub fn forget(&mut self) -> Result<()> {
        self.manifest.entries.clear();
        self.save()
    }

    fn perform(&self, entry: &Entry, timing: Timing, launcher: &mut Launcher) -> Result<()> {
        let failed = |why: String| anyhow!(why);
        match &entry.action {
            Action::Remove(path) => tree::remove(path),
            Action::PutBack(snapshot) => {
                let displaced = (timing == Timing::Late).then(|| self.displaced(entry.number, &snapshot.path));
                snapshot.put_back(&self.backup(entry.number), displaced.as_deref())
            }
            Action::SetState { state, restore, expected } => {
                let found = state.state(launcher)?;
                if found.as_ref() == Ok(expected) {
                    return Ok(());
                }
                if let Some(found) = found.ok().filter(|_| timing == Timing::Late) {
                    let note = self.displaced(entry.number, Path::new(&format!("{}.txt", file_stem(&entry.what))));
                    std::fs::create_dir_all(note.parent().unwrap_or(&note))
                        .and_then(|()| std::fs::write(&note, found + "\n"))?;
                }
                restore.output(launcher)?.map_err(failed)?;
                match state.state(launcher)?.map_err(failed)? {
                    now if now == *expected => Ok(()),
                    now => bail!("it reads {now:?} after its restore command, and was {expected:?}"),
                }
            }
            Action::Run(command) => command.output(launcher)?.map(drop).map_err(failed),
            Action::StopService { slot, stop, ready } => {
                let stopped = stop.as_ref().map(|stop| stop.output(launcher)).transpose()?;
                if let Some(running) = &self.manifest.running {
                    end_recorded(running, *slot..slot.saturating_add(1))?;
                }
                // `stop` may fail on a service that is down already, and succeed before one is. Only `ready` can tell.
                let (Some(stopped), Some(ready), start) = (stopped, ready, Instant::now()) else { return Ok(()) };
                while ready.output(launcher)?.is_ok() {
                    match &stopped {
                        Err(why) => bail!("it still answers, and {why}"),
                        Ok(_) if start.elapsed() > ready.timeout => bail!("its `ready` still passes after its `stop`"),
                        Ok(_) => std::thread::sleep(Duration::from_millis(50)),
                    }
                }
                Ok(())
            }
        }
    }

    /// A place that no earlier attempt has used.
    fn displaced(&self, number: u32, path: &Path) -> PathBuf {
        let shelf = self.bundle.path(BACKUP).join(DISPLACED);
        // It may hold private files. If it cannot be made, the copy into it says so.
        let _ = std::fs::create_dir_all(self.bundle.path(BACKUP)).and_then(|()| super::create_private_folder(&shelf));
        let mut folder = shelf.join(format!("{}-{number}", timestamp().replace(['-', ':'], "")));
        while folder.exists() {
            folder.as_mut_os_string().push("+");
        }
        folder.join(path.file_name().unwrap_or(path.as_os_str()))
    }

    fn manual_fix(&self, entry: &Entry) -> String {
        let shown = |path: &Path| quote(&path.to_string_lossy());
        match &entry.action {
            Action::Remove(path) | Action::PutBack(Snapshot { path, index_sha256: None, .. }) => {
                format!("remove {}", shown(path))
            }
            Action::PutBack(snapshot) => {
                format!(
                    "make {} equal to {}",
                    shown(&snapshot.path),
                    shown(&self.backup(entry.number).join(snapshot::DATA))
                )
            }
            Action::SetState { restore, expected, .. } => {
                format!("set it to {expected:?}, as `{}` should", restore.command.display())
            }
            Action::Run(command) | Action::StopService { stop: Some(command), .. } => {
                format!("in {}, run `{}`", quote(&command.command.surroundings.cwd), command.command.display())
            }
            Action::StopService { stop: None, .. } => "stop the service".to_owned(),
        }
    }
}
