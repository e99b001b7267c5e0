//! Everything that shapes the numbers, by name, so that a resumed run can say what has changed.
//!
//! Bundles store these names and texts, so their wording is part of the format.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};

use super::Blueprint;
use crate::host::digest;
use crate::model::os_text::text_of;
use crate::model::plan::{CellId, Plan, params_text};
use crate::model::suite::{
    Agree, CheckTest, Extractor, MetricSource, OkCodes, RunSettings, Sink, Step, Stream, Tolerance, value_text,
};
use crate::model::template::Placeholder;
use crate::model::text::clip;

const CELLS: &str = "the list of cells";

pub fn binary_key(tool: &str) -> String {
    format!("the binary of {tool}")
}

/// `role: command` for each step.
fn steps<'a>(role: &'a str, steps: impl IntoIterator<Item = &'a Step>) -> impl Iterator<Item = String> {
    steps.into_iter().map(move |step| format!("{role}: {}", step.command.source()))
}

fn joined(parts: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(parts).join("; ")
}

fn found(extractor: &Extractor) -> String {
    let place = if extractor.from == Stream::Stderr { " in stderr" } else { "" };
    format!("{}{place}", extractor.pattern.source())
}

/// What decides whether a run's output counts.
fn judging(settings: &RunSettings) -> impl Iterator<Item = String> {
    let agree = settings.agree.and_then(|agree| match agree {
        Agree::None => None,
        Agree::Count => Some("agree by count"),
        Agree::Lines => Some("agree by lines"),
        Agree::Bytes => Some("agree by bytes"),
    });
    let parts = [
        agree.map(str::to_owned),
        settings.tolerance.map(|tolerance| match tolerance {
            Tolerance::Rows(rows) => format!("within {rows} rows"),
            Tolerance::Share(share) => format!("within a share of {share}"),
        }),
        settings.header_lines.map(|lines| format!("{lines} header lines")),
        settings.output_file.as_ref().map(|file| format!("output in {}", file.source())),
        settings.fail_when.as_ref().map(|symptom| format!("fails on {}", found(&symptom.extractor))),
        settings.unsupported_when.as_ref().map(|symptom| format!("unsupported on {}", found(&symptom.extractor))),
        (settings.leaves_processes == Some(true)).then(|| "leaves processes".to_owned()),
        (settings.output_optional == Some(true)).then(|| "no file is no rows".to_owned()),
    ];
    parts.into_iter().flatten()
}

fn metric_text(source: &MetricSource) -> String {
    match source {
        MetricSource::Output(extractor) => found(extractor),
        MetricSource::Command { step, extractor, before_run } => {
            format!("{} of {}{}", found(extractor), step.command.source(), if *before_run { " beforehand" } else { "" })
        }
        MetricSource::Formula(formula) => formula.source().to_owned(),
    }
}

impl Blueprint {
    /// How a cell is measured, beyond its command. Two bundles compare only where this is the same.
    pub(super) fn method(&self, cell: CellId) -> String {
        let source = self.source(&self.suite, cell);
        let settings = &source.run.settings;
        let sink = match settings.sink {
            None | Some(Sink::Pipe) => "stdout to a pipe",
            Some(Sink::File) => "stdout to a file",
            Some(Sink::Null) => "stdout discarded",
        };
        let mut parts = vec![sink.to_owned()];
        parts.extend(self.steps_before(&self.suite, cell).into_iter().flat_map(|(role, step)| steps(role, [step])));
        parts.extend(settings.env.iter().map(|(name, value)| format!("{name}={}", value.source())));
        parts.extend(settings.cwd.iter().map(|cwd| format!("in {}", cwd.source())));
        let primary = source.case.metrics.iter().filter(|metric| metric.name == source.case.primary);
        parts.extend(primary.map(|metric| format!("{}: {}", metric.name, metric_text(&metric.source))));
        joined(parts)
    }

    fn run_text(&self, cell: CellId) -> String {
        let source = self.source(&self.suite, cell);
        let (case, settings) = (source.case, &source.run.settings);
        let mut parts = vec![source.run.command.source(), self.method(cell)];
        parts.extend(source.run.combined.iter().map(|command| format!("combined: {}", command.source())));
        parts.push(format!("{} after {} warm-ups", case.primary, case.warmup));
        parts.extend(steps("setup", &case.setup).chain(steps("after", settings.after.iter().flatten())));
        parts.extend(settings.unset_env.iter().flatten().map(|name| format!("without {name}")));
        parts.extend(settings.ok_codes.iter().map(|codes| match codes {
            OkCodes::Any => "any exit code".to_owned(),
            OkCodes::Only(codes) => format!("exit codes {}", serde_json::json!(codes)),
        }));
        parts.extend(judging(settings));
        parts.extend(settings.metered().map(|(name, _)| name.to_owned()));
        parts.extend(case.metrics.iter().map(|metric| format!("{}: {}", metric.name, metric_text(&metric.source))));
        parts.extend(case.checks.iter().map(|check| match &check.test {
            CheckTest::Command(step) => format!("check: {}", step.command.source()),
            CheckTest::Assert(formula) => format!("check: {}", formula.source()),
            CheckTest::Output(extractor) => format!("check: {}", found(extractor)),
        }));
        joined(parts)
    }

    pub(super) fn identity(&self) -> BTreeMap<String, String> {
        let (suite, plan) = (&self.suite, &self.plan);
        let mut identity = BTreeMap::from([("the folder of the commands".to_owned(), text_of(&self.folder))]);
        identity.extend(plan.vars.iter().map(|(name, value)| (format!("the var {name}"), value_text(value))));
        for name in &suite.env_names {
            let value = self.common.get(&Placeholder::Env(name.clone())).map(|value| digest::of_bytes(value.concat()));
            identity.insert(format!("the variable {name}"), value.unwrap_or_default());
        }
        for (id, target) in plan.targets.iter().enumerate().filter(|(_, target)| !target.combined) {
            let paths = target.paths.iter().map(|path| path.replace(&plan.workspace, "<workspace>"));
            let setup = steps("setup", self.declared_target(suite, id).into_iter().flat_map(|target| &target.setup));
            identity.insert(format!("the target {}", target.id), joined(paths.chain(setup)));
        }
        for (tool, planned) in suite.tools.iter().zip(&plan.tools) {
            let service = tool.service.iter().flat_map(|service| service.setup.iter().chain([&service.start]));
            let making = steps("build", &tool.build).chain(steps("service", service));
            let download = tool.download.iter().map(|download| format!("download: {}", download.sha256));
            let exclusive = tool.service.iter().filter(|service| service.exclusive).map(|_| "exclusive".to_owned());
            identity.insert(format!("the tool {}", tool.id), joined(making.chain(download).chain(exclusive)));
            identity.extend(planned.sha256.clone().map(|hash| (binary_key(&tool.id), hash)));
        }
        for stage in &suite.stages {
            let needs = stage.needs.iter().map(|needed| format!("needs {}", suite.stages[*needed].id));
            let parts = steps("setup", &stage.setup).chain(needs).chain(stage.isolated.then(|| "isolated".to_owned()));
            identity.insert(format!("the stage {}", stage.id), joined(parts));
        }
        for cell in 0..plan.cells.len() {
            let run = self.source(suite, cell).run;
            let own = params_text(&run.params);
            let name = format!("{} / {} / {} {own}", plan.stage_of(cell).id, plan.group_of(cell).case, run.tool);
            identity.entry(name.trim_end().to_owned()).or_insert_with(|| self.run_text(cell));
        }
        let keys = (0..plan.cells.len()).map(|cell| format!("{} in {}", self.cell_key(cell), plan.cells[cell].group));
        let order =
            suite.stages.iter().map(|stage| stage.id.clone()).chain(plan.tools.iter().map(|tool| tool.id.clone()));
        identity.insert(CELLS.to_owned(), digest::of_bytes(joined(order.chain(keys))));
        identity
    }

    /// A tool that is yet to be built or fetched again is taken to be the same, until that shows otherwise.
    pub(super) fn keep_binaries(&mut self, earlier: &Plan) {
        for tool in self.plan.tools.iter_mut().filter(|tool| tool.availability.is_pending()) {
            if let Some(old) = earlier.tools.iter().find(|old| old.id == tool.id) {
                (tool.sha256, tool.version) = (old.sha256.clone(), old.version.clone());
            }
        }
    }
}

/// The first part in which two texts differ.
fn change(old: &str, new: &str) -> String {
    let parts = |text| str::split(text, "; ").chain([""]);
    let (old, new) = parts(old).zip(parts(new)).find(|(old, new)| old != new).unwrap_or((old, new));
    format!("was `{}`, and is now `{}`", clip(old, 70), clip(new, 70))
}

pub fn refuse_changes(earlier: &Plan, plan: &Plan) -> Result<()> {
    // A tool that had no binary then has no rounds that a new one could spoil.
    let had_none = |name: &String| earlier.tools.iter().any(|tool| binary_key(&tool.id) == *name);
    let difference = |name: &String| match (earlier.identity.get(name), plan.identity.get(name)) {
        (old, new) if old == new => None,
        _ if name == CELLS => Some(format!("{CELLS} differs: its stages, cases, parameters, targets or tools")),
        (Some(old), Some(new)) => Some(format!("{name} {}", change(old, new))),
        (None, _) if had_none(name) => None,
        (None, _) => Some(format!("{name} is new")),
        (_, None) => Some(format!("{name} is gone")),
    };
    let names = BTreeSet::from_iter(earlier.identity.keys().chain(plan.identity.keys()));
    let mut differences = Vec::from_iter(names.into_iter().filter_map(difference));
    if differences.len() > 12 {
        let more = differences.split_off(10).len();
        differences.push(format!("and {more} more"));
    }
    if !differences.is_empty() {
        bail!(
            "this is not the plan that the bundle began with, so its rounds would not compare:\n  {}\n\
             Undo the change, choose a new --bundle, or start over with --force.",
            differences.join("\n  ")
        );
    }
    Ok(())
}
