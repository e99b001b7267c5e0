//! The words by which a statement can be tied to a result.

use std::collections::{BTreeSet, HashSet};

use super::roles::is_literal;
use crate::stages::proof::outline::{Statement, words_in};

/// The results of one side, set against those of the other.
pub struct Results<'a> {
    shared: Vec<&'a str>,
    shared_words: HashSet<&'a str>,
    /// Those that only this side has.
    pub own: Vec<&'a str>,
    /// The words that only those have.
    new_words: HashSet<&'a str>,
}

impl<'a> Results<'a> {
    pub fn new(own: &'a BTreeSet<String>, theirs: &'a BTreeSet<String>) -> Self {
        let shared = Vec::from_iter(own.intersection(theirs).map(String::as_str));
        let own = Vec::from_iter(own.difference(theirs).map(String::as_str));
        let shared_words = HashSet::from_iter(shared.iter().copied().flat_map(words_in));
        let own_words = own.iter().copied().flat_map(words_in);
        Self {
            new_words: own_words
                .filter(|word| !shared_words.contains(word))
                .collect(),
            shared,
            shared_words,
            own,
        }
    }

    /// A number may be written with separators in the source.
    pub fn is_new_word(&self, word: &str) -> bool {
        self.new_words.contains(word)
            || (is_literal(word) && self.new_words.contains(word.replace('_', "").as_str()))
    }

    pub fn is_shared_word(&self, word: &str) -> bool {
        self.shared_words.contains(word)
    }

    pub fn has_new_word(&self, statement: &Statement) -> bool {
        statement.words().any(|word| self.is_new_word(word))
    }

    pub fn shared_ones_named_in<'s>(
        &self,
        statements: impl Iterator<Item = &'s Statement<'s>>,
    ) -> HashSet<&'a str> {
        let words: HashSet<&str> = statements.flat_map(Statement::words).collect();
        let is_named = |result: &&str| {
            words_in(result)
                .last()
                .is_some_and(|last| words.contains(last))
        };
        self.shared.iter().copied().filter(is_named).collect()
    }
}
