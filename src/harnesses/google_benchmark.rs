//! The JSON of Google Benchmark.

use std::collections::HashSet;

use serde::Deserialize;

use super::json::documents;
use super::reading::{Format, Printed, Reading, Readings, Unreadable};
use crate::model::RESULT_TIME;

pub const FORMAT: Format = Format {
    name: "google-benchmark",
    advice: "Pass it --benchmark_format=json, or --benchmark_out={results}.",
    read,
};

#[derive(Deserialize)]
struct Report {
    benchmarks: Vec<Row>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Row {
    name: String,
    run_name: Option<String>,
    /// Only a row that sums up others has one.
    aggregate_name: Option<String>,
    error_occurred: bool,
    error_message: String,
    skipped: bool,
    real_time: Option<f64>,
    cpu_time: Option<f64>,
    time_unit: Option<String>,
    bytes_per_second: Option<f64>,
    items_per_second: Option<f64>,
}

impl Row {
    fn name(&self) -> &str {
        self.run_name.as_ref().unwrap_or(&self.name)
    }

    fn readings(&self, unit: &str) -> Vec<Reading> {
        if self.error_occurred {
            return vec![Reading::failed(self.name(), &self.error_message)];
        }
        let others = [
            ("cpu_time", self.cpu_time, unit),
            ("bytes_per_second", self.bytes_per_second, "bytes/s"),
            ("items_per_second", self.items_per_second, "items/s"),
        ];
        let optional = |(metric, value, unit): (_, Option<f64>, _)| {
            Some(Reading {
                is_optional: true,
                ..Reading::new(self.name(), metric, value?, unit)
            })
        };
        let time = Reading::new(
            self.name(),
            RESULT_TIME,
            self.real_time.unwrap_or(f64::NAN),
            unit,
        );
        [time]
            .into_iter()
            .chain(others.into_iter().filter_map(optional))
            .collect()
    }
}

fn read(printed: Printed) -> Result<Vec<Reading>, Unreadable> {
    let rows = Vec::from_iter(
        documents::<Report>(printed.text)?
            .into_iter()
            .flat_map(|report| report.benchmarks),
    );
    let measured = HashSet::<_>::from_iter(
        rows.iter()
            .filter(|row| row.aggregate_name.is_none())
            .map(Row::name),
    );
    // A benchmark may report nothing but its aggregates.
    let counts = |row: &&Row| match row.aggregate_name.as_deref() {
        None => !row.skipped,
        Some(aggregate) => aggregate == "median" && !measured.contains(row.name()),
    };
    let readings = rows
        .iter()
        .filter(counts)
        .filter_map(|row| Some(row.readings(row.time_unit.as_ref()?)));
    Readings::of(readings.flatten()).map(Readings::into_list)
}
