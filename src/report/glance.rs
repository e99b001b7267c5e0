//! The results in a few lines. Verdicts are counted and figures given as ranges: nothing is averaged into a score.

use indexmap::IndexMap;

use super::charts::metric_words;
use crate::model::comparison::{Comparison, Verdict};
use crate::model::plan::{CellId, ROWS};
use crate::model::state::RunState;
use crate::model::statistics::median;
use crate::model::status::Status;
use crate::model::text::counted;
use crate::model::units::{format_ratio, format_value};

const MOST_SENTENCES: usize = 6;
const MOST_FIGURES: usize = 12;

pub fn glance(state: &RunState, comparisons: &[Comparison]) -> Vec<String> {
    let attempted: Vec<&Comparison> = comparisons
        .iter()
        .filter(|found| state.is_planned(found.cell) && state.status(found.cell) != Status::Skipped)
        .collect();
    let sentence = |found: &&Comparison| {
        in_group(state, found.cell, found.sentence(state) + &trade_off(state, &[found]).unwrap_or_default())
    };
    match attempted.len() {
        0 => lone_figures(state),
        1..=MOST_SENTENCES => attempted.iter().map(sentence).collect(),
        _ => tallies(state, &attempted),
    }
}

fn in_group(state: &RunState, cell: CellId, text: String) -> String {
    match state.plan.groups.len() {
        1 => text,
        _ => format!("{}: {text}", state.plan.group_label(state.plan.cells[cell].group)),
    }
}

/// The figures of a run that compares nothing, if they are few.
fn lone_figures(state: &RunState) -> Vec<String> {
    let figure = |cell: CellId| {
        let metric = &state.plan.group_of(cell).primary;
        let value = format_value(median(state.cells[cell].series(&metric.name))?, &metric.unit);
        Some(in_group(
            state,
            cell,
            format!("{value} ({}, {})", metric_words(&metric.name), state.plan.cell_label(cell)),
        ))
    };
    let is_sound = |cell: &CellId| state.status(*cell) == Status::Completed && state.why_no_claim(*cell).is_none();
    let figures: Vec<String> = state.included_cells().filter(is_sound).filter_map(figure).collect();
    if figures.len() <= MOST_FIGURES { figures } else { Vec::new() }
}

/// `1.2 to 1.5`, or one figure where the ends read alike.
fn range(values: impl Iterator<Item = f64> + Clone, show: impl Fn(f64) -> String) -> Option<String> {
    let (low, high) = (show(values.clone().reduce(f64::min)?), show(values.reduce(f64::max)?));
    Some(if low == high { low } else { format!("{low} to {high}") })
}

/// The metric beside the primary one, so that a tool that is slower and saves space reads as just that.
fn trade_off(state: &RunState, comparisons: &[&Comparison]) -> Option<String> {
    let metric = state.plan.group_of(comparisons.first()?.cell).beside.as_ref().filter(|metric| metric.name != ROWS)?;
    let pairs = comparisons.iter().filter(|found| found.ratio.is_some());
    let pairs = pairs.filter_map(|found| state.beside_value(found.cell).zip(state.beside_value(found.reference)));
    let show = |value| format_value(value, &metric.unit);
    let (own, theirs) = (range(pairs.clone().map(|pair| pair.0), show)?, range(pairs.map(|pair| pair.1), show)?);
    Some(format!(" Its {} is {own} against {theirs}.", metric_words(&metric.name)))
}

/// A line for each tool and its reference, over the cells of a stage that have the same metrics.
fn tallies(state: &RunState, comparisons: &[&Comparison]) -> Vec<String> {
    use Verdict::{Equivalent, Faster, Inconclusive, Slower, Withheld};
    let plan = &state.plan;
    let mut alike: IndexMap<_, Vec<&Comparison>> = IndexMap::new();
    for found in comparisons {
        let group = plan.group_of(found.cell);
        let stage = if plan.stages.len() > 1 { format!("{}: ", plan.stages[group.stage].id) } else { String::new() };
        let subject = format!("{stage}{} against {}", plan.cell_label(found.cell), plan.cell_label(found.reference));
        alike
            .entry((subject, &group.primary.name, group.beside.as_ref().map(|metric| &metric.name)))
            .or_default()
            .push(found);
    }
    let lines = alike.into_iter().map(|((subject, metric, _), found)| {
        let counts = [Faster, Slower, Equivalent, Inconclusive, Withheld].into_iter().filter_map(|verdict| {
            let count = found.iter().filter(|found| found.verdict == verdict).count();
            (count > 0).then(|| format!("{} in {count}", verdict.word()))
        });
        let ratios = range(found.iter().filter_map(|found| Some(found.ratio?.value)), format_ratio);
        format!(
            "{subject}: {} of {}{}.{}",
            Vec::from_iter(counts).join(", "),
            counted(found.len(), "cell"),
            ratios.map(|ratios| format!(", at {ratios} times the {}", metric_words(metric))).unwrap_or_default(),
            trade_off(state, &found).unwrap_or_default()
        )
    });
    lines.collect()
}
