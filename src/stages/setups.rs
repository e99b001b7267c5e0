//! The setups of stages, and which of them the host now shows.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::engine::Engine;
use super::error::{CellError, StageResult};
use super::planning::{CellSource, resources};
use super::preparation::Preparation;
use super::scope::Scope;
use crate::model::{CellId, RunState, StageId, TargetId};

/// Those in force, with the errors that they left.
#[derive(Default)]
pub struct Setups(BTreeMap<StageId, HashMap<CellId, CellError>>);

impl Setups {
    /// Gives the stages that this one needs, with their setups in force. Teardown undid those of an earlier session.
    pub fn repeat_needed(
        &mut self,
        engine: &mut Engine,
        preparation: &Preparation,
        stage: StageId,
    ) -> StageResult<BTreeSet<StageId>> {
        let stages = &engine.state().plan.stages;
        let mut needed = BTreeSet::new();
        let mut open = stages[stage].needs.clone();
        while let Some(next) = open.pop() {
            if needed.insert(next) {
                open.extend(&stages[next].needs);
            }
        }
        // The operator has gone back, past a setup that may have overwritten the earlier ones.
        if self.0.range(stage.next()..).next().is_some() {
            self.0.clear();
        }
        for earlier in needed.iter().copied() {
            if !self.0.contains_key(&earlier) {
                let state = engine.state();
                let mut scope = Scope::open(
                    engine,
                    state.planned_cells_in(earlier).collect(),
                    state.plan.stages[earlier].isolated,
                );
                let attempt = self.set_up(engine, preparation, earlier, &mut scope);
                scope.close(engine).and(attempt)?;
            }
        }
        Ok(needed)
    }

    /// A cell fails if the setup of a needed stage failed for the cells there that are most like it.
    pub fn inherited_error(
        &self,
        state: &RunState,
        cell: CellId,
        needed: &BTreeSet<StageId>,
    ) -> Option<CellError> {
        let plan = &state.plan;
        let likeness = |other: &CellId| {
            let is_on_same_target = plan.group_of(*other).target == plan.group_of(cell).target;
            (
                is_on_same_target,
                plan.cells[*other].tool == plan.cells[cell].tool,
            )
        };
        needed.iter().find_map(|earlier| {
            let errors = self.0.get(earlier).filter(|errors| !errors.is_empty())?;
            let closest = state
                .planned_cells_in(*earlier)
                .map(|other| likeness(&other))
                .max()?;
            let kin = state
                .planned_cells_in(*earlier)
                .filter(|other| likeness(other) == closest);
            let error = kin
                .map(|other| errors.get(&other))
                .collect::<Option<Vec<_>>>()?
                .remove(0);
            let reason = format!(
                "in the stage {}, which it needs, {}",
                plan.stages[*earlier].id, error.reason
            );
            Some(CellError {
                reason,
                ..error.clone()
            })
        })
    }

    pub fn set_up(
        &mut self,
        engine: &mut Engine,
        preparation: &Preparation,
        id: StageId,
        scope: &mut Scope,
    ) -> StageResult {
        self.0.split_off(&id);
        for cell in scope.sound_cells() {
            let broken = CellSource::of(&engine.resolver(), cell)
                .needed_tools()
                .find_map(|tool| preparation.broken.get(&tool));
            scope
                .errors
                .extend(broken.map(|error| (cell, error.clone())));
        }
        run_setups(engine, id, scope)?;
        // A setup for only the unfinished cells is not all that a later stage may need.
        if scope.cells.len() == engine.state().planned_cells_in(id).count() {
            self.0.insert(id, scope.errors.clone());
        }
        Ok(())
    }
}

fn run_setups(engine: &mut Engine, id: StageId, scope: &mut Scope) -> StageResult {
    for (target, cells) in engine.resolver().targets_of(&scope.sound_cells()) {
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
    let targets = resolver.targets_of(&cells);
    let batch = engine.undo.mark();
    for placed in resources::place(
        &resolver,
        &stage.touches,
        &Vec::from_iter(targets.keys().copied()),
    ) {
        let attempt = scope.save(engine, batch, &placed);
        scope.blame(
            placed
                .target
                .and_then(|target| targets.get(&target))
                .unwrap_or(&cells),
            attempt,
        )?;
    }
    scope.set_up(
        engine,
        &stage.id,
        [&stage.setup, &stage.cleanup],
        &stage.settings,
    )
}

fn make_target(engine: &mut Engine, scope: &Scope, target: TargetId) -> StageResult {
    let resolver = engine.resolver();
    let Some(declared) = resolver.declared_target(target) else {
        return Ok(());
    };
    let batch = engine.undo.mark();
    for placed in resources::place(&resolver, &declared.touches, &[target]) {
        scope.save(engine, batch, &placed)?;
    }
    let mut setup = declared.setup.iter();
    setup.try_for_each(|step| {
        engine.perform(
            "target setup",
            &resolver.target_command(step, target),
            step.time_limit(),
        )
    })
}
