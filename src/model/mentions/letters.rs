//! Text in which each letter knows where in a command it was written.

use std::ops::Range;

use crate::model::script::reader::EXPANSION;

/// One of the texts that a command is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// The word at this position.
    Word(usize),
    /// The script of the system's shell.
    Script,
    /// The value of the variable at this position in its surroundings.
    Variable(usize),
}

/// Some bytes of one part of a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub part: Part,
    pub start: usize,
    pub end: usize,
}

#[derive(Clone)]
struct Letter {
    character: char,
    /// A shell has read it outside quotes, so it may be a wildcard.
    is_bare: bool,
    spots: Vec<Spot>,
}

/// A word or a script, as the program that gets it will see it.
#[derive(Clone, Default)]
pub struct Letters {
    text: String,
    /// Each with its position in the text.
    letters: Vec<(usize, Letter)>,
}

impl Letters {
    /// The whole of one part of a command.
    pub fn of_part(part: Part, text: &str) -> Self {
        let mut letters = Self::default();
        for (start, character) in text.char_indices() {
            let end = start + character.len_utf8();
            letters.push(character, false, &[Spot { part, start, end }]);
        }
        letters
    }

    /// A text that is written nowhere.
    pub fn implied(text: &str) -> Self {
        let mut letters = Self::default();
        letters.push_text(text, false, &[]);
        letters
    }

    /// The words as one text, with a blank between each two.
    pub fn joined(words: &[Self]) -> Self {
        let mut joined = Self::default();
        for word in words {
            for (_, letter) in &word.letters {
                joined.push(letter.character, false, &letter.spots);
            }
            joined.push(' ', false, &[]);
        }
        joined
    }

    pub fn push(&mut self, character: char, is_bare: bool, spots: &[Spot]) {
        let letter = Letter {
            character,
            is_bare,
            spots: spots.to_vec(),
        };
        self.letters.push((self.text.len(), letter));
        self.text.push(character);
    }

    /// Adds a text that the same spots stand for as a whole.
    pub fn push_text(&mut self, text: &str, is_bare: bool, spots: &[Spot]) {
        for character in text.chars() {
            self.push(character, is_bare, spots);
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether all of it is known before the command runs.
    pub fn is_known(&self) -> bool {
        !self.text.contains(EXPANSION)
    }

    fn within(&self, bytes: Range<usize>) -> impl Iterator<Item = &Letter> {
        let count_before = |limit| self.letters.partition_point(|(start, _)| *start < limit);
        let letters = &self.letters[count_before(bytes.start)..count_before(bytes.end)];
        letters.iter().map(|(_, letter)| letter)
    }

    pub fn slice(&self, bytes: Range<usize>) -> Self {
        let mut slice = Self::default();
        for letter in self.within(bytes) {
            slice.push(letter.character, letter.is_bare, &letter.spots);
        }
        slice
    }

    /// What follows so many bytes.
    pub fn after(&self, length: usize) -> Self {
        self.slice(length..self.text.len())
    }

    /// What stands before the first `=`, and what follows it.
    pub fn assignment(&self) -> Option<(&str, Self)> {
        let (name, _) = self.text.split_once('=')?;
        Some((name, self.after(name.len() + "=".len())))
    }

    pub fn split(&self, separator: char) -> Vec<Self> {
        let mut start = 0;
        let mut items = Vec::new();
        for item in self.text.split(separator) {
            items.push(self.slice(start..start + item.len()));
            start += item.len() + separator.len_utf8();
        }
        items
    }

    /// Where these bytes of the text were written, in order.
    pub fn spots_of(&self, bytes: Range<usize>) -> Vec<Spot> {
        let mut spots: Vec<Spot> = self
            .within(bytes)
            .flat_map(|letter| &letter.spots)
            .copied()
            .collect();
        spots.sort();
        spots.dedup();
        spots
    }

    pub fn spots(&self) -> Vec<Spot> {
        self.spots_of(0..self.text.len())
    }

    /// The text as a pattern in which only its wildcards are special, if it has any.
    pub fn pattern(&self) -> Option<String> {
        let is_wildcard = |letter: &Letter| {
            let opens_class = letter.character == '[' && self.text.contains(']');
            letter.is_bare && (opens_class || "*?".contains(letter.character))
        };
        if !self.letters.iter().any(|(_, letter)| is_wildcard(letter)) {
            return None;
        }

        let mut pattern = String::new();
        for (_, letter) in &self.letters {
            if letter.is_bare {
                pattern.push(letter.character);
            } else {
                pattern.push_str(&glob::Pattern::escape(&letter.character.to_string()));
            }
        }
        Some(pattern)
    }
}
