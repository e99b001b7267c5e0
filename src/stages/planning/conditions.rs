//! What surrounds a cell's timed command. Where two sides differ in it, a gap may not be the tools'
//! own.

use std::collections::{BTreeMap, BTreeSet};

use super::source::CellSource;
use crate::meters;
use crate::model::{Placeholder, Role, Sink};

/// The conditions of a cell, by the keys of the suite. What each side has its own of by nature,
/// such as `{{bin}}`, is left as it is written.
pub fn of(source: CellSource) -> BTreeMap<String, String> {
    let settings = source.settings;
    let mut conditions: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    let mut add = |key, text: String| conditions.entry(key).or_default().push(text);

    for (role, step) in source.steps_around() {
        let key = if role == Role::Probe {
            "metric"
        } else {
            role.into()
        };
        add(key, step.command.source());
        for (name, value) in source.params {
            if step.command.uses(&Placeholder::Param(name.clone())) {
                add(key, format!("{name}={value}"));
            }
        }
    }

    // The order in which the variables are written makes no difference to a run.
    let variables: BTreeSet<String> = settings
        .env
        .iter()
        .map(|(name, value)| format!("{name}={}", value.source()))
        .collect();
    for variable in variables {
        add("env", variable);
    }
    for name in settings.unset_env.iter().flatten() {
        add("unset_env", name.clone());
    }

    if let Some(cwd) = &settings.cwd {
        add("cwd", cwd.source());
    }
    if let Some(file) = &settings.input {
        add("input", file.source());
    }
    if let Some(sink) = settings.sink
        && sink != Sink::Pipe
    {
        add("sink", sink.to_string());
    }
    for (meter, _) in meters::in_use(settings) {
        if meter.may_move_figures {
            add(meter.key, "on".to_owned());
        }
    }

    conditions
        .into_iter()
        .map(|(key, texts)| (key.to_owned(), texts.join("; ")))
        .collect()
}
