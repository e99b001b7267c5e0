//! The exports that have a row for each command.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::metrics::{exported_name, figures, first_shown, naming};
use crate::analysis::{Analysis, CellResult, Measurement};
use crate::display::{Detail, Tone, limit_statements, outcome, sentence, verdict};
use crate::model::{
    Group, Multiple, PEAK_RSS, RunState, SECONDS, WALL, format_change, metric_words, significant,
    value_text,
};
use crate::report::document::{Block, Field, Grid};
use crate::report::listings;
use crate::report::spreadsheet::{self, number, text};

fn base_unit(run: &RunState, metric: &str) -> String {
    let units = run
        .groups
        .iter()
        .map(|group| group.metrics.get(metric).unit);
    units
        .into_iter()
        .find(|unit| !unit.is_empty())
        .unwrap_or_default()
}

fn figure_titles(metric: &str) -> [String; 6] {
    ["unit", "mean", "stddev", "median", "min", "max"]
        .map(|figure| text(&format!("{}_{figure}", exported_name(metric))))
}

fn figure_fields(
    analysis: &Analysis,
    cell: &CellResult,
    metric: &str,
) -> impl Iterator<Item = String> + use<> {
    let base = base_unit(analysis.run, metric);
    let multiple = analysis
        .plan()
        .suite
        .presentation
        .named_multiple(metric, &base)
        .or(Multiple::base_of(&base));
    let (unit, size) = multiple.map_or((text(&base), 1.0), |it| (it.symbol.to_owned(), it.size));
    let all = |it: Measurement| {
        [
            Some(it.mean),
            it.stddev,
            Some(it.median),
            Some(it.min),
            Some(it.max),
        ]
    };
    let values = figures(analysis, cell, metric).map(all).unwrap_or_default();
    [unit]
        .into_iter()
        .chain(values.map(|value| number(value.map(|value| value / size))))
}

pub fn csv_rows(analysis: &Analysis) -> Vec<Vec<String>> {
    const ALWAYS: [&str; 2] = [WALL, PEAK_RSS];
    let plan = analysis.plan();
    let parameters: BTreeSet<&String> = plan
        .cells
        .iter()
        .flat_map(|cell| cell.params.keys())
        .collect();
    let shown = plan
        .suite
        .presentation
        .shown
        .iter()
        .map(|shown| shown.name.as_str());
    let shown = IndexSet::<_>::from_iter(shown.filter(|name| !ALWAYS.contains(name)));
    let has_gate = analysis.limit_terms().is_some();
    let is_plain = |group: &&Group| group.primary.name == WALL && group.also_judged.is_empty();
    let groups = plan.groups.iter().filter(|group| !is_plain(group));
    let judged =
        groups.flat_map(|group| [&group.primary].into_iter().chain(group.further_metrics()));
    let judged = IndexSet::<_>::from_iter(judged.map(|metric| metric.name.as_str()));
    let mut header = vec!["command".to_owned()];
    header.extend(ALWAYS.into_iter().flat_map(figure_titles));
    header.extend(
        parameters
            .iter()
            .map(|name| text(&format!("parameter_{name}"))),
    );
    header.extend(has_gate.then(|| "gate".to_owned()));
    header.extend(
        judged
            .iter()
            .flat_map(|metric| spreadsheet::comparison_header(metric)),
    );
    header.extend(shown.iter().copied().flat_map(figure_titles));
    let row = |cell: &CellResult| {
        let mut row = vec![text(&naming(analysis.run, cell).name)];
        row.extend(
            ALWAYS
                .into_iter()
                .flat_map(|metric| figure_fields(analysis, cell, metric)),
        );
        row.extend(parameters.iter().map(|name| {
            let value = cell
                .parameters
                .get(*name)
                .map(value_text)
                .unwrap_or_default();
            if value.parse::<f64>().is_ok_and(f64::is_finite) {
                value
            } else {
                text(&value)
            }
        }));
        row.extend(has_gate.then(|| {
            cell.limit
                .map(|outcome| outcome.to_string())
                .unwrap_or_default()
        }));
        row.extend(
            judged
                .iter()
                .flat_map(|metric| spreadsheet::comparison_fields(cell.comparison_of(metric))),
        );
        row.extend(
            shown
                .iter()
                .flat_map(|metric| figure_fields(analysis, cell, metric)),
        );
        row
    };
    std::iter::once(header)
        .chain(analysis.cells().map(|cell| row(&cell)))
        .collect()
}

/// Under the table stands what it cannot say: verdicts that are not of wall time alone, and the outcome of a gate.
pub fn blocks(analysis: &Analysis) -> Vec<Block> {
    const MOST_LISTED: usize = 20;
    let is_plain = |cell: &CellResult| matches!(cell.comparisons.as_slice(), [only] if only.metric.name == WALL);
    let comparisons = analysis
        .cells()
        .filter(|cell| !is_plain(cell))
        .flat_map(|cell| cell.comparisons.clone());
    let sentences = comparisons.map(|found| (Tone::Plain, sentence(analysis.plan(), &found)));
    let notes = Block::list(
        sentences.chain(
            analysis
                .final_slowdowns()
                .into_iter()
                .flat_map(|slowdowns| limit_statements(analysis, slowdowns)),
        ),
    );
    let listings = analysis
        .cells()
        .flat_map(|cell| listings::blocks(analysis, &cell, MOST_LISTED));
    [Block::Table(table(analysis)), notes]
        .into_iter()
        .chain(listings)
        .filter(|block| !block.is_empty())
        .collect()
}

/// The one that was asked for, or else one that suits the first mean.
fn multiple_for(analysis: &Analysis, metric: &str, base: &str) -> Option<Multiple> {
    let first = analysis
        .cells()
        .find_map(|cell| Some(figures(analysis, &cell, metric)?.mean))
        .unwrap_or_default();
    let symbols: &[&str] = if base == SECONDS {
        &["s", "ms"]
    } else {
        &["GiB", "MiB", "KiB", "B"]
    };
    let multiples = Vec::from_iter(
        symbols
            .iter()
            .filter_map(|symbol| Multiple::parse(symbol, base).ok()),
    );
    let suited = || {
        multiples
            .iter()
            .find(|it| first >= it.size)
            .or(multiples.last().filter(|_| multiples.len() > 1))
    };
    analysis
        .plan()
        .suite
        .presentation
        .multiple(metric, base)
        .or_else(|| suited().copied())
}

fn table(analysis: &Analysis) -> Grid {
    let run = analysis.run;
    let metric = first_shown(run);
    let base = base_unit(run, metric);
    let multiple = multiple_for(analysis, metric, &base);
    let words = if metric == WALL {
        "Wall Time".to_owned()
    } else {
        metric_words(metric)
    };
    let mean = format!(
        "Mean {words} [{}]",
        multiple.map_or(base.as_str(), |it| it.symbol)
    );
    let mut table = Grid::new(&["Command"])
        .then_figures(&[&mean, "Change"])
        .then_text(&["Factor", "Verdict"]);
    for cell in analysis
        .in_order(run.included_cells().collect())
        .into_iter()
        .map(|id| analysis.cell(id))
    {
        let shown = |value: f64| multiple.map_or_else(|| significant(value), |it| it.digits(value));
        let mean = figures(analysis, &cell, metric).map(|found| match found.stddev {
            Some(stddev) => format!("{} ± {}", shown(found.mean), shown(stddev)),
            None => shown(found.mean),
        });
        let is_asked_for = !run.plan.suite.presentation.shown.is_empty();
        let own = cell
            .comparison_of(metric)
            .filter(|_| is_asked_for && cell.backs_claim());
        let (_, words) = own.map_or_else(
            || outcome(analysis, &cell, Detail::Interval),
            |it| verdict(&run.plan, it, Detail::Interval),
        );
        let ratio = own
            .or(cell.comparison())
            .and_then(|comparison| comparison.ratio);
        let change = ratio.map(|ratio| format_change(ratio.value));
        let figures = [
            mean,
            change,
            ratio.map(|ratio| ratio.digits_of(ratio.value)),
            Some(words),
        ];
        let figures = figures.map(|figure| Field::from(figure.unwrap_or_default()));
        table.push(std::iter::once(Field::code(&naming(run, &cell).label)).chain(figures));
    }
    table
}
