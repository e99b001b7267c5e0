//! A trend in the forms that Apache Otava and Bencher read.

use std::io::{self, Write};

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::series::{Trend, commit_of};
use crate::disk::fill_with_json;
use crate::model::{Estimate, RESULT_TIME, SECONDS, WALL};
use crate::report::spreadsheet::{self, number, text};

const NANOSECONDS_IN_A_SECOND: f64 = 1e9;

impl Trend {
    /// Writes a row for each run and a column for each figure, in its base unit.
    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut header = spreadsheet::header("time,commit,bundle");
        for key in self.series.keys() {
            header.push(text(&format!("{} / {}", key.name, key.metric)));
        }

        let mut rows = vec![header];
        for (position, run) in self.runs.iter().enumerate() {
            let time = run.measured.as_deref().unwrap_or_default();
            let mut row = vec![text(time), text(commit_of(run)), text(&run.name)];
            for series in self.series.values() {
                let figure = series.figures[position];
                row.push(number(figure.map(|figure| figure.value)));
            }
            rows.push(row);
        }
        spreadsheet::write_to(out, rows)
    }

    /// Writes the latest run in the Bencher Metric Format.
    pub fn write_bmf(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut benchmarks: IndexMap<&str, IndexMap<&str, Value>> = IndexMap::new();
        for (key, series) in &self.series {
            let Some(Some(latest)) = series.figures.last() else {
                continue;
            };

            let metric = key.metric.as_str();
            let measures = benchmarks.entry(&key.name).or_default();
            // Bencher has a measure of its own for how long something takes.
            let is_latency = series.unit == SECONDS && [WALL, RESULT_TIME].contains(&metric);
            if is_latency {
                measures.insert("latency", bmf_entry(latest, NANOSECONDS_IN_A_SECOND));
            } else {
                measures.insert(metric, bmf_entry(latest, 1.0));
            }
        }
        fill_with_json(out, &benchmarks)
    }
}

fn bmf_entry(figure: &Estimate, scale: f64) -> Value {
    let mut entry = json!({ "value": figure.value * scale });
    if let Some((low, high)) = figure.interval {
        entry["lower_value"] = json!(low * scale);
        entry["upper_value"] = json!(high * scale);
    }
    entry
}
