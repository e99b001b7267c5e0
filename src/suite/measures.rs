//! The metrics, the harness and the checks of a case.

use strum::IntoEnumIterator;

use super::keys::{CHECK, HARNESS, METRIC};
use super::node::{Node, Parsed, Table, unique_ids};
use super::reader::{Place, Reader, line_regex, stream};
use crate::model::{
    Better, Check, CheckTest, Filter, Formula, Gauge, Harness, Metric, MetricInfo, MetricSource,
    ROWS, ResultPattern, Run, STANDARD_METRICS, Stream, USAGE_METRICS, nearest, suggestion,
};
use crate::{harnesses, meters};

const DIRECTIONS: [(&str, Better); 2] = [("lower", Better::Lower), ("higher", Better::Higher)];

/// The names that a case's own metric may not take, and those that it has taken.
fn taken_names(runs: &[Run], metrics: &[Metric]) -> Vec<String> {
    let metered = runs
        .iter()
        .flat_map(|run| meters::metrics_of(&run.settings))
        .map(|metric| metric.name);
    let rows = runs
        .iter()
        .any(|run| run.settings.counts_rows())
        .then(|| ROWS.to_owned());
    let own = metrics
        .iter()
        .filter(|metric| !metric.text)
        .map(|metric| metric.info.name.clone());
    STANDARD_METRICS
        .map(|(name, _)| name.to_owned())
        .into_iter()
        .chain(metered)
        .chain(rows)
        .chain(own)
        .collect()
}

/// The names of the numbers that a case's runs can give.
pub fn known_metrics(runs: &[Run], metrics: &[Metric]) -> Vec<String> {
    let built_in = USAGE_METRICS
        .map(|(name, _)| name)
        .into_iter()
        .chain(Gauge::iter().map(Gauge::name));
    let free = built_in.filter(|name| metrics.iter().all(|metric| metric.info.name != *name));
    taken_names(runs, metrics)
        .into_iter()
        .chain(free.map(str::to_owned))
        .collect()
}

pub fn unknown_metric<'a>(name: &str, known: impl IntoIterator<Item = &'a String>) -> String {
    let known = Vec::from_iter(indexmap::IndexSet::<_>::from_iter(
        known.into_iter().map(String::as_str),
    ));
    let nearest = nearest(name, &known)
        .map(|nearest| format!(" Did you mean `{nearest}`?"))
        .unwrap_or_default();
    format!(
        "unknown metric `{name}`.{nearest} The metrics are {}.",
        known.join(", ")
    )
}

pub fn metric_name(node: Node, known: &[String]) -> Parsed<String> {
    match node.text()? {
        name if known.iter().any(|known| known == name) => Ok(name.to_owned()),
        name => node.fail(unknown_metric(name, known)),
    }
}

fn result_pattern(regex: &str) -> Result<ResultPattern, String> {
    let regex = line_regex(regex)?;
    harnesses::check_groups(&regex).map_err(|error| error.to_string())?;
    Ok(ResultPattern {
        regex,
        from: Stream::Stdout,
        unit: String::new(),
        better: None,
    })
}

/// The name of a format, or a regex with named groups.
pub fn parse_harness(text: &str) -> Result<Harness, String> {
    match harnesses::format_named(text) {
        Some(format) => Ok(format),
        None if text.contains('(') => result_pattern(text).map(Harness::Pattern),
        None => {
            let formats = harnesses::FORMATS.map(|format| format.name).join(", ");
            Err(format!(
                "unknown harness `{text}`. Choose from {formats}, or give a regex with the groups `name` and `value`."
            ))
        }
    }
}

pub fn read_harness(node: Node) -> Parsed<Harness> {
    if !node.is_table() {
        return node.accept(parse_harness(node.text()?));
    }
    let table = node.table(&HARNESS)?;
    let regex = table.require("regex")?;
    Ok(Harness::Pattern(ResultPattern {
        from: stream(&table)?,
        unit: table.text("unit")?.unwrap_or_default(),
        better: table.optional("better", |node| node.choice(&DIRECTIONS))?,
        ..regex.accept(result_pattern(regex.text()?))?
    }))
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
        return node.fail(format!(
            "the formula names `{name}`, which has no value here. {advice}"
        ));
    }
    Ok(formula)
}

fn filter(reader: &Reader, table: &Table) -> Parsed<Filter> {
    Ok(Filter {
        tools: reader.tools(table)?,
        params: reader.values(table, "where")?,
    })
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
        if name != ROWS && taken_names(runs, &[]).contains(&name)
            || metrics
                .iter()
                .any(|other| other.info.name == name && overlaps(other))
        {
            return name_node.fail(format!(
                "duplicate metric name `{name}`. Give each its own."
            ));
        }
        let source = match (
            reader.extractor(&table)?,
            table.get("probe"),
            table.get("formula"),
        ) {
            (Some(extractor), None, None) => MetricSource::Output(extractor),
            (Some(extractor), Some(probe), None) => {
                let before_run = table.optional("when", |node| {
                    node.choice(&[("after", false), ("before", true)])
                })?;
                let step = reader.step(probe, Place::Run)?;
                MetricSource::Command {
                    step,
                    extractor,
                    before_run: before_run == Some(true),
                }
            }
            (None, None, Some(node)) => {
                MetricSource::Formula(formula(reader, node, &known_metrics(runs, &metrics))?)
            }
            _ => return table.fail("a metric needs one of `regex`, `json` and `formula`"),
        };
        let unit = table.text("unit")?.unwrap_or_default();
        let better = table
            .optional("better", |node| node.choice(&DIRECTIONS))?
            .unwrap_or_default();
        let info = MetricInfo {
            name,
            unit,
            better,
            may_be_zero: false,
        };
        metrics.push(Metric {
            info,
            source,
            text: table.flag("text")?,
            optional: table.flag("optional")?,
            filter,
        });
    }
    Ok(metrics)
}

pub fn read_checks(reader: &Reader, case: &Table, known: &[String]) -> Parsed<Vec<Check>> {
    let tables = case.tables("check", &CHECK)?;
    let read = |(name, table): (String, &Table)| {
        let test = match (
            table.get("run"),
            table.get("assert"),
            reader.extractor(table)?,
        ) {
            (Some(node), None, None) => CheckTest::Command(reader.step(node, Place::Run)?),
            (None, Some(node), None) => CheckTest::Assert(formula(reader, node, known)?),
            (None, None, Some(extractor)) => CheckTest::Output(extractor),
            _ => return table.fail("a check needs one of `run`, `assert`, `regex` and `json`"),
        };
        let condition = |node| {
            Ok((
                formula(reader, node, known)?,
                table.require("otherwise")?.text()?.to_owned(),
            ))
        };
        Ok(Check {
            name,
            test,
            judge_if: table.optional("judge_if", condition)?,
            filter: filter(reader, table)?,
        })
    };
    unique_ids(&tables, "name")?
        .into_iter()
        .zip(&tables)
        .map(read)
        .collect()
}
