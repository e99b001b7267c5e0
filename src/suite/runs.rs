//! The `run` tables of a case and their parameters, with the run settings cascaded down to each.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde_json::Value;

use super::error::{Mistake, Parsed};
use super::keys::RUN;
use super::node::{Node, Table};
use super::reader::{Place, Reader};
use super::settings::read_settings;
use super::typed;
use crate::model::{CommandTemplate, MOST_CELLS, Run, RunSettings, Tool, Values, combinations};

/// The values of each parameter, by its name.
pub type Parameters = IndexMap<String, Vec<Value>>;

/// The parameters under the key `params`, of a case or of one of its runs.
pub fn read_params(reader: &Reader, table: &Table) -> Parsed<Parameters> {
    let mut params = Parameters::new();
    let mut cells = 1_usize;
    for entry in table.entries("params")? {
        let parameter = entry.name.to_owned();
        let mut values = Vec::new();
        for node in entry.value.items() {
            values.push(reader.param_value(node)?);
        }

        if values.is_empty() {
            return entry.value.fail(Mistake::NoValues { parameter });
        }
        cells = cells.saturating_mul(values.len());
        if cells > MOST_CELLS {
            return entry.fail(Mistake::TooManyCells);
        }
        let distinct: BTreeSet<String> = values.iter().map(Value::to_string).collect();
        if distinct.len() < values.len() {
            return entry.value.fail(Mistake::RepeatedValue { parameter });
        }
        params.insert(parameter, values);
    }
    Ok(params)
}

/// The ids of the tools that all have the case's one `run`. There are none if that names a tool for each command.
pub fn sides_of(case: &Table, tools: &[Tool], is_at_top: bool) -> Parsed<Vec<String>> {
    let commands = case.require("run")?;
    if !is_at_top && !commands.is_text() {
        return Ok(Vec::new());
    }

    let sides = tools
        .iter()
        .filter(|tool| is_at_top || tool.revision.is_some());
    let ids: Vec<String> = sides.map(|tool| tool.id.clone()).collect();
    if ids.is_empty() {
        return commands.fail(Mistake::RunWithoutTool);
    }
    Ok(ids)
}

/// The runs of a case with these `params`. `inherited` are the settings of its stage.
pub fn read_runs(
    reader: &Reader,
    case: &Table,
    sides: &[String],
    inherited: &RunSettings,
    tools: &[Tool],
    params: &Parameters,
) -> Parsed<Vec<Run>> {
    let of_case = read_settings(reader, case)?;
    let commands = case.require("run")?;
    let by_tool: Vec<(&str, Node)> = if sides.is_empty() {
        let entries = commands.entries()?.into_iter();
        entries.map(|entry| (entry.name, entry.value)).collect()
    } else {
        sides.iter().map(|id| (id.as_str(), commands)).collect()
    };

    let mut runs: Vec<Run> = Vec::new();
    for (id, value) in by_tool {
        let mut settings = inherited.clone();
        if let Some(tool) = tools.iter().find(|tool| tool.id == id) {
            settings = settings.under(&tool.settings);
        }
        let settings = settings.under(&of_case);

        if commands.is_text() {
            let names: Vec<&str> = params.keys().map(String::as_str).collect();
            runs.push(plain_run(
                id,
                typed::read_command(reader, commands, &names)?,
                settings,
            ));
            continue;
        }

        for node in value.items() {
            let variants = read_variants(reader, node, id, settings.clone(), params)?;
            if runs.len() + variants.len() > MOST_CELLS {
                return node.fail(Mistake::TooManyCells);
            }
            let meets_earlier = |new: &Run| runs.iter().any(|earlier| overlap(earlier, new));
            if variants.iter().any(meets_earlier) {
                return node.fail(Mistake::OverlappingRuns);
            }
            runs.extend(variants);
        }
    }
    Ok(runs)
}

fn plain_run(tool: &str, command: CommandTemplate, settings: RunSettings) -> Run {
    Run {
        tool: tool.to_owned(),
        command,
        combined: None,
        params: Values::new(),
        only_where: Values::new(),
        label: None,
        typed: None,
        settings,
    }
}

/// The runs that one command stands for: one for each set of values of its own parameters.
fn read_variants(
    reader: &Reader,
    node: Node,
    tool: &str,
    settings: RunSettings,
    of_case: &Parameters,
) -> Parsed<Vec<Run>> {
    let read_command = |node: Node| Ok(reader.step(node, Place::Run)?.command);
    if !node.is_table() {
        return Ok(vec![plain_run(tool, read_command(node)?, settings)]);
    }

    let table = node.table(&RUN)?;
    let axes: Vec<_> = read_params(reader, &table)?.into_iter().collect();
    let template = |key| table.optional(key, |node| reader.template(node, Place::Run));
    let run = Run {
        tool: tool.to_owned(),
        command: reader.command_in(&table, Place::Run)?,
        combined: table.optional("combined", read_command)?,
        params: Values::new(),
        only_where: read_where(reader, &table, of_case)?,
        label: template("label")?,
        typed: template("typed")?,
        settings: settings.under(&read_settings(reader, &table)?),
    };

    let sets = combinations(&axes).into_iter();
    Ok(sets
        .map(|params| Run {
            params,
            ..run.clone()
        })
        .collect())
}

/// A `where` must name values that the case has, or its command would never run.
fn read_where(reader: &Reader, run: &Table, of_case: &Parameters) -> Parsed<Values> {
    let wanted = reader.only_where(run)?;
    for (name, value) in &wanted {
        let is_listed = of_case
            .get(name)
            .is_some_and(|values| values.contains(value));
        if !is_listed {
            return run.fail(Mistake::ValueNotOfCase {
                parameter: name.clone(),
                value: value.clone(),
            });
        }
    }
    Ok(wanted)
}

/// Whether some cell would have both runs.
fn overlap(one: &Run, other: &Run) -> bool {
    if one.tool != other.tool || one.params != other.params {
        return false;
    }
    one.only_where.iter().all(|(name, value)| {
        let theirs = other.only_where.get(name);
        theirs.is_none_or(|theirs| theirs == value)
    })
}
