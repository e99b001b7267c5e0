//! The duets that end a round: each cell and its reference at once, on one CPU.

use std::collections::HashMap;

use anyhow::Context;

use super::cell::CellRunner;
use super::engine::{During, Engine};
use super::error::{StageError, StageResult, caught, cell_error};
use super::readings::FinishedRun;
use super::validity::{Occasion, judge};
use crate::analysis::Pairing;
use crate::model::{DUET_CPU, DUET_REFERENCE_CPU, Event, GroupId, Sample, Sink, StoredPath};
use crate::runners::{Job, Leftovers, Outcome, Output};

/// Adds the duets to the samples that the runners hold, and records those.
pub fn finish_round(
    engine: &mut Engine,
    group: GroupId,
    runners: &mut [CellRunner],
    order: &[usize],
    chance: &mut fastrand::Rng,
) -> StageResult {
    let references = Pairing::of(engine.state(), group).references;
    let positions =
        HashMap::<_, _>::from_iter(runners.iter().map(|runner| runner.source.cell).zip(0..));
    for own in order.iter().copied() {
        let Some(theirs) = references
            .get(&runners[own].source.cell)
            .map(|reference| positions[reference])
        else {
            continue;
        };
        let pair = runners
            .get_disjoint_mut([own, theirs])
            .context("a cell is its own reference")?;
        play(engine, pair, chance)?;
    }
    let mut samples = runners.iter_mut().filter_map(|runner| runner.held.take());
    samples.try_for_each(|sample| {
        engine.try_cell(sample.cell, During::Runs, |engine| {
            engine.emit(Event::Sample(sample))
        })
    })
}

fn are_healthy(engine: &Engine, pair: &[&mut CellRunner; 2]) -> bool {
    pair.iter()
        .all(|runner| engine.state().cells[runner.source.cell].failure.is_none())
}

/// The reference is the second of the pair.
fn play(
    engine: &mut Engine,
    mut pair: [&mut CellRunner; 2],
    chance: &mut fastrand::Rng,
) -> StageResult {
    let [cell, reference] = [0, 1].map(|side| pair[side].source.cell);
    let round = pair[0]
        .held
        .as_ref()
        .map(|sample| sample.round)
        .filter(|_| are_healthy(engine, &pair));
    let Some(round) = round else { return Ok(()) };
    engine.controls.check()?;
    engine.emit(Event::Running { cell, round })?;
    let is_swapped = chance.bool();
    if is_swapped {
        pair.reverse();
    }
    let was_suspended = engine.controls.clock.watch_for_suspension();
    let played = prepare_and_run(engine, &mut pair, round, chance.u32(..));
    let mut concluded = Ok(());
    for runner in &pair {
        let own = caught(runner.conclude(engine));
        let failed = own.and_then(|own| {
            own.or_else(|error| engine.fail(runner.source.cell, During::Runs, error))
        });
        concluded = concluded.and(failed);
    }
    let (Some(mut seconds), ()) = (played?, concluded?) else {
        return Ok(());
    };
    if is_swapped {
        pair.reverse();
        seconds.reverse();
    }
    if was_suspended() {
        return play(engine, pair, chance);
    }
    if !engine.state().cells[cell]
        .duet_references
        .contains(&reference)
    {
        engine.emit(Event::Paired { cell, reference })?;
    }
    let [own, theirs] = pair.map(|runner| runner.held.as_mut());
    if let Some((own, theirs)) = own.zip(theirs) {
        let times = [DUET_CPU, DUET_REFERENCE_CPU]
            .map(str::to_owned)
            .into_iter()
            .zip(seconds);
        own.extra.get_or_insert_default().metrics.extend(times);
        // Its first duet of the round stands for it, unless it gets one with a reference of its own.
        theirs
            .extra
            .get_or_insert_default()
            .metrics
            .entry(DUET_CPU.to_owned())
            .or_insert(seconds[1]);
    }
    Ok(())
}

/// Gives the CPU seconds of each, unless one has failed.
fn prepare_and_run(
    engine: &mut Engine,
    pair: &mut [&mut CellRunner; 2],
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
    let mut outcome = engine.launcher.run(job(pair, cpu))?;
    if outcome.was_cancelled() {
        return Err(StageError::Interrupted);
    }
    // A job that could not begin has only one end, for both.
    let mut parts = std::mem::take(&mut outcome.parts);
    parts.resize(2, outcome);
    let mut seconds = [0.0; 2];
    for ((runner, part), seconds) in pair.iter().zip(parts).zip(&mut seconds) {
        *seconds = part
            .usage
            .user
            .into_iter()
            .chain(part.usage.system)
            .map(|time| time.as_secs_f64())
            .sum();
        engine.try_cell(runner.source.cell, During::Runs, |engine| {
            check(engine, runner, part, round)
        })?;
    }
    Ok(are_healthy(engine, pair).then_some(seconds))
}

pub fn job(pair: &mut [&mut CellRunner; 2], cpu: u32) -> Job {
    let stdout = match [0, 1].map(|side| pair[side].source.settings.sink) {
        [Some(Sink::Null), Some(Sink::Null)] => Output::Null,
        [Some(Sink::File), Some(Sink::File)] => Output::File(StoredPath::of(
            pair[0].source.resolver.workspace().join("stdout"),
        )),
        _ => Output::Drain,
    };
    let [first, second] = pair.each_mut().map(|runner| runner.job(stdout.clone()));
    Job {
        commands: [first.commands, second.commands].concat(),
        inputs: [first.inputs, second.inputs].concat(),
        // Each has half of the CPU.
        timeout: first.timeout + second.timeout,
        leftovers: if first.leftovers == Leftovers::Named {
            first.leftovers
        } else {
            second.leftovers
        },
        one_cpu: Some(cpu),
        ..first
    }
}

fn check(engine: &mut Engine, runner: &CellRunner, outcome: Outcome, round: u32) -> StageResult {
    let ran = FinishedRun {
        outcome,
        output: None,
        interrupter: engine.controls.interrupter(),
    };
    let occasion = Occasion::Duet(round);
    let advice = "It ran well by itself, so the two may share a file, a lock or a port. Give each its own, or use no duet";
    let code = caught(judge(&ran, runner.source.settings, occasion))?.map_err(|mut error| {
        error.reason = format!("{}. {advice}", error.reason);
        error
    })?;
    // An accepted code may still mean that it gave up at once.
    let alone = runner
        .held
        .as_ref()
        .and_then(|Sample { extra, .. }| extra.as_ref()?.exit_code);
    if code != alone {
        let [code, alone] = [code, alone].map(Option::unwrap_or_default);
        return cell_error(format!(
            "exit {code} in {occasion}, after exit {alone}. {advice}"
        ));
    }
    runner.check_programs(engine)
}
