//! Draws the layout of a round from the run's seed, and links it off the clock.

use anyhow::Result;

use super::failure::layouts_failed;
use crate::model::{CellId, Event, FixedCause, FixedLayout, LinkObstacle, RunState};
use crate::stages::engine::Engine;
use crate::stages::error::{StageResult, caught};
use crate::stages::rounds::round::chance_in;
use crate::stages::rounds::runner::CellRunner;
use crate::stages::rounds::runs;
use crate::stages::services::Services;

/// Each kind of round has layouts of its own.
#[derive(Clone, Copy)]
pub enum Sequence {
    Timed = 1,
    UnderProfiler = 2,
    Spread = 3,
}

/// It depends on nothing else, so a resumed run has the layouts of an unbroken one. No two sides share one.
pub fn seed_of(state: &RunState, cell: CellId, sequence: Sequence, layout: usize) -> u64 {
    let of_sequence = state.settings.seed ^ ((sequence as u64) << 60);
    let mut chance = chance_in(of_sequence, state.plan.cells[cell].group, layout as u32);
    fastrand::Rng::with_seed(chance.u64(..) ^ u64::from(cell.0)).u64(..)
}

/// Has the cell's programs stand in the layout of this round, if it has layouts. The first round is 1.
pub fn enter(
    engine: &mut Engine,
    services: &mut Services,
    runner: &mut CellRunner,
    sequence: Sequence,
    round: u32,
) -> StageResult {
    link(engine, services, runner, sequence, round).map(drop)
}

/// Like [`enter`], and gives the seconds that it took.
pub fn link(
    engine: &mut Engine,
    services: &mut Services,
    runner: &mut CellRunner,
    sequence: Sequence,
    round: u32,
) -> StageResult<f64> {
    let cell = runner.source.cell;
    let Some(side) = &mut runner.layouts else {
        return Ok(0.0);
    };
    let state = engine.state();
    let layout = state.spacing_of(cell).layout_after(round as usize - 1);
    let seed = seed_of(state, cell, sequence, layout);
    if side
        .current
        .as_ref()
        .is_some_and(|current| current.seed() == seed)
    {
        return Ok(0.0);
    }

    let began = engine.controls.clock.now();
    let linked = side
        .relinker
        .link(seed, &mut engine.launcher)
        .and_then(|layout| {
            side.relinker.stand_in(&layout)?;
            side.current = Some(layout);
            Ok(())
        });
    of_linking(engine, linked)?;
    warm_up(engine, services, runner)?;
    note_time(engine, cell, began)
}

/// Where the command links for itself, its first run in a layout does that.
pub fn warm_up(
    engine: &mut Engine,
    services: &mut Services,
    runner: &mut CellRunner,
) -> StageResult {
    let side = runner.layouts.as_ref();
    if side.is_some_and(|side| side.relinker.needs_warm_up()) {
        // The run that follows fails too, and is looked into.
        let _ = caught(runs::untimed(engine, services, runner, None))?;
    }
    Ok(())
}

/// Records the time since `began` as spent on linking, and gives its seconds.
pub fn note_time(
    engine: &mut Engine,
    cell: CellId,
    began: std::time::Duration,
) -> StageResult<f64> {
    let seconds = engine.controls.clock.since(began).as_secs_f64();
    engine.emit(Event::Linked {
        group: engine.state().plan.cells[cell].group,
        milliseconds: (seconds * 1e3).round() as u64,
    })?;
    Ok(seconds)
}

/// A link that fails ends the layouts, unless the run is being stopped or the disk is full.
pub fn of_linking<T>(engine: &mut Engine, result: Result<T>) -> StageResult<T> {
    let obstacle = match result {
        Ok(value) => return Ok(value),
        Err(error) => error.downcast().unwrap_or(LinkObstacle::LinkFails),
    };
    engine.controls.check()?;
    engine.rule_out_shutdown_and_full_disk(true)?;
    layouts_failed(FixedLayout::because(FixedCause::Unlinkable(obstacle)))
}
