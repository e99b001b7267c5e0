//! The results in a few lines. Verdicts are counted and figures given as ranges: nothing is averaged into a score.

use std::rc::Rc;

use indexmap::IndexMap;

use crate::analysis::{Analysis, CellResult, Comparison, Verdict};
use crate::display::{results_sentence, sentence, verdict_words};
use crate::model::{CellId, Plan, ROWS, Status, counted, format_ratio, format_value, metric_words};

const MOST_SENTENCES: usize = 6;
const MOST_FIGURES: usize = 12;

pub fn glance(analysis: &Analysis, comparisons: &[Comparison]) -> Vec<String> {
    let run = analysis.run;
    let was_tried = |found: &&Comparison| run.is_planned(found.cell) && run.status(found.cell) != Status::Skipped;
    let attempted = Vec::from_iter(comparisons.iter().filter(was_tried));
    let in_full = |found: &&Comparison| {
        let text = sentence(run, found) + &trade_off(analysis, &[found]).unwrap_or_default();
        in_group(&run.plan, found.cell, text)
    };
    let of_results = |cell: Rc<CellResult>| Some(in_group(&run.plan, cell.id, results_sentence(analysis, &cell)?));
    let of_results = Vec::from_iter(analysis.cells().filter_map(of_results));
    let of_runs = match attempted.len() {
        0 if !of_results.is_empty() => Vec::new(),
        0 => lone_figures(analysis),
        1..=MOST_SENTENCES => attempted.iter().map(in_full).collect(),
        _ => tallies(analysis, &attempted),
    };
    [of_runs, of_results].concat()
}

fn in_group(plan: &Plan, cell: CellId, text: String) -> String {
    if plan.groups.len() == 1 { text } else { format!("{}: {text}", plan.group_label(plan.cells[cell].group)) }
}

/// The figures of a run that compares nothing, if they are few.
fn lone_figures(analysis: &Analysis) -> Vec<String> {
    let plan = &analysis.run.plan;
    let figures = Vec::from_iter(analysis.cells().filter(|cell| cell.backs_claim()).filter_map(|cell| {
        let value = cell.primary().map(|primary| format_value(primary.median, &primary.unit))?;
        let figure = format!("{value} ({}, {})", metric_words(&cell.primary), plan.cell_label(cell.id));
        Some(in_group(plan, cell.id, figure))
    }));
    if figures.len() <= MOST_FIGURES { figures } else { Vec::new() }
}

/// `1.2 to 1.5`, or one figure where the ends read alike.
fn range(values: impl Iterator<Item = f64> + Clone, show: impl Fn(f64) -> String) -> Option<String> {
    let (low, high) = (show(values.clone().reduce(f64::min)?), show(values.reduce(f64::max)?));
    Some(if low == high { low } else { format!("{low} to {high}") })
}

/// The metric beside the primary one, so that a tool that is slower and saves space reads as just that.
fn trade_off(analysis: &Analysis, comparisons: &[&Comparison]) -> Option<String> {
    let group = analysis.run.plan.group_of(comparisons.first()?.cell);
    // One that has a verdict of its own needs no aside.
    let metric = group.beside.as_ref().filter(|metric| metric.name != ROWS && !group.also_judged.contains(metric))?;
    let beside = |cell| analysis.cell(cell).median(&metric.name);
    let pairs = comparisons.iter().filter(|found| found.ratio.is_some());
    let pairs = pairs.filter_map(|found| beside(found.cell).zip(beside(found.reference_cell)));
    let show = |value| format_value(value, &metric.unit);
    let (own, theirs) = (range(pairs.clone().map(|pair| pair.0), show)?, range(pairs.map(|pair| pair.1), show)?);
    Some(format!(" Its {} is {own} against {theirs}.", metric_words(&metric.name)))
}

/// A line for each tool and its reference, over the cells of a stage that have the same metrics.
fn tallies(analysis: &Analysis, comparisons: &[&Comparison]) -> Vec<String> {
    use Verdict::{Equivalent, Faster, Inconclusive, Slower, Withheld};
    let plan = &analysis.run.plan;
    let mut alike: IndexMap<_, Vec<&Comparison>> = IndexMap::new();
    for found in comparisons {
        let group = plan.group_of(found.cell);
        let stage = if plan.stages.len() > 1 { format!("{}: ", plan.stages[group.stage].id) } else { String::new() };
        let subject =
            format!("{stage}{} against {}", plan.cell_label(found.cell), plan.cell_label(found.reference_cell));
        let beside = group.beside.as_ref().map(|metric| &metric.name);
        alike.entry((subject, &found.metric, beside)).or_default().push(found);
    }
    let lines = alike.into_iter().map(|((subject, metric, _), found)| {
        let counts = [Faster, Slower, Equivalent, Inconclusive, Withheld].into_iter().filter_map(|verdict| {
            let count = found.iter().filter(|found| found.verdict == verdict).count();
            (count > 0).then(|| format!("{} in {count}", verdict_words(analysis.run, &found[0].info, verdict)))
        });
        let ratios = range(found.iter().filter_map(|found| found.ratio), format_ratio);
        let ratios = ratios.map(|ratios| format!(", at {ratios} times the {}", metric_words(metric)));
        let tally = format!("{} of {}", Vec::from_iter(counts).join(", "), counted(found.len(), "cell"));
        format!("{subject}: {tally}{}.{}", ratios.unwrap_or_default(), trade_off(analysis, &found).unwrap_or_default())
    });
    lines.collect()
}
