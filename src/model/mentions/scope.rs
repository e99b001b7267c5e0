//! The folder and the variables at one point of a script, and the words that they make of its text.

use std::collections::HashMap;
use std::path::{PathBuf, is_separator};

use lazy_regex::regex;

use super::letters::Letters;
use crate::model::command::Surroundings;
use crate::model::os_text::{normalised, path_of, text_of};
use crate::model::script::outline::{Meaning, Piece};
use crate::model::script::reader::EXPANSION;

/// What is known of a shell or a program at one point of a command.
#[derive(Clone)]
pub struct Scope<'a> {
    surroundings: &'a Surroundings,
    /// There is none after a `cd` to a place that is not known.
    folder: Option<PathBuf>,
    /// The variables that the command itself has set.
    assigned: HashMap<String, String>,
}

impl<'a> Scope<'a> {
    pub fn of(surroundings: &'a Surroundings) -> Self {
        Self {
            surroundings,
            folder: Some(path_of(&surroundings.cwd)),
            assigned: HashMap::new(),
        }
    }

    pub fn assign(&mut self, name: &str, value: &str) {
        self.assigned.insert(name.to_owned(), value.to_owned());
    }

    pub fn change_folder(&mut self, place: &Letters) {
        let is_plain = place.pattern().is_none() && place.text() != "-";
        self.folder = self.path(place).filter(|_| is_plain);
    }

    pub fn forget_folder(&mut self) {
        self.folder = None;
    }

    /// The absolute form of a path, if that is known.
    pub fn path(&self, written: &Letters) -> Option<PathBuf> {
        if !written.is_known() {
            return None;
        }
        let path = path_of(written.text());
        if path.is_absolute() {
            return Some(normalised(&path));
        }
        Some(normalised(&self.folder.as_ref()?.join(path)))
    }

    /// The absolute form of a path with wildcards, as a pattern.
    pub fn pattern(&self, written: &Letters) -> Option<PathBuf> {
        let pattern = path_of(&written.pattern()?);
        let folder = text_of(self.folder.clone().unwrap_or_default());
        Some(normalised(
            &path_of(&glob::Pattern::escape(&folder)).join(pattern),
        ))
    }

    fn value_of(&self, name: &str) -> Option<String> {
        if name == "PWD" {
            return self.folder.as_ref().map(text_of);
        }
        if let Some(value) = self.assigned.get(name) {
            return Some(value.clone());
        }
        match self.surroundings.env.iter().rfind(|(set, _)| set == name) {
            Some((_, value)) => Some(value.clone()),
            None if self.surroundings.hides(name) => None,
            None => std::env::var_os(name).map(text_of),
        }
    }

    /// The text that a piece of a word stands for.
    fn text_of_piece(&self, piece: &Piece) -> String {
        let text = match &piece.meaning {
            Meaning::Letter(letter) => Some(letter.to_string()),
            Meaning::Variable {
                name,
                fallback: None,
            } => self.value_of(name),
            Meaning::Variable { name, fallback } => {
                let value = self.value_of(name).filter(|value| !value.is_empty());
                value.or_else(|| fallback.clone())
            }
            Meaning::Unknown => None,
        };
        text.unwrap_or_else(|| EXPANSION.to_string())
    }

    /// The home folder, if the word starts with a `~` that stands for it.
    fn home_in(&self, word: &[Piece]) -> Option<String> {
        let (first, rest) = word.split_first()?;
        let ends_name = |piece: &Piece| matches!(piece.meaning, Meaning::Letter(letter) if is_separator(letter));
        let is_home = matches!(first.meaning, Meaning::Letter('~'))
            && !first.is_quoted
            && rest.first().is_none_or(ends_name);
        self.value_of("HOME").filter(|_| is_home)
    }

    /// The words that a shell makes of one word of its script. With `splits`, the blanks of a
    /// variable that stands outside quotes part them.
    pub fn expand(&self, word: &[Piece], script: &Letters, splits: bool) -> Vec<Letters> {
        let mut words = Vec::new();
        let mut open_word = Letters::default();
        let mut home = self.home_in(word);
        for piece in word {
            let spots = script.spots_of(piece.source.clone());
            if let Some(home) = home.take() {
                open_word.push_text(&home, false, &spots);
                continue;
            }
            for character in self.text_of_piece(piece).chars() {
                if !splits || piece.is_quoted || !character.is_ascii_whitespace() {
                    open_word.push(character, !piece.is_quoted, &spots);
                } else if !open_word.text().is_empty() {
                    words.push(std::mem::take(&mut open_word));
                }
            }
        }
        words.push(open_word);
        words
    }

    /// A script for cmd or PowerShell as near to one for `sh` as matters for its paths: with the
    /// values of its variables, and with slashes.
    pub fn for_posix_shell(&self, script: &Letters) -> Letters {
        let mut converted = Letters::default();
        for found in regex!(r"(?s)[!%]\w+[!%]|.").find_iter(script.text()) {
            let spots = script.spots_of(found.range());
            let name = found
                .as_str()
                .strip_prefix(['!', '%'])
                .and_then(|rest| rest.strip_suffix(['!', '%']));
            let text = match name {
                Some(name) => self.value_of(name).unwrap_or_else(|| EXPANSION.to_string()),
                None => found.as_str().to_owned(),
            };
            converted.push_text(&text.replace('\\', "/"), false, &spots);
        }
        converted
    }
}
