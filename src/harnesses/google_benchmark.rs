//! The JSON of Google Benchmark.

use std::collections::HashSet;

use serde::Deserialize;

use super::json::documents;
use super::reading::{Format, Printed, Reading, Readings, ResultFailure, Unreadable};
use crate::model::{RESULT_TIME, clip};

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

    fn readings(&self, time_unit: &str) -> Vec<Reading> {
        let name = self.name();
        if self.error_occurred {
            let message = clip(self.error_message.trim(), 200);
            return vec![Reading::failed(name, ResultFailure::Reported(message))];
        }
        let optional = |metric, value, unit| Reading {
            is_optional: true,
            ..Reading::new(name, metric, value, unit)
        };
        let time = self.real_time.unwrap_or(f64::NAN);
        let mut readings = vec![Reading::new(name, RESULT_TIME, time, time_unit)];
        if let Some(time) = self.cpu_time {
            readings.push(optional("cpu_time", time, time_unit));
        }
        if let Some(rate) = self.bytes_per_second {
            readings.push(optional("bytes_per_second", rate, "bytes/s"));
        }
        if let Some(rate) = self.items_per_second {
            readings.push(optional("items_per_second", rate, "items/s"));
        }
        readings
    }
}

fn read(printed: Printed) -> Result<Vec<Reading>, Unreadable> {
    let reports: Vec<Report> = documents(printed.text)?;
    let rows: Vec<Row> = reports
        .into_iter()
        .flat_map(|report| report.benchmarks)
        .collect();
    let measured: HashSet<&str> = rows
        .iter()
        .filter(|row| row.aggregate_name.is_none())
        .map(Row::name)
        .collect();

    let mut readings = Readings::default();
    for row in &rows {
        let counts = match row.aggregate_name.as_deref() {
            None => !row.skipped,
            // A benchmark may report nothing but its aggregates.
            Some(aggregate) => aggregate == "median" && !measured.contains(row.name()),
        };
        if counts && let Some(time_unit) = &row.time_unit {
            readings.add_all(row.readings(time_unit))?;
        }
    }
    Ok(readings.into_list())
}
