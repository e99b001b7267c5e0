//! The duets that end a round: each cell and its reference at once, on one CPU.

use std::collections::HashMap;

use anyhow::Context;

use super::round::Round;
use super::runner::{CellRunner, UNTIMED};
use crate::analysis::Pairing;
use crate::model::{CellId, DUET_CPU, DUET_REFERENCE_CPU, Event, Sink, StoredPath};
use crate::runners::{Job, Leftovers, Outcome, Output};
use crate::stages::engine::{During, Engine};
use crate::stages::error::{StageError, StageResult, caught, cell_error};
use crate::stages::readings::FinishedRun;
use crate::stages::services::Services;
use crate::stages::validity::{Occasion, judge};

const ADVICE: &str = "It ran well by itself, so the two may share a file, a lock or a port. Give each its own, or use no duet";

/// Two runners that run at once.
pub type Pair<'r, 'a> = [&'r mut CellRunner<'a>; 2];

/// Gives each cell a duet with its reference, and adds the times to the samples that the runners hold.
pub fn play_all(engine: &mut Engine, runners: &mut [CellRunner], round: &mut Round) -> StageResult {
    let pairing = Pairing::of(engine.state(), round.group);
    let positions = positions_of(runners);

    for own in round.order.iter().copied() {
        let Some(reference) = pairing.reference_of(runners[own].source.cell) else {
            continue;
        };
        let pair = runners
            .get_disjoint_mut([own, positions[&reference]])
            .context("a cell is its own reference")?;
        play(engine, pair, round.number, &mut round.chance)?;
    }
    Ok(())
}

/// The position of each cell among the runners.
pub fn positions_of(runners: &[CellRunner]) -> HashMap<CellId, usize> {
    runners
        .iter()
        .enumerate()
        .map(|(position, runner)| (runner.source.cell, position))
        .collect()
}

fn are_healthy(engine: &Engine, pair: &Pair) -> bool {
    pair.iter()
        .all(|runner| engine.state().cells[runner.source.cell].failure.is_none())
}

/// The reference is the second of the pair.
fn play(
    engine: &mut Engine,
    mut pair: Pair,
    round: u32,
    chance: &mut fastrand::Rng,
) -> StageResult {
    while pair[0].held.is_some() && are_healthy(engine, &pair) {
        engine.controls.check()?;
        engine.emit(Event::Running {
            cell: pair[0].source.cell,
            round,
        })?;

        let is_swapped = chance.bool();
        if is_swapped {
            pair.reverse();
        }

        let was_suspended = engine.controls.clock.watch_for_suspension();
        let played = prepare_and_run(engine, &mut pair, round, chance.u32(..));
        let concluded = conclude(engine, &pair);
        let seconds = played?;
        concluded?;

        let Some(mut seconds) = seconds else {
            break;
        };
        if is_swapped {
            pair.reverse();
            seconds.reverse();
        }
        // After Ctrl-Z the machine is the operator's, so the duet is played again.
        if !was_suspended() {
            return add_to_samples(engine, pair, seconds);
        }
    }
    Ok(())
}

/// A duet off the clock, whose failure is left to the caller. Gives the CPU seconds of each.
pub fn untimed(
    engine: &mut Engine,
    services: &mut Services,
    mut pair: Pair,
    chance: &mut fastrand::Rng,
) -> StageResult<[f64; 2]> {
    let is_swapped = chance.bool();
    if is_swapped {
        pair.reverse();
    }

    let [first, second] = pair;
    let mut seconds = first.around(engine, services, UNTIMED, |first, engine, services| {
        second.around(engine, services, UNTIMED, |second, engine, _| {
            let mut pair = [first, second];
            let parts = parts_of(engine.launcher.run(job(&mut pair, chance.u32(..)))?);
            let seconds = parts.each_ref().map(cpu_seconds);
            for (runner, outcome) in pair.iter().zip(parts) {
                let ran = FinishedRun {
                    outcome,
                    output: None,
                    interrupter: engine.controls.interrupter(),
                };
                judge(&ran, runner.source.settings, Occasion::Duet(UNTIMED))?;
            }
            Ok(seconds)
        })
    })?;
    if is_swapped {
        seconds.reverse();
    }
    Ok(seconds)
}

/// Runs the closing hooks of both sides, whatever has failed, and gives the first error that is not a cell's own.
fn conclude(engine: &mut Engine, pair: &Pair) -> StageResult {
    let mut conclude_one = |runner: &CellRunner| match caught(runner.conclude(engine))? {
        Ok(()) => Ok(()),
        Err(error) => engine.fail(runner.source.cell, During::Runs, error),
    };
    let first = conclude_one(pair[0]);
    let second = conclude_one(pair[1]);
    first.and(second)
}

fn add_to_samples(
    engine: &mut Engine,
    [own, theirs]: Pair,
    [own_seconds, their_seconds]: [f64; 2],
) -> StageResult {
    let cell = own.source.cell;
    let reference = theirs.source.cell;
    if !engine.state().cells[cell]
        .duet_references
        .contains(&reference)
    {
        engine.emit(Event::Paired { cell, reference })?;
    }

    let (Some(own), Some(theirs)) = (&mut own.held, &mut theirs.held) else {
        return Ok(());
    };
    let metrics = &mut own.extra.get_or_insert_default().metrics;
    metrics.insert(DUET_CPU.to_owned(), own_seconds);
    metrics.insert(DUET_REFERENCE_CPU.to_owned(), their_seconds);

    // A reference's first duet of the round stands for it, unless it gets one with a reference of its own.
    let their_metrics = &mut theirs.extra.get_or_insert_default().metrics;
    their_metrics
        .entry(DUET_CPU.to_owned())
        .or_insert(their_seconds);
    Ok(())
}

/// Gives the CPU seconds of each, unless one has failed.
fn prepare_and_run(
    engine: &mut Engine,
    pair: &mut Pair,
    round: u32,
    cpu: u32,
) -> StageResult<Option<[f64; 2]>> {
    for runner in pair.iter() {
        engine.try_cell(runner.source.cell, During::Runs, |engine| {
            runner.prepare(engine)
        })?;
    }
    if !are_healthy(engine, pair) {
        return Ok(None);
    }

    let outcome = engine.launcher.run(job(pair, cpu))?;
    if outcome.was_cancelled() {
        return Err(StageError::Interrupted);
    }

    let parts = parts_of(outcome);
    let seconds = parts.each_ref().map(cpu_seconds);
    for (runner, part) in pair.iter().zip(parts) {
        engine.try_cell(runner.source.cell, During::Runs, |engine| {
            check(engine, runner, part, round)
        })?;
    }
    Ok(are_healthy(engine, pair).then_some(seconds))
}

/// How each of the two commands ended. A job that could not begin has only one end, for both.
pub fn parts_of(mut outcome: Outcome) -> [Outcome; 2] {
    let mut parts = std::mem::take(&mut outcome.parts).into_iter();
    std::array::from_fn(|_| parts.next().unwrap_or_else(|| outcome.clone()))
}

fn cpu_seconds(outcome: &Outcome) -> f64 {
    let times = [outcome.usage.user, outcome.usage.system];
    times
        .into_iter()
        .flatten()
        .map(|time| time.as_secs_f64())
        .sum()
}

/// The job that runs both commands at once. `cpu` is any number, from which the launcher picks the CPU.
pub fn job([first, second]: &mut Pair, cpu: u32) -> Job {
    let stdout = match (first.source.settings.sink, second.source.settings.sink) {
        (Some(Sink::Null), Some(Sink::Null)) => Output::Null,
        (Some(Sink::File), Some(Sink::File)) => Output::File(StoredPath::of(
            first.source.resolver.workspace().join("stdout"),
        )),
        _ => Output::Drain,
    };

    let mut job = first.job(stdout.clone());
    let other = second.job(stdout);
    job.commands.extend(other.commands);
    job.inputs.extend(other.inputs);
    // Each has half of the CPU.
    job.timeout += other.timeout;
    if job.leftovers != Leftovers::Named {
        job.leftovers = other.leftovers;
    }
    job.one_cpu = Some(cpu);
    job
}

/// Fails the cell unless its part of a duet ended as its run alone did.
fn check(engine: &mut Engine, runner: &CellRunner, outcome: Outcome, round: u32) -> StageResult {
    let ran = FinishedRun {
        outcome,
        output: None,
        interrupter: engine.controls.interrupter(),
    };
    let occasion = Occasion::Duet(round);

    let code = match caught(judge(&ran, runner.source.settings, occasion))? {
        Ok(code) => code,
        Err(mut error) => {
            error.reason = format!("{}. {ADVICE}", error.reason);
            return Err(error.into());
        }
    };

    // An accepted code may still mean that it gave up at once.
    let code_alone = runner
        .held
        .as_ref()
        .and_then(|sample| sample.extra.as_ref()?.exit_code);
    if code != code_alone {
        let code = code.unwrap_or(0);
        let code_alone = code_alone.unwrap_or(0);
        return cell_error(format!(
            "exit {code} in {occasion}, after exit {code_alone}. {ADVICE}"
        ));
    }
    runner.check_programs(engine)
}
