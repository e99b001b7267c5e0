//! The metrics and the checks of a case.

use super::error::{Mistake, Parsed};
use super::keys::{CHECK, METRIC};
use super::metric_names::{known_metrics, reserved_names, unknown_metric};
use super::node::{Node, Table, unique_ids};
use super::patterns::{read_better, read_extractor};
use super::reader::{Place, Reader};
use crate::model::{
    Check, CheckTest, Filter, Formula, Metric, MetricInfo, MetricSource, ROWS, Run, Suggestion,
};

/// The name of a metric, which must be one of `known`.
pub fn read_metric_name(node: Node, known: &[String]) -> Parsed<String> {
    let name = node.owned_text()?;
    if !known.contains(&name) {
        return node.fail(unknown_metric(&name, known));
    }
    Ok(name)
}

/// A formula that may name vars, parameters and these metrics.
fn read_formula(reader: &Reader, node: Node, metrics: &[String]) -> Parsed<Formula> {
    let formula = node.accept(Formula::parse(node.text()?))?;
    for name in formula.names() {
        let is_known = match name.split_once('.') {
            Some(("var", var)) => reader.vars.contains_key(var),
            Some((family, _)) => family == "param",
            None => metrics.iter().any(|metric| metric == name),
        };
        if !is_known {
            return node.fail(Mistake::UnknownInFormula {
                name: name.to_owned(),
                advice: Suggestion::of(name, metrics.iter().map(String::as_str)),
            });
        }
    }
    Ok(formula)
}

fn read_filter(reader: &Reader, table: &Table) -> Parsed<Filter> {
    Ok(Filter {
        tools: reader.tools(table)?,
        params: reader.only_where(table)?,
    })
}

pub fn read_metrics(reader: &Reader, case: &Table, runs: &[Run]) -> Parsed<Vec<Metric>> {
    let mut metrics = Vec::new();
    for table in case.tables("metric", &METRIC)? {
        metrics.push(read_metric(reader, &table, runs, &metrics)?);
    }
    Ok(metrics)
}

/// Tools may each have their own way to report one metric, so a namesake is in the way only if it
/// is for all tools or for the same cells.
fn is_in_the_way(earlier: &Metric, name: &str, filter: &Filter) -> bool {
    let theirs = &earlier.filter;
    let is_for_same_cells = theirs.tools == filter.tools && theirs.params == filter.params;
    earlier.info.name == name && (theirs.tools.is_empty() || is_for_same_cells)
}

fn read_metric(reader: &Reader, table: &Table, runs: &[Run], earlier: &[Metric]) -> Parsed<Metric> {
    let name_node = table.require("name")?;
    let filter = read_filter(reader, table)?;
    let name = name_node.owned_text()?;

    let is_reserved = name != ROWS && reserved_names(runs).contains(&name);
    if is_reserved
        || earlier
            .iter()
            .any(|other| is_in_the_way(other, &name, &filter))
    {
        return name_node.fail(table.duplicate("name", &name));
    }

    let stated = read_better(table)?;
    Ok(Metric {
        stated,
        source: read_source(reader, table, &known_metrics(runs, earlier))?,
        info: MetricInfo {
            name,
            unit: table.text("unit")?.unwrap_or_default(),
            better: stated.unwrap_or_default(),
            may_be_zero: false,
        },
        text: table.flag("text")?,
        optional: table.flag("optional")?,
        filter,
    })
}

fn read_source(reader: &Reader, table: &Table, known: &[String]) -> Parsed<MetricSource> {
    let extractor = read_extractor(table)?;
    match (extractor, table.get("probe"), table.get("formula")) {
        (Some(extractor), None, None) => Ok(MetricSource::Output(extractor)),
        (Some(extractor), Some(command), None) => {
            let is_before = table.choice("when", &[("after", false), ("before", true)])?;
            Ok(MetricSource::Command {
                step: reader.step(command, Place::Run)?,
                extractor,
                before_run: is_before.unwrap_or(false),
            })
        }
        (None, None, Some(node)) => Ok(MetricSource::Formula(read_formula(reader, node, known)?)),
        _ => table.fail(Mistake::MetricWithoutSource),
    }
}

/// The checks of a case, whose formulas may name the `known` metrics.
pub fn read_checks(reader: &Reader, case: &Table, known: &[String]) -> Parsed<Vec<Check>> {
    let tables = case.tables("check", &CHECK)?;
    let names = unique_ids(&tables, "name")?;

    let mut checks = Vec::new();
    for (name, table) in names.into_iter().zip(&tables) {
        checks.push(Check {
            name,
            test: read_test(reader, table, known)?,
            judge_if: read_condition(reader, table, known)?,
            filter: read_filter(reader, table)?,
        });
    }
    Ok(checks)
}

fn read_test(reader: &Reader, check: &Table, known: &[String]) -> Parsed<CheckTest> {
    let extractor = read_extractor(check)?;
    match (check.get("run"), check.get("assert"), extractor) {
        (Some(node), None, None) => Ok(CheckTest::Command(reader.step(node, Place::Run)?)),
        (None, Some(node), None) => Ok(CheckTest::Assert(read_formula(reader, node, known)?)),
        (None, None, Some(extractor)) => Ok(CheckTest::Output(extractor)),
        _ => check.fail(Mistake::CheckWithoutTest),
    }
}

/// The condition under which a check is judged, and the reason to give when it does not hold.
fn read_condition(
    reader: &Reader,
    check: &Table,
    known: &[String],
) -> Parsed<Option<(Formula, String)>> {
    let Some(node) = check.get("judge_if") else {
        return Ok(None);
    };
    let condition = read_formula(reader, node, known)?;
    let reason = check.require("otherwise")?.owned_text()?;
    Ok(Some((condition, reason)))
}
