//! The keys of a suite that say how its results are shown and exported.

use super::keys::EXPORT;
use super::measures::{known_metrics, unknown_metric};
use super::node::{Node, Parsed, Table};
use super::reader::Reader;
use crate::model::{
    Catalogue, Export, Gauge, Multiple, Order, Presentation, SECONDS, ShownMetric, Stage, Style,
    value_text,
};

pub fn read_style(node: Node) -> Parsed<Style> {
    node.choice(&[
        ("auto", Style::Auto),
        ("basic", Style::Basic),
        ("nocolor", Style::Nocolor),
        ("none", Style::None),
    ])
}

pub fn read_exports(reader: &Reader, root: &Table) -> Parsed<Vec<(Export, String)>> {
    let Some(table) = root.optional("export", |node| node.table(&EXPORT))? else {
        return Ok(Vec::new());
    };
    let forms = [
        ("json", Export::Json),
        ("json_v1", Export::JsonV1),
        ("csv", Export::Csv),
        ("markdown", Export::Markdown),
        ("asciidoc", Export::Asciidoc),
        ("orgmode", Export::Orgmode),
    ];
    let given = forms
        .into_iter()
        .filter_map(|(key, export)| Some((export, table.get(key)?)));
    given
        .map(|(export, node)| Ok((export, value_text(&reader.value(node)?))))
        .collect()
}

fn read_shown(node: Node, stages: &[Stage]) -> Parsed<ShownMetric> {
    let text = node.text()?;
    let (name, unit) = text
        .split_once(':')
        .map_or((text, None), |(name, unit)| (name, Some(unit)));
    let name = name.trim();
    let cases = || stages.iter().flat_map(|stage| &stage.cases);
    let known = indexmap::IndexSet::<_>::from_iter(
        cases().flat_map(|case| known_metrics(&case.runs, &case.metrics)),
    );
    if !known.contains(name) {
        return node.fail(unknown_metric(name, &known));
    }
    let own = cases()
        .flat_map(|case| &case.metrics)
        .map(|metric| metric.info.clone())
        .find(|info| info.name == name);
    let info = own
        .or(name.parse().ok().map(Gauge::info))
        .unwrap_or_else(|| Catalogue::default().get(name));
    let multiple = unit
        .map(|unit| node.accept(Multiple::parse(unit, &info.unit)))
        .transpose()?;
    Ok(ShownMetric {
        name: name.to_owned(),
        unit: multiple.map(|it| it.symbol.to_owned()),
    })
}

pub fn read_presentation(root: &Table, stages: &[Stage]) -> Parsed<Presentation> {
    let orders = [("command", Order::Command), ("mean-time", Order::MeanTime)];
    let time_unit = root.optional("time_unit", |node| {
        node.accept(Multiple::parse(node.text()?, SECONDS))
    })?;
    Ok(Presentation {
        order: root
            .optional("sort", |node| node.choice(&orders))?
            .unwrap_or_default(),
        time_unit: time_unit.map(|it| it.symbol.to_owned()),
        shown: root.list("show", |node| read_shown(node, stages))?,
    })
}
