//! The secrets of this process's environment, and how they are kept out of the records that a bundle holds.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{
    SHORTEST_SECRET, Secrets, is_named_like_a_secret, is_plain_word, passwords_in, text_of,
    trace_of_variable,
};

/// Whether a value that nobody has named can be told from ordinary text.
fn stands_out(value: &str) -> bool {
    value.chars().count() >= SHORTEST_SECRET && !is_plain_word(value)
}

/// `SSH_KEY=/home/me/.ssh/id` only says where a secret is.
fn is_place(value: &str) -> bool {
    Path::new(value).is_absolute() && Path::new(value).exists()
}

/// The secrets that a command may print: the variables with these names, those that are named like
/// secrets, and as `NAME_PASSWORD` the password of an address in any other.
pub fn secrets_in_environment<'a>(names: impl IntoIterator<Item = &'a String>) -> Secrets {
    let mut found = Vec::new();
    let mut passwords = Vec::new();
    for (name, value) in std::env::vars_os() {
        let name = text_of(name);
        let value = text_of(value);
        if is_named_like_a_secret(&name) {
            if stands_out(&value) && !is_place(&value) {
                found.push((name, value));
            }
            continue;
        }
        for place in passwords_in(&value) {
            if stands_out(&value[place.clone()]) {
                passwords.push((format!("{name}_PASSWORD"), value[place].to_owned()));
            }
        }
    }
    for name in names {
        if let Some(value) = std::env::var_os(name) {
            found.push((name.clone(), text_of(value)));
        }
    }
    let mut secrets = Secrets::from_iter(found);
    for (name, password) in passwords {
        secrets.add(&name, &password);
    }
    secrets
}

/// The variables whose placeholders stand in a record, each with a trace of the value that it had.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Veil(BTreeMap<String, String>);

fn change_texts(value: &mut Value, change: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| change_texts(item, change)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|field| change_texts(field, change)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// Has each command that knows its veiled form take that form, which covers a value of any length.
fn veil_commands(value: &mut Value) {
    match value {
        Value::Object(fields) => match fields.remove("veiled").filter(Value::is_object) {
            Some(veiled) => *value = veiled,
            None => fields.values_mut().for_each(veil_commands),
        },
        Value::Array(items) => items.iter_mut().for_each(veil_commands),
        _ => {}
    }
}

/// Gives each command that has been unveiled the form that it had before, so that it can be covered again.
fn remember_veiled_commands(unveiled: &mut Value, covered: &Value) {
    if unveiled == covered {
        return;
    }
    match unveiled {
        Value::Object(fields) if fields.contains_key("veiled") => {
            fields["veiled"] = covered.clone()
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                remember_veiled_commands(field, &covered[name]);
            }
        }
        Value::Array(items) => {
            for (position, item) in items.iter_mut().enumerate() {
                remember_veiled_commands(item, &covered[position]);
            }
        }
        _ => {}
    }
}

impl Veil {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// Notes the variables whose placeholders stand in this text.
    pub fn note(&mut self, text: &str, secrets: &Secrets) {
        for (name, value) in secrets.named_in(text).iter() {
            self.0
                .entry(name.clone())
                .or_insert_with(|| trace_of_variable(name, value));
        }
    }

    /// The record with a placeholder for each secret, of which this veil takes note.
    pub fn cover<Record: Serialize + DeserializeOwned>(
        &mut self,
        record: &Record,
        secrets: &Secrets,
    ) -> Result<Record> {
        let mut value = serde_json::to_value(record)?;
        veil_commands(&mut value);
        change_texts(&mut value, &|text| secrets.veil(text).into_owned());
        self.note(&value.to_string(), secrets);
        Ok(Record::deserialize(value)?)
    }

    /// The values of its variables. Another value would lead an undo to another place, so that is refused.
    pub fn values(&self, known: &Secrets) -> Result<Secrets> {
        let mut known = known.clone();
        known.extend(&secrets_in_environment(
            self.names().filter(|name| known.get(name).is_none()),
        ));
        let mut values = Vec::new();
        for (name, trace) in &self.0 {
            let advice = || {
                format!(
                    "the bundle does not keep the variable {name}. Set it as it was for the run"
                )
            };
            let value = known.get(name).with_context(advice)?;
            if trace_of_variable(name, value) != *trace {
                bail!(advice());
            }
            values.push((name.clone(), value.to_owned()));
        }
        Ok(Secrets::from_iter(values))
    }
}

/// The record with these values in place of their placeholders.
pub fn unveiled<Record: Serialize + DeserializeOwned>(
    record: &Record,
    values: &Secrets,
) -> Result<Record> {
    let covered = serde_json::to_value(record)?;
    let mut value = covered.clone();
    change_texts(&mut value, &|text| values.unveil(text).into_owned());
    remember_veiled_commands(&mut value, &covered);
    Ok(Record::deserialize(value)?)
}
