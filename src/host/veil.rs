//! Keeps secrets out of the records that a bundle holds, in such a way that they can be put back.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::secrets::secrets_in_environment;
use crate::model::{Secrets, trace_of_variable};

/// The field in which a command has its own form with placeholders.
const VEILED: &str = "veiled";

/// The variables whose placeholders stand in a record, each with a trace of the value that it had.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Veil(BTreeMap<String, String>);

/// A variable that a record needs is not set, or has another value than it had.
#[derive(Debug, thiserror::Error)]
#[error("the bundle does not keep the variable {name}. Set it as it was for the run")]
pub struct UnknownVariable {
    name: String,
}

/// Changes every text in a record, however deep it lies.
fn change_texts(value: &mut Value, change: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => {
            for item in items {
                change_texts(item, change);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                change_texts(field, change);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// Has each command that knows its veiled form take that form, which covers a value of any length.
fn veil_commands(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            if let Some(veiled @ Value::Object(_)) = fields.remove(VEILED) {
                *value = veiled;
                return;
            }
            for field in fields.values_mut() {
                veil_commands(field);
            }
        }
        Value::Array(items) => {
            for item in items {
                veil_commands(item);
            }
        }
        _ => {}
    }
}

/// Gives each command that has been unveiled the form that it had before, so that it can be covered
/// again.
fn remember_veiled_commands(unveiled: &mut Value, covered: &Value) {
    if unveiled == covered {
        return;
    }
    match unveiled {
        Value::Object(fields) if fields.contains_key(VEILED) => fields[VEILED] = covered.clone(),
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

    /// The values of its variables, from among the known ones or else from the environment.
    ///
    /// Another value than the one of the run would lead an undo to another place, so that is refused.
    pub fn values(&self, known: &Secrets) -> Result<Secrets, UnknownVariable> {
        let unknown_names = self.names().filter(|name| known.get(name).is_none());
        let mut available = known.clone();
        available.extend(&secrets_in_environment(unknown_names));

        let mut values = Vec::new();
        for (name, trace) in &self.0 {
            match available.get(name) {
                Some(value) if trace_of_variable(name, value) == *trace => {
                    values.push((name.clone(), value.to_owned()));
                }
                _ => return Err(UnknownVariable { name: name.clone() }),
            }
        }
        Ok(values.into_iter().collect())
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
