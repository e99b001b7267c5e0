//! The text of Criterion.rs. Its folder is never read, as results of earlier runs linger there.

use lazy_regex::regex_captures;

use super::reading::{Format, Printed, Reading, Readings, Unreadable, fail_namesakes, number};

pub const FORMAT: Format = Format {
    name: "criterion",
    advice: "Run it with `cargo bench`, or pass it --bench.",
    read,
};

fn read(printed: Printed) -> Result<Vec<Reading>, Unreadable> {
    let mut readings = Readings::default();
    let mut previous = "";
    for line in printed.text.lines().map(str::trim_end) {
        // The middle figure is the estimate. Those of a change since an earlier run are
        // percentages, with no unit.
        let estimate = regex_captures!(
            r"^(.*)time: +\[ *\S+ \S+ +(\S+) (\S+) +\S+ [^\s%]+\]$",
            line
        );
        if let Some((_, name, value, unit)) = estimate {
            // A long name has the line above to itself.
            let name = if name.trim().is_empty() {
                previous
            } else {
                name
            };
            readings.add(Reading::in_unit(name, number(value), unit))?;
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
