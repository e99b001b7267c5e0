//! Results that a suite's own regex finds.

use lazy_regex::{Regex, regex_is_match};

use super::reading::{Reading, Readings, Unreadable, number};
use crate::model::{Better, ResultPattern};

pub fn check_groups(regex: &Regex) -> Result<(), String> {
    match ["name", "value"]
        .into_iter()
        .find(|wanted| !regex.capture_names().any(|name| name == Some(wanted)))
    {
        Some(group) => Err(format!(
            "a regex for results needs a group `(?<{group}>...)`. Add it."
        )),
        None => Ok(()),
    }
}

pub fn read(pattern: &ResultPattern, text: &str) -> Result<Vec<Reading>, Unreadable> {
    let reading = |found: lazy_regex::Captures| {
        let group = |name: &str| {
            found
                .name(name)
                .map(|group| group.as_str().trim())
                .filter(|text| !text.is_empty())
        };
        // A comma that groups no thousands may be a decimal one.
        let is_plain = |text: &&str| {
            !text.contains(',') || regex_is_match!(r"^[1-9][0-9]{0,2}(,[0-9]{3})+(\.|$)", text)
        };
        let value = group("value").filter(is_plain).map_or(f64::NAN, number);
        let mut reading = Reading::in_unit(
            group("name")?,
            value,
            group("unit").unwrap_or(&pattern.unit),
        );
        reading.metric.better = pattern.better.unwrap_or(reading.metric.better);
        reading.metric.may_be_zero &= reading.metric.better == Better::Lower;
        Some(reading)
    };
    Readings::of(pattern.regex.captures_iter(text).filter_map(reading)).map(Readings::into_list)
}
