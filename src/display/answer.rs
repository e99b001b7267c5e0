//! The results in a few lines. Verdicts are counted and figures given as ranges: nothing is averaged into a score.

use std::rc::Rc;

use indexmap::IndexMap;

use super::studies;
use super::verdicts::{results_sentence, sentence, verb_for, verdict_words};
use crate::analysis::{Analysis, CellResult, Comparison, Verdict};
use crate::model::{
    CellId, Counts, Estimate, Plan, ROWS, Status, WALL, counted, format_value, metric_words,
};

const MOST_SENTENCES: usize = 6;
const MOST_FIGURES: usize = 12;

pub fn answer(analysis: &Analysis) -> Vec<String> {
    let plan = analysis.plan();
    let of_studies = studies::sentences(analysis);
    // A search has its finding, and a study says more than its pairs would.
    let is_told = |cell: &Rc<CellResult>| {
        let group = plan.group_of(cell.id);
        let is_over_items = group
            .compare_by
            .as_ref()
            .is_some_and(|name| group.counts(name) == Some(Counts::Items));
        plan.bisection.is_none()
            && analysis.trade_off(plan.cells[cell.id].group).is_none()
            && (!is_over_items || of_studies.is_empty())
    };
    let comparisons = Vec::from_iter(
        analysis
            .cells()
            .filter(is_told)
            .flat_map(|cell| cell.comparisons.clone()),
    );
    let was_tried = |found: &&Comparison| {
        let cell = analysis.cell(found.cell);
        cell.is_planned && cell.status != Status::Skipped
    };
    let attempted = Vec::from_iter(comparisons.iter().filter(was_tried));
    let in_full = |found: &&Comparison| {
        let text = sentence(plan, found) + &aside(analysis, &[found]).unwrap_or_default();
        in_group(plan, found.cell, text)
    };
    let of_results =
        |cell: Rc<CellResult>| Some(in_group(plan, cell.id, results_sentence(analysis, &cell)?));
    let of_results = Vec::from_iter(analysis.cells().filter(is_told).filter_map(of_results));
    let of_runs = match attempted.len() {
        0 if !of_results.is_empty() || !of_studies.is_empty() || plan.bisection.is_some() => {
            Vec::new()
        }
        0 => lone_figures(analysis),
        1..=MOST_SENTENCES => attempted.iter().map(in_full).collect(),
        _ => tallies(analysis, &attempted),
    };
    [of_studies, of_runs, of_results].concat()
}

fn in_group(plan: &Plan, cell: CellId, text: String) -> String {
    if plan.groups.len() == 1 {
        text
    } else {
        format!("{}: {text}", plan.group_label(plan.cells[cell].group))
    }
}

/// The figures of a run that compares nothing, if they are few.
fn lone_figures(analysis: &Analysis) -> Vec<String> {
    let plan = analysis.plan();
    let figures = Vec::from_iter(
        analysis
            .cells()
            .filter(|cell| cell.backs_claim())
            .filter_map(|cell| {
                let value = cell
                    .primary()
                    .map(|primary| format_value(primary.median, &primary.unit))?;
                let figure = format!(
                    "{value} ({}, {})",
                    metric_words(&cell.primary),
                    plan.cell_label(cell.id)
                );
                Some(in_group(plan, cell.id, figure))
            }),
    );
    if figures.len() <= MOST_FIGURES {
        figures
    } else {
        Vec::new()
    }
}

/// `1.2 to 1.5`, or one figure where the ends read alike.
fn range(
    values: impl Iterator<Item = f64> + Clone,
    show: impl Fn(f64) -> String,
) -> Option<String> {
    let (low, high) = (
        show(values.clone().reduce(f64::min)?),
        show(values.reduce(f64::max)?),
    );
    Some(if low == high {
        low
    } else {
        format!("{low} to {high}")
    })
}

/// The metric beside the primary one, so that a tool that is slower and saves space reads as just that.
fn aside(analysis: &Analysis, comparisons: &[&Comparison]) -> Option<String> {
    let group = analysis.plan().group_of(comparisons.first()?.cell);
    // One that has a verdict of its own needs no aside.
    let metric = group
        .beside
        .as_ref()
        .filter(|metric| metric.name != ROWS && !group.also_judged.contains(metric))?;
    let beside = |cell| analysis.cell(cell).median(&metric.name);
    let pairs = comparisons.iter().filter(|found| found.ratio.is_some());
    let pairs = pairs.filter_map(|found| beside(found.cell).zip(beside(found.reference_cell)));
    let show = |value| format_value(value, &metric.unit);
    let (own, theirs) = (
        range(pairs.clone().map(|pair| pair.0), show)?,
        range(pairs.map(|pair| pair.1), show)?,
    );
    Some(format!(
        " Its {} is {own} against {theirs}.",
        metric_words(&metric.name)
    ))
}

fn bare(value: f64) -> Estimate {
    Estimate {
        value,
        interval: None,
    }
}

/// `2.38× to 34×`, if every one has moved that far.
fn factors(found: &[&Comparison]) -> Option<String> {
    let is_wide = |it: &&Comparison| {
        it.verdict.has_moved() && it.ratio.and_then(|ratio| ratio.as_factor()).is_some()
    };
    let ratios = found
        .iter()
        .filter_map(|found| Some(found.ratio?.value))
        .map(|ratio| ratio.max(1.0 / ratio));
    range(ratios, |factor| bare(factor).as_times().size).filter(|_| found.iter().all(is_wide))
}

/// `faster in 5 (1.30× to 27×)`.
fn count_of(analysis: &Analysis, verdict: Verdict, all: &[&Comparison]) -> Option<String> {
    let found = Vec::from_iter(all.iter().copied().filter(|found| found.verdict == verdict));
    let words = verdict_words(analysis.terms(), &found.first()?.metric, verdict);
    let ratios = found
        .iter()
        .filter_map(|found| Some(found.ratio?.value))
        .filter(|_| verdict.has_moved());
    let sizes = factors(&found).or_else(|| range(ratios, |ratio| bare(ratio).as_change().size));
    let share = if all.len() == 1 {
        String::new()
    } else {
        format!(" in {}", found.len())
    };
    Some(format!(
        "{words}{share}{}",
        sizes.map(|sizes| format!(" ({sizes})")).unwrap_or_default()
    ))
}

/// A line for each tool and its reference, over the cells of a stage that have the same metrics.
fn tallies(analysis: &Analysis, comparisons: &[&Comparison]) -> Vec<String> {
    use Verdict::{Equivalent, Faster, Inconclusive, Slower, Withheld};
    let plan = analysis.plan();
    let mut alike: IndexMap<_, Vec<&Comparison>> = IndexMap::new();
    for found in comparisons {
        let group = plan.group_of(found.cell);
        let stage = if plan.stages.len() > 1 {
            format!("{}: ", plan.stages[group.stage].id)
        } else {
            String::new()
        };
        let [tool, reference] =
            [found.cell, found.reference_cell].map(|cell| plan.cell_label(cell));
        let is_plain = found.metric.name == WALL && group.also_judged.is_empty();
        let metric = if is_plain {
            String::new()
        } else {
            format!(", by {}", metric_words(&found.metric.name))
        };
        let beside = group.beside.as_ref().map(|metric| &metric.name);
        alike
            .entry(([stage, tool, reference, metric], beside))
            .or_default()
            .push(found);
    }
    let line =
        |(([stage, tool, reference, metric], _), found): (([String; 4], _), Vec<&Comparison>)| {
            let Comparison {
                verdict,
                metric: info,
                ..
            } = found[0];
            let cells = counted(found.len(), "cell");
            let finding = match factors(&found)
                .filter(|_| found.iter().all(|other| other.verdict == *verdict))
            {
                Some(factors) => {
                    let (verb, words) = (
                        verb_for(analysis.terms(), info),
                        verdict_words(analysis.terms(), info, *verdict),
                    );
                    let all = if found.len() == 1 {
                        String::new()
                    } else {
                        format!(" in all {cells}")
                    };
                    format!("{tool} {verb} {factors} {words} than {reference}{all}{metric}")
                }
                None => {
                    let counts = [Faster, Slower, Equivalent, Inconclusive, Withheld]
                        .map(|it| count_of(analysis, it, &found));
                    let all = if found.len() == 1 {
                        String::new()
                    } else {
                        format!(", of {cells}")
                    };
                    format!(
                        "{tool} against {reference}{metric}{all}: {}",
                        Vec::from_iter(counts.into_iter().flatten()).join(", ")
                    )
                }
            };
            format!(
                "{stage}{finding}.{}",
                aside(analysis, &found).unwrap_or_default()
            )
        };
    alike.into_iter().map(line).collect()
}
