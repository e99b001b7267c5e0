//! Trade-offs and sweeps in words.

use super::listings::shown_median;
use crate::analysis::{Analysis, Series, Sweep, TradeOff};
use crate::model::{Estimate, at_most, format_value, metric_words, trimmed};

/// `1.02 [0.98, 1.05]`. It is no ratio, so it has no other wording.
pub fn exponent_text(exponent: Estimate) -> String {
    let ends = exponent
        .interval
        .map(|(low, high)| format!(" [{low:.2}, {high:.2}]"));
    format!("{:.2}{}", exponent.value, ends.unwrap_or_default())
}

/// Who has the best median in each metric, and what that costs in the others.
fn of_trade_off(analysis: &Analysis, study: &TradeOff) -> Vec<String> {
    let plan = analysis.plan();
    let place = if plan.groups.len() == 1 {
        String::new()
    } else {
        format!("{}: ", plan.group_label(study.group))
    };
    let line = |best: usize| {
        let cell = analysis.cell(study.best[best]?);
        let figure = |position: usize| {
            let metric = &study.metrics[position];
            let value = shown_median(&cell, &metric.name)?;
            Some(if position == best {
                value
            } else {
                format!("{} {value}", metric_words(&metric.name))
            })
        };
        let others = Vec::from_iter(
            (0..study.metrics.len())
                .filter(|other| *other != best)
                .filter_map(figure),
        );
        let (metric, label) = (
            metric_words(&study.metrics[best].name),
            plan.cell_label(cell.id),
        );
        Some(format!(
            "{place}{label} has the best median in {metric}, at {} ({}).",
            figure(best)?,
            others.join(", ")
        ))
    };
    (0..study.metrics.len()).filter_map(line).collect()
}

fn of_series(analysis: &Analysis, sweep: &Sweep, series: &Series) -> Option<String> {
    let [(first, _), .., (last, _)] = series.cells[..] else {
        return None;
    };
    let (name, metric) = (&sweep.parameter, metric_words(&sweep.metric.name));
    let finding = match sweep.speed_ups(analysis, series).last() {
        Some((_, gain)) => {
            let pairing = if series.is_paired(analysis.plan()) {
                ""
            } else {
                ", unpaired"
            };
            format!(
                "the speed-up from {} to {} {name} is {}{pairing}",
                trimmed(first),
                trimmed(last),
                gain.as_times()
            )
        }
        None => {
            let each = format_value(
                sweep.per_item(analysis, series).last()?.1.value,
                &sweep.metric.unit,
            );
            let growth = sweep.exponent(analysis, series).map(exponent_text);
            let growth = growth
                .map(|power| format!("grows as {name} to the power {power}, and "))
                .unwrap_or_default();
            format!(
                "{metric} {growth}is {each} an item at {name} = {}",
                trimmed(last)
            )
        }
    };
    Some(if sweep.is_alone {
        format!("{}: {finding}.", series.label)
    } else {
        format!("{}, {}: {finding}.", sweep.caption, series.label)
    })
}

pub fn sentences(analysis: &Analysis) -> Vec<String> {
    const MOST: usize = 16;
    let trade_offs = analysis
        .groups()
        .filter_map(|group| analysis.trade_off(group));
    let sweeps = Vec::from_iter(
        analysis
            .plan()
            .stages
            .keys()
            .flat_map(|stage| Sweep::all_in(analysis, stage)),
    );
    let of_sweeps = sweeps.iter().flat_map(|sweep| {
        sweep
            .series
            .iter()
            .filter_map(|it| of_series(analysis, sweep, it))
    });
    let all = trade_offs
        .flat_map(|study| of_trade_off(analysis, &study))
        .chain(of_sweeps);
    at_most(MOST, all, |more| {
        format!("And {more} more, which the charts show.")
    })
}
