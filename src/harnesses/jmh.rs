//! The JSON of JMH. That leaves out a benchmark which throws, and only JMH's text tells of it.

use lazy_regex::regex;

use super::filters;
use super::json::{Json, Object, for_each_in_list};
use super::namesakes::tell_apart_by_order;
use super::number::Number;
use super::reading::{Format, Printed, Reading, Readings, ResultFailure, Unreadable};
use crate::model::{Better, RESULT_TIME};

pub const FORMAT: Format = Format {
    name: "jmh",
    advice: "Pass it -rf json -rff {results}.",
    read,
    filter: filters::none,
};

/// The metric of each mode, by JMH's short name for that.
const METRICS_OF_MODES: [(&str, &str); 4] = [
    ("avgt", RESULT_TIME),
    ("thrpt", "throughput"),
    ("sample", "sample_time"),
    ("ss", "single_shot_time"),
];

/// The package with its dot, and then the class and the method.
fn split_name(full_name: &str) -> (&str, &str) {
    let start = full_name
        .rmatch_indices('.')
        .nth(1)
        .map_or(0, |(dot, _)| dot + 1);
    full_name.split_at(start)
}

/// `Parser.parse[size=64]`, with the parameters in the order of their names.
fn with_parameters(name: &str, result: &Object) -> Result<String, Unreadable> {
    let parameters = result
        .get("params")
        .map(Json::object)
        .transpose()?
        .unwrap_or_default();
    let mut assignments: Vec<String> = parameters
        .0
        .iter()
        .map(|(name, value)| format!("{name}={}", value.text()))
        .collect();
    if assignments.is_empty() {
        return Ok(name.to_owned());
    }
    assignments.sort();
    Ok(format!("{name}[{}]", assignments.join(",")))
}

/// JMH writes a score that is no number as text.
fn reading_of(name: &str, metric: &str, figures: Json) -> Result<Reading, Unreadable> {
    let figures = figures.object()?;
    let score = figures.read("score").map_or(Number::NONE, Number::in_full);
    let unit: String = figures.read("scoreUnit").unwrap_or_default();
    Ok(Reading::new(name, metric, score, &unit))
}

fn add_result(readings: &mut Readings, result: &Object) -> Result<(), Unreadable> {
    let (Some(full_name), Some(primary)) = (
        result.read::<String>("benchmark"),
        result.get("primaryMetric"),
    ) else {
        return Ok(());
    };
    let (package, name) = split_name(&full_name);
    let name = with_parameters(name, result)?;

    let mode: String = result.read("mode").unwrap_or_default();
    let known = METRICS_OF_MODES.iter().find(|(known, _)| *known == mode);
    let mut reading = reading_of(&name, known.map_or(&mode, |(_, metric)| metric), primary)?;
    if known.is_some() {
        reading.state(if mode == "thrpt" {
            Better::Higher
        } else {
            Better::Lower
        });
    }
    readings.add(Reading {
        scope: package.to_owned(),
        ..reading
    })?;

    let secondary = result
        .get("secondaryMetrics")
        .map(Json::object)
        .transpose()?;
    for (metric, figures) in secondary.unwrap_or_default().0 {
        // Older versions put a middle dot before the names of a profiler's figures.
        let reading = reading_of(&name, metric.trim_start_matches('·'), figures)?;
        readings.add(Reading {
            scope: package.to_owned(),
            is_optional: true,
            ..reading
        })?;
    }
    Ok(())
}

/// Adds each benchmark after whose heading JMH has printed a failure.
fn add_failures(readings: &mut Readings, console: &str) -> Result<(), Unreadable> {
    let mut current = None;
    for line in
        regex!(r"(?mR)^# Benchmark: (\S+)$|<failure[:>]|<forked VM failed|<failed to invoke|<binary link had failed")
            .captures_iter(console)
    {
        if let Some(name) = line.get(1) {
            current = Some(name.as_str());
        } else if let Some(full_name) = current.take() {
            let (package, name) = split_name(full_name);
            readings.add(Reading {
                scope: package.to_owned(),
                ..Reading::failed(name, ResultFailure::BenchmarkFailed)
            })?;
        }
    }
    Ok(())
}

fn read(printed: Printed) -> Result<Vec<Reading>, Unreadable> {
    let mut readings = Readings::default();
    for_each_in_list(printed.text, |result| add_result(&mut readings, &result))?;
    add_failures(&mut readings, printed.console)?;
    Ok(tell_apart_by_order(readings))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fork_that_dies_is_a_failure_and_no_removed_benchmark() {
        for line in [
            "<forked VM failed with exit code 134>",
            "<failure: VM prematurely exited before JMH had finished with it, explicit System.exit was called?>",
        ] {
            let mut readings = Readings::default();
            add_failures(&mut readings, &format!("# Benchmark: a.B.c\n{line}\n")).unwrap();
            assert_eq!(
                readings.into_list()[0].value,
                Err(ResultFailure::BenchmarkFailed)
            );
        }
    }
}
