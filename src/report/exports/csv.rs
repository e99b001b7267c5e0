//! The CSV export, which has a row for each command.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::metrics::{exported_name, figures, naming};
use crate::analysis::{Analysis, CellResult};
use crate::model::{Multiple, Origin, PEAK_RSS, Plan, WALL, value_text};
use crate::report::spreadsheet::{comparison_fields, comparison_header, limit_field, number, text};

/// The metrics that every export has, before its parameters.
const ALWAYS_SHOWN: [&str; 2] = [WALL, PEAK_RSS];

/// The columns that depend on the run, in their order.
struct Layout<'a> {
    parameters: BTreeSet<&'a str>,
    has_limit: bool,
    judged_metrics: IndexSet<&'a str>,
    shown_metrics: IndexSet<&'a str>,
}

/// The header, and then a row for each cell.
pub fn rows(analysis: &Analysis, origin: &Origin) -> Vec<Vec<String>> {
    let layout = Layout::of(analysis);
    let mut rows = vec![layout.header()];
    for cell in analysis.cells() {
        rows.push(layout.row(analysis, origin, &cell));
    }
    rows
}

impl<'a> Layout<'a> {
    fn of(analysis: &Analysis<'a>) -> Self {
        let plan = analysis.plan();
        let parameters = plan.cells.iter().flat_map(|cell| cell.params.keys());
        let shown = plan
            .suite
            .presentation
            .shown
            .iter()
            .map(|shown| shown.name.as_str());
        Self {
            parameters: parameters.map(String::as_str).collect(),
            has_limit: analysis.limit_terms().is_some(),
            judged_metrics: judged_metrics(plan),
            shown_metrics: shown.filter(|name| !ALWAYS_SHOWN.contains(name)).collect(),
        }
    }

    fn header(&self) -> Vec<String> {
        let mut header = vec!["command".to_owned()];
        for metric in ALWAYS_SHOWN {
            header.extend(figure_titles(metric));
        }
        for name in &self.parameters {
            header.push(text(&format!("parameter_{name}")));
        }
        if self.has_limit {
            header.push("gate".to_owned());
        }
        for metric in &self.judged_metrics {
            header.extend(comparison_header(metric));
        }
        for metric in &self.shown_metrics {
            header.extend(figure_titles(metric));
        }
        header
    }

    fn row(&self, analysis: &Analysis, origin: &Origin, cell: &CellResult) -> Vec<String> {
        let mut row = vec![text(&naming(analysis.plan(), origin, cell).name)];
        for metric in ALWAYS_SHOWN {
            row.extend(figure_fields(analysis, cell, metric));
        }
        for name in &self.parameters {
            row.push(parameter_field(cell, name));
        }
        if self.has_limit {
            row.push(limit_field(cell.limit));
        }
        for metric in &self.judged_metrics {
            row.extend(comparison_fields(cell.comparison_of(metric)));
        }
        for metric in &self.shown_metrics {
            row.extend(figure_fields(analysis, cell, metric));
        }
        row
    }
}

/// A group that judges wall time alone adds none, so that its export has just the columns of hyperfine's.
fn judged_metrics(plan: &Plan) -> IndexSet<&str> {
    let mut names = IndexSet::new();
    for group in &plan.groups {
        if group.primary.name == WALL && group.also_judged.is_empty() {
            continue;
        }
        names.insert(group.primary.name.as_str());
        names.extend(group.further_metrics().map(|metric| metric.name.as_str()));
    }
    names
}

fn figure_titles(metric: &str) -> [String; 6] {
    let name = exported_name(metric);
    ["unit", "mean", "stddev", "median", "min", "max"]
        .map(|figure| text(&format!("{name}_{figure}")))
}

fn figure_fields(analysis: &Analysis, cell: &CellResult, metric: &str) -> [String; 6] {
    let base = analysis.unit_of(metric);
    let presentation = &analysis.plan().suite.presentation;
    let multiple = presentation
        .named_multiple(metric, &base)
        .or(Multiple::base_of(&base));
    let (unit, size) = match multiple {
        Some(multiple) => (multiple.symbol.to_owned(), multiple.size),
        None => (text(&base), 1.0),
    };

    let measurement = figures(analysis, cell, metric);
    let measurement = measurement.as_ref();
    let in_unit = |value: Option<f64>| number(value.map(|value| value / size));
    [
        unit,
        in_unit(measurement.map(|measurement| measurement.mean)),
        in_unit(measurement.and_then(|measurement| measurement.stddev)),
        in_unit(measurement.map(|measurement| measurement.median)),
        in_unit(measurement.map(|measurement| measurement.min)),
        in_unit(measurement.map(|measurement| measurement.max)),
    ]
}

/// A number stays as it is, though one below zero starts as a formula does.
fn parameter_field(cell: &CellResult, name: &str) -> String {
    let value = cell
        .parameters
        .get(name)
        .map(value_text)
        .unwrap_or_default();
    let is_number = value.parse::<f64>().is_ok_and(f64::is_finite);
    if is_number { value } else { text(&value) }
}
