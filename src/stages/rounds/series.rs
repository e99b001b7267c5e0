//! Has the launcher play several rounds by itself, where they are quick and there is nothing to do between their runs.

use std::time::Duration;

use super::round::Round;
use super::runner::CellRunner;
use super::runs;

use crate::model::{Event, GroupId, OkCodes, RunState, StoredPath};
use crate::runners::{Series, SeriesCell, SeriesRound, SeriesRun};
use crate::stages::engine::Engine;
use crate::stages::error::StageResult;
use crate::stages::services::Services;

/// The view, a pause and the look at the machine's noise wait for about this long.
const SPAN: Duration = Duration::from_millis(25);
/// All of a series is in the launcher's memory, which counts towards that of each command.
const MOST_RUNS: usize = 48;

/// How far a series has come.
pub struct Played {
    pub whole_rounds: u32,
    /// What is left of the round after those, if it was begun. Its first runner may have an early outcome.
    pub unfinished: Option<Round>,
}

/// Whether a run of the cell that ends well asks nothing of the engine but its sample.
fn is_plain(runner: &CellRunner) -> bool {
    let takes_zero_for_success = match &runner.source.settings.ok_codes {
        Some(OkCodes::Only(codes)) => codes.contains(&0),
        Some(OkCodes::Any) | None => true,
    };
    takes_zero_for_success && runner.source.is_plain() && !runner.job_varies()
}

pub fn is_quick(round: Duration) -> bool {
    round <= SPAN / 2
}

pub fn are_all_plain(runners: &[CellRunner]) -> bool {
    runners.iter().all(is_plain)
}

/// How many of the rounds that are sure to come fit in a series.
fn length_of(state: &RunState, group: GroupId, played: u32, runners: usize) -> u32 {
    let sure_rounds = state.wanted_rounds(group).saturating_sub(played);
    sure_rounds.min((MOST_RUNS / runners) as u32)
}

fn series_of(
    engine: &Engine,
    services: &Services,
    runners: &mut [CellRunner],
    rounds: &[Round],
) -> StageResult<Option<Series>> {
    let Some((journal, journal_length)) = engine.recorder.journal.open_end() else {
        return Ok(None);
    };
    let mut cells = Vec::new();
    for runner in runners.iter_mut() {
        let known = &engine.state().cells[runner.source.cell];
        cells.push(SeriesCell {
            id: runner.source.cell,
            job: runs::job_of_round(services, runner, rounds[0].number)?,
            programs: runner.program_paths().map(StoredPath::of).collect(),
            has_run_with_output: known.has_output,
            has_run_without_output: known.has_run_without_output,
            memory_floor: known.memory_floor,
        });
    }

    let in_series = |round: &Round| {
        let run_of = |cell: &usize| SeriesRun {
            cell: *cell,
            variables: runners[*cell].numbering(round.number),
        };
        SeriesRound {
            number: round.number,
            runs: round.order.iter().map(run_of).collect(),
        }
    };
    Ok(Some(Series {
        cells,
        rounds: rounds.iter().map(in_series).collect(),
        span: SPAN,
        journal: StoredPath::of(journal),
        journal_length,
        began_at: engine.recorder.running_time(),
    }))
}

/// Plays the next rounds as a series, if that is possible and of use.
pub fn play_next(
    engine: &mut Engine,
    services: &Services,
    runners: &mut [CellRunner],
    group: GroupId,
    played: u32,
) -> StageResult<Option<Played>> {
    let length = length_of(engine.state(), group, played, runners.len());
    if length < 2 {
        return Ok(None);
    }

    let numbers = played + 1..=played + length;
    let seed = engine.state().settings.seed;
    let mut rounds =
        Vec::from_iter(numbers.map(|number| Round::new(seed, group, number, runners.len())));
    let is_healthy =
        |runner: &CellRunner| engine.state().cells[runner.source.cell].failure.is_none();
    let healthy = Vec::from_iter(runners.iter().map(is_healthy));
    for round in &mut rounds {
        round.order.retain(|position| healthy[*position]);
    }
    let runs_of_round = rounds[0].order.len();

    let Some(series) = series_of(engine, services, runners, &rounds)? else {
        return Ok(None);
    };
    engine.emit(Event::Running {
        cell: runners[rounds[0].order[0]].source.cell,
        round: rounds[0].number,
    })?;
    // A run that hangs must not keep those before it off the disk.
    engine.recorder.journal.note_finished_round()?;
    let was_suspended = engine.controls.clock.watch_for_suspension();
    let last = engine.launcher.play(series);
    // What the launcher has recorded stands, even if it has died since.
    let recorded_runs = engine.recorder.catch_up()?;
    let last = last?;
    for (runner, _) in runners
        .iter()
        .zip(healthy)
        .filter(|(_, is_healthy)| *is_healthy)
    {
        runner.check_programs(engine)?;
    }

    let whole_rounds = recorded_runs / runs_of_round;
    let done_runs = recorded_runs % runs_of_round;
    let is_begun = done_runs > 0 || last.is_some() || recorded_runs == 0;
    let mut unfinished = rounds.into_iter().nth(whole_rounds).filter(|_| is_begun);
    if let Some(round) = &mut unfinished {
        round.order.drain(..done_runs);
        // After Ctrl-Z the machine is the operator's, so the run is made again.
        runners[round.order[0]].early_outcome = last.filter(|_| !was_suspended());
    }
    Ok(Some(Played {
        whole_rounds: whole_rounds as u32,
        unfinished,
    }))
}
