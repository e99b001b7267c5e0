//! Reads the named results that a benchmark harness prints. A format is one file, and its entry in
//! [`FORMATS`].

mod bmf;
mod criterion;
mod error;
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

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use lazy_regex::regex;

pub use self::error::ReadError;
use self::error::{Advice, Beginning, Fault};
pub use self::pattern::{MissingGroup, check_groups};
use self::reading::{Format, Unreadable};
pub use self::reading::{Printed, Reading, ResultFailure};
use crate::model::{Harness, MOST_RESULTS, clip};

/// Every format that benchgate reads, in the order in which they are tried for advice.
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

/// The harness whose format has this name, in any case, and with `_` for `-`.
pub fn format_named(name: &str) -> Option<Harness> {
    let name = name.trim().replace('_', "-");
    let format = FORMATS
        .iter()
        .find(|format| format.name.eq_ignore_ascii_case(&name))?;
    Some(Harness::Format(format.name))
}

fn format_of(harness: &Harness) -> Option<&'static Format> {
    FORMATS
        .iter()
        .find(|format| format.name == harness.source())
}

fn without_colors(text: &str) -> Cow<'_, str> {
    regex!(r"\x1b\[[0-9;]*[mK]").replace_all(text, "")
}

/// Every figure that a run printed, in order and with repetitions. The error says what was seen
/// instead.
pub fn read(harness: &Harness, printed: Printed) -> Result<Vec<Reading>, ReadError> {
    let text = without_colors(printed.text);
    let console = without_colors(printed.console);
    let printed = Printed {
        text: &text,
        console: &console,
        ..printed
    };
    let found = match (harness, format_of(harness)) {
        (Harness::Pattern(pattern), _) => pattern::read(pattern, printed.text),
        (Harness::Format(_), Some(format)) => (format.read)(printed),
        (Harness::Format(_), None) => Ok(Vec::new()),
    };
    let readings = found.map_err(|unreadable| explain(unreadable, harness, printed))?;

    if let Some(fault) = fault_in(&readings, harness, printed.text) {
        drop(readings);
        return Err(unfit(fault, harness, printed));
    }
    if count_results(&readings) > MOST_RESULTS {
        return Err(ReadError::TooManyResults);
    }
    Ok(qualify(readings))
}

fn shown_name(harness: &Harness) -> String {
    clip(harness.source(), 40)
}

/// What makes the readings of a text useless, if anything does.
fn fault_in(readings: &[Reading], harness: &Harness, text: &str) -> Option<Fault> {
    if readings.iter().any(|reading| reading.name.is_empty()) {
        return Some(Fault::Nameless);
    }
    if !readings.is_empty() {
        return None;
    }
    if text.trim().is_empty() {
        return Some(Fault::Empty);
    }
    Some(Fault::NoResult {
        harness: shown_name(harness),
    })
}

/// Adds to a reader's error what a user needs to know of the output.
fn explain(unreadable: Unreadable, harness: &Harness, printed: Printed) -> ReadError {
    match unreadable {
        Unreadable::CutShort => ReadError::CutShort(Beginning::of(printed.text)),
        Unreadable::TooManyFigures => ReadError::TooManyFigures,
        Unreadable::NameTooLong(start) => ReadError::NameTooLong { start },
        Unreadable::Malformed(why) => {
            let fault = Fault::Malformed {
                harness: shown_name(harness),
                why,
            };
            unfit(fault, harness, printed)
        }
    }
}

fn unfit(fault: Fault, harness: &Harness, printed: Printed) -> ReadError {
    let advice = if let Some(other) = guess_format(printed) {
        Advice::OtherFormat(other.name)
    } else if let Some(own) = format_of(harness) {
        Advice::Usage(own.advice)
    } else {
        Advice::None
    };
    ReadError::Unfit {
        fault,
        advice,
        beginning: Beginning::of(printed.text),
    }
}

/// The first format in which this output has results.
fn guess_format(printed: Printed) -> Option<&'static Format> {
    if printed.text.len() > LARGEST_TO_GUESS {
        return None;
    }
    FORMATS
        .iter()
        .find(|format| (format.read)(printed).is_ok_and(|readings| !readings.is_empty()))
}

fn count_results(readings: &[Reading]) -> usize {
    let names: HashSet<_> = readings
        .iter()
        .map(|reading| (&reading.scope, &reading.name))
        .collect();
    names.len()
}

/// A name gets its scope only where another scope has it too, so that two builds in two folders
/// still pair.
fn qualify(mut readings: Vec<Reading>) -> Vec<Reading> {
    let mut scopes: HashMap<String, HashSet<String>> = HashMap::new();
    for reading in &readings {
        let of_name = scopes.entry(reading.name.clone()).or_default();
        of_name.insert(reading.scope.clone());
    }
    for reading in &mut readings {
        if scopes[&reading.name].len() > 1 {
            reading.name.insert_str(0, &reading.scope);
        }
    }
    readings
}
