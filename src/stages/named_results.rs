//! Takes the named results of a run from its output into the journal.

use std::io::{self, Read};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};

use super::engine::Engine;
use super::error::{CellError, KEPT_LINES, StageResult, cell_error};
use super::planning::CellSource;
use super::readings::FinishedRun;
use crate::analysis::median;
use crate::harnesses::{self, Printed, Reading};
use crate::model::{
    CellId, Event, Harness, MOST_RESULTS, NamedResult, Placeholder, RESULT_TIME, ResultId,
    StoredPath, Stream, without_identifiers,
};
use crate::runners::{End, Interrupter, Job, OutputLimit, TAIL_BYTES};
use crate::suite::{known_metrics, unknown_metric};

/// Output of more than this size may take a while to read, during which a stop must still be heard.
const QUICKLY_READ: usize = 1 << 20;
const LISTENING_INTERVAL: Duration = Duration::from_millis(50);

/// Holds a harness's job to the limit for results. Another run's results must not pass for this one's.
pub fn prepare(source: CellSource, job: &mut Job) -> StageResult {
    if source.case.harness.is_none() {
        return Ok(());
    }
    let file = source.resolver.results_file();
    source.resolver.remove_from_workspace(&file)?;
    job.output_limit = OutputLimit::Results;
    if source.timed_template().uses(&Placeholder::Results) {
        job.watched_files.push(StoredPath::of(file));
    }
    Ok(())
}

/// Most harnesses exit with an error when one benchmark of many has failed.
pub fn advise(source: CellSource, ran: &FinishedRun, error: CellError) -> CellError {
    if source.case.harness.is_none() || !matches!(ran.outcome.failed_end(), Some(End::Exited(_))) {
        return error;
    }
    let advice = "To judge the results that did not fail, accept its exit code with -i, or `ok_codes` in a suite";
    CellError {
        reason: format!("{}. {advice}", error.reason.trim_end_matches('.')),
        ..error
    }
}

fn text_in(path: &Path, ran: &FinishedRun) -> Result<String, String> {
    let limit = OutputLimit::Results;
    let mut bytes = Vec::new();
    let read = ran
        .interrupter
        .open(path)
        .and_then(|file| file.take(limit.bytes() + 1).read_to_end(&mut bytes));
    read.map_err(|error| {
        format!(
            "its results cannot be read from {}: {error}",
            path.display()
        )
    })?;
    if bytes.len() as u64 > limit.bytes() {
        return Err(limit.refusal());
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// Does the work on a thread of its own, which a stop leaves behind.
fn interruptibly<T: Send + 'static>(
    interrupter: &Interrupter,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(work()).is_ok())?;
    loop {
        match receiver.recv_timeout(LISTENING_INTERVAL) {
            Err(RecvTimeoutError::Timeout) => interrupter.check()?,
            received => return received.map_err(io::Error::other),
        }
    }
}

fn readings(
    source: CellSource,
    harness: &Harness,
    ran: &FinishedRun,
) -> Result<Vec<Reading>, String> {
    let console = match (harness.stream(), &ran.output) {
        (Stream::Stdout, Some(path)) => text_in(path, ran)?,
        _ if ran.outcome.stderr.len() < TAIL_BYTES => ran.outcome.stderr.clone(),
        _ => {
            return Err(
                "its stderr passes the limit of 64 KiB for results. Send them to stdout".to_owned(),
            );
        }
    };
    let has_file = source.timed_template().uses(&Placeholder::Results);
    let in_file = has_file
        .then(|| text_in(&source.resolver.results_file(), ran))
        .transpose()?;
    let is_quick = console.len() + in_file.as_ref().map_or(0, String::len) <= QUICKLY_READ;
    let (harness, has_succeeded) = (harness.clone(), ran.outcome.failed_end().is_none());
    let read = move || {
        harnesses::read(
            &harness,
            Printed {
                text: in_file.as_deref().unwrap_or(&console),
                console: &console,
                has_succeeded,
            },
        )
    };
    let found = match is_quick {
        true => read(),
        false => interruptibly(&ran.interrupter, read)
            .map_err(|error| format!("its results cannot be read: {error}"))?,
    };
    chosen(source, found.map_err(|error| error.to_string())?)
}

/// Those of the metrics that are judged, and every failure of a whole result.
fn chosen(source: CellSource, mut readings: Vec<Reading>) -> Result<Vec<Reading>, String> {
    let planned = source.resolver.plan.group_of(source.cell).harness.iter();
    let asked = Vec::from_iter(planned.flat_map(|harness| &harness.metrics));
    let sound = readings.iter().filter(|reading| reading.value.is_ok());
    let printed = IndexSet::<_>::from_iter(sound.map(|reading| &reading.metric.name));
    if let Some(name) = asked
        .iter()
        .find(|name| !printed.is_empty() && !printed.contains(*name))
    {
        let of_run = known_metrics(&source.case.runs, &source.case.metrics);
        return Err(unknown_metric(name, printed.into_iter().chain(&of_run)).to_string());
    }
    readings.retain(|reading| {
        let is_judged = if asked.is_empty() {
            !reading.is_optional
        } else {
            asked.contains(&&reading.metric.name)
        };
        is_judged || (reading.value.is_err() && reading.metric.name == RESULT_TIME)
    });
    Ok(readings)
}

/// The value of each result that has one. A result that a run repeats has the median of its values.
pub fn read(
    engine: &mut Engine,
    source: CellSource,
    ran: &FinishedRun,
) -> StageResult<Vec<(ResultId, f64)>> {
    let Some(harness) = &source.case.harness else {
        return Ok(Vec::new());
    };
    let readings = readings(source, harness, ran);
    engine.controls.check()?;
    let readings = readings.map_err(|reason| CellError {
        stderr: ran.outcome.last_words(KEPT_LINES),
        ..CellError::error(reason)
    })?;
    let mut values: IndexMap<NamedResult, Vec<f64>> = IndexMap::new();
    for Reading {
        mut name,
        mut metric,
        value,
        ..
    } in readings
    {
        for text in [&mut name, &mut metric.name, &mut metric.unit] {
            source.resolver.secrets.scrub_in_place(text);
        }
        if let Err(reason) = &value {
            note_error(engine, source.cell, &name, &reason.to_string())?;
        }
        values
            .entry(NamedResult { name, metric })
            .or_default()
            .extend(value);
    }
    let group = engine.state().plan.cells[source.cell].group;
    let known = &engine.state().groups[group].results;
    let results = Vec::from_iter(
        values
            .keys()
            .filter(|result| !known.contains(*result))
            .cloned(),
    );
    if known.len() + results.len() > MOST_RESULTS {
        return cell_error(harnesses::ReadError::TooManyResults.to_string());
    }
    if !results.is_empty() {
        engine.emit(Event::ResultsFound { group, results })?;
    }
    let known = &engine.state().groups[group].results;
    let entry = |(result, values): (&NamedResult, &Vec<f64>)| {
        Some((known.get_index_of(result)?.into(), median(values)?))
    };
    Ok(values.iter().filter_map(entry).collect())
}

fn note_error(engine: &mut Engine, cell: CellId, name: &str, reason: &str) -> StageResult {
    if engine.state().cells[cell].result_errors.contains_key(name) {
        return Ok(());
    }
    engine.emit(Event::ResultFailed {
        cell,
        name: name.into(),
        reason: without_identifiers(reason).into(),
    })
}
