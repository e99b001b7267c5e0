//! One stage: its setup, its comparisons, and its cleanup.

use std::collections::HashSet;

use super::bisection;
use super::engine::Engine;
use super::error::{CellError, StageError, StageResult};
use super::gates::Gates;
use super::group::{self, Attempt};
use super::planning::Resolver;
use super::preparation::Preparation;
use super::rounds::wants_rounds;
use super::scope::Scope;
use super::services::Services;
use super::setups::Setups;
use crate::analysis::{Analysis, Stopper};
use crate::model::{
    Availability, CellId, Decision, Event, Gate, GroupId, RunState, SkipCause, StageEnd, StageId,
};
use crate::report;

pub const SKIPPED_BY_OPERATOR: &str = "skipped by the operator";
/// `state.json` lists every stage, so in a long suite it is not written after each.
const MOST_STATE_WRITES: usize = 100;

pub struct StageRunner {
    setups: Setups,
    /// Groups that had an error when the session began, and get another attempt.
    to_retry: HashSet<GroupId>,
}

impl StageRunner {
    pub fn new(state: &RunState) -> Self {
        let to_retry = state
            .included_groups()
            .filter(|group| state.has_error(*group))
            .collect();
        Self {
            setups: Setups::default(),
            to_retry,
        }
    }

    fn unfinished(&self, state: &RunState, stage: StageId) -> Vec<GroupId> {
        let stopper = Stopper::new(state);
        let has_work = |group: &GroupId| {
            self.to_retry.contains(group) || wants_rounds(state, &stopper, *group)
        };
        state.groups_in(stage).filter(has_work).collect()
    }

    pub fn has_work(&self, state: &RunState, stage: StageId) -> bool {
        state.is_searching() || !self.unfinished(state, stage).is_empty()
    }

    /// Runs a stage that was approved. If it has nothing left to do, its results are set aside.
    pub fn run(
        &mut self,
        engine: &mut Engine,
        gates: &mut Gates,
        preparation: &Preparation,
        stage: StageId,
    ) -> StageResult<StageEnd> {
        engine.controls.enter_stage(stage);
        engine.emit(Event::StageStarted { stage })?;
        let worked = self.work_through(engine, gates, preparation, stage);
        let end = match (worked, engine.controls.leave_stage()) {
            (Ok(end), _) => end,
            (Err(StageError::Interrupted), wished) => wished.unwrap_or(StageEnd::Aborted),
            (Err(other), _) => return Err(other),
        };
        engine.emit(Event::StageEnded { stage, end })?;
        if end == StageEnd::Skipped {
            let reason = SKIPPED_BY_OPERATOR.to_owned();
            engine.emit(Event::StageSkipped {
                stage,
                reason,
                cause: Some(SkipCause::Operator),
            })?;
        }
        engine.sync()?;
        let state = engine.state();
        engine.bundle.folder().write_together(|batch| {
            report::write_stage(state, &Analysis::of(state), stage, batch)?;
            if stage
                .number()
                .is_multiple_of(state.stages.len().div_ceil(MOST_STATE_WRITES))
            {
                report::write_state(state, batch)?;
            }
            Ok(())
        })?;
        Ok(end)
    }

    fn work_through(
        &mut self,
        engine: &mut Engine,
        gates: &mut Gates,
        preparation: &Preparation,
        stage: StageId,
    ) -> StageResult<StageEnd> {
        let again = !self.has_work(engine.state(), stage);
        let needed = self.setups.repeat_needed(engine, preparation, stage)?;
        let state = engine.state();
        let groups = if again {
            state.groups_in(stage).collect()
        } else {
            self.unfinished(state, stage)
        };
        let is_own = |group: &GroupId| {
            !state.plan.groups[*group]
                .design
                .purpose
                .is_added_by_search()
        };
        let groups = Vec::from_iter(groups.into_iter().filter(is_own));
        // A search needs the setup of its ends for as long as it goes on.
        let bisects = state.plan.bisection.is_some();
        let served = if bisects {
            state.groups_in(stage).filter(is_own).collect()
        } else {
            groups.clone()
        };
        let cells = Vec::from_iter(served.iter().flat_map(|group| state.planned_cells(*group)));
        let mut scope = Scope::open(engine, cells.clone(), state.plan.stages[stage].isolated);
        let inherited = |cell| {
            engine
                .left_changed
                .clone()
                .or_else(|| self.setups.inherited_error(state, cell, &needed))
        };
        scope.errors.extend(
            cells
                .into_iter()
                .filter_map(|cell| Some((cell, inherited(cell)?))),
        );
        let measure = || {
            self.setups.set_up(engine, preparation, stage, &mut scope)?;
            if let Some(end) = settle_after_setup(engine, gates, stage, &mut scope)? {
                return Ok(end);
            }
            let mut services = Services::default();
            let stopper = Stopper::new(engine.state());
            for group in groups {
                // A probe after the setup may have left it no cell.
                if engine.state().planned_cells(group).next().is_none() {
                    continue;
                }
                let attempt = Attempt {
                    sets_aside: again,
                    is_retry: self.to_retry.contains(&group),
                };
                group::begin(engine, group, attempt)?;
                self.to_retry.remove(&group);
                group::measure(engine, &mut services, &stopper, group, &scope.errors)?;
            }
            if bisects {
                bisection::search(engine, &mut services, &stopper, &scope.errors)?;
            }
            Ok(StageEnd::Finished)
        };
        let measured = measure();
        scope.close(engine).and(measured)
    }
}

/// Leaves no cell pending. New sizes change the matrix, so the operator sees it again and may end the stage here.
fn settle_after_setup(
    engine: &mut Engine,
    gates: &mut Gates,
    stage: StageId,
    scope: &mut Scope,
) -> StageResult<Option<StageEnd>> {
    let lacked_sizes = engine.resolver().lacks_sizes();
    if lacked_sizes && !scope.sound_cells().is_empty() {
        engine.planner.count_records(&mut engine.launcher)?;
        engine.settle()?;
    }
    let plan = &engine.recorder.state.plan;
    let cells = plan
        .groups_in(stage)
        .flat_map(|group| plan.groups[group].cells.iter().copied());
    engine
        .planner
        .settle(cells.collect(), true, &mut engine.launcher)?;
    for cell in scope.sound_cells() {
        if engine.resolver().plan.cells[cell].availability.is_pending() {
            let obstacle = last_word_on(&engine.resolver(), cell);
            match obstacle {
                Some(error) => drop(scope.errors.insert(cell, error)),
                None => engine.planner.plan_mut().cells[cell].availability = Availability::Ready,
            }
        }
    }
    engine.record_plan()?;
    if !lacked_sizes || engine.resolver().lacks_sizes() {
        return Ok(None);
    }
    Ok(match gates.ask(engine, Gate::Settled(stage))? {
        Decision::Skip => Some(StageEnd::Skipped),
        Decision::Back => Some(StageEnd::Stopped),
        _ => None,
    })
}

/// What keeps a cell from running that is still pending when nothing more will be learnt.
fn last_word_on(resolver: &Resolver, cell: CellId) -> Option<CellError> {
    let target = resolver.plan.group_of(cell).target;
    if let Some(path) = resolver
        .members_of(target)
        .into_iter()
        .find_map(|member| resolver.missing_path(member))
    {
        return Some(CellError::error(format!(
            "the target {path} does not exist, even after the setup"
        )));
    }
    let has_budget = resolver.suite.tools[resolver.plan.cells[cell].tool]
        .budget
        .is_some();
    (has_budget && resolver.plan.targets[target].records.is_none()).then(|| {
        CellError::unsupported(
            "the size of the target is unknown, so it may not fit the tool's budget",
        )
    })
}
