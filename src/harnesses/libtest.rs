//! The text of Rust's own `#[bench]`, which the `bencher` crate and Criterion's `--output-format
//! bencher` print too.

use lazy_regex::{regex_captures, regex_is_match};

use super::reading::{
    Format, Printed, Reading, Readings, ResultFailure, Unreadable, fail_namesakes, number,
};

pub const FORMAT: Format = Format {
    name: "libtest",
    advice: "Run it with `cargo bench`, or pass it --bench.",
    read,
};

fn read(printed: Printed) -> Result<Vec<Reading>, Unreadable> {
    let mut readings = Readings::default();
    let mut is_in_program = false;
    // The test whose outcome is still to come.
    let mut waiting = None;
    for line in printed.text.lines().map(str::trim_end) {
        if regex_is_match!(r"^running [0-9]+ tests?$", line) {
            is_in_program = true;
        } else if line.starts_with("test result:") {
            is_in_program = false;
        }

        let mut outcome = line;
        if let Some((_, name, rest)) = regex_captures!(r"^test (.+?) +\.\.\. ?(.*)$", line) {
            waiting = Some(name);
            outcome = rest;
        }
        let Some(name) = waiting else { continue };

        let figure = regex_captures!(r"bench: +([0-9,.]+) (\S+/iter) \(\+/- [0-9,.]+\)", outcome);
        if let Some((_, value, unit)) = figure {
            readings.add(Reading::in_unit(name, number(value), unit))?;
        } else if outcome == "FAILED" {
            readings.add(Reading::failed(name, ResultFailure::BenchmarkFailed))?;
        } else if outcome != "ok" && !outcome.starts_with("ignored") {
            // What a benchmark prints itself may come before its figure.
            continue;
        }
        waiting = None;
    }
    if is_in_program || waiting.is_some() {
        return Err(Unreadable::CutShort);
    }
    Ok(fail_namesakes(readings))
}
