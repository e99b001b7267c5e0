//! What every part of a session works through: the journal, the plan, the launcher and the undo
//! list.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::advice;
use super::claim::lock_bundle;
use super::controls::Controls;
use super::error::{CellError, OnAbort, StageResult, caught, run_step};
use super::noise_watch::NoiseWatch;
use super::open_cache::KeptBuilds;
use super::options::SessionOptions;
use super::planning::{CellSource, Moment, Planner, Resolver, advice_on_missing_step_file};
use super::proof::{Author, Prover};

use super::recorder::Recorder;
use super::used_files::UsedFile;
use crate::bundle::lock::Lock;
use crate::bundle::{Bundle, LOGS};
use crate::display::flag_finding;
use crate::host::digest::Hashes;
use crate::host::quiet::MadeSetting;
use crate::host::{NotUndone, Timing, UndoList, user_state};
use crate::model::{
    CellFailure, CellId, ChangeTime, CheckResult, Command, Event, FailureKind, Finding, Flag, Plan,
    RunState, StoredPath, ToolId,
};
use crate::report;
use crate::runners::{Guard, Launcher, LogFile};

/// A shutdown reaches one process after another, so a command may fail just before benchgate hears
/// of it.
const SHUTDOWN_LAG: Duration = Duration::from_millis(200);

/// A workspace that cannot take this much more counts as full.
const ROOM_TEST_BYTES: usize = 16 << 10;

/// All that a session holds from its opening to its end.
pub struct Engine {
    pub bundle: Bundle,
    pub options: SessionOptions,
    pub planner: Planner,
    pub controls: Arc<Controls>,
    pub undo: UndoList,
    /// A file that has changed since this moment may be the session's own work.
    pub opened_at: ChangeTime,
    pub hashes: Hashes,
    pub prover: Prover,
    /// What each cell's traced run of this session has used.
    pub used_files: HashMap<CellId, Vec<UsedFile>>,

    /// The planner's plan as it was last journaled. The state has it without its secrets.
    pub recorded_plan: Arc<Plan>,
    /// An isolated stage could not be undone, so the later ones would not find the host as they
    /// expect it.
    pub left_changed: Option<CellError>,
    pub kept_builds: KeptBuilds,
    pub noise: NoiseWatch,
    /// There are none until the session has tried to quiet the host.
    pub made_settings: Option<Vec<MadeSetting>>,
    /// For each traced build of a revision: the files outside its home that it read or ran before
    /// it wrote them, each as it was then. Those that its kept products were made from count too.
    pub build_uses: HashMap<ToolId, Vec<(PathBuf, ChangeTime)>>,
    // These three are dropped in this order, so that a view ends only when the next run could
    // begin.
    pub launcher: Launcher,
    pub locks: Vec<Lock>,
    pub recorder: Recorder,
}

/// When a cell failed. An error before its first run of a sitting casts no doubt on the rounds that
/// it has.
#[derive(Clone, Copy, PartialEq)]
pub enum During {
    /// It failed in a build, a setup or the start of its service.
    Setup,
    /// It failed in a run, in a hook around one, or in the cleanup after them.
    Runs,
}

impl Engine {
    pub fn state(&self) -> &RunState {
        &self.recorder.state
    }

    /// The plan as it is now, beside its suite. A later change of the plan does not show in it.
    pub fn resolver(&self) -> Rc<Resolver> {
        self.planner.resolver.clone()
    }

    pub fn emit(&mut self, event: Event) -> StageResult {
        Ok(self.recorder.emit(event)?)
    }

    /// Tells the operator what the engine is working on.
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

    /// Runs one round. The rounds before it are synced first, off the clock, if they would
    /// otherwise wait too long.
    ///
    /// `latest` is how long the latest round of its kind took. The first may take any time.
    pub fn play_round(
        &mut self,
        latest: &mut Option<Duration>,
        play: impl FnOnce(&mut Self) -> StageResult,
    ) -> StageResult {
        let expected = latest.unwrap_or(Duration::MAX);
        if self.recorder.journal.is_sync_due_before(expected) {
            self.sync()?;
        }

        let began = self.controls.clock.now();
        play(self)?;
        *latest = Some(self.controls.clock.since(began));

        self.recorder.journal.note_finished_round()?;
        Ok(())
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
        run_step(&mut self.launcher, role, command, timeout, OnAbort::Stop)?;
        Ok(())
    }

    /// Does work whose steps write to benchgate's own output, or do not.
    pub fn showing_steps<T>(&mut self, are_shown: bool, work: impl FnOnce(&mut Self) -> T) -> T {
        self.launcher.shows_steps = are_shown;
        let outcome = work(self);
        self.launcher.shows_steps = false;
        outcome
    }

    /// Does work whose changes to files count as this author's.
    pub fn as_author<T>(&mut self, author: Author, work: impl FnOnce(&mut Self) -> T) -> T {
        self.prover.begin(author);
        let outcome = work(self);
        self.prover.end();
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

    /// Fails if what went wrong for a cell may be due to a shutdown or a full disk. Only a tool's
    /// own fault costs rounds.
    fn rule_out_other_causes(&self, cell: CellId) -> StageResult {
        let state = self.state();
        let cells = &state.plan.group_of(cell).cells;
        let has_rounds = cells.iter().any(|cell| state.cells[*cell].rounds() > 0);
        self.rule_out_shutdown_and_full_disk(has_rounds)
    }

    /// Fails if the machine is shutting down, or the workspace is full. It waits to hear of a
    /// shutdown only if something is at stake.
    pub fn rule_out_shutdown_and_full_disk(&self, is_at_stake: bool) -> StageResult {
        let wait = if is_at_stake {
            SHUTDOWN_LAG
        } else {
            Duration::ZERO
        };
        self.controls.sleep(wait)?;

        let resolver = self.resolver();
        if let Err(error) = resolver.try_writing_temporary_file(ROOM_TEST_BYTES)
            && matches!(
                error.kind(),
                ErrorKind::StorageFull | ErrorKind::QuotaExceeded
            )
        {
            let advice = format!(
                "{} is full. Make room, or point TMPDIR (or TEMP) elsewhere",
                resolver.workspace().display()
            );
            return Err(anyhow::Error::new(error).context(advice).into());
        }
        Ok(())
    }

    /// Ends a cell. Its first error is the one that counts.
    pub fn fail(&mut self, cell: CellId, during: During, mut error: CellError) -> StageResult {
        if self.state().cells[cell].failure.is_some() {
            return Ok(());
        }
        self.rule_out_other_causes(cell)?;

        // A commit that cannot be run is no failure of the search, which steps round it.
        if self.state().is_candidate(cell) {
            error.kind = FailureKind::Unsupported;
        }
        // A failed build or setup says nothing of the case, and nor does a failure after runs that worked.
        let measured = &self.state().cells[cell];
        let has_never_run = measured.rounds() == 0 && measured.proof.is_none();
        let is_failure_of_run = during == During::Runs && error.kind == FailureKind::Error;
        if has_never_run && is_failure_of_run && self.state().may_predate_its_case(cell) {
            error.kind = FailureKind::Unsupported;
        } else if let Some(advice) = self.advice_on(cell, during, &error) {
            error = error.with_advice(&advice);
        }

        self.emit(Event::CellFailed(Box::new(CellFailure {
            cell,
            kind: error.kind,
            reason: error.reason,
            stderr: error.stderr,
            in_setup: during == During::Setup,
        })))
    }

    fn advice_on(&self, cell: CellId, during: During, error: &CellError) -> Option<String> {
        let source = CellSource::of(&self.planner.resolver, cell);
        if let Some(advice) = advice::on_terminal(source, &[&error.reason, &error.stderr]) {
            return Some(advice);
        }
        match during {
            During::Setup => advice_on_missing_step_file(source, &error.reason),
            During::Runs => advice::on_command(source, &self.options.request),
        }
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
        match caught(work(self))? {
            Ok(()) => Ok(()),
            Err(error) => self.fail(cell, during, error),
        }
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
        let checks = &self.state().cells[cell].checks;
        if let Some(known) = checks.iter().find(|check| check.name == name) {
            let is_first_failure = known.passed && !passed;
            if !is_first_failure {
                return Ok(());
            }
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
        let cells = self.state().cells.keys().collect();
        self.planner
            .settle(cells, Moment::OutsideStage, &mut self.launcher)?;
        self.record_plan()
    }

    /// Puts the planner's plan into the journal, if it may have changed since it was last put
    /// there.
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

    /// Makes the bundle again at its path, if the run's own commands have taken its journal or its
    /// lock.
    pub fn mend_bundle(&mut self) -> Result<()> {
        let has_lock = self.bundle.lock_stem().with_extension("lock").exists();
        let has_journal = self.recorder.journal.is_in_place();
        if has_lock && has_journal {
            return Ok(());
        }
        if !has_lock {
            self.locks.push(lock_bundle(&self.bundle)?);
            // The first lock is the machine's. Any between it and the new one is of a file that is
            // gone.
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
