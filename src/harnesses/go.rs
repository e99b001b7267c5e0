//! The text of `go test -bench`.

use lazy_regex::{regex, regex_captures, regex_is_match};

use super::reading::{Format, Printed, Reading, Readings, ResultFailure, Unreadable, number};
use crate::model::RESULT_TIME;

pub const FORMAT: Format = Format {
    name: "go",
    advice: "Run it as `go test -run ^$ -bench .`, without -json.",
    read,
};

/// The reading of one pair of a value and a unit.
fn figure(name: &str, value: &str, unit: &str) -> Reading {
    let metric = if unit == "ns/op" { RESULT_TIME } else { unit };
    // Of a unit that is neither a cost nor a rate, nobody knows which way is better.
    let is_optional = !unit.ends_with("/op") && !unit.ends_with("/s");
    let unit = if unit == "allocs/op" { "" } else { unit };
    Reading {
        is_optional,
        ..Reading::new(name, metric, number(value), unit)
    }
}

/// Go ends each name with GOMAXPROCS, unless that is 1. An ending that only some have is part of
/// their names.
fn drop_processor_count(readings: &mut [Reading]) {
    let mut names = readings
        .iter()
        .filter(|reading| reading.value.is_ok())
        .map(|reading| reading.name.as_str());
    let Some(ending) = names.next().and_then(|name| regex!(r"-[0-9]+$").find(name)) else {
        return;
    };
    let ending = ending.as_str().to_owned();
    if !names.all(|name| name.ends_with(&ending)) {
        return;
    }
    for reading in readings {
        if let Some(stem) = reading.name.strip_suffix(&ending) {
            reading.name.truncate(stem.len());
        }
    }
}

/// What is known of the text so far.
#[derive(Default)]
struct Reader<'a> {
    readings: Readings,
    /// The current package and a dot.
    scope: String,
    /// The benchmark whose figures are still to come. Go prints a name before it runs the
    /// benchmark, whose own output may then come before the figures.
    waiting: Option<&'a str>,
    is_in_package: bool,
}

impl<'a> Reader<'a> {
    fn add(&mut self, mut reading: Reading) -> Result<(), Unreadable> {
        reading.scope = self.scope.clone();
        self.readings.add(reading)
    }

    /// Adds the pairs of a value and a unit that follow the count of iterations.
    fn add_figures(&mut self, name: &str, pairs: &str) -> Result<(), Unreadable> {
        for pair in regex!(r"(\S+)\s+(\S+)").captures_iter(pairs) {
            let (_, [value, unit]) = pair.extract();
            self.add(figure(name, value, unit))?;
        }
        Ok(())
    }

    fn take_line(&mut self, line: &'a str) -> Result<(), Unreadable> {
        if let Some((_, key, value)) = regex_captures!(r"^(goos|pkg): (\S+)$", line) {
            self.is_in_package = true;
            self.scope = if key == "pkg" {
                format!("{value}.")
            } else {
                String::new()
            };
            return Ok(());
        }

        let ends_package = regex_is_match!(r"^(PASS|FAIL)$|^(ok|FAIL)\s+\S+\s", line);
        if ends_package {
            self.is_in_package = false;
            if let Some(name) = self.waiting.take() {
                self.add(Reading::failed(name, ResultFailure::NoFigures))?;
            }
            return Ok(());
        }

        if let Some((_, outcome, name)) = regex_captures!(r"--- (FAIL|SKIP): (Benchmark\S*)", line)
        {
            self.waiting = None;
            if outcome == "FAIL" {
                self.add(Reading::failed(name, ResultFailure::BenchmarkFailed))?;
            }
            return Ok(());
        }

        let whole_result = regex_captures!(
            r"(Benchmark\S*)\s+[0-9]+((?:\s+[-+0-9.NI]\S*\s+[^\s0-9]\S*)+)$",
            line
        );
        if let Some((_, name, pairs)) = whole_result {
            self.waiting = None;
            return self.add_figures(name, pairs);
        }

        // What is left may be a name or its figures, with a benchmark's own output between them.
        if let Some((_, name)) = regex_captures!(r"(Benchmark\S*) *\t", line) {
            self.waiting = Some(name);
        }
        if let Some((_, pairs)) = regex_captures!(r"[0-9]\t( *\S+ ns/op.*)$", line)
            && let Some(name) = self.waiting.take()
        {
            self.add_figures(name, pairs)?;
        }
        Ok(())
    }
}

fn read(printed: Printed) -> Result<Vec<Reading>, Unreadable> {
    let mut reader = Reader::default();
    for line in printed.text.lines() {
        reader.take_line(line.trim_end_matches(' '))?;
    }
    let last_line = printed.text.rsplit('\n').next().unwrap_or_default();
    if reader.is_in_package || reader.waiting.is_some() || last_line.starts_with("Benchmark") {
        return Err(Unreadable::CutShort);
    }
    let mut readings = reader.readings.into_list();
    drop_processor_count(&mut readings);
    Ok(readings)
}
