//! Tells a benchmark of the Go package `p` from its namesake in `p_test`, which `go test` prints under the same lines.
//!
//! It prints the repetitions of a benchmark in a row, as many for each, and all of `p` before `p_test`.

use std::collections::HashMap;
use std::ops::Range;

use lazy_regex::{regex_captures, regex_is_match};

/// One line of figures.
pub struct ResultLine<'a> {
    pub name: &'a str,
    /// The configuration under which it stands.
    pub configuration: usize,
    /// The positions of its readings.
    pub readings: Range<usize>,
}

/// How often a command has each benchmark repeated, if its words tell.
pub fn repetitions_of(command: &str) -> Option<usize> {
    if let Some((_, count)) = regex_captures!(r"-(?:test\.)?count[= ]+(\S+)", command) {
        return count.trim_matches(['\'', '"']).parse().ok();
    }
    regex_is_match!(r"\bgo test\b|-test\.bench\b", command).then_some(1)
}

/// The positions of the readings that are of a second benchmark with their name. `lines` are those of one package.
pub fn of_test_package(lines: &[ResultLine], stated_repetitions: Option<usize>) -> Vec<usize> {
    let key_of = |line: &ResultLine| (line.name.to_owned(), line.configuration);
    let mut rows: HashMap<_, Vec<&[ResultLine]>> = HashMap::new();
    for row in lines.chunk_by(|line, next| key_of(line) == key_of(next)) {
        rows.entry(key_of(&row[0])).or_default().push(row);
    }
    // Another tool may repeat its benchmarks in turns.
    if rows.values().any(|of_name| of_name.len() > 2) {
        return Vec::new();
    }

    let shortest_row = rows
        .values()
        .flatten()
        .map(|row| row.len())
        .min()
        .unwrap_or_default();
    let repetitions = match stated_repetitions {
        Some(stated) if shortest_row == stated.saturating_mul(2) => stated,
        _ => shortest_row,
    };

    let mut positions = Vec::new();
    for of_name in rows.values() {
        let namesake = match of_name[..] {
            [_, second] => second,
            [both] if both.len() == 2 * repetitions => &both[repetitions..],
            _ => continue,
        };
        positions.extend(namesake.iter().flat_map(|line| line.readings.clone()));
    }
    positions
}
