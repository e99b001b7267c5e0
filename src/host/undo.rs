//! The durable undo list. An entry is on disk before the change that it undoes is made.
//!
//! The list that counts is in the run's vault, and the bundle has a copy. Without a vault, all is in the bundle.

mod action;
mod manifest;
mod search;
mod vault;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};

pub use self::action::Action;
pub use self::manifest::{Damaged, Entry};
use self::manifest::{Manifest, RUNNING};
pub use self::search::{Unrestored, unrestored_bundles};
pub use self::vault::Vault;
use super::effort::{Effort, Observer, never_stopping};
use super::environment::timestamp;
use super::restoration::displacement::Displacement;
use super::restoration::shelves::Shelves;
use super::secrets::{Veil, secrets_in_environment};
use super::snapshot::{DamagedBackup, Listed, Snapshot, Unsaved};
use super::{restoration, tree, user_state};
use crate::bundle::{BACKUP, Bundle, DISPLACED, JOURNAL, LOGS};
use crate::disk::with_real_parents;
use crate::model::{
    BYTES, LeftProcess, Overwritten, Secrets, StoredPath, file_stem, format_value, passwords_in,
};
use crate::runners::{
    COMMAND_SLOTS, Launcher, LauncherFailure, Leftovers, end_recorded, left_running,
};

/// Stands for a password that is part of a state's value.
const STATE_PASSWORD: &str = "BENCHGATE_STATE_PASSWORD";

/// Whether the run has only just stopped, or somebody may have worked on the host since.
#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    Prompt,
    Late,
}

pub struct NotUndone {
    pub why: String,
    /// benchgate failed, and not the entry's command.
    pub is_own: bool,
}

pub struct UndoList {
    bundle: Bundle,
    vault: Option<Vault>,
    manifest: Manifest,
    next_number: u32,
    /// All that is known to be secret, which nothing in the bundle may hold.
    secrets: Secrets,
    /// By the undos of this process.
    pub overwritten: Overwritten,
}

impl UndoList {
    fn of(bundle: &Bundle, vault: Option<Vault>, manifest: Manifest) -> Self {
        // Numbers are never used again, so that a backup that was given up on is never overwritten.
        let backups = std::fs::read_dir(bundle.path(BACKUP))
            .into_iter()
            .flatten()
            .flatten();
        let taken = backups.filter_map(|backup| backup.file_name().to_str()?.parse::<u32>().ok());
        let last = taken
            .chain(manifest.entries.iter().map(|entry| entry.number))
            .max()
            .unwrap_or(0);
        let next_number = last.saturating_add(1);
        let mut secrets =
            secrets_in_environment(manifest.entries.iter().flat_map(|entry| entry.veil.names()));
        secrets.extend(&manifest.secrets);
        Self {
            bundle: bundle.clone(),
            vault,
            manifest,
            next_number,
            secrets,
            overwritten: Overwritten::default(),
        }
    }

    /// A session's empty list, on disk. An earlier one must have been undone. `variables` are those that the suite names.
    pub fn begin(bundle: &Bundle, vault: Option<Vault>, variables: &Secrets) -> Result<Self> {
        let mut manifest = Manifest::of_this_host();
        manifest.secrets = variables.clone();
        manifest.bundle = Some(StoredPath::of(bundle.root()));
        let manifest = match &vault {
            Some(vault) => manifest.kept_in(vault.root()),
            None => Manifest {
                running: Some(StoredPath::of(bundle.path(LOGS).join(RUNNING))),
                ..manifest
            },
        };
        let list = Self::of(bundle, vault, manifest);
        list.save().map(|()| list)
    }

    pub fn entries(&self) -> &[Entry] {
        &self.manifest.entries
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// Adds the secrets of the run that are not in the environment.
    pub fn learn(&mut self, secrets: &Secrets) {
        self.secrets.extend(secrets);
    }

    /// What the cleanups were for that were given up on during the run.
    pub fn abandoned(&self) -> &[String] {
        &self.manifest.abandoned
    }

    /// The host whose changes it lists.
    pub fn host(&self) -> &str {
        &self.manifest.host
    }

    pub fn vault(&self) -> Option<&Vault> {
        self.vault.as_ref()
    }

    /// The file in which the launcher notes the processes that it starts.
    pub fn process_record(&self) -> Option<&Path> {
        self.manifest.running.as_deref()
    }

    /// The benchgate that made the list, if its file is gone.
    pub fn lost_program(&self) -> Option<&Path> {
        self.manifest
            .program
            .as_deref()
            .filter(|program| !program.exists())
    }

    /// The number that the next entry gets. Entries from it on can be undone together.
    pub fn mark(&self) -> u32 {
        self.next_number
    }

    fn write_copy_in(&self, bundle: &Path) -> Result<()> {
        self.manifest.for_bundle(&self.secrets)?.write(bundle)
    }

    fn save(&self) -> Result<()> {
        let Some(vault) = &self.vault else {
            self.write_copy_in(self.bundle.root())?;
            user_state::note_standing(self.bundle.root(), self.entries().is_empty());
            return Ok(());
        };
        self.manifest.write(vault.root())?;
        // A bundle that is gone, or has no room, gets its copy with `mend_bundle`.
        let _ = self.write_copy_in(self.bundle.root());
        Ok(())
    }

    /// Gives the bundle back what it has lost of the vault's files.
    pub fn mend_bundle(&self) -> Result<()> {
        self.vault
            .iter()
            .try_for_each(|vault| vault.complete(&self.bundle))?;
        let wanted = self.manifest.for_bundle(&self.secrets)?;
        let is_current = Manifest::read(self.bundle.root())
            .is_ok_and(|copy| copy.vault == wanted.vault && copy.entries == wanted.entries);
        if is_current {
            Ok(())
        } else {
            wanted.write(self.bundle.root())
        }
    }

    /// Removes the vault, once the host is back and the bundle holds all.
    pub fn close(&mut self) {
        if !self.entries().is_empty() || self.mend_bundle().is_err() {
            return;
        }
        // The bundle may have been copied, and the first one must not go on asking for a restore.
        let first = self
            .manifest
            .bundle
            .as_deref()
            .filter(|first| *first != self.bundle.root());
        let is_stale = |first: &&Path| {
            Manifest::read(first).is_ok_and(|copy| copy.vault == self.manifest.vault)
        };
        let _ = first
            .filter(|first| first.join(JOURNAL).exists())
            .filter(is_stale)
            .map(|first| self.write_copy_in(first));
        self.vault.take().iter().for_each(Vault::close);
    }

    pub fn push(&mut self, what: String, action: Action) -> Result<u32> {
        self.push_in(self.mark(), what, action)
    }

    /// A `batch` is the mark from before some resources were saved together, with no command run between them.
    pub fn push_in(&mut self, batch: u32, what: String, action: Action) -> Result<u32> {
        // The preflight finds all such commands but those with a value that it could not know.
        if let Some(why) = action.refusal() {
            bail!("{what} could never run, so what it undoes was not done: {why}");
        }

        let number = self.next_number;
        self.next_number += 1;
        self.keep_secrets_of(&action)?;
        self.manifest.entries.push(Entry {
            number,
            what,
            action,
            batch: Some(batch),
            veil: Veil::default(),
        });
        // An entry that is not on disk must not be undone: its change will not be made.
        self.save()
            .inspect_err(|_| drop(self.manifest.entries.pop()))?;
        Ok(number)
    }

    /// Has the vault keep the secrets that an action holds, so that a later process can veil them as this one does.
    fn keep_secrets_of(&mut self, action: &Action) -> Result<()> {
        // No variable could give such a password back, so without a vault it has to stay in the list.
        if let (Action::SetState { expected, .. }, Some(_)) = (action, &self.vault) {
            for password in passwords_in(expected) {
                self.secrets.add(STATE_PASSWORD, &expected[password]);
            }
        }
        // A later process must know each secret to keep what it displaces out of the bundle.
        if matches!(action, Action::PutBack(_) | Action::SetState { .. }) {
            self.manifest.secrets.extend(&self.secrets);
        }
        let mut veil = Veil::default();
        veil.cover(action, &self.secrets)?;
        self.manifest.secrets.extend(&veil.values(&self.secrets)?);
        Ok(())
    }

    /// Where a backup may go, the best place first.
    fn shelves(&self) -> Vec<&Path> {
        let mut shelves = Vec::from_iter(
            self.vault
                .iter()
                .map(Vault::root)
                .chain([self.bundle.root()]),
        );
        shelves.sort_by_key(|shelf| tree::is_in_memory(shelf));
        shelves
    }

    /// Saves a path, and whatever it leads to if it is a link. It says whether any of that had to go into the bundle.
    ///
    /// With `discards`, what a restore displaces there will not be kept.
    pub fn push_path(
        &mut self,
        batch: u32,
        what: &str,
        path: &Path,
        discards: bool,
        observer: Observer,
    ) -> Result<bool, Unsaved> {
        let mut is_exposed = false;
        for path in tree::link_chain(path) {
            let listed = Effort::observed(observer, |effort| Listed::at(&path, effort))?;
            let shelves = self.shelves();
            let shelf = shelves.iter().find(|shelf| listed.fits_in(shelf)).ok_or_else(|| {
                let needed = format_value(listed.room_needed() as f64, BYTES);
                let places = Vec::from_iter(shelves.iter().map(|shelf| shelf.display().to_string())).join(" or in ");
                anyhow!(
                    "there is no room to save {what}: it needs {needed}, in {places}. Free some space, or put \
                     BENCHGATE_STATE_DIR or --bundle on another disk"
                )
            })?;
            let backup = shelf.join(BACKUP).join(self.next_number.to_string());
            let saved = Effort::observed(observer, |effort| listed.save(&backup, effort));
            let snapshot = saved.inspect_err(|_| drop(tree::remove(&backup)))?;
            is_exposed |= *shelf == self.bundle.root() && snapshot.index_sha256.is_some();
            self.push_in(
                batch,
                what.to_owned(),
                Action::PutBack(Snapshot {
                    discards,
                    ..snapshot
                }),
            )?;
        }
        Ok(is_exposed)
    }

    fn backup(&self, number: u32) -> PathBuf {
        let [vault, bundle] = [
            self.manifest.vault.as_deref().unwrap_or(self.bundle.root()),
            self.bundle.root(),
        ]
        .map(|shelf| shelf.join(BACKUP).join(number.to_string()));
        if !vault.exists() && bundle.exists() {
            bundle
        } else {
            vault
        }
    }

    /// The backups of the entries.
    pub fn backups(&self) -> Vec<PathBuf> {
        self.entries()
            .iter()
            .map(|entry| self.backup(entry.number))
            .filter(|backup| backup.exists())
            .collect()
    }

    /// Ends a command that outlived its launcher.
    pub fn end_survivors(&self) -> Result<()> {
        Ok(self
            .process_record()
            .map_or(Ok(()), |record| end_recorded(record, COMMAND_SLOTS))?)
    }

    pub fn left_running(&self) -> Vec<LeftProcess> {
        self.process_record().map(left_running).unwrap_or_default()
    }

    /// Undoes one entry and takes it off the list. One that fails stays, and the error gives the manual fix.
    pub fn undo(
        &mut self,
        number: u32,
        timing: Timing,
        launcher: &mut Launcher,
        observer: Observer,
    ) -> Result<(), NotUndone> {
        let Some(entry) = self
            .entries()
            .iter()
            .find(|entry| entry.number == number)
            .cloned()
        else {
            return Ok(());
        };
        let backup = self.backup(number);
        self.perform(&entry, timing, launcher, observer)
            .map_err(|error| {
                let verb = if matches!(entry.action, Action::Run(_)) {
                    "finish"
                } else {
                    "undo"
                };
                let fix = match error.is::<DamagedBackup>() {
                    true => "take what is named from another copy".to_owned(),
                    false => entry.action.manual_fix(&backup),
                };
                let why = format!("could not {verb} {}: {error:#}. By hand: {fix}", entry.what);
                NotUndone {
                    why,
                    is_own: error.is::<LauncherFailure>(),
                }
            })?;
        // A later entry that is still listed has failed. This one keeps its backup, to follow that one's next try.
        if self
            .entries()
            .iter()
            .any(|later| later.number > number && later.may_spoil(&entry))
        {
            return Ok(());
        }
        self.manifest.entries.retain(|other| other.number != number);
        // On a full disk the entry stays in the file, and its backup with it. Undoing it again is harmless.
        if self.save().is_ok() {
            let _ = tree::remove(&backup);
        }
        Ok(())
    }

    pub fn give_up(&mut self, number: u32) -> Result<()> {
        let what = self
            .entries()
            .iter()
            .find(|entry| entry.number == number)
            .map(|entry| entry.what.clone());
        self.manifest
            .abandoned
            .extend(what.filter(|what| !self.abandoned().contains(what)));
        self.manifest.entries.retain(|entry| entry.number != number);
        self.save()
    }

    /// Gives up on every entry. Their backups stay.
    pub fn forget(&mut self) -> Result<()> {
        self.manifest.entries.clear();
        self.save()
    }

    fn perform(
        &mut self,
        entry: &Entry,
        timing: Timing,
        launcher: &mut Launcher,
        observer: Observer,
    ) -> Result<()> {
        let mut action = entry.real_action(&self.secrets)?;
        action
            .path()
            .map_or(Ok(()), |path| self.refuse_own_homes_in(path))?;
        self.lost_program()
            .map_or(Ok(()), |gone| action.call_this_program_for(gone))?;
        let name = format!("{}-{}", timestamp().replace(['-', ':'], ""), entry.number);
        let shelves = Shelves {
            in_bundle: unused_folder(&self.bundle.path(DISPLACED), &name),
            apart: self
                .vault
                .as_ref()
                .and(user_state::displaced_shelf())
                .map(|shelf| unused_folder(&shelf, &name)),
            secrets: &self.secrets,
        };
        let backup = self.backup(entry.number);
        let overwritten = &mut self.overwritten;
        let performed = match &action {
            Action::Remove(path) => tree::remove(path),
            Action::PutBack(snapshot) => {
                let run_began = snapshot.saved_at.filter(|_| timing == Timing::Prompt);
                let displacement = Displacement { shelves, run_began };
                Effort::observed(&mut never_stopping(observer), |effort| {
                    restoration::put_back(snapshot, &backup, &displacement, overwritten, effort)
                })
            }
            Action::SetState {
                state,
                restore,
                expected,
                discards,
            } => {
                let keep = |found: String| {
                    if timing == Timing::Late && !discards {
                        let name = format!("{}.txt", file_stem(&entry.what));
                        shelves.note_kept(
                            shelves.keep_text(name.as_ref(), &(found + "\n"))?,
                            1,
                            overwritten,
                        );
                    }
                    Ok(())
                };
                action::set_state([state, restore], expected, keep, launcher)
            }
            Action::Run(command) => command
                .output(Leftovers::Named, launcher)?
                .map(drop)
                .map_err(|why| anyhow!(why)),
            Action::StopService { slot, stop, ready } => action::stop_service(
                *slot,
                [stop.as_ref(), ready.as_ref()],
                self.process_record(),
                launcher,
            ),
        };
        // The entry leaves the list next, and nothing would do its work again after a power cut.
        performed.and_then(|()| action.sync())
    }

    /// A run is refused if a resource holds them, but they may have been moved since.
    fn refuse_own_homes_in(&self, path: &Path) -> Result<()> {
        let path = with_real_parents(path);
        let mut homes = self
            .shelves()
            .into_iter()
            .filter_map(|home| home.canonicalize().ok());
        match homes.find(|home| home.starts_with(&path)) {
            Some(home) => bail!(
                "it holds {}, so nothing was touched. Move that out of it first",
                home.display()
            ),
            None => Ok(()),
        }
    }
}

/// A folder on the shelf that no earlier attempt has used.
fn unused_folder(shelf: &Path, name: &str) -> PathBuf {
    let mut folder = shelf.join(name);
    while folder.exists() {
        folder.as_mut_os_string().push("+");
    }
    folder
}
