//! Tells whether two versions of a benchmark's source differ only in benchmarks that one of them lacks.
//!
//! Every statement that only one version has must be such a benchmark, or serve one without touching
//! what the others use. Whatever cannot be shown to be so counts as an edit of the measure.

mod differences;
mod excuses;
mod lists;
mod names;
mod results;
mod roles;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

pub use self::roles::as_benchmark;

use self::differences::extras_of;
use self::excuses::Judge;
use self::names::Names;
use self::results::Results;
use self::roles::{holds_benchmark, imports_unnamed, is_plain_test};
use super::outline::{Statement, outline_of, words_in};

/// One side's version of the file.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub source: &'a str,
    /// The names of the results that the side has given. A side that was not traced has none.
    pub results: &'a BTreeSet<String>,
    /// The text of the side's other files with which this one shares fixtures.
    pub neighbours: &'a str,
}

pub fn differ_only_in_other_benchmarks(path: &Path, versions: [Version; 2]) -> bool {
    let [Some(one), Some(other)] = versions.map(|version| outline_of(path, version.source)) else {
        return false;
    };
    let mut outlines = [one, other];
    let runs_in_order = !outlines.iter().flatten().any(holds_benchmark);
    let results = versions.iter().flat_map(|version| version.results);
    let words_of_results = HashSet::from_iter(results.flat_map(|result| words_in(result)));
    let words_of_tests = outlines.each_mut().map(|outline| match runs_in_order {
        true => HashSet::new(),
        false => take_plain_tests(outline, &words_of_results),
    });

    let extras = extras_of(outlines.each_ref().map(Vec::as_slice));
    let trades_import = extras.iter().all(|extras| {
        let mut statements = extras.statements.iter();
        statements.any(|surplus| imports_unnamed(surplus.statement))
    });
    if trades_import {
        return false;
    }

    let mut named_by_extras = Vec::new();
    for (side, words_of_tests) in words_of_tests.into_iter().enumerate() {
        let other = 1 - side;
        let judge = Judge {
            results: Results::new(versions[side].results, versions[other].results),
            theirs: Names::of(&outlines[other], versions[other].neighbours),
            words_of_tests,
            runs_in_order,
        };
        if !judge.excuses(&extras[side]) {
            return false;
        }
        let statements = extras[side].statements.iter();
        named_by_extras.push(
            judge
                .results
                .shared_ones_named_in(statements.map(|surplus| surplus.statement)),
        );
    }
    // A block that has lost one benchmark and gained another may have edited a third.
    named_by_extras[0].is_disjoint(&named_by_extras[1])
}

/// Removes the tests that give no result, and gives their words.
fn take_plain_tests<'a>(
    block: &mut Vec<Statement<'a>>,
    words_of_results: &HashSet<&str>,
) -> HashSet<&'a str> {
    let mut mentions: Vec<&str> = block.iter().flat_map(Statement::words).collect();
    mentions.retain(|word| word.starts_with("test"));
    let is_unused = |name: &&str| {
        !words_of_results.contains(name)
            && mentions.iter().filter(|word| *word == name).count() == 1
    };

    let mut words = HashSet::new();
    block.retain_mut(|statement| {
        let name = statement
            .head
            .iter()
            .find(|token| token.starts_with("test"));
        if is_plain_test(statement) && name.is_some_and(is_unused) {
            words.extend(statement.words());
            return false;
        }
        let is_class_of_tests =
            matches!(statement.head[..], ["class", name, ..] if name.starts_with("Test"));
        if is_class_of_tests {
            words.extend(take_plain_tests(&mut statement.inner, words_of_results));
        }
        !is_class_of_tests || !statement.inner.is_empty()
    });
    words
}
