//! Reads the named results that a benchmark harness prints. A format is one file, and its entry in [`FORMATS`].

mod bmf;
mod criterion;
mod go;
mod google_benchmark;
#[cfg(any(test, fuzzing))]
pub mod invariants;
mod json;
mod libtest;
mod pattern;
mod pytest_benchmark;
mod reading;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

use lazy_regex::regex;

pub use self::pattern::check_groups;
use self::reading::{Format, LONGEST_NAME, MOST_FIGURES, Unreadable};
pub use self::reading::{Printed, Reading};
use crate::model::{Harness, MOST_RESULTS, clip, grouped, without_identifiers};

pub const FORMATS: [Format; 6] = [
    google_benchmark::FORMAT,
    go::FORMAT,
    criterion::FORMAT,
    libtest::FORMAT,
    pytest_benchmark::FORMAT,
    bmf::FORMAT,
];

/// Larger output is not read again in every other format, only to give advice.
const LARGEST_TO_GUESS: usize = 4 << 20;

pub fn format_named(name: &str) -> Option<Harness> {
    let is_named = |format: &&Format| {
        format
            .name
            .eq_ignore_ascii_case(&name.trim().replace('_', "-"))
    };
    FORMATS
        .iter()
        .find(is_named)
        .map(|format| Harness::Format(format.name))
}

/// Every figure that a run printed, in order and with repetitions. The error says what was seen instead.
pub fn read(harness: &Harness, printed: Printed) -> Result<Vec<Reading>, String> {
    let [text, console] = [printed.text, printed.console]
        .map(|text| regex!(r"\x1b\[[0-9;]*[mK]").replace_all(text, ""));
    let printed = Printed {
        text: &text,
        console: &console,
        ..printed
    };
    let format = FORMATS
        .iter()
        .find(|format| format.name == harness.source());
    let found = match (harness, format) {
        (Harness::Pattern(pattern), _) => pattern::read(pattern, printed.text),
        (Harness::Format(_), format) => {
            format.map_or(Ok(Vec::new()), |format| (format.read)(printed))
        }
    };
    let fault = match found {
        Ok(readings) if readings.iter().any(|reading| reading.name.is_empty()) => {
            "has a result without a name".to_owned()
        }
        Ok(readings) if !readings.is_empty() => return check_limits(readings).map(qualify),
        Ok(_) if printed.text.trim().is_empty() => "is empty".to_owned(),
        Ok(_) => format!("holds no result of `{}`", clip(harness.source(), 40)),
        Err(Unreadable::CutShort) => {
            return Err(format!(
                "its output is cut short.{}",
                beginning(printed.text)
            ));
        }
        Err(Unreadable::TooManyFigures) => {
            let limit = grouped(MOST_FIGURES as f64);
            return Err(format!(
                "it passes the limit of {limit} figures for one run, repeats included. Run fewer"
            ));
        }
        Err(Unreadable::NameTooLong(name)) => {
            return Err(format!(
                "the name `{name}` passes the limit of {LONGEST_NAME} bytes. Shorten it"
            ));
        }
        Err(Unreadable::Malformed(why)) => {
            format!("is not that of `{}`: {why}", clip(harness.source(), 40))
        }
    };
    let mut others = FORMATS
        .iter()
        .filter(|_| printed.text.len() <= LARGEST_TO_GUESS);
    let fitting =
        others.find(|other| (other.read)(printed).is_ok_and(|readings| !readings.is_empty()));
    let advice = match (fitting, format) {
        (Some(other), _) => format!(" It reads as the harness `{}`.", other.name),
        (None, Some(format)) => format!(" {}", format.advice),
        (None, None) => String::new(),
    };
    Err(format!(
        "its output {fault}.{advice}{}",
        beginning(printed.text)
    ))
}

fn beginning(text: &str) -> String {
    let lines = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .take(3);
    let lines =
        Vec::from_iter(lines.map(|line| format!("`{}`", without_identifiers(&clip(line, 80)))));
    if lines.is_empty() {
        String::new()
    } else {
        format!(" It began: {}", lines.join(" "))
    }
}

fn check_limits(readings: Vec<Reading>) -> Result<Vec<Reading>, String> {
    let names = HashSet::<_>::from_iter(
        readings
            .iter()
            .map(|reading| (&reading.scope, &reading.name)),
    );
    if names.len() > MOST_RESULTS {
        Err(too_many_results())
    } else {
        Ok(readings)
    }
}

pub fn too_many_results() -> String {
    format!(
        "it passes the limit of {} results. Run fewer at once, with the harness's filter",
        grouped(MOST_RESULTS as f64)
    )
}

/// A name gets its scope only where another scope has it too, so that two builds in two folders still pair.
fn qualify(mut readings: Vec<Reading>) -> Vec<Reading> {
    let mut scopes: HashMap<String, HashSet<String>> = HashMap::new();
    for reading in &readings {
        scopes
            .entry(reading.name.clone())
            .or_default()
            .insert(reading.scope.clone());
    }
    for reading in readings
        .iter_mut()
        .filter(|reading| scopes[&reading.name].len() > 1)
    {
        reading.name.insert_str(0, &reading.scope);
    }
    readings
}
