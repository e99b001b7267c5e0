//! Changes the absolute paths in a text, such as a script or a list of flags, to those of a copy.

use std::path::Path;

use super::place::Place;
use crate::model::{path_of, text_of};

/// What may stand on either side of a path in a text.
const DELIMITERS: [char; 11] = ['\n', '\r', '\t', '"', '\'', ':', ';', ',', '=', '(', ')'];

/// A folder, and the one that takes its place.
#[derive(Clone)]
struct Move {
    from: String,
    to: String,
    /// The paths of what Git ignores in the folder stay as they are, since a copy lacks that.
    spares_ignored: bool,
}

/// The folders whose paths are changed. Of two that fit a path, the inner one counts.
#[derive(Clone)]
pub struct Relocation<'a> {
    place: &'a Place,
    moves: Vec<Move>,
}

impl<'a> Relocation<'a> {
    /// One that changes nothing yet.
    pub fn new(place: &'a Place) -> Self {
        Self {
            place,
            moves: Vec::new(),
        }
    }

    /// From the work tree to the copy, for all that Git does not ignore.
    pub fn of_sources(place: &'a Place) -> Self {
        Self::new(place).with_sources_at(place.root())
    }

    /// Also from this path of the work tree's top, which may lead there through a link.
    pub fn with_sources_at(self, root: &Path) -> Self {
        let to = text_of(&self.place.top);
        self.with_move(Move {
            from: text_of(root),
            to,
            spares_ignored: true,
        })
    }

    /// Also from one folder to another, with all that is in it.
    pub fn with(self, from: &Path, to: &Path) -> Self {
        self.with_move(Move {
            from: text_of(from),
            to: text_of(to),
            spares_ignored: false,
        })
    }

    fn with_move(mut self, added: Move) -> Self {
        self.moves.push(added);
        self.moves
            .sort_by_key(|each| std::cmp::Reverse(each.from.len()));
        self
    }

    /// For paths that stand in the string literals of a program.
    pub fn for_literals(mut self) -> Self {
        for each in &mut self.moves {
            each.from = each.from.replace('\\', r"\\");
            each.to = each
                .to
                .replace('\\', r"\\")
                .replace('\'', r"\'")
                .replace('"', "\\\"");
        }
        self
    }

    pub fn apply(&self, text: &str) -> String {
        let mut changed = String::with_capacity(text.len());
        let mut rest = text;
        while let Some(character) = rest.chars().next() {
            let before = &text[..text.len() - rest.len()];
            match self.moves.iter().find(|each| self.fits(each, before, rest)) {
                Some(found) => {
                    changed.push_str(&found.to);
                    rest = &rest[found.from.len()..];
                }
                None => {
                    changed.push(character);
                    rest = &rest[character.len_utf8()..];
                }
            }
        }
        changed
    }

    /// Whether a path into the folder starts between these two parts of a text.
    fn fits(&self, candidate: &Move, before: &str, rest: &str) -> bool {
        let Some(after) = rest.strip_prefix(&candidate.from) else {
            return false;
        };
        if is_within_path(before) {
            return false;
        }
        let Some(way) = after.strip_prefix(['/', '\\']) else {
            return after.is_empty() || after.starts_with(DELIMITERS) || after.starts_with(" -");
        };

        let way = way.split(DELIMITERS).next().unwrap_or_default();
        let way = way.split(" -").next().unwrap_or_default();
        !(candidate.spares_ignored && self.place.work_tree.is_ignored(&path_of(way)))
    }
}

/// Whether a text ends in the middle of a path. A flag such as `-I` is none, nor is `file://`.
fn is_within_path(text: &str) -> bool {
    let is_border = |character: char| character == ' ' || DELIMITERS.contains(&character);
    let word = text.rsplit(is_border).next().unwrap_or_default();
    !(word.is_empty() || word == "//" || word.starts_with('-') && !word.contains('/'))
}
