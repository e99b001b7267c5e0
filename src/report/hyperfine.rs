//! The exports of `time`, in the shapes that hyperfine writes, so that its scripts go on working.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::document::{Block, Field, Grid};
use super::spreadsheet::{self, number, text};
use super::{markdown, results};
use crate::bundle::write_text;
use crate::model::plan::{CellId, WALL};
use crate::model::state::RunState;
use crate::model::statistics::{Summary, summarize};
use crate::model::status::Status;
use crate::model::suite::{Values, value_text};
use crate::model::units::{format_change, format_ratio};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Export {
    Json,
    Csv,
    Markdown,
}

const WALL_CLOCK: &str = "time_wall_clock";
const MEMORY: &str = "memory_peak_resident";

pub fn write_export(state: &RunState, export: Export, path: &Path) -> Result<()> {
    match export {
        Export::Json => results::write_with_inline_samples(path, &json_export(state)),
        Export::Csv => spreadsheet::write(path, csv_rows(state)),
        Export::Markdown => write_text(path, &markdown::render(&[Block::Table(markdown_table(state))])),
    }
}

/// A command that did not finish has no figures, so that no script ranks it.
fn series<'a>(state: &'a RunState, cell: CellId, metric: &str) -> &'a [f64] {
    if state.status(cell) == Status::Completed { state.cells[cell].series(metric) } else { &[] }
}

/// Text from the command line, with each `{name}` filled in.
fn filled(state: &RunState, cell: CellId, text: &str) -> String {
    let fill =
        |text: String, (name, value): (&String, &Value)| text.replace(&format!("{{{name}}}"), &value_text(value));
    state.plan.cells[cell].params.iter().fold(text.to_owned(), fill)
}

/// The name that the operator gave it, if any.
fn given_name(state: &RunState, cell: CellId) -> Option<String> {
    state.plan.tool_of(cell).label.as_deref().map(|label| filled(state, cell, label))
}

/// The command as it was typed, which is the id of a tool that has no name.
fn command(state: &RunState, cell: CellId) -> String {
    let tool = state.plan.tool_of(cell);
    if tool.label.is_some() { state.plan.cells[cell].command.clone() } else { filled(state, cell, &tool.id) }
}

fn name(state: &RunState, cell: CellId) -> String {
    given_name(state, cell).unwrap_or_else(|| command(state, cell))
}

#[derive(Serialize)]
struct JsonExport<'a> {
    #[serde(flatten)]
    about: Value,
    results: Vec<JsonResult<'a>>,
}

#[derive(Serialize)]
struct JsonResult<'a> {
    #[serde(flatten)]
    about: Values,
    measurements: Runs,
    times: &'a [f64],
}

/// Every run of a command. Each is put into its wordy shape only as it is written.
struct Runs {
    metrics: [(&'static str, &'static str, Vec<f64>); 5],
    exit_codes: Vec<i32>,
}

impl Serialize for Runs {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq((0..self.exit_codes.len()).map(|round| Run(self, round)))
    }
}

struct Run<'a>(&'a Runs, usize);

impl Serialize for Run<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap;
        #[derive(Serialize)]
        struct Quantity {
            value: f64,
            unit: &'static str,
        }
        let (Self(runs, round), mut map) = (self, serializer.serialize_map(None)?);
        for (name, unit, values) in runs.metrics.iter().filter(|(.., values)| values[*round].is_finite()) {
            map.serialize_entry(name, &Quantity { value: values[*round], unit })?;
        }
        map.serialize_entry("exit_code", &runs.exit_codes[*round])?;
        map.end()
    }
}

fn json_result(state: &RunState, cell: CellId) -> JsonResult<'_> {
    let [wall, user, system, memory] = [WALL, "user", "system", "peak_rss"].map(|name| series(state, cell, name));
    let metrics = [
        (WALL_CLOCK, "second", wall.to_vec()),
        ("time_cpu", "second", user.iter().zip(system).map(|(user, system)| user + system).collect()),
        ("time_user", "second", user.to_vec()),
        ("time_system", "second", system.to_vec()),
        (MEMORY, "byte", memory.to_vec()),
    ];
    let mut exit_codes = vec![0; wall.len()];
    for (round, code) in &state.cells[cell].exit_codes {
        exit_codes.iter_mut().skip(*round as usize - 1).take(1).for_each(|slot| *slot = *code);
    }
    let summaries = metrics.iter().filter_map(|(name, unit, values)| {
        let Summary { count, mean, stddev, median, min, max, .. } = summarize(values)?;
        let summary = json!({
            "unit": unit, "count": count, "mean": mean, "stddev": stddev, "median": median, "min": min, "max": max,
        });
        Some(((*name).to_owned(), summary))
    });
    let summaries: Values = summaries.collect();
    let (status, reason) = state.status_with_reason(cell);
    let mut about = Values::new();
    let mut add = |name: &str, value: Value| about.insert(name.to_owned(), value);
    add("command", json!(command(state, cell)));
    if let Some(name) = given_name(state, cell) {
        add("name", json!(name));
    }
    let parameters = state.plan.cells[cell].params.iter();
    let parameters: Values =
        parameters.map(|(name, value)| (name.clone(), json!({"value": value_text(value)}))).collect();
    if !parameters.is_empty() {
        add("parameters", parameters.into());
    }
    add("status", json!(status.word()));
    add("error", json!(reason));
    // The flat fields of hyperfine 1.
    let figure = |metric: &str, name: &str| summaries.get(metric).map_or(Value::Null, |summary| summary[name].clone());
    for name in ["mean", "stddev", "median", "min", "max"] {
        add(name, figure(WALL_CLOCK, name));
    }
    add("user", figure("time_user", "mean"));
    add("system", figure("time_system", "mean"));
    add("summary", summaries.into());
    JsonResult { about, measurements: Runs { metrics, exit_codes }, times: wall }
}

fn json_export(state: &RunState) -> JsonExport<'_> {
    let os = match state.environment.platform.as_str() {
        "linux" => "Linux",
        "windows" => "Windows",
        "macos" => "macOS",
        other => other,
    };
    let about = json!({
        "schema_version": 2,
        "metadata": {
            "benchgate_version": state.engine_version,
            "start_time": state.started_at,
            "platform": {"os": os, "architecture": state.environment.architecture},
        },
        "primary_metric": WALL_CLOCK,
    });
    JsonExport { about, results: state.included_cells().map(|cell| json_result(state, cell)).collect() }
}

fn csv_rows(state: &RunState) -> Vec<Vec<String>> {
    let parameters: BTreeSet<&String> = state.plan.cells.iter().flat_map(|cell| cell.params.keys()).collect();
    let mut header = vec!["command".to_owned()];
    for metric in [WALL_CLOCK, MEMORY] {
        header.extend(["unit", "mean", "stddev", "median", "min", "max"].map(|figure| format!("{metric}_{figure}")));
    }
    header.extend(parameters.iter().map(|name| text(&format!("parameter_{name}"))));
    let row = |cell: CellId| {
        let mut row = vec![text(&name(state, cell))];
        for (metric, unit) in [(WALL, "s"), ("peak_rss", "B")] {
            let figures = summarize(series(state, cell, metric))
                .map(|found| [Some(found.mean), found.stddev, Some(found.median), Some(found.min), Some(found.max)]);
            row.push(unit.to_owned());
            row.extend(figures.unwrap_or_default().map(number));
        }
        row.extend(parameters.iter().map(|name| {
            let value = state.plan.cells[cell].params.get(*name).map(value_text).unwrap_or_default();
            if value.parse::<f64>().is_ok_and(f64::is_finite) { value } else { text(&value) }
        }));
        row
    };
    std::iter::once(header).chain(state.included_cells().map(row)).collect()
}

fn markdown_table(state: &RunState) -> Grid {
    let wall = |cell| summarize(series(state, cell, WALL));
    let in_seconds = state.included_cells().find_map(wall).is_some_and(|first| first.mean >= 1.0);
    let (unit, scale, digits) = if in_seconds { ("s", 1.0, 3) } else { ("ms", 1e3, 1) };
    let mean = format!("Mean Wall Time [{unit}]>");
    let mut table = Grid::new(&["Command", &mean, "Change>", "Factor", "Verdict"]);
    for cell in state.included_cells() {
        let shown = |seconds: f64| format!("{:.digits$}", seconds * scale);
        let mean = wall(cell).map(|wall| match wall.stddev {
            Some(stddev) => format!("{} ± {}", shown(wall.mean), shown(stddev)),
            None => shown(wall.mean),
        });
        let ratio = state.comparison(cell).and_then(|comparison| comparison.ratio).map(|ratio| ratio.value);
        let figures = [mean, ratio.map(format_change), ratio.map(format_ratio), Some(state.outcome(cell).1)];
        let figures = figures.map(|figure| Field::from(figure.unwrap_or_default()));
        table.push(std::iter::once(Field::code(&name(state, cell))).chain(figures));
    }
    table
}
