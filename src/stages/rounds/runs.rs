//! A plain run of one cell: its command by itself, between its hooks, and the sample that comes of it.

use std::path::{Path, PathBuf};

use super::runner::{CellRunner, Stdout, UNTIMED};
use crate::model::{CellId, Event, Extra, Flag, Gauge, Sink, StoredPath};
use crate::runners::{Job, Outcome, Output, TAIL_BYTES};
use crate::stages::engine::Engine;
use crate::stages::error::{StageResult, caught, cell_error};
use crate::stages::named_results;
use crate::stages::planning::CellSource;
use crate::stages::readings::{FinishedRun, Readings};
use crate::stages::services::Services;
use crate::stages::validity::{Occasion, judge};

/// The readings of gauges, each with its value.
pub type Gauged = Vec<(Gauge, f64)>;

/// How a run off the clock has gone that counts as a success.
pub struct UntimedRun {
    pub exit_code: i32,
    pub output_bytes: Option<u64>,
    pub finished: FinishedRun,
    /// The size of its stderr, if all of that was seen.
    pub error_bytes: Option<u64>,
}

/// Whether a timed run stands.
#[derive(PartialEq)]
enum TimedRun {
    Counts,
    /// After Ctrl-Z the machine is the operator's, so the run is made again.
    SpannedAStop,
}

/// Where the output of a run goes, and whether it is read afterwards.
struct Destination {
    /// The file that the command writes by itself, in place of stdout.
    output_file: Option<PathBuf>,
    /// The file that holds its stdout.
    stdout_file: Option<PathBuf>,
    is_piped: bool,
    is_read: bool,
}

/// A run off the clock. `listing` is where to keep its output.
pub fn untimed(
    engine: &mut Engine,
    services: &mut Services,
    runner: &mut CellRunner,
    listing: Option<&Path>,
) -> StageResult {
    runner.around(engine, services, UNTIMED, |runner, engine, services| {
        between_hooks(engine, services, runner, listing, |_| {}).map(drop)
    })
}

/// The command of a run off the clock, whose hooks the caller sees to. `adjust` may change its job.
pub fn between_hooks(
    engine: &mut Engine,
    services: &Services,
    runner: &mut CellRunner,
    listing: Option<&Path>,
    adjust: impl FnOnce(&mut Job),
) -> StageResult<UntimedRun> {
    let source = runner.source;
    let (stdout, destination) = clear_destination(runner, listing)?;
    let mut job = job_for(runner, services, stdout, &destination)?;
    adjust(&mut job);
    let is_shown = matches!(job.stdout, Output::Shown);

    let outcome = engine.launcher.run(job)?;
    let ran = destination.finished(engine, outcome);
    let exit_code = accept(engine, source, &ran, Occasion::Untimed)?;

    if let Some((written, listing)) = destination.output_file.as_deref().zip(listing) {
        keep_output(source, written, listing)?;
    }
    // A warm-up may have work to do that the rounds have not, so it counts only where they cannot be seen.
    if source.settings.sink == Some(Sink::Null) {
        note_output(engine, source.cell, &ran, &destination)?;
    }
    // Only the end of a long stderr is kept.
    let error_bytes = ran.outcome.stderr.len();
    let are_errors_whole = !is_shown && error_bytes < TAIL_BYTES / 2;
    Ok(UntimedRun {
        error_bytes: are_errors_whole.then_some(error_bytes as u64),
        exit_code: exit_code.unwrap_or(0),
        output_bytes: output_bytes(source, &ran, &destination),
        finished: ran,
    })
}

/// The command of a run for `--why`, whose hooks the caller sees to. Nothing that it does is held against its cell.
pub fn observed(
    engine: &mut Engine,
    services: &Services,
    runner: &mut CellRunner,
    adjust: impl FnOnce(&mut Engine, &mut Job) -> StageResult,
) -> StageResult<FinishedRun> {
    let (stdout, destination) = clear_destination(runner, None)?;
    let mut job = job_for(runner, services, stdout, &destination)?;
    job.gauges.clear();
    adjust(engine, &mut job)?;

    let outcome = engine.launcher.run(job)?;
    let ran = destination.finished(engine, outcome);
    judge(&ran, runner.source.settings, Occasion::UnderProfiler)?;
    Ok(ran)
}

/// The run of a round. `gauged` was read beforehand, and goes into its sample.
pub fn timed(
    engine: &mut Engine,
    services: &mut Services,
    runner: &mut CellRunner,
    round: u32,
    gauged: &Gauged,
) -> StageResult {
    loop {
        let attempt = runner.around(engine, services, round, |runner, engine, services| {
            attempt_timed(engine, services, runner, round, gauged)
        })?;
        if attempt == TimedRun::Counts {
            return Ok(());
        }
    }
}

/// The job of a timed run of a cell that has no hooks.
pub fn job_of_round(services: &Services, runner: &mut CellRunner, round: u32) -> StageResult<Job> {
    runner.enter_round(round);
    let (stdout, destination) = clear_destination(runner, None)?;
    job_for(runner, services, stdout, &destination)
}

fn attempt_timed(
    engine: &mut Engine,
    services: &Services,
    runner: &mut CellRunner,
    round: u32,
    gauged: &Gauged,
) -> StageResult<TimedRun> {
    let source = runner.source;
    let cell = source.cell;

    let (stdout, destination) = clear_destination(runner, None)?;
    runner.note_programs(engine)?;
    let mut job = job_for(runner, services, stdout, &destination)?;
    let readings = Readings::begin(engine, source, &runner.values, &mut job)?;

    let was_suspended = engine.controls.clock.watch_for_suspension();
    let mut outcome = match runner.early_outcome.take() {
        Some(outcome) => outcome,
        None => engine.launcher.run(job)?,
    };
    if was_suspended() {
        return Ok(TimedRun::SpannedAStop);
    }
    outcome.gauged.extend(gauged);

    let ran = destination.finished(engine, outcome);
    let exit_code = accept(engine, source, &ran, Occasion::Round(round))?;
    let output_bytes = output_bytes(source, &ran, &destination);
    note_output(engine, cell, &ran, &destination)?;
    runner.check_programs(engine)?;
    note_memory_floor(engine, cell, &ran.outcome)?;

    let mut sample = ran.outcome.sample(cell, round, output_bytes);
    let extra = Extra {
        metrics: readings.finish(engine, &ran, &sample)?,
        exit_code,
        results: named_results::read(engine, source, &ran)?,
        left_processes: ran.outcome.left_processes,
    };
    if destination.is_read {
        // The scan of its output may have been cut short.
        engine.controls.check()?;
    }
    if extra != Extra::default() {
        sample.extra = Some(Box::new(extra));
    }

    if runner.holds_samples {
        runner.held = Some(sample);
    } else {
        engine.emit(Event::Sample(sample))?;
    }
    Ok(TimedRun::Counts)
}

/// Works out where the output goes, and sees to it that the files there may be written.
fn clear_destination(
    runner: &CellRunner,
    listing: Option<&Path>,
) -> StageResult<(Output, Destination)> {
    let source = runner.source;
    let admit = |path: &Path| {
        source
            .resolver
            .named_output(path)
            .or_else(|error| cell_error(format!("{error:#}")))
    };
    let is_read = listing.is_some() || runner.reads_stdout;

    let output_file = source.file(&source.settings.output_file, &runner.values);
    if let Some(path) = &output_file {
        let file = admit(path)?;
        if is_read {
            // Another run's output must not pass for this one's. If it cannot go, the command cannot write it either.
            let _ = file.remove();
        }
    }
    if let Some(path) = source.file(&source.settings.sink_file, &runner.values) {
        admit(&path)?;
    }

    let Stdout { output, file } = runner.stdout(listing, is_read && output_file.is_none());
    let is_piped = !matches!(
        output,
        Output::File(_) | Output::NamedFile(_) | Output::Null | Output::Shown
    );
    Ok((
        output,
        Destination {
            output_file,
            stdout_file: file,
            is_piped,
            is_read,
        },
    ))
}

impl Destination {
    fn finished(&self, engine: &Engine, outcome: Outcome) -> FinishedRun {
        FinishedRun {
            outcome,
            output: self
                .output_file
                .as_ref()
                .or(self.stdout_file.as_ref())
                .cloned(),
            interrupter: engine.controls.interrupter(),
        }
    }
}

fn job_for(
    runner: &mut CellRunner,
    services: &Services,
    stdout: Output,
    destination: &Destination,
) -> StageResult<Job> {
    let mut job = runner.job(stdout);
    job.gauges = runner.gauges.clone();
    job.service = services.slot_of(runner.source.tool);

    // A spool holds itself to the limit. These files are filled by the command, and so must be watched.
    if destination.is_read {
        job.watched_files
            .extend(destination.output_file.iter().map(StoredPath::of));
        if !destination.is_piped {
            job.watched_files
                .extend(destination.stdout_file.iter().map(StoredPath::of));
        }
    }

    named_results::prepare(runner.source, &mut job)?;
    Ok(job)
}

/// Fails the cell unless its run is valid. Gives an accepted exit code other than 0.
fn accept(
    engine: &mut Engine,
    source: CellSource,
    ran: &FinishedRun,
    occasion: Occasion,
) -> StageResult<Option<i32>> {
    let judged = caught(judge(ran, source.settings, occasion))?;
    let exit_code = judged.map_err(|error| named_results::advise(source, ran, error))?;
    if ran.outcome.left_processes {
        engine.flag(source.cell, Flag::LeftProcesses)?;
    }
    Ok(exit_code)
}

fn keep_output(source: CellSource, written: &Path, listing: &Path) -> StageResult {
    let workspace = source.resolver.workspace_folder();
    let name = listing.strip_prefix(workspace.root()).unwrap_or(listing);

    let is_left_unwritten =
        source.settings.output_optional == Some(true) && matches!(written.try_exists(), Ok(false));
    let kept = if is_left_unwritten {
        workspace.put(name, b"")
    } else {
        workspace.put_copy(name, written)
    };
    kept.or_else(|error| {
        cell_error(format!(
            "its output file {} cannot be read: {error}",
            written.display()
        ))
    })
}

/// The size of the file that holds the run's output, if one does.
fn size_in_file(ran: &FinishedRun) -> Option<u64> {
    let path = ran.output.as_ref()?;
    Some(path.metadata().map_or(0, |metadata| metadata.len()))
}

/// There is no figure for output that was discarded unseen, or that several workers wrote over each other.
fn output_bytes(source: CellSource, ran: &FinishedRun, destination: &Destination) -> Option<u64> {
    if destination.is_piped && source.settings.output_file.is_none() {
        return Some(ran.outcome.piped_bytes);
    }
    if !destination.is_piped && source.workers() != 1 {
        return None;
    }
    size_in_file(ran)
}

/// Records the first run of a cell that wrote output, and the first that wrote none.
fn note_output(
    engine: &mut Engine,
    cell: CellId,
    ran: &FinishedRun,
    destination: &Destination,
) -> StageResult {
    let bytes = match size_in_file(ran) {
        Some(bytes) => bytes,
        None if destination.is_piped => ran.outcome.piped_bytes,
        None => return Ok(()),
    };

    let anything = bytes > 0;
    let known = &engine.state().cells[cell];
    let is_known = if anything {
        known.has_output
    } else {
        known.has_run_without_output
    };
    if is_known {
        return Ok(());
    }
    engine.emit(Event::Wrote {
        cell,
        anything,
        bytes: Some(bytes),
    })
}

fn note_memory_floor(engine: &mut Engine, cell: CellId, outcome: &Outcome) -> StageResult {
    let known = engine.state().cells[cell].memory_floor;
    match outcome.memory_floor {
        Some(bytes) if Some(bytes) > known => engine.emit(Event::AtMemoryFloor { cell, bytes }),
        _ => Ok(()),
    }
}
