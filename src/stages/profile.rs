//! The rounds under the profiler that follow the timed ones. What goes wrong in them costs no verdict.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;

use super::cell::CellRunner;
use super::duet;
use super::engine::Engine;
use super::error::{StageError, StageResult, caught, cell_error};
use super::readings::FinishedRun;
use super::services::Services;
use super::validity::{Occasion, judge};
use crate::analysis::{cells_to_profile, median};
use crate::meters::profiler;
use crate::model::{Command, Event, FunctionTimes, GroupId, ProfileRound, WALL, clip};
use crate::runners::{Job, Outcome, Output};

const OWN_STEP_LIMIT: Duration = Duration::from_secs(600);

/// `chance` gives that of a round.
pub fn run_rounds(
    engine: &mut Engine,
    services: &mut Services,
    group: GroupId,
    runners: &mut [CellRunner],
    chance: impl Fn(u32) -> fastrand::Rng,
) -> StageResult {
    let mut pairs = cells_to_profile(engine.state(), group);
    if pairs.is_empty() {
        return Ok(());
    }
    let folder = engine
        .resolver()
        .workspace_folder()
        .temporary_subfolder()
        .context("cannot make a folder for profiles")?;
    if let Some(reason) = obstacle(engine, folder.path())? {
        return pairs.into_iter().try_for_each(|(cell, _)| {
            engine.emit(Event::ProfileFailed {
                cell,
                reason: reason.clone(),
            })
        });
    }
    let positions =
        HashMap::<_, _>::from_iter(runners.iter().map(|runner| runner.source.cell).zip(0..));
    let began = engine.controls.clock.now();
    let mut latest_round = None;
    while !pairs.is_empty() {
        for (cell, reference) in pairs {
            engine.rest()?;
            let pair = runners.get_disjoint_mut([positions[&cell], positions[&reference]]);
            let pair = pair.context("a cell is its own reference")?;
            let state = engine.state();
            let round = state.cells[cell].profile.rounds.len() as u32 + 1;
            let seconds = median(state.cells[reference].series(WALL)).unwrap_or_default();
            let taken = engine.controls.clock.since(began);
            let is_late = state
                .settings
                .max_time
                .is_some_and(|limit| taken.as_secs_f64() > limit);
            engine.play_round(&mut latest_round, |engine| {
                let played = match is_late {
                    true => cell_error("its rounds have passed --max-time.".to_owned()),
                    false => Round {
                        folder: folder.path(),
                        number: round,
                        seconds,
                    }
                    .play(engine, services, pair, chance(round)),
                };
                engine.emit(match caught(played)? {
                    Ok(times) => Event::Profiled {
                        cell,
                        reference,
                        times: Arc::new(times),
                    },
                    Err(error) => Event::ProfileFailed {
                        cell,
                        reason: error.reason,
                    },
                })
            })?;
        }
        pairs = cells_to_profile(engine.state(), group);
    }
    Ok(())
}

/// Gives what a step of the profiler's own printed. The inner error is the first thing that it said.
fn run_own(engine: &mut Engine, command: &Command) -> StageResult<Result<Vec<u8>, String>> {
    let job = Job {
        interruptible: true,
        ..Job::step(command, OWN_STEP_LIMIT)
    };
    let workspace = engine.resolver().workspace();
    let (outcome, answer) = engine.launcher.run_for_answer(job, &workspace)?;
    if outcome.was_cancelled() {
        return Err(StageError::Interrupted);
    }
    let Some(end) = outcome.failed_end() else {
        return Ok(Ok(answer));
    };
    let said = outcome
        .stderr
        .lines()
        .map(str::trim)
        .find(|line| !line.is_empty() && *line != "Error:");
    Ok(Err(said.map_or(end.describe(OWN_STEP_LIMIT), |said| {
        clip(said, 200)
    })))
}

fn obstacle(engine: &mut Engine, folder: &Path) -> StageResult<Option<String>> {
    if let Some(why) = profiler::obstacle() {
        return Ok(Some(why));
    }
    let tried = run_own(engine, &profiler::trial(&folder.join("trial")))?;
    Ok(tried.err().map(|said| profiler::refusal(&said)))
}

struct Round<'a> {
    folder: &'a Path,
    number: u32,
    /// About how long one run takes.
    seconds: f64,
}

impl Round<'_> {
    /// The reference is the second of the pair. Where the group has duets, so does its profile.
    fn play(
        &self,
        engine: &mut Engine,
        services: &mut Services,
        mut pair: [&mut CellRunner; 2],
        mut chance: fastrand::Rng,
    ) -> StageResult<ProfileRound> {
        let has_duets = engine
            .state()
            .plan
            .group_of(pair[0].source.cell)
            .has_duets();
        let is_swapped = chance.bool();
        if is_swapped {
            pair.reverse();
        }
        let [first, second] = pair;
        let mut times = match has_duets {
            true => first.around(engine, services, 0, |first, engine, services| {
                second.around(engine, services, 0, |second, engine, _| {
                    self.together(engine, [first, second], chance.u32(..))
                })
            })?,
            false => [
                self.alone(engine, services, first)?,
                self.alone(engine, services, second)?,
            ],
        };
        if is_swapped {
            times.reverse();
        }
        let [own, theirs] = times;
        Ok(ProfileRound { own, theirs })
    }

    fn alone(
        &self,
        engine: &mut Engine,
        services: &mut Services,
        runner: &mut CellRunner,
    ) -> StageResult<FunctionTimes> {
        runner.around(engine, services, 0, |runner, engine, _| {
            let (outcome, files) = self.record(engine, runner.job(Output::Drain))?;
            self.read(engine, runner, outcome, &files)
        })
    }

    fn together(
        &self,
        engine: &mut Engine,
        mut pair: [&mut CellRunner; 2],
        cpu: u32,
    ) -> StageResult<[FunctionTimes; 2]> {
        let (mut outcome, files) = self.record(engine, duet::job(&mut pair, cpu))?;
        // A job that could not begin has only one end, for both.
        let mut parts = std::mem::take(&mut outcome.parts).into_iter();
        let mut read = |side: usize| {
            self.read(
                engine,
                pair[side],
                parts.next().unwrap_or(outcome.clone()),
                &files[side..=side],
            )
        };
        Ok([read(0)?, read(1)?])
    }

    /// Gives a file of samples for each command.
    fn record(&self, engine: &mut Engine, mut job: Job) -> StageResult<(Outcome, Vec<PathBuf>)> {
        engine.announce(format!(
            "looking for the functions that moved, round {}",
            self.number
        ))?;
        let files = Vec::from_iter(
            (0..job.commands.len()).map(|index| self.folder.join(index.to_string())),
        );
        for (command, file) in job.commands.iter_mut().zip(&files) {
            engine.resolver().remove_from_workspace(file)?;
            *command = profiler::recording(command.clone(), self.seconds, file);
        }
        Ok((engine.launcher.run(job)?, files))
    }

    fn read(
        &self,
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
        judge(&ran, runner.source.settings, Occasion::Profiled)?;
        let mut reports = Vec::new();
        for file in files {
            let report = run_own(engine, &profiler::report(file))?;
            reports.extend(
                report.or_else(|said| cell_error(format!("its samples cannot be read: {said}")))?,
            );
        }
        Ok(profiler::read(&String::from_utf8_lossy(&reports)))
    }
}
