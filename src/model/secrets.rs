//! Values that no file of a bundle may hold, and the placeholders that stand there for them.
//!
//! The launcher scrubs logs with this, and its memory is a floor under that of every command. So it uses no regex.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::sha256::sha256_of;
use super::text::HIDDEN;

/// A shorter value would be found in ordinary text by chance.
pub const SHORTEST_SECRET: usize = 8;
/// The variable that stands for a password that was typed in an address.
pub const TYPED_PASSWORD: &str = "BENCHGATE_PASSWORD";
/// From this length, the start of a value counts where text was cut in the middle of it.
const SHORTEST_STUMP: usize = 4;
const CUT_MARK: char = '…';
/// In an address, a user's name of this length with no password is a token.
const SHORTEST_TOKEN_AS_USER: usize = 20;

const SECRET_ENDINGS: [&str; 8] = [
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIAL",
    "CREDENTIALS",
    "APIKEY",
];
/// These name a secret only as the last word, as each is also part of harmless names.
const SECRET_LAST_WORDS: [&str; 6] = ["KEY", "PASS", "PWD", "AUTH", "PAT", "COOKIE"];
/// A name that ends in one of these says something about a secret, and is none.
const HARMLESS_LAST_WORDS: [&str; 11] = [
    "FILE", "PATH", "DIR", "URL", "NAME", "TYPE", "SIZE", "LENGTH", "COUNT", "LIMIT", "BUDGET",
];
const HARMLESS_KEYS: [&str; 9] = [
    "SORT",
    "CACHE",
    "PUBLIC",
    "PRIMARY",
    "FOREIGN",
    "PARTITION",
    "GROUP",
    "INDEX",
    "LOOKUP",
];

/// Whether a variable's name says that it holds a secret, as `API_TOKEN` and `PGPASSWORD` do.
pub fn is_named_like_a_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let words = name
        .split('_')
        .map(|word| word.trim_end_matches(|letter: char| letter.is_ascii_digit()));
    let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
    match words.as_slice() {
        [] | ["PWD"] => false,
        [.., kind, "KEY"] if HARMLESS_KEYS.contains(kind) => false,
        [.., last] if HARMLESS_LAST_WORDS.contains(last) => false,
        [.., last] if SECRET_LAST_WORDS.contains(last) => true,
        _ => words
            .iter()
            .any(|word| SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))),
    }
}

/// Whether a `name=value` that was typed holds a secret. Flags such as the `--key` of `sort` do not.
pub fn is_named_like_a_typed_secret(name: &str) -> bool {
    is_named_like_a_secret(name) && !["key", "pass", "auth"].contains(&name)
}

/// Whether a value is one word such as `postgres`, which ordinary text may hold by chance.
///
/// Letters of mixed case are no plain word, as a random token may have no digit.
pub fn is_plain_word(value: &str) -> bool {
    let is_of_one_case =
        value.chars().all(char::is_uppercase) || value.chars().skip(1).all(char::is_lowercase);
    value.chars().all(char::is_alphabetic) && is_of_one_case
}

/// What stands for a variable's value.
pub fn placeholder_for(name: &str) -> String {
    format!("{{{{env.{name}}}}}")
}

/// The password of one address. `rest` is what follows its `://`.
fn password_after_scheme(rest: &str) -> Option<Range<usize>> {
    let address = rest
        .split(|letter: char| letter.is_whitespace() || "\"'<>`".contains(letter))
        .next()?;
    let authority = address.split(['/', '?', '#']).next()?;
    if let Some((user_and_password, _)) = authority.rsplit_once('@') {
        let is_token = user_and_password.len() >= SHORTEST_TOKEN_AS_USER;
        let start = user_and_password
            .find(':')
            .map(|colon| colon + 1)
            .or(is_token.then_some(0))?;
        return Some(start..user_and_password.len());
    }
    // What follows a colon and is no port may be a password that holds a slash, or one that was cut short.
    let (user, after_colon) = authority.split_once(':')?;
    let port = after_colon
        .split([',', ';', ')', ']', ':', CUT_MARK])
        .next()?
        .trim_end_matches('.');
    if user.starts_with('[') || port.bytes().all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    let start = user.len() + 1;
    let length = address[start..]
        .find('@')
        .or_else(|| after_colon.find(CUT_MARK))?;
    Some(start..start + length)
}

/// Where a text has passwords in addresses, as in `https://user:password@host`. A variable's name is none.
pub fn passwords_in(text: &str) -> Vec<Range<usize>> {
    let mut passwords: Vec<Range<usize>> = Vec::new();
    let mut rests = text
        .match_indices("://")
        .map(|(start, mark)| start + mark.len())
        .peekable();
    while let Some(rest) = rests.next() {
        let next_address = rests.peek().copied().unwrap_or(text.len());
        let Some(found) = password_after_scheme(&text[rest..next_address]) else {
            continue;
        };
        let password = rest + found.start..rest + found.end;
        let is_stand_in = ["{{env.", "$"]
            .iter()
            .any(|start| text[password.clone()].starts_with(start));
        if !password.is_empty() && !is_stand_in {
            passwords.push(password);
        }
    }
    passwords
}

/// The text with each range replaced. Of two that overlap, the earlier counts, and then the longer.
pub fn with_ranges_replaced<'a>(
    text: &'a str,
    mut ranges: Vec<(Range<usize>, String)>,
) -> Cow<'a, str> {
    if ranges.is_empty() {
        return text.into();
    }
    ranges.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
    let mut result = String::new();
    let mut position = 0;
    for (range, replacement) in ranges {
        if range.start >= position {
            result.push_str(&text[position..range.start]);
            result.push_str(&replacement);
            position = range.end;
        }
    }
    result.push_str(&text[position..]);
    result.into()
}

pub fn without_passwords(text: &str) -> Cow<'_, str> {
    with_ranges_replaced(
        text,
        passwords_in(text)
            .into_iter()
            .map(|password| (password, HIDDEN.to_owned()))
            .collect(),
    )
}

/// What a bundle keeps of a variable to notice that it has changed.
///
/// A guess could be tried against a hash, so no password goes into one. A token may be renewed, and changes no figure.
pub fn trace_of_variable(name: &str, value: &str) -> String {
    if is_named_like_a_secret(name) {
        HIDDEN.to_owned()
    } else {
        sha256_of(&*without_passwords(value))
    }
}

/// A trace of each inherited variable whose value was found in typed text.
///
/// The match may be chance, so with another value the text might be another command.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Traces(BTreeMap<String, String>);

/// Sixteen bits of a hash, which notice a change and are too few to confirm a guess.
fn short_trace(value: &str) -> String {
    sha256_of(value)[..4].to_owned()
}

impl Traces {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// Adds a trace of each of these secrets.
    pub fn note(&mut self, secrets: &Secrets) {
        for (name, value) in secrets.iter() {
            self.0.insert(name.clone(), short_trace(value));
        }
    }

    /// Takes each trace anew, where these secrets have its variable.
    pub fn renew(&mut self, secrets: &Secrets) {
        for (name, trace) in &mut self.0 {
            if let Some(value) = secrets.get(name) {
                *trace = short_trace(value);
            }
        }
    }

    /// The first variable that has another value among these secrets.
    pub fn changed_in(&self, secrets: &Secrets) -> Option<&str> {
        for (name, trace) in &self.0 {
            if secrets
                .get(name)
                .is_some_and(|value| short_trace(value) != *trace)
            {
                return Some(name);
            }
        }
        None
    }
}

/// The values of variables, by their names.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Secrets(BTreeMap<String, String>);

/// Only the names, so that no message can show a value by accident.
impl std::fmt::Debug for Secrets {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_list().entries(self.0.keys()).finish()
    }
}

impl FromIterator<(String, String)> for Secrets {
    fn from_iter<Pairs: IntoIterator<Item = (String, String)>>(pairs: Pairs) -> Self {
        Self(pairs.into_iter().collect())
    }
}

/// The forms in which a value may come back: as it is, escaped, line by line, or as the password in it.
fn forms_of(value: &str) -> Vec<Cow<'_, str>> {
    let quoted = format!("{value:?}");
    let mut forms = vec![
        value.into(),
        quoted[1..quoted.len() - 1].to_owned().into(),
        value.replace('\'', r"'\''").into(),
    ];
    forms.extend(value.lines().map(|line| line.trim().into()));
    forms.extend(
        passwords_in(value)
            .into_iter()
            .map(|password| value[password].into()),
    );
    forms.retain(|form: &Cow<str>| form.chars().count() >= SHORTEST_SECRET);
    forms.dedup();
    forms
}

/// Where the start of a value stands just before a cut.
fn stumps(text: &str, value: &str) -> Vec<Range<usize>> {
    let mut stumps = Vec::new();
    for (cut, _) in text.match_indices(CUT_MARK) {
        let mut lengths = (SHORTEST_STUMP..value.len().min(cut + 1)).rev();
        let length = lengths.find(|length| {
            value
                .get(..*length)
                .is_some_and(|start| text[..cut].ends_with(start))
        });
        stumps.extend(length.map(|length| cut - length..cut));
    }
    stumps
}

impl Secrets {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter()
    }

    /// Adds the others, which win where both have a name.
    pub fn extend(&mut self, others: &Self) {
        self.0.extend(others.0.clone());
    }

    /// Takes a value in under this name, or under that name and a number if another value has it. It gives the name.
    pub fn add(&mut self, name: &str, value: &str) -> String {
        let mut candidate = name.to_owned();
        let mut number = 1;
        while self.get(&candidate).is_some_and(|known| known != value) {
            number += 1;
            candidate = format!("{name}_{number}");
        }
        self.0.insert(candidate.clone(), value.to_owned());
        candidate
    }

    /// Takes a value in as [`Self::add`] does, unless some name has it already.
    pub fn add_if_unknown(&mut self, name: &str, value: &str) {
        if self.name_of(value).is_none() {
            self.add(name, value);
        }
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// The first name that has this value.
    pub fn name_of(&self, value: &str) -> Option<&str> {
        let (name, _) = self.0.iter().find(|(_, known)| *known == value)?;
        Some(name)
    }

    /// Those that are long enough to be looked for in text.
    pub fn recognizable(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0
            .iter()
            .filter(|(_, value)| value.chars().count() >= SHORTEST_SECRET)
    }

    /// Text that is fit to be passed around: with no value in any form, and no password in an address.
    pub fn scrub<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut ranges = Vec::new();
        for (name, value) in self.recognizable() {
            for form in forms_of(value) {
                let whole = text
                    .match_indices(&*form)
                    .map(|(start, _)| start..start + form.len());
                ranges.extend(
                    whole
                        .chain(stumps(text, &form))
                        .map(|range| (range, placeholder_for(name))),
                );
            }
        }
        match with_ranges_replaced(text, ranges) {
            Cow::Borrowed(text) => without_passwords(text),
            Cow::Owned(text) => without_passwords(&text).into_owned().into(),
        }
    }

    pub fn scrub_in_place(&self, text: &mut String) {
        if let Cow::Owned(scrubbed) = self.scrub(text) {
            *text = scrubbed;
        }
    }

    /// Where a text has a whole value, each with its name. A password is known by its place, however short it is.
    pub fn places_in(&self, text: &str) -> Vec<(Range<usize>, String)> {
        let mut places = Vec::new();
        for (name, value) in self.recognizable() {
            for (start, _) in text.match_indices(value.as_str()) {
                places.push((start..start + value.len(), name.clone()));
            }
        }
        for password in passwords_in(text) {
            if let Some(name) = self.name_of(&text[password.clone()]) {
                places.push((password, name.to_owned()));
            }
        }
        places
    }

    /// The text with a placeholder for each whole value. [`Self::unveil`] gives it back.
    pub fn veil<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let places = self.places_in(text).into_iter();
        let ranges = places.map(|(range, name)| (range, placeholder_for(&name)));
        with_ranges_replaced(text, ranges.collect())
    }

    pub fn unveil<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut ranges = Vec::new();
        for (name, value) in &self.0 {
            let placeholder = placeholder_for(name);
            let found = text.match_indices(&placeholder);
            ranges
                .extend(found.map(|(start, _)| (start..start + placeholder.len(), value.clone())));
        }
        with_ranges_replaced(text, ranges)
    }

    /// Those whose placeholders stand in the text.
    pub fn named_in(&self, text: &str) -> Self {
        let is_named =
            |name: &String| text.contains("{{env.") && text.contains(&placeholder_for(name));
        self.0
            .iter()
            .filter(|(name, _)| is_named(name))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded::seeded;
    use crate::model::text::clip;

    fn token(value: &str) -> Secrets {
        Secrets::from_iter([("TOKEN".to_owned(), value.to_owned())])
    }

    #[test]
    fn a_secret_is_known_by_its_name() {
        let secret = "API_TOKEN token PGPASSWORD AWS_SECRET_ACCESS_KEY OPENAI_KEY MYSQL_PWD DB_PASS_2 SECRET_KEY_BASE";
        let harmless = "PWD PATH MAX_TOKENS TOKENIZERS_PARALLELISM SORT_KEY KEY_SIZE SSH_AUTH_SOCK TOKEN_FILE MONKEY _";
        assert_eq!(
            secret.split(' ').find(|name| !is_named_like_a_secret(name)),
            None
        );
        assert_eq!(
            harmless
                .split(' ')
                .find(|name| is_named_like_a_secret(name)),
            None
        );
    }

    #[test]
    fn a_password_in_an_address_is_hidden_and_a_port_is_not() {
        for (text, scrubbed) in [
            (
                "get https://ci:pw@host/x failed",
                "get https://ci:<hidden>@host/x failed",
            ),
            (
                "'redis://:p@ss@host:1' ftp://a:b/c@d",
                "'redis://:<hidden>@host:1' ftp://a:<hidden>@d",
            ),
            (
                "https://ghp_0123456789abcdefghij@host",
                "https://<hidden>@host",
            ),
            ("https://ci:hunter…", "https://ci:<hidden>…"),
        ] {
            assert_eq!(without_passwords(text), scrubbed);
            assert_eq!(without_passwords(scrubbed), scrubbed);
        }
        for plain in [
            "http://host:80/a@b",
            "ssh://git@host:22/x",
            "http://[::1]:8/@x",
            "x://u:$PW@h",
            "http://h:8…",
        ] {
            assert_eq!(without_passwords(plain), plain);
        }
    }

    #[test]
    fn a_value_is_hidden_from_eight_characters_on_and_line_by_line() {
        assert_eq!(token("1234567").scrub("a 1234567"), "a 1234567");
        assert_eq!(token("12345678").scrub("a 12345678"), "a {{env.TOKEN}}");
        assert_eq!(
            token("first line\nsecond line").scrub("> second line"),
            "> {{env.TOKEN}}"
        );
        assert_eq!(
            token("x://u:long-password@h").scrub("bad long-password"),
            "bad {{env.TOKEN}}"
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_cut_leaves_the_start_of_a_value(value in "[A-F0-9]{8,40}", before in "[a-c é:/]{0,20}", columns in 0..70_usize) {
            let cut = clip(&format!("{before}{value} and more"), columns);
            let scrubbed = token(&value).scrub(&cut).replace("TOKEN", "");
            prop_assert!(!scrubbed.contains(&value[..SHORTEST_STUMP]), "{}", scrubbed);
        }

        #[test]
        fn what_is_veiled_comes_back(value in "[ab'\\\\/é]{8,12}", pieces in prop::collection::vec("[ab{} ]{0,5}", 1..5)) {
            let secrets = token(&value);
            let text = pieces.join(&value);
            let veiled = secrets.veil(&text);
            prop_assert!(!veiled.contains(&value));
            prop_assert_eq!(secrets.unveil(&veiled), text.as_str());
        }

        #[test]
        fn any_text_can_be_searched_for_passwords(text in "(://|:|@|/|…|é|a|1| |\\[){0,16}") {
            prop_assert!(passwords_in(&text).into_iter().all(|password| text.get(password).is_some()));
        }
    }
}
