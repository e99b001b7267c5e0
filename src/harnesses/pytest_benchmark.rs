//! The JSON of pytest-benchmark. It also lists a test that failed after its benchmark, which only
//! pytest's text tells.

use std::collections::HashSet;

use lazy_regex::regex;
use serde::Deserialize;

use super::json::documents;
use super::reading::{Format, MOST_FIGURES, Printed, Reading, Readings, ResultFailure, Unreadable};
use crate::model::{RESULT_TIME, SECONDS};

pub const FORMAT: Format = Format {
    name: "pytest-benchmark",
    advice: "Pass pytest --benchmark-json={results}.",
    read,
};

#[derive(Deserialize)]
struct Report {
    benchmarks: Vec<Test>,
}

#[derive(Deserialize)]
struct Test {
    name: String,
    fullname: String,
    stats: Statistics,
}

#[derive(Deserialize)]
struct Statistics {
    median: Option<f64>,
}

/// `test_a[x::y]` of `file.py::Class::test_a[x::y]`. pytest writes the file from one folder here,
/// and another there.
fn own_name(id: &str) -> &str {
    let before_parameters = id.split('[').next().unwrap_or(id);
    match before_parameters.rfind("::") {
        Some(colons) => &id[colons + "::".len()..],
        None => id,
    }
}

/// The names of the tests that pytest's summary lists as failed.
fn failed_tests(console: &str) -> HashSet<&str> {
    let summary = regex!(r"(?mR)^(?:FAILED|ERROR) (\S+?::[^\s\[]+(?:\[.*?\])?)(?: - .*)?$");
    let mut names = HashSet::new();
    for line in summary.captures_iter(console).take(MOST_FIGURES + 1) {
        let (_, [id]) = line.extract();
        names.insert(own_name(id));
    }
    names
}

fn read(printed: Printed) -> Result<Vec<Reading>, Unreadable> {
    let failed = failed_tests(printed.console);
    let has_unnamed_failure = failed.is_empty() && !printed.has_succeeded;
    let reports: Vec<Report> = documents(printed.text)?;

    let mut readings = Readings::default();
    for test in reports.into_iter().flat_map(|report| report.benchmarks) {
        let mut reading = if failed.contains(test.name.as_str()) {
            Reading::failed(&test.name, ResultFailure::TestFailed)
        } else if has_unnamed_failure {
            Reading::failed(&test.name, ResultFailure::UnnamedTestFailed)
        } else {
            let median = test.stats.median.unwrap_or(f64::NAN);
            Reading::new(&test.name, RESULT_TIME, median, SECONDS)
        };
        if let Some(scope) = test.fullname.strip_suffix(&test.name) {
            reading.scope = scope.to_owned();
        }
        readings.add(reading)?;
    }
    if readings.is_empty() {
        return Ok(Vec::new());
    }

    // A test that fails inside its benchmark is not listed, and would read as removed.
    let listed: HashSet<&str> = readings
        .iter()
        .map(|reading| reading.name.as_str())
        .collect();
    let mut unlisted: Vec<&str> = failed
        .into_iter()
        .filter(|name| !listed.contains(name))
        .collect();
    unlisted.sort_unstable();
    for name in unlisted {
        readings.add(Reading::failed(name, ResultFailure::TestFailed))?;
    }
    Ok(readings.into_list())
}
