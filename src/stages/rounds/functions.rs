//! The rounds under the profiler that follow the timed ones. What goes wrong in them costs no verdict.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;

use super::duets::{self, Pair};
use super::layouts::{self, LayoutsFailed, Sequence};
use super::round::chance_in;
use super::runner::{CellRunner, UNTIMED};
use crate::analysis::{cells_lacking_function_times, median};
use crate::meters::profiler;
use crate::model::{Command, Event, FunctionRound, FunctionTimes, GroupId, Measure, WALL, clip};
use crate::runners::{Job, Outcome, Output};
use crate::stages::engine::Engine;
use crate::stages::error::{StageError, StageResult, caught, cell_error};
use crate::stages::proof::NativeCode;
use crate::stages::readings::FinishedRun;
use crate::stages::services::Services;
use crate::stages::validity::{Occasion, judge};

const PROFILER_STEP_LIMIT: Duration = Duration::from_secs(600);

/// Plays rounds under the profiler for as long as the analysis wants more for any cell of the group.
pub fn play_all(
    engine: &mut Engine,
    services: &mut Services,
    runners: &mut [CellRunner],
    group: GroupId,
) -> StageResult {
    let mut lacking = cells_lacking_function_times(engine.state(), group);
    if lacking.is_empty() {
        return Ok(());
    }

    let workspace = engine.resolver().workspace_folder();
    let folder = workspace
        .temporary_subfolder()
        .context("cannot make a folder for profiles")?;
    if let Some(reason) = obstacle(engine, folder.path())? {
        for (cell, _) in lacking {
            engine.emit(Event::FunctionTimingFailed {
                cell,
                reason: reason.clone(),
            })?;
        }
        return Ok(());
    }

    let positions = duets::positions_of(runners);
    let began = engine.controls.clock.now();
    let mut latest_duration = None;

    while !lacking.is_empty() {
        for (cell, reference) in lacking {
            engine.rest()?;
            let pair = runners
                .get_disjoint_mut([positions[&cell], positions[&reference]])
                .context("a cell is its own reference")?;

            let state = engine.state();
            let round = RoundUnderProfiler {
                folder: folder.path(),
                group,
                number: state.cells[cell].functions.rounds.len() as u32 + 1,
                usual_seconds: median(state.cells[reference].series(WALL)).unwrap_or_default(),
            };
            let taken = engine.controls.clock.since(began).as_secs_f64();
            let is_late = state.settings.max_time.is_some_and(|limit| taken > limit);

            engine.play_round(&mut latest_duration, |engine| {
                if is_late {
                    let reason = "its rounds have passed --max-time.".to_owned();
                    return engine.emit(Event::FunctionTimingFailed { cell, reason });
                }
                let event = match caught(round.play(engine, services, pair))? {
                    Ok(times) => Event::FunctionsTimed {
                        cell,
                        reference,
                        times: Arc::new(times),
                    },
                    Err(error) => Event::FunctionTimingFailed {
                        cell,
                        reason: error.reason,
                    },
                };
                engine.emit(event)
            })?;
        }
        lacking = cells_lacking_function_times(engine.state(), group);
    }
    Ok(())
}

/// How a step of the profiler's own has ended.
enum Answer {
    Printed(Vec<u8>),
    /// It failed, and this is the first thing that it said.
    Complaint(String),
}

fn ask_profiler(engine: &mut Engine, command: &Command) -> StageResult<Answer> {
    let job = Job {
        interruptible: true,
        ..Job::step(command, PROFILER_STEP_LIMIT)
    };
    let workspace = engine.resolver().workspace();
    let (outcome, printed) = engine.launcher.run_for_answer(job, &workspace)?;
    if outcome.was_cancelled() {
        return Err(StageError::Interrupted);
    }
    let Some(end) = outcome.failed_end() else {
        return Ok(Answer::Printed(printed));
    };

    let mut lines = outcome.stderr.lines().map(str::trim);
    let complaint = match lines.find(|line| !line.is_empty() && *line != "Error:") {
        Some(line) => clip(line, 200),
        None => end.describe(PROFILER_STEP_LIMIT),
    };
    Ok(Answer::Complaint(complaint))
}

/// Why the profiler cannot run on this host.
fn obstacle(engine: &mut Engine, folder: &Path) -> StageResult<Option<String>> {
    if let Some(obstacle) = profiler::obstacle() {
        return Ok(Some(obstacle));
    }
    match ask_profiler(engine, &profiler::trial(&folder.join("trial")))? {
        Answer::Printed(_) => Ok(None),
        Answer::Complaint(complaint) => Ok(Some(profiler::refusal(&complaint))),
    }
}

/// One run of a cell and one of its reference, under the profiler.
struct RoundUnderProfiler<'a> {
    /// Where the profiler's samples go.
    folder: &'a Path,
    group: GroupId,
    number: u32,
    /// About how long one run takes.
    usual_seconds: f64,
}

impl RoundUnderProfiler<'_> {
    /// The reference is the second of the pair. In a group that has duets, these rounds are duets too.
    fn play(
        &self,
        engine: &mut Engine,
        services: &mut Services,
        mut pair: Pair,
    ) -> StageResult<FunctionRound> {
        let state = engine.state();
        let has_duets = state.plan.groups[self.group].design.has(Measure::Duets);
        // Its chance is apart from that of the timed round with the same number.
        let mut chance = chance_in(!state.settings.seed, self.group, self.number);

        self.enter_layouts(engine, services, &mut pair)?;

        let is_swapped = chance.bool();
        if is_swapped {
            pair.reverse();
        }

        let [first, second] = pair;
        let mut times = if has_duets {
            first.around(engine, services, UNTIMED, |first, engine, services| {
                second.around(engine, services, UNTIMED, |second, engine, _| {
                    self.together(engine, [first, second], chance.u32(..))
                })
            })?
        } else {
            [
                self.alone(engine, services, first)?,
                self.alone(engine, services, second)?,
            ]
        };

        if is_swapped {
            times.reverse();
        }
        let [own, theirs] = times;
        Ok(FunctionRound { own, theirs })
    }

    /// Beside timed rounds that had layouts, these have too. Without, they would name functions that have only moved.
    fn enter_layouts(
        &self,
        engine: &mut Engine,
        services: &mut Services,
        pair: &mut Pair,
    ) -> StageResult {
        let failure = || cell_error("its programs cannot be linked anew".to_owned());
        let is_varied = engine.state().varied_spacing(self.group).is_some();
        let lacks_layouts = |runner: &&mut CellRunner| {
            let has_native_code = runner.native_code.as_ref().is_some_and(NativeCode::has_any);
            has_native_code && runner.layouts.is_none()
        };
        if is_varied && pair.iter().any(lacks_layouts) {
            return failure();
        }

        for runner in pair {
            let sequence = Sequence::UnderProfiler;
            if let Err(error) = layouts::enter(engine, services, runner, sequence, self.number) {
                LayoutsFailed::within(error)?;
                return failure();
            }
        }
        Ok(())
    }

    fn alone(
        &self,
        engine: &mut Engine,
        services: &mut Services,
        runner: &mut CellRunner,
    ) -> StageResult<FunctionTimes> {
        runner.around(engine, services, UNTIMED, |runner, engine, _| {
            let (outcome, files) = self.record(engine, runner.job(Output::Drain))?;
            read_times(engine, runner, outcome, &files)
        })
    }

    fn together(
        &self,
        engine: &mut Engine,
        mut pair: Pair,
        cpu: u32,
    ) -> StageResult<[FunctionTimes; 2]> {
        let (outcome, files) = self.record(engine, duets::job(&mut pair, cpu))?;
        let [first, second] = duets::parts_of(outcome);
        let first = read_times(engine, pair[0], first, &files[0..1])?;
        let second = read_times(engine, pair[1], second, &files[1..2])?;
        Ok([first, second])
    }

    /// Runs the job under the profiler, and gives a file of samples for each command.
    fn record(&self, engine: &mut Engine, mut job: Job) -> StageResult<(Outcome, Vec<PathBuf>)> {
        engine.announce(format!(
            "looking for the functions that moved, round {}",
            self.number
        ))?;

        let mut files = Vec::new();
        for (position, command) in job.commands.iter_mut().enumerate() {
            let file = self.folder.join(position.to_string());
            engine.resolver().remove_from_workspace(&file)?;
            *command = profiler::recording(command.clone(), self.usual_seconds, &file);
            files.push(file);
        }
        Ok((engine.launcher.run(job)?, files))
    }
}

fn read_times(
    engine: &mut Engine,
    runner: &CellRunner,
    outcome: Outcome,
    files: &[PathBuf],
) -> StageResult<FunctionTimes> {
    let ran = FinishedRun {
        outcome,
        output: None,
        interrupter: engine.controls.interrupter(),
    };
    judge(&ran, runner.source.settings, Occasion::UnderProfiler)?;

    let mut reports = Vec::new();
    for file in files {
        match ask_profiler(engine, &profiler::report(file))? {
            Answer::Printed(report) => reports.extend(report),
            Answer::Complaint(complaint) => {
                return cell_error(format!("its samples cannot be read: {complaint}"));
            }
        }
    }
    Ok(profiler::read(&String::from_utf8_lossy(&reports)))
}
