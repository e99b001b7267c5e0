//! Commands: as a suite writes them, and with every value filled in.

use std::borrow::Cow;

use lazy_regex::regex;
use serde::{Deserialize, Serialize};

use super::os_text::{carried_byte, text_of};
use super::script::{ScriptPart, Unquotable, build_script, cmd_variable, refuse_uncertain_words};
use super::shells::{Dialect, dialect_after};
use super::template::{Bindings, Placeholder, Template, TemplateError};

/// Why a text cannot be split into the words of a command.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SplitError {
    #[error(
        "an unquoted `{operator}` needs a shell, and commands run without one. \
         Quote it, or use the shell form: {{ shell = \"...\" }}."
    )]
    NeedsShell { operator: String },
    #[error("a quote is never closed. Close it.")]
    OpenQuote,
    #[error("the command is empty. Name a program to run.")]
    Empty,
}

/// Why a text is not a command of a suite.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum CommandTemplateError {
    #[error(transparent)]
    Split(#[from] SplitError),
    #[error(transparent)]
    Template(#[from] TemplateError),
    #[error(
        "a shell command takes no placeholders. For `{{{{{name}}}}}`, write \"${variable}\" (!{variable}! on Windows).",
        name = .0.name(),
        variable = .0.variable()
    )]
    PlaceholderInScript(Placeholder),
}

/// A command as a suite writes it, with its placeholders.
#[derive(Clone, Debug, PartialEq)]
pub enum CommandTemplate {
    Words(Vec<Template>),
    /// A suite writes no placeholder in a script. One is there only for a shorthand such as
    /// `{results}`.
    Shell(Template),
}

/// Stands in for a backslash while a Windows command is split. It is a private-use character.
const PLAIN_BACKSLASH: &str = "\u{f05c}";

/// Splits a command as a shell would, and refuses what only a shell could do with it.
pub fn split_words(text: &str, backslash_escapes: bool) -> Result<Vec<String>, SplitError> {
    if let Some(operator) = shell_operator(text, backslash_escapes) {
        return Err(SplitError::NeedsShell { operator });
    }
    split_literally(text, backslash_escapes)
}

/// Splits a command as a shell would, but takes an operator for a word like any other.
pub fn split_literally(text: &str, backslash_escapes: bool) -> Result<Vec<String>, SplitError> {
    let words = shell_words::split(&with_plain_backslashes(text, backslash_escapes));
    let words = words.map_err(|_| SplitError::OpenQuote)?;
    if words.is_empty() {
        return Err(SplitError::Empty);
    }
    Ok(words
        .into_iter()
        .map(|word| word.replace(PLAIN_BACKSLASH, "\\"))
        .collect())
}

fn with_plain_backslashes(text: &str, backslash_escapes: bool) -> String {
    if backslash_escapes {
        text.to_owned()
    } else {
        text.replace('\\', PLAIN_BACKSLASH)
    }
}

/// The first pipe, redirect or separator that is not quoted.
pub fn shell_operator(text: &str, backslash_escapes: bool) -> Option<String> {
    let text = with_plain_backslashes(text, backslash_escapes);
    let mut characters = text.chars().peekable();
    let mut quote = None;
    while let Some(character) = characters.next() {
        match (quote, character) {
            (None | Some('"'), '\\') => drop(characters.next()),
            (None, '\'' | '"') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            (None, '|' | '>' | '<' | ';') => return Some(character.to_string()),
            (None, '&') if characters.peek() == Some(&'&') => return Some("&&".to_owned()),
            (None, '&') if characters.peek().is_none_or(|next| next.is_whitespace()) => {
                return Some("&".to_owned());
            }
            _ => {}
        }
    }
    None
}

/// Takes the spaces out of `{{ bin }}`, which must not be split at them.
fn with_tight_placeholders(text: &str) -> Cow<'_, str> {
    if !text.contains("{{ ") && !text.contains(" }}") {
        return text.into();
    }
    regex!(r"(\{\{\{\{)|(\{\{) *([A-Za-z0-9_.-]+) *(\}\})").replace_all(text, "$1$2$3$4")
}

impl CommandTemplate {
    /// Parses a command that runs without a shell.
    pub fn words(text: &str) -> Result<Self, CommandTemplateError> {
        let words = split_words(&with_tight_placeholders(text), !cfg!(windows))?;
        let templates = words.iter().map(|word| Template::parse(word));
        Ok(Self::Words(templates.collect::<Result<_, _>>()?))
    }

    /// Parses a script, which must have no placeholder.
    pub fn shell(script: &str) -> Result<Self, CommandTemplateError> {
        let template = Template::parse(script)?;
        if let Some(placeholder) = template.placeholders().next() {
            return Err(CommandTemplateError::PlaceholderInScript(
                placeholder.clone(),
            ));
        }
        Ok(Self::Shell(template))
    }

    pub fn placeholders(&self) -> impl Iterator<Item = &Placeholder> {
        let words = match self {
            Self::Words(words) => words.as_slice(),
            Self::Shell(_) => &[],
        };
        words.iter().flat_map(Template::placeholders)
    }

    /// This command with the placeholder wherever the text stands.
    pub fn replacing(&self, text: &str, placeholder: &Placeholder) -> Self {
        match self {
            Self::Words(words) => Self::Words(
                words
                    .iter()
                    .map(|word| word.replacing(text, placeholder))
                    .collect(),
            ),
            Self::Shell(script) => Self::Shell(script.replacing(text, placeholder)),
        }
    }

    /// Whether the command names this value, as a placeholder or as its variable.
    pub fn uses(&self, placeholder: &Placeholder) -> bool {
        match self {
            Self::Words(_) => self.placeholders().any(|used| used == placeholder),
            Self::Shell(_) => {
                let variable = placeholder.variable();
                self.source()
                    .split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
                    .any(|word| word == variable)
            }
        }
    }

    /// The command with its placeholders as written.
    pub fn source(&self) -> String {
        match self {
            Self::Words(words) => join_words(words.iter().map(Template::source)),
            Self::Shell(script) if cfg!(windows) => {
                script.spelled(|_, name| format!("!{}!", name.variable()))
            }
            Self::Shell(script) => script.spelled(|_, name| format!("${{{}}}", name.variable())),
        }
    }

    /// The command with these values, which is refused if a shell would misread one of them.
    pub fn fill(&self, bindings: &Bindings, surroundings: &Surroundings) -> Command {
        let mut surroundings = surroundings.clone();
        let invocation = match self {
            Self::Words(words) => fill_words(words, bindings).map(Invocation::Words),
            Self::Shell(script) => {
                let own = bindings
                    .iter()
                    .filter(|(name, _)| !matches!(name, Placeholder::Env(_)));
                surroundings
                    .env
                    .extend(own.map(|(name, values)| (name.variable(), values.join("\n"))));
                fill_script(script, bindings).map(Invocation::Shell)
            }
        };
        let refused = |why: Unquotable| Invocation::Refused {
            source: self.source(),
            why: why.to_string(),
        };
        Command::new(invocation.unwrap_or_else(refused), surroundings)
    }
}

/// Fills in a command's words. A value is one argument, and in a word that a shell will read as its
/// script, it is also one word of that.
fn fill_words(templates: &[Template], bindings: &Bindings) -> Result<Vec<String>, Unquotable> {
    let parts: Vec<_> = templates
        .iter()
        .map(|template| parts_of_word(template, bindings))
        .collect();
    refuse_uncertain_words(&parts)?;
    let mut words = Vec::new();
    for (template, parts) in templates.iter().zip(&parts) {
        if let Some(dialect) = script_dialect(template, &words) {
            words.push(build_script(dialect, parts)?);
        } else if let Some(values) = template
            .sole_placeholder()
            .and_then(|name| bindings.get(name))
        {
            words.extend_from_slice(values);
        } else {
            words.push(template.fill(bindings));
        }
    }
    Ok(words)
}

fn parts_of_word(template: &Template, bindings: &Bindings) -> Vec<ScriptPart> {
    // A state may be the very commands that bring it back, so a shell may be meant to read it.
    if template.sole_placeholder() == Some(&Placeholder::State) {
        return vec![ScriptPart::Text(template.fill(bindings))];
    }
    template.as_script(bindings)
}

/// The dialect for which the values in a word are quoted, if the words before make it a script.
fn script_dialect(template: &Template, words_before: &[String]) -> Option<Dialect> {
    template.placeholders().next()?;
    let dialect = dialect_after(words_before)?;
    // `cmd /c {{bin}}` takes a program and no script.
    if dialect == Dialect::Other && template.sole_placeholder().is_some() {
        return None;
    }
    Some(dialect)
}

fn fill_script(script: &Template, bindings: &Bindings) -> Result<String, Unquotable> {
    if cfg!(windows) {
        return Ok(script.spelled(|before, name| cmd_variable(before, &name.variable())));
    }
    build_script(Dialect::Posix, &script.as_script(bindings))
}

/// The folder and the environment in which a command runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Surroundings {
    pub cwd: String,
    pub env: Vec<(String, String)>,
    /// Inherited variables to leave out. A trailing `*` stands for any ending.
    pub unset_env: Vec<String>,
}

impl Surroundings {
    /// Sets these variables, in place of any that have their names.
    pub fn set_all(&mut self, variables: &[(String, String)]) {
        let is_replaced = |present: &String| variables.iter().any(|(name, _)| name == present);
        self.env.retain(|(present, _)| !is_replaced(present));
        self.env.extend_from_slice(variables);
    }
    /// Whether an inherited variable is left out or replaced.
    pub fn hides(&self, name: &str) -> bool {
        let matches = |pattern: &String| match pattern.strip_suffix('*') {
            Some(stem) => name.starts_with(stem),
            None => pattern == name,
        };
        self.unset_env.iter().any(matches) || self.env.iter().any(|(set, _)| set == name)
    }
}

/// What a command starts: a program with its arguments, or a script of the system's shell.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Invocation {
    Words(Vec<String>),
    Shell(String),
    /// A command that is never started, as a shell would misread one of its values.
    Refused {
        source: String,
        why: String,
    },
}

impl Invocation {
    /// Its words on Unix, for another program to be put in front of. One that is refused has none.
    pub fn into_unix_words(self) -> Option<Vec<String>> {
        match self {
            Self::Words(words) => Some(words),
            Self::Shell(script) => Some(vec!["/bin/sh".to_owned(), "-c".to_owned(), script]),
            Self::Refused { .. } => None,
        }
    }
}

/// A command with every value filled in.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Command {
    pub invocation: Invocation,
    pub surroundings: Surroundings,
    /// The command to show, with `{{env.NAME}}` in place of each such value, if there is one.
    #[serde(default)]
    pub veiled: Option<Box<Command>>,
}

impl Command {
    pub fn new(invocation: Invocation, surroundings: Surroundings) -> Self {
        Self {
            invocation,
            surroundings,
            veiled: None,
        }
    }

    /// The command that `make` gives for these values, which knows how it looks without those of
    /// the environment.
    pub fn with_veil(values: &Bindings, make: impl Fn(&Bindings) -> Self) -> Self {
        let mut command = make(values);
        let Some(veiled_values) = values.with_variables_veiled() else {
            return command;
        };
        let mut veiled = make(&veiled_values);
        // A folder that starts with a placeholder cannot be told from a relative one.
        veiled
            .surroundings
            .cwd
            .clone_from(&command.surroundings.cwd);
        if veiled != command {
            command.veiled = Some(Box::new(veiled));
        }
        command
    }

    /// The command as a person would type it. A shell command is followed by the values that it
    /// reads.
    pub fn display(&self) -> String {
        if let Some(veiled) = &self.veiled {
            return veiled.display();
        }
        match &self.invocation {
            Invocation::Refused { source, .. } => source.clone(),
            Invocation::Words(words) => join_words(words.iter().cloned()),
            Invocation::Shell(script) => with_values_read(script, &self.surroundings),
        }
    }
}

/// A script, followed by a comment with the variables that it names.
fn with_values_read(script: &str, surroundings: &Surroundings) -> String {
    let values: Vec<String> = surroundings
        .env
        .iter()
        .filter(|(name, _)| script.contains(name.as_str()))
        .map(|(name, value)| format!("{name}={}", quote(value)))
        .collect();
    let script = script.trim();
    if values.is_empty() {
        return script.to_owned();
    }
    format!("{script}  # {}", values.join(" "))
}

/// Joins words into a line that the shell of this system splits into the same words.
pub fn join_words(words: impl IntoIterator<Item = String>) -> String {
    words
        .into_iter()
        .map(|word| quote(&word))
        .collect::<Vec<_>>()
        .join(" ")
}

/// Quotes a path for the shell of this system, if it needs it.
pub fn quote_path(path: &std::path::Path) -> String {
    quote(&text_of(path))
}

/// Quotes a word for the shell of this system, if it needs it.
pub fn quote(word: &str) -> String {
    let is_plain = |letter: char| {
        letter.is_alphanumeric()
            || "-_./:=,+@%{}".contains(letter)
            || (cfg!(windows) && letter == '\\')
    };
    let braced = word
        .split_once('{')
        .and_then(|(_, rest)| rest.rsplit_once('}'));
    let has_alternatives = cfg!(unix)
        && braced.is_some_and(|(within, _)| within.contains(',') || within.contains(".."));
    if !word.is_empty() && word.chars().all(is_plain) && !has_alternatives {
        word.to_owned()
    } else if cfg!(windows) {
        format!("\"{word}\"")
    } else if word
        .chars()
        .any(|character| carried_byte(character).is_some())
    {
        in_dollar_quotes(word)
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// Quotes a word as `$'...'`, the only form that can spell a byte that is not UTF-8.
fn in_dollar_quotes(word: &str) -> String {
    let mut spelled = String::new();
    for character in word.chars() {
        if let Some(byte) = carried_byte(character) {
            spelled.push_str(&format!("\\x{byte:02x}"));
            continue;
        }
        if "\\'".contains(character) {
            spelled.push('\\');
        }
        spelled.push(character);
    }
    format!("$'{spelled}'")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded::seeded;

    #[test]
    fn shell_operators_are_refused_unless_quoted() {
        for text in ["a | b", "a >b", "a && b", "a; b", "a &"] {
            assert!(
                CommandTemplate::words(text)
                    .unwrap_err()
                    .to_string()
                    .contains("shell = "),
                "{text}"
            );
        }
        assert_eq!(
            split_words(r#"a '|' ">" x&y"#, true).unwrap(),
            ["a", "|", ">", "x&y"]
        );
    }

    #[test]
    fn a_backslash_is_ordinary_on_windows() {
        assert_eq!(
            split_words(r#"es "C:\a b\" D:\"#, false).unwrap(),
            ["es", r"C:\a b\", r"D:\"]
        );
    }

    #[test]
    fn a_placeholder_in_a_shell_command_names_its_variable() {
        assert!(
            CommandTemplate::shell("echo {{var.level}}")
                .unwrap_err()
                .to_string()
                .contains("BG_VAR_LEVEL")
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_value_stays_one_argument(value in r#"[a "'$()|\\{}\n]{0,16}"#) {
            let bindings = Bindings::default().with(Placeholder::Target, &value);
            let command = CommandTemplate::words("ls {{ target }} -x={{target}}").unwrap();
            let words = vec!["ls".to_owned(), value.clone(), format!("-x={value}")];
            prop_assert_eq!(command.fill(&bindings, &Surroundings::default()).invocation, Invocation::Words(words));
        }
    }
}
