//! Results that a suite's own regex finds.

use lazy_regex::{Captures, Regex, regex_is_match};

use super::reading::{Reading, Readings, Unreadable, number};
use crate::model::{Better, ResultPattern};

/// A regex for results lacks the group of this name.
#[derive(Debug, thiserror::Error)]
#[error("a regex for results needs a group `(?<{0}>...)`. Add it.")]
pub struct MissingGroup(&'static str);

/// Checks that a regex has the groups from which a result is read.
pub fn check_groups(regex: &Regex) -> Result<(), MissingGroup> {
    for wanted in ["name", "value"] {
        if !regex.capture_names().any(|name| name == Some(wanted)) {
            return Err(MissingGroup(wanted));
        }
    }
    Ok(())
}

/// What a named group matched, unless that is blank.
fn group<'a>(found: &Captures<'a>, name: &str) -> Option<&'a str> {
    let text = found.name(name)?.as_str().trim();
    (!text.is_empty()).then_some(text)
}

/// Whether a number has a comma that groups no thousands, and so may be a decimal one.
fn is_ambiguous(text: &str) -> bool {
    text.contains(',') && !regex_is_match!(r"^[1-9][0-9]{0,2}(,[0-9]{3})+(\.|$)", text)
}

/// The reading of one match, if that has a name.
fn reading_of(pattern: &ResultPattern, found: &Captures) -> Option<Reading> {
    let name = group(found, "name")?;
    let value = match group(found, "value") {
        Some(text) if !is_ambiguous(text) => number(text),
        _ => f64::NAN,
    };
    let unit = group(found, "unit").unwrap_or(&pattern.unit);
    let mut reading = Reading::in_unit(name, value, unit);
    if let Some(better) = pattern.better {
        reading.metric.better = better;
    }
    if reading.metric.better != Better::Lower {
        reading.metric.may_be_zero = false;
    }
    Some(reading)
}

/// One reading for each match of the pattern.
pub fn read(pattern: &ResultPattern, text: &str) -> Result<Vec<Reading>, Unreadable> {
    let matches = pattern.regex.captures_iter(text);
    let readings = Readings::of(matches.filter_map(|found| reading_of(pattern, &found)))?;
    Ok(readings.into_list())
}
