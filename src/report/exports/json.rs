//! The JSON of hyperfine 2, with the flat keys of hyperfine 1 beside its own; and that of hyperfine 1 alone.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::metrics::{HYPERFINE_METRICS, exported_name, figures, first_shown, naming};
use crate::analysis::{Analysis, CellResult, Measurement};
use crate::model::{
    BYTES, Origin, PEAK_RSS, Plan, RunState, SECONDS, SYSTEM, Series, Status, USER, Values, WALL,
    capitalised, value_text,
};
use crate::report::results_file::{ComparisonRecord, ExplanationRecord, LimitRecord};

/// A whole JSON export, of either version.
#[derive(Serialize)]
pub struct Document {
    #[serde(flatten)]
    about: Value,
    /// Only completed commands are here, because the scripts that read the file need figures for each.
    results: Vec<Entry>,
    unfinished: Vec<Entry>,
}

/// One command. The long lists come last, and are no part of `about` so that they are never copied.
#[derive(Serialize)]
struct Entry {
    #[serde(flatten)]
    about: Values,
    #[serde(skip_serializing_if = "Option::is_none")]
    measurements: Option<Runs>,
    times: Series,
    exit_codes: Vec<i32>,
}

/// Every run of a command. Each is put into its wordy shape only as it is written.
struct Runs {
    /// Each has hyperfine's name for it.
    metrics: Vec<(&'static str, Measurement)>,
    exit_codes: Vec<i32>,
}

/// One of the runs of a command.
struct Run<'a> {
    runs: &'a Runs,
    index: usize,
}

/// One metric of one run.
#[derive(Serialize)]
struct Quantity {
    value: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    unit: Option<&'static str>,
}

pub fn version_2(run: &RunState, analysis: &Analysis) -> Document {
    let host = &run.environment;
    let os = capitalised(&host.platform).replace("Macos", "macOS");
    let about = json!({
        "schema_version": 2,
        "metadata": {
            "benchgate_version": run.engine_version,
            "start_time": run.started_at,
            "platform": {"os": os, "architecture": host.architecture},
        },
        "primary_metric": primary_metric(analysis.plan()),
        "gate": LimitRecord::of(analysis),
    });

    let origin = &run.request.suite.origin;
    Document::of(analysis, about, |cell| {
        entry_of_version_2(analysis, origin, cell)
    })
}

pub fn version_1(analysis: &Analysis, origin: &Origin) -> Document {
    Document::of(analysis, json!({}), |cell| {
        entry_of_version_1(analysis, origin, cell)
    })
}

/// The metric of the tables if hyperfine knows it, and else wall time.
fn primary_metric(plan: &Plan) -> &str {
    let shown = first_shown(plan);
    let is_known = HYPERFINE_METRICS.iter().any(|(_, own)| *own == shown);
    exported_name(if is_known { shown } else { WALL })
}

fn entry_of_version_1(analysis: &Analysis, origin: &Origin, cell: &CellResult) -> Entry {
    let mut entry = Entry::of(analysis, cell);
    entry.add("command", naming(analysis.plan(), origin, cell).name);
    entry.add_parameters(cell, Value::from);

    if let Some(memory) = figures(analysis, cell, PEAK_RSS)
        && memory.count == memory.samples.len()
    {
        let whole_bytes: Vec<u64> = memory.samples.iter().map(|bytes| *bytes as u64).collect();
        entry.add("memory_usage_byte", whole_bytes);
    }

    entry.add_flat_figures(analysis, cell);
    entry
}

fn entry_of_version_2(analysis: &Analysis, origin: &Origin, cell: &CellResult) -> Entry {
    let plan = analysis.plan();
    let naming = naming(plan, origin, cell);
    let command = naming.typed.as_ref().unwrap_or(&naming.name);
    let is_named = naming.name != *command || plan.tool_of(cell.id).label.is_some();

    let mut entry = Entry::of(analysis, cell);
    entry.add("command", command);
    if is_named {
        entry.add("name", &naming.name);
    }
    entry.add_parameters(cell, |value| json!({ "value": value }));
    if !naming.environment.is_empty() {
        entry.add("environment", &naming.environment);
    }
    entry.add_flat_figures(analysis, cell);

    let mut metrics = Vec::new();
    let mut summaries = Values::new();
    for (their_name, metric) in HYPERFINE_METRICS {
        if let Some(measurement) = figures(analysis, cell, metric) {
            summaries.insert(their_name.to_owned(), summary_of(&measurement));
            metrics.push((their_name, measurement));
        }
    }
    entry.add("summary", summaries);
    entry.add_verdicts(plan, cell);

    entry.measurements = Some(Runs {
        metrics,
        exit_codes: entry.exit_codes.clone(),
    });
    entry
}

fn summary_of(measurement: &Measurement) -> Value {
    let mut summary = json!({
        "count": measurement.count,
        "mean": measurement.mean,
        "stddev": measurement.stddev,
        "median": measurement.median,
        "min": measurement.min,
        "max": measurement.max,
    });
    if let Some(unit) = unit_word(measurement)
        && let Some(keys) = summary.as_object_mut()
    {
        keys.shift_insert(0, "unit".to_owned(), unit.into());
    }
    summary
}

/// Hyperfine's word for the unit. It has none for a count.
fn unit_word(measurement: &Measurement) -> Option<&'static str> {
    match measurement.unit.as_str() {
        SECONDS => Some("second"),
        BYTES => Some("byte"),
        _ => None,
    }
}

impl Document {
    fn of(analysis: &Analysis, about: Value, entry_of: impl Fn(&CellResult) -> Entry) -> Self {
        let mut results = Vec::new();
        let mut unfinished = Vec::new();
        for cell in analysis.cells() {
            if cell.status == Status::Completed {
                results.push(entry_of(&cell));
            } else {
                unfinished.push(entry_of(&cell));
            }
        }
        Self {
            about,
            results,
            unfinished,
        }
    }
}

impl Entry {
    /// An entry with the time and the exit code of each run, and with nothing else yet.
    fn of(analysis: &Analysis, cell: &CellResult) -> Self {
        let wall = figures(analysis, cell, WALL);
        let times = wall.map(|wall| wall.samples).unwrap_or_default();

        let mut exit_codes = vec![0; times.len()];
        for (round, code) in &cell.exit_codes {
            if let Some(of_round) = exit_codes.get_mut(*round as usize - 1) {
                *of_round = *code;
            }
        }

        Self {
            about: Values::new(),
            measurements: None,
            times,
            exit_codes,
        }
    }

    /// Keys are written in the order in which they are added.
    fn add(&mut self, key: &str, value: impl Serialize) {
        self.about.insert(key.to_owned(), json!(value));
    }

    /// `shape` makes of a parameter's text what this version has for it.
    fn add_parameters(&mut self, cell: &CellResult, shape: fn(String) -> Value) {
        if cell.parameters.is_empty() {
            return;
        }

        let mut parameters = Values::new();
        for (name, value) in &cell.parameters {
            parameters.insert(name.clone(), shape(value_text(value)));
        }
        self.add("parameters", parameters);
    }

    /// Adds the keys that both versions have.
    fn add_flat_figures(&mut self, analysis: &Analysis, cell: &CellResult) {
        self.add("status", cell.status);
        self.add("error", &cell.error);

        let wall = figures(analysis, cell, WALL);
        let wall = wall.as_ref();
        self.add("mean", wall.map(|wall| wall.mean));
        self.add("stddev", wall.and_then(|wall| wall.stddev));
        self.add("median", wall.map(|wall| wall.median));
        self.add("min", wall.map(|wall| wall.min));
        self.add("max", wall.map(|wall| wall.max));

        let user = figures(analysis, cell, USER);
        let system = figures(analysis, cell, SYSTEM);
        self.add("user", user.map(|user| user.mean));
        self.add("system", system.map(|system| system.mean));
    }

    /// Adds the keys that are benchgate's own.
    fn add_verdicts(&mut self, plan: &Plan, cell: &CellResult) {
        let comparisons: Vec<ComparisonRecord> = cell
            .all_comparisons()
            .map(|comparison| ComparisonRecord::of(plan, comparison))
            .collect();
        self.add("gate", cell.limit);
        self.add("comparisons", comparisons);

        if let Some(results) = &cell.harness {
            self.add("harness", results);
        }
        if let Some(why) = &cell.why {
            self.add("why", ExplanationRecord::of(plan, why));
        }
    }
}

impl Serialize for Runs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let runs = (0..self.exit_codes.len()).map(|index| Run { runs: self, index });
        serializer.collect_seq(runs)
    }
}

impl Serialize for Run<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        for (name, measurement) in &self.runs.metrics {
            let value = measurement.samples[self.index];
            if value.is_finite() {
                let unit = unit_word(measurement);
                map.serialize_entry(name, &Quantity { value, unit })?;
            }
        }
        map.serialize_entry("exit_code", &self.runs.exit_codes[self.index])?;
        map.end()
    }
}
