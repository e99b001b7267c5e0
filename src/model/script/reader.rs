//! Follows a script as a POSIX shell would, to learn its commands and which quotes are open.

use std::ops::Range;

use lazy_regex::{regex_find, regex_is_match};

use super::outline::{Meaning, Outline, Piece, Redirection, SimpleCommand, Word};

/// Stands in a script for each character of a value that needs quotes. It is of private use.
pub const AWKWARD: char = '\u{f020}';

/// Stands in a word for text that is known only when the script runs. It is of private use.
pub const EXPANSION: char = '\u{f024}';

/// How the shell takes the characters at one place in a script.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Quoting {
    #[default]
    Bare,
    Single,
    Double,
    /// `$'...'`
    Dollar,
    Comment,
    /// The body of a here-document.
    Document {
        expands: bool,
    },
}

/// What the word that is being read is for.
#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    #[default]
    Argument,
    InputFile,
    OtherRedirection,
    HereString,
    Delimiter {
        strips_tabs: bool,
    },
}

/// A here-document whose end has not been read yet.
struct Document {
    delimiter: String,
    expands: bool,
    strips_tabs: bool,
}

/// What has been read of one list of commands: the script itself, or one in `$(...)` or backticks.
#[derive(Default)]
struct Level {
    /// Where in the script it starts.
    start: usize,
    is_in_backticks: bool,
    is_in_arithmetic: bool,
    quoting: Quoting,
    command: SimpleCommand,
    word: Option<Word>,
    role: Role,
    has_quotes: bool,
    open_parentheses: usize,
    documents: Vec<Document>,
}

impl Level {
    fn add(&mut self, text: &str, meaning: Meaning, source: Range<usize>, is_escaped: bool) {
        let word = self.word.get_or_insert_default();
        word.text.push_str(text);
        word.pieces.push(Piece {
            meaning,
            source,
            is_quoted: is_escaped || self.quoting != Quoting::Bare,
        });
    }

    fn text_of_word(&self) -> &str {
        self.word.as_ref().map_or("", |word| &word.text)
    }

    fn open(&mut self, quoting: Quoting) {
        self.quoting = quoting;
        self.has_quotes = true;
        self.word.get_or_insert_default();
    }

    fn expands(&self) -> bool {
        matches!(
            self.quoting,
            Quoting::Bare | Quoting::Double | Quoting::Document { expands: true }
        )
    }
}

/// Follows a POSIX script as far as it has been written.
#[derive(Default)]
pub struct Reader {
    outer_levels: Vec<Level>,
    level: Level,
    /// Where in the script the letter is that is being read.
    position: usize,
    /// The last character is a backslash, which would act on the next one.
    is_escaping: bool,
    /// The script has syntax that the reader does not follow, or on which shells differ.
    is_lost: bool,
    outline: Outline,
}

impl Reader {
    /// A reader that has read this script, or this start of one.
    pub fn after(script: &str) -> Self {
        let mut reader = Self::default();
        let mut rest = script;
        while let Some(letter) = rest.chars().next() {
            let length = reader.read(letter, rest);
            rest = &rest[length..];
            reader.position += length;
        }
        reader
    }

    /// Ends the script. There is no outline of one that the reader could not follow.
    pub fn into_outline(mut self) -> Option<Outline> {
        match self.level.quoting {
            Quoting::Single | Quoting::Double | Quoting::Dollar => return None,
            Quoting::Document { .. } => self.end_line_of_document(),
            Quoting::Bare | Quoting::Comment => self.end_command(),
        }
        if self.is_lost || !self.outer_levels.is_empty() {
            return None;
        }
        Some(self.outline)
    }

    /// Ends the script, and gives its commands as far as the reader could follow them.
    pub fn into_commands(mut self) -> Vec<SimpleCommand> {
        if matches!(self.level.quoting, Quoting::Bare | Quoting::Comment) {
            self.end_command();
        }
        self.outline.commands
    }

    pub fn quoting(&self) -> Quoting {
        self.level.quoting
    }

    /// Whether a backslash would act on the next character.
    pub fn is_escaping(&self) -> bool {
        self.is_escaping
    }

    /// How many pairs of backticks are open.
    pub fn open_backticks(&self) -> usize {
        let levels = self.outer_levels.iter().chain([&self.level]);
        levels.filter(|level| level.is_in_backticks).count()
    }

    /// The command so far and the start of its next word, if the reader is at an argument.
    pub fn open_argument(&self) -> Option<(&SimpleCommand, &str)> {
        let level = &self.level;
        let is_text = matches!(level.quoting, Quoting::Comment | Quoting::Document { .. });
        if is_text || level.role != Role::Argument {
            return None;
        }
        Some((&level.command, level.text_of_word()))
    }

    /// Adds a letter to the word, which takes in any backslash that was read before it.
    fn add_letter(&mut self, letter: char, is_escaped: bool) {
        let start = self.position - usize::from(is_escaped);
        let source = start..self.position + letter.len_utf8();
        self.level.add(
            &letter.to_string(),
            Meaning::Letter(letter),
            source,
            is_escaped,
        );
    }

    /// Adds an expansion that starts with the `$` that is being read, and gives its length.
    fn add_expansion(&mut self, written: &str) -> usize {
        let text = format!("{EXPANSION}{}", &written["$".len()..]);
        let source = self.position..self.position + written.len();
        self.level
            .add(&text, Meaning::of_expansion(written), source, false);
        written.len()
    }

    fn end_word(&mut self) {
        let level = &mut self.level;
        let has_quotes = std::mem::take(&mut level.has_quotes);
        let Some(Word { text: word, pieces }) = level.word.take() else {
            return;
        };
        match std::mem::take(&mut level.role) {
            Role::Argument => {
                // The `)` after a pattern would be taken for the end of the substitution.
                let starts_case = word == "case" && level.command.call().is_empty();
                self.is_lost |= starts_case && !self.outer_levels.is_empty();
                level.command.words.push(word);
                level.command.spellings.push(pieces);
            }
            role @ (Role::InputFile | Role::OtherRedirection) => {
                let is_input = role == Role::InputFile;
                if is_input {
                    level.command.input_file = Some(word);
                }
                level.command.redirections.push(Redirection {
                    is_input,
                    file: pieces,
                });
            }
            Role::HereString => self.outline.has_value_in_document |= word.contains(AWKWARD),
            Role::Delimiter { strips_tabs } => {
                self.is_lost |= word.contains([AWKWARD, EXPANSION]);
                level.documents.push(Document {
                    delimiter: word,
                    expands: !has_quotes,
                    strips_tabs,
                });
            }
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        self.level.role = Role::Argument;
        let mut command = std::mem::take(&mut self.level.command);
        let outer_depths = self
            .outer_levels
            .iter()
            .map(|level| level.open_parentheses + 1);
        command.depth = self.level.open_parentheses + outer_depths.sum::<usize>();
        self.outline.commands.push(command);
    }

    fn end_line(&mut self) {
        self.end_command();
        self.level.quoting = match self.level.documents.first() {
            Some(document) => Quoting::Document {
                expands: document.expands,
            },
            None => Quoting::Bare,
        };
    }

    fn end_line_of_document(&mut self) {
        let line = self.level.word.take().unwrap_or_default().text;
        self.outline.has_value_in_document |= line.contains(AWKWARD);
        let Some(document) = self.level.documents.first() else {
            return;
        };
        let text = if document.strips_tabs {
            line.trim_start_matches('\t')
        } else {
            &line
        };
        if text == document.delimiter {
            self.level.documents.remove(0);
            self.end_line();
        }
    }

    fn enter(&mut self, inner: Level) {
        let outer = std::mem::replace(
            &mut self.level,
            Level {
                start: self.position,
                ..inner
            },
        );
        self.outer_levels.push(outer);
    }

    fn leave(&mut self) {
        self.end_command();
        if let Some(outer) = self.outer_levels.pop() {
            self.is_lost |= !self.level.documents.is_empty();
            let source = self.level.start..self.position + 1;
            let last_command = self.outline.commands.last();
            let meaning = last_command.map_or(Meaning::Unknown, Meaning::of_substitution);
            self.level = outer;
            self.level
                .add(&EXPANSION.to_string(), meaning, source, false);
        }
    }

    /// Reads the letter with which `rest` starts, and gives the length of all that it has read.
    fn read(&mut self, letter: char, rest: &str) -> usize {
        // The end of backticks, and the backslashes in them, are read before the commands in them.
        let is_read_early = letter == '\\' || (letter == '`' && !self.level.expands());
        self.is_lost |= is_read_early && self.open_backticks() > 0;
        if std::mem::take(&mut self.is_escaping) {
            self.read_escaped(letter);
            return letter.len_utf8();
        }
        let expands = self.level.expands();
        match (self.level.quoting, letter) {
            (Quoting::Dollar, '\\') => self.is_escaping = true,
            (_, '\\') if expands => self.is_escaping = true,
            (_, '`') if expands && self.level.is_in_backticks => self.leave(),
            (_, '`') if expands => self.enter(Level {
                is_in_backticks: true,
                ..Level::default()
            }),
            (_, '$') if expands => return self.read_dollar(rest),
            (Quoting::Single | Quoting::Dollar, '\'') | (Quoting::Double, '"') => {
                self.level.quoting = Quoting::Bare;
            }
            (Quoting::Comment, '\n') => self.end_line(),
            (Quoting::Comment, _) => {}
            (Quoting::Document { .. }, '\n') => self.end_line_of_document(),
            (Quoting::Bare, _) => return self.read_bare(letter, rest),
            _ => self.add_letter(letter, false),
        }
        letter.len_utf8()
    }

    fn read_escaped(&mut self, letter: char) {
        if self.level.quoting == Quoting::Dollar {
            // A shell that does not know this form ends it at any single quote.
            self.is_lost |= letter == '\'';
            let source = self.position - 1..self.position + letter.len_utf8();
            self.level
                .add(&EXPANSION.to_string(), Meaning::Unknown, source, true);
            return;
        }
        let keeps_backslash = self.level.quoting != Quoting::Bare && !"$`\"\\\n".contains(letter);
        if keeps_backslash {
            let source = self.position - 1..self.position;
            self.level.add("\\", Meaning::Letter('\\'), source, true);
        }
        if letter != '\n' {
            self.add_letter(letter, !keeps_backslash);
            self.level.has_quotes = true;
        }
    }

    fn read_dollar(&mut self, rest: &str) -> usize {
        if rest.starts_with("$(") {
            self.enter(Level {
                is_in_arithmetic: rest.starts_with("$(("),
                ..Level::default()
            });
            return "$(".len();
        }
        if rest.starts_with("$'") && self.level.quoting == Quoting::Bare {
            self.level.open(Quoting::Dollar);
            return "$'".len();
        }
        if !rest.starts_with("${") {
            self.is_lost |= rest.starts_with("$[");
            let name = regex_find!(r"^\$([A-Za-z_][A-Za-z0-9_]*|[0-9])", rest);
            return self.add_expansion(name.unwrap_or("$"));
        }
        // Within braces, quotes have rules of their own, which depend on the operator and the
        // shell.
        let Some(braces) = regex_find!(r#"^\$\{[^{}()'"`\\]*\}"#, rest) else {
            self.is_lost = true;
            return self.add_expansion("${");
        };
        self.is_lost |= braces.contains(AWKWARD);
        self.add_expansion(braces)
    }

    fn read_bare(&mut self, letter: char, rest: &str) -> usize {
        if rest.starts_with("<(") || rest.starts_with(">(") {
            self.enter(Level::default());
            return "<(".len();
        }
        if let Some(operator) = regex_find!(r"^(<<[<-]?|<[&>]?|&>>?|>[>&|]?)", rest) {
            self.start_redirection(operator);
            return operator.len();
        }
        match letter {
            '\'' => self.level.open(Quoting::Single),
            '"' => self.level.open(Quoting::Double),
            '#' if self.level.word.is_none() => self.level.quoting = Quoting::Comment,
            '\n' => self.end_line(),
            ' ' | '\t' => self.end_word(),
            ';' | '&' => self.end_command(),
            '|' => {
                self.level.command.passes_output_on |= !rest.starts_with("||");
                self.end_command();
            }
            '(' => {
                self.level.is_in_arithmetic |= rest.starts_with("((");
                self.end_command();
                self.level.open_parentheses += 1;
            }
            ')' if self.level.open_parentheses == 0 && !self.level.is_in_backticks => self.leave(),
            ')' => {
                self.end_command();
                self.level.open_parentheses = self.level.open_parentheses.saturating_sub(1);
                self.level.is_in_arithmetic &= self.level.open_parentheses > 0;
            }
            _ => self.add_letter(letter, false),
        }
        letter.len_utf8()
    }

    fn start_redirection(&mut self, operator: &str) {
        let word = self.level.text_of_word();
        let is_descriptor = !self.level.has_quotes && regex_is_match!(r"^[0-9]+$", word);
        if is_descriptor && self.level.role == Role::Argument {
            self.level.word = None;
        }
        self.end_word();
        // There, these signs shift and compare numbers.
        if self.level.is_in_arithmetic {
            return;
        }
        self.level.command.passes_output_on |= operator.contains('>') && operator != ">&";
        self.level.role = match operator {
            "<<<" => Role::HereString,
            "<<-" => Role::Delimiter { strips_tabs: true },
            "<<" => Role::Delimiter { strips_tabs: false },
            "<" if !is_descriptor => Role::InputFile,
            _ => Role::OtherRedirection,
        };
    }
}
