//! Plays the warm-up and the shuffled rounds of a group, and gives each measure of its design its turn.
//!
//! Each kind of round has a file here that runs it.

mod duets;
mod layouts;
mod memory;
mod narrowing;
mod outputs;
mod proof;
mod relinker;
mod round;
mod runner;
mod runs;
mod series;
mod side_layouts;
mod tracing;
mod why;

pub use self::layouts::LayoutsFailed;
pub use self::proof::rehearse;

use std::time::Duration;

use self::round::Round;
use self::runner::CellRunner;
use crate::analysis::{Stopper, open_inquiries};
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
    /// After the warm-up, in every session that has traced its sides.
    AfterWarmUp(WholeGroup),
    /// Before the first run of each round.
    StartOfRound(InRound),
    /// Before each timed run of a cell. What it reads goes into that run's sample.
    BeforeEachRun(BeforeRun),
    /// Once every cell has had its timed run. It adds to their samples, which are held back until then.
    EndOfRound(InRound),
    /// Once the samples of a round are recorded.
    AfterEachRound(WholeGroup),
    /// Once the timed rounds are over, in rounds of its own.
    AfterLastRound {
        is_due: fn(&RunState, GroupId) -> bool,
        play: WholeGroup,
    },
    /// Last of all. No session is begun only for this.
    AtTheEnd(WholeGroup),
}

type BeforeRun = fn(&mut Engine, &mut Services, &mut CellRunner) -> StageResult<runs::Gauged>;
type InRound = fn(&mut Engine, &mut Services, &mut [CellRunner], &mut Round) -> StageResult;
type WholeGroup = fn(&mut Engine, &mut Services, &mut [CellRunner], GroupId) -> StageResult;

impl Turn {
    fn comes_with_each_round(&self) -> bool {
        match self {
            Self::StartOfRound(_)
            | Self::BeforeEachRun(_)
            | Self::EndOfRound(_)
            | Self::AfterEachRound(_) => true,
            Self::BeforeFirstRound(_)
            | Self::AfterWarmUp(_)
            | Self::AfterLastRound { .. }
            | Self::AtTheEnd(_) => false,
        }
    }

    fn after_warm_up(&self) -> Option<WholeGroup> {
        match self {
            Self::AfterWarmUp(play) => Some(*play),
            _ => None,
        }
    }
}

fn turns_of_measure(measure: Measure) -> Vec<Turn> {
    match measure {
        // Every round has its plain runs, and only this version's planner designs what is run.
        Measure::Runs | Measure::Unknown => Vec::new(),
        // The plain runs read that themselves, as gauges.
        Measure::Waiting => Vec::new(),
        Measure::Proof => vec![Turn::BeforeFirstRound(proof::prove_all)],
        Measure::Memory => vec![Turn::BeforeEachRun(memory::sample)],
        // A tool with a service is refused a duet.
        Measure::Duets => vec![Turn::EndOfRound(|engine, _, runners, round| {
            duets::play_all(engine, runners, round)
        })],
        Measure::Functions => vec![Turn::AfterLastRound {
            is_due: |state, group| !open_inquiries(state, group).is_empty(),
            play: why::play_all,
        }],
        Measure::Layouts => vec![
            Turn::AfterWarmUp(layouts::begin),
            Turn::StartOfRound(layouts::start_round),
            Turn::AfterEachRound(layouts::review_round),
            Turn::AtTheEnd(layouts::read_spread),
        ],
    }
}

fn turns_of(design: &Design) -> Vec<Turn> {
    design
        .measures
        .iter()
        .copied()
        .flat_map(turns_of_measure)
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
        _ => false,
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
    // Only a trace tells which programs the rounds under the profiler are to have linked anew.
    let needs_layouts = needs_warm_up || engine.state().varied_spacing(group).is_some();
    let lacks_traced_run = proof::lacks_traced_run(engine.state(), group);
    if needs_layouts || lacks_traced_run {
        for turn in &turns {
            if let Turn::BeforeFirstRound(play) = turn {
                play(engine, services, &mut runners, group)?;
            }
        }
    }
    if lacks_traced_run && played > 0 {
        named_files::note_late(engine, group, sources)?;
    }
    if needs_warm_up {
        warm_up(engine, services, &mut runners, group)?;
    }
    if needs_layouts {
        let mut plays = turns.iter().filter_map(Turn::after_warm_up);
        match plays.try_for_each(|play| play(engine, services, &mut runners, group)) {
            // A group that lacks no timed round keeps those that it has, whatever becomes of its layouts.
            Err(error) if !needs_warm_up => {
                LayoutsFailed::within(error)?;
                layouts::end(&mut runners)?;
            }
            outcome => outcome?,
        }
    }
    if played == 0
        && !engine.state().plan.groups[group]
            .design
            .has(Measure::Layouts)
    {
        layouts::note_fixed_files(engine, &runners, group)?;
    }

    let first_of_session = played + 1;
    let mut latest_duration: Option<Duration> = None;
    let are_plain =
        !turns.iter().any(Turn::comes_with_each_round) && series::are_all_plain(&runners);
    while engine.state().healthy_cells(group).next().is_some() && is_due(engine.state(), played) {
        engine.rest()?;
        narrowing::narrow(engine, stopper, &mut runners, group)?;
        engine
            .noise
            .before_round(&mut engine.recorder, &engine.controls)?;

        let first = played + 1;
        let next = NextRounds {
            group,
            first,
            may_be_series: are_plain && latest_duration.is_some_and(series::is_quick),
        };
        engine.play_round(&mut latest_duration, |engine| {
            played += play_next(engine, services, &mut runners, &turns, next)?;
            Ok(())
        })?;
        latest_duration = latest_duration.map(|of_all| of_all / (played + 1 - first));
        engine
            .noise
            .after_rounds(&mut engine.recorder, group, first..=played)?;
        for turn in &turns {
            if let Turn::AfterEachRound(review) = turn {
                review(engine, services, &mut runners, group)?;
            }
        }
        if played == first_of_session {
            named_files::note(engine, group, sources)?;
        }
    }

    for runner in &mut runners {
        runner.narrowing_words.clear();
    }
    if played >= first_of_session {
        tracing::watch_again(engine, services, &mut runners)?;
    }
    for turn in &turns {
        if let Turn::AfterLastRound { play, .. } = turn {
            play(engine, services, &mut runners, group)?;
        }
    }

    for turn in &turns {
        if let Turn::AtTheEnd(play) = turn {
            play(engine, services, &mut runners, group)?;
        }
    }
    layouts::end(&mut runners)?;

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
        .any(|runner| runner.source.settings.needs_rows())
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

/// The rounds that are due now.
#[derive(Clone, Copy)]
struct NextRounds {
    group: GroupId,
    first: u32,
    may_be_series: bool,
}

/// Plays one round or a series of them, and gives their number.
fn play_next(
    engine: &mut Engine,
    services: &mut Services,
    runners: &mut [CellRunner],
    turns: &[Turn],
    next: NextRounds,
) -> StageResult<u32> {
    let NextRounds { group, first, .. } = next;
    if next.may_be_series
        && let Some(series) = series::play_next(engine, services, runners, group, first - 1)?
    {
        let Some(unfinished) = series.unfinished else {
            return Ok(series.whole_rounds);
        };
        play(engine, services, runners, turns, unfinished)?;
        return Ok(series.whole_rounds + 1);
    }

    let round = Round::new(engine.state().settings.seed, group, first, runners.len());
    play(engine, services, runners, turns, round)?;
    Ok(1)
}

fn play(
    engine: &mut Engine,
    services: &mut Services,
    runners: &mut [CellRunner],
    turns: &[Turn],
    mut round: Round,
) -> StageResult {
    for turn in turns {
        if let Turn::StartOfRound(start) = turn {
            start(engine, services, runners, &mut round)?;
        }
    }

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
