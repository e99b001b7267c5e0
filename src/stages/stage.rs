//! One stage: its setup, its groups, and its cleanup.

use std::collections::HashSet;

use super::engine::Engine;
use super::error::{CellError, StageError, StageResult};
use super::gates::Gates;
use super::group::{self, Attempt};
use super::planning::{Moment, Resolver};
use super::preparation::Preparation;
use super::rounds::wants_rounds;
use super::scope::Scope;
use super::services::Services;
use super::setups::Setups;
use super::{bisection, rehearsal};
use crate::analysis::{Analysis, Stopper};
use crate::model::{
    Availability, CellId, Decision, Event, Gate, GroupId, RunState, SkipCause, StageEnd, StageId,
};
use crate::report;

/// The reason that the journal has for a stage that the operator has skipped.
pub const SKIPPED_BY_OPERATOR: &str = "skipped by the operator";
/// `state.json` lists every stage, so in a long suite it is not written after each.
const MOST_STATE_WRITES: usize = 100;

/// What a session remembers from one stage to the next.
pub struct StageRunner {
    setups: Setups,
    /// Groups that had an error when the session began, and get another attempt.
    to_retry: HashSet<GroupId>,
}

/// What one visit of a stage is to measure.
struct Work {
    stage: StageId,
    /// The groups to measure, without those that a search has added.
    groups: Vec<GroupId>,
    /// The stage had nothing left to do, so its rounds are set aside and played again.
    is_repeated: bool,
    /// A search follows the groups.
    bisects: bool,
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
        state
            .groups_in(stage)
            .filter(|group| self.to_retry.contains(group) || wants_rounds(state, &stopper, *group))
            .collect()
    }

    /// Whether the stage has anything left to measure.
    pub fn has_work(&self, state: &RunState, stage: StageId) -> bool {
        state.has_search_to_go_on() || !self.unfinished(state, stage).is_empty()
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
        let wished_end = engine.controls.leave_stage();

        let end = match worked {
            Ok(end) => end,
            Err(StageError::Interrupted) => wished_end.unwrap_or(StageEnd::Aborted),
            Err(other) => return Err(other),
        };
        engine.emit(Event::StageEnded { stage, end })?;
        if end == StageEnd::Skipped {
            engine.emit(Event::StageSkipped {
                stage,
                reason: SKIPPED_BY_OPERATOR.to_owned(),
                cause: Some(SkipCause::Operator),
            })?;
        }

        engine.sync()?;
        let state = engine.state();
        // The end of the session writes them, and no gate comes before that.
        if engine.options.gateless && stage.number() == state.stages.len() {
            return Ok(end);
        }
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
        let is_repeated = !self.has_work(engine.state(), stage);
        let needed = self.setups.repeat_needed(engine, preparation, stage)?;

        let state = engine.state();
        let work = self.work_in(state, stage, is_repeated);
        let isolated = state.plan.stages[stage].isolated;
        let mut scope = Scope::open(engine, work.served_cells(state), isolated);
        for cell in scope.cells.iter().copied() {
            let inherited = match &engine.left_changed {
                Some(error) => Some(error.clone()),
                None => self.setups.inherited_error(state, cell, &needed),
            };
            if let Some(error) = inherited {
                scope.errors.insert(cell, error);
            }
        }

        let measured = self.set_up_and_measure(engine, gates, preparation, &work, &mut scope);

        // The cleanup runs whatever has failed, and its error is the one that is given.
        scope.close(engine)?;
        measured
    }

    fn work_in(&self, state: &RunState, stage: StageId, is_repeated: bool) -> Work {
        let mut groups = if is_repeated {
            state.groups_in(stage).collect()
        } else {
            self.unfinished(state, stage)
        };
        groups.retain(|group| is_declared(state, *group));

        Work {
            stage,
            groups,
            is_repeated,
            bisects: state.plan.bisection.is_some(),
        }
    }

    fn set_up_and_measure(
        &mut self,
        engine: &mut Engine,
        gates: &mut Gates,
        preparation: &Preparation,
        work: &Work,
        scope: &mut Scope,
    ) -> StageResult<StageEnd> {
        self.setups.set_up(engine, preparation, work.stage, scope)?;
        if let Some(end) = settle_after_setup(engine, gates, work.stage, scope)? {
            return Ok(end);
        }

        let mut services = Services::default();
        rehearsal::trace_services(engine, &mut services, &work.groups, &scope.errors)?;
        let stopper = Stopper::new(engine.state());
        for group in work.groups.iter().copied() {
            // A probe after the setup may have left the group no cell.
            if engine.state().planned_cells(group).next().is_none() {
                continue;
            }
            let attempt = Attempt {
                sets_aside: work.is_repeated,
                is_retry: self.to_retry.contains(&group),
            };
            group::begin(engine, group, attempt)?;
            self.to_retry.remove(&group);
            group::measure(engine, &mut services, &stopper, group, &scope.errors)?;
        }

        if work.bisects {
            bisection::search(engine, &mut services, &stopper, &scope.errors)?;
        }
        Ok(StageEnd::Finished)
    }
}

impl Work {
    /// The cells that the stage's setup is for.
    fn served_cells(&self, state: &RunState) -> Vec<CellId> {
        let cells_of = |group: GroupId| state.planned_cells(group);
        if !self.bisects {
            return self.groups.iter().copied().flat_map(cells_of).collect();
        }

        // A search needs the setup of its ends for as long as it goes on.
        state
            .groups_in(self.stage)
            .filter(|group| is_declared(state, *group))
            .flat_map(cells_of)
            .collect()
    }
}

/// Whether the group is one of the suite's own, and not one that a search has added.
fn is_declared(state: &RunState, group: GroupId) -> bool {
    !state.plan.groups[group].design.purpose.is_added_by_search()
}

/// Leaves no cell pending. New sizes change the matrix, so the operator sees it again and may end
/// the stage here.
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

    let plan = &engine.state().plan;
    let cells = plan
        .groups_in(stage)
        .flat_map(|group| plan.groups[group].cells.iter().copied())
        .collect();
    engine
        .planner
        .settle(cells, Moment::AfterSetup, &mut engine.launcher)?;

    for cell in scope.sound_cells() {
        let resolver = &engine.planner.resolver;
        if !resolver.plan.cells[cell].availability.is_pending() {
            continue;
        }
        if let Some(error) = last_obstacle(resolver, cell) {
            scope.errors.insert(cell, error);
        } else {
            engine.planner.plan_mut().cells[cell].availability = Availability::Ready;
        }
    }
    engine.record_plan()?;

    let has_new_sizes = lacked_sizes && !engine.resolver().lacks_sizes();
    if !has_new_sizes {
        return Ok(None);
    }
    match gates.ask(engine, Gate::Settled(stage))? {
        Decision::Skip => Ok(Some(StageEnd::Skipped)),
        Decision::Back => Ok(Some(StageEnd::Stopped)),
        _ => Ok(None),
    }
}

/// What keeps a cell from running that is still pending when nothing more will be learnt.
fn last_obstacle(resolver: &Resolver, cell: CellId) -> Option<CellError> {
    let target = resolver.plan.group_of(cell).target;
    for member in resolver.members_of(target) {
        if let Some(path) = resolver.missing_path(member) {
            let reason = format!("the target {path} does not exist, even after the setup");
            return Some(CellError::error(reason));
        }
    }

    let tool = &resolver.suite.tools[resolver.plan.cells[cell].tool];
    if tool.budget.is_some() && resolver.plan.targets[target].records.is_none() {
        let reason = "the size of the target is unknown, so it may not fit the tool's budget";
        return Some(CellError::unsupported(reason));
    }
    None
}
