//! What the limit allows for in the figures that a harness prints: that they are rounded, and that a rate only
//! repeats a time.

use std::collections::HashSet;

use super::judge::Judge;
use super::standing::Judgements;
use crate::analysis::last_digit::is_one_last_digit;
use crate::analysis::reason::Reason;
use crate::analysis::subject::Subject;
use crate::analysis::verdict::LimitVerdict;
use crate::model::{CellId, ResultId, is_rate};

/// Goes over the judgements of a cell. `gap_of` gives how far a subject's figure is from the other side's.
pub fn review<'a>(
    judge: &Judge<'a>,
    cell: CellId,
    judgements: &mut Judgements,
    gap_of: impl Fn(Subject<'a>) -> Option<f64>,
) {
    if judge.samples.run.settings.must_earn_pass {
        withdraw_failures_by_rounding(judge, cell, judgements, gap_of);
        excuse_unusable_rates(judge, cell, judgements);
    }
}

/// One last digit shows no failure. Nor does it show a pass, and no more rounds would.
fn withdraw_failures_by_rounding<'a>(
    judge: &Judge<'a>,
    cell: CellId,
    judgements: &mut Judgements,
    gap_of: impl Fn(Subject<'a>) -> Option<f64>,
) {
    let samples = judge.samples;
    let subject_of = |id: ResultId| Subject {
        metric: &samples.run.result(cell, id).metric,
        result: Some(id),
    };

    judgements.made.retain(|judgement| {
        let Some(subject) = judgement.result.map(subject_of) else {
            return true;
        };
        let is_by_rounding = judgement.allows() == LimitVerdict::Fail
            && gap_of(subject).is_some_and(|gap| is_one_last_digit(samples, cell, subject, gap));
        if is_by_rounding {
            let obstacle = judge.obstacle(cell, subject, Reason::OneLastDigit);
            judgements.obstacles.push(obstacle);
        }
        !is_by_rounding
    });
}

/// A rate without a usable value stands in the way of no pass, if the time of its benchmark is judged.
fn excuse_unusable_rates(judge: &Judge, cell: CellId, judgements: &mut Judgements) {
    if judgements.obstacles.is_empty() {
        return;
    }
    let run = judge.samples.run;
    let timed: HashSet<&str> = judgements
        .made
        .iter()
        .filter(|judgement| judgement.metric.is_duration())
        .filter_map(|judgement| judge.samples.result_name(cell, judgement.subject()))
        .collect();
    let rates: HashSet<String> = run
        .results_of(cell)
        .filter(|(_, result)| is_rate(&result.metric.unit) && timed.contains(result.name.as_str()))
        .map(|(_, result)| result.label())
        .collect();

    judgements.obstacles.retain(|obstacle| {
        // An error of the whole benchmark would have left no time to judge.
        let is_unusable = matches!(
            obstacle.reason,
            Reason::UnusableValue { .. }
                | Reason::MedianNotPositive
                | Reason::ResultError { .. }
                | Reason::OneLastDigit
        );
        let is_rate = obstacle
            .result
            .as_ref()
            .is_some_and(|it| rates.contains(it));
        !(is_unusable && is_rate)
    });
}
