//! The secrets in the values of `--set`. A bundle keeps a placeholder for each, which a later session fills again.

use anyhow::{Result, bail};
use lazy_regex::regex;

use crate::host::secrets_in_environment;
use crate::model::{
    Request, SHORTEST_SECRET, TYPED_PASSWORD, is_named_like_a_secret, is_named_like_a_typed_secret,
    passwords_in,
};

/// The variables whose placeholders stand for secrets in a value that the bundle has kept.
fn variables_in(value: &str) -> Vec<String> {
    regex!(r"\{\{env\.(\w+)\}\}")
        .captures_iter(value)
        .map(|placeholder| placeholder[1].to_owned())
        .filter(|name| is_named_like_a_secret(name))
        .collect()
}

/// Fills the placeholders in an earlier session's vars from the environment, but for the vars that are `given` anew.
pub fn read_again(request: &mut Request, given: &[(String, String)]) -> Result<()> {
    for (name, value) in &mut request.sets {
        if given.iter().any(|(given, _)| given == name) {
            continue;
        }
        let variables = variables_in(value);
        let secrets = secrets_in_environment(&variables).named_in(value);
        if let Some(variable) = variables
            .iter()
            .find(|variable| secrets.get(variable).is_none())
        {
            bail!(
                "the bundle does not keep the secret in the var `{name}`. Set {variable}, or pass --set again."
            );
        }
        *value = secrets.unveil(value).into_owned();
        request.secrets.extend(&secrets);
    }
    // A run that starts over takes the values as they are. One that goes on is held to the earlier traces.
    let traced = secrets_in_environment(request.traces.names());
    request.traces.renew(&traced);
    Ok(())
}

/// Has the request know the secrets in the vars that are `given` on the command line.
pub fn learn(request: &mut Request, given: &[(String, String)]) {
    let inherited = secrets_in_environment([]);
    let mut secrets = inherited.clone();
    secrets.extend(&request.secrets);
    for (name, value) in given {
        let variable = name.replace('-', "_");
        if is_named_like_a_typed_secret(&variable) && value.chars().count() >= SHORTEST_SECRET {
            secrets.add_if_unknown(&variable.to_ascii_uppercase(), value);
        }
        for password in passwords_in(value) {
            secrets.add_if_unknown(TYPED_PASSWORD, &value[password]);
        }
        let veiled = secrets.veil(value);
        request.traces.note(&inherited.named_in(&veiled));
        request.secrets.extend(&secrets.named_in(&veiled));
    }
}
