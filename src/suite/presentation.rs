//! The keys of a suite that say how its results are shown and exported.

use indexmap::IndexSet;

use super::error::Parsed;
use super::keys::EXPORT;
use super::metric_names::{known_metrics, unknown_metric};
use super::node::{Node, Table};
use super::reader::Reader;
use crate::model::{
    Case, Catalogue, Export, Gauge, Multiple, Order, Presentation, SECONDS, ShownMetric, Stage,
    Style,
};

const STYLES: [(&str, Style); 4] = [
    ("auto", Style::Auto),
    ("basic", Style::Basic),
    ("nocolor", Style::Nocolor),
    ("none", Style::None),
];
const EXPORTS: [(&str, Export); 6] = [
    ("json", Export::Json),
    ("json_v1", Export::JsonV1),
    ("csv", Export::Csv),
    ("markdown", Export::Markdown),
    ("asciidoc", Export::Asciidoc),
    ("orgmode", Export::Orgmode),
];
const ORDERS: [(&str, Order); 2] = [("command", Order::Command), ("mean-time", Order::MeanTime)];

pub fn read_style(root: &Table) -> Parsed<Option<Style>> {
    root.choice("style", &STYLES)
}

/// Each export that the suite asks for, with its path.
pub fn read_exports(reader: &Reader, root: &Table) -> Parsed<Vec<(Export, String)>> {
    let Some(node) = root.get("export") else {
        return Ok(Vec::new());
    };
    let table = node.table(&EXPORT)?;

    let mut exports = Vec::new();
    for (key, export) in EXPORTS {
        if let Some(path) = table.get(key) {
            exports.push((export, reader.filled_text(path)?));
        }
    }
    Ok(exports)
}

/// The unit in which the values of a metric are kept.
fn base_unit(name: &str, cases: &[&Case]) -> String {
    let mut own_metrics = cases.iter().flat_map(|case| &case.metrics);
    if let Some(own) = own_metrics.find(|metric| metric.info.name == name) {
        return own.info.unit.clone();
    }
    match name.parse::<Gauge>() {
        Ok(gauge) => gauge.info().unit,
        Err(_) => Catalogue::default().get(name).unit,
    }
}

/// The symbol of the multiple that a text names.
fn symbol_of(node: Node, text: &str, base: &str) -> Parsed<String> {
    let multiple = node.accept(Multiple::parse(text, base))?;
    Ok(multiple.symbol.to_owned())
}

/// Reads `NAME` or `NAME:UNIT`, where the name is of a metric that one of the cases has.
fn read_shown(node: Node, cases: &[&Case]) -> Parsed<ShownMetric> {
    let text = node.text()?;
    let (name, unit) = match text.split_once(':') {
        Some((name, unit)) => (name.trim(), Some(unit)),
        None => (text.trim(), None),
    };

    let known: IndexSet<String> = cases
        .iter()
        .flat_map(|case| known_metrics(&case.runs, &case.metrics))
        .collect();
    if !known.contains(name) {
        return node.fail(unknown_metric(name, &known));
    }

    let unit = match unit {
        Some(unit) => Some(symbol_of(node, unit, &base_unit(name, cases))?),
        None => None,
    };
    Ok(ShownMetric {
        name: name.to_owned(),
        unit,
    })
}

pub fn read_presentation(root: &Table, stages: &[Stage]) -> Parsed<Presentation> {
    let cases: Vec<&Case> = stages.iter().flat_map(|stage| &stage.cases).collect();
    Ok(Presentation {
        time_unit: root.optional("time_unit", |node| symbol_of(node, node.text()?, SECONDS))?,
        order: root.choice("sort", &ORDERS)?.unwrap_or_default(),
        shown: root.list("show", |node| read_shown(node, &cases))?,
    })
}
