//! Builds a shell's script from its text and from values, each of which stays one word wherever it stands.
//!
//! It follows the text as a POSIX shell would read it, to know which quotes are open where a value goes in. A value
//! within the script of an inner shell, as in `sh -c 'rm {root}/x'`, is quoted for each shell in turn.

use super::shells::{Dialect, dialect_after};

/// Text of a script, or a value to put there.
#[derive(Clone, Debug, PartialEq)]
pub enum ScriptPart {
    Text(String),
    Value(String),
}

/// A value for which no quoting is known that holds in its place.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "`{0}` would not stay one word in that shell's script. Put it between single quotes, pass it to the script as an \
     argument, or use a folder whose name has only letters, digits and `-_.`"
)]
pub struct Unquotable(pub String);

/// No shell gives any of these a meaning within a word.
fn is_plain(letter: char) -> bool {
    letter.is_alphanumeric()
        || "-_./:+@,".contains(letter)
        || (cfg!(windows) && "\\~".contains(letter))
}

pub fn needs_quotes(value: &str) -> bool {
    value.is_empty() || !value.chars().all(is_plain)
}

fn with_backslashes(value: &str, signs: &str) -> String {
    let mut escaped = String::new();
    for letter in value.chars() {
        if signs.contains(letter) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Quoting {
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

/// What has been read of one list of commands: the script itself, or one in `$(...)` or in backticks.
#[derive(Default)]
struct Level {
    is_in_backticks: bool,
    quoting: Quoting,
    /// The finished words of the command that is being read, without their quotes.
    words: Vec<String>,
    word: Option<String>,
    has_quotes: bool,
    open_parentheses: usize,
    /// The next word ends a here-document.
    awaits_delimiter: bool,
    /// The here-documents that follow this line: the word that ends each, and whether it expands variables.
    documents: Vec<(String, bool)>,
}

impl Level {
    fn add(&mut self, letter: char) {
        self.word.get_or_insert_default().push(letter);
    }

    fn open(&mut self, quoting: Quoting) {
        self.quoting = quoting;
        self.has_quotes = true;
        self.word.get_or_insert_default();
    }

    fn end_word(&mut self) {
        let has_quotes = std::mem::take(&mut self.has_quotes);
        let Some(word) = self.word.take() else { return };
        if std::mem::take(&mut self.awaits_delimiter) {
            self.documents.push((word, !has_quotes));
        } else {
            self.words.push(word);
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        self.words.clear();
    }

    fn end_line(&mut self) {
        self.end_command();
        self.quoting = self
            .documents
            .first()
            .map_or(Quoting::Bare, |(_, expands)| Quoting::Document {
                expands: *expands,
            });
    }

    fn end_line_of_document(&mut self) {
        let line = self.word.take().unwrap_or_default();
        if self
            .documents
            .first()
            .is_some_and(|(delimiter, _)| delimiter == line.trim_start_matches('\t'))
        {
            self.documents.remove(0);
            self.end_line();
        }
    }

    /// The text that a further shell has been given so far, if the word that is being read is for one.
    fn inner_script(&self) -> Option<(Dialect, String)> {
        let word = self.word.clone().unwrap_or_default();
        let first = self
            .words
            .iter()
            .position(|word| !["then", "else", "do", "{"].contains(&word.as_str()));
        match first.map_or(&[][..], |first| &self.words[first..]) {
            _ if matches!(self.quoting, Quoting::Comment | Quoting::Document { .. }) => None,
            [eval, earlier @ ..] if eval == "eval" => {
                Some((Dialect::Posix, format!("{} {word}", earlier.join(" "))))
            }
            [trap] if trap == "trap" => Some((Dialect::Posix, word)),
            words => dialect_after(words).map(|dialect| (dialect, word)),
        }
    }
}

/// Follows a POSIX script as far as it has been written.
struct Reader {
    outer_levels: Vec<Level>,
    level: Level,
    /// The last character is a backslash, which would act on the next one.
    is_escaping: bool,
}

impl Reader {
    fn after(script: &str) -> Self {
        let mut reader = Self {
            outer_levels: Vec::new(),
            level: Level::default(),
            is_escaping: false,
        };
        let mut rest = script;
        while let Some(letter) = rest.chars().next() {
            let length = reader.read(letter, rest);
            rest = &rest[length..];
        }
        reader
    }

    fn enter(&mut self, is_in_backticks: bool) {
        let inner = Level {
            is_in_backticks,
            ..Level::default()
        };
        self.outer_levels
            .push(std::mem::replace(&mut self.level, inner));
    }

    fn leave(&mut self) {
        if let Some(outer) = self.outer_levels.pop() {
            self.level = outer;
            self.level.add('_');
        }
    }

    fn read_escaped(&mut self, letter: char) {
        let keeps_backslash = self.level.quoting != Quoting::Bare && !"$`\"\\\n".contains(letter);
        if keeps_backslash {
            self.level.add('\\');
        }
        if letter != '\n' {
            self.level.add(letter);
            self.level.has_quotes = true;
        }
    }

    /// `rest` starts with the letter. It gives the length of what it has read.
    fn read(&mut self, letter: char, rest: &str) -> usize {
        let level = &mut self.level;
        let expands = matches!(
            level.quoting,
            Quoting::Bare | Quoting::Double | Quoting::Document { expands: true }
        );
        match (level.quoting, letter) {
            _ if std::mem::take(&mut self.is_escaping) => self.read_escaped(letter),
            (Quoting::Dollar, '\\') => self.is_escaping = true,
            (_, '\\') if expands => self.is_escaping = true,
            (_, '`') if level.is_in_backticks && expands => self.leave(),
            (_, '`') if expands => self.enter(true),
            (_, '$') if expands && rest.starts_with("$(") => {
                self.enter(false);
                return "$(".len();
            }
            (Quoting::Single | Quoting::Dollar, '\'') | (Quoting::Double, '"') => {
                level.quoting = Quoting::Bare
            }
            (Quoting::Comment, '\n') => level.end_line(),
            (Quoting::Comment, _) => {}
            (Quoting::Document { .. }, '\n') => level.end_line_of_document(),
            (Quoting::Bare, _) => return self.read_bare(letter, rest),
            _ => level.add(letter),
        }
        letter.len_utf8()
    }

    fn read_bare(&mut self, letter: char, rest: &str) -> usize {
        let level = &mut self.level;
        if let Some(operator) = ["<<<", "<<-", "<<"]
            .into_iter()
            .find(|operator| rest.starts_with(operator))
        {
            level.end_word();
            // Within `$((...))` it shifts a number.
            level.awaits_delimiter = operator != "<<<" && level.open_parentheses == 0;
            return operator.len();
        }
        if rest.starts_with("$'") {
            level.open(Quoting::Dollar);
            return "$'".len();
        }
        match letter {
            '\'' => level.open(Quoting::Single),
            '"' => level.open(Quoting::Double),
            '#' if level.word.is_none() => level.quoting = Quoting::Comment,
            '\n' => level.end_line(),
            ' ' | '\t' => level.end_word(),
            ';' | '&' | '|' | '<' | '>' => level.end_command(),
            '(' => {
                level.open_parentheses += 1;
                level.end_command();
            }
            ')' if level.open_parentheses == 0 && !level.is_in_backticks => {
                level.end_command();
                self.leave();
            }
            ')' => {
                level.open_parentheses = level.open_parentheses.saturating_sub(1);
                level.end_command();
            }
            _ => level.add(letter),
        }
        letter.len_utf8()
    }

    /// The text that makes this shell, and any that it starts, read the value.
    fn spell(&self, value: &str) -> Result<String, Unquotable> {
        let value = match self.level.inner_script() {
            Some((dialect, script)) => spelled_after(dialect, &script, value)?,
            None => value.to_owned(),
        };
        let in_single_quotes = || value.replace('\'', r"'\''");
        let mut text = match self.level.quoting {
            Quoting::Bare => format!("'{}'", in_single_quotes()),
            Quoting::Single => in_single_quotes(),
            Quoting::Double => with_backslashes(&value, "\\\"$`"),
            // A shell that does not know this form reads it as single quotes, so the value goes outside it.
            Quoting::Dollar => format!("''{}'$'", in_single_quotes()),
            Quoting::Comment => value.replace('\n', " "),
            Quoting::Document { .. } if value.contains('\n') => return Err(Unquotable(value)),
            Quoting::Document { expands: true } => with_backslashes(&value, "\\$`"),
            Quoting::Document { expands: false } => value,
        };
        if self.is_escaping {
            // A backslash and a line break are nothing together.
            text.insert(0, '\n');
        }
        for _ in self
            .outer_levels
            .iter()
            .chain([&self.level])
            .filter(|level| level.is_in_backticks)
        {
            text = with_backslashes(&text, "\\`");
        }
        Ok(text)
    }
}

/// All shells agree on one thing: between quotes, a space is part of the word.
fn spelled_for_any_shell(script: &str, value: &str) -> Result<String, Unquotable> {
    let mut open_quote = None;
    for letter in script.chars().filter(|letter| "'\"".contains(*letter)) {
        open_quote = if open_quote == Some(letter) {
            None
        } else {
            open_quote.or(Some(letter))
        };
    }
    let is_safe = |letter: char| is_plain(letter) || " ()".contains(letter);
    if open_quote.is_some() && value.chars().all(is_safe) {
        Ok(value.to_owned())
    } else {
        Err(Unquotable(value.to_owned()))
    }
}

/// How a value is written after this start of a script.
fn spelled_after(dialect: Dialect, script: &str, value: &str) -> Result<String, Unquotable> {
    match dialect {
        _ if !needs_quotes(value) => Ok(value.to_owned()),
        Dialect::Posix => Reader::after(script).spell(value),
        Dialect::Other => spelled_for_any_shell(script, value),
    }
}

pub fn build_script(
    dialect: Dialect,
    parts: impl IntoIterator<Item = ScriptPart>,
) -> Result<String, Unquotable> {
    let mut script = String::new();
    for part in parts {
        let text = match part {
            ScriptPart::Text(text) => text,
            ScriptPart::Value(value) => spelled_after(dialect, &script, &value)?,
        };
        script.push_str(&text);
    }
    Ok(script)
}

/// A variable as one word, after this start of a script for `cmd /v:on`.
pub fn cmd_variable(script: &str, name: &str) -> String {
    let is_in_quotes = script.matches('"').count() % 2 == 1;
    if is_in_quotes {
        format!("!{name}!")
    } else {
        format!("\"!{name}!\"")
    }
}

#[cfg(all(test, unix))]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded::seeded;

    /// Each prints `[VALUE/x]` if the value, which stands at `@`, is one word.
    const SCRIPTS: [&str; 14] = [
        "printf '[%s]' @/x",
        "printf '[%s]' '@/x'",
        "printf '[%s]' \"@/x\"",
        ": \"it's\" \\' '\"' # it's @\nprintf '[%s]' @/x",
        "printf %s \"$(printf '[%s]' @/x)\"",
        "printf %s \"$( (printf '[%s]' \"@/x\") )\"",
        "a=`printf '[%s]' @/x`; printf %s \"$a\"",
        "a=$((1 << 2))\nprintf '[%s]' @/x",
        "sh -c 'printf [%s] @/x'",
        "env A=1 sh -ec \"printf '[%s]' '@/x'\"",
        "sh -c 'sh -c \"printf [%s] @/x\"'",
        "sh -c 'printf [%s] \"$0\"' @/x",
        "eval printf [%s] @/x",
        ": <<END\nit's\nEND\ntrap 'printf [%s] @/x' EXIT",
    ];

    fn build(dialect: Dialect, script: &str, value: &str) -> Result<String, Unquotable> {
        let mut parts = Vec::new();
        for text in script.split('@') {
            parts.extend([
                ScriptPart::Text(text.to_owned()),
                ScriptPart::Value(value.to_owned()),
            ]);
        }
        parts.pop();
        build_script(dialect, parts)
    }

    /// What a real shell prints. The values hold no command that could do harm if one were run after all.
    fn printed(shell: &str, script: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        let output = std::process::Command::new(shell)
            .args(["-c", script])
            .current_dir(&folder)
            .output()
            .unwrap();
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    #[test]
    fn a_plain_value_goes_in_as_it_is() {
        assert_eq!(
            build(Dialect::Posix, "rm @/x '@'", "/a-b/c.d").unwrap(),
            "rm /a-b/c.d/x '/a-b/c.d'"
        );
    }

    #[test]
    fn a_value_is_text_in_a_here_document() {
        let value = "/a 'b' $c `d` \\";
        for script in ["cat <<END\n@\nEND", "cat <<-'END'\n@\n\tEND"] {
            assert_eq!(
                printed("sh", &build(Dialect::Posix, script, value).unwrap()),
                format!("{value}\n")
            );
        }
    }

    #[test]
    fn a_shell_of_another_kind_gets_a_space_only_between_quotes() {
        assert_eq!(
            build(Dialect::Other, "rm '@/x'", "/a b").unwrap(),
            "rm '/a b/x'"
        );
        assert!(build(Dialect::Other, "rm @/x", "/a b").is_err());
        assert!(build(Dialect::Other, "rm '@/x'", "/it's").is_err());
        assert!(build(Dialect::Posix, "fish -c 'rm @/x'", "/a b").is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, ..seeded() })]

        #[test]
        fn an_awkward_folder_is_one_word_wherever_it_stands(name in r#"[q '"$`\\*?;&|()<>#!~{},=%é\t\n\[\]-]{1,10}"#) {
            let value = format!("/{name}");
            for shell in ["sh", "bash"].into_iter().filter(|shell| which::which(shell).is_ok()) {
                for script in SCRIPTS {
                    let built = build(Dialect::Posix, script, &value).unwrap();
                    prop_assert_eq!(printed(shell, &built), format!("[{value}/x]"), "{}: {}", shell, built);
                }
            }
        }
    }
}
