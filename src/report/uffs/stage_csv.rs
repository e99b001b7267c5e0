//! A stage's CSV in the two layouts of the UFFS benchmarks.

use std::rc::Rc;

use super::summaries::{DID_NOT_FINISH, ERROR, OK, PASS, WRONG};
use crate::analysis::{Analysis, CellResult};
use crate::model::{FailureKind, Plan, Status, WALL, value_text};
use crate::report::spreadsheet::{header, number, text};

const SUMMARY_COLUMNS: &str =
    "tool,phase,sink,drive,pattern,p50_ms,p95_ms,rows,bad,verdict,rounds_ok,rounds_total";
const FULL_COLUMNS: &str =
    "tool,version,phase,sink,drive,pattern,rows,p50_ms,p95_ms,stddev_ms,rounds,verdict,notes";
/// The metric that fills the column `bad`.
const BAD_ROWS: &str = "bad_rows";

pub fn summary_rows(analysis: &Analysis, cells: &[Rc<CellResult>]) -> Vec<Vec<String>> {
    let mut rows = vec![header(SUMMARY_COLUMNS)];
    for cell in cells {
        if let Some(verdict) = verdict_of(analysis, cell) {
            rows.push(summary_row(analysis.plan(), cell, verdict));
        }
    }
    rows
}

pub fn full_rows(analysis: &Analysis, cells: &[Rc<CellResult>]) -> Vec<Vec<String>> {
    let mut rows = vec![header(FULL_COLUMNS)];
    for cell in cells {
        if let Some(verdict) = verdict_of(analysis, cell) {
            rows.push(full_row(cell, verdict));
        }
    }
    rows
}

fn summary_row(plan: &Plan, cell: &CellResult, verdict: &str) -> Vec<String> {
    let wall = cell.measurement(WALL);
    vec![
        text(plan.tool_of(cell.id).title()),
        parameter(cell, "phase").to_uppercase(),
        parameter(cell, "sink"),
        text(&cell.target),
        text(&cell.benchmark_id),
        whole_milliseconds(wall.map(|wall| wall.median)),
        whole_milliseconds(wall.map(|wall| wall.p95)),
        number(cell.rows.map(f64::round)),
        bad_rows(cell).to_string(),
        verdict.to_owned(),
        cell.rounds.to_string(),
        cell.rounds.max(cell.wanted_rounds).to_string(),
    ]
}

fn full_row(cell: &CellResult, verdict: &str) -> Vec<String> {
    let wall = cell.measurement(WALL);
    let verdict = if verdict == PASS { OK } else { verdict };
    let failed_check = cell.failed_check().map(|check| check.name.as_str());
    let notes = cell.error.as_deref().or(failed_check);
    vec![
        text(&cell.tool),
        text(cell.tool_version.as_deref().unwrap_or_default()),
        parameter(cell, "phase").to_lowercase(),
        parameter(cell, "sink"),
        text(&cell.target),
        text(&cell.benchmark_id),
        number(cell.rows.map(f64::round)),
        milliseconds(wall.map(|wall| wall.median)),
        milliseconds(wall.map(|wall| wall.p95)),
        milliseconds(wall.and_then(|wall| wall.stddev)),
        cell.rounds.to_string(),
        verdict.to_owned(),
        text(notes.unwrap_or_default()),
    ]
}

/// These files have no word for a cell that was never run, so it has no row.
fn verdict_of(analysis: &Analysis, cell: &CellResult) -> Option<&'static str> {
    if matches!(cell.status, Status::Skipped | Status::Unsupported) {
        return None;
    }
    if cell.status == Status::Completed {
        let is_wrong = cell.failed_check().is_some() || lacks_rows(analysis, cell);
        return Some(if is_wrong { WRONG } else { PASS });
    }

    if let Some(failure) = &cell.failure
        && failure.kind == FailureKind::TimedOut
    {
        return Some(DID_NOT_FINISH);
    }
    if cell.status == Status::Error || cell.rounds > 0 {
        return Some(ERROR);
    }
    None
}

/// Only rows that pass are charted, and a tool that found nothing must not be drawn beside one that did the work.
fn lacks_rows(analysis: &Analysis, cell: &CellResult) -> bool {
    let Some(comparison) = cell.comparison() else {
        return false;
    };
    let reference = analysis.cell(comparison.reference_cell);
    cell.rows == Some(0.0) && reference.rows.is_some_and(|rows| rows > 0.0)
}

/// Those of the worst round. A case without that metric, such as a query for `*`, counts its failed checks.
fn bad_rows(cell: &CellResult) -> f64 {
    match cell.measurement(BAD_ROWS) {
        Some(bad_rows) => bad_rows.max,
        None => cell.checks.iter().filter(|check| !check.passed).count() as f64,
    }
}

fn parameter(cell: &CellResult, name: &str) -> String {
    let value = cell.parameters.get(name).map(value_text);
    text(&value.unwrap_or_default())
}

fn whole_milliseconds(seconds: Option<f64>) -> String {
    number(seconds.map(|seconds| (seconds * 1e3).round()))
}

fn milliseconds(seconds: Option<f64>) -> String {
    match seconds {
        Some(seconds) => format!("{:.1}", seconds * 1e3),
        None => String::new(),
    }
}
