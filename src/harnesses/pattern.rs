//! Results that a suite's own regex finds.

use lazy_regex::{Captures, Regex, regex_is_match};

use super::namesakes::tell_apart_by_order;
use super::number::Number;
use super::reading::{Printed, Reading, Readings, ResultFailure, Unreadable};
use super::unread_unit;
use crate::model::ResultPattern;

/// A regex with a group of this name says that the matches of one name are repetitions.
const REPETITION: &str = "repetition";

/// A regex for results lacks the group of this name.
#[derive(Debug, thiserror::Error)]
#[error("a regex for results needs a group `(?<{0}>...)`. Add it.")]
pub struct MissingGroup(&'static str);

/// Checks that a regex has the groups from which a result is read.
pub fn check_groups(regex: &Regex) -> Result<(), MissingGroup> {
    for wanted in ["name", "value"] {
        if !has_group(regex, wanted) {
            return Err(MissingGroup(wanted));
        }
    }
    Ok(())
}

fn has_group(regex: &Regex, wanted: &str) -> bool {
    regex.capture_names().any(|name| name == Some(wanted))
}

/// What a named group matched, unless that is blank.
fn group<'a>(found: &Captures<'a>, name: &str) -> Option<&'a str> {
    let text = found.name(name)?.as_str().trim();
    (!text.is_empty()).then_some(text)
}

/// Whether a number has a comma that groups no thousands, and so may be a decimal one.
fn has_odd_comma(text: &str) -> bool {
    text.contains(',') && !regex_is_match!(r"^[1-9][0-9]{0,2}(,[0-9]{3})+(\.|$)", text)
}

fn has_decimal_comma(text: &str) -> bool {
    has_odd_comma(text) && regex_is_match!(r"^[-+]?[0-9][0-9.]*,[0-9]+([eE].*)?$", text)
}

/// Whether it is another number where the comma is the decimal mark and the dot groups thousands.
fn has_two_meanings(text: &str) -> bool {
    regex_is_match!(r"^[1-9][0-9]{0,2}[,.][0-9]{3}$", text)
}

/// Whether the number goes on past its group, with an exponent or with more thousands.
fn is_only_a_part(found: &Captures, text: &str) -> bool {
    let Some(value) = found.name("value") else {
        return false;
    };
    let rest = &text[value.end()..];
    let is_comma_a_separator = found[0].contains(',') && !value.as_str().contains(',');
    let has_more_thousands = regex_is_match!(r"^,[0-9]{3}(?-u:\b)", rest) && !is_comma_a_separator;
    has_more_thousands || regex_is_match!(r"^[eE][-+][0-9]", rest)
}

/// Why the number of a match may not be what was printed.
fn misreading(
    found: &Captures,
    printed: Printed,
    uses_decimal_commas: bool,
) -> Option<ResultFailure> {
    let value = group(found, "value")?;
    // Most programs print a decimal point whatever the locale, so that alone casts no doubt on `1.163`.
    let may_be_decimal =
        uses_decimal_commas || (printed.may_have_decimal_comma && value.contains(','));
    if has_decimal_comma(value) || (may_be_decimal && has_two_meanings(value)) {
        return Some(ResultFailure::DecimalComma);
    }
    is_only_a_part(found, printed.text).then_some(ResultFailure::PartOfNumber)
}

/// The reading of one match, unless that has neither a name nor a value.
fn reading_of(pattern: &ResultPattern, found: &Captures) -> Option<Reading> {
    let (name, value) = (group(found, "name"), group(found, "value"));
    name.or(value)?;

    let number = match value {
        Some(text) if !has_odd_comma(text) => Number::parse(text),
        _ => Number::NONE,
    };
    let unit = group(found, "unit").unwrap_or(&pattern.unit);
    let mut reading = Reading::in_unit(name.unwrap_or_default(), number, unit);
    if let Some(better) = pattern.better {
        reading.state(better);
    }
    Some(reading)
}

/// One reading for each match of the pattern.
pub fn read(pattern: &ResultPattern, printed: Printed) -> Result<Vec<Reading>, Unreadable> {
    let text = printed.text;
    let matches = || pattern.regex.captures_iter(text);
    let uses_decimal_commas = text.contains(',')
        && matches().any(|found| group(&found, "value").is_some_and(has_decimal_comma));

    let mut readings = Readings::default();
    for found in matches() {
        let Some(mut reading) = reading_of(pattern, &found) else {
            continue;
        };
        if !printed.is_for_release_2
            && let Some(failure) = misreading(&found, printed, uses_decimal_commas)
        {
            reading.value = Err(failure);
        }
        if !printed.is_for_release_2 {
            unread_unit::heed(&mut reading, pattern, &found, text);
        }
        readings.add(reading)?;
    }

    if has_group(&pattern.regex, REPETITION) {
        return Ok(readings.into_list());
    }
    Ok(tell_apart_by_order(readings))
}
