//! A `[[stage]]` and its cases, with the run settings cascaded down to each `run` table.

use std::collections::BTreeSet;
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};

use super::keys::{CASE, RUN};
use super::measures::{known_metrics, metric_name, read_checks, read_harness, read_metrics};
use super::node::{Node, Parsed, Table, problem, reference, unique_ids};
use super::reader::{Place, Reader};
use crate::model::{
    COLD_OR_WARM, Case, Columns, Counts, DUET_CPU, MOST_CELLS, MOST_ROUNDS, MOST_WORKERS,
    Placeholder, Run, RunSettings, Stage, StageFiles, Tool, Values, WORKERS, combinations,
    file_stem, suggestion,
};

type Parameters = IndexMap<String, Vec<serde_json::Value>>;

/// Files of the bundle that a stage's own may not replace.
const RESERVED_FILES: [&str; 1] = ["benchmarks.txt"];

pub fn read_stage(
    reader: &Reader,
    table: &Table,
    earlier: &[Stage],
    inherited: &RunSettings,
    tools: &[Tool],
) -> Parsed<Stage> {
    let id = table.require("id")?.text()?.to_owned();
    let need = |node: Node| {
        let name = node.text()?;
        let position = earlier.iter().position(|stage| stage.id == name);
        node.accept(position.map(Into::into).ok_or_else(|| {
            let advice = suggestion(name, earlier.iter().map(|stage| stage.id.as_str()));
            format!("`needs` names `{name}`, which is not an earlier stage. {advice}")
        }))
    };
    let settings = inherited.clone().under(&reader.settings(table)?);
    let case_tables = table.tables("case", &CASE)?;
    if unique_ids(&case_tables, "id")?.is_empty() {
        return table.fail(format!(
            "the stage `{id}` has no case. Add a [[stage.case]] with an `id` and a `run.TOOL`."
        ));
    }
    let rounds = reader.count(table, "rounds", 1..=MOST_ROUNDS)?;
    let warmup = reader.count(table, "warmup", 0..=MOST_ROUNDS)?.unwrap_or(0);
    let max_rounds = reader.count(table, "max_rounds", 1..=MOST_ROUNDS)?;
    let patience = table.optional("patience", |node| reader.duration(node))?;
    let defaults = CaseDefaults {
        rounds,
        max_rounds,
        patience,
        warmup,
        settings: &settings,
        tools,
    };
    Ok(Stage {
        title: table.text("title")?.unwrap_or_else(|| id.clone()),
        description: table.text("description")?.unwrap_or_default(),
        needs: table.list("needs", need)?,
        touches: reader.touches(table)?,
        cannot_restore: table.texts("cannot_restore")?,
        isolated: table.flag("isolated")?,
        requires: reader.steps(table, "requires", Place::Stage)?,
        setup: reader.steps(table, "setup", Place::Stage)?,
        cleanup: reader.steps(table, "cleanup", Place::Stage)?,
        reference: table.optional("reference", |node| {
            reference(node, "tool", &reader.tool_ids)
        })?,
        reference_only: table.flag("reference_only")?,
        combine: table.flag("combine")?,
        bisect: table.flag("bisect")?,
        estimate: table.optional("estimate", |node| reader.duration(node))?,
        files: read_files(table, &id, earlier)?,
        cases: case_tables
            .iter()
            .map(|table| read_case(reader, table, &defaults))
            .collect::<Parsed<_>>()?,
        settings,
        id,
    })
}

fn read_files(table: &Table, id: &str, earlier: &[Stage]) -> Parsed<StageFiles> {
    let is_taken = |name: &str| {
        let theirs = earlier
            .iter()
            .flat_map(|stage| [stage.files.csv.as_str(), stage.files.text.as_str()]);
        theirs
            .chain(RESERVED_FILES)
            .any(|taken| taken.eq_ignore_ascii_case(name))
    };
    let name = |key: &str, ending: &str| {
        match table.get(key) {
        None if is_taken(&format!("{}{ending}", file_stem(id))) => {
            Ok(format!("{}-{}{ending}", file_stem(id), earlier.len() + 1))
        }
        None => Ok(format!("{}{ending}", file_stem(id))),
        Some(node) => match node.text()? {
            name if file_stem(name) != name || !name.ends_with(ending) => node
                .fail(format!("this must be a plain file name of letters, digits and dashes that ends in `{ending}`")),
            name if is_taken(name) => {
                node.fail(format!("`{name}` is already a file of the bundle. Choose another name."))
            }
            name => Ok(name.to_owned()),
        },
    }
    };
    let layouts = [
        ("standard", Columns::Standard),
        ("uffs-summary", Columns::UffsSummary),
        ("uffs-full", Columns::UffsFull),
    ];
    Ok(StageFiles {
        csv: name("csv", ".csv")?,
        text: name("text", ".txt")?,
        json_per_target: table.text("json_per_target")?.map(|name| file_stem(&name)),
        columns: table
            .optional("columns", |node| node.choice(&layouts))?
            .unwrap_or_default(),
    })
}

struct CaseDefaults<'a> {
    rounds: Option<u32>,
    max_rounds: Option<u32>,
    patience: Option<Duration>,
    warmup: u32,
    settings: &'a RunSettings,
    tools: &'a [Tool],
}

fn read_case(reader: &Reader, table: &Table, defaults: &CaseDefaults) -> Parsed<Case> {
    let params = read_params(reader, table)?;
    let param_names: Vec<String> = params.keys().cloned().collect();
    let runs = read_runs(reader, table, defaults, &params)?;
    let metrics = read_metrics(reader, table, &runs)?;
    let known = known_metrics(&runs, &metrics);
    let metric = |key| table.optional(key, |node| metric_name(node, &known));
    let harness = table.optional("harness", read_harness)?;
    let duet = table.flag("duet")?;
    let judged = |node: Node| match node.text()? {
        // Only a run tells the metrics of a harness's results.
        name if harness.is_some() || (duet && name == DUET_CPU) => Ok(name.to_owned()),
        _ => metric_name(node, &known),
    };
    let judge = IndexSet::<_>::from_iter(
        metric("primary")?
            .into_iter()
            .chain(table.list("judge", judged)?),
    );
    let case = Case {
        id: table.require("id")?.text()?.to_owned(),
        title: table.text("title")?.unwrap_or_default(),
        category: table.text("category")?,
        compare_by: table.optional("compare_by", |node| {
            reference(node, "parameter", &param_names)
        })?,
        counts: read_counts(table, &param_names, &runs)?,
        judge: judge.into_iter().collect(),
        harness,
        why: table.flag("why")?,
        beside: metric("beside")?,
        rounds: reader
            .count(table, "rounds", 1..=MOST_ROUNDS)?
            .or(defaults.rounds),
        max_rounds: reader
            .count(table, "max_rounds", 1..=MOST_ROUNDS)?
            .or(defaults.max_rounds),
        patience: table
            .optional("patience", |node| reader.duration(node))?
            .or(defaults.patience),
        warmup: reader
            .count(table, "warmup", 0..=MOST_ROUNDS)?
            .unwrap_or(defaults.warmup),
        cold_rounds: reader.count(table, "cold_rounds", 1..=MOST_ROUNDS)?,
        workers: reader.count(table, "workers", 1..=MOST_WORKERS)?,
        duet,
        estimate: table.optional("estimate", |node| reader.duration(node))?,
        setup: reader.steps(table, "setup", Place::Run)?,
        cleanup: reader.steps(table, "cleanup", Place::Run)?,
        checks: read_checks(reader, table, &known)?,
        settings: defaults.settings.clone().under(&reader.settings(table)?),
        params,
        metrics,
        runs,
    };
    if let Some((least, most)) = case
        .rounds
        .zip(case.max_rounds)
        .filter(|(least, most)| least > most)
    {
        return table.fail(format!(
            "the case `{}` asks for {least} rounds, and for {most} at most. Lower the first.",
            case.id
        ));
    }
    check_params(reader, table, &case)?;
    Ok(case)
}

fn read_params(reader: &Reader, table: &Table) -> Parsed<Parameters> {
    let mut params = IndexMap::new();
    let mut combinations = 1_usize;
    for entry in table.optional("params", Node::entries)?.unwrap_or_default() {
        let values: Vec<_> = entry
            .value
            .items()
            .into_iter()
            .map(|node| reader.param_value(node))
            .collect::<Parsed<_>>()?;
        combinations = combinations.saturating_mul(values.len());
        if values.is_empty() {
            return entry.value.fail(format!(
                "the parameter `{}` has no values. List at least one.",
                entry.name
            ));
        }
        if combinations > MOST_CELLS {
            let message =
                format!("these parameters pass the limit of {MOST_CELLS} cells. Use fewer values.");
            return problem(entry.name_span, message);
        }
        if values
            .iter()
            .map(ToString::to_string)
            .collect::<BTreeSet<_>>()
            .len()
            < values.len()
        {
            return entry.value.fail(format!(
                "the parameter `{}` lists a value twice. List each once.",
                entry.name
            ));
        }
        params.insert(entry.name.to_owned(), values);
    }
    Ok(params)
}

fn read_counts(case: &Table, names: &[String], runs: &[Run]) -> Parsed<Vec<(String, Counts)>> {
    let kinds = [
        ("items", Counts::Items),
        ("threads", Counts::Threads),
        ("nothing", Counts::Nothing),
    ];
    let known = IndexSet::<_>::from_iter(
        names
            .iter()
            .chain(runs.iter().flat_map(|run| run.params.keys()))
            .map(String::as_str),
    );
    let mut counts = Vec::new();
    for entry in case.optional("counts", Node::entries)?.unwrap_or_default() {
        if !known.contains(entry.name) {
            return problem(
                entry.name_span,
                format!(
                    "unknown parameter `{}`. {}",
                    entry.name,
                    suggestion(entry.name, known)
                ),
            );
        }
        counts.push((entry.name.to_owned(), entry.value.choice(&kinds)?));
    }
    Ok(counts)
}

/// It must name values that the case has, or its command would never run.
fn read_where(reader: &Reader, run: &Table, params: &Parameters) -> Parsed<Values> {
    let wanted = reader.values(run, "where")?;
    match wanted.iter().find(|(name, value)| {
        params
            .get(*name)
            .is_none_or(|values| !values.contains(value))
    }) {
        Some((name, value)) => run.fail(format!(
            "`where` names {name} = {value}, which the case's `params` lack."
        )),
        None => Ok(wanted),
    }
}

/// Whether some cell would have both.
fn overlap(one: &Run, other: &Run) -> bool {
    let agrees = |(name, value)| {
        other
            .only_where
            .get(name)
            .is_none_or(|theirs| theirs == value)
    };
    one.tool == other.tool && one.params == other.params && one.only_where.iter().all(agrees)
}

fn read_runs(
    reader: &Reader,
    case: &Table,
    defaults: &CaseDefaults,
    params: &Parameters,
) -> Parsed<Vec<Run>> {
    let own = reader.settings(case)?;
    let mut runs: Vec<Run> = Vec::new();
    let commands = case.require("run")?;
    if commands.text().is_ok() {
        return commands.fail("`run` names a tool for each command. Write run.NAME = \"...\".");
    }
    for entry in commands.entries()? {
        let tool = defaults.tools.iter().filter(|tool| tool.id == entry.name);
        let settings = tool
            .fold(defaults.settings.clone(), |settings, tool| {
                settings.under(&tool.settings)
            })
            .under(&own);
        for node in entry.value.items() {
            let (tool, settings) = (entry.name.to_owned(), settings.clone());
            let mut variants = vec![Values::new()];
            let run = if node.is_table() {
                let table = node.table(&RUN)?;
                variants = combinations(&Vec::from_iter(read_params(reader, &table)?));
                Run {
                    tool,
                    command: reader.command_in(&table, Place::Run)?,
                    combined: table.optional("combined", |node| {
                        Ok(reader.step(node, Place::Run)?.command)
                    })?,
                    params: Values::new(),
                    only_where: read_where(reader, &table, params)?,
                    label: table.optional("label", |node| reader.template(node, Place::Run))?,
                    typed: table.optional("typed", |node| reader.template(node, Place::Run))?,
                    settings: settings.under(&reader.settings(&table)?),
                }
            } else {
                let command = reader.step(node, Place::Run)?.command;
                let [params, only_where] = Default::default();
                Run {
                    tool,
                    command,
                    combined: None,
                    params,
                    only_where,
                    label: None,
                    typed: None,
                    settings,
                }
            };
            let own = Vec::from_iter(variants.into_iter().map(|params| Run {
                params,
                ..run.clone()
            }));
            if runs.len() + own.len() > MOST_CELLS {
                return node.fail(format!(
                    "these parameters pass the limit of {MOST_CELLS} cells. Use fewer values."
                ));
            }
            if own
                .iter()
                .any(|run| runs.iter().any(|other| overlap(other, run)))
            {
                return node.fail(
                    "a command is one string. To give a tool several commands, give each its own `params` or `where`.",
                );
            }
            runs.extend(own);
        }
    }
    Ok(runs)
}

/// Every `{{param.NAME}}` that reaches a run must have a value there.
fn check_params(reader: &Reader, table: &Table, case: &Case) -> Parsed<()> {
    let implied = [
        case.cold_rounds.map(|_| COLD_OR_WARM),
        case.workers.map(|_| WORKERS),
    ];
    for run in &case.runs {
        let known = || {
            case.params
                .keys()
                .chain(run.params.keys())
                .map(String::as_str)
                .chain(implied.into_iter().flatten())
        };
        for placeholder in case.placeholders(run) {
            if let Placeholder::Param(name) = placeholder
                && known().all(|known| known != name)
            {
                let span = reader
                    .seen
                    .borrow()
                    .params
                    .get(name)
                    .cloned()
                    .unwrap_or(table.span.clone());
                let advice = suggestion(name, known());
                let message = format!(
                    "unknown placeholder `{{{{param.{name}}}}}` in the case `{}`. {advice}",
                    case.id
                );
                return problem(span, message);
            }
        }
    }
    Ok(())
}
