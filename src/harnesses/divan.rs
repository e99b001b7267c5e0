//! The tree that divan prints. A result's name is its path in that, without the program at the top.

use lazy_regex::{regex_captures, regex_is_match};

use super::filters;
use super::namesakes::tell_apart_by_order;
use super::number::Number;
use super::reading::{Format, Printed, Reading, Readings, ResultFailure, Unreadable};
use crate::model::{MEAN_TIME, RESULT_TIME};

pub const FORMAT: Format = Format {
    name: "divan",
    advice: "Run it with `cargo bench`, or pass it --bench.",
    read,
    filter: filters::of_divan,
};

/// Each level of the tree is indented by so many characters.
const INDENT: usize = 3;

/// What is known of the text so far.
#[derive(Default)]
struct Reader<'a> {
    readings: Readings,
    ignored: Vec<String>,
    /// The program whose tree has begun, and has not ended.
    program: Option<&'a str>,
    /// The names of the groups above the next row.
    groups: Vec<&'a str>,
    /// The benchmark whose figures are still to come. Divan prints a name before it runs the benchmark, whose own
    /// output may then come before the figures.
    waiting: Option<String>,
}

impl<'a> Reader<'a> {
    fn take_line(&mut self, line: &'a str) -> Result<(), Unreadable> {
        if let Some((_, program)) =
            regex_captures!(r"^(\S+) +fastest +│ slowest +│ median +│ mean ", line)
        {
            self.end_tree()?;
            self.program = Some(program);
            return Ok(());
        }
        if self.program.is_none() {
            return Ok(());
        }

        if let Some((_, indent, name, rest)) =
            regex_captures!(r"^((?:│  |   )*)[├╰]─ (.+?)(?:  +(.*))?$", line)
        {
            self.give_up_waiting()?;
            self.groups.truncate(indent.chars().count() / INDENT);
            return self.take_row(name, rest);
        }
        if line.is_empty() && self.waiting.is_none() {
            return self.end_tree();
        }
        self.take_figures(line)
    }

    fn take_row(&mut self, name: &'a str, rest: &str) -> Result<(), Unreadable> {
        let path = [self.groups.as_slice(), &[name]].concat().join("::");
        if regex_is_match!(r"^(│ *){5}$", rest) {
            self.groups.push(name);
            return Ok(());
        }
        if rest.starts_with("(ignored)") {
            self.ignored.push(path);
            return Ok(());
        }
        self.waiting = Some(path);
        self.take_figures(rest)
    }

    /// Only the first row of a benchmark ends with its counts of samples. The others have its counters.
    fn take_figures(&mut self, text: &str) -> Result<(), Unreadable> {
        let figures = regex_captures!(
            r"│ \S+ \S+ +│ (\S+) (\S+) +│ (\S+) (\S+) +│ [0-9]+ +│ [0-9]+$",
            text
        );
        let Some(((_, median, median_unit, mean, mean_unit), name)) =
            figures.and_then(|found| Some((found, self.waiting.take()?)))
        else {
            return Ok(());
        };

        for (metric, value, unit) in [
            (RESULT_TIME, median, median_unit),
            (MEAN_TIME, mean, mean_unit),
        ] {
            let unit = if unit == "m" { "min" } else { unit };
            self.add(Reading::new(&name, metric, Number::parse(value), unit))?;
        }
        Ok(())
    }

    fn add(&mut self, mut reading: Reading) -> Result<(), Unreadable> {
        reading.scope = format!("{}::", self.program.unwrap_or_default());
        self.readings.add(reading)
    }

    fn give_up_waiting(&mut self) -> Result<(), Unreadable> {
        match self.waiting.take() {
            Some(name) => self.add(Reading::failed(&name, ResultFailure::Garbled)),
            None => Ok(()),
        }
    }

    fn end_tree(&mut self) -> Result<(), Unreadable> {
        self.give_up_waiting()?;
        self.program = None;
        self.groups.clear();
        Ok(())
    }
}

fn read_all(text: &str) -> Result<Reader<'_>, Unreadable> {
    let mut reader = Reader::default();
    for line in text.lines() {
        reader.take_line(line.trim_end())?;
    }
    // An empty line ends each tree.
    if reader.program.is_some() || (!reader.readings.is_empty() && !text.ends_with('\n')) {
        return Err(Unreadable::CutShort);
    }
    Ok(reader)
}

/// The names of the benchmarks that are marked `#[ignore]`.
pub fn ignored_names(text: &str) -> Result<Vec<String>, Unreadable> {
    Ok(read_all(text)?.ignored)
}

fn read(printed: Printed) -> Result<Vec<Reading>, Unreadable> {
    Ok(tell_apart_by_order(read_all(printed.text)?.readings))
}
