//! The JSON of pytest-benchmark. It also lists a test that failed after its benchmark, which only
//! pytest's text tells.

use std::collections::HashSet;

use lazy_regex::{regex, regex_is_match};

use super::filters;
use super::json::{Json, Object, for_each_document};
use super::namesakes::tell_apart_by_order;
use super::number::Number;
use super::reading::{Format, MOST_FIGURES, Printed, Reading, Readings, ResultFailure, Unreadable};
use crate::model::{MEAN_TIME, RESULT_TIME, SECONDS};

pub const FORMAT: Format = Format {
    name: "pytest-benchmark",
    advice: "Pass pytest --benchmark-json={results}.",
    read,
    filter: filters::of_pytest,
};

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

/// The files that pytest's summary lists as not collected.
fn failed_files(console: &str) -> impl Iterator<Item = &str> {
    let summary = regex!(r"(?mR)^ERROR ([^\s:]+\.py)(?: - .*)?$");
    summary.captures_iter(console).map(|line| {
        let (_, [file]) = line.extract();
        file
    })
}

/// Whether pytest's last line counts a failure. A pipe may have hidden its exit code.
fn counts_a_failure(console: &str) -> bool {
    regex_is_match!(
        r"(?m)^[= ]*(?:[0-9]+ \w+, )*[0-9]+ (?:failed|errors?)[, ].*in [0-9.]+s",
        console
    )
}

/// The readings of an entry of the report, if that is a test.
fn readings_of(test: &Object, printed: Printed) -> Result<Vec<Reading>, Unreadable> {
    let Some(full_name) = test.read::<String>("fullname") else {
        return Ok(Vec::new());
    };
    let name: String = test.read("name").unwrap_or_default();
    let statistics = test.get("stats").map(Json::object).transpose()?;
    let statistic = |key: &str| statistics.as_ref()?.read(key).map(Number::in_full);

    let median = statistic("median").unwrap_or(Number::NONE);
    let mut readings = vec![Reading::new(&name, RESULT_TIME, median, SECONDS)];
    if let Some(mean) = statistic("mean").filter(|_| !printed.is_for_release_2) {
        readings.push(Reading::new(&name, MEAN_TIME, mean, SECONDS));
    }

    if let Some(scope) = full_name.strip_suffix(&name) {
        for reading in &mut readings {
            reading.scope = scope.to_owned();
        }
    }
    Ok(readings)
}

fn read(printed: Printed) -> Result<Vec<Reading>, Unreadable> {
    let failed = failed_tests(printed.console);
    let has_failed_file =
        !printed.is_for_release_2 && failed_files(printed.console).next().is_some();
    let has_failed =
        !printed.has_succeeded || (!printed.is_for_release_2 && counts_a_failure(printed.console));
    let has_unnamed_failure = has_failed && failed.is_empty() && !has_failed_file;

    let mut readings = Readings::default();
    for_each_document(printed.text, |report| {
        for test in report.elements("benchmarks")? {
            for mut reading in readings_of(&test.object()?, printed)? {
                if failed.contains(reading.name.as_str()) {
                    reading.value = Err(ResultFailure::TestFailed);
                } else if has_unnamed_failure {
                    reading.value = Err(ResultFailure::UnnamedTestFailed);
                }
                readings.add(reading)?;
            }
        }
        Ok(())
    })?;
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
    for file in failed_files(printed.console) {
        readings.add(Reading::failed(file, ResultFailure::WholeFailed))?;
    }
    Ok(tell_apart_by_order(readings))
}
