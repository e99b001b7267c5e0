//! The changes that a stage or a comparison makes to the host: each goes on the undo list before it is made.

use std::collections::HashMap;
use std::time::Duration;

use super::error::{CellError, StageError, StageResult, caught};
use super::planning::{PlacedResource, SharedStep};
use super::session::{During, Session};
use crate::host::fingerprint::{Subject, TimedCommand};
use crate::host::snapshot::Unsaved;
use crate::host::undo::Action;
use crate::model::command::Command;
use crate::model::plan::CellId;
use crate::model::suite::{RunSettings, Step};
use crate::runners::launcher::with_located_program;

pub struct Scope {
    /// The number of its first undo entry.
    mark: u32,
    /// Whether its resources are put back when it closes, and not only at teardown.
    isolated: bool,
    cells: Vec<CellId>,
    pub faults: HashMap<CellId, CellError>,
    /// The cells that each cleanup entry serves.
    cleanups: HashMap<u32, Vec<CellId>>,
}

impl Scope {
    pub fn sound_cells(&self) -> Vec<CellId> {
        self.cells.iter().copied().filter(|cell| !self.faults.contains_key(cell)).collect()
    }

    pub fn cell_count(&self) -> usize {
        self.cells.len()
    }

    pub fn retain(&mut self, keep: impl Fn(CellId) -> bool) {
        self.cells.retain(|cell| keep(*cell));
    }

    /// Lays a fault at the door of these cells, and passes on any other trouble.
    pub fn blame(&mut self, cells: &[CellId], attempt: StageResult) -> StageResult {
        if let Err(fault) = caught(attempt)? {
            for cell in cells {
                self.faults.entry(*cell).or_insert_with(|| fault.clone());
            }
        }
        Ok(())
    }
}

/// With the program's whole path, since a restore may come from another shell.
pub fn for_later(command: Command, timeout: Duration) -> TimedCommand {
    TimedCommand { command: with_located_program(&command).unwrap_or(command), timeout }
}

impl Session {
    pub(super) fn open_scope(&self, cells: Vec<CellId>, isolated: bool) -> Scope {
        Scope { mark: self.undo.mark(), isolated, cells, faults: HashMap::new(), cleanups: HashMap::new() }
    }

    /// Saves a resource, unless what is saved of it already will do. `batch` is as for the undo list.
    pub(super) fn save(&mut self, scope: &Scope, batch: u32, placed: &PlacedResource) -> StageResult {
        let since = if scope.isolated { scope.mark } else { 0 };
        if self.undo.entries().iter().any(|entry| entry.number >= since && entry.what == placed.name) {
            return Ok(());
        }
        self.controls.check()?;
        self.announce(format!("saving {}", placed.name))?;
        let unsaved = |why: String| CellError::error(format!("the resource {} cannot be saved: {why}", placed.name));
        match &placed.subject {
            Subject::Path(path) => {
                self.mend_bundle()?;
                let mut observer = |progress| {
                    self.recorder.show(progress);
                    self.controls.check().is_ok()
                };
                let saved = self.undo.push_path(batch, &placed.name, path, &mut observer);
                self.controls.check()?;
                match saved {
                    Ok(false) => {}
                    Ok(true) => {
                        self.announce("its backup had to go into the bundle, which no command may remove".to_owned())?
                    }
                    Err(Unsaved::Resource(why)) => return Err(unsaved(why).into()),
                    Err(Unsaved::Backup(error)) => return Err(error.into()),
                }
            }
            Subject::State(state) => {
                let found = state.state(true, &mut self.launcher)?;
                self.controls.check()?;
                let expected = found.map_err(unsaved)?;
                let restore = self.blueprint.restore_command(placed, &expected);
                let restore = restore.ok_or_else(|| unsaved("it has no restore command".to_owned()))?;
                let [state, restore] = [state.clone(), restore].map(|timed| for_later(timed.command, timed.timeout));
                self.undo.push_in(batch, placed.name.clone(), Action::SetState { state, restore, expected })?;
            }
        }
        Ok(())
    }

    /// Puts the cleanup on the undo list, and then runs the setup.
    pub(super) fn set_up(
        &mut self,
        scope: &mut Scope,
        owner: &str,
        hooks: [&[Step]; 2],
        settings: &RunSettings,
    ) -> StageResult {
        let ([setup, cleanup], cells) = (hooks, scope.sound_cells());
        // Last first, so that they are undone in the order in which they are written.
        for SharedStep { command, timeout, cells } in
            self.blueprint.shared_steps(cleanup, settings, &cells).into_iter().rev()
        {
            let number = self.undo.push(format!("the cleanup of {owner}"), Action::Run(for_later(command, timeout)))?;
            scope.cleanups.insert(number, cells);
        }
        for SharedStep { command, timeout, cells } in self.blueprint.shared_steps(setup, settings, &cells) {
            if cells.iter().any(|cell| !scope.faults.contains_key(cell)) {
                let attempt = self.perform("setup", &command, timeout);
                scope.blame(&cells, attempt)?;
            }
        }
        Ok(())
    }

    /// Stops the scope's services and runs its cleanups. What fails stays on the list for teardown.
    pub(super) fn close_scope(&mut self, scope: Scope) -> StageResult {
        let is_due = |action: &Action| scope.isolated || action.is_command();
        let due = self.undo.entries().iter().filter(|entry| entry.number >= scope.mark && is_due(&entry.action));
        // A narrower scope has already tried its own cleanups.
        let due =
            due.filter(|entry| !matches!(entry.action, Action::Run(_)) || scope.cleanups.contains_key(&entry.number));
        let mut closed = Ok(());
        for (number, what) in Vec::from_iter(due.rev().map(|entry| (entry.number, entry.what.clone()))) {
            self.announce(format!("undoing {what}"))?;
            let undone = self.undo_now(number).map_err(StageError::from);
            closed =
                closed.and(caught(undone).and_then(|undone| undone.or_else(|fault| self.bear(&scope, number, fault))));
        }
        closed
    }

    /// What follows from an entry that could not be undone.
    fn bear(&mut self, scope: &Scope, number: u32, fault: CellError) -> StageResult {
        // A quick comparison saves nothing, so its failed cleanup must not stand in the way of the next one.
        if self.options.gateless {
            self.undo.give_up(number)?;
        }
        let Some(cells) = scope.cleanups.get(&number) else {
            self.memory.left_changed = Some(CellError::error(format!("an earlier stage {}", fault.reason)));
            return Ok(());
        };
        cells.iter().try_for_each(|cell| self.fail(*cell, During::Runs, fault.clone()))
    }
}
