//! Finds a value in a command's output.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use lazy_regex::regex_is_match;

use super::launcher::Interrupter;
use crate::model::{Pattern, clip, value_text};

/// A file is searched in pieces of this size, which is also the limit for JSON.
const WINDOW: u64 = 4 << 20;
/// The longest match that is sure to be found whole.
const OVERLAP: u64 = 64 << 10;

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

/// The last match: its first group other than `unit` if it has one, else all of it.
pub fn find_in_text(pattern: &Pattern, text: &str) -> Option<Found> {
    match pattern {
        Pattern::Regex(regex) => {
            let captures = regex.captures_iter(text).last()?;
            let unit = captures.name("unit");
            let groups = captures.iter().zip(regex.capture_names()).skip(1);
            let first = groups
                .filter(|(_, name)| *name != Some("unit"))
                .find_map(|(group, _)| group);
            let text = unit
                .and(captures.name("value"))
                .or(first)
                .or(unit)
                .or(captures.get(0))?
                .as_str()
                .to_owned();
            let unit = first
                .and(unit)
                .map(|unit| unit.as_str().trim().to_owned())
                .filter(|unit| !unit.is_empty());
            Some(Found { text, unit })
        }
        Pattern::JsonPointer(pointer) => {
            // A reply may be one document or one on each line, and may follow lines of plain text.
            let whole =
                serde_json::from_str::<serde_json::Value>(text.trim_start_matches('\u{feff}')).ok();
            let mut documents = whole.into_iter().chain(
                text.lines()
                    .rev()
                    .filter_map(|line| serde_json::from_str(line).ok()),
            );
            let value = |document: serde_json::Value| {
                document
                    .pointer(pointer)
                    .filter(|it| !it.is_null())
                    .map(value_text)
            };
            documents.find_map(value).map(Found::from)
        }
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
        let first_break = bytes
            .iter()
            .take(OVERLAP as usize)
            .position(|byte| *byte == b'\n');
        let cut = if start == 0 {
            0
        } else {
            first_break.map_or(OVERLAP as usize / 2, |at| at + 1)
        };
        let found = find_in_text(
            pattern,
            &encoding_rs::UTF_8.decode(&bytes[cut.min(bytes.len())..]).0,
        );
        if found.is_some() || start == 0 {
            return Ok(found);
        }
        let overlap_end = bytes
            .iter()
            .take(2 * OVERLAP as usize)
            .rposition(|byte| *byte == b'\n');
        end = start + overlap_end.map_or(OVERLAP, |at| at as u64 + 1);
    }
}

/// A finite number. Commas may group thousands, and `true` is 1.
pub fn parse_number(text: &str) -> Result<f64, String> {
    let is_grouped = |text| regex_is_match!(r"^-?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?$", text);
    let number = match text.trim() {
        "true" => Some(1.0),
        "false" => Some(0.0),
        text if text.contains(',') && is_grouped(text) => text.replace(',', "").parse().ok(),
        text => text.parse::<f64>().ok(),
    };
    number
        .filter(|number| number.is_finite())
        .ok_or_else(|| format!("`{}` is not a number", clip(text, 40)))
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
        assert_eq!(
            find_in_file(&pattern, file.path(), &Interrupter::default())
                .unwrap()
                .unwrap()
                .text,
            "123456"
        );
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
        assert!(
            ["nan", "inf", "1,5", "0,125", ""]
                .iter()
                .all(|text| parse_number(text).is_err())
        );
    }
}
