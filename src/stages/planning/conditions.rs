//! What surrounds a cell's timed command. Where two sides differ in it, a gap may not be the tools' own.

use std::collections::BTreeMap;

use super::Blueprint;
use crate::model::plan::CellId;
use crate::model::suite::{CheckTest, MetricSource, Sink, Step};
use crate::model::template::Placeholder;

impl Blueprint {
    /// By the keys of the suite. What each side has its own of by nature, such as `{{bin}}`, is left as it is written.
    pub(super) fn conditions(&self, cell: CellId) -> BTreeMap<String, String> {
        let source = self.source(&self.suite, cell);
        let (settings, tool, params) = (&source.run.settings, &source.run.tool, &self.plan.cells[cell].params);
        let mut steps: Vec<(&str, &Step)> = self.steps_before(&self.suite, cell);
        steps.extend(settings.after.iter().flatten().filter(|step| step.is_for(tool)).map(|step| ("after", step)));
        steps.extend(source.case.metrics.iter().filter_map(|metric| match &metric.source {
            MetricSource::Command { step, .. } if metric.filter.admits(tool, params) => Some(("metric", step)),
            _ => None,
        }));
        steps.extend(source.case.checks.iter().filter_map(|check| match &check.test {
            CheckTest::Command(step) if check.filter.admits(tool, params) => Some(("check", step)),
            _ => None,
        }));
        let mut parts = Vec::new();
        for (key, step) in steps {
            let used = params.iter().filter(|(name, _)| step.command.uses(&Placeholder::Param((*name).clone())));
            parts.push((key, step.command.source()));
            parts.extend(used.map(|(name, value)| (key, format!("{name}={value}"))));
        }
        let variables = settings.env.iter().map(|(name, value)| format!("{name}={}", value.source()));
        parts.extend(std::collections::BTreeSet::from_iter(variables).into_iter().map(|variable| ("env", variable)));
        parts.extend(settings.unset_env.iter().flatten().map(|name| ("unset_env", name.clone())));
        parts.extend(settings.cwd.iter().map(|cwd| ("cwd", cwd.source())));
        parts.extend(match settings.sink {
            None | Some(Sink::Pipe) => None,
            Some(Sink::File) => Some(("sink", "file".to_owned())),
            Some(Sink::Null) => Some(("sink", "null".to_owned())),
        });
        let meters = [
            ("volume_meter", settings.volume_meter.is_some()),
            ("tree_meter", settings.tree_meter.is_some()),
            ("trace2_meter", settings.trace2_meter == Some(true)),
        ];
        parts.extend(meters.into_iter().filter(|(_, is_on)| *is_on).map(|(key, _)| (key, "on".to_owned())));
        let mut conditions: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for (key, text) in parts {
            conditions.entry(key.to_owned()).or_default().push(text);
        }
        conditions.into_iter().map(|(key, texts)| (key, texts.join("; "))).collect()
    }
}
