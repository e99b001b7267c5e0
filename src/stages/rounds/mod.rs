//! Plays the warm-up and the shuffled rounds of a group, and gives each measure of its design its turn.
//!
//! Each kind of round has a file here that runs it.

mod duets;
mod functions;
mod memory;
mod outputs;
mod proof;
mod round;
mod runner;
mod runs;
mod tracing;

pub use self::proof::rehearse;

use self::round::Round;
use self::runner::CellRunner;
use crate::analysis::{Stopper, cells_lacking_function_times};
use crate::model::{Design, Event, GroupId, Measure, RunState, Sample};
use crate::stages::engine::{During, Engine};
use crate::stages::error::StageResult;
use crate::stages::named_files;
use crate::stages::planning::CellSource;
use crate::stages::services::Services;

/// When the work of a measure is done, beside the plain runs.
enum Turn {
    /// Before the warm-up, in every session that has timed rounds to play.
    BeforeFirstRound(WholeGroup),
    /// Before each timed run of a cell. What it reads goes into that run's sample.
    BeforeEachRun(BeforeRun),
    /// Once every cell has had its timed run. It adds to their samples, which are held back until then.
    EndOfRound(EndRound),
    /// Once the timed rounds are over, in rounds of its own.
    AfterLastRound {
        is_due: fn(&RunState, GroupId) -> bool,
        play: WholeGroup,
    },
}

type BeforeRun = fn(&mut Engine, &mut Services, &mut CellRunner) -> StageResult<runs::Gauged>;
type EndRound = fn(&mut Engine, &mut Services, &mut [CellRunner], &mut Round) -> StageResult;
type WholeGroup = fn(&mut Engine, &mut Services, &mut [CellRunner], GroupId) -> StageResult;

fn turn_of(measure: Measure) -> Option<Turn> {
    match measure {
        // Every round has its plain runs, and only this version's planner designs what is run.
        Measure::Runs | Measure::Unknown => None,
        // The plain runs read that themselves, as gauges.
        Measure::Waiting => None,
        Measure::Proof => Some(Turn::BeforeFirstRound(proof::prove_all)),
        Measure::Memory => Some(Turn::BeforeEachRun(memory::sample)),
        // A tool with a service is refused a duet.
        Measure::Duets => Some(Turn::EndOfRound(|engine, _, runners, round| {
            duets::play_all(engine, runners, round)
        })),
        Measure::Functions => Some(Turn::AfterLastRound {
            is_due: |state, group| !cells_lacking_function_times(state, group).is_empty(),
            play: functions::play_all,
        }),
    }
}

fn turns_of(design: &Design) -> Vec<Turn> {
    design
        .measures
        .iter()
        .copied()
        .filter_map(turn_of)
        .collect()
}

/// Whether the group lacks rounds of any kind.
pub fn wants_rounds(state: &RunState, stopper: &Stopper, group: GroupId) -> bool {
    if !state.is_measured(group) || stopper.watch(group)(state) {
        return true;
    }
    let turns = turns_of(&state.plan.groups[group].design);
    turns.iter().any(|turn| match turn {
        Turn::AfterLastRound { is_due, .. } => is_due(state, group),
        Turn::BeforeFirstRound(_) => proof::lacks_traced_run(state, group),
        Turn::BeforeEachRun(_) | Turn::EndOfRound(_) => false,
    })
}

/// Plays all the rounds that the group lacks. `sources` are those of its planned cells.
pub fn run_rounds(
    engine: &mut Engine,
    services: &mut Services,
    stopper: &Stopper,
    group: GroupId,
    sources: &[CellSource],
) -> StageResult {
    let turns = turns_of(&engine.state().plan.groups[group].design);
    let holds_samples = turns.iter().any(|turn| matches!(turn, Turn::EndOfRound(_)));
    let mut runners = CellRunner::for_each_of(sources, holds_samples);

    let wants_another_round = stopper.watch(group);
    let is_due = |state: &RunState, played: u32| {
        played < state.wanted_rounds(group) || wants_another_round(state)
    };
    let mut played = engine.state().whole_rounds(group);

    // A failure in the warm-up must not cost a finished group its verdicts, when it lacks no timed round.
    let needs_warm_up =
        is_due(engine.state(), played) || !engine.state().groups[group].has_finished;
    if needs_warm_up || proof::lacks_traced_run(engine.state(), group) {
        for turn in &turns {
            if let Turn::BeforeFirstRound(play) = turn {
                play(engine, services, &mut runners, group)?;
            }
        }
    }
    if needs_warm_up {
        warm_up(engine, services, &mut runners, group)?;
    }

    let seed = engine.state().settings.seed;
    let first_of_session = played + 1;
    let mut latest_duration = None;
    while engine.state().healthy_cells(group).next().is_some() && is_due(engine.state(), played) {
        engine.rest()?;
        played += 1;
        let round = Round::new(seed, group, played, runners.len());
        engine.play_round(&mut latest_duration, |engine| {
            play(engine, services, &mut runners, &turns, round)
        })?;
        if played == first_of_session {
            named_files::note(engine, group, sources)?;
        }
    }

    for turn in &turns {
        if let Turn::AfterLastRound { play, .. } = turn {
            play(engine, services, &mut runners, group)?;
        }
    }

    // Hooks may put another program in place for each cell, which only the look after its own run can judge.
    if !runners.iter().any(CellRunner::has_hooks) {
        for runner in &runners {
            runner.check_programs(engine)?;
        }
    }
    Ok(())
}

fn warm_up(
    engine: &mut Engine,
    services: &mut Services,
    runners: &mut [CellRunner],
    group: GroupId,
) -> StageResult {
    let mut runs_left = engine.state().plan.groups[group].warmup;

    if runners
        .iter()
        .any(|runner| outputs::needs_rows(runner.source.settings))
    {
        outputs::list(engine, services, group, runners)?;
        runs_left = runs_left.saturating_sub(1);
    }

    for _ in 0..runs_left {
        engine.rest()?;
        for runner in runners.iter_mut() {
            engine.try_cell(runner.source.cell, During::Runs, |engine| {
                runs::untimed(engine, services, runner, None)
            })?;
        }
    }
    Ok(())
}

fn play(
    engine: &mut Engine,
    services: &mut Services,
    runners: &mut [CellRunner],
    turns: &[Turn],
    mut round: Round,
) -> StageResult {
    for position in round.order.iter().copied() {
        let runner = &mut runners[position];
        engine.try_cell(runner.source.cell, During::Runs, |engine| {
            let mut gauged = runs::Gauged::new();
            for turn in turns {
                if let Turn::BeforeEachRun(read) = turn {
                    gauged.extend(read(engine, services, runner)?);
                }
            }
            runs::timed(engine, services, runner, round.number, &gauged)
        })?;
    }

    for turn in turns {
        if let Turn::EndOfRound(finish) = turn {
            finish(engine, services, runners, &mut round)?;
        }
    }

    // The order of the samples tells who ran before whom.
    for position in round.order {
        if let Some(sample @ Sample { cell, .. }) = runners[position].held.take() {
            engine.try_cell(cell, During::Runs, |engine| {
                engine.emit(Event::Sample(sample))
            })?;
        }
    }
    Ok(())
}
