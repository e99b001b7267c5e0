//! Everything that shapes the numbers, by name, so that a resumed run can say what has changed.
//!
//! Bundles store these names and texts, so their wording is part of the format.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};

use super::resolver::Resolver;
use super::revisions::revision_key;
use super::source::CellSource;
use crate::meters;
use crate::model::{
    Agree, CellId, CellKey, CheckTest, Extractor, MetricSource, OkCodes, Plan, PlannedTool,
    RunSettings, Sink, Step, Stream, Tolerance, at_most, clip, is_named_like_a_secret, params_text,
    sha256_of, text_of, trace_of_variable, value_text,
};

const CELLS: &str = "the list of cells";

pub fn binary_key(tool: &str) -> String {
    format!("the binary of {tool}")
}

fn variable_key(name: &str) -> String {
    format!("the variable {name}")
}

/// A revision is known by its source, as two builds of that may differ.
pub fn fixed_hash(tool: &PlannedTool) -> Option<String> {
    tool.sha256.clone().filter(|_| tool.revision.is_none())
}

/// `role: command` for each step.
fn steps<'a>(
    role: &'a str,
    steps: impl IntoIterator<Item = &'a Step>,
) -> impl Iterator<Item = String> {
    steps
        .into_iter()
        .map(move |step| format!("{role}: {}", step.command.source()))
}

fn joined(parts: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(parts).join("; ")
}

fn found(extractor: &Extractor) -> String {
    let place = if extractor.from == Stream::Stderr {
        " in stderr"
    } else {
        ""
    };
    format!("{}{place}", extractor.pattern.source())
}

/// What decides whether a run's output counts.
fn judging(settings: &RunSettings) -> impl Iterator<Item = String> {
    let parts = [
        settings
            .agree
            .filter(|agree| *agree != Agree::None)
            .map(|agree| format!("agree by {agree}")),
        settings.tolerance.map(|tolerance| match tolerance {
            Tolerance::Rows(rows) => format!("within {rows} rows"),
            Tolerance::Share(share) => format!("within a share of {share}"),
        }),
        settings
            .header_lines
            .map(|lines| format!("{lines} header lines")),
        settings
            .output_file
            .as_ref()
            .map(|file| format!("output in {}", file.source())),
        settings
            .fail_when
            .as_ref()
            .map(|symptom| format!("fails on {}", found(&symptom.extractor))),
        settings
            .unsupported_when
            .as_ref()
            .map(|symptom| format!("unsupported on {}", found(&symptom.extractor))),
        (settings.leaves_processes == Some(true)).then(|| "leaves processes".to_owned()),
        (settings.output_optional == Some(true)).then(|| "no file is no rows".to_owned()),
    ];
    parts.into_iter().flatten()
}

fn metric_text(source: &MetricSource) -> String {
    match source {
        MetricSource::Output(extractor) => found(extractor),
        MetricSource::Command {
            step,
            extractor,
            before_run,
        } => {
            format!(
                "{} of {}{}",
                found(extractor),
                step.command.source(),
                if *before_run { " beforehand" } else { "" }
            )
        }
        MetricSource::Formula(formula) => formula.source().to_owned(),
    }
}

/// How a cell is measured, beyond its command. Two bundles compare only where this is the same.
pub fn method(source: CellSource) -> String {
    let settings = source.settings;
    let sink = match settings.sink {
        None | Some(Sink::Pipe) => "stdout to a pipe",
        Some(Sink::File) => "stdout to a file",
        Some(Sink::Null) => "stdout discarded",
        Some(Sink::Inherit) => "output shown",
    };
    let mut parts = vec![sink.to_owned()];
    parts.extend(
        settings
            .sink_file
            .iter()
            .map(|file| format!("named {}", file.source())),
    );
    parts.extend(
        settings
            .input
            .iter()
            .map(|file| format!("stdin from {}", file.source())),
    );
    parts.extend(
        source
            .steps_before()
            .flat_map(|(role, step)| steps(role.into(), [step])),
    );
    parts.extend(
        settings
            .env
            .iter()
            .map(|(name, value)| format!("{name}={}", value.source())),
    );
    parts.extend(
        settings
            .cwd
            .iter()
            .map(|cwd| format!("in {}", cwd.source())),
    );
    let primary = source.resolver.plan.group_of(source.cell).baseline_metric();
    let primary = source
        .case
        .metrics
        .iter()
        .filter(|metric| metric.info.name == primary.name);
    parts.extend(
        primary.map(|metric| format!("{}: {}", metric.info.name, metric_text(&metric.source))),
    );
    parts.extend(
        source
            .case
            .harness
            .iter()
            .map(|harness| format!("harness: {}", harness.source())),
    );
    joined(parts)
}

fn run_text(source: CellSource) -> String {
    let CellSource { case, settings, .. } = source;
    let mut parts = vec![source.run.command.source(), method(source)];
    parts.extend(
        source
            .run
            .combined
            .iter()
            .map(|command| format!("combined: {}", command.source())),
    );
    let group = source.resolver.plan.group_of(source.cell);
    parts.push(format!(
        "{} after {} warm-ups",
        group.primary.name, case.warmup
    ));
    let has_choice = case.judge.len() > 1 || (case.harness.is_some() && !case.judge.is_empty());
    parts.extend(has_choice.then(|| format!("judged on {}", case.judge.join(", "))));
    parts.extend(
        case.gauges()
            .into_iter()
            .map(|gauge| gauge.name().to_owned()),
    );
    parts
        .extend(steps("setup", &case.setup).chain(steps("after", settings.after.iter().flatten())));
    parts.extend(
        settings
            .unset_env
            .iter()
            .flatten()
            .map(|name| format!("without {name}")),
    );
    parts.extend(settings.ok_codes.iter().map(|codes| match codes {
        OkCodes::Any => "any exit code".to_owned(),
        OkCodes::Only(codes) => format!("exit codes {}", serde_json::json!(codes)),
    }));
    parts.extend(case.duet.then(|| "with duets".to_owned()));
    parts.extend(judging(settings));
    parts.extend(meters::metrics_of(settings).map(|metric| metric.name));
    parts.extend(
        case.metrics
            .iter()
            .map(|metric| format!("{}: {}", metric.info.name, metric_text(&metric.source))),
    );
    parts.extend(case.checks.iter().map(|check| match &check.test {
        CheckTest::Command(step) => format!("check: {}", step.command.source()),
        CheckTest::Assert(formula) => format!("check: {}", formula.source()),
        CheckTest::Output(extractor) => format!("check: {}", found(extractor)),
    }));
    joined(parts)
}

/// Unlike its label, it does not change with the members of a combined target.
fn cell_text(plan: &Plan, cell: CellId) -> String {
    let CellKey {
        stage,
        benchmark_id,
        tool,
        parameters,
        ..
    } = plan.key(cell);
    let target = plan.group_of(cell).target.0;
    let group = plan.cells[cell].group.0;
    format!(
        "{stage} / {benchmark_id} / {tool} / {target} / {} in {group}",
        params_text(&parameters)
    )
}

pub fn of(resolver: &Resolver) -> BTreeMap<String, String> {
    let Resolver { suite, plan, .. } = resolver;
    let mut identity = BTreeMap::from([(
        "the folder of the commands".to_owned(),
        text_of(&resolver.folder),
    )]);
    identity.extend(
        plan.vars
            .iter()
            .map(|(name, value)| (format!("the var {name}"), value_text(value))),
    );
    for name in &suite.env_names {
        let trace = resolver
            .variables
            .get(name)
            .map(|value| trace_of_variable(name, value));
        identity.insert(variable_key(name), trace.unwrap_or_default());
    }
    for (id, target) in plan
        .targets
        .iter_enumerated()
        .filter(|(_, target)| !target.combined)
    {
        let paths = target
            .paths
            .iter()
            .map(|path| path.replace(&plan.workspace, "<workspace>"));
        let setup = steps(
            "setup",
            resolver
                .declared_target(id)
                .into_iter()
                .flat_map(|target| &target.setup),
        );
        identity.insert(
            format!("the target {}", target.id),
            joined(paths.chain(setup)),
        );
    }
    for (tool, planned) in suite.tools.iter().zip(&plan.tools) {
        let service = tool
            .service
            .iter()
            .flat_map(|service| service.setup.iter().chain([&service.start]));
        let making = steps("build", &tool.build).chain(steps("service", service));
        let download = tool
            .download
            .iter()
            .map(|download| format!("download: {}", download.sha256));
        let exclusive = tool
            .service
            .iter()
            .filter(|service| service.exclusive)
            .map(|_| "exclusive".to_owned());
        identity.insert(
            format!("the tool {}", tool.id),
            joined(making.chain(download).chain(exclusive)),
        );
        identity.extend(fixed_hash(planned).map(|hash| (binary_key(&tool.id), hash)));
        identity.extend(
            planned
                .revision
                .as_ref()
                .map(|revision| (revision_key(&tool.id), revision.version())),
        );
    }
    for stage in &suite.stages {
        let needs = stage
            .needs
            .iter()
            .map(|needed| format!("needs {}", suite.stages[*needed].id));
        let parts = steps("setup", &stage.setup)
            .chain(needs)
            .chain(stage.isolated.then(|| "isolated".to_owned()));
        let parts = parts.chain(stage.bisect.then(|| "bisects".to_owned()));
        identity.insert(format!("the stage {}", stage.id), joined(parts));
    }
    for source in plan.cells.keys().map(|cell| CellSource::of(resolver, cell)) {
        let own = params_text(source.run.params.iter().chain(&source.run.only_where));
        let name = format!(
            "{} / {} / {} {own}",
            plan.stage_of(source.cell).id,
            source.case.id,
            source.run.tool
        );
        identity
            .entry(name.trim_end().to_owned())
            .or_insert_with(|| run_text(source));
    }
    let keys = plan.cells.keys().map(|cell| cell_text(plan, cell));
    let order = suite
        .stages
        .iter()
        .map(|stage| stage.id.clone())
        .chain(plan.tools.iter().map(|tool| tool.id.clone()));
    identity.insert(CELLS.to_owned(), sha256_of(joined(order.chain(keys))));
    identity
}

/// A tool that is yet to be made or fetched again is taken to be the same, until that shows otherwise.
pub fn keep_binaries(plan: &mut Plan, earlier: &Plan) {
    let is_awaited = |tool: &PlannedTool| {
        tool.availability.is_pending() || (tool.path.is_some() && tool.sha256.is_none())
    };
    for tool in plan.tools.iter_mut().filter(|tool| is_awaited(tool)) {
        if let Some(old) = earlier.tools.iter().find(|old| old.id == tool.id) {
            tool.sha256.clone_from(&old.sha256);
            tool.version.clone_from(&old.version);
        }
    }
}

/// The first part in which two texts differ.
fn change(old: &str, new: &str) -> String {
    let parts = |text| str::split(text, "; ").chain([""]);
    let (old, new) = parts(old)
        .zip(parts(new))
        .find(|(old, new)| old != new)
        .unwrap_or((old, new));
    format!("was `{}`, and is now `{}`", clip(old, 70), clip(new, 70))
}

/// How a variable differs from what it was. A bundle of an earlier release has the plain hash of every one.
fn change_of_variable(name: &str, old: &str, resolver: &Resolver) -> Option<String> {
    let advice = "The bundle does not keep its value, so set it as it was";
    match resolver.variables.get(name) {
        None if old.is_empty() => None,
        None => Some(format!("the variable {name} is not set. {advice}")),
        Some(_) if old.is_empty() => Some(format!("the variable {name} was not set")),
        Some(value)
            if is_named_like_a_secret(name)
                || [trace_of_variable(name, value), sha256_of(value)].contains(&old.to_owned()) =>
        {
            None
        }
        Some(_) => Some(format!("the variable {name} has another value. {advice}")),
    }
}

pub fn refuse_changes(earlier: &Plan, resolver: &Resolver) -> Result<()> {
    let plan = &resolver.plan;
    let variables = BTreeMap::from_iter(
        resolver
            .suite
            .env_names
            .iter()
            .map(|name| (variable_key(name), name)),
    );
    // A tool that had no binary then has no rounds that a new one could spoil.
    let had_none = |name: &String| {
        earlier
            .tools
            .iter()
            .any(|tool| binary_key(&tool.id) == *name)
    };
    let difference = |name: &String| match (earlier.identity.get(name), plan.identity.get(name)) {
        (old, new) if old == new => None,
        (Some(old), _) if variables.contains_key(name) => {
            change_of_variable(variables[name], old, resolver)
        }
        // The journal has it without its secrets.
        (Some(old), Some(new)) if *old == resolver.secrets.scrub(new) => None,
        _ if name == CELLS => Some(format!(
            "{CELLS} differs: its stages, cases, parameters, targets or tools"
        )),
        (Some(old), Some(new)) => Some(format!(
            "{name} {}",
            change(old, &resolver.secrets.scrub(new))
        )),
        (None, _) if had_none(name) => None,
        (None, _) => Some(format!("{name} is new")),
        (_, None) => Some(format!("{name} is gone")),
    };
    let names = BTreeSet::from_iter(earlier.identity.keys().chain(plan.identity.keys()));
    let differences = at_most(12, names.into_iter().filter_map(difference), |more| {
        format!("and {more} more")
    });
    if !differences.is_empty() {
        bail!(
            "this is not the plan that the bundle began with, so its rounds would not compare:\n  {}\n\
             Undo the change, choose a new --bundle, or start over with --force.",
            differences.join("\n  ")
        );
    }
    Ok(())
}
