//! Turns text from the command line into commands of a suite.

use anyhow::{Result, bail};
use lazy_regex::{regex_find, regex_is_match, regex_replace_all};
use serde_json::{Value, json};

use super::commands::Shell;
use super::parameters::Parameters;
use super::typed_secrets::TypedSecrets;
use super::words::words_of;
use crate::cli::current_folder;
use crate::model::{
    Placeholder, cmd_variable, dialect_after, needs_quotes, placeholder_for, shell_operator,
    text_of, with_ranges_replaced,
};
use crate::runners::temporary_folder;

#[derive(Clone)]
pub struct Translator {
    pub parameters: Parameters,
    /// Whether `{root}` is the work tree.
    pub has_root: bool,
    pub shell: Shell,
    pub secrets: TypedSecrets,
}

pub fn uses(name: &str, text: &str) -> bool {
    text.contains(&format!("{{{name}}}"))
}

/// Quoted so that the suite's reader splits it into the same words on every system.
fn joined(words: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(
        words
            .into_iter()
            .map(|word| format!("'{}'", word.replace('\'', r#"'"'"'"#))),
    )
    .join(" ")
}

/// The first sign that a shell would have expanded.
pub fn unexpanded(text: &str) -> Option<String> {
    let bare = regex_replace_all!(r#"'[^']*'|\\.|"([^"$`\\]|\\.)*""#, text, "_");
    regex_find!(r"\$[\w{(]\S*|`|\S*\*\S*|\s~/\S*", &bare).map(|found| found.trim().to_owned())
}

impl Translator {
    /// What makes a command one that only a shell can run.
    pub fn need_of_shell(&self, text: &str) -> Option<String> {
        let starts_with = |name: &String| text.trim_start().starts_with(&format!("{{{name}}}"));
        let programs = self
            .parameters
            .iter()
            .filter(|(name, _)| starts_with(name))
            .flat_map(|(_, values)| values);
        let is_several_words = |value: &&String| {
            value.contains(' ')
                && which::which(value).is_err()
                && !std::path::Path::new(value).exists()
        };
        let of_value = || {
            programs
                .into_iter()
                .find(is_several_words)
                .map(|value| format!("starts with `{value}`"))
        };
        let assigns =
            regex_is_match!(r"^\s*[A-Za-z_]\w*=", text).then(|| "sets a variable".to_owned());
        shell_operator(text, !cfg!(windows))
            .map(|operator| format!("has `{operator}`"))
            .or(assigns)
            .or_else(of_value)
    }

    /// Only `{name}` and secrets are special. Everything else is made literal. `stand_in` is told the text so far.
    fn fill(&self, text: &str, stand_in: impl Fn(&str, &Placeholder) -> String) -> String {
        let parameters = self
            .parameters
            .keys()
            .map(|name| (name.as_str(), Placeholder::Param(name.clone())));
        let mut places = Vec::new();
        for (name, placeholder) in
            parameters.chain(self.has_root.then_some(("root", Placeholder::Root)))
        {
            let written = format!("{{{name}}}");
            places.extend(
                text.match_indices(&written)
                    .map(|(start, _)| (start..start + written.len(), placeholder.clone())),
            );
        }
        places.extend(
            self.secrets
                .places_in(text)
                .into_iter()
                .map(|(place, name)| (place, Placeholder::Env(name))),
        );
        places.sort_by_key(|(place, _)| (place.start, std::cmp::Reverse(place.end)));
        let literal = |text: &str| text.replace("{{", "{{{{");
        let mut filled = String::new();
        let mut position = 0;
        for (place, placeholder) in places {
            if place.start >= position {
                filled += &literal(&text[position..place.start]);
                filled += &stand_in(&filled, &placeholder);
                position = place.end;
            }
        }
        filled + &literal(&text[position..])
    }

    pub fn word(&self, text: &str) -> String {
        self.fill(text, |_, value| format!("{{{{{}}}}}", value.name()))
    }

    /// One value of a parameter, as a suite has it. Only secrets are special in it.
    pub fn parameter_value(&self, value: &str) -> String {
        let mut places = Vec::new();
        for (place, name) in self.secrets.places_in(value) {
            places.push((place, placeholder_for(&name)));
        }
        for (start, braces) in value.match_indices("{{") {
            places.push((start..start + braces.len(), "{{{{".to_owned()));
        }
        with_ranges_replaced(value, places).into_owned()
    }

    /// The parameters, as a suite has them.
    pub fn suite_parameters(&self) -> Parameters {
        let mut parameters = self.parameters.clone();
        for value in parameters.values_mut().flatten() {
            *value = self.parameter_value(value);
        }
        parameters
    }

    /// The value of one `--env`, as a suite has it.
    pub fn variable(&self, name: &str, value: &str) -> String {
        self.secrets
            .name_of_variable(name, value)
            .map_or_else(|| self.word(value), |name| placeholder_for(&name))
    }

    /// Text as a name or a title may have it.
    pub fn shown(&self, text: &str) -> String {
        let places = self
            .secrets
            .places_in(text)
            .into_iter()
            .map(|(place, name)| (place, placeholder_for(&name)));
        with_ranges_replaced(text, places.collect()).into_owned()
    }

    /// How a program of an unknown kind reads a script is not known, so no path can be quoted for it.
    fn refuse_bare_paths(&self, shell: &[String], text: &str) -> Result<()> {
        let root = self.has_root.then(current_folder).transpose()?;
        for (name, folder) in [("{root}", root), ("{results}", Some(temporary_folder()))] {
            let is_bare = regex_replace_all!(r#"'[^']*'|"[^"]*""#, text, "").contains(name);
            if is_bare
                && dialect_after(shell).is_none()
                && folder.is_some_and(|folder| needs_quotes(&text_of(folder)))
            {
                bail!(
                    "{name} would not stay one word for the shell `{}`. Put it between quotes.",
                    shell[0]
                );
            }
        }
        Ok(())
    }

    /// A script for the shell that was named, or else for the system's.
    pub fn script(&self, text: &str) -> Result<Value> {
        let shell = if let Shell::Named(name) = &self.shell {
            Some(name.as_str())
        } else {
            None
        };
        let is_cmd = |shell: &str| {
            ["cmd", "cmd.exe"]
                .iter()
                .any(|name| shell.eq_ignore_ascii_case(name))
        };
        if cfg!(windows) && shell.is_none_or(is_cmd) {
            // cmd reads its line by rules of its own, which only the shell form follows.
            let variable = |before: &str, value: &Placeholder| match value {
                Placeholder::Root => cmd_variable(before, &value.variable()),
                _ => format!("!{}!", value.variable()),
            };
            return Ok(json!({ "shell": self.fill(text, variable) }));
        }
        let mut words = words_of(shell.unwrap_or("sh"))?;
        words.push("-c".to_owned());
        self.refuse_bare_paths(&words, text)?;
        words.push(text.to_owned());
        Ok(json!({ "command": joined(words.iter().map(|word| self.word(word))) }))
    }

    /// The command's table in `run`, and the program to look for first, if that is the same for every cell.
    pub fn timed(&self, text: &str, sets_path: bool) -> Result<(Value, Option<String>)> {
        let mut words = match self.shell {
            Shell::None | Shell::Unsaid => words_of(text)?,
            _ if text.trim().is_empty() => bail!("a command is empty. Name a program to run."),
            _ => return Ok((self.script(text)?, None)),
        };
        let varies = sets_path || self.parameters.keys().any(|name| uses(name, &words[0]));
        words.iter_mut().for_each(|word| *word = self.word(word));
        // Each revision has a program of its own.
        let program = (!varies && !self.has_root)
            .then(|| std::mem::replace(&mut words[0], "{{bin}}".to_owned()));
        Ok((json!({ "command": joined(words) }), program))
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_shell_would_expand_is_pointed_out() {
        for (text, sign) in [
            ("ls *.c", "*.c"),
            (r#"echo "$HOME""#, "$HOME\""),
            ("cat ~/a", "~/a"),
            ("seq $((1+1))", "$((1+1))"),
        ] {
            assert_eq!(unexpanded(text).as_deref(), Some(sign));
        }
        assert_eq!(
            [
                "find -name '*.c'",
                r#"grep "a*" x"#,
                r"echo \*",
                "grep a$ x",
                "~/bin/x"
            ]
            .into_iter()
            .find_map(unexpanded),
            None
        );
    }
}
