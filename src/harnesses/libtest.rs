//! The text of Rust's own `#[bench]`, which the `bencher` crate and Criterion's `--output-format bencher` print too.

use lazy_regex::{regex_captures, regex_is_match};

use super::reading::{Format, Printed, Reading, Readings, Unreadable, fail_namesakes, number};

pub const FORMAT: Format = Format {
    name: "libtest",
    advice: "Run it with `cargo bench`, or pass it --bench.",
    read,
};

fn read(printed: Printed) -> Result<Vec<Reading>, Unreadable> {
    let mut readings = Readings::default();
    let mut is_in_program = false;
    let mut waiting = None;
    for line in printed.text.lines().map(str::trim_end) {
        is_in_program |= regex_is_match!(r"^running [0-9]+ tests?$", line);
        is_in_program &= !line.starts_with("test result:");
        let named = regex_captures!(r"^test (.+?) +\.\.\. ?(.*)$", line);
        waiting = named.map(|(_, name, _)| name).or(waiting);
        let Some(name) = waiting else { continue };
        let outcome = named.map_or(line, |(_, _, outcome)| outcome);
        let reading =
            match regex_captures!(r"bench: +([0-9,.]+) (\S+/iter) \(\+/- [0-9,.]+\)", outcome) {
                Some((_, value, unit)) => Some(Reading::in_unit(name, number(value), unit)),
                None if outcome == "FAILED" => Some(Reading::failed(name, "the benchmark failed")),
                None if outcome == "ok" || outcome.starts_with("ignored") => None,
                // What a benchmark prints itself may come before its figure.
                None => continue,
            };
        waiting = None;
        readings.add(reading)?;
    }
    if is_in_program || waiting.is_some() {
        Err(Unreadable::CutShort)
    } else {
        Ok(fail_namesakes(readings))
    }
}
