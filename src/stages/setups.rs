//! The setups of stages, and which of them the host now shows.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::engine::Engine;
use super::error::{CellError, StageResult};
use super::planning::{CellSource, resources};
use super::preparation::Preparation;
use super::scope::{OwnSteps, Scope};
use crate::model::{CellId, Plan, RunState, StageId, TargetId};

/// The setups that have run in this session, and that no later one may have overwritten.
#[derive(Default)]
pub struct Setups {
    /// For each of their stages, the errors that the setup has left.
    in_force: BTreeMap<StageId, HashMap<CellId, CellError>>,
}

/// How much two cells are alike. The same target counts for more than the same tool.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    has_same_target: bool,
    has_same_tool: bool,
}

impl Likeness {
    fn of(plan: &Plan, cell: CellId, other: CellId) -> Self {
        Self {
            has_same_target: plan.group_of(other).target == plan.group_of(cell).target,
            has_same_tool: plan.cells[other].tool == plan.cells[cell].tool,
        }
    }
}

impl Setups {
    /// Gives the stages that this one needs, with their setups in force. Teardown undid those of an
    /// earlier session.
    pub fn repeat_needed(
        &mut self,
        engine: &mut Engine,
        preparation: &Preparation,
        stage: StageId,
    ) -> StageResult<BTreeSet<StageId>> {
        let needed = needed_stages(&engine.state().plan, stage);

        // The operator has gone back, past a setup that may have overwritten the earlier ones.
        if self.in_force.range(stage.next()..).next().is_some() {
            self.in_force.clear();
        }

        for earlier in needed.iter().copied() {
            if self.in_force.contains_key(&earlier) {
                continue;
            }
            let state = engine.state();
            let cells = state.planned_cells_in(earlier).collect();
            let mut scope = Scope::open(engine, cells, state.plan.stages[earlier].isolated);
            let attempt = self.set_up(engine, preparation, earlier, &mut scope);

            // The cleanup runs whatever has failed, and its error is the one that is given.
            scope.close(engine)?;
            attempt?;
        }
        Ok(needed)
    }

    /// The error that a cell takes over from the first of the needed stages that has one for it.
    pub fn inherited_error(
        &self,
        state: &RunState,
        cell: CellId,
        needed: &BTreeSet<StageId>,
    ) -> Option<CellError> {
        for earlier in needed.iter().copied() {
            if let Some(error) = self.error_of_likest_cells(state, earlier, cell) {
                let id = &state.plan.stages[earlier].id;
                let reason = format!("in the stage {id}, which it needs, {}", error.reason);
                return Some(CellError {
                    reason,
                    ..error.clone()
                });
            }
        }
        None
    }

    /// The first error of the stage's cells that are most like this one, if the setup failed for
    /// all of them.
    fn error_of_likest_cells(
        &self,
        state: &RunState,
        stage: StageId,
        cell: CellId,
    ) -> Option<&CellError> {
        let errors = self.in_force.get(&stage)?;
        if errors.is_empty() {
            return None;
        }

        let likeness = |other: CellId| Likeness::of(&state.plan, cell, other);
        let greatest = state.planned_cells_in(stage).map(likeness).max()?;

        let mut first_error = None;
        for other in state.planned_cells_in(stage) {
            if likeness(other) == greatest {
                let error = errors.get(&other)?;
                first_error.get_or_insert(error);
            }
        }
        first_error
    }

    /// Runs all that comes before the groups of a stage, for the cells of the scope.
    pub fn set_up(
        &mut self,
        engine: &mut Engine,
        preparation: &Preparation,
        id: StageId,
        scope: &mut Scope,
    ) -> StageResult {
        // This setup may overwrite what it did before, and what those of later stages did.
        self.in_force.split_off(&id);

        for cell in scope.sound_cells() {
            let mut tools = CellSource::of(&engine.planner.resolver, cell).needed_tools();
            if let Some(error) = tools.find_map(|tool| preparation.broken.get(&tool)) {
                scope.errors.insert(cell, error.clone());
            }
        }
        run_setups(engine, id, scope)?;

        // A setup for only the unfinished cells is not all that a later stage may need.
        if scope.cells.len() == engine.state().planned_cells_in(id).count() {
            self.in_force.insert(id, scope.errors.clone());
        }
        Ok(())
    }
}

/// The stages that this one needs, and all that those need in turn.
fn needed_stages(plan: &Plan, stage: StageId) -> BTreeSet<StageId> {
    let mut needed = BTreeSet::new();
    let mut open = plan.stages[stage].needs.clone();
    while let Some(next) = open.pop() {
        if needed.insert(next) {
            open.extend(&plan.stages[next].needs);
        }
    }
    needed
}

/// Makes the targets, saves the stage's resources, and runs its own setup.
fn run_setups(engine: &mut Engine, id: StageId, scope: &mut Scope) -> StageResult {
    let cells_by_target = engine.resolver().targets_of(&scope.sound_cells());
    for (target, cells) in cells_by_target {
        let attempt = make_target(engine, scope, target);
        scope.blame(&cells, attempt)?;
    }

    // Probes of the scratch folder wait until the stage's setup has run.
    engine.settle()?;
    scope.cells.retain(|cell| engine.state().is_planned(*cell));
    let cells = scope.sound_cells();
    if cells.is_empty() {
        return Ok(());
    }

    let resolver = engine.resolver();
    let stage = &resolver.suite.stages[id];
    let cells_by_target = resolver.targets_of(&cells);
    let targets: Vec<TargetId> = cells_by_target.keys().copied().collect();

    let batch = engine.undo.mark();
    for placed in resources::place(&resolver, &stage.touches, &targets) {
        let attempt = scope.save(engine, batch, &placed);
        let on_its_target = placed
            .target
            .and_then(|target| cells_by_target.get(&target));
        scope.blame(on_its_target.unwrap_or(&cells), attempt)?;
    }

    scope.set_up(engine, OwnSteps::of_stage(stage))
}

/// Saves the resources of a target that the suite declares, and runs its setup.
fn make_target(engine: &mut Engine, scope: &Scope, target: TargetId) -> StageResult {
    let resolver = engine.resolver();
    let Some(declared) = resolver.declared_target(target) else {
        return Ok(());
    };

    let batch = engine.undo.mark();
    for placed in resources::place(&resolver, &declared.touches, &[target]) {
        scope.save(engine, batch, &placed)?;
    }

    for step in &declared.setup {
        let command = resolver.target_command(step, target);
        engine.perform("target setup", &command, step.time_limit())?;
    }
    Ok(())
}
