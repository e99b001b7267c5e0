//! The changes that a stage or a comparison makes to the host: each goes on the undo list before it is made.

use std::collections::HashMap;
use std::time::Duration;

use super::engine::{During, Engine};
use super::error::{CellError, StageError, StageResult, caught};
use super::planning::resources::PlacedResource;
use super::planning::{SharedStep, shared_steps};
use crate::host::snapshot::Unsaved;
use crate::host::{Action, Subject, TimedCommand};
use crate::model::{CellId, Command, RunSettings, Step};
use crate::runners::with_located_program;

pub struct Scope {
    /// The number of its first undo entry.
    mark: u32,
    /// Whether its resources are put back when it closes, and not only at teardown.
    isolated: bool,
    pub cells: Vec<CellId>,
    pub errors: HashMap<CellId, CellError>,
    /// The cells that each cleanup entry serves.
    cleanups: HashMap<u32, Vec<CellId>>,
    shows_steps: bool,
}

/// With the program's whole path, since a restore may come from another shell.
pub fn for_later(command: Command, timeout: Duration) -> TimedCommand {
    TimedCommand {
        command: with_located_program(&command).unwrap_or(command),
        timeout,
    }
}

impl Scope {
    pub fn open(engine: &Engine, cells: Vec<CellId>, isolated: bool) -> Self {
        let (errors, cleanups) = Default::default();
        Self {
            mark: engine.undo.mark(),
            isolated,
            cells,
            errors,
            cleanups,
            shows_steps: false,
        }
    }

    pub fn sound_cells(&self) -> Vec<CellId> {
        self.cells
            .iter()
            .copied()
            .filter(|cell| !self.errors.contains_key(cell))
            .collect()
    }

    /// Lays an error at the door of these cells, and passes on one that stops more.
    pub fn blame(&mut self, cells: &[CellId], attempt: StageResult) -> StageResult {
        if let Err(error) = caught(attempt)? {
            for cell in cells {
                self.errors.entry(*cell).or_insert_with(|| error.clone());
            }
        }
        Ok(())
    }

    /// Saves a resource, unless what is saved of it already will do. `batch` is as for the undo list.
    pub fn save(&self, engine: &mut Engine, batch: u32, placed: &PlacedResource) -> StageResult {
        let since = if self.isolated { self.mark } else { 0 };
        if engine
            .undo
            .entries()
            .iter()
            .any(|entry| entry.number >= since && entry.what == placed.name)
        {
            return Ok(());
        }
        engine.controls.check()?;
        engine.announce(format!("saving {}", placed.name))?;
        let unsaved = |why: String| {
            CellError::error(format!(
                "the resource {} cannot be saved: {why}",
                placed.name
            ))
        };
        match &placed.subject {
            Subject::Path(path) => {
                engine.mend_bundle()?;
                let mut observer = |progress| {
                    engine.recorder.show(progress);
                    engine.controls.check().is_ok()
                };
                let saved = engine.undo.push_path(
                    batch,
                    &placed.name,
                    path,
                    placed.discards,
                    &mut observer,
                );
                engine.controls.check()?;
                match saved {
                    Ok(false) => {}
                    Ok(true) => engine.announce(
                        "its backup had to go into the bundle, which no command may remove"
                            .to_owned(),
                    )?,
                    Err(Unsaved::Resource(why)) => return Err(unsaved(why.to_string()).into()),
                    Err(Unsaved::Backup(error)) => return Err(error.into()),
                }
            }
            Subject::State(state) => {
                let found = state.state(true, &mut engine.launcher)?;
                engine.controls.check()?;
                let expected = found.map_err(|error| unsaved(error.to_string()))?;
                let restore = placed.restore_command(&engine.resolver(), &expected);
                let restore =
                    restore.ok_or_else(|| unsaved("it has no restore command".to_owned()))?;
                if let Some(why) = restore.refusal() {
                    return Err(unsaved(why.to_owned()).into());
                }
                let [state, restore] =
                    [state.clone(), restore].map(|timed| for_later(timed.command, timed.timeout));
                let action = Action::SetState {
                    state,
                    restore,
                    expected,
                    discards: placed.discards,
                };
                engine.undo.push_in(batch, placed.name.clone(), action)?;
            }
        }
        Ok(())
    }

    /// Puts the cleanup on the undo list, and then runs the setup.
    pub fn set_up(
        &mut self,
        engine: &mut Engine,
        owner: &str,
        [setup, cleanup]: [&[Step]; 2],
        settings: &RunSettings,
    ) -> StageResult {
        self.shows_steps = settings.shows_output();
        let cells = self.sound_cells();
        let cleanups = shared_steps(&engine.resolver(), cleanup, settings, &cells);
        // Last first, so that they are undone in the order in which they are written.
        for SharedStep {
            command,
            timeout,
            cells,
        } in cleanups.into_iter().rev()
        {
            let action = Action::Run(for_later(command, timeout));
            self.cleanups.insert(
                engine
                    .undo
                    .push(format!("the cleanup of {owner}"), action)?,
                cells,
            );
        }
        for SharedStep {
            command,
            timeout,
            cells,
        } in shared_steps(&engine.resolver(), setup, settings, &cells)
        {
            if cells.iter().any(|cell| !self.errors.contains_key(cell)) {
                let attempt = engine.showing_steps(self.shows_steps, |engine| {
                    engine.perform("setup", &command, timeout)
                });
                self.blame(&cells, attempt)?;
            }
        }
        Ok(())
    }

    /// Stops the scope's services and runs its cleanups. What fails stays on the list for teardown.
    pub fn close(self, engine: &mut Engine) -> StageResult {
        let is_due = |action: &Action| self.isolated || action.is_command();
        let due = engine
            .undo
            .entries()
            .iter()
            .filter(|entry| entry.number >= self.mark && is_due(&entry.action));
        // A narrower scope has already tried its own cleanups.
        let due = due.filter(|entry| {
            !matches!(entry.action, Action::Run(_)) || self.cleanups.contains_key(&entry.number)
        });
        let mut closed = Ok(());
        for (number, what) in
            Vec::from_iter(due.rev().map(|entry| (entry.number, entry.what.clone())))
        {
            engine.announce(format!("undoing {what}"))?;
            let is_shown = self.shows_steps && self.cleanups.contains_key(&number);
            let undone = engine
                .showing_steps(is_shown, |engine| engine.undo_now(number))
                .map_err(StageError::from);
            closed = closed.and(
                caught(undone)
                    .and_then(|undone| undone.or_else(|error| self.bear(engine, number, error))),
            );
        }
        closed
    }

    /// What follows from an entry that could not be undone.
    fn bear(&self, engine: &mut Engine, number: u32, error: CellError) -> StageResult {
        // A quick comparison saves nothing, so its failed cleanup must not stand in the way of the next one.
        if engine.options.gateless {
            engine.undo.give_up(number)?;
        }
        let Some(cells) = self.cleanups.get(&number) else {
            engine.left_changed = Some(CellError::error(format!(
                "an earlier stage {}",
                error.reason
            )));
            return Ok(());
        };
        cells
            .iter()
            .try_for_each(|cell| engine.fail(*cell, During::Runs, error.clone()))
    }
}
