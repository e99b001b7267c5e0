//! A trend in the forms that Apache Otava and Bencher read.

use std::io::{self, Write};

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::series::{Series, SeriesKey, Trend, commit_of};
use crate::disk::fill_with_json;
use crate::model::{Estimate, RESULT_TIME, SECONDS, WALL};
use crate::report::spreadsheet::{self, number, text};

const NANOSECONDS_IN_A_SECOND: f64 = 1e9;

impl Trend {
    /// Writes a row for each run that has any figure, and a column for each figure in its base unit.
    ///
    /// Otava takes no empty field. So a run repeats the figure before one that it lacks, or else the first, and its last
    /// field names those columns.
    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let title_of = |key: &SeriesKey| format!("{} / {}", key.name, key.metric);
        let columns: Vec<(&SeriesKey, &Series)> = self
            .series
            .iter()
            .filter(|(_, series)| series.figures.iter().any(Option::is_some))
            .collect();
        let mut header = spreadsheet::header("time,commit,bundle");
        header.extend(columns.iter().map(|(key, _)| text(&title_of(key))));
        header.push(text("not_measured"));

        let mut rows = vec![header];
        for (position, run) in self.runs.iter().enumerate() {
            let time = run.measured.as_deref().unwrap_or_default();
            let mut row = vec![text(time), text(commit_of(run)), text(&run.name)];
            let mut lacking = Vec::new();
            for (key, series) in &columns {
                let (earlier, later) = series.figures.split_at(position + 1);
                let nearest = earlier.iter().rev().chain(later).flatten().next();
                row.push(number(nearest.map(|figure| figure.value)));
                if series.figures[position].is_none() {
                    lacking.push(title_of(key));
                }
            }

            if lacking.len() < columns.len() {
                row.push(text(&lacking.join("; ")));
                rows.push(row);
            }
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
