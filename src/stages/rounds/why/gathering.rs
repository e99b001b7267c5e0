//! Gathers the stacks of one run. A process that has sampled itself speaks for itself, and perf for all others.

use std::time::Duration;

use anyhow::Context;

use super::observed::{ObservedCommand, ObservedRun, PERF_DATA};
use crate::disk::OwnFolder;
use crate::meters::profiler::{
    Project, SampledProcesses, Samplers, java_report, perf, read_java_report, with_fresh_mappings,
};
use crate::model::{BlindSpot, Command, StackSample, clip};
use crate::runners::Job;
use crate::stages::engine::Engine;
use crate::stages::error::{StageError, StageResult, cell_error};

const READING_LIMIT: Duration = Duration::from_secs(600);
/// A process with less than this share of a run is not worth a word, nor a second profiler.
const NEGLIGIBLE_SHARE: f64 = 0.05;

/// All samples of one run.
#[derive(Default)]
pub struct Gathered {
    pub samples: Vec<StackSample>,
    pub blind_spots: Vec<BlindSpot>,
    /// The seconds of those samples that perf has given.
    native_seconds: f64,
    go_seconds: f64,
}

pub fn seconds_of(samples: &[StackSample]) -> f64 {
    samples.iter().map(|sample| sample.seconds).sum()
}

/// What a reader of samples prints.
fn printed_by(engine: &mut Engine, command: &Command) -> StageResult<String> {
    let job = Job {
        interruptible: true,
        ..Job::step(command, READING_LIMIT)
    };
    let workspace = engine.resolver().workspace();
    let (outcome, printed) = engine.launcher.run_for_answer(job, &workspace)?;
    if outcome.was_cancelled() {
        return Err(StageError::Interrupted);
    }
    let Some(end) = outcome.failed_end() else {
        return Ok(String::from_utf8_lossy(&printed).into_owned());
    };

    let mut lines = outcome.stderr.lines().map(str::trim);
    let complaint = match lines.find(|line| !line.is_empty() && *line != "Error:") {
        Some(line) => clip(line, 200),
        None => end.describe(READING_LIMIT),
    };
    cell_error(format!("its samples cannot be read: {complaint}"))
}

impl Gathered {
    pub fn of(engine: &mut Engine, run: &ObservedRun, project: &Project) -> StageResult<Self> {
        let mut gathered = Self::default();
        let mut sampled = SampledProcesses::new();
        let folders = run.commands.iter().map(|command| &command.folder);
        for folder in folders.chain(&run.service_folder) {
            sampled.extend(Samplers::collect(folder, project)?);
            gathered.read_java(engine, folder, &mut sampled)?;
        }
        for command in &run.commands {
            gathered.read_perf(engine, command, &sampled, project)?;
        }
        gathered.samples.extend(sampled.into_values().flatten());
        Ok(gathered)
    }

    fn read_java(
        &mut self,
        engine: &mut Engine,
        folder: &OwnFolder,
        sampled: &mut SampledProcesses,
    ) -> StageResult {
        for (pid, recording) in Samplers::java_recordings(folder) {
            match java_report(&recording) {
                Some(report) => {
                    drop(sampled.insert(pid, read_java_report(&printed_by(engine, &report)?)))
                }
                None => self.blind_spots.push(BlindSpot::NoReaderForJava),
            }
        }
        Ok(())
    }

    fn read_perf(
        &mut self,
        engine: &mut Engine,
        command: &ObservedCommand,
        sampled: &SampledProcesses,
        project: &Project,
    ) -> StageResult {
        let data = command.folder.path(PERF_DATA);
        if command.observation.refusal.is_some() || !data.exists() {
            return Ok(());
        }
        // perf itself says what is wrong with a file that cannot be mended.
        if let Some(mended) =
            with_fresh_mappings(&std::fs::read(&data).context("cannot read the samples")?)
        {
            command.folder.put(PERF_DATA, &mended)?;
        }
        let mut processes = perf::read(&printed_by(engine, &perf::report(&data))?, project);
        processes.shift_remove(&command.observation.observer);
        let whole: f64 = processes
            .values()
            .map(|process| seconds_of(&process.samples))
            .sum();

        for (_, process) in processes
            .into_iter()
            .filter(|(pid, _)| !sampled.contains_key(pid))
        {
            let seconds = seconds_of(&process.samples);
            self.native_seconds += seconds;
            if process.is_of_go {
                self.go_seconds += seconds;
            }
            if seconds > NEGLIGIBLE_SHARE * whole {
                self.blind_spots
                    .extend(process.runtime.map(BlindSpot::Unsampled));
            }
            self.samples.extend(process.samples);
        }
        Ok(())
    }

    pub fn is_interpreted(&self) -> bool {
        self.native_seconds < NEGLIGIBLE_SHARE * seconds_of(&self.samples)
    }

    pub fn is_mostly_go(&self) -> bool {
        self.go_seconds > self.native_seconds / 2.0
    }
}
