//! Judges the tokens that a statement has gained, which may be new members of one of its lists.

use std::collections::HashSet;

use super::differences::Insertion;
use super::names::Names;
use super::results::Results;
use super::roles::{assigned_variables, holds_benchmark, is_import, is_literal};
use crate::stages::proof::outline::{Statement, words_in};

/// What one version has that may be added to a list.
pub struct Additions<'a> {
    pub results: &'a Results<'a>,
    /// The names of the other version.
    pub theirs: &'a Names<'a>,
    /// The names of the benchmarks that only this version has.
    pub benchmarks: HashSet<String>,
    /// Those of all the functions that only it has.
    pub functions: HashSet<String>,
}

/// A list in a variable may be the input of a benchmark as a whole.
pub fn may_grow(statement: &Statement, theirs: &Names) -> bool {
    let mut variables = assigned_variables(statement).into_iter();
    holds_benchmark(statement) || variables.all(|variable| theirs.only_go_through(&variable))
}

fn is_sign(token: &str) -> bool {
    words_in(token).next().is_none()
}

impl Additions<'_> {
    pub fn excuse(&self, insertion: &Insertion) -> bool {
        if insertion.is_in_benchmark {
            return false;
        }
        if is_import(insertion.into) {
            return self.only_imports_more(insertion);
        }
        may_grow(insertion.into, self.theirs)
            && (self.names_new_result(insertion) || self.adds_parameter(insertion))
    }

    fn only_imports_more(&self, insertion: &Insertion) -> bool {
        insertion.tokens.iter().all(|token| match is_sign(token) {
            true => ![".", "::", "*"].contains(token),
            false => !self.theirs.has(token),
        })
    }

    fn names_new_result(&self, insertion: &Insertion) -> bool {
        let head = &insertion.into.head;
        let is_new = |token: &str| {
            // The list of a loop in a shell has bare words.
            let is_value = is_literal(token) || head[0] == "for";
            self.benchmarks.contains(token)
                || (is_value && words_in(token).any(|word| self.results.is_new_word(word)))
        };
        let comes_with_it = |token: &str| {
            // As in `->Arg(8)->Arg(64)`.
            let is_repeated = !is_literal(token) && head.contains(&token);
            is_repeated
                || self.functions.contains(token)
                || ["(", ")", "[", "]", "{", "}"].contains(&token)
        };
        let mut tokens = insertion.tokens.iter();
        tokens.clone().any(|token| is_new(token))
            && tokens.all(|token| is_new(token) || comes_with_it(token))
    }

    /// A value need not be spelled as in its result's name: `1 << 12`, or one that has an id.
    fn adds_parameter(&self, insertion: &Insertion) -> bool {
        let Statement { marks, head, .. } = insertion.into;
        let is_of_parameters = match insertion.is_in_marks {
            true => marks.contains(&"["),
            false => {
                head.contains(&"[")
                    && (head[0] == "for" || !assigned_variables(insertion.into).is_empty())
            }
        };
        is_of_parameters
            && insertion.adds_comma
            && !self.results.own.is_empty()
            && insertion
                .tokens
                .iter()
                .all(|token| is_literal(token) || is_sign(token))
    }
}
