//! The JSON of hyperfine 2, with the flat keys of hyperfine 1 beside its own; and that of hyperfine 1 alone.

use serde::Serialize;
use serde::ser::SerializeMap;
use serde_json::{Value, json};

use super::metrics::{HYPERFINE_METRICS, exported_name, figures, first_shown, naming};
use crate::analysis::{Analysis, CellResult, Measurement};
use crate::model::{
    BYTES, PEAK_RSS, SECONDS, SYSTEM, Series, Status, USER, Values, WALL, capitalised, value_text,
};
use crate::report::results_file::{ComparisonRecord, ExplanationRecord, LimitRecord};

#[derive(Serialize)]
pub struct Document {
    #[serde(flatten)]
    about: Value,
    /// Those who read the file need figures for each of these.
    results: Vec<Entry>,
    unfinished: Vec<Entry>,
}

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
    metrics: Vec<(&'static str, Measurement)>,
    exit_codes: Vec<i32>,
}

impl Serialize for Runs {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq((0..self.exit_codes.len()).map(|round| Run(self, round)))
    }
}

struct Run<'a>(&'a Runs, usize);

/// A count has none.
fn unit_word(measurement: &Measurement) -> Option<&'static str> {
    match measurement.unit.as_str() {
        SECONDS => Some("second"),
        BYTES => Some("byte"),
        _ => None,
    }
}

impl Serialize for Run<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Quantity {
            value: f64,
            #[serde(skip_serializing_if = "Option::is_none")]
            unit: Option<&'static str>,
        }
        let Self(runs, round) = self;
        let mut map = serializer.serialize_map(None)?;
        for (name, found) in runs
            .metrics
            .iter()
            .filter(|(_, found)| found.samples[*round].is_finite())
        {
            map.serialize_entry(
                name,
                &Quantity {
                    value: found.samples[*round],
                    unit: unit_word(found),
                },
            )?;
        }
        map.serialize_entry("exit_code", &runs.exit_codes[*round])?;
        map.end()
    }
}

fn summary(found: &Measurement) -> Value {
    let Measurement {
        count,
        mean,
        stddev,
        median,
        min,
        max,
        ..
    } = found;
    let mut summary = json!({ "count": count, "mean": mean, "stddev": stddev, "median": median, "min": min, "max": max });
    if let Some((unit, summary)) = unit_word(found).zip(summary.as_object_mut()) {
        summary.shift_insert(0, "unit".to_owned(), unit.into());
    }
    summary
}

/// What both versions have. `about` comes first.
fn entry(analysis: &Analysis, cell: &CellResult, mut about: Values) -> Entry {
    let [wall, user, system] = [WALL, USER, SYSTEM].map(|metric| figures(analysis, cell, metric));
    let of_wall = wall.as_ref().map(summary).unwrap_or_default();
    about.extend([
        ("status".to_owned(), json!(cell.status)),
        ("error".to_owned(), json!(cell.error)),
    ]);
    about.extend(
        ["mean", "stddev", "median", "min", "max"]
            .map(|name| (name.to_owned(), of_wall[name].clone())),
    );
    about.extend(
        [("user", user), ("system", system)]
            .map(|(name, it)| (name.to_owned(), json!(it.map(|it| it.mean)))),
    );
    let times = wall.map(|wall| wall.samples).unwrap_or_default();
    let mut exit_codes = vec![0; times.len()];
    for (round, code) in &cell.exit_codes {
        exit_codes
            .get_mut(*round as usize - 1)
            .into_iter()
            .for_each(|slot| *slot = *code);
    }
    Entry {
        about,
        measurements: None,
        times,
        exit_codes,
    }
}

fn parameters(cell: &CellResult, shape: fn(String) -> Value) -> Option<(String, Value)> {
    let all = Values::from_iter(
        cell.parameters
            .iter()
            .map(|(name, value)| (name.clone(), shape(value_text(value)))),
    );
    (!all.is_empty()).then(|| ("parameters".to_owned(), all.into()))
}

fn entry_2(analysis: &Analysis, cell: &CellResult) -> Entry {
    let naming = naming(analysis.run, cell);
    let command = naming.typed.unwrap_or(naming.name.clone());
    let is_named = naming.name != command || analysis.plan().tool_of(cell.id).label.is_some();
    let mut about = Values::from_iter([("command".to_owned(), json!(command))]);
    about.extend(is_named.then(|| ("name".to_owned(), json!(naming.name))));
    about.extend(parameters(cell, |value| json!({ "value": value })));
    about.extend(
        (!naming.environment.is_empty())
            .then(|| ("environment".to_owned(), json!(naming.environment))),
    );
    let mut entry = entry(analysis, cell, about);
    let found =
        |(name, metric): (&'static str, &str)| Some((name, figures(analysis, cell, metric)?));
    let metrics = Vec::from_iter(HYPERFINE_METRICS.into_iter().filter_map(found));
    let mut add = |name: &str, value: Value| drop(entry.about.insert(name.to_owned(), value));
    add(
        "summary",
        metrics
            .iter()
            .map(|(name, found)| (*name, summary(found)))
            .collect(),
    );
    add("gate", json!(cell.limit));
    let plan = analysis.plan();
    let comparisons: Vec<_> = cell
        .all_comparisons()
        .map(|comparison| ComparisonRecord::of(plan, comparison))
        .collect();
    add("comparisons", json!(comparisons));
    cell.harness
        .iter()
        .for_each(|results| add("harness", json!(results)));
    cell.why
        .iter()
        .for_each(|why| add("why", json!(ExplanationRecord::of(plan, why))));
    Entry {
        measurements: Some(Runs {
            metrics,
            exit_codes: entry.exit_codes.clone(),
        }),
        ..entry
    }
}

fn entry_1(analysis: &Analysis, cell: &CellResult) -> Entry {
    let mut about =
        Values::from_iter([("command".to_owned(), json!(naming(analysis.run, cell).name))]);
    about.extend(parameters(cell, Value::from));
    let whole_bytes =
        |memory: Measurement| memory.samples.iter().map(|bytes| *bytes as u64).collect();
    let memory =
        figures(analysis, cell, PEAK_RSS).filter(|memory| memory.count == memory.samples.len());
    about.extend(memory.map(|memory| ("memory_usage_byte".to_owned(), whole_bytes(memory))));
    entry(analysis, cell, about)
}

fn document(
    analysis: &Analysis,
    about: Value,
    entry: fn(&Analysis, &CellResult) -> Entry,
) -> Document {
    let entries = |are_completed: bool| {
        let cells = analysis
            .cells()
            .filter(|cell| (cell.status == Status::Completed) == are_completed);
        cells.map(|cell| entry(analysis, &cell)).collect()
    };
    Document {
        about,
        results: entries(true),
        unfinished: entries(false),
    }
}

pub fn version_2(analysis: &Analysis) -> Document {
    let run = analysis.run;
    let os = capitalised(&run.environment.platform).replace("Macos", "macOS");
    let is_theirs = |metric: &&str| HYPERFINE_METRICS.iter().any(|(_, own)| own == metric);
    let about = json!({
        "schema_version": 2,
        "metadata": {
            "benchgate_version": run.engine_version,
            "start_time": run.started_at,
            "platform": {"os": os, "architecture": run.environment.architecture},
        },
        "primary_metric": exported_name(Some(first_shown(run)).filter(is_theirs).unwrap_or(WALL)),
        "gate": LimitRecord::of(analysis),
    });
    document(analysis, about, entry_2)
}

pub fn version_1(analysis: &Analysis) -> Document {
    document(analysis, json!({}), entry_1)
}
