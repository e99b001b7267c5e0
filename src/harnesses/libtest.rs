//! The text of Rust's own `#[bench]`, which the `bencher` crate and Criterion's `--output-format
//! bencher` print too.

use lazy_regex::{regex_captures, regex_is_match};

use super::filters;
use super::namesakes::fail_namesakes;
use super::number::Number;
use super::reading::{Format, Printed, Reading, Readings, ResultFailure, Unreadable};

pub const FORMAT: Format = Format {
    name: "libtest",
    advice: "Run it with `cargo bench`, or pass it --bench.",
    read,
    filter: filters::none,
};

/// What a program goes by when it fails and names no benchmark.
const PROGRAM: &str = "(a program)";

/// What is known of the text so far.
#[derive(Default)]
struct Reader<'a> {
    readings: Readings,
    /// How many readings came before the current program, if one has begun and not ended.
    start_of_program: Option<usize>,
    /// The test that may still get a figure. What it prints itself may come before that.
    current: Option<&'a str>,
    /// The current test has had no outcome.
    is_waiting: bool,
}

impl<'a> Reader<'a> {
    fn take_line(&mut self, line: &'a str) -> Result<(), Unreadable> {
        if regex_is_match!(r"^running [0-9]+ tests?$", line) {
            self.end_test()?;
            self.start_of_program = Some(self.readings.len());
            return Ok(());
        }
        if line.starts_with("test result:") {
            return self.end_program(line);
        }

        // Under `--quiet`, each earlier test has left a mark on the line.
        let start = regex_captures!(r"^[.iF]*test (.+?) +\.\.\. ?(.*)$", line);
        let Some((_, name, outcome)) = start else {
            return self.take_outcome(line);
        };
        self.end_test()?;
        self.current = Some(name);
        self.is_waiting = true;
        self.take_outcome(outcome)
    }

    fn take_outcome(&mut self, outcome: &str) -> Result<(), Unreadable> {
        let Some(name) = self.current else {
            return Ok(());
        };
        let figure = regex_captures!(r"bench: +([0-9,.]+) (\S.*?) \(\+/- [0-9,.]+\)", outcome);
        let reading = if let Some((_, value, unit)) = figure {
            Reading::in_unit(name, Number::parse(value), unit)
        } else if self.is_waiting && outcome == "FAILED" {
            Reading::failed(name, ResultFailure::BenchmarkFailed)
        } else {
            // A test's own output may lack a line break.
            if outcome.ends_with("ok") || outcome.starts_with("ignored") {
                self.is_waiting = false;
            }
            return Ok(());
        };
        self.current = None;
        self.is_waiting = false;
        self.readings.add(reading)
    }

    fn end_test(&mut self) -> Result<(), Unreadable> {
        let was_waiting = std::mem::take(&mut self.is_waiting);
        match self.current.take() {
            Some(name) if was_waiting => self
                .readings
                .add(Reading::failed(name, ResultFailure::Garbled)),
            _ => Ok(()),
        }
    }

    /// Holds what was read against the program's own summary.
    fn end_program(&mut self, summary: &str) -> Result<(), Unreadable> {
        self.end_test()?;
        let Some(start) = self.start_of_program.take() else {
            return Ok(());
        };
        let own = &self.readings[start..];
        if own.iter().any(|reading| reading.value.is_err()) {
            return Ok(());
        }

        let measured = regex_captures!(r"([0-9]+) measured", summary)
            .and_then(|(_, count)| count.parse::<usize>().ok());
        let failure = if summary.starts_with("test result: FAILED") {
            ResultFailure::WholeFailed
        } else if measured.is_some_and(|count| count > own.len()) {
            ResultFailure::Garbled
        } else {
            return Ok(());
        };
        self.readings.add(Reading::failed(PROGRAM, failure))
    }
}

fn read(printed: Printed) -> Result<Vec<Reading>, Unreadable> {
    let mut reader = Reader::default();
    for line in printed.text.lines().map(str::trim_end) {
        reader.take_line(line)?;
    }
    let stops_within_test = reader.is_waiting && !printed.text.ends_with('\n');
    if reader.start_of_program.is_some() || stops_within_test {
        return Err(Unreadable::CutShort);
    }
    reader.end_test()?;
    Ok(fail_namesakes(reader.readings))
}
