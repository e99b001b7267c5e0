//! One sitting on a bundle, from its opening to its teardown. The other files here each add one part of its work.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{ErrorKind, Write};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::controls::Controls;
use super::error::{CellError, OnAbort, StageResult, run_step};
use super::options::{SessionOptions, StageChoice};
use super::planning::Blueprint;
use super::recorder::Recorder;
use super::services::Services;
use crate::bundle::Bundle;
use crate::bundle::lock::Lock;
use crate::host::digest::Hashes;
use crate::host::undo::{NotUndone, Timing, UndoList};
use crate::model::command::Command;
use crate::model::event::{CellFailure, Event};
use crate::model::findings::Exit;
use crate::model::plan::{CellId, GroupId, StageId, ToolId};
use crate::model::state::RunState;
use crate::runners::launcher::Launcher;

/// A shutdown reaches one process after another, so a command may fail just before benchgate hears of it.
const SHUTDOWN_LAG: Duration = Duration::from_millis(200);

pub struct Session {
    pub(super) bundle: Bundle,
    pub(super) options: SessionOptions,
    pub(super) choice: StageChoice,
    pub(super) blueprint: Blueprint,
    pub(super) controls: Arc<Controls>,
    pub(super) undo: UndoList,
    pub(super) services: Services,
    pub(super) memory: Memory,
    pub(super) hashes: Hashes,
    // These three are dropped in this order, so that a view ends only when the next run could begin.
    pub(super) launcher: Launcher,
    pub(super) locks: Vec<Lock>,
    pub(super) recorder: Recorder,
}

/// What holds only for this session, and so is not in the journal.
#[derive(Default)]
pub struct Memory {
    /// Whether gates pass without asking.
    pub auto: bool,
    pub has_workspace: bool,
    /// Tools whose build or download failed.
    pub broken_tools: HashMap<ToolId, CellError>,
    pub stages_met: HashSet<StageId>,
    /// The stages whose setups the host now shows, with the faults that those left.
    pub stages_set_up: BTreeMap<StageId, HashMap<CellId, CellError>>,
    /// An isolated stage could not be undone, so the later ones would not find the host as they expect it.
    pub left_changed: Option<CellError>,
    /// Groups that had an error when the session began, and get another attempt.
    pub to_retry: HashSet<GroupId>,
    /// The length of the journal before this session, for as long as the session could still be taken back.
    pub withdrawal_point: Option<u64>,
    /// The launcher's count of starts at the first fingerprint, if that was taken in this session.
    pub starts_at_fingerprint: Option<u64>,
}

/// When a cell failed. A fault before its first run of a sitting casts no doubt on the rounds that it has.
#[derive(Clone, Copy, PartialEq)]
pub enum During {
    Setup,
    Runs,
}

pub struct Conclusion {
    pub state: RunState,
    pub exit: Exit,
    /// The operator left at the plan, to choose something else.
    pub went_home: bool,
}

impl Session {
    pub fn bundle(&self) -> &Bundle {
        &self.bundle
    }

    pub fn state(&self) -> &RunState {
        &self.recorder.state
    }

    pub(super) fn emit(&mut self, event: Event) -> Result<()> {
        self.recorder.emit(event)
    }

    pub(super) fn announce(&mut self, work: String) -> Result<()> {
        self.emit(Event::Working { on: work })
    }

    /// Runs an untimed command that the operator should see.
    pub(super) fn perform(&mut self, role: &str, command: &Command, timeout: Duration) -> StageResult {
        self.controls.check()?;
        self.announce(format!("{role}: {}", command.display()))?;
        run_step(&mut self.launcher, role, command, timeout, OnAbort::Stop).map(drop)
    }

    /// Undoes one entry now. One that fails stays on the list.
    pub(super) fn undo_now(&mut self, number: u32) -> Result<(), NotUndone> {
        let mut observer = |progress| {
            self.recorder.show(progress);
            true
        };
        self.undo.undo(number, Timing::Prompt, &mut self.launcher, &mut observer)
    }

    /// Fails if what went wrong for a cell may be due to a shutdown or a full disk. Only a tool's own fault costs rounds.
    pub(super) fn rule_out_other_causes(&self, cell: CellId) -> StageResult {
        let has_rounds =
            self.blueprint.plan.group_of(cell).cells.iter().any(|cell| self.state().cells[*cell].rounds() > 0);
        self.controls.sleep(if has_rounds { SHUTDOWN_LAG } else { Duration::ZERO })?;
        let workspace = self.blueprint.workspace();
        match tempfile::tempfile_in(&workspace).and_then(|mut file| file.write_all(&[1; 16 << 10])) {
            Err(error) if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => {
                let advice = format!("{} is full. Make room, or point TMPDIR (or TEMP) elsewhere", workspace.display());
                Ok(Err(error).context(advice)?)
            }
            _ => Ok(()),
        }
    }

    /// Ends a cell. Its first fault is the one that counts.
    pub(super) fn fail(&mut self, cell: CellId, during: During, fault: CellError) -> StageResult {
        if self.state().cells[cell].failure.is_some() {
            return Ok(());
        }
        self.rule_out_other_causes(cell)?;
        let CellError { kind, reason, stderr } = fault;
        let in_setup = during == During::Setup;
        Ok(self.emit(Event::CellFailed(Box::new(CellFailure { cell, kind, reason, stderr, in_setup })))?)
    }

    pub(super) fn flag(&mut self, cell: CellId, warning: &str) -> Result<()> {
        match self.state().cells[cell].flags.iter().any(|flag| flag == warning) {
            true => Ok(()),
            false => self.emit(Event::Flagged { cell, warning: warning.to_owned() }),
        }
    }

    /// Judges pending cells again, and records the plan if that changed it.
    pub(super) fn settle(&mut self, stage: Option<StageId>) -> StageResult {
        self.blueprint.settle(stage, &mut self.launcher)?;
        Ok(self.record_plan()?)
    }

    pub(super) fn record_plan(&mut self) -> Result<()> {
        match self.blueprint.plan == self.state().plan {
            true => Ok(()),
            false => self.emit(Event::Settled { plan: Box::new(self.blueprint.plan.clone()) }),
        }
    }
}
