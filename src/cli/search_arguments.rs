//! The arguments with which `bisect` measures what a command line of `log` does, or what a bundle has.

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};

use crate::model::{CellId, CellKey, RunState, WALL};
use crate::suite;

/// These flags are about one run's rounds, files and limit. A search has its own.
const OF_ONE_RUN: [&str; 18] = [
    "rounds",
    "min-runs",
    "max-runs",
    "min-benchmarking-time",
    "max-rounds",
    "max-time",
    "until-decided",
    "seed",
    "baseline",
    "max-slowdown",
    "undecided",
    "fresh",
    "bundle",
    "force",
    "same-host",
    "dry-run",
    "detach",
    "margin",
];

/// The flags and commands among the words of a `log`, which begin with its name. `log` is the parser of those.
pub fn of(mut log: Command, words: impl Iterator<Item = String>) -> Option<Vec<String>> {
    let matches = log.try_get_matches_from_mut(words).ok()?;
    let (commands, flags): (Vec<&Arg>, Vec<&Arg>) = log
        .get_arguments()
        .filter(|argument| is_kept(argument, &matches))
        .partition(|argument| argument.is_positional());

    let mut kept = Vec::new();
    // Commands go first, as a flag whose value may be left out would take one for that.
    for argument in commands.into_iter().chain(flags) {
        for occurrence in matches.get_raw_occurrences(argument.get_id().as_str())? {
            let values = occurrence.map(|value| value.to_string_lossy().into_owned());
            kept.extend(words_of(argument, values.collect()));
        }
    }
    Some(kept)
}

/// For each cell of the run whose command is known as it would be typed.
pub fn of_cells(run: &RunState) -> Vec<(CellKey, Vec<String>)> {
    let has_shared_cases =
        suite::gate_of(&run.request.suite.text).is_some_and(|gate| gate.has_shared_cases);
    let of_cell = |cell: CellId| {
        let group = run.plan.group_of(cell);
        if has_shared_cases {
            return Some(vec!["--case".to_owned(), group.case.clone()]);
        }

        let mut words = vec![run.plan.cells[cell].naming.as_ref()?.typed.clone()?];
        let metrics: Vec<&str> = group
            .unpaired_metrics()
            .map(|metric| metric.name.as_str())
            .collect();
        if !metrics.is_empty() && metrics != [WALL] {
            words.extend(["--metric".to_owned(), metrics.join(",")]);
        }
        if let Some(harness) = &group.harness {
            words.extend(["--harness".to_owned(), harness.format.clone()]);
        }
        Some(words)
    };
    run.included_cells()
        .filter_map(|cell| Some((run.plan.key(cell), of_cell(cell)?)))
        .collect()
}

fn is_kept(argument: &Arg, matches: &ArgMatches) -> bool {
    let id = argument.get_id().as_str();
    let long = argument.get_long().unwrap_or_default();
    if id == "range" || long.starts_with("export-") || OF_ONE_RUN.contains(&long) {
        return false;
    }
    matches.ids().any(|given| given == id)
        && matches.value_source(id) == Some(ValueSource::CommandLine)
}

/// One use of an argument, as it can be typed.
fn words_of(argument: &Arg, mut values: Vec<String>) -> Vec<String> {
    let flag = match (argument.get_long(), argument.get_short()) {
        (Some(long), _) => format!("--{long}"),
        (None, Some(short)) => format!("-{short}"),
        (None, None) => return values,
    };
    if !argument.get_action().takes_values() {
        return vec![flag];
    }
    if let Some(delimiter) = argument.get_value_delimiter() {
        values = vec![values.join(&delimiter.to_string())];
    }

    match values.as_slice() {
        [value] if argument.is_require_equals_set() && value.is_empty() => vec![flag],
        [value] if argument.is_require_equals_set() || value.starts_with('-') => {
            vec![format!("{flag}={value}")]
        }
        _ => [vec![flag], values].concat(),
    }
}
