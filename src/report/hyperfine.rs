//! The exports of `time`, in the shapes that hyperfine writes, so that its scripts go on working.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use indexmap::IndexSet;
use serde::Serialize;
use serde_json::{Value, json};

use super::document::{Block, Field, Grid};
use super::spreadsheet::{self, number, text};
use super::{comment, listings, markdown};
use crate::analysis::{Analysis, CellResult, Comparison, Measurement};
use crate::bundle::{Durability, write_json, write_text};
use crate::display::{Detail, Tone, gate_statements, outcome, sentence};
use crate::model::{
    Group, PEAK_RSS, Plan, SYSTEM, Series, Status, USER, Values, WALL, capitalised, format_change, value_text,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Export {
    Json,
    Csv,
    Markdown,
    /// The Markdown of every other command, for a pull request.
    Comment,
}

const WALL_CLOCK: &str = "time_wall_clock";
const MEMORY: &str = "memory_peak_resident";

pub fn write_export(analysis: &Analysis, export: Export, path: &Path) -> Result<()> {
    match export {
        Export::Json => write_json(path, Durability::Derived, &json_export(analysis)),
        Export::Csv => spreadsheet::write(path, csv_rows(analysis)),
        Export::Markdown => write_text(path, &markdown::render(&markdown_blocks(analysis))),
        Export::Comment => write_text(path, &comment::render(analysis)),
    }
}

/// A command that did not finish has no figures, so that no script ranks it.
fn figures<'a>(cell: &'a CellResult, metric: &str) -> Option<&'a Measurement> {
    cell.measurement(metric).filter(|_| cell.status == Status::Completed)
}

/// The name that the operator gave it, or else the command as it was typed, with each `{name}` filled in.
fn name(plan: &Plan, cell: &CellResult) -> String {
    let fill =
        |text: String, (name, value): (&String, &Value)| text.replace(&format!("{{{name}}}"), &value_text(value));
    let title = plan.tool_of(cell.id).title();
    let name = if cell.revision.is_some() { format!("{} ({title})", cell.benchmark_id) } else { title.to_owned() };
    cell.parameters.iter().fold(name, fill)
}

#[derive(Serialize)]
struct JsonExport {
    #[serde(flatten)]
    about: Value,
    results: Vec<JsonResult>,
}

#[derive(Serialize)]
struct JsonResult {
    #[serde(flatten)]
    about: Values,
    measurements: Runs,
    times: Series,
}

/// Every run of a command. Each is put into its wordy shape only as it is written.
struct Runs {
    metrics: Vec<(&'static str, &'static str, Measurement)>,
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
        let Self(runs, round) = self;
        let mut map = serializer.serialize_map(None)?;
        for (name, unit, found) in runs.metrics.iter().filter(|(.., found)| found.samples[*round].is_finite()) {
            map.serialize_entry(name, &Quantity { value: found.samples[*round], unit })?;
        }
        map.serialize_entry("exit_code", &runs.exit_codes[*round])?;
        map.end()
    }
}

fn json_result(analysis: &Analysis, cell: &CellResult) -> JsonResult {
    let run = analysis.run;
    let [wall, user, system, memory] = [WALL, USER, SYSTEM, PEAK_RSS].map(|name| figures(cell, name).cloned());
    let times = wall.as_ref().map(|wall| wall.samples.clone()).unwrap_or_default();
    let metrics = [
        (WALL_CLOCK, "second", wall),
        ("time_cpu", "second", user.as_ref().and_then(|_| cell.cpu_time(run.settings.alpha()))),
        ("time_user", "second", user),
        ("time_system", "second", system),
        (MEMORY, "byte", memory),
    ];
    let metrics = Vec::from_iter(metrics.into_iter().filter_map(|(name, unit, found)| Some((name, unit, found?))));
    let mut exit_codes = vec![0; times.len()];
    for (round, code) in &run.cells[cell.id].exit_codes {
        exit_codes.iter_mut().skip(*round as usize - 1).take(1).for_each(|slot| *slot = *code);
    }
    let mut summaries = Values::new();
    for (name, unit, Measurement { count, mean, stddev, median, min, max, .. }) in &metrics {
        let summary = json!({
            "unit": unit, "count": count, "mean": mean, "stddev": stddev, "median": median, "min": min, "max": max,
        });
        summaries.insert((*name).to_owned(), summary);
    }
    let mut about = Values::new();
    let mut add = |name: &str, value: Value| about.insert(name.to_owned(), value);
    let is_named = run.plan.tool_of(cell.id).label.is_some();
    if is_named {
        add("command", json!(cell.command));
    }
    add(if is_named { "name" } else { "command" }, json!(name(&run.plan, cell)));
    let parameters: Values =
        cell.parameters.iter().map(|(name, value)| (name.clone(), json!({"value": value_text(value)}))).collect();
    if !parameters.is_empty() {
        add("parameters", parameters.into());
    }
    add("status", json!(cell.status));
    add("error", json!(cell.error));
    // The flat fields of hyperfine 1.
    let figure = |metric: &str, name: &str| summaries.get(metric).map_or(Value::Null, |summary| summary[name].clone());
    for name in ["mean", "stddev", "median", "min", "max"] {
        add(name, figure(WALL_CLOCK, name));
    }
    add("user", figure("time_user", "mean"));
    add("system", figure("time_system", "mean"));
    add("summary", summaries.into());
    add("gate", json!(cell.gate));
    add("comparisons", json!(Vec::from_iter(cell.all_comparisons())));
    cell.harness.iter().for_each(|results| drop(add("harness", json!(results))));
    cell.why.iter().for_each(|why| drop(add("why", json!(why))));
    JsonResult { about, measurements: Runs { metrics, exit_codes }, times }
}

fn json_export(analysis: &Analysis) -> JsonExport {
    let state = analysis.run;
    let os = capitalised(&state.environment.platform).replace("Macos", "macOS");
    let about = json!({
        "schema_version": 2,
        "metadata": {
            "benchgate_version": state.engine_version,
            "start_time": state.started_at,
            "platform": {"os": os, "architecture": state.environment.architecture},
        },
        "primary_metric": WALL_CLOCK,
        "gate": analysis.gate_result(),
    });
    JsonExport { about, results: analysis.cells().map(|cell| json_result(analysis, &cell)).collect() }
}

fn csv_rows(analysis: &Analysis) -> Vec<Vec<String>> {
    let plan = &analysis.run.plan;
    let parameters: BTreeSet<&String> = plan.cells.iter().flat_map(|cell| cell.params.keys()).collect();
    let mut header = vec!["command".to_owned()];
    for metric in [WALL_CLOCK, MEMORY] {
        header.extend(["unit", "mean", "stddev", "median", "min", "max"].map(|figure| format!("{metric}_{figure}")));
    }
    header.extend(parameters.iter().map(|name| text(&format!("parameter_{name}"))));
    let has_gate = analysis.gate_terms.is_some();
    let is_plain = |group: &&Group| group.primary.name == WALL && group.also_judged.is_empty();
    let groups = plan.groups.iter().filter(|group| !is_plain(group));
    let judged = groups.flat_map(|group| [&group.primary].into_iter().chain(group.further_metrics()));
    let judged = IndexSet::<_>::from_iter(judged.map(|metric| metric.name.as_str()));
    header.extend(has_gate.then(|| "gate".to_owned()));
    header.extend(judged.iter().flat_map(|metric| spreadsheet::comparison_header(metric)));
    let row = |cell: &CellResult| {
        let mut row = vec![text(&name(plan, cell))];
        for (metric, unit) in [(WALL, "s"), (PEAK_RSS, "B")] {
            let figures = figures(cell, metric)
                .map(|found| [Some(found.mean), found.stddev, Some(found.median), Some(found.min), Some(found.max)]);
            row.push(unit.to_owned());
            row.extend(figures.unwrap_or_default().map(number));
        }
        row.extend(parameters.iter().map(|name| {
            let value = cell.parameters.get(*name).map(value_text).unwrap_or_default();
            if value.parse::<f64>().is_ok_and(f64::is_finite) { value } else { text(&value) }
        }));
        row.extend(has_gate.then(|| cell.gate.map(|outcome| outcome.to_string()).unwrap_or_default()));
        row.extend(judged.iter().flat_map(|metric| spreadsheet::comparison_fields(cell.comparison_of(metric))));
        row
    };
    std::iter::once(header).chain(analysis.cells().map(|cell| row(&cell))).collect()
}

/// Under the table stands what it cannot say: verdicts that are not of wall time alone, and the outcome of a gate.
fn markdown_blocks(analysis: &Analysis) -> Vec<Block> {
    const MOST_LISTED: usize = 20;
    let is_plain = |cell: &CellResult| matches!(cell.comparisons.as_slice(), [only] if only.metric == WALL);
    let comparisons = analysis.cells().filter(|cell| !is_plain(cell)).flat_map(|cell| cell.comparisons.clone());
    let sentences = comparisons.map(|found| (Tone::Plain, sentence(analysis.run, &found)));
    let notes = Block::list(sentences.chain(analysis.final_slowdowns().into_iter().flat_map(gate_statements)));
    let listings = analysis.cells().flat_map(|cell| listings::blocks(analysis, &cell, MOST_LISTED));
    [Block::Table(markdown_table(analysis)), notes]
        .into_iter()
        .chain(listings)
        .filter(|block| !block.is_empty())
        .collect()
}

fn markdown_table(analysis: &Analysis) -> Grid {
    let in_seconds = analysis.cells().find_map(|cell| Some(figures(&cell, WALL)?.mean)).is_some_and(|mean| mean >= 1.0);
    let (unit, scale, digits) = if in_seconds { ("s", 1.0, 3) } else { ("ms", 1e3, 1) };
    let mean = format!("Mean Wall Time [{unit}]");
    let mut table = Grid::new(&["Command"]).then_figures(&[&mean, "Change"]).then_text(&["Factor", "Verdict"]);
    for cell in analysis.cells() {
        let shown = |seconds: f64| format!("{:.digits$}", seconds * scale);
        let mean = figures(&cell, WALL).map(|wall| match wall.stddev {
            Some(stddev) => format!("{} ± {}", shown(wall.mean), shown(stddev)),
            None => shown(wall.mean),
        });
        let ratio = cell.comparison().and_then(Comparison::estimate);
        let (_, verdict) = outcome(analysis, &cell, Detail::Interval);
        let change = ratio.map(|ratio| format_change(ratio.value));
        let figures = [mean, change, ratio.map(|ratio| ratio.digits_of(ratio.value)), Some(verdict)];
        let figures = figures.map(|figure| Field::from(figure.unwrap_or_default()));
        table.push(std::iter::once(Field::code(&name(&analysis.run.plan, &cell))).chain(figures));
    }
    table
}
