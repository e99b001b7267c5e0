//! What the reader makes of a script: its commands, their words, and where each letter was written.

use std::ops::Range;

use lazy_regex::{regex_captures, regex_is_match};

/// What a piece of a word stands for.
pub enum Meaning {
    Letter(char),
    /// The value of a variable or, if that has none, the text after its `:-`.
    Variable {
        name: String,
        fallback: Option<String>,
    },
    /// Text that is known only when the script runs.
    Unknown,
}

impl Meaning {
    /// What `$name` or `${...}` stands for.
    pub fn of_expansion(written: &str) -> Self {
        let parts = regex_captures!(r"^\$\{?(\w+)(:?-([^$]*?))?\}?$", written);
        match parts {
            Some((_, name, operator, fallback)) => Self::Variable {
                name: name.to_owned(),
                fallback: (!operator.is_empty()).then(|| fallback.to_owned()),
            },
            None => Self::Unknown,
        }
    }

    /// What the output of this command stands for.
    pub fn of_substitution(command: &SimpleCommand) -> Self {
        if command.words == ["pwd"] {
            return Self::of_expansion("$PWD");
        }
        Self::Unknown
    }
}

/// One letter or one expansion of a word.
pub struct Piece {
    pub meaning: Meaning,
    /// The bytes of the script that spell it. Quotes belong to no piece.
    pub source: Range<usize>,
    pub is_quoted: bool,
}

/// A word without its quotes, both as text and piece by piece.
#[derive(Default)]
pub struct Word {
    pub text: String,
    pub pieces: Vec<Piece>,
}

/// The file after a `<` or a `>`.
pub struct Redirection {
    pub is_input: bool,
    pub file: Vec<Piece>,
}

/// A program with its arguments, and where its input and output go.
#[derive(Default)]
pub struct SimpleCommand {
    /// The words without their quotes. Redirections are left out.
    pub words: Vec<String>,
    pub input_file: Option<String>,
    /// Whether the output goes to a file or into a pipe.
    pub passes_output_on: bool,
    /// How each of the words was written.
    pub spellings: Vec<Vec<Piece>>,
    pub redirections: Vec<Redirection>,
    /// How many subshells it runs within.
    pub depth: usize,
}

impl SimpleCommand {
    /// The words from the program on, without the keywords and assignments before it.
    pub fn call(&self) -> &[String] {
        let is_prefix = |word: &&String| {
            regex_is_match!(
                r"^(if|then|elif|else|while|until|do|time|command|builtin|[!{])$|^-|^[A-Za-z_][A-Za-z0-9_]*\+?=",
                word
            )
        };
        let prefixes = self.words.iter().take_while(is_prefix).count();
        &self.words[prefixes..]
    }
}

/// What a whole script does, as far as its text shows.
#[derive(Default)]
pub struct Outline {
    /// Every command, with those of substitutions.
    pub commands: Vec<SimpleCommand>,
    /// Whether a here-document or a here-string holds a value that needs quotes.
    pub has_value_in_document: bool,
}
