//! The unit that a harness prints and that a regex leaves out, in whole or in part.

use lazy_regex::{Captures, regex_find, regex_is_match};

use super::reading::{Reading, ResultFailure};
use crate::model::{Quantity, ResultPattern};

/// Notes what the match leaves out of the unit, and sees to it that a rate is not judged as a cost.
pub fn heed(reading: &mut Reading, pattern: &ResultPattern, found: &Captures, text: &str) {
    if let Some(unit) = found
        .name("unit")
        .filter(|unit| !unit.as_str().trim().is_empty())
    {
        let rest =
            regex_find!(r"^(?: ?/ ?| per )[^\W\d_]+", &text[unit.end()..]).unwrap_or_default();
        let whole = format!("{}{rest}", unit.as_str());
        let hides_rate =
            is_rate(&whole) && reading.quantity != Quantity::Rate && reading.stated.is_none();
        if hides_rate {
            reading.value = Err(ResultFailure::PartOfUnit);
        }
        reading.unread_unit = rest.trim().to_owned();
        return;
    }

    let Some(unit) = found
        .name("value")
        .and_then(|value| unit_at_start(&text[value.end()..]))
    else {
        return;
    };
    if is_rate(unit) && pattern.unit.is_empty() && reading.stated.is_none() {
        reading.take_as_rate();
    }
    reading.unread_unit = unit.to_owned();
}

fn is_rate(unit: &str) -> bool {
    Quantity::of("", unit) == Quantity::Rate
}

/// Any other word after a number may change without changing what the number means.
fn unit_at_start(text: &str) -> Option<&str> {
    let word = regex_find!(r"^[ \t]*[^\W\d_]+(?:(?:/| per )[^\W\d_]+)?", text)?.trim_start();
    let is_unit = matches!(
        Quantity::of("", word),
        Quantity::Time | Quantity::Size | Quantity::Rate
    );
    (is_unit || regex_is_match!(r"^[kKMGT]$", word)).then_some(word)
}
