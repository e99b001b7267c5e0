//! How a suite file differs from an earlier version of itself, apart from its comments and its layout.

use indexmap::IndexSet;
use toml::{Table, Value};

use crate::model::{KeyValue, SuiteChange};

/// The keys whose values are short, hold no secret, and decide what passes.
const KEYS_OF_GATE: [&str; 18] = [
    "max_slowdown",
    "limits",
    "allow",
    "undecided",
    "until_decided",
    "margin",
    "confidence",
    "max_time",
    "max_rounds",
    "rounds",
    "warmup",
    "judge",
    "primary",
    "better",
    "ok_codes",
    "layouts",
    "duet",
    "agree",
];

/// Both texts are suites that can be read.
pub fn changes(before: &str, after: &str) -> Vec<SuiteChange> {
    let [mut before, mut after] =
        [before, after].map(|text| text.parse::<Table>().unwrap_or_default());
    let [old_cases, new_cases] = [&mut before, &mut after].map(take_cases);

    let mut changes = changed_keys(None, &before, &after);
    for (id, old) in &old_cases {
        match new_cases.iter().find(|(new_id, _)| new_id == id) {
            Some((_, new)) => changes.extend(changed_keys(Some(id), old, new)),
            None => changes.push(SuiteChange::RemovedCase { id: id.clone() }),
        }
    }
    for (id, _) in new_cases {
        if old_cases.iter().all(|(old_id, _)| *old_id != id) {
            changes.push(SuiteChange::AddedCase { id });
        }
    }
    changes
}

/// Takes the cases from the top of a suite, each with its id. One may stand in place of a list.
pub fn take_cases(suite: &mut Table) -> Vec<(String, Table)> {
    let values = match suite.remove("case") {
        Some(Value::Array(values)) => values,
        other => Vec::from_iter(other),
    };

    let mut cases = Vec::new();
    for value in values {
        if let Value::Table(case) = value {
            let id = case.get("id").and_then(Value::as_str).unwrap_or_default();
            cases.push((id.to_owned(), case));
        }
    }
    cases
}

fn changed_keys(case: Option<&String>, before: &Table, after: &Table) -> Vec<SuiteChange> {
    let keys: IndexSet<&String> = before.keys().chain(after.keys()).collect();
    let changed = keys
        .into_iter()
        .filter(|key| before.get(*key) != after.get(*key));
    changed
        .map(|key| SuiteChange::Key {
            case: case.cloned(),
            key: key.clone(),
            before: value_under(key, before),
            after: value_under(key, after),
        })
        .collect()
}

fn value_under(key: &str, table: &Table) -> KeyValue {
    match table.get(key) {
        None => KeyValue::Absent,
        Some(value) if KEYS_OF_GATE.contains(&key) => KeyValue::Shown(value.to_string()),
        Some(_) => KeyValue::Withheld,
    }
}
