//! Reads the named results that a benchmark harness prints. A format is one file, and its entry in
//! [`FORMATS`].

mod bmf;
mod catch2;
mod criterion;
mod divan;
mod error;
mod filters;
mod go;
mod go_namesakes;
mod google_benchmark;
#[cfg(any(test, fuzzing))]
pub mod invariants;
mod jmh;
mod json;
mod libtest;
mod namesakes;
mod number;
mod omissions;
mod pattern;
mod pytest_benchmark;
mod reading;
#[cfg(test)]
mod tests;
mod timing_loops;
mod unread_unit;
mod vitest;

use std::borrow::Cow;
use std::collections::HashSet;

use lazy_regex::regex;

pub use self::error::ReadError;
use self::error::{Advice, Beginning, Fault};
pub use self::omissions::omissions;
pub use self::pattern::{MissingGroup, check_groups};
use self::reading::{Format, Unreadable};
pub use self::reading::{Printed, Reading, ResultFailure};
pub use self::timing_loops::keep_timed_samples;
use crate::model::{Harness, MOST_RESULTS, clip};

/// Every format that benchgate reads, in the order in which they are tried for advice.
pub const FORMATS: [Format; 10] = [
    google_benchmark::FORMAT,
    go::FORMAT,
    criterion::FORMAT,
    libtest::FORMAT,
    pytest_benchmark::FORMAT,
    divan::FORMAT,
    catch2::FORMAT,
    vitest::FORMAT,
    jmh::FORMAT,
    bmf::FORMAT,
];

/// Larger output is not read again in every other format, only to give advice.
const LARGEST_TO_GUESS: usize = 4 << 20;

/// What a result goes by if its harness gave it no name.
const NO_NAME: &str = "(no name)";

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

/// The words after a command that have its harness print these results, and few others.
pub fn narrowing_words(harness: &Harness, words: &[String], names: &[&str]) -> Option<Vec<String>> {
    // A numbered result is known only by its place among its namesakes.
    if names.iter().any(|name| name.contains(" #")) {
        return None;
    }
    (format_of(harness)?.filter)(words, names)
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
        (Harness::Pattern(pattern), _) => pattern::read(pattern, printed),
        (Harness::Format(_), Some(format)) => (format.read)(printed),
        (Harness::Format(_), None) => Ok(Vec::new()),
    };
    let mut readings = found.map_err(|unreadable| explain(unreadable, harness, printed))?;

    if let Some(fault) = fault_in(&readings, harness, printed.text) {
        drop(readings);
        return Err(unfit(fault, harness, printed));
    }
    for reading in &mut readings {
        if reading.name.is_empty() {
            *reading = Reading::failed(NO_NAME, ResultFailure::Nameless);
        }
    }

    if printed.is_for_release_2 {
        keep_to_release_2(&mut readings, harness);
    }
    if readings.is_empty() {
        return Err(unfit(no_result(harness), harness, printed));
    }
    namesakes::qualify(&mut readings);
    namesakes::number(&mut readings);

    if count_results(&readings) > MOST_RESULTS {
        return Err(ReadError::TooManyResults);
    }
    Ok(readings)
}

/// The rounds that are added to a bundle must give the results that its earlier rounds gave.
fn keep_to_release_2(readings: &mut Vec<Reading>, harness: &Harness) {
    let of_regex = match harness {
        Harness::Pattern(pattern) => pattern.better,
        Harness::Format(_) => None,
    };
    readings.retain(|reading| {
        !reading
            .value
            .as_ref()
            .is_err_and(ResultFailure::was_passed_over)
    });
    for reading in readings {
        reading.benchmark = 0;
        reading.direct_as_in_release_2(of_regex);
    }
}

fn shown_name(harness: &Harness) -> String {
    clip(harness.source(), 40)
}

/// What makes the readings of a text useless, if anything does.
fn fault_in(readings: &[Reading], harness: &Harness, text: &str) -> Option<Fault> {
    if readings.iter().any(|reading| !reading.name.is_empty()) {
        return None;
    }
    if !readings.is_empty() {
        return Some(Fault::Nameless);
    }
    if text.trim().is_empty() {
        return Some(Fault::Empty);
    }
    Some(no_result(harness))
}

fn no_result(harness: &Harness) -> Fault {
    Fault::NoResult {
        harness: shown_name(harness),
    }
}

/// Adds to a reader's error what a user needs to know of the output.
fn explain(unreadable: Unreadable, harness: &Harness, printed: Printed) -> ReadError {
    match unreadable {
        Unreadable::CutShort => ReadError::CutShort(Beginning::of(printed.text)),
        Unreadable::TooManyFigures => ReadError::TooManyFigures,
        Unreadable::WithoutPass => ReadError::WithoutPass(Beginning::of(printed.text)),
        Unreadable::NamesTooLong => ReadError::NamesTooLong,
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
    let names: HashSet<&String> = readings.iter().map(|reading| &reading.name).collect();
    names.len()
}
