//! What every part of a session works through: the journal, the plan, the launcher and the undo list.

use std::io::ErrorKind;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::advice;
use super::claim::lock_bundle;
use super::controls::Controls;
use super::error::{CellError, OnAbort, StageResult, caught, run_step};
use super::options::SessionOptions;
use super::planning::{CellSource, Planner, Resolver, advice_on_failure};
use super::recorder::Recorder;
use crate::bundle::lock::Lock;
use crate::bundle::{Bundle, LOGS};
use crate::display::flag_finding;
use crate::host::digest::Hashes;
use crate::host::{NotUndone, Timing, UndoList, user_state};
use crate::model::{
    CellFailure, CellId, CheckResult, Command, Event, FailureKind, Finding, Flag, Plan, RunState,
    StoredPath,
};
use crate::report;
use crate::runners::{Guard, Launcher, LogFile};

/// A shutdown reaches one process after another, so a command may fail just before benchgate hears of it.
const SHUTDOWN_LAG: Duration = Duration::from_millis(200);

pub struct Engine {
    pub bundle: Bundle,
    pub options: SessionOptions,
    pub planner: Planner,
    pub controls: Arc<Controls>,
    pub undo: UndoList,
    pub hashes: Hashes,
    /// The planner's plan as it was last journaled. The state has it without its secrets.
    pub recorded_plan: Arc<Plan>,
    /// An isolated stage could not be undone, so the later ones would not find the host as they expect it.
    pub left_changed: Option<CellError>,
    // These three are dropped in this order, so that a view ends only when the next run could begin.
    pub launcher: Launcher,
    pub locks: Vec<Lock>,
    pub recorder: Recorder,
}

/// When a cell failed. An error before its first run of a sitting casts no doubt on the rounds that it has.
#[derive(Clone, Copy, PartialEq)]
pub enum During {
    Setup,
    Runs,
}

impl Engine {
    pub fn state(&self) -> &RunState {
        &self.recorder.state
    }

    pub fn resolver(&self) -> Rc<Resolver> {
        self.planner.resolver.clone()
    }

    pub fn emit(&mut self, event: Event) -> StageResult {
        Ok(self.recorder.emit(event)?)
    }

    pub fn announce(&mut self, work: String) -> StageResult {
        self.emit(Event::Working { on: work })
    }

    /// Waits between two rounds for as long as the operator has paused.
    pub fn rest(&mut self) -> StageResult {
        if self.controls.is_paused() {
            self.emit(Event::Paused { paused: true })?;
            self.sync()?;
            self.controls.wait_out_pause()?;
            self.emit(Event::Paused { paused: false })?;
        }
        self.controls.check()
    }

    /// Runs one round. The rounds before it are synced first, off the clock, if they would otherwise wait too long.
    ///
    /// `latest` is how long the latest round of its kind took. The first may take any time.
    pub fn play_round(
        &mut self,
        latest: &mut Option<Duration>,
        play: impl FnOnce(&mut Self) -> StageResult,
    ) -> StageResult {
        if self
            .recorder
            .journal
            .is_sync_due_before(latest.unwrap_or(Duration::MAX))
        {
            self.sync()?;
        }
        let began = self.controls.clock.now();
        play(self)?;
        *latest = Some(self.controls.clock.since(began));
        Ok(self.recorder.journal.note_finished_round()?)
    }

    /// A log in the bundle, without what an earlier one of that name held.
    pub fn fresh_log(&self, name: &str) -> Result<LogFile> {
        let logs = self.bundle.folder().subfolder(LOGS)?;
        // One that is still open may stay on Windows, and is written over.
        let _ = logs.remove(name);
        Ok(LogFile {
            path: StoredPath::of(logs.path(name)),
            secrets: self.resolver().secrets.clone(),
        })
    }

    /// Runs an untimed command that the operator should see.
    pub fn perform(&mut self, role: &str, command: &Command, timeout: Duration) -> StageResult {
        self.controls.check()?;
        self.announce(format!("{role}: {}", command.display()))?;
        run_step(&mut self.launcher, role, command, timeout, OnAbort::Stop).map(drop)
    }

    /// Does work whose steps write to benchgate's own output, or do not.
    pub fn showing_steps<T>(&mut self, are_shown: bool, work: impl FnOnce(&mut Self) -> T) -> T {
        self.launcher.shows_steps = are_shown;
        let outcome = work(self);
        self.launcher.shows_steps = false;
        outcome
    }

    /// Undoes one entry now. One that fails stays on the list.
    pub fn undo_now(&mut self, number: u32) -> Result<(), NotUndone> {
        let mut observer = |progress| {
            self.recorder.show(progress);
            true
        };
        self.undo
            .undo(number, Timing::Prompt, &mut self.launcher, &mut observer)
    }

    /// Fails if what went wrong for a cell may be due to a shutdown or a full disk. Only a tool's own fault costs rounds.
    fn rule_out_other_causes(&self, cell: CellId) -> StageResult {
        let state = self.state();
        let has_rounds = state
            .plan
            .group_of(cell)
            .cells
            .iter()
            .any(|cell| state.cells[*cell].rounds() > 0);
        self.rule_out_shutdown_and_full_disk(has_rounds)
    }

    /// It waits to hear of a shutdown only if something is at stake.
    pub fn rule_out_shutdown_and_full_disk(&self, is_at_stake: bool) -> StageResult {
        self.controls.sleep(if is_at_stake {
            SHUTDOWN_LAG
        } else {
            Duration::ZERO
        })?;
        let workspace = self.resolver().workspace();
        match self.resolver().workspace_folder().try_writing(16 << 10) {
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::StorageFull | ErrorKind::QuotaExceeded
                ) =>
            {
                let advice = format!(
                    "{} is full. Make room, or point TMPDIR (or TEMP) elsewhere",
                    workspace.display()
                );
                Ok(Err(error).context(advice)?)
            }
            _ => Ok(()),
        }
    }

    /// Ends a cell. Its first error is the one that counts.
    pub fn fail(
        &mut self,
        cell: CellId,
        during: During,
        CellError {
            kind,
            reason,
            stderr,
        }: CellError,
    ) -> StageResult {
        if self.state().cells[cell].failure.is_some() {
            return Ok(());
        }
        self.rule_out_other_causes(cell)?;
        // A commit that cannot be run is no failure of the search, which steps round it.
        let kind = if self.state().is_candidate(cell) {
            FailureKind::Unsupported
        } else {
            kind
        };
        let in_setup = during == During::Setup;
        let resolver = self.resolver();
        let source = CellSource::of(&resolver, cell);
        let of_runs = || {
            advice_on_failure(source).or_else(|| advice::on_values(source, &self.options.request))
        };
        let advice = advice::on_terminal(source, &[&reason, &stderr])
            .or_else(|| of_runs().filter(|_| !in_setup));
        let reason = advice.map_or(reason.clone(), |advice| {
            format!("{}. {advice}", reason.trim_end_matches('.'))
        });
        self.emit(Event::CellFailed(Box::new(CellFailure {
            cell,
            kind,
            reason,
            stderr,
            in_setup,
        })))
    }

    /// Does some work for a cell that is still healthy. An error of its own ends that cell alone.
    pub fn try_cell(
        &mut self,
        cell: CellId,
        during: During,
        work: impl FnOnce(&mut Self) -> StageResult,
    ) -> StageResult {
        if self.state().cells[cell].failure.is_some() {
            return Ok(());
        }
        caught(work(self))?.or_else(|error| self.fail(cell, during, error))
    }

    /// Records a reason to read the cell's figures with care, once.
    pub fn flag(&mut self, cell: CellId, flag: Flag) -> StageResult {
        let Finding { code, text } = flag_finding(flag);
        // An older journal has the same flag without its code.
        let known = &self.state().cells[cell].flags;
        if known.iter().any(|known| known.text == text) {
            return Ok(());
        }
        self.emit(Event::Flagged {
            cell,
            warning: text.into(),
            code: Some(code.into()),
        })
    }

    /// Records a check's first result, and its first failure.
    pub fn note_check(
        &mut self,
        cell: CellId,
        name: &str,
        passed: bool,
        detail: String,
    ) -> StageResult {
        let known = self.state().cells[cell]
            .checks
            .iter()
            .find(|check| check.name == name);
        if known.is_some_and(|known| passed || !known.passed) {
            return Ok(());
        }
        if !passed {
            self.rule_out_other_causes(cell)?;
        }
        self.emit(Event::Checked {
            cell,
            check: Box::new(CheckResult {
                name: name.to_owned(),
                passed,
                detail,
            }),
        })
    }

    /// Judges all pending cells again, as far as that can be done outside their stages.
    pub fn settle(&mut self) -> StageResult {
        self.planner.settle(
            self.state().cells.keys().collect(),
            false,
            &mut self.launcher,
        )?;
        self.record_plan()
    }

    pub fn record_plan(&mut self) -> StageResult {
        if Arc::ptr_eq(&self.resolver().plan, &self.recorded_plan) {
            return Ok(());
        }
        self.planner.describe();
        self.recorded_plan = self.resolver().plan.clone();
        self.emit(Event::Settled {
            plan: self.recorded_plan.clone(),
        })
    }

    /// Has the launcher share the locks, and restore the host should this process be killed.
    pub fn post_guard(&mut self) -> Result<()> {
        self.launcher.guard(Guard {
            locks: vec![
                StoredPath::of(user_state::machine_lock_stem()?),
                StoredPath::of(self.bundle.lock_stem()),
            ],
            bundle: Some(StoredPath::of(self.bundle.root())),
            vault: self.undo.vault().map(|vault| StoredPath::of(vault.root())),
            secrets: self.resolver().secrets.clone(),
        })
    }

    /// Makes the bundle again at its path, if the run's own commands have taken its journal or its lock.
    pub fn mend_bundle(&mut self) -> Result<()> {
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
        report::claim_kept_exports(self.state(), &self.bundle)?;
        self.bundle
            .folder()
            .write_together(|batch| report::write_provenance(self.state(), batch))
    }

    /// Puts all that has happened so far on the disk.
    pub fn sync(&mut self) -> Result<()> {
        self.recorder.journal.sync()?;
        self.mend_bundle()
    }
}
