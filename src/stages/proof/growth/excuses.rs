//! Finds for each statement that only one version has a reason why the other benchmarks do not feel it.

use std::collections::HashSet;

use super::differences::{Extras, Surplus};
use super::lists::{Additions, may_grow};
use super::names::Names;
use super::results::Results;
use super::roles::{
    as_benchmark, bound_names, holds_benchmark, is_definition, is_fixture, is_group, is_import,
    is_import_without_effect, is_literal,
};
use crate::stages::proof::outline::{Statement, is_string, words_in};

/// What is known of the two versions, as seen from one of them.
pub struct Judge<'a> {
    pub results: Results<'a>,
    /// The names of the other version.
    pub theirs: Names<'a>,
    /// The words of this version's plain tests.
    pub words_of_tests: HashSet<&'a str>,
    /// No harness collects benchmarks from the file, so each runs where it stands.
    pub runs_in_order: bool,
}

fn names_bound_by<'a>(all: impl Iterator<Item = &'a Surplus<'a>>) -> HashSet<String> {
    all.flat_map(|surplus| bound_names(surplus.statement))
        .collect()
}

/// Whether it may hand on work that is done only later, when its variables have other values.
fn may_defer_work(statement: &Statement) -> bool {
    let mut tokens = statement.tokens().into_iter();
    tokens.any(|token| ["lambda", "yield", "=>", "function", "def"].contains(&token))
}

impl Judge<'_> {
    pub fn excuses(&self, extras: &Extras) -> bool {
        let all = &extras.statements;
        let is_misplaced = |surplus: &Surplus| {
            surplus.is_in_benchmark
                || surplus
                    .parent
                    .is_some_and(|parent| !may_grow(parent, &self.theirs))
        };
        if all.iter().any(is_misplaced) {
            return false;
        }
        let (after_the_rest, others): (Vec<_>, Vec<_>) = all
            .iter()
            .partition(|surplus| self.runs_after_shared_results(surplus, all));
        if others
            .iter()
            .any(|surplus| self.theirs.are_disturbed_by(surplus))
        {
            return false;
        }

        let (mut excused, mut open): (Vec<_>, Vec<_>) = others
            .into_iter()
            .partition(|surplus| self.is_own_benchmark(surplus));
        let additions = Additions {
            results: &self.results,
            theirs: &self.theirs,
            benchmarks: names_bound_by(excused.iter().copied()),
            functions: names_bound_by(
                all.iter()
                    .filter(|surplus| is_definition(surplus.statement)),
            ),
        };
        if !extras
            .insertions
            .iter()
            .all(|insertion| additions.excuse(insertion))
        {
            return false;
        }

        excused.extend(after_the_rest);
        let mut used = self.words_of_tests.clone();
        used.extend(
            extras
                .insertions
                .iter()
                .flat_map(|insertion| &insertion.tokens),
        );
        used.extend(excused.iter().flat_map(|surplus| surplus.statement.words()));
        while let Some(position) = open
            .iter()
            .position(|surplus| self.serves(surplus, &excused, &used))
        {
            let surplus = open.remove(position);
            used.extend(surplus.statement.words());
            excused.push(surplus);
        }
        open.is_empty()
    }

    /// Whether it lies in the last lines of a script, which give new results once the others are out.
    fn runs_after_shared_results(&self, surplus: &Surplus, all: &[Surplus]) -> bool {
        let is_last = |other: &Surplus| other.block == surplus.block && other.later.is_empty();
        let gives_shared_result = |statement: &&Statement| {
            let strings = statement
                .tokens()
                .into_iter()
                .filter(|token| is_string(token));
            let mut words = strings.flat_map(words_in);
            !may_defer_work(statement) && words.any(|word| self.results.is_shared_word(word))
        };
        self.runs_in_order
            && surplus
                .parent
                .is_none_or(|parent| parent.head.contains(&"main"))
            && is_last(surplus)
            && surplus.earlier.last().is_some_and(gives_shared_result)
            && all
                .iter()
                .any(|other| is_last(other) && self.results.has_new_word(other.statement))
    }

    fn is_own_benchmark(&self, surplus: &Surplus) -> bool {
        let statement = surplus.statement;
        if is_group(statement) {
            return true;
        }
        let has_new_word = self.results.has_new_word(statement);
        if holds_benchmark(statement) {
            let parts = statement.with_descendants().into_iter();
            let mut labels = parts.filter_map(|part| as_benchmark(part)?.label);
            return has_new_word || labels.any(|label| self.is_own_label(&label));
        }

        // No harness tells what a benchmark looks like, so those of the file have to.
        let first = statement.head[0];
        let is_model = |sibling: &&Statement| {
            let begins_alike =
                sibling.head[0] == first || (is_literal(first) && is_literal(sibling.head[0]));
            begins_alike
                && sibling
                    .words()
                    .any(|word| self.results.is_shared_word(word))
        };
        let mut siblings = surplus.earlier.iter().chain(&surplus.later);
        has_new_word && !is_fixture(statement) && siblings.any(is_model)
    }

    /// A benchmark that a filter has left out gives no result, and is known only by the other version's lack of it.
    fn is_own_label(&self, label: &str) -> bool {
        let title = label.trim_matches(['"', '\'']);
        let is_unknown_to_them = !self.theirs.has(label)
            && !words_in(label).all(|word| self.results.is_shared_word(word));
        is_unknown_to_them
            || self
                .results
                .own
                .iter()
                .any(|result| result.ends_with(title))
    }

    /// Whether it defines something that only the excused statements can use, or works on something of theirs.
    fn serves(&self, surplus: &Surplus, excused: &[&Surplus], used: &HashSet<&str>) -> bool {
        let statement = surplus.statement;
        if is_fixture(statement) {
            // Either of these acts on benchmarks that do not have the fixture's name.
            return !statement
                .marks
                .iter()
                .any(|token| ["autouse", "name"].contains(token));
        }
        if is_import_without_effect(statement) {
            return true;
        }
        let names = bound_names(statement);
        if !names.is_empty() {
            return names.iter().any(|name| used.contains(name.as_str()));
        }
        self.works_on_own_variable(surplus, excused) || sets_up_last_benchmarks(surplus, excused)
    }

    fn works_on_own_variable(&self, surplus: &Surplus, excused: &[&Surplus]) -> bool {
        let statement = surplus.statement;
        let subject = statement
            .head
            .iter()
            .find(|token| **token != "impl")
            .unwrap_or(&"");
        excused.iter().any(|definer| {
            let is_earlier_sibling =
                definer.block == surplus.block && definer.position < surplus.position;
            (is_earlier_sibling || !self.theirs.has(subject))
                && !is_import(definer.statement)
                && bound_names(definer.statement)
                    .iter()
                    .any(|name| name == subject)
        })
    }
}

/// Whether it changes a setting of Criterion's group after the shared benchmarks have run, and before a new one.
fn sets_up_last_benchmarks(surplus: &Surplus, excused: &[&Surplus]) -> bool {
    let is_of_its_group = |other: &&Surplus| {
        other.block == surplus.block
            && holds_benchmark(other.statement)
            && other.statement.head[0] == surplus.statement.head[0]
    };
    surplus.parent.is_some_and(is_definition)
        && !surplus.later.iter().any(|later| holds_benchmark(later))
        && excused.iter().any(is_of_its_group)
}
