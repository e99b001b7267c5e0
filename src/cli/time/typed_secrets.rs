//! Finds the secrets on a command line, so that its suite can have `{{env.NAME}}` in place of each.

use anyhow::Result;
use lazy_regex::regex;

use super::arguments::Arguments;
use super::settings::read_variables;
use crate::host::secrets_in_environment;
use crate::model::{SHORTEST_SECRET, Secrets, is_named_like_a_secret, passwords_in};

/// Stands for a password that was typed in an address.
const PASSWORD: &str = "BENCHGATE_PASSWORD";

/// The secrets of one command line.
#[derive(Clone, Default)]
pub struct TypedSecrets {
    /// Each under a name from which a later session can read it again.
    pub values: Secrets,
}

/// A shell or a parameter makes the value from such text, so the text itself is no secret.
fn is_computed(text: &str) -> bool {
    text.contains(['$', '`', '{', '\\'])
}

fn is_secret_variable(name: &str, value: &str) -> bool {
    let has_parameter = regex!(r"\{\w+\}").is_match(value);
    !value.is_empty()
        && !has_parameter
        && (is_named_like_a_secret(name) || !passwords_in(value).is_empty())
}

impl TypedSecrets {
    pub fn find(arguments: &Arguments, build: Option<&str>) -> Result<Self> {
        // The user's shell may have put any of these into the line.
        let mut values = secrets_in_environment([]);
        for text in &arguments.env {
            for (name, value) in read_variables(text)?
                .iter()
                .filter(|(name, value)| is_secret_variable(name, value))
            {
                values.add(name, value);
            }
        }
        for text in arguments.all_texts().map(String::as_str).chain(build) {
            let text = values.veil(text).into_owned();
            for assignment in
                regex!(r#"\b([A-Z][A-Z0-9_]*)=['"]?([^\s'";&|<>()]+)"#).captures_iter(&text)
            {
                let (_, [name, value]) = assignment.extract();
                if is_named_like_a_secret(name)
                    && !is_computed(value)
                    && value.chars().count() >= SHORTEST_SECRET
                {
                    values.add(name, value);
                }
            }
            for password in passwords_in(&text)
                .into_iter()
                .map(|place| &text[place])
                .filter(|it| !is_computed(it))
            {
                values.add(PASSWORD, password);
            }
        }
        Ok(Self { values })
    }

    /// The name under which the value of one `--env` is known, if it is a secret.
    pub fn name_of_variable(&self, name: &str, value: &str) -> Option<String> {
        is_secret_variable(name, value).then(|| self.values.clone().add(name, value))
    }

    /// Where a text has a secret, each with its name. A password is known by its place, however short it is.
    pub fn places_in(&self, text: &str) -> Vec<(std::ops::Range<usize>, String)> {
        let mut places = Vec::new();
        for (name, value) in self.values.recognizable() {
            places.extend(
                text.match_indices(value.as_str())
                    .map(|(start, _)| (start..start + value.len(), name.clone())),
            );
        }
        for place in passwords_in(text) {
            let known = self
                .values
                .iter()
                .find(|(_, value)| **value == text[place.clone()]);
            places.extend(known.map(|(name, _)| (place, name.clone())));
        }
        places
    }
}
