//! A stage's CSV in their two layouts.

use super::summaries::{OK, PASS};
use crate::analysis::{Analysis, CellResult};
use crate::model::{CellId, FailureKind, Status, WALL, value_text};
use crate::report::spreadsheet::{header, number, text};

const SUMMARY_COLUMNS: &str =
    "tool,phase,sink,drive,pattern,p50_ms,p95_ms,rows,bad,verdict,rounds_ok,rounds_total";
const FULL_COLUMNS: &str =
    "tool,version,phase,sink,drive,pattern,rows,p50_ms,p95_ms,stddev_ms,rounds,verdict,notes";
/// The metric that fills the column `bad`.
const BAD_ROWS: &str = "bad_rows";

/// These files have no word for a cell that was never run, so it has no row.
fn verdict(analysis: &Analysis, cell: &CellResult) -> Option<&'static str> {
    let reference_rows = cell
        .comparison()
        .and_then(|found| analysis.cell(found.reference_cell).rows);
    // Only rows that pass are charted, and a tool that found nothing must not be drawn beside one that did the work.
    let lacks_rows = cell.rows == Some(0.0) && reference_rows.is_some_and(|rows| rows > 0.0);
    let failure = analysis.run.cells[cell.id].failure.as_ref();
    match cell.status {
        Status::Skipped | Status::Unsupported => None,
        Status::Completed if cell.failed_check().is_some() || lacks_rows => Some("WRONG"),
        Status::Completed => Some(PASS),
        _ if failure.is_some_and(|failure| failure.kind == FailureKind::TimedOut) => Some("DNF"),
        status => (status == Status::Error || cell.rounds > 0).then_some("ERROR"),
    }
}

fn parameter(cell: &CellResult, name: &str) -> String {
    text(
        &cell
            .parameters
            .get(name)
            .map(value_text)
            .unwrap_or_default(),
    )
}

pub fn summary_rows(analysis: &Analysis, cells: &[CellId]) -> Vec<Vec<String>> {
    let plan = analysis.plan();
    let whole_milliseconds =
        |seconds: Option<f64>| number(seconds.map(|seconds| (seconds * 1e3).round()));
    let row = |id: &CellId| {
        let cell = &analysis.cell(*id);
        let wall = cell.measurement(WALL);
        let failed_checks = cell.checks.iter().filter(|check| !check.passed).count();
        Some(vec![
            text(plan.tool_of(*id).title()),
            parameter(cell, "phase").to_uppercase(),
            parameter(cell, "sink"),
            text(&cell.target),
            text(&cell.benchmark_id),
            whole_milliseconds(wall.map(|wall| wall.median)),
            whole_milliseconds(wall.map(|wall| wall.p95)),
            number(cell.rows.map(f64::round)),
            // Those of the worst round. A case without that metric, such as a search for `*`, counts its failed checks.
            cell.measurement(BAD_ROWS)
                .map_or(failed_checks as f64, |bad| bad.max)
                .to_string(),
            verdict(analysis, cell)?.to_owned(),
            cell.rounds.to_string(),
            cell.rounds
                .max(analysis.run.wanted_rounds(plan.cells[*id].group) as usize)
                .to_string(),
        ])
    };
    std::iter::once(header(SUMMARY_COLUMNS))
        .chain(cells.iter().filter_map(row))
        .collect()
}

pub fn full_rows(analysis: &Analysis, cells: &[CellId]) -> Vec<Vec<String>> {
    let milliseconds = |seconds: Option<f64>| {
        seconds
            .map(|value| format!("{:.1}", value * 1e3))
            .unwrap_or_default()
    };
    let row = |id: &CellId| {
        let cell = &analysis.cell(*id);
        let wall = cell.measurement(WALL);
        let verdict = verdict(analysis, cell)?;
        Some(vec![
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
            if verdict == PASS { OK } else { verdict }.to_owned(),
            text(
                cell.error
                    .as_ref()
                    .or(cell.failed_check().map(|check| &check.name))
                    .map_or("", String::as_str),
            ),
        ])
    };
    std::iter::once(header(FULL_COLUMNS))
        .chain(cells.iter().filter_map(row))
        .collect()
}
