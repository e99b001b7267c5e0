//! The JSON of Google Benchmark. A row ends with the user's counters, which are numbers under any
//! key. So of two keys the first counts, and only with the type that Google Benchmark gives it.

use std::collections::{BTreeMap, HashSet};

use super::filters;
use super::json::{Object, for_each_document};
use super::number::Number;
use super::reading::{Format, Printed, Reading, Readings, ResultFailure, Unreadable};
use crate::model::{RESULT_TIME, clip};

pub const FORMAT: Format = Format {
    name: "google-benchmark",
    advice: "Pass it --benchmark_format=json, or --benchmark_out={results}.",
    read,
    filter: filters::of_google_benchmark,
};

/// What tells one benchmark of a report from another. Versions before 1.5.5 give only the name.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Identity {
    name: String,
    family: Option<u64>,
    instance: Option<u64>,
}

/// One repetition of a benchmark, or a figure that sums up all of them.
struct Row {
    identity: Identity,
    is_first_repetition: bool,
    /// Only a row that sums up others has one.
    aggregate: Option<String>,
    error: Option<String>,
    is_skipped: bool,
    time_unit: Option<String>,
    real_time: Option<f64>,
    cpu_time: Option<f64>,
    bytes_per_second: Option<f64>,
    items_per_second: Option<f64>,
}

impl Row {
    /// There is none of an object that says nothing of a run.
    fn of(row: &Object) -> Option<Self> {
        let keys_of_a_run = ["time_unit", "real_time", "error_occurred"];
        if keys_of_a_run.iter().all(|key| row.get(key).is_none()) {
            return None;
        }

        let name = row.read("run_name").or_else(|| row.read("name"));
        let has_failed = row.read("error_occurred") == Some(true);
        Some(Self {
            identity: Identity {
                name: name.unwrap_or_default(),
                family: row.read("family_index"),
                instance: row.read("per_family_instance_index"),
            },
            is_first_repetition: row.read("repetition_index").unwrap_or(0_u64) == 0,
            aggregate: row.read("aggregate_name"),
            error: has_failed.then(|| row.read("error_message").unwrap_or_default()),
            is_skipped: row.read("skipped") == Some(true),
            time_unit: row.read("time_unit"),
            real_time: row.read("real_time"),
            cpu_time: row.read("cpu_time"),
            bytes_per_second: row.read("bytes_per_second"),
            items_per_second: row.read("items_per_second"),
        })
    }

    fn readings(&self) -> Vec<Reading> {
        let name = &self.identity.name;
        if let Some(error) = &self.error {
            let message = clip(error.trim(), 200);
            return vec![Reading::failed(name, ResultFailure::Reported(message))];
        }
        let Some(time_unit) = self.time_unit.as_deref() else {
            return vec![Reading::failed(name, ResultFailure::Garbled)];
        };

        let time = self.real_time.map_or(Number::NONE, Number::in_full);
        let mut readings = vec![Reading::new(name, RESULT_TIME, time, time_unit)];
        let optional = [
            ("cpu_time", self.cpu_time, time_unit),
            ("bytes_per_second", self.bytes_per_second, "bytes/s"),
            ("items_per_second", self.items_per_second, "items/s"),
        ];
        for (metric, value, unit) in optional {
            if let Some(value) = value {
                readings.push(Reading {
                    is_optional: true,
                    ..Reading::new(name, metric, Number::in_full(value), unit)
                });
            }
        }
        readings
    }
}

/// The rows of a report that give figures, in their order.
fn counting_rows(report: &Object) -> Result<Vec<Row>, Unreadable> {
    let mut rows = Vec::new();
    for element in report.elements("benchmarks")? {
        rows.extend(Row::of(&element.object()?));
    }
    let measured: HashSet<Identity> = rows
        .iter()
        .filter(|row| row.aggregate.is_none())
        .map(|row| row.identity.clone())
        .collect();

    rows.retain(|row| match row.aggregate.as_deref() {
        None => !row.is_skipped,
        // A benchmark may report nothing but its aggregates.
        Some(aggregate) => aggregate == "median" && !measured.contains(&row.identity),
    });
    Ok(rows)
}

/// For each row, the number of its benchmark within the report. Those go by the order in which the
/// program has them, as `--benchmark_enable_random_interleaving` shuffles the rows.
fn benchmarks_of(rows: &[Row]) -> Vec<usize> {
    let mut starts: BTreeMap<&Identity, usize> = BTreeMap::new();
    let mut keys = Vec::new();
    for row in rows {
        let starts = starts.entry(&row.identity).or_default();
        // Without a family, only a new count of repetitions shows that another benchmark has begun.
        if row.identity.family.is_none() && row.is_first_repetition {
            *starts += 1;
        }
        keys.push((&row.identity, *starts));
    }

    let mut sorted = keys.clone();
    sorted.sort_unstable();
    keys.iter()
        .map(|key| sorted.partition_point(|other| other < key))
        .collect()
}

/// The names of the benchmarks that have skipped themselves without an error.
pub fn skipped_names(text: &str) -> Result<Vec<String>, Unreadable> {
    let mut names = Vec::new();
    for_each_document(text, |report| {
        for element in report.elements("benchmarks")? {
            let skipped = Row::of(&element.object()?).filter(|row| row.is_skipped);
            names.extend(skipped.map(|row| row.identity.name));
        }
        Ok(())
    })?;
    Ok(names)
}

fn read(printed: Printed) -> Result<Vec<Reading>, Unreadable> {
    let mut readings = Readings::default();
    let mut earlier_rows = 0;
    for_each_document(printed.text, |report| {
        let rows = counting_rows(&report)?;
        for (row, benchmark) in rows.iter().zip(benchmarks_of(&rows)) {
            for mut reading in row.readings() {
                reading.benchmark = earlier_rows + benchmark;
                readings.add(reading)?;
            }
        }
        earlier_rows += rows.len();
        Ok(())
    })?;
    Ok(readings.into_list())
}
