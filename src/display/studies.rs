//! Trade-offs and sweeps in words.

use super::listings::shown_median;
use crate::analysis::{Analysis, CellResult, Series, Sweep, TradeOff};
use crate::model::{Estimate, Plan, at_most, format_value, metric_words, trimmed};

/// Any further ones are left to the charts.
const MOST_SENTENCES: usize = 16;

/// `1.02 [0.98, 1.05]`. An exponent is no ratio, so it has no other wording.
pub fn exponent_text(exponent: Estimate) -> String {
    let value = exponent.value;
    match exponent.interval {
        Some((low, high)) => format!("{value:.2} [{low:.2}, {high:.2}]"),
        None => format!("{value:.2}"),
    }
}

/// What the trade-offs of the run show, and then its sweeps.
pub fn sentences(analysis: &Analysis) -> Vec<String> {
    let mut sentences = Vec::new();
    for group in analysis.groups() {
        if let Some(study) = analysis.trade_off(group) {
            sentences.extend(of_trade_off(analysis, &study));
        }
    }
    for stage in analysis.plan().stages.keys() {
        for sweep in Sweep::all_in(analysis, stage) {
            for series in &sweep.series {
                sentences.extend(of_series(analysis, &sweep, series));
            }
        }
    }

    at_most(MOST_SENTENCES, sentences.into_iter(), |more| {
        format!("And {more} more, which the charts show.")
    })
}

/// A sentence for each metric in which one cell is known to have the best median.
fn of_trade_off(analysis: &Analysis, study: &TradeOff) -> Vec<String> {
    let mut sentences = Vec::new();
    for (position, best) in study.best.iter().enumerate() {
        if let Some(best) = best {
            let cell = analysis.cell(*best);
            sentences.extend(of_best_cell(analysis.plan(), study, &cell, position));
        }
    }
    sentences
}

/// Says that the cell is the best in the metric at this position, and what that costs in the others.
fn of_best_cell(
    plan: &Plan,
    study: &TradeOff,
    cell: &CellResult,
    position: usize,
) -> Option<String> {
    let metric = &study.metrics[position];
    let best_median = shown_median(cell, &metric.name)?;

    let mut other_medians = Vec::new();
    for (other_position, other) in study.metrics.iter().enumerate() {
        if other_position != position
            && let Some(median) = shown_median(cell, &other.name)
        {
            other_medians.push(format!("{} {median}", metric_words(&other.name)));
        }
    }

    let sentence = format!(
        "{} has the best median in {}, at {best_median} ({}).",
        plan.cell_label(cell.id),
        metric_words(&metric.name),
        other_medians.join(", ")
    );
    if plan.groups.len() == 1 {
        return Some(sentence);
    }
    Some(format!("{}: {sentence}", plan.group_label(study.group)))
}

/// There is a sentence only where the parameter counts threads or items.
fn of_series(analysis: &Analysis, sweep: &Sweep, series: &Series) -> Option<String> {
    let [(least, _), .., (greatest, _)] = series.cells[..] else {
        return None;
    };

    let claim = match sweep.speed_ups(analysis, series).last() {
        Some((_, speed_up)) => {
            let mut claim = format!(
                "the speed-up from {} to {} {} is {}",
                trimmed(least),
                trimmed(greatest),
                sweep.parameter,
                speed_up.as_times()
            );
            if !series.is_paired(analysis.plan()) {
                claim += ", unpaired";
            }
            claim
        }
        None => {
            let (_, cost) = *sweep.per_item(analysis, series).last()?;
            let exponent = sweep.exponent(analysis, series);
            cost_words(sweep, exponent, cost, greatest)
        }
    };

    if sweep.is_alone {
        return Some(format!("{}: {claim}.", series.label));
    }
    Some(format!("{}, {}: {claim}.", sweep.caption, series.label))
}

/// How the cost grows with the size, if that is known, and what one item costs at the greatest size.
fn cost_words(sweep: &Sweep, exponent: Option<Estimate>, cost: Estimate, size: f64) -> String {
    let parameter = &sweep.parameter;
    let metric = metric_words(&sweep.metric.name);
    let cost = format_value(cost.value, &sweep.metric.unit);
    let for_each_item = format!("is {cost} an item at {parameter} = {}", trimmed(size));

    match exponent.map(exponent_text) {
        Some(power) => {
            format!("{metric} grows as {parameter} to the power {power}, and {for_each_item}")
        }
        None => format!("{metric} {for_each_item}"),
    }
}
