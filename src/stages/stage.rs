//! One stage: its setup, its comparisons, and its cleanup.

use std::collections::BTreeSet;

use super::error::{CellError, StageError, StageResult, timeout_of};
use super::scope::Scope;
use super::services::Services;
use super::session::Session;
use crate::model::event::{Decision, Event, Gate, StageEnd};
use crate::model::plan::{Availability, CellId, StageId, TargetId};
use crate::model::suite::Target;
use crate::report;

pub const SKIPPED_BY_OPERATOR: &str = "skipped by the operator";

impl Session {
    /// Runs a stage that was approved. `again` sets its results aside.
    pub(super) fn run_stage(&mut self, stage: StageId, again: bool) -> StageResult<StageEnd> {
        self.controls.enter_stage(stage);
        self.memory.withdrawal_point = None;
        self.emit(Event::StageStarted { stage })?;
        let worked = self.work_through(stage, again);
        let end = match (worked, self.controls.leave_stage()) {
            (Ok(end), _) => end,
            (Err(StageError::Interrupted), wished) => wished.unwrap_or(StageEnd::Aborted),
            (Err(other), _) => return Err(other),
        };
        self.emit(Event::StageEnded { stage, end })?;
        if end == StageEnd::Skipped {
            self.emit(Event::StageSkipped { stage, reason: SKIPPED_BY_OPERATOR.to_owned() })?;
        }
        self.sync()?;
        report::write_stage(self.state(), stage, self.bundle.root())?;
        report::write_state(self.state(), self.bundle.root())?;
        Ok(end)
    }

    fn work_through(&mut self, stage: StageId, again: bool) -> StageResult<StageEnd> {
        let needed = self.repeat_needed_setups(stage)?;
        let groups = Vec::from_iter(self.state().groups_in(stage).filter(|group| again || self.has_work(*group)));
        let cells = Vec::from_iter(groups.iter().flat_map(|group| self.state().planned_cells(*group)));
        let mut scope = self.open_scope(cells.clone(), self.blueprint.plan.stages[stage].isolated);
        scope.faults.extend(cells.iter().filter_map(|cell| Some((*cell, self.inherited_fault(*cell, &needed)?))));
        let mut measure = || {
            self.set_up_stage(stage, &mut scope)?;
            if let Some(end) = self.settle_after_setup(stage, &mut scope)? {
                return Ok(end);
            }
            for group in &groups {
                self.measure_group(*group, again, &scope.faults)?;
            }
            Ok(StageEnd::Finished)
        };
        let measured = measure();
        self.services = Services::default();
        self.close_scope(scope)?;
        measured
    }

    /// Gives the stages that this one needs, with their setups in force and in order. Teardown undid those of an
    /// earlier session.
    fn repeat_needed_setups(&mut self, stage: StageId) -> StageResult<BTreeSet<StageId>> {
        let mut needed = BTreeSet::from_iter(self.blueprint.plan.stages[stage].needs.iter().copied());
        for later in (0..stage).rev() {
            if needed.contains(&later) {
                needed.extend(&self.blueprint.plan.stages[later].needs);
            }
        }
        // The operator has gone back, past a setup that may have overwritten the earlier ones.
        if self.memory.stages_set_up.keys().any(|set_up| *set_up > stage) {
            self.memory.stages_set_up.clear();
        }
        for earlier in needed.iter().copied() {
            if !self.memory.stages_set_up.contains_key(&earlier) {
                let mut scope = self.open_scope(self.planned_in(earlier), self.blueprint.plan.stages[earlier].isolated);
                let attempt = self.set_up_stage(earlier, &mut scope);
                self.close_scope(scope).and(attempt)?;
            }
        }
        Ok(needed)
    }

    fn planned_in(&self, stage: StageId) -> Vec<CellId> {
        self.state().cells_in(stage).filter(|cell| self.state().is_planned(*cell)).collect()
    }

    /// A cell fails if the setup of a needed stage failed for the cells there that are most like it.
    fn inherited_fault(&self, cell: CellId, needed: &BTreeSet<StageId>) -> Option<CellError> {
        let plan = &self.blueprint.plan;
        let likeness = |other: &CellId| {
            (
                plan.group_of(*other).target == plan.group_of(cell).target,
                plan.cells[*other].tool == plan.cells[cell].tool,
            )
        };
        let from_stage = |earlier: &StageId| {
            let (faults, cells) = (self.memory.stages_set_up.get(earlier)?, self.planned_in(*earlier));
            let closest = cells.iter().map(likeness).max()?;
            let kin = cells.iter().filter(|other| likeness(other) == closest).map(|other| faults.get(other));
            let fault = kin.collect::<Option<Vec<_>>>()?.remove(0);
            let reason = format!("in the stage {}, which it needs, {}", plan.stages[*earlier].id, fault.reason);
            Some(CellError { reason, ..fault.clone() })
        };
        self.memory.left_changed.clone().or_else(|| needed.iter().find_map(from_stage))
    }

    fn set_up_stage(&mut self, id: StageId, scope: &mut Scope) -> StageResult {
        self.memory.stages_set_up.retain(|earlier, _| *earlier < id);
        self.run_setups(id, scope)?;
        // A setup for only the unfinished cells is not all that a later stage may need.
        if scope.cell_count() == self.planned_in(id).len() {
            self.memory.stages_set_up.insert(id, scope.faults.clone());
        }
        Ok(())
    }

    fn run_setups(&mut self, id: StageId, scope: &mut Scope) -> StageResult {
        let suite = self.blueprint.suite.clone();
        let stage = &suite.stages[id];
        for cell in scope.sound_cells() {
            let broken =
                self.blueprint.needed_tools(cell).into_iter().find_map(|tool| self.memory.broken_tools.get(&tool));
            scope.faults.extend(broken.map(|fault| (cell, fault.clone())));
        }
        for (target, cells) in self.blueprint.targets_of(&scope.sound_cells()) {
            if let Some(declared) = self.blueprint.declared_target(&suite, target) {
                let attempt = self.make_target(scope, target, declared);
                scope.blame(&cells, attempt)?;
            }
        }
        // Probes of the scratch folder wait until the stage's setup has run.
        self.settle(None)?;
        scope.retain(|cell| self.state().is_planned(cell));
        let (cells, targets) = (scope.sound_cells(), self.blueprint.targets_of(&scope.sound_cells()));
        if cells.is_empty() {
            return Ok(());
        }
        let batch = self.undo.mark();
        for placed in self.blueprint.place(&stage.touches, &Vec::from_iter(targets.keys().copied())) {
            let attempt = self.save(scope, batch, &placed);
            scope.blame(placed.target.and_then(|target| targets.get(&target)).unwrap_or(&cells), attempt)?;
        }
        self.set_up(scope, &stage.id, [&stage.setup, &stage.cleanup], &stage.settings)
    }

    fn make_target(&mut self, scope: &Scope, target: TargetId, declared: &Target) -> StageResult {
        let batch = self.undo.mark();
        for placed in self.blueprint.place(&declared.touches, &[target]) {
            self.save(scope, batch, &placed)?;
        }
        for step in &declared.setup {
            self.perform("target setup", &self.blueprint.target_command(step, target), timeout_of(step))?;
        }
        Ok(())
    }

    /// Leaves no cell pending. New sizes change the matrix, so the operator sees it again and may end the stage here.
    fn settle_after_setup(&mut self, stage: StageId, scope: &mut Scope) -> StageResult<Option<StageEnd>> {
        let lacked_sizes = self.blueprint.lacks_sizes();
        if lacked_sizes && !scope.sound_cells().is_empty() {
            self.blueprint.count_records(&mut self.launcher)?;
            self.settle(None)?;
        }
        self.blueprint.settle(Some(stage), &mut self.launcher)?;
        for cell in scope.sound_cells() {
            if self.blueprint.plan.cells[cell].availability.is_pending() {
                match self.last_word_on(cell) {
                    Some(fault) => drop(scope.faults.insert(cell, fault)),
                    None => self.blueprint.plan.cells[cell].availability = Availability::Ready,
                }
            }
        }
        self.record_plan()?;
        if !lacked_sizes || self.blueprint.lacks_sizes() {
            return Ok(None);
        }
        Ok(match self.ask(Gate::Settled(stage))? {
            Decision::Skip => Some(StageEnd::Skipped),
            Decision::Back => Some(StageEnd::Stopped),
            _ => None,
        })
    }

    /// What keeps a cell from running that is still pending when nothing more will be learnt.
    fn last_word_on(&self, cell: CellId) -> Option<CellError> {
        let (blueprint, target) = (&self.blueprint, self.blueprint.plan.group_of(cell).target);
        if let Some(path) = blueprint.members_of(target).into_iter().find_map(|member| blueprint.missing_path(member)) {
            return Some(CellError::error(format!("the target {path} does not exist, even after the setup")));
        }
        let has_budget = blueprint.suite.tools[blueprint.plan.cells[cell].tool].budget.is_some();
        (has_budget && blueprint.plan.targets[target].records.is_none())
            .then(|| CellError::unsupported("the size of the target is unknown, so it may not fit the tool's budget"))
    }
}
