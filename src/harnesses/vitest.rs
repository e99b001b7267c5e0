//! The JSON of `vitest bench`. Up to version 4 it has a file of its own, and since 5 it is part of the report on the tests.

use super::filters;
use super::json::{Json, Object, for_each_document};
use super::namesakes::tell_apart_by_order;
use super::number::Number;
use super::reading::{Format, Printed, Reading, Readings, ResultFailure, Unreadable};
use crate::model::RESULT_TIME;

pub const FORMAT: Format = Format {
    name: "vitest",
    advice: "Run `vitest bench --run` with --reporter=json --outputFile={results}, or before Vitest 5 with --outputJson {results}.",
    read,
    filter: filters::none,
};

/// How Vitest joins a file, its suites and a benchmark.
const SEPARATOR: &str = " > ";

/// Each side has its files in a folder of its own.
fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

fn reading_of(scope: &str, name: &str, figures: &Object) -> Reading {
    let mut reading = match figures.read("mean") {
        Some(milliseconds) => Reading::new(name, RESULT_TIME, Number::in_full(milliseconds), "ms"),
        None => Reading::failed(name, ResultFailure::BenchmarkFailed),
    };
    reading.scope = format!("{scope}{SEPARATOR}");
    reading
}

/// Before version 5. A benchmark that throws is listed without figures, and a file that fails without groups.
fn add_file_of_benchmarks(
    readings: &mut Readings,
    file: &Object,
    has_succeeded: bool,
) -> Result<(), Unreadable> {
    let groups = file.elements("groups")?;
    if groups.is_empty() && !has_succeeded {
        let path: String = file.read("filepath").unwrap_or_default();
        return readings.add(Reading::failed(
            file_name(&path),
            ResultFailure::WholeFailed,
        ));
    }

    for group in groups {
        let group = group.object()?;
        let full_name: String = group.read("fullName").unwrap_or_default();
        let (file, suites) = full_name.split_once(SEPARATOR).unwrap_or((&full_name, ""));
        for benchmark in group.elements("benchmarks")? {
            let benchmark = benchmark.object()?;
            let name: String = benchmark.read("name").unwrap_or_default();
            let name = if suites.is_empty() {
                name
            } else {
                format!("{suites}{SEPARATOR}{name}")
            };
            readings.add(reading_of(file, &name, &benchmark))?;
        }
    }
    Ok(())
}

/// Since version 5, a test runs any number of benchmarks.
fn add_file_of_tests(readings: &mut Readings, file: &Object) -> Result<(), Unreadable> {
    let path: String = file.read("name").unwrap_or_default();
    let tests = file.elements("assertionResults")?;
    if tests.is_empty() && has_status(file, "failed") {
        return readings.add(Reading::failed(
            file_name(&path),
            ResultFailure::WholeFailed,
        ));
    }

    for test in tests {
        let test = test.object()?;
        let has_failed = has_status(&test, "failed");
        let groups = test.elements("benchmarks")?;
        if has_failed && groups.is_empty() {
            let name: String = test.read("fullName").unwrap_or_default();
            readings.add(Reading::failed(&name, ResultFailure::TestFailed))?;
        }

        for group in groups {
            let group = group.object()?;
            let test_name: String = group.read("name").unwrap_or_default();
            for task in group.elements("tasks")? {
                let task = task.object()?;
                let name = format!(
                    "{test_name}{SEPARATOR}{}",
                    task.read::<String>("name").unwrap_or_default()
                );
                let latency = task.get("latency").map(Json::object).transpose()?;
                let mut reading = reading_of(file_name(&path), &name, &latency.unwrap_or_default());
                if has_failed {
                    reading.value = Err(ResultFailure::TestFailed);
                }
                readings.add(reading)?;
            }
        }
    }
    Ok(())
}

fn has_status(object: &Object, status: &str) -> bool {
    object.read::<String>("status").as_deref() == Some(status)
}

/// How many tests were skipped. Versions before 5 do not tell.
pub fn count_skips(text: &str) -> Result<usize, Unreadable> {
    let mut count: usize = 0;
    for_each_document(text, |report| {
        count = count.saturating_add(report.read("numPendingTests").unwrap_or(0));
        Ok(())
    })?;
    Ok(count)
}

fn read(printed: Printed) -> Result<Vec<Reading>, Unreadable> {
    let mut readings = Readings::default();
    for_each_document(printed.text, |report| {
        for file in report.elements("files")? {
            add_file_of_benchmarks(&mut readings, &file.object()?, printed.has_succeeded)?;
        }
        for file in report.elements("testResults")? {
            add_file_of_tests(&mut readings, &file.object()?)?;
        }
        Ok(())
    })?;
    Ok(tell_apart_by_order(readings))
}
