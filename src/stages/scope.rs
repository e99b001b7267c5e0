//! The changes that a stage or a group makes to the host: each goes on the undo list before it is
//! made.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::Path;
use std::time::Duration;

use super::engine::{During, Engine};
use super::error::{CellError, StageError, StageResult, caught};
use super::planning::resources::PlacedResource;
use super::planning::{CellSource, shared_steps};
use super::proof::Author;
use crate::host::snapshot::Unsaved;
use crate::host::{Action, Entry, Subject, TimedCommand};
use crate::model::{Case, CellId, Command, Plan, RunSettings, Stage, Step, ToolId};
use crate::runners::with_located_program;

/// The part of the undo list that belongs to one stage or group, with the cells that it is for.
pub struct Scope {
    /// The number of its first undo entry.
    mark: u32,
    /// Whether its resources are put back when it closes, and not only at teardown.
    isolated: bool,
    pub cells: Vec<CellId>,
    /// The first error of each cell whose setup has failed.
    pub errors: HashMap<CellId, CellError>,
    /// The cells that each cleanup serves, by the number of its entry.
    cleanups: HashMap<u32, Vec<CellId>>,
    /// Whether its setup and its cleanup write to benchgate's own output.
    shows_steps: bool,
}

/// The setup and the cleanup that a stage or a case has of its own.
pub struct OwnSteps<'a> {
    /// The id of the stage or the case.
    owner: &'a str,
    setup: &'a [Step],
    cleanup: &'a [Step],
    settings: &'a RunSettings,
}

impl<'a> OwnSteps<'a> {
    pub fn of_stage(stage: &'a Stage) -> Self {
        Self {
            owner: &stage.id,
            setup: &stage.setup,
            cleanup: &stage.cleanup,
            settings: &stage.settings,
        }
    }

    pub fn of_case(case: &'a Case) -> Self {
        Self {
            owner: &case.id,
            setup: &case.setup,
            cleanup: &case.cleanup,
            settings: &case.settings,
        }
    }
}

/// A command for the undo list. It has its program's whole path, since a restore may come from
/// another shell.
pub fn for_later(command: Command, timeout: Duration) -> TimedCommand {
    TimedCommand {
        command: with_located_program(&command).unwrap_or(command),
        timeout,
    }
}

/// The revision that all these cells are of, if there is one.
fn side_of(plan: &Plan, cells: &[CellId]) -> Option<ToolId> {
    let tool = plan.cells[*cells.first()?].tool;
    let is_only_tool = cells.iter().all(|cell| plan.cells[*cell].tool == tool);
    (is_only_tool && plan.tools[tool].revision.is_some()).then_some(tool)
}

impl Scope {
    pub fn open(engine: &Engine, cells: Vec<CellId>, isolated: bool) -> Self {
        Self {
            mark: engine.undo.mark(),
            isolated,
            cells,
            errors: HashMap::new(),
            cleanups: HashMap::new(),
            shows_steps: false,
        }
    }

    /// Its cells that have no error so far.
    pub fn sound_cells(&self) -> Vec<CellId> {
        let cells = self.cells.iter().copied();
        cells
            .filter(|cell| !self.errors.contains_key(cell))
            .collect()
    }

    /// Notes the attempt's error for these cells, and passes on one that stops more than some
    /// cells.
    pub fn blame(&mut self, cells: &[CellId], attempt: StageResult) -> StageResult {
        if let Err(error) = caught(attempt)? {
            for cell in cells {
                self.errors.entry(*cell).or_insert_with(|| error.clone());
            }
        }
        Ok(())
    }

    /// Saves a resource, unless what is saved of it already will do. `batch` is as for the undo
    /// list.
    pub fn save(&self, engine: &mut Engine, batch: u32, placed: &PlacedResource) -> StageResult {
        let since = if self.isolated { self.mark } else { 0 };
        let saves_it = |entry: &Entry| entry.number >= since && entry.what == placed.name;
        if engine.undo.entries().iter().any(saves_it) {
            return Ok(());
        }

        engine.controls.check()?;
        engine.announce(format!("saving {}", placed.name))?;
        match &placed.subject {
            Subject::Path(path) => save_path(engine, batch, placed, path),
            Subject::State(state) => save_state(engine, batch, placed, state),
        }
    }

    /// Puts the cleanup on the undo list, and then runs the setup.
    pub fn set_up(&mut self, engine: &mut Engine, steps: OwnSteps) -> StageResult {
        self.shows_steps = steps.settings.shows_output();
        let resolver = engine.resolver();
        let cells = self.sound_cells();

        // The last goes on the list first, so that they run in the order in which they are written.
        let cleanups = shared_steps(&resolver, steps.cleanup, steps.settings, &cells);
        for cleanup in cleanups.into_iter().rev() {
            let what = format!("the cleanup of {}", steps.owner);
            let action = Action::Run(for_later(cleanup.command, cleanup.timeout));
            let number = engine.undo.push(what, action)?;
            self.cleanups.insert(number, cleanup.cells);
        }

        for setup in shared_steps(&resolver, steps.setup, steps.settings, &cells) {
            if setup
                .cells
                .iter()
                .all(|cell| self.errors.contains_key(cell))
            {
                continue;
            }
            let perform = |engine: &mut Engine| {
                engine.showing_steps(self.shows_steps, |engine| {
                    engine.perform("setup", &setup.command, setup.timeout)
                })
            };
            let attempt = match side_of(&resolver.plan, &setup.cells) {
                Some(tool) => {
                    let attempt = engine.as_author(Author::Setup(tool), perform);
                    engine
                        .prover
                        .note_setup(CellSource::of(&resolver, setup.cells[0]));
                    attempt
                }
                None => perform(engine),
            };
            self.blame(&setup.cells, attempt)?;
        }
        Ok(())
    }

    /// Stops the scope's services and runs its cleanups. What fails stays on the list for teardown.
    pub fn close(self, engine: &mut Engine) -> StageResult {
        let last_first = engine.undo.entries().iter().rev();
        let due: Vec<(u32, String)> = last_first
            .filter(|entry| self.is_due(entry))
            .map(|entry| (entry.number, entry.what.clone()))
            .collect();

        let mut first_error = None;
        for (number, what) in due {
            engine.announce(format!("undoing {what}"))?;
            if let Err(error) = self.undo(engine, number) {
                first_error.get_or_insert(error);
            }
        }
        match first_error {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }

    /// Whether an entry is undone when the scope closes.
    fn is_due(&self, entry: &Entry) -> bool {
        if entry.number < self.mark {
            return false;
        }
        // A narrower scope has already tried its own cleanups.
        if matches!(entry.action, Action::Run(_)) && !self.cleanups.contains_key(&entry.number) {
            return false;
        }
        self.isolated || entry.action.is_command()
    }

    fn undo(&self, engine: &mut Engine, number: u32) -> StageResult {
        let is_shown = self.shows_steps && self.cleanups.contains_key(&number);
        let undone = engine.showing_steps(is_shown, |engine| engine.undo_now(number));

        match caught(undone.map_err(StageError::from))? {
            Ok(()) => Ok(()),
            Err(error) => self.note_failed_undo(engine, number, error),
        }
    }

    /// A cleanup that fails ends the cells that it serves. Any other entry ends the later stages'.
    fn note_failed_undo(&self, engine: &mut Engine, number: u32, error: CellError) -> StageResult {
        // A quick comparison saves nothing, so its failed cleanup must not stand in the way of the
        // next one.
        if engine.options.gateless {
            engine.undo.give_up(number)?;
        }

        let Some(cells) = self.cleanups.get(&number) else {
            let reason = format!("an earlier stage {}", error.reason);
            engine.left_changed = Some(CellError::error(reason));
            return Ok(());
        };
        for cell in cells {
            engine.fail(*cell, During::Runs, error.clone())?;
        }
        Ok(())
    }
}

fn unsaved(placed: &PlacedResource, why: impl Display) -> StageError {
    let reason = format!("the resource {} cannot be saved: {why}", placed.name);
    CellError::error(reason).into()
}

/// Backs up a resource that is a file or a folder.
fn save_path(engine: &mut Engine, batch: u32, placed: &PlacedResource, path: &Path) -> StageResult {
    engine.mend_bundle()?;

    let mut observer = |progress| {
        engine.recorder.show(progress);
        engine.controls.check().is_ok()
    };
    let saved = engine
        .undo
        .push_path(batch, &placed.name, path, placed.discards, &mut observer);
    // A backup that a stop has cut short is no fault of the resource.
    engine.controls.check()?;

    let is_in_bundle = match saved {
        Ok(is_in_bundle) => is_in_bundle,
        Err(Unsaved::Resource(why)) => return Err(unsaved(placed, why)),
        Err(Unsaved::Backup(error)) => return Err(error.into()),
    };
    if is_in_bundle {
        let news = "its backup had to go into the bundle, which no command may remove";
        engine.announce(news.to_owned())?;
    }
    Ok(())
}

/// Reads a resource that is a state, and puts the command that sets it back on the undo list.
fn save_state(
    engine: &mut Engine,
    batch: u32,
    placed: &PlacedResource,
    state: &TimedCommand,
) -> StageResult {
    let found = state.state(true, &mut engine.launcher)?;
    engine.controls.check()?;
    let expected = found.map_err(|error| unsaved(placed, error))?;

    let Some(restore) = placed.restore_command(&engine.resolver(), &expected) else {
        return Err(unsaved(placed, "it has no restore command"));
    };
    if let Some(why) = restore.refusal() {
        return Err(unsaved(placed, why));
    }

    let action = Action::SetState {
        state: for_later(state.command.clone(), state.timeout),
        restore: for_later(restore.command, restore.timeout),
        expected,
        discards: placed.discards,
    };
    engine.undo.push_in(batch, placed.name.clone(), action)?;
    Ok(())
}
