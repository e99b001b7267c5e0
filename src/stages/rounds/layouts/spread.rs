//! The runs after the rounds in which one side is timed in a few layouts, again and again. They cost no verdict.

use std::sync::Arc;

use anyhow::Context;

use super::entering::{Sequence, note_time, of_linking, seed_of, warm_up};
use super::failure::LayoutsFailed;
use crate::analysis::{Pairing, Spread, median, seconds_left_for_linking};
use crate::model::{CellId, Event, GroupId, LayoutReadings, Measure, RunState, WALL};
use crate::stages::engine::Engine;
use crate::stages::error::{StageError, StageResult, cell_error};
use crate::stages::rounds::duets;
use crate::stages::rounds::relinker::Layout;
use crate::stages::rounds::round::chance_in;
use crate::stages::rounds::runner::{CellRunner, UNTIMED};
use crate::stages::rounds::runs;
use crate::stages::services::Services;

/// The fewest passes may take this long, or half of the time of the rounds.
const MOST_SECONDS: f64 = 15.0;

/// Further passes are added within this time, or a quarter of that of the rounds.
const USUAL_SECONDS: f64 = 2.0;

/// Reads the last side of the group that has layouts, if there is time for that.
pub fn read(
    engine: &mut Engine,
    services: &mut Services,
    runners: &mut [CellRunner],
    group: GroupId,
) -> StageResult {
    let Some(position) = runners.iter().rposition(|runner| runner.layouts.is_some()) else {
        return Ok(());
    };
    let cell = runners[position].source.cell;
    let Some(passes) = affordable_passes(engine.state(), cell) else {
        return Ok(());
    };

    let name = engine.state().plan.cell_label(cell);
    engine.announce(format!("measuring how much layout moves {name}"))?;
    let mut study = Study {
        runners,
        position,
        partner: None,
    };
    if engine.state().plan.groups[group].design.has(Measure::Duets) {
        let Some(reference) = Pairing::of(engine.state(), group).reference_of(cell) else {
            return Ok(());
        };
        study.partner = Some(duets::positions_of(study.runners)[&reference]);
    }

    match study.play(engine, services, passes) {
        Ok(readings) => engine.emit(Event::LayoutsRead {
            cell,
            readings: Arc::new(readings),
        }),
        Err(StageError::Cell(_)) => Ok(()),
        Err(other) => LayoutsFailed::within(other).map(drop),
    }
}

/// There are none for a cell whose time is not what is judged, or that has no verdict to add to.
fn affordable_passes(state: &RunState, cell: CellId) -> Option<usize> {
    let id = state.plan.cells[cell].group;
    let group = &state.plan.groups[id];
    let progress = &state.groups[id];
    let is_sound = state.planned_cells(id).eq(state.healthy_cells(id));
    if !group.judged_metrics().next()?.is_duration()
        || group.design.purpose.is_added_by_search()
        || state.cells[cell].layout_readings.is_some()
        || state.is_out_of_time(id)
        || !is_sound
    {
        return None;
    }

    let rounds = state.whole_rounds(id) as usize;
    let sides = state.healthy_cells(id).count();
    let linking = progress.link_ms as f64 / 1e3;
    let one_link = linking / (state.layouts_in(cell, rounds)? * sides) as f64;
    if Spread::LAYOUTS as f64 * one_link > seconds_left_for_linking(state, id) {
        return None;
    }

    // Hooks take their time in these runs too.
    let measuring = (progress.rounds_ms as f64 / 1e3 - linking).max(0.0);
    let runs = rounds * sides * group.design.runs_in_a_round();
    let mut one_reading = median(state.cells[cell].series(WALL))?.max(measuring / runs as f64);
    if group.design.has(Measure::Duets) {
        one_reading *= 2.0;
    }
    let one_pass = (Spread::LAYOUTS + 1) as f64 * one_reading;

    let (fewest, most) = Spread::PASSES.into_inner();
    if fewest as f64 * one_pass > MOST_SECONDS.max(measuring / 2.0) {
        return None;
    }
    let passes = USUAL_SECONDS.max(measuring / 4.0) / one_pass;
    Some((passes as usize).clamp(fewest, most))
}

/// One side that is read in several layouts.
struct Study<'r, 'a> {
    runners: &'r mut [CellRunner<'a>],
    position: usize,
    /// With duets, each reading is against this runner, which keeps one layout throughout.
    partner: Option<usize>,
}

impl Study<'_, '_> {
    fn play(
        &mut self,
        engine: &mut Engine,
        services: &mut Services,
        passes: usize,
    ) -> StageResult<LayoutReadings> {
        let layouts = self.link_all(engine)?;
        let cell = self.runners[self.position].source.cell;
        let state = engine.state();
        let mut chance = chance_in(state.settings.seed, state.plan.cells[cell].group, UNTIMED);

        let mut readings = LayoutReadings::default();
        for _ in 0..passes {
            let mut order = Vec::from_iter(0..layouts.len());
            chance.shuffle(&mut order);
            let mut pass = vec![0.0; layouts.len()];
            for place in order {
                engine.rest()?;
                self.put_in_place(engine, layouts[place].as_ref())?;
                if readings.passes.is_empty() {
                    warm_up(engine, services, &mut self.runners[self.position])?;
                }
                pass[place] = self.take_reading(engine, services, &mut chance)?;
            }
            readings.passes.push(pass);
        }
        self.put_in_place(engine, None)?;
        Ok(readings)
    }

    /// The build as it came is first, and has no layout.
    fn link_all(&mut self, engine: &mut Engine) -> StageResult<Vec<Option<Layout>>> {
        let runner = &mut self.runners[self.position];
        let cell = runner.source.cell;
        let side = runner.layouts.as_mut().context("the side has no layouts")?;
        side.current = None;

        let began = engine.controls.clock.now();
        let mut layouts = vec![None];
        for number in 0..Spread::LAYOUTS {
            let seed = seed_of(engine.state(), cell, Sequence::Spread, number);
            let linked = side.relinker.link(seed, &mut engine.launcher);
            layouts.push(Some(of_linking(engine, linked)?));
        }
        note_time(engine, cell, began)?;
        Ok(layouts)
    }

    fn put_in_place(&mut self, engine: &mut Engine, layout: Option<&Layout>) -> StageResult {
        let side = self.runners[self.position].layouts.as_mut();
        let relinker = &mut side.context("the side has no layouts")?.relinker;
        let placed = match layout {
            Some(layout) => relinker.stand_in(layout),
            None => relinker.put_back(),
        };
        of_linking(engine, placed)
    }

    fn take_reading(
        &mut self,
        engine: &mut Engine,
        services: &mut Services,
        chance: &mut fastrand::Rng,
    ) -> StageResult<f64> {
        let Some(partner) = self.partner else {
            let runner = &mut self.runners[self.position];
            return runner.around(engine, services, UNTIMED, |runner, engine, services| {
                let ran = runs::between_hooks(engine, services, runner, None, |_| {})?;
                Ok(ran.finished.outcome.wall.as_secs_f64())
            });
        };

        let pair = self.runners.get_disjoint_mut([self.position, partner]);
        let pair = pair.context("a cell is its own reference")?;
        let [own, theirs] = duets::untimed(engine, services, pair, chance)?;
        if theirs <= 0.0 {
            return cell_error("its reference took no time".to_owned());
        }
        Ok(own / theirs)
    }
}
