//! One group: its warm-up and its shuffled rounds.

use std::collections::HashMap;

use super::cell::CellRunner;
use super::engine::{During, Engine};
use super::error::{CellError, StageResult};
use super::planning::CellSource;
use super::scope::Scope;
use super::services::Services;
use super::{duet, outputs, profile, programs};
use crate::analysis::{Stopper, cells_to_profile};
use crate::model::{CellId, Event, GroupId, RunState, Status};

/// The chance in a round depends on nothing but these, so a resumed run has the order of an unbroken one.
fn chance_in(seed: u64, group: GroupId, round: u32) -> fastrand::Rng {
    let stir = |seed: u64, value: u64| fastrand::Rng::with_seed(seed).u64(..) ^ value;
    fastrand::Rng::with_seed(stir(stir(stir(seed, group.0.into()), round.into()), 0))
}

fn shuffled(cells: usize, chance: &mut fastrand::Rng) -> Vec<usize> {
    let mut order = Vec::from_iter(0..cells);
    chance.shuffle(&mut order);
    order
}

pub struct Attempt {
    /// The operator wants the stage measured again.
    pub sets_aside: bool,
    /// It had an error when the session began.
    pub is_retry: bool,
}

/// Whether it lacks timed rounds, or rounds under the profiler.
pub fn wants_rounds(state: &RunState, stopper: &Stopper, group: GroupId) -> bool {
    !state.is_measured(group)
        || stopper.watch(group)(state)
        || !cells_to_profile(state, group).is_empty()
}

/// Decides which of the group's rounds are kept.
pub fn begin(
    engine: &mut Engine,
    group: GroupId,
    Attempt {
        sets_aside,
        is_retry,
    }: Attempt,
) -> StageResult {
    engine.controls.check()?;
    let sets_aside = sets_aside || programs::are_rebuilt(engine, group);
    let state = engine.state();
    let goes_on = |cell: &CellId| {
        state.cells[*cell]
            .failure
            .as_ref()
            .is_none_or(|failure| failure.in_setup)
    };
    let (going_on, ended): (Vec<_>, Vec<_>) = state.planned_cells(group).partition(goes_on);
    let rounds = || {
        going_on
            .iter()
            .map(|cell| state.cells[*cell].rounds() as u32)
    };
    let whole = rounds().min().unwrap_or(0);
    // A cell that joins later has no rounds to pair with the others' earlier ones.
    let is_uneven = rounds().any(|own| own > whole + 1) && (whole == 0 || !is_retry);
    let is_spoilt = whole == 0
        || ended
            .iter()
            .any(|cell| state.status(*cell) == Status::Error);
    let new_attempt = sets_aside || is_uneven || (is_retry && is_spoilt);
    engine.emit(Event::GroupStarted {
        group,
        kept_rounds: if new_attempt { 0 } else { whole },
        new_attempt,
    })
}

/// `errors` are those that the stage's setup left.
pub fn measure(
    engine: &mut Engine,
    services: &mut Services,
    stopper: &Stopper,
    group: GroupId,
    errors: &HashMap<CellId, CellError>,
) -> StageResult {
    let resolver = engine.resolver();
    let sources = Vec::from_iter(
        engine
            .state()
            .planned_cells(group)
            .map(|cell| CellSource::of(&resolver, cell)),
    );
    for source in sources.iter().copied() {
        if let Some(error) = errors.get(&source.cell) {
            engine.fail(source.cell, During::Setup, error.clone())?;
        } else if let Some(service) = source.service().filter(|service| !service.exclusive) {
            engine.try_cell(source.cell, During::Setup, |engine| {
                services.start(engine, source, service)
            })?;
        }
    }
    let mut scope = Scope::open(engine, engine.state().healthy_cells(group).collect(), false);
    let measured = set_up(engine, &mut scope, &sources)
        .and_then(|()| run_rounds(engine, services, stopper, group, &sources));
    scope.close(engine).and(measured)?;
    engine.emit(Event::GroupFinished { group })
}

fn set_up(engine: &mut Engine, scope: &mut Scope, sources: &[CellSource]) -> StageResult {
    let case = sources[0].case;
    scope.set_up(
        engine,
        &case.id,
        [&case.setup, &case.cleanup],
        &case.settings,
    )?;
    for source in sources {
        let error = scope.errors.remove(&source.cell);
        error.map_or(Ok(()), |error| {
            engine.fail(source.cell, During::Setup, error)
        })?;
        engine.try_cell(source.cell, During::Setup, |engine| {
            programs::hash_after_setup(engine, *source)
        })?;
    }
    Ok(())
}

fn warm_up(
    engine: &mut Engine,
    services: &mut Services,
    group: GroupId,
    runners: &mut [CellRunner],
) -> StageResult {
    let is_listed = runners
        .iter()
        .any(|runner| outputs::needs_rows(runner.source.settings));
    if is_listed {
        outputs::list(engine, services, group, runners)?;
    }
    for _ in u32::from(is_listed)..engine.state().plan.groups[group].warmup {
        engine.rest()?;
        for runner in runners.iter_mut() {
            engine.try_cell(runner.source.cell, During::Runs, |engine| {
                runner.run(engine, services, 0, None)
            })?;
        }
    }
    Ok(())
}

fn run_rounds(
    engine: &mut Engine,
    services: &mut Services,
    stopper: &Stopper,
    group: GroupId,
    sources: &[CellSource],
) -> StageResult {
    let mut runners = CellRunner::for_each_of(sources);
    let seed = engine.state().settings.seed;
    let wants_more = stopper.watch(group);
    let mut round = engine.state().whole_rounds(group);
    let is_due =
        |state: &RunState, round: u32| round < state.wanted_rounds(group) || wants_more(state);
    // A failure there must not cost a finished group its verdicts, when it only lacks a profile.
    if is_due(engine.state(), round) || !engine.state().groups[group].has_finished {
        warm_up(engine, services, group, &mut runners)?;
    }
    let mut latest_round = None;
    while engine.state().healthy_cells(group).next().is_some() && is_due(engine.state(), round) {
        engine.rest()?;
        round += 1;
        let mut chance = chance_in(seed, group, round);
        let order = shuffled(runners.len(), &mut chance);
        engine.play_round(&mut latest_round, |engine| {
            for position in order.iter().copied() {
                let runner = &mut runners[position];
                engine.try_cell(runner.source.cell, During::Runs, |engine| {
                    runner.run(engine, services, round, None)
                })?;
            }
            if engine.state().plan.groups[group].has_duets() {
                duet::finish_round(engine, group, &mut runners, &order, &mut chance)?;
            }
            Ok(())
        })?;
    }
    let chance = |round| chance_in(!seed, group, round);
    profile::run_rounds(engine, services, group, &mut runners, chance)?;
    // Hooks may put another program in place for each cell, which only the look after its own run can judge.
    if !runners.iter().any(CellRunner::has_hooks) {
        runners
            .iter()
            .try_for_each(|runner| runner.check_programs(engine))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order_of(seed: u64, group: GroupId, round: u32, cells: usize) -> Vec<usize> {
        shuffled(cells, &mut chance_in(seed, group, round))
    }

    #[test]
    fn each_order_is_about_as_likely_as_any_other() {
        for seed in 0..4 {
            let mut counts: HashMap<Vec<usize>, u32> = HashMap::new();
            (1..=6000).for_each(|round| {
                *counts
                    .entry(order_of(seed, GroupId(0), round, 3))
                    .or_default() += 1
            });
            assert_eq!(counts.len(), 6);
            assert!(
                counts.values().all(|count| (880..1120).contains(count)),
                "{counts:?}"
            );
        }
    }

    #[test]
    fn the_seed_and_the_group_both_change_the_order() {
        let orders = |seed, group| {
            Vec::from_iter((1..=20).map(|round| order_of(seed, GroupId(group), round, 4)))
        };
        assert_ne!(orders(1, 0), orders(2, 0));
        assert_ne!(orders(1, 0), orders(1, 1));
    }
}
