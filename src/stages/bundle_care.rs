//! Keeps the bundle whole, though the run's own commands may move or remove it.

use anyhow::Result;

use super::claim::lock_bundle;
use super::session::Session;
use crate::host::user_state;
use crate::model::os_text::StoredPath;
use crate::report;
use crate::runners::protocol::Guard;

impl Session {
    /// Has the launcher share the locks, and restore the host should this process be killed.
    pub(super) fn post_guard(&mut self) -> Result<()> {
        self.launcher.guard(Guard {
            locks: vec![StoredPath::of(user_state::machine_lock_stem()?), StoredPath::of(self.bundle.lock_stem())],
            bundle: Some(StoredPath::of(self.bundle.root())),
            vault: self.undo.vault().map(|vault| StoredPath::of(vault.root())),
        })
    }

    /// Makes the bundle again at its path, if it has lost its journal or its lock.
    pub(super) fn mend_bundle(&mut self) -> Result<()> {
        let has_lock = self.bundle.lock_stem().with_extension("lock").exists();
        let has_journal = self.recorder.journal.is_in_place();
        if has_lock && has_journal {
            return Ok(());
        }
        if !has_lock {
            self.locks.push(lock_bundle(&self.bundle)?);
            // The first is the machine's.
            self.locks.drain(1..self.locks.len() - 1);
            self.post_guard()?;
        }
        if !has_journal {
            self.recorder.journal.put_back()?;
        }
        self.undo.mend_bundle()?;
        report::write_provenance(self.state(), self.bundle.root())
    }

    /// Puts all that has happened so far on the disk.
    pub(super) fn sync(&mut self) -> Result<()> {
        self.recorder.journal.sync()?;
        self.mend_bundle()
    }
}
