//! The durable undo list. An entry is on disk before the change that it undoes is made.
//!
//! The list that counts is in the run's vault, and the bundle has a copy. Without a vault, all is in
//! the bundle.

mod action;
mod commands;
mod earlier_runs;
mod manifest;
mod undoing;
mod vault;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

pub use self::action::Action;
pub use self::earlier_runs::{Unrestored, unrestored_bundles};
pub use self::manifest::{Damaged, Entry};
use self::manifest::{Manifest, RUNNING};
pub use self::undoing::{NotUndone, Timing};
pub use self::vault::Vault;
use super::effort::{Effort, Observer};
use super::quiet::Tuner;
use super::secrets::secrets_in_environment;
use super::snapshot::{Listed, Unsaved};
use super::veil::Veil;
use super::{tree, user_state};
use crate::bundle::{BACKUP, Bundle, JOURNAL, LOGS};
use crate::model::{
    BYTES, LeftProcess, Overwritten, Secrets, StoredPath, format_value, passwords_in,
};
use crate::runners::{COMMAND_SLOTS, Launcher, end_recorded, left_running};

/// Stands for a password that is part of a state's value.
const STATE_PASSWORD: &str = "BENCHGATE_STATE_PASSWORD";

/// All that has to be done to put the host back, kept equal to its files on the disk.
pub struct UndoList {
    bundle: Bundle,
    vault: Option<Vault>,
    manifest: Manifest,
    next_number: u32,
    /// All that is known to be secret, which nothing in the bundle may hold.
    secrets: Secrets,
    /// What the undos of this process have displaced.
    pub overwritten: Overwritten,
    /// The process that has the right to undo the host's settings, once one is needed.
    pub tuner: Option<Tuner>,
}

/// The highest number that an entry has, or a backup in the bundle.
fn last_number(bundle: &Bundle, manifest: &Manifest) -> u32 {
    let listed = manifest.entries.iter().map(|entry| entry.number);
    let mut last = listed.max().unwrap_or(0);

    let Ok(backups) = std::fs::read_dir(bundle.path(BACKUP)) else {
        return last;
    };
    for backup in backups.flatten() {
        if let Ok(number) = backup.file_name().to_string_lossy().parse() {
            last = last.max(number);
        }
    }
    last
}

/// The folder for an entry's backup, in a vault or a bundle.
fn backup_in(home: &Path, number: u32) -> PathBuf {
    home.join(BACKUP).join(number.to_string())
}

impl UndoList {
    fn of(bundle: &Bundle, vault: Option<Vault>, manifest: Manifest) -> Self {
        // Numbers are never used again, so that a backup that was given up on is never overwritten.
        let next_number = last_number(bundle, &manifest).saturating_add(1);

        let variables = manifest.entries.iter().flat_map(|entry| entry.veil.names());
        let mut secrets = secrets_in_environment(variables);
        secrets.extend(&manifest.secrets);

        Self {
            bundle: bundle.clone(),
            vault,
            manifest,
            next_number,
            secrets,
            overwritten: Overwritten::default(),
            tuner: None,
        }
    }

    /// A session's empty list, on disk. An earlier one must have been undone.
    ///
    /// `variables` are those that the suite names.
    pub fn begin(bundle: &Bundle, vault: Option<Vault>, variables: &Secrets) -> Result<Self> {
        let mut manifest = Manifest::of_this_host();
        manifest.secrets = variables.clone();
        manifest.bundle = Some(StoredPath::of(bundle.root()));
        match &vault {
            Some(vault) => manifest = manifest.kept_in(vault.root()),
            None => manifest.running = Some(StoredPath::of(bundle.path(LOGS).join(RUNNING))),
        }

        let list = Self::of(bundle, vault, manifest);
        list.save()?;
        Ok(list)
    }

    pub fn entries(&self) -> &[Entry] {
        &self.manifest.entries
    }

    fn entry(&self, number: u32) -> Option<&Entry> {
        self.entries().iter().find(|entry| entry.number == number)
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
        let program = self.manifest.program.as_deref();
        program.filter(|program| !program.exists())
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
        if let Some(vault) = &self.vault {
            vault.complete(&self.bundle)?;
        }

        let wanted = self.manifest.for_bundle(&self.secrets)?;
        if let Ok(copy) = Manifest::read(self.bundle.root())
            && copy.vault == wanted.vault
            && copy.entries == wanted.entries
        {
            return Ok(());
        }
        wanted.write(self.bundle.root())
    }

    /// Removes the vault, once the host is back and the bundle holds all.
    pub fn close(&mut self) {
        if !self.entries().is_empty() || self.mend_bundle().is_err() {
            return;
        }
        self.update_first_bundle();
        if let Some(vault) = self.vault.take() {
            vault.close();
        }
    }

    /// If this bundle is a copy, the one that the run began in must not go on asking for a restore.
    fn update_first_bundle(&self) {
        let Some(first) = self.manifest.bundle.as_deref() else {
            return;
        };
        if first == self.bundle.root() || !first.join(JOURNAL).exists() {
            return;
        }
        let is_of_this_run =
            Manifest::read(first).is_ok_and(|copy| copy.vault == self.manifest.vault);
        if is_of_this_run {
            let _ = self.write_copy_in(first);
        }
    }

    /// Adds an entry, and gives its number. The entry is on the disk when this returns.
    pub fn push(&mut self, what: String, action: Action) -> Result<u32> {
        self.push_in(self.mark(), what, action)
    }

    /// Adds an entry to a `batch`, which is the mark from before some resources were saved together,
    /// with no command run between them.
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

        if let Err(error) = self.save() {
            // An entry that is not on disk must not be undone: its change will not be made.
            self.manifest.entries.pop();
            return Err(error);
        }
        Ok(number)
    }

    /// Has the vault keep the secrets that an action holds, so that a later process can veil them as
    /// this one does.
    fn keep_secrets_of(&mut self, action: &Action) -> Result<()> {
        // No variable could give such a password back, so without a vault it has to stay in the list.
        if let Action::SetState { expected, .. } = action
            && self.vault.is_some()
        {
            for password in passwords_in(expected) {
                self.secrets.add(STATE_PASSWORD, &expected[password]);
            }
        }
        // A later process must know each secret to keep what it displaces out of the bundle.
        if action.restores_resource() {
            self.manifest.secrets.extend(&self.secrets);
        }

        let mut veil = Veil::default();
        veil.cover(action, &self.secrets)?;
        self.manifest.secrets.extend(&veil.values(&self.secrets)?);
        Ok(())
    }

    /// The vault and the bundle, in which a backup may go. The best place comes first.
    fn homes(&self) -> Vec<&Path> {
        let mut homes = Vec::new();
        if let Some(vault) = &self.vault {
            homes.push(vault.root());
        }
        homes.push(self.bundle.root());
        homes.sort_by_key(|home| tree::is_in_memory(home));
        homes
    }

    /// The best home that has room for the backup of a tree.
    fn home_for(&self, listed: &Listed, what: &str) -> Result<&Path> {
        let homes = self.homes();
        if let Some(home) = homes.iter().find(|home| listed.fits_in(home)) {
            return Ok(home);
        }

        let needed = format_value(listed.room_needed() as f64, BYTES);
        let places: Vec<String> = homes
            .iter()
            .map(|home| home.display().to_string())
            .collect();
        bail!(
            "there is no room to save {what}: it needs {needed}, in {}. Free some space, or put \
             BENCHGATE_STATE_DIR or --bundle on another disk",
            places.join(" or in ")
        )
    }

    /// Saves a path, and whatever it leads to if it is a link. It says whether any of that had to go
    /// into the bundle.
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
        let mut has_backup_in_bundle = false;
        for path in tree::link_chain(path) {
            let listed = Effort::observed(observer, |effort| Listed::at(&path, effort))?;
            let home = self.home_for(&listed, what)?;
            let backup = backup_in(home, self.next_number);

            let saved = Effort::observed(observer, |effort| listed.save(&backup, effort));
            if saved.is_err() {
                let _ = tree::remove(&backup);
            }
            let mut snapshot = saved?;
            snapshot.discards = discards;

            if home == self.bundle.root() && snapshot.index_sha256.is_some() {
                has_backup_in_bundle = true;
            }
            self.push_in(batch, what.to_owned(), Action::PutBack(snapshot))?;
        }
        Ok(has_backup_in_bundle)
    }

    /// Where an entry's backup is. One that is missing is looked for in the vault.
    fn backup(&self, number: u32) -> PathBuf {
        let in_bundle = backup_in(self.bundle.root(), number);
        let Some(vault) = &self.manifest.vault else {
            return in_bundle;
        };
        let in_vault = backup_in(vault, number);
        if !in_vault.exists() && in_bundle.exists() {
            in_bundle
        } else {
            in_vault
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
    pub fn end_survivors(&self, launcher: &Launcher) -> Result<()> {
        if let Some(record) = self.process_record()
            && !launcher.has_served_all_of(record)
        {
            end_recorded(record, COMMAND_SLOTS)?;
        }
        Ok(())
    }

    /// The processes that the run has started, and that are still there.
    pub fn left_running(&self) -> Vec<LeftProcess> {
        self.process_record().map(left_running).unwrap_or_default()
    }

    /// Takes an entry off the list without undoing it, and notes that this was so.
    pub fn give_up(&mut self, number: u32) -> Result<()> {
        if let Some(entry) = self.entry(number)
            && !self.abandoned().contains(&entry.what)
        {
            let what = entry.what.clone();
            self.manifest.abandoned.push(what);
        }
        self.manifest.entries.retain(|entry| entry.number != number);
        self.save()
    }

    /// Gives up on every entry. Their backups stay.
    pub fn forget(&mut self) -> Result<()> {
        self.manifest.entries.clear();
        self.save()
    }
}
