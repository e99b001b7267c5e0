//! Tells whether two versions of a benchmark's source differ only in benchmarks that one of them lacks.
//!
//! Every statement that only one version has must be such a benchmark, or serve one without touching
//! what the others use. Whatever cannot be shown to be so counts as an edit of the measure.

mod differences;
mod roles;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

pub use self::roles::as_benchmark;

use self::differences::{Extras, Insertion, Surplus, extras_of};
use self::roles::{
    bound_names, is_definition, is_group, is_import, is_import_without_effect, is_local_variable,
    is_plain_test,
};
use super::outline::{Statement, is_string, outline_of, words_in};

/// One side's version of the file.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub source: &'a str,
    /// The names of the results that the side has given. A side that was not traced has none.
    pub results: &'a BTreeSet<String>,
}

/// What is known of the two versions, as seen from one of them.
struct Context<'a> {
    /// The results that both sides have.
    shared_results: Vec<&'a str>,
    shared_words: HashSet<&'a str>,
    /// The results that only this side has.
    own_results: Vec<&'a str>,
    /// The words that only those have.
    new_words: HashSet<&'a str>,
    /// The other version's tokens, and the words in them.
    their_words: HashSet<&'a str>,
    /// The words of this version's plain tests.
    words_of_tests: HashSet<&'a str>,
    /// No harness collects benchmarks from the file, so each runs where it stands.
    runs_in_order: bool,
}

pub fn differ_only_in_other_benchmarks(path: &Path, versions: [Version; 2]) -> bool {
    let [Some(one), Some(other)] = versions.map(|version| outline_of(path, version.source)) else {
        return false;
    };
    let mut outlines = [one, other];
    let runs_in_order = outlines
        .iter()
        .flatten()
        .all(|statement| !holds_benchmark(statement));
    let words_of_tests = outlines.each_mut().map(|outline| match runs_in_order {
        true => HashSet::new(),
        false => take_plain_tests(outline),
    });

    let extras = extras_of(outlines.each_ref().map(Vec::as_slice));
    let mut named_by_extras = Vec::new();
    for (side, words_of_tests) in words_of_tests.into_iter().enumerate() {
        let results = [versions[side].results, versions[1 - side].results];
        let context = Context::new(results, &outlines[1 - side], words_of_tests, runs_in_order);
        if !context.excuses(&extras[side]) {
            return false;
        }
        named_by_extras.push(context.shared_results_named_in(&extras[side]));
    }
    // A block that has lost one benchmark and gained another may have edited a third.
    named_by_extras[0].is_disjoint(&named_by_extras[1])
}

fn holds_benchmark(statement: &Statement) -> bool {
    let mut parts = statement.with_descendants().into_iter();
    parts.any(|part| as_benchmark(part).is_some())
}

/// Removes the tests that give no result, and gives their words.
fn take_plain_tests<'a>(block: &mut Vec<Statement<'a>>) -> HashSet<&'a str> {
    let mut words = HashSet::new();
    block.retain_mut(|statement| {
        if is_plain_test(statement) {
            words.extend(statement.words());
            return false;
        }
        let is_class_of_tests =
            matches!(statement.head[..], ["class", name, ..] if name.starts_with("Test"));
        if is_class_of_tests {
            words.extend(take_plain_tests(&mut statement.inner));
        }
        !is_class_of_tests || !statement.inner.is_empty()
    });
    words
}

fn is_literal(token: &str) -> bool {
    is_string(token) || token.starts_with(|first: char| first.is_ascii_digit())
}

impl<'a> Context<'a> {
    fn new(
        [own, theirs]: [&'a BTreeSet<String>; 2],
        their_outline: &[Statement<'a>],
        words_of_tests: HashSet<&'a str>,
        runs_in_order: bool,
    ) -> Self {
        let shared_results = Vec::from_iter(own.intersection(theirs).map(String::as_str));
        let own_results = Vec::from_iter(own.difference(theirs).map(String::as_str));
        let shared_words = HashSet::from_iter(shared_results.iter().copied().flat_map(words_in));
        let own_words = own_results.iter().copied().flat_map(words_in);
        let their_tokens = their_outline.iter().flat_map(Statement::tokens);
        Self {
            new_words: own_words
                .filter(|word| !shared_words.contains(word))
                .collect(),
            their_words: their_tokens
                .flat_map(|token| words_in(token).chain([token]))
                .collect(),
            shared_results,
            shared_words,
            own_results,
            words_of_tests,
            runs_in_order,
        }
    }

    fn excuses(&self, extras: &Extras) -> bool {
        let all = &extras.statements;
        if all.iter().any(|surplus| surplus.is_in_benchmark) {
            return false;
        }
        let (after_the_rest, others): (Vec<_>, Vec<_>) = all
            .iter()
            .partition(|surplus| self.runs_after_shared_results(surplus, all));
        if others
            .iter()
            .any(|surplus| self.changes_shared_name(surplus))
        {
            return false;
        }

        let (mut excused, mut open): (Vec<_>, Vec<_>) = others
            .into_iter()
            .partition(|surplus| self.is_own_benchmark(surplus));
        let names = excused
            .iter()
            .flat_map(|surplus| bound_names(surplus.statement));
        let own_benchmarks = HashSet::from_iter(names);
        excused.extend(after_the_rest);
        while let Some(position) = open
            .iter()
            .position(|surplus| self.serves(surplus, &excused))
        {
            excused.push(open.remove(position));
        }

        let mut insertions = extras.insertions.iter();
        open.is_empty() && insertions.all(|insertion| self.only_adds(insertion, &own_benchmarks))
    }

    /// A number may be written with separators in the source.
    fn is_new_word(&self, word: &str) -> bool {
        self.new_words.contains(word)
            || (is_literal(word) && self.new_words.contains(word.replace('_', "").as_str()))
    }

    fn has_new_word(&self, statement: &Statement) -> bool {
        statement.words().any(|word| self.is_new_word(word))
    }

    fn has_shared_word(&self, statement: &Statement) -> bool {
        statement
            .words()
            .any(|word| self.shared_words.contains(word))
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
            !is_definition(statement) && words.any(|word| self.shared_words.contains(word))
        };
        self.runs_in_order
            && is_last(surplus)
            && surplus.earlier.last().is_some_and(gives_shared_result)
            && all
                .iter()
                .any(|other| is_last(other) && self.has_new_word(other.statement))
    }

    /// Whether it gives another meaning to a name that the rest of the file uses.
    fn changes_shared_name(&self, surplus: &Surplus) -> bool {
        let statement = surplus.statement;
        bound_names(statement).iter().any(|name| {
            if name == "*" {
                return !is_import_without_effect(statement);
            }
            if is_local_variable(statement) && !surplus.is_at_top {
                // A later variable of that name begins anew.
                let mut users = surplus
                    .later
                    .iter()
                    .filter(|later| later.words().any(|word| word == name));
                return users.next().is_some_and(|first| {
                    let mentions = first.words().filter(|word| word == name).count();
                    !is_local_variable(first) || !bound_names(first).contains(name) || mentions > 1
                });
            }
            self.their_words.contains(name.as_str())
        })
    }

    fn is_own_benchmark(&self, surplus: &Surplus) -> bool {
        let statement = surplus.statement;
        if is_group(statement) {
            return true;
        }
        if holds_benchmark(statement) {
            let parts = statement.with_descendants().into_iter();
            let mut labels = parts.filter_map(|part| as_benchmark(part)?.label);
            return self.has_new_word(statement) || labels.any(|label| self.is_own_label(&label));
        }

        // No harness tells what a benchmark looks like, so those of the file have to.
        let first = statement.head[0];
        let is_model = |sibling: &&Statement| {
            let begins_alike =
                sibling.head[0] == first || (is_literal(first) && is_literal(sibling.head[0]));
            begins_alike && self.has_shared_word(sibling)
        };
        let mut siblings = surplus.earlier.iter().chain(&surplus.later);
        self.has_new_word(statement) && siblings.any(is_model)
    }

    /// A benchmark that a filter has left out gives no result, and is known only by the other version's lack of it.
    fn is_own_label(&self, label: &str) -> bool {
        let title = label.trim_matches(['"', '\'']);
        let is_unknown_to_them = !self.their_words.contains(label)
            && !words_in(label).all(|word| self.shared_words.contains(word));
        is_unknown_to_them
            || self
                .own_results
                .iter()
                .any(|result| result.ends_with(title))
    }

    /// Whether it defines something that an excused statement uses, or works on something that one defines.
    fn serves(&self, surplus: &Surplus, excused: &[&Surplus]) -> bool {
        let statement = surplus.statement;
        if is_import_without_effect(statement) {
            return true;
        }
        let is_used = |name: &String| {
            self.words_of_tests.contains(name.as_str())
                || excused
                    .iter()
                    .any(|user| user.statement.words().any(|word| word == name))
        };
        // A fixture that nobody has to ask for acts on every benchmark.
        let names = bound_names(statement);
        if !names.is_empty() {
            return names.iter().any(is_used) && !statement.marks.contains(&"autouse");
        }

        let subject = statement
            .head
            .iter()
            .find(|token| **token != "impl")
            .unwrap_or(&"");
        let is_only_ours = !self.their_words.contains(subject);
        excused.iter().any(|definer| {
            let is_earlier_sibling = definer.block == surplus.block
                && std::ptr::from_ref(definer.statement) < std::ptr::from_ref(statement);
            let is_variable = !is_import(definer.statement);
            (is_only_ours || is_earlier_sibling)
                && is_variable
                && bound_names(definer.statement)
                    .iter()
                    .any(|name| name == subject)
        })
    }

    /// Whether the tokens only import more, or add to a list the parameter or the function of a new result.
    fn only_adds(&self, insertion: &Insertion, own_benchmarks: &HashSet<String>) -> bool {
        if insertion.is_in_benchmark {
            return false;
        }
        let mut words = insertion
            .tokens
            .iter()
            .filter(|token| words_in(token).next().is_some());
        if is_import(insertion.into) {
            let is_listing = |token: &&str| ![".", "::", "*"].contains(token);
            return insertion.tokens.iter().all(is_listing)
                && words.all(|word| !self.their_words.contains(word));
        }

        let is_new = |token: &str| {
            // The list of a loop in a shell has bare words.
            let is_value = is_literal(token) || insertion.into.head[0] == "for";
            own_benchmarks.contains(token)
                || (is_value && words_in(token).any(|word| self.is_new_word(word)))
        };
        // As in `->Arg(8)->Arg(64)`.
        let is_repeated = |token: &str| !is_literal(token) && insertion.into.head.contains(&token);
        let is_bracket = |token: &str| ["(", ")", "[", "]", "{", "}"].contains(&token);
        insertion.tokens.iter().any(|token| is_new(token))
            && (insertion.tokens.iter())
                .all(|token| is_new(token) || is_repeated(token) || is_bracket(token))
    }

    fn shared_results_named_in(&self, extras: &Extras) -> HashSet<&'a str> {
        let mut named = HashSet::new();
        for surplus in &extras.statements {
            let words: HashSet<&str> = surplus.statement.words().collect();
            let is_named = |result: &&str| {
                words_in(result)
                    .last()
                    .is_some_and(|last| words.contains(last))
            };
            named.extend(self.shared_results.iter().copied().filter(is_named));
        }
        named
    }
}
