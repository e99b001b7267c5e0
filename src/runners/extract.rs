//! Finds a value in a command's output.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use lazy_regex::{Regex, regex_is_match};
use serde_json::Value;

use super::interrupter::Interrupter;
use crate::model::{Pattern, clip, value_text};

/// A file is scanned in pieces of this size, which is also the limit for JSON.
const WINDOW: u64 = 4 << 20;
/// The longest match that is sure to be found whole.
const OVERLAP: u64 = 64 << 10;

/// The text that a pattern picked out of a command's output.
#[derive(Debug, PartialEq)]
pub struct Found {
    pub text: String,
    /// What a regex's group `unit` matched.
    pub unit: Option<String>,
}

impl From<String> for Found {
    fn from(text: String) -> Self {
        Self { text, unit: None }
    }
}

/// Text that was expected to be a finite number.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("`{shown}` is not a number")]
pub struct NotANumber {
    /// The start of the text.
    shown: String,
}

/// Scans a text for the last match of a pattern.
pub fn find_in_text(pattern: &Pattern, text: &str) -> Option<Found> {
    match pattern {
        Pattern::Regex(regex) => last_match(regex, text),
        Pattern::JsonPointer(pointer) => last_json_value(pointer, text).map(Found::from),
    }
}

/// The last match: its first group other than `unit` if it has one, else all of it.
fn last_match(regex: &Regex, text: &str) -> Option<Found> {
    let captures = regex.captures_iter(text).last()?;
    let groups = captures.iter().zip(regex.capture_names()).skip(1);
    let first_group = groups
        .filter(|(_, name)| *name != Some("unit"))
        .find_map(|(group, _)| group);

    match (first_group, captures.name("unit")) {
        (Some(first_group), Some(unit)) => {
            let value = captures.name("value").unwrap_or(first_group);
            let mut found = Found::from(value.as_str().to_owned());
            let unit = unit.as_str().trim();
            if !unit.is_empty() {
                found.unit = Some(unit.to_owned());
            }
            Some(found)
        }
        (Some(only_group), None) | (None, Some(only_group)) => {
            Some(Found::from(only_group.as_str().to_owned()))
        }
        (None, None) => Some(Found::from(captures[0].to_owned())),
    }
}

/// The value at a pointer. A reply may be one document or one on each line, and may follow lines of
/// plain text.
fn last_json_value(pointer: &str, text: &str) -> Option<String> {
    let whole = text.trim_start_matches('\u{feff}');
    if let Some(value) = json_value(pointer, whole) {
        return Some(value);
    }
    text.lines()
        .rev()
        .find_map(|line| json_value(pointer, line))
}

fn json_value(pointer: &str, document: &str) -> Option<String> {
    let document: Value = serde_json::from_str(document).ok()?;
    match document.pointer(pointer)? {
        Value::Null => None,
        value => Some(value_text(value)),
    }
}

/// Like [`find_in_text`], reading the file from its end in bounded memory.
pub fn find_in_file(
    pattern: &Pattern,
    path: &Path,
    interrupter: &Interrupter,
) -> io::Result<Option<Found>> {
    let mut file = File::open(path)?;
    let mut end = file.metadata()?.len();
    loop {
        interrupter.check()?;
        let start = end.saturating_sub(WINDOW);
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(start))?;
        file.by_ref().take(end - start).read_to_end(&mut bytes)?;
        // A line cut by the window could match as half a number. The next window has it whole.
        let skipped = if start == 0 {
            0
        } else {
            cut_line_length(&bytes)
        };
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes[skipped..]);
        let found = find_in_text(pattern, &text);
        if found.is_some() || start == 0 {
            return Ok(found);
        }
        end = start + overlap_length(&bytes);
    }
}

/// How many bytes at the start of a window count as the rest of a line that began before it.
fn cut_line_length(window: &[u8]) -> usize {
    let start = &window[..window.len().min(OVERLAP as usize)];
    match start.iter().position(|byte| *byte == b'\n') {
        Some(first_break) => first_break + 1,
        None => window.len().min(OVERLAP as usize / 2),
    }
}

/// How many bytes at the start of a window the next one reads again, so that it ends with a line.
fn overlap_length(window: &[u8]) -> u64 {
    let start = &window[..window.len().min(2 * OVERLAP as usize)];
    match start.iter().rposition(|byte| *byte == b'\n') {
        Some(last_break) => last_break as u64 + 1,
        None => OVERLAP,
    }
}

/// A finite number. Commas may group thousands, and `true` is 1.
pub fn parse_number(text: &str) -> Result<f64, NotANumber> {
    let is_grouped = |text| regex_is_match!(r"^-?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?$", text);
    let number = match text.trim() {
        "true" => Some(1.0),
        "false" => Some(0.0),
        text if text.contains(',') && is_grouped(text) => text.replace(',', "").parse().ok(),
        text => text.parse::<f64>().ok(),
    };
    match number {
        Some(number) if number.is_finite() => Ok(number),
        _ => Err(NotANumber {
            shown: clip(text, 40),
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_match_is_found_however_far_from_the_end() {
        let pattern = Pattern::Regex(regex::Regex::new(r"(\d+) MiB/s").unwrap());
        let file = tempfile::NamedTempFile::new().unwrap();
        // The window's edge falls within the second number.
        let filler = "x\n".repeat(WINDOW as usize / 2 - 5);
        std::fs::write(&file, format!("1 MiB/s\n123456 MiB/s\n{filler}")).unwrap();
        let found = find_in_file(&pattern, file.path(), &Interrupter::default()).unwrap();
        assert_eq!(found.unwrap().text, "123456");
    }

    #[test]
    fn json_may_follow_other_lines() {
        let pattern = Pattern::JsonPointer("/a/b".into());
        let text = "starting\n{\"a\": {\"b\": 1}}\n{\"a\": {\"b\": 2}}\n";
        assert_eq!(find_in_text(&pattern, text).unwrap().text, "2");
        assert_eq!(find_in_text(&pattern, "{\n\"a\": {\"b\": null}\n}"), None);
    }

    #[test]
    fn only_finite_unambiguous_numbers_count() {
        assert_eq!(parse_number("3,409,074"), Ok(3_409_074.0));
        for text in ["nan", "inf", "1,5", "0,125", ""] {
            assert!(parse_number(text).is_err(), "{text}");
        }
    }
}
