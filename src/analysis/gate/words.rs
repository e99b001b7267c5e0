//! Each judgement as a sentence. One that is undecided never reads as a pass.

use super::judgement::{Basis, Doubt, Judgement};
use crate::analysis::samples::Samples;
use crate::analysis::tail::FAR;
use crate::model::{
    Better, RunState, counted, format_change, format_percent, grouped, is_time, metric_words,
    quotient,
};

/// Less of it is no gain in speed, as it is of memory.
fn is_amount(run: &RunState, Judgement { metric, .. }: &Judgement) -> bool {
    let has_other_unit = metric.may_be_zero || !(metric.unit.is_empty() || is_time(&metric.unit));
    has_other_unit && metric.better == Better::Lower && !run.settings.has_rules_of_release_1()
}

/// ` in wall time`, where that could be in doubt.
fn in_metric(run: &RunState, judgement: &Judgement) -> String {
    let has_several = !run.plan.group_of(judgement.cell).also_judged.is_empty();
    match judgement.result.is_none() && (has_several || is_amount(run, judgement)) {
        true => format!(" in {}", metric_words(&judgement.metric.name)),
        false => String::new(),
    }
}

fn name(run: &RunState, judgement: &Judgement) -> String {
    let result = judgement
        .result
        .map(|id| format!(" / {}", run.result(judgement.cell, id).label()));
    run.plan.cell_name(judgement.cell) + &result.unwrap_or_default()
}

/// The words for worse and for better.
fn comparatives(run: &RunState, judgement: &Judgement) -> [&'static str; 2] {
    if is_amount(run, judgement) {
        ["worse", "better"]
    } else {
        ["slower", "faster"]
    }
}

/// `3.1% slower`. `round` decides the last digit.
fn as_gap(slowdown: f64, round: fn(f64) -> f64, [worse, better]: [&str; 2]) -> String {
    let tenths = round((slowdown - 1.0) * 1e3 - 1e-9);
    let size = if tenths.is_finite() {
        format!("{:.1}%", tenths.abs() / 10.0)
    } else {
        "any amount".to_owned()
    };
    format!("{size} {}", if tenths < 0.0 { better } else { worse })
}

pub fn too_slow(run: &RunState, judgement: &Judgement) -> String {
    let Judgement { now, before, .. } = judgement;
    let figure = match judgement.basis {
        Basis::Reference(_) => format!("{} of the reference", now.as_ratio()),
        Basis::Yardstick(_) => {
            format!(
                "its ratio to the reference went from {} to {}",
                before.as_ratio(),
                now.as_ratio()
            )
        }
        Basis::Medians | Basis::BareFigure => {
            format!(
                "its median changed by {} (unpaired)",
                format_change(quotient(now.value, before.value))
            )
        }
    };
    let name = name(run, judgement);
    let limit = format_percent(judgement.limit);
    let direction = if judgement.metric.better == Better::Higher {
        ", where higher is better"
    } else {
        ""
    };
    let [worse, _] = comparatives(run, judgement);
    format!(
        "{name} is more than {limit} {worse}: {figure}{}{direction}",
        in_metric(run, judgement)
    )
}

pub fn undecided(samples: &Samples, judgement: &Judgement) -> String {
    let run = samples.run;
    let words @ [worse, _] = comparatives(run, judgement);
    let slowdown = judgement.slowdown();
    let looks = format!(
        "it looks {}{}",
        as_gap(slowdown.value, f64::round, words),
        in_metric(run, judgement)
    );
    let finding = match (judgement.doubt, slowdown.interval) {
        (Some(Doubt::YardstickMoved(change)), _) => format!(
            "its reference has the same programs as in the baseline, and yet moved by {}. The host or an input has \
             changed: measure the baseline again",
            format_change(change)
        ),
        (Some(Doubt::Lopsided(tail)), _) => format!(
            "{looks} in the typical round, but was over {FAR} times worse in {} of {}, and as far the other way in {}",
            tail.above,
            counted(tail.rounds, "round"),
            tail.below
        ),
        (None, None) => format!(
            "{looks}, and may be any amount {worse}. {}",
            remedy(samples, judgement)
        ),
        (None, Some((_, high))) => {
            format!(
                "{looks}, and may be up to {}. {}",
                as_gap(high, f64::ceil, words),
                remedy(samples, judgement)
            )
        }
    };
    let name = name(run, judgement);
    format!(
        "--max-slowdown {} is undecided for {name}: {finding}.",
        format_percent(judgement.limit)
    )
}

fn remedy(samples: &Samples, judgement: &Judgement) -> String {
    match (judgement.rounds_to_decide(samples), judgement.basis) {
        (Some(1), _) => "About 1 more round would settle it".to_owned(),
        (Some(rounds), _) => {
            // It is good for two digits at best.
            let step = 10_usize.pow(rounds.ilog10().saturating_sub(1));
            format!(
                "About {} more rounds would settle it",
                grouped(rounds.next_multiple_of(step) as f64)
            )
        }
        (None, Basis::Reference(_) | Basis::BareFigure) => {
            "It is so near the limit that no number of more rounds is sure to settle it".to_owned()
        }
        (None, Basis::Yardstick(_) | Basis::Medians) => {
            "To settle it, the baseline needs more rounds".to_owned()
        }
    }
}

/// What a pass by duets does not say. `wall_bound` is the greatest slowdown in wall time that is still possible.
pub fn of_duets(wall_bound: f64) -> String {
    format!(
        "That is about CPU work. In wall time, the bound is {}.",
        as_gap(wall_bound, f64::ceil, ["slower", "faster"])
    )
}
