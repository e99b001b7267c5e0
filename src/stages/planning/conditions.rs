//! What surrounds a cell's timed command. Where two sides differ in it, a gap may not be the tools' own.

use std::collections::{BTreeMap, BTreeSet};

use super::source::CellSource;
use crate::meters;
use crate::model::{Placeholder, Role, Sink};

/// By the keys of the suite. What each side has its own of by nature, such as `{{bin}}`, is left as it is written.
pub fn of(source: CellSource) -> BTreeMap<String, String> {
    let settings = source.settings;
    let mut conditions: BTreeMap<String, Vec<String>> = BTreeMap::new();
    let mut add =
        |key: &str, text: String| conditions.entry(key.to_owned()).or_default().push(text);
    for (role, step) in source.steps_around() {
        let key = if role == Role::Probe {
            "metric"
        } else {
            role.into()
        };
        add(key, step.command.source());
        let used = source
            .params
            .iter()
            .filter(|(name, _)| step.command.uses(&Placeholder::Param((*name).clone())));
        used.for_each(|(name, value)| add(key, format!("{name}={value}")));
    }
    let variables = settings
        .env
        .iter()
        .map(|(name, value)| format!("{name}={}", value.source()));
    BTreeSet::from_iter(variables)
        .into_iter()
        .for_each(|variable| add("env", variable));
    settings
        .unset_env
        .iter()
        .flatten()
        .for_each(|name| add("unset_env", name.clone()));
    settings.cwd.iter().for_each(|cwd| add("cwd", cwd.source()));
    settings
        .input
        .iter()
        .for_each(|file| add("input", file.source()));
    settings
        .sink
        .into_iter()
        .filter(|sink| *sink != Sink::Pipe)
        .for_each(|sink| add("sink", sink.to_string()));
    for (meter, _) in meters::in_use(settings).filter(|(meter, _)| meter.may_move_figures) {
        add(meter.key, "on".to_owned());
    }
    conditions
        .into_iter()
        .map(|(key, texts)| (key, texts.join("; ")))
        .collect()
}
