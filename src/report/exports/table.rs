//! The table that the Markdown, AsciiDoc and Org exports have, with a row for each command.

use super::metrics::{figures, first_shown, naming};
use crate::analysis::{Analysis, CellResult, Comparison, Measurement};
use crate::display::{
    Detail, Tone, layout_statements, leading_statements, limit_statements, other_host_statement,
    outcome, sentence, verdict,
};
use crate::model::{
    Multiple, Origin, Plan, SECONDS, WALL, format_change, metric_words, significant,
};
use crate::report::document::{Block, Field, Grid};
use crate::report::listings;

/// The most named results, and the most functions, that an export lists for each cell.
const MOST_LISTED: usize = 20;

pub fn blocks(analysis: &Analysis, origin: &Origin) -> Vec<Block> {
    let mut blocks = vec![Block::Table(table(analysis, origin)), notes(analysis)];
    for cell in analysis.cells() {
        blocks.extend(listings::blocks(analysis, &cell, MOST_LISTED));
    }
    blocks.retain(|block| !block.is_empty());
    blocks
}

/// What the table cannot say: verdicts that are not of wall time alone, and the outcome against the limit.
fn notes(analysis: &Analysis) -> Block {
    let mut notes = Vec::new();
    // The statements of a limit begin with them.
    if analysis.final_slowdowns().is_none() {
        notes.extend(leading_statements(analysis));
    }
    for cell in analysis.cells() {
        if let [only] = cell.comparisons.as_slice()
            && only.metric.name == WALL
        {
            continue;
        }
        for comparison in &cell.comparisons {
            notes.push((Tone::Plain, sentence(analysis.plan(), comparison)));
        }
    }

    // The table of two finished programs is pasted into other people's pages, and stays a table.
    if analysis
        .plan()
        .tools
        .iter()
        .any(|tool| tool.revision.is_some())
    {
        notes.extend(layout_statements(analysis));
    }

    if let Some(slowdowns) = analysis.final_slowdowns() {
        notes.extend(other_host_statement(analysis));
        notes.extend(limit_statements(analysis, slowdowns));
    }
    Block::list(notes)
}

fn table(analysis: &Analysis, origin: &Origin) -> Grid {
    let plan = analysis.plan();
    let metric = first_shown(plan);
    let base = analysis.unit_of(metric);
    let multiple = multiple_for(analysis, metric, &base);

    let unit = multiple.map_or(base.as_str(), |multiple| multiple.symbol);
    let mut table = Grid::new(&["Command"])
        .then_figures(&[&title_of_mean(metric, unit), "Change"])
        .then_text(&["Factor", "Verdict"]);

    let cells = analysis.cells().map(|cell| cell.id).collect();
    for id in analysis.in_order(cells) {
        let cell = analysis.cell(id);
        let measurement = figures(analysis, &cell, metric);
        let mean = measurement.map(|measurement| mean_text(&measurement, multiple));

        let asked_for = comparison_asked_for(plan, &cell);
        let ratio = asked_for
            .or(cell.comparison())
            .and_then(|comparison| comparison.ratio);
        let (_, words) = match asked_for {
            Some(comparison) => verdict(plan, comparison, Detail::Interval),
            None => outcome(analysis, &cell, Detail::Interval),
        };

        table.push([
            Field::code(&naming(plan, origin, &cell).label),
            mean.into(),
            ratio.map(|ratio| format_change(ratio.value)).into(),
            ratio.map(|ratio| ratio.digits_of(ratio.value)).into(),
            words.into(),
        ]);
    }
    table
}

fn title_of_mean(metric: &str, unit: &str) -> String {
    let words = if metric == WALL {
        "Wall Time".to_owned()
    } else {
        metric_words(metric)
    };
    format!("Mean {words} [{unit}]")
}

fn mean_text(measurement: &Measurement, multiple: Option<Multiple>) -> String {
    let digits = |value: f64| match multiple {
        Some(multiple) => multiple.digits(value),
        None => significant(value),
    };
    match measurement.stddev {
        Some(stddev) => format!("{} ± {}", digits(measurement.mean), digits(stddev)),
        None => digits(measurement.mean),
    }
}

/// The cell's comparison in the table's metric, if the user has chosen that metric.
fn comparison_asked_for<'a>(plan: &Plan, cell: &'a CellResult) -> Option<&'a Comparison> {
    let chosen = plan.suite.presentation.shown.first()?;
    if !cell.backs_claim() {
        return None;
    }
    cell.comparison_of(&chosen.name)
}

/// The multiple of the unit that was asked for, or else one that suits the first mean.
fn multiple_for(analysis: &Analysis, metric: &str, base: &str) -> Option<Multiple> {
    if let Some(asked_for) = analysis.plan().suite.presentation.multiple(metric, base) {
        return Some(asked_for);
    }

    let first = analysis
        .cells()
        .find_map(|cell| figures(analysis, &cell, metric));
    let first_mean = first.map_or(0.0, |measurement| measurement.mean);
    multiple_that_suits(first_mean, base)
}

/// The largest multiple that the value reaches, or else the smallest of several.
fn multiple_that_suits(value: f64, base: &str) -> Option<Multiple> {
    let symbols: &[&str] = if base == SECONDS {
        &["s", "ms"]
    } else {
        &["GiB", "MiB", "KiB", "B"]
    };
    let multiples: Vec<Multiple> = symbols
        .iter()
        .filter_map(|symbol| Multiple::parse(symbol, base).ok())
        .collect();

    if let Some(reached) = multiples.iter().find(|multiple| value >= multiple.size) {
        return Some(*reached);
    }
    match multiples.as_slice() {
        [_, .., smallest] => Some(*smallest),
        _ => None,
    }
}
