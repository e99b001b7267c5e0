//! The JSON of pytest-benchmark. It also lists a test that failed after its benchmark, which only pytest's text tells.

use std::collections::HashSet;

use lazy_regex::regex;
use serde::Deserialize;

use super::json::documents;
use super::reading::{Format, MOST_FIGURES, Printed, Reading, Readings, Unreadable};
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

/// `test_a[x::y]` of `file.py::Class::test_a[x::y]`. pytest writes the file from one folder here, and another there.
fn own_name(id: &str) -> &str {
    let path = id.split('[').next().unwrap_or(id);
    &id[path.rfind("::").map_or(0, |colons| colons + 2)..]
}

fn read(printed: Printed) -> Result<Vec<Reading>, Unreadable> {
    let summaries = regex!(r"(?mR)^(?:FAILED|ERROR) (\S+?::[^\s\[]+(?:\[.*?\])?)(?: - .*)?$")
        .captures_iter(printed.console);
    let failed = HashSet::<_>::from_iter(
        summaries
            .take(MOST_FIGURES + 1)
            .map(|found| own_name(found.extract::<1>().1[0])),
    );
    let tests = documents::<Report>(printed.text)?
        .into_iter()
        .flat_map(|report| report.benchmarks);
    let reading = |test: Test| {
        let reading = match failed.contains(test.name.as_str()) {
            true => Reading::failed(&test.name, "the test failed"),
            false if failed.is_empty() && !printed.has_succeeded => Reading::failed(
                &test.name,
                "a test failed, and pytest did not say which. Pass it -rfE",
            ),
            false => Reading::new(
                &test.name,
                RESULT_TIME,
                test.stats.median.unwrap_or(f64::NAN),
                SECONDS,
            ),
        };
        Reading {
            scope: test
                .fullname
                .strip_suffix(&test.name)
                .unwrap_or_default()
                .to_owned(),
            ..reading
        }
    };
    let mut readings = Readings::of(tests.map(reading))?;
    let listed = HashSet::<_>::from_iter(readings.iter().map(|reading| reading.name.clone()));
    // One that fails inside its benchmark is not listed, and would read as removed.
    let mut unlisted = Vec::from_iter(
        failed
            .into_iter()
            .filter(|name| !listed.is_empty() && !listed.contains(*name)),
    );
    unlisted.sort_unstable();
    readings.add(
        unlisted
            .into_iter()
            .map(|name| Reading::failed(name, "the test failed")),
    )?;
    Ok(readings.into_list())
}
