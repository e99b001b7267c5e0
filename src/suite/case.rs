//! A case, with what it takes over from its stage and from the top of the suite.

use std::time::Duration;

use indexmap::IndexSet;

use super::error::{Mistake, NameKind, Parsed, SuiteError};
use super::gate::read_limit;
use super::harness::read_harness;
use super::measures::{read_checks, read_metric_name, read_metrics};
use super::metric_names::{known_metrics, unknown_metric};
use super::node::{Node, Table, unknown_name};
use super::patterns::read_better;
use super::reader::{Place, Reader};
use super::runs::{read_params, read_runs, sides_of};
use super::settings::read_settings;
use crate::model::{
    COLD_OR_WARM, Case, Counts, DUET_CPU, LayoutWish, Limit, MOST_ROUNDS, MOST_WORKERS,
    Placeholder, Run, RunSettings, Step, Suggestion, Tool, WALL, WORKERS, value_text,
};

const COUNTED_THINGS: [(&str, Counts); 3] = [
    ("items", Counts::Items),
    ("threads", Counts::Threads),
    ("nothing", Counts::Nothing),
];

/// What holds for each case of a stage, unless the case says otherwise.
pub struct CaseDefaults<'a> {
    pub rounds: Option<u32>,
    pub max_rounds: Option<u32>,
    pub patience: Option<Duration>,
    pub warmup: u32,
    pub settings: &'a RunSettings,
    pub tools: &'a [Tool],
    /// For the cases without a harness, as one that times itself cannot share a CPU.
    pub duet: bool,
    /// The cases stand at the top of the suite.
    pub is_at_top: bool,
}

/// The key `layouts`, which a case and the whole suite may have.
pub fn read_layouts(table: &Table) -> Parsed<Option<LayoutWish>> {
    table.optional("layouts", |node| {
        node.accept(value_text(&node.plain()?).parse::<LayoutWish>())
    })
}

pub fn read_case(reader: &Reader, table: &Table, defaults: &CaseDefaults) -> Parsed<Case> {
    let params = read_params(reader, table)?;
    let param_names: Vec<String> = params.keys().cloned().collect();
    let sides = sides_of(table, defaults.tools, defaults.is_at_top)?;
    let runs = read_runs(
        reader,
        table,
        &sides,
        defaults.settings,
        defaults.tools,
        &params,
    )?;
    let metrics = read_metrics(reader, table, &runs)?;
    let known = known_metrics(&runs, &metrics);
    let harness = table.optional("harness", read_harness)?;
    let duet = table
        .optional("duet", Node::boolean)?
        .unwrap_or(defaults.duet && harness.is_none());
    let mut judge = read_judged(table, &known, harness.is_some(), duet)?;
    judge_limited_metrics(table, &known, harness.is_some(), duet, &mut judge)?;

    let rounds_under = |key| reader.count(table, key, 1..=MOST_ROUNDS);
    let case = Case {
        id: table.require("id")?.owned_text()?,
        title: table.text("title")?.unwrap_or_default(),
        category: table.text("category")?,
        compare_by: table.optional("compare_by", |node| {
            node.reference(NameKind::Parameter, &param_names)
        })?,
        counts: read_counts(table, &param_names, &runs)?,
        judge,
        harness,
        better: read_better(table)?,
        why: table.flag("why")?,
        layouts: read_layouts(table)?,
        beside: table.optional("beside", |node| read_metric_name(node, &known))?,
        rounds: rounds_under("rounds")?.or(defaults.rounds),
        max_rounds: rounds_under("max_rounds")?.or(defaults.max_rounds),
        patience: reader.duration(table, "patience")?.or(defaults.patience),
        warmup: reader
            .count(table, "warmup", 0..=MOST_ROUNDS)?
            .unwrap_or(defaults.warmup),
        cold_rounds: rounds_under("cold_rounds")?,
        workers: reader.count(table, "workers", 1..=MOST_WORKERS)?,
        duet,
        estimate: reader.duration(table, "estimate")?,
        setup: on_each(&sides, reader.steps(table, "setup", Place::Run)?),
        cleanup: on_each(&sides, reader.steps(table, "cleanup", Place::Run)?),
        checks: read_checks(reader, table, &known)?,
        settings: defaults
            .settings
            .clone()
            .under(&read_settings(reader, table)?),
        params,
        metrics,
        runs,
    };

    if let (Some(least), Some(most)) = (case.rounds, case.max_rounds)
        && least > most
    {
        let case = case.id;
        return table.fail(Mistake::RoundsAboveMost { case, least, most });
    }
    for run in &case.runs {
        check_params(reader, table, &case, run)?;
    }
    Ok(case)
}

/// The metrics that are to have a verdict, each once, with the primary one first.
fn read_judged(
    case: &Table,
    known: &[String],
    has_harness: bool,
    has_duets: bool,
) -> Parsed<Vec<String>> {
    let read_one = |node: Node| {
        let name = node.owned_text()?;
        // Only a run tells the metrics of a harness's results.
        if has_harness || (has_duets && name == DUET_CPU) {
            return Ok(name);
        }
        read_metric_name(node, known)
    };
    let primary = case.optional("primary", |node| read_metric_name(node, known))?;
    let others = case.list("judge", read_one)?;

    let distinct: IndexSet<String> = primary.into_iter().chain(others).collect();
    Ok(distinct.into_iter().collect())
}

/// Has the steps of a case that is the same on all sides run in the copy of each.
fn on_each(sides: &[String], mut steps: Vec<Step>) -> Vec<Step> {
    for step in steps.iter_mut().filter(|step| step.tools.is_empty()) {
        step.tools = sides.to_vec();
    }
    steps
}

/// Adds the metrics of the whole run that have a limit to those that are judged. Any other key is about results.
fn judge_limited_metrics(
    case: &Table,
    known: &[String],
    has_harness: bool,
    has_duets: bool,
    judge: &mut Vec<String>,
) -> Parsed<()> {
    for entry in case.entries("limits")? {
        let name = entry.name.to_owned();
        if !known.contains(&name) {
            let may_come_later = has_harness || (has_duets && name == DUET_CPU);
            if may_come_later {
                continue;
            }
            return entry.fail(Mistake::LimitOnNothing(unknown_metric(&name, known)));
        }

        if judge.is_empty() && !has_harness {
            judge.push(WALL.to_owned());
        }
        if read_limit(&entry)? != Limit::Off && !judge.contains(&name) {
            judge.push(name);
        }
    }
    Ok(())
}

/// What the case says that its parameters count, and those of its runs.
fn read_counts(case: &Table, names: &[String], runs: &[Run]) -> Parsed<Vec<(String, Counts)>> {
    let of_runs = runs.iter().flat_map(|run| run.params.keys());
    let known: IndexSet<&str> = names.iter().chain(of_runs).map(String::as_str).collect();

    let mut counts = Vec::new();
    for entry in case.entries("counts")? {
        if !known.contains(entry.name) {
            return entry.fail(unknown_name(NameKind::Parameter, entry.name, known));
        }
        counts.push((entry.name.to_owned(), entry.value.choice(&COUNTED_THINGS)?));
    }
    Ok(counts)
}

/// The parameters that have a value in the cells of one run.
fn parameters_of<'a>(case: &'a Case, run: &'a Run) -> Vec<&'a str> {
    let declared = case.params.keys().chain(run.params.keys());
    let mut names: Vec<&str> = declared.map(String::as_str).collect();
    if case.cold_rounds.is_some() {
        names.push(COLD_OR_WARM);
    }
    if case.workers.is_some() {
        names.push(WORKERS);
    }
    names
}

/// Every `{{param.NAME}}` that reaches a run must have a value there.
fn check_params(reader: &Reader, table: &Table, case: &Case, run: &Run) -> Parsed<()> {
    let known = parameters_of(case, run);
    for placeholder in case.placeholders(run) {
        if let Placeholder::Param(name) = placeholder
            && !known.contains(&name.as_str())
        {
            let seen = reader.seen.borrow();
            let span = seen.params.get(name).unwrap_or(&table.span);
            let mistake = Mistake::ParameterNotOfCase {
                name: name.clone(),
                case: case.id.clone(),
                advice: Suggestion::of(name, known),
            };
            return Err(SuiteError::at(span.clone(), mistake));
        }
    }
    Ok(())
}
