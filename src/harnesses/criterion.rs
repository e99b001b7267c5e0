//! The text of Criterion.rs. Its folder is never read, as results of earlier runs linger there.

use lazy_regex::regex_captures;

use super::filters;
use super::namesakes::fail_namesakes;
use super::number::Number;
use super::reading::{Format, Printed, Reading, Readings, ResultFailure, Unreadable};
use crate::model::{Better, Quantity};

pub const FORMAT: Format = Format {
    name: "criterion",
    advice: "Run it with `cargo bench`, or pass it --bench.",
    read,
    filter: filters::of_criterion,
};

/// Criterion pads a short name to this many bytes.
const NAME_COLUMN: usize = 24;

/// What comes before that column is a benchmark's own output, which lacked a line break.
fn without_stray_output(name: &str) -> &str {
    let start = name.len().saturating_sub(NAME_COLUMN);
    match name.get(start..) {
        Some(column) if column.ends_with(' ') && !column.trim().is_empty() => column,
        _ => name,
    }
}

/// The reading of a line that has three figures in brackets, of which the middle is the estimate.
fn reading_of(name: &str, figures: &str) -> Reading {
    let Some((_, value, unit)) = regex_captures!(r"^ *\S+ \S+ +(\S+) (\S+) +\S+ \S+$", figures)
    else {
        return Reading::failed(name, ResultFailure::Garbled);
    };
    let mut reading = Reading::in_unit(name, Number::parse(value), unit);
    // Whatever Criterion measures, it is the cost of one iteration, and more is a regression.
    if Quantity::of("", unit) != Quantity::Rate {
        reading.state(Better::Lower);
    }
    reading
}

fn read(printed: Printed) -> Result<Vec<Reading>, Unreadable> {
    let mut readings = Readings::default();
    let mut previous = "";
    for line in printed.text.lines().map(str::trim_end) {
        // The figures of a change since an earlier run are percentages.
        let result = regex_captures!(r"^(.*)time: +\[([^\]]*[^%\]])\]$", line);
        // A benchmark's own output may have such a line, but hardly with Criterion's spacing.
        let is_result =
            |figures: &str| line.contains("time:   [") || figures.split_whitespace().count() == 6;
        if let Some((_, name, figures)) = result
            && is_result(figures)
        {
            let name = if printed.is_for_release_2 {
                name
            } else {
                without_stray_output(name)
            };
            // A long name has the line above to itself.
            let name = if name.trim().is_empty() {
                previous
            } else {
                name
            };
            readings.add(reading_of(name, figures))?;
        } else if line.contains("time:   [") && !line.contains(']') {
            return Err(Unreadable::CutShort);
        }
        previous = line;
    }
    let is_last_line_whole = printed.text.ends_with('\n') || previous.ends_with(']');
    if !readings.is_empty() && !is_last_line_whole {
        return Err(Unreadable::CutShort);
    }
    Ok(fail_namesakes(readings))
}
