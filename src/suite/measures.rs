//! The metrics and the checks of a case.

use super::keys::{CHECK, METRIC};
use super::node::{Node, Parsed, Table, unique_ids};
use super::reader::{Place, Reader};
use crate::meters;
use crate::model::{
    Better, Check, CheckTest, Filter, Formula, Metric, MetricInfo, MetricSource, ROWS, Run, STANDARD_METRICS,
    suggestion,
};

/// The names of the numbers that a case's runs give.
pub fn known_metrics(runs: &[Run], metrics: &[Metric]) -> Vec<String> {
    let metered = runs.iter().flat_map(|run| meters::metrics_of(&run.settings)).map(|metric| metric.name);
    let rows = runs.iter().any(|run| run.settings.counts_rows()).then(|| ROWS.to_owned());
    let own = metrics.iter().filter(|metric| !metric.text).map(|metric| metric.info.name.clone());
    STANDARD_METRICS.map(|(name, _)| name.to_owned()).into_iter().chain(metered).chain(rows).chain(own).collect()
}

fn formula(reader: &Reader, node: Node, known: &[String]) -> Parsed<Formula> {
    let formula = node.accept(Formula::parse(node.text()?))?;
    let is_known = |name: &str| match name.split_once('.') {
        Some(("var", name)) => reader.vars.contains_key(name),
        Some((family, _)) => family == "param",
        None => known.iter().any(|known| known == name),
    };
    if let Some(name) = formula.names().find(|name| !is_known(name)) {
        let advice = suggestion(name, known.iter().map(String::as_str));
        return node.fail(format!("the formula names `{name}`, which has no value here. {advice}"));
    }
    Ok(formula)
}

fn filter(reader: &Reader, table: &Table) -> Parsed<Filter> {
    Ok(Filter { tools: reader.tools(table)?, params: reader.values(table, "where")? })
}

pub fn read_metrics(reader: &Reader, case: &Table, runs: &[Run]) -> Parsed<Vec<Metric>> {
    let mut metrics: Vec<Metric> = Vec::new();
    for table in case.tables("metric", &METRIC)? {
        let name_node = table.require("name")?;
        let filter = filter(reader, &table)?;
        let name = name_node.text()?.to_owned();
        // Tools may each have their own way to report one metric.
        let overlaps = |other: &Metric| {
            other.filter.tools.is_empty()
                || (other.filter.tools == filter.tools && other.filter.params == filter.params)
        };
        if name != ROWS && known_metrics(runs, &[]).contains(&name)
            || metrics.iter().any(|other| other.info.name == name && overlaps(other))
        {
            return name_node.fail(format!("duplicate metric name `{name}`. Give each its own."));
        }
        let source = match (reader.extractor(&table)?, table.get("probe"), table.get("formula")) {
            (Some(extractor), None, None) => MetricSource::Output(extractor),
            (Some(extractor), Some(probe), None) => {
                let before_run = table.optional("when", |node| node.choice(&[("after", false), ("before", true)]))?;
                let step = reader.step(probe, Place::Run)?;
                MetricSource::Command { step, extractor, before_run: before_run == Some(true) }
            }
            (None, None, Some(node)) => MetricSource::Formula(formula(reader, node, &known_metrics(runs, &metrics))?),
            _ => return table.fail("a metric needs one of `regex`, `json` and `formula`"),
        };
        let directions = [("lower", Better::Lower), ("higher", Better::Higher)];
        let unit = table.text("unit")?.unwrap_or_default();
        let better = table.optional("better", |node| node.choice(&directions))?.unwrap_or_default();
        let info = MetricInfo { name, unit, better };
        metrics.push(Metric { info, source, text: table.flag("text")?, optional: table.flag("optional")?, filter });
    }
    Ok(metrics)
}

pub fn read_checks(reader: &Reader, case: &Table, known: &[String]) -> Parsed<Vec<Check>> {
    let tables = case.tables("check", &CHECK)?;
    let read = |(name, table): (String, &Table)| {
        let test = match (table.get("run"), table.get("assert"), reader.extractor(table)?) {
            (Some(node), None, None) => CheckTest::Command(reader.step(node, Place::Run)?),
            (None, Some(node), None) => CheckTest::Assert(formula(reader, node, known)?),
            (None, None, Some(extractor)) => CheckTest::Output(extractor),
            _ => return table.fail("a check needs one of `run`, `assert`, `regex` and `json`"),
        };
        let condition = |node| Ok((formula(reader, node, known)?, table.require("otherwise")?.text()?.to_owned()));
        Ok(Check { name, test, judge_if: table.optional("judge_if", condition)?, filter: filter(reader, table)? })
    };
    unique_ids(&tables, "name")?.into_iter().zip(&tables).map(read).collect()
}
