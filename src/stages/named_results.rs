//! Takes the named results of a run from its output into the journal.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};

use super::engine::Engine;
use super::error::{CellError, KEPT_LINES, StageResult, cell_error};
use super::harness_output::{ResultsError, all_readings, texts_of, writes_results_file};
use super::planning::CellSource;
use super::readings::FinishedRun;
use super::result_names::{align, make_publishable, publishable};
use crate::analysis::median;
use crate::harnesses::{self, ReadError, Reading, ResultFailure};
use crate::model::{
    Event, GroupId, GroupState, Harness, MOST_RESULTS, NamedResult, RESULT_TIME, ResultId,
    ResultNotes, RunState, StoredPath, without_identifiers,
};
use crate::runners::{End, Job, OutputLimit};
use crate::suite::known_metrics;

/// By its second round a cell knows the results of all the others. What it leaves out only later comes and goes.
const ROUNDS_SEARCHED_FOR_OMISSIONS: usize = 2;

/// What one run gave for one of its results.
#[derive(Default)]
struct Repetitions {
    values: Vec<f64>,
    /// The finest of their last digits.
    last_digit: Option<f64>,
    /// Why the first of those without a value has none.
    failure: Option<ResultFailure>,
    /// What the regex has left out of the unit of the first value.
    unread_unit: Option<String>,
}

type ByResult = IndexMap<NamedResult, Repetitions>;

/// Holds a harness's job to the limit for results.
pub fn prepare(source: CellSource, job: &mut Job) -> StageResult {
    if source.case.harness.is_none() {
        return Ok(());
    }

    // Another run's results must not pass for this one's.
    let file = source.resolver.results_file();
    source.resolver.remove_from_workspace(&file)?;

    job.output_limit = OutputLimit::Results;
    if writes_results_file(source) {
        job.watched_files.push(StoredPath::of(file));
    }
    Ok(())
}

/// Adds advice to the error of a harness that has exited with a code. Most do so when one benchmark
/// of many has failed.
pub fn advise(source: CellSource, ran: &FinishedRun, error: CellError) -> CellError {
    let has_exited = matches!(ran.outcome.failed_end(), Some(End::Exited(_)));
    if source.case.harness.is_none() || !has_exited {
        return error;
    }
    error.with_advice(
        "To judge the results that did not fail, accept its exit code with -i, or `ok_codes` in a \
         suite",
    )
}

/// The value of each result that has one. That of a result with repetitions is their median.
pub fn read(
    engine: &mut Engine,
    source: CellSource,
    ran: &FinishedRun,
) -> StageResult<Vec<(ResultId, f64)>> {
    let Some(harness) = &source.case.harness else {
        return Ok(Vec::new());
    };

    let is_for_release_2 = !engine.state().settings.must_earn_pass;
    let readings = judged_readings(source, harness, ran, is_for_release_2);
    // A reading that a stop has cut short is no fault of the cell.
    engine.controls.check()?;
    let mut readings = readings.map_err(|error| {
        CellError::error(error.to_string()).with_stderr(ran.outcome.last_words(KEPT_LINES))
    })?;

    let group = engine.state().plan.cells[source.cell].group;
    let full_names = make_publishable(&mut readings, &source.resolver.secrets);
    let notes = if is_for_release_2 {
        ResultNotes::default()
    } else {
        align(&engine.state().groups[group], &mut readings, &full_names)
    };

    let mut by_result = gather(readings);
    keep_open_results(&engine.state().groups[group], &mut by_result);
    fail_changed_units(&engine.state().groups[group], &mut by_result);
    note_results(engine, group, &by_result, notes)?;
    if !is_for_release_2
        && engine.state().cells[source.cell].rounds() < ROUNDS_SEARCHED_FOR_OMISSIONS
    {
        note_omissions(engine, source, harness, ran, &by_result)?;
    }
    for (result, repetitions) in &by_result {
        if let Some(failure) = &repetitions.failure {
            note_error(engine, source, result, failure)?;
        }
    }

    let known = &engine.state().groups[group].results;
    let mut medians = Vec::new();
    for (result, repetitions) in &by_result {
        if let Some(position) = known.get_index_of(result)
            && let Some(median) = median(&repetitions.values)
        {
            medians.push((ResultId::from(position), median));
        }
    }
    Ok(medians)
}

/// The names of the results of a run off the clock. If they cannot be read, the rounds will say why.
pub fn names_in(source: CellSource, ran: &FinishedRun) -> BTreeSet<String> {
    let harness = source.case.harness.as_ref();
    let readings = harness.and_then(|harness| all_readings(source, harness, ran, false).ok());
    readings
        .into_iter()
        .flatten()
        .map(|reading| reading.name)
        .collect()
}

/// The value of this result, if the run has printed no other benchmark. Nothing is recorded.
pub fn sole_value(
    state: &RunState,
    source: CellSource,
    ran: &FinishedRun,
    wanted: &NamedResult,
) -> Option<f64> {
    let mut readings = judged_readings(source, source.case.harness.as_ref()?, ran, false).ok()?;
    let full_names = make_publishable(&mut readings, &source.resolver.secrets);
    align(
        &state.groups[state.plan.cells[source.cell].group],
        &mut readings,
        &full_names,
    );

    let by_result = gather(readings);
    if by_result.keys().any(|result| result.name != wanted.name) {
        return None;
    }
    median(&by_result.get(wanted)?.values)
}

/// The readings of the metrics that are judged, and every failure of a whole result.
fn judged_readings(
    source: CellSource,
    harness: &Harness,
    ran: &FinishedRun,
    is_for_release_2: bool,
) -> Result<Vec<Reading>, ResultsError> {
    let mut readings = all_readings(source, harness, ran, is_for_release_2)?;

    let asked: &[String] = match &source.resolver.plan.group_of(source.cell).harness {
        Some(planned) => &planned.metrics,
        None => &[],
    };
    refuse_unprinted(source, asked, &readings)?;

    readings.retain(|reading| {
        let is_judged = if asked.is_empty() {
            !reading.is_optional
        } else {
            asked.contains(&reading.metric.name)
        };
        let is_whole_failure = reading.value.is_err() && reading.metric.name == RESULT_TIME;
        is_judged || is_whole_failure
    });

    if let Some(said) = source.case.better {
        for reading in &mut readings {
            reading.heed(said, asked.len() == 1);
        }
    }
    Ok(readings)
}

/// Fails if a metric was asked for that no result has, unless every result has failed.
fn refuse_unprinted(
    source: CellSource,
    asked: &[String],
    readings: &[Reading],
) -> Result<(), ResultsError> {
    let printed: IndexSet<&String> = readings
        .iter()
        .filter(|reading| reading.value.is_ok())
        .map(|reading| &reading.metric.name)
        .collect();
    if printed.is_empty() {
        return Ok(());
    }
    let Some(name) = asked.iter().find(|name| !printed.contains(name)) else {
        return Ok(());
    };

    let mut known: Vec<String> = printed.into_iter().cloned().collect();
    known.extend(known_metrics(&source.case.runs, &source.case.metrics));
    Err(ResultsError::UnknownMetric {
        name: name.clone(),
        known,
    })
}

/// Sorts the readings by their results.
fn gather(readings: Vec<Reading>) -> ByResult {
    let mut by_result = ByResult::new();
    for reading in readings {
        let result = NamedResult {
            name: reading.name,
            metric: reading.metric,
        };
        let repetitions = by_result.entry(result).or_default();
        if reading.value.is_ok() {
            let first_unit = repetitions
                .unread_unit
                .get_or_insert_with(|| reading.unread_unit.clone());
            if *first_unit != reading.unread_unit {
                repetitions.failure = Some(ResultFailure::UnreadUnitChanged);
            }
        }
        match reading.value {
            Ok(value) => repetitions.values.push(value),
            Err(failure) => repetitions.failure = repetitions.failure.take().or(Some(failure)),
        }
        let digits = repetitions.last_digit.into_iter().chain(reading.last_digit);
        repetitions.last_digit = digits.reduce(f64::min);
    }
    by_result
}

/// A filter may let more through than was asked for. A failure counts all the same.
fn keep_open_results(group: &GroupState, by_result: &mut ByResult) {
    if group.closed_results.is_empty() {
        return;
    }
    by_result.retain(|result, repetitions| {
        let position = group.results.get_index_of(result);
        let is_open =
            position.is_some_and(|position| !group.closed_results.contains_key(&position.into()));
        is_open || repetitions.failure.is_some()
    });
}

/// Fails each result that another run of the group has printed in another unit, without the regex reading that.
fn fail_changed_units(group: &GroupState, by_result: &mut ByResult) {
    for (result, repetitions) in by_result {
        let (Some(position), Some(unit)) =
            (group.results.get_index_of(result), &repetitions.unread_unit)
        else {
            continue;
        };
        let first_unit = group.unread_units.get(&ResultId::from(position));
        if first_unit.map_or("", String::as_str) != unit {
            repetitions
                .failure
                .get_or_insert(ResultFailure::UnreadUnitChanged);
        }
    }
}

/// Records the benchmarks that the harness has spoken of, without giving a result for them.
fn note_omissions(
    engine: &mut Engine,
    source: CellSource,
    harness: &Harness,
    ran: &FinishedRun,
    by_result: &ByResult,
) -> StageResult {
    let state = engine.state();
    let cell = source.cell;
    let of_group = state
        .results_of(cell)
        .map(|(_, result)| result.name.as_str());
    let old_cells = state.baseline.iter().flat_map(|baseline| &baseline.cells);
    let of_baseline = old_cells
        .flat_map(|old| &old.others)
        .filter_map(|figure| figure.result.as_deref());
    let mut lacking: BTreeSet<&str> = of_group.chain(of_baseline).collect();
    for result in by_result.keys() {
        lacking.remove(result.name.as_str());
    }
    if lacking.is_empty() && matches!(harness, Harness::Pattern(_)) {
        return Ok(());
    }

    let (console, in_file) =
        texts_of(source, harness, ran).map_err(|error| CellError::error(error.to_string()))?;
    let mut omissions = harnesses::omissions(
        harness,
        in_file.as_deref().unwrap_or(&console),
        &console,
        &lacking,
    );
    let skipped = omissions.skipped.iter();
    omissions.skipped = skipped
        .map(|name| publishable(name, &source.resolver.secrets))
        .collect();
    if omissions == state.cells[cell].omissions {
        return Ok(());
    }
    engine.emit(Event::ResultsOmitted {
        cell,
        omissions: Box::new(omissions),
    })
}

/// Records the first failure of a result in a cell. A figure that is no number costs the other
/// figures of its benchmark nothing.
fn note_error(
    engine: &mut Engine,
    source: CellSource,
    result: &NamedResult,
    failure: &ResultFailure,
) -> StageResult {
    let is_of_one_figure = matches!(failure, ResultFailure::NotANumber { .. });
    let name = if is_of_one_figure && engine.state().settings.must_earn_pass {
        result.label()
    } else {
        result.name.clone()
    };

    let cell = source.cell;
    if engine.state().cells[cell].result_errors.contains_key(&name) {
        return Ok(());
    }
    let reason = publishable(&failure.to_string(), &source.resolver.secrets);
    engine.emit(Event::ResultFailed {
        cell,
        name: name.into(),
        reason: without_identifiers(&reason).into(),
    })
}

/// Records the results that no run of the group has given before, and what else is new of them.
fn note_results(
    engine: &mut Engine,
    group: GroupId,
    by_result: &ByResult,
    mut notes: ResultNotes,
) -> StageResult {
    // Which results are new depends on the new names.
    if !notes.renamed.is_empty() {
        engine.emit(Event::ResultsFound {
            group,
            results: Vec::new(),
            notes: Box::new(std::mem::take(&mut notes)),
        })?;
    }

    let known = &engine.state().groups[group];
    let mut results = Vec::new();
    for (result, repetitions) in by_result {
        let position = known.results.get_index_of(result).unwrap_or_else(|| {
            results.push(result.clone());
            known.results.len() + results.len() - 1
        });
        let id = ResultId::from(position);
        let is_new = position >= known.results.len();
        if let Some(unit) = repetitions
            .unread_unit
            .as_ref()
            .filter(|unit| is_new && !unit.is_empty())
        {
            notes.unread_units.push((id, unit.clone()));
        }
        let is_finer = |digit: &f64| known.last_digits.get(&id).is_none_or(|old| digit < old);
        if let Some(digit) = repetitions.last_digit.filter(is_finer) {
            notes.last_digits.push((id, digit));
        }
    }

    if known.results.len() + results.len() > MOST_RESULTS {
        return cell_error(ReadError::TooManyResults.to_string());
    }
    if results.is_empty() && notes.is_empty() {
        return Ok(());
    }
    engine.emit(Event::ResultsFound {
        group,
        results,
        notes: Box::new(notes),
    })
}
