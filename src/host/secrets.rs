//! Finds the secrets in this process's environment.

use std::path::Path;

use crate::model::{
    SHORTEST_SECRET, Secrets, is_named_like_a_secret, is_plain_word, passwords_in, text_of,
};

/// Whether a value that nobody has named can be told from ordinary text.
fn stands_out(value: &str) -> bool {
    value.chars().count() >= SHORTEST_SECRET && !is_plain_word(value)
}

/// Whether a value only says where a secret is, as that of `SSH_KEY=/home/me/.ssh/id` does.
fn is_place(value: &str) -> bool {
    let path = Path::new(value);
    path.is_absolute() && path.exists()
}

/// The secrets that a command may print: the variables with these names, those that are named like
/// secrets, and as `NAME_PASSWORD` the password of an address in any other.
pub fn secrets_in_environment<'a>(names: impl IntoIterator<Item = &'a String>) -> Secrets {
    let mut variables = Vec::new();
    let mut passwords = Vec::new();
    for (name, value) in std::env::vars_os() {
        let name = text_of(name);
        let value = text_of(value);
        if is_named_like_a_secret(&name) {
            if stands_out(&value) && !is_place(&value) {
                variables.push((name, value));
            }
            continue;
        }
        for place in passwords_in(&value) {
            let password = &value[place];
            if stands_out(password) {
                passwords.push((format!("{name}_PASSWORD"), password.to_owned()));
            }
        }
    }

    for name in names {
        if let Some(value) = std::env::var_os(name) {
            variables.push((name.clone(), text_of(value)));
        }
    }

    let mut secrets: Secrets = variables.into_iter().collect();
    for (name, password) in passwords {
        secrets.add(&name, &password);
    }
    secrets
}
