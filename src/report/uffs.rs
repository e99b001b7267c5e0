//! The files of the UFFS benchmarks, in the shapes that their readers already know.

use serde::Deserialize;

use super::spreadsheet::{header, number, text};
use crate::model::baseline::{Baseline, BaselineCell};
use crate::model::event::FailureKind;
use crate::model::plan::{CellId, WALL};
use crate::model::state::RunState;
use crate::model::statistics::{Summary, summarize};
use crate::model::status::Status;
use crate::model::suite::value_text;
use crate::model::units::SECONDS;

const SUMMARY_COLUMNS: &str = "tool,phase,sink,drive,pattern,p50_ms,p95_ms,rows,bad,verdict,rounds_ok,rounds_total";
const FULL_COLUMNS: &str = "tool,version,phase,sink,drive,pattern,rows,p50_ms,p95_ms,stddev_ms,rounds,verdict,notes";
pub const PASS: &str = "PASS";
pub const OK: &str = "ok";
/// The metric that fills the column `bad`.
const BAD_ROWS: &str = "bad_rows";

/// Only rows that pass are charted, and a tool that found nothing must not be drawn beside one that did the work.
fn lacks_rows(state: &RunState, cell: CellId) -> bool {
    let reference_rows = state.reference_of(cell).and_then(|reference| state.row_count(reference));
    state.row_count(cell) == Some(0.0) && reference_rows.is_some_and(|rows| rows > 0.0)
}

/// Those of the worst round. A case without that metric, such as a search for `*`, counts its failed checks.
fn bad_rows(state: &RunState, cell: CellId) -> f64 {
    let measured = &state.cells[cell];
    let failed_checks = measured.checks.iter().filter(|check| !check.passed).count();
    measured.series(BAD_ROWS).iter().copied().reduce(f64::max).unwrap_or(failed_checks as f64)
}

/// These files have no word for a cell that was never run, so it has no row.
fn verdict(state: &RunState, cell: CellId) -> Option<&'static str> {
    let measured = &state.cells[cell];
    match state.status(cell) {
        Status::Skipped | Status::Unsupported => None,
        Status::Completed if measured.failed_check().is_some() || lacks_rows(state, cell) => Some("WRONG"),
        Status::Completed => Some(PASS),
        _ if measured.failure.as_ref().is_some_and(|failure| failure.kind == FailureKind::TimedOut) => Some("DNF"),
        status => (status == Status::Error || measured.rounds() > 0).then_some("ERROR"),
    }
}

fn parameter(state: &RunState, cell: CellId, name: &str) -> String {
    text(&state.plan.cells[cell].params.get(name).map(value_text).unwrap_or_default())
}

fn wall(state: &RunState, cell: CellId) -> Option<Summary> {
    summarize(state.cells[cell].series(WALL))
}

pub fn summary_rows(state: &RunState, cells: &[CellId]) -> Vec<Vec<String>> {
    let plan = &state.plan;
    let whole_milliseconds = |seconds: Option<f64>| number(seconds.map(|seconds| (seconds * 1e3).round()));
    let row = |cell: &CellId| {
        let (cell, verdict, wall) = (*cell, verdict(state, *cell)?, wall(state, *cell));
        let rounds = state.cells[cell].rounds();
        Some(vec![
            text(plan.tool_of(cell).title()),
            parameter(state, cell, "phase").to_uppercase(),
            parameter(state, cell, "sink"),
            text(&plan.target_of(cell).id),
            text(&plan.group_of(cell).case),
            whole_milliseconds(wall.map(|wall| wall.median)),
            whole_milliseconds(wall.map(|wall| wall.p95)),
            number(state.row_count(cell).map(f64::round)),
            bad_rows(state, cell).to_string(),
            verdict.to_owned(),
            rounds.to_string(),
            rounds.max(state.wanted_rounds(plan.cells[cell].group) as usize).to_string(),
        ])
    };
    std::iter::once(header(SUMMARY_COLUMNS)).chain(cells.iter().filter_map(row)).collect()
}

pub fn full_rows(state: &RunState, cells: &[CellId]) -> Vec<Vec<String>> {
    let plan = &state.plan;
    let milliseconds = |seconds: Option<f64>| seconds.map(|value| format!("{:.1}", value * 1e3)).unwrap_or_default();
    let row = |cell: &CellId| {
        let (cell, verdict, wall) = (*cell, verdict(state, *cell)?, wall(state, *cell));
        let failed_check = state.cells[cell].failed_check().map(|check| check.name.as_str());
        Some(vec![
            text(&plan.tool_of(cell).id),
            text(plan.tool_of(cell).version.as_deref().unwrap_or_default()),
            parameter(state, cell, "phase").to_lowercase(),
            parameter(state, cell, "sink"),
            text(&plan.target_of(cell).id),
            text(&plan.group_of(cell).case),
            number(state.row_count(cell).map(f64::round)),
            milliseconds(wall.map(|wall| wall.median)),
            milliseconds(wall.map(|wall| wall.p95)),
            milliseconds(wall.and_then(|wall| wall.stddev)),
            state.cells[cell].rounds().to_string(),
            if verdict == PASS { OK } else { verdict }.to_owned(),
            text(state.status_with_reason(cell).1.or(failed_check).unwrap_or_default()),
        ])
    };
    std::iter::once(header(FULL_COLUMNS)).chain(cells.iter().filter_map(row)).collect()
}

/// `C,D` for `c+d`, `C:, D:` and the like.
pub fn drive_id(text: &str) -> String {
    let drives = text.split(['+', ',', ';']).map(|drive| drive.trim().trim_end_matches([':', '\\']));
    drives.collect::<Vec<_>>().join(",").to_uppercase()
}

/// Their `baseline.json`: medians alone.
#[derive(Deserialize)]
pub struct PublishedBaseline {
    report: Option<String>,
    measured: Option<String>,
    cells: Vec<PublishedCell>,
}

#[derive(Deserialize)]
struct PublishedCell {
    drive: String,
    pattern: String,
    /// Null where it did not run, but never left out.
    #[serde(deserialize_with = "Option::deserialize")]
    uffs_p50_ms: Option<f64>,
    es_p50_ms: Option<f64>,
}

impl From<PublishedBaseline> for Baseline {
    fn from(published: PublishedBaseline) -> Self {
        let cells = published.cells.iter().flat_map(|cell| {
            [("uffs", cell.uffs_p50_ms), ("everything", cell.es_p50_ms)].into_iter().filter_map(|(tool, median)| {
                Some(BaselineCell {
                    stage: "cross-tool".to_owned(),
                    benchmark_id: cell.pattern.trim().to_lowercase(),
                    tool: tool.to_owned(),
                    target: drive_id(&cell.drive),
                    median: median? / 1e3,
                    unit: SECONDS.to_owned(),
                    ..BaselineCell::default()
                })
            })
        });
        let (cells, name) = (cells.collect(), published.report.unwrap_or_default());
        Self { name, measured: published.measured, cells, ..Self::default() }
    }
}

/// The version that their `baseline.json` gives for a tool.
pub fn published_version<'a>(baseline: &'a serde_json::Value, tool: &str) -> Option<&'a str> {
    baseline[format!("{}_version", if tool == "everything" { "es" } else { tool })].as_str()
}
