//! The text of `go test -bench`.

use lazy_regex::{regex, regex_captures, regex_is_match};

use super::reading::{Format, Printed, Reading, Readings, Unreadable, number};
use crate::model::RESULT_TIME;

pub const FORMAT: Format = Format {
    name: "go",
    advice: "Run it as `go test -run ^$ -bench .`, without -json.",
    read,
};

/// The pairs of a value and a unit that follow the count of iterations.
fn figures(name: &str, pairs: &str) -> impl Iterator<Item = Reading> {
    regex!(r"(\S+)\s+(\S+)")
        .captures_iter(pairs)
        .map(move |pair| {
            let (_, [value, unit]) = pair.extract();
            let metric = if unit == "ns/op" { RESULT_TIME } else { unit };
            // Of a unit that is neither a cost nor a rate, nobody knows which way is better.
            let is_optional = !unit.ends_with("/op") && !unit.ends_with("/s");
            let unit = if unit == "allocs/op" { "" } else { unit };
            Reading {
                is_optional,
                ..Reading::new(name, metric, number(value), unit)
            }
        })
}

/// Go ends each name with GOMAXPROCS, unless that is 1. An ending that only some have is part of their names.
fn drop_processor_count(readings: &mut [Reading]) {
    let mut names = readings
        .iter()
        .filter(|reading| reading.value.is_ok())
        .map(|reading| reading.name.as_str());
    let Some(ending) = names.next().and_then(|name| regex!(r"-[0-9]+$").find(name)) else {
        return;
    };
    let ending = ending.as_str().to_owned();
    if names.all(|name| name.ends_with(&ending)) {
        for reading in readings {
            reading.name.truncate(
                reading
                    .name
                    .strip_suffix(&ending)
                    .unwrap_or(&reading.name)
                    .len(),
            );
        }
    }
}

fn read(printed: Printed) -> Result<Vec<Reading>, Unreadable> {
    let mut readings = Readings::default();
    let mut scope = String::new();
    // Go prints a name before it runs the benchmark, whose own output may then come before the figures.
    let mut waiting = None;
    let mut is_in_package = false;
    for line in printed.text.lines().map(|line| line.trim_end_matches(' ')) {
        let in_scope = |reading: Reading| Reading {
            scope: scope.clone(),
            ..reading
        };
        if let Some((_, key, value)) = regex_captures!(r"^(goos|pkg): (\S+)$", line) {
            is_in_package = true;
            scope = if key == "pkg" {
                format!("{value}.")
            } else {
                String::new()
            };
        } else if regex_is_match!(r"^(PASS|FAIL)$|^(ok|FAIL)\s+\S+\s", line) {
            is_in_package = false;
            readings.add(
                waiting
                    .take()
                    .map(|name| in_scope(Reading::failed(name, "it printed no figures"))),
            )?;
        } else if let Some((_, outcome, name)) =
            regex_captures!(r"--- (FAIL|SKIP): (Benchmark\S*)", line)
        {
            waiting = None;
            readings.add(
                (outcome == "FAIL")
                    .then(|| in_scope(Reading::failed(name, "the benchmark failed"))),
            )?;
        } else if let Some((_, name, pairs)) = regex_captures!(
            r"(Benchmark\S*)\s+[0-9]+((?:\s+[-+0-9.NI]\S*\s+[^\s0-9]\S*)+)$",
            line
        ) {
            waiting = None;
            readings.add(figures(name, pairs).map(in_scope))?;
        } else {
            waiting = regex_captures!(r"(Benchmark\S*) *\t", line)
                .map(|(_, name)| name)
                .or(waiting);
            if let Some((_, pairs)) = regex_captures!(r"[0-9]\t( *\S+ ns/op.*)$", line) {
                readings.add(
                    waiting
                        .take()
                        .into_iter()
                        .flat_map(|name| figures(name, pairs))
                        .map(in_scope),
                )?;
            }
        }
    }
    let last_line = printed.text.rsplit('\n').next().unwrap_or_default();
    if is_in_package || waiting.is_some() || last_line.starts_with("Benchmark") {
        return Err(Unreadable::CutShort);
    }
    let mut readings = readings.into_list();
    drop_processor_count(&mut readings);
    Ok(readings)
}
