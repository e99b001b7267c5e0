//! The stopping rule: whether a group that has its wanted rounds is to get another.

use std::borrow::Cow;

use super::baseline::BaselineIndex;
use super::bisection;
use super::comparison::{Comparison, Verdict};
use super::gate::{Judge, shared_alpha};
use super::samples::{RunningEstimates, Samples};
use super::statistics::{PROMISING_ALPHA, fewest_rounds};
use crate::model::{CellId, GroupId, MOST_ROUNDS, RunState};

/// It serves for as long as the plan stays the same.
pub struct Stopper {
    /// Where rounds go on until the gate is decided.
    gate: Option<Goal>,
    /// That of a gate, whether or not the rounds are counted out.
    gate_alpha: Option<f64>,
}

struct Goal {
    limit: f64,
    alpha: f64,
    baseline: Option<BaselineIndex<'static>>,
}

impl Stopper {
    pub fn new(run: &RunState) -> Self {
        let goal = |limit: f64| Goal {
            limit,
            alpha: shared_alpha(run, run.baseline.is_some()),
            baseline: run
                .baseline
                .clone()
                .map(|baseline| BaselineIndex::of(Cow::Owned(baseline))),
        };
        Self {
            gate: run
                .settings
                .max_slowdown
                .filter(|_| run.settings.runs_to_the_limit())
                .map(goal),
            gate_alpha: run
                .settings
                .max_slowdown
                .map(|_| shared_alpha(run, run.baseline.is_some())),
        }
    }

    /// Says whether the group wants more. It remembers the rounds that it has seen, so none may be taken back.
    pub fn watch(&self, group: GroupId) -> impl Fn(&RunState) -> bool {
        let estimates = RunningEstimates::default();
        move |run| {
            let samples = Samples::new(run, Some(&estimates));
            let wants_more = || match &run.plan.bisection {
                Some(search) => bisection::wants_more(&Samples::new(run, None), group, search),
                None if self.results_want_more(&samples, group) => true,
                None => run.settings.is_open_ended() && self.is_open(&samples, group),
            };
            // One that runs alone has no verdict to wait for, and takes all of its time.
            let is_patient = || {
                run.has_patience(group)
                    && (run.planned_cells(group).count() == 1 || self.is_open(&samples, group))
            };
            let rounds = run.whole_rounds(group);
            let has_room = rounds < run.plan.groups[group].max_rounds.unwrap_or(MOST_ROUNDS)
                && !run.is_out_of_time(group);
            has_room && (is_patient() || (rounds < run.settings.max_rounds && wants_more()))
        }
    }

    /// Many results share alpha, and so need more rounds than the plan can know.
    fn results_want_more(&self, samples: &Samples, group: GroupId) -> bool {
        let run = samples.run;
        let Some(harness) = &run.plan.groups[group].harness else {
            return false;
        };
        let is_free = harness.adds_rounds && run.settings.rounds.is_none();
        let is_compared = run.healthy_cells(group).count() > 1 || run.baseline.is_some();
        let alpha = self.gate_alpha.unwrap_or(run.settings.alpha());
        let fewest = fewest_rounds(alpha / run.groups[group].results.len().max(1) as f64);
        let rounds = run.whole_rounds(group);
        if rounds < fewest {
            return is_compared && (is_free || self.gate_alpha.is_some());
        }
        let has_promise = |cell: CellId| {
            samples.results(cell).any(|subject| {
                let found = Comparison::of(samples, cell, subject, run.settings.alpha());
                found.is_some_and(|found| {
                    found.verdict == Verdict::Inconclusive && is_promising(samples, &found)
                })
            })
        };
        is_free && rounds < 3 * fewest && run.healthy_cells(group).any(has_promise)
    }

    fn is_open(&self, samples: &Samples, group: GroupId) -> bool {
        let run = samples.run;
        let Some(Goal {
            limit,
            alpha,
            baseline,
        }) = &self.gate
        else {
            let planned = &run.plan.groups[group];
            let is_open = |cell: CellId| {
                let metrics = planned
                    .judged_metrics()
                    .take(1)
                    .chain(planned.further_metrics());
                let subjects = metrics
                    .map(|metric| samples.whole_run(cell, metric))
                    .chain(samples.results(cell));
                let mut comparisons = subjects
                    .filter_map(|it| Comparison::of(samples, cell, it, run.settings.alpha()));
                comparisons.any(|found| found.verdict == Verdict::Inconclusive)
            };
            return run.healthy_cells(group).any(is_open);
        };
        let judge = Judge {
            samples,
            baseline: baseline.as_ref(),
            limit: *limit,
            alpha: *alpha,
        };
        run.healthy_cells(group)
            .any(|cell| judge.standing(cell).wants_more_rounds())
    }
}

fn is_promising(samples: &Samples, found: &Comparison) -> bool {
    let leaning = samples.ratio(
        found.cell,
        found.reference_cell,
        found.subject(),
        PROMISING_ALPHA,
    );
    let is_past_margin = found
        .ratio
        .is_some_and(|ratio| ratio.max(1.0 / ratio) > 1.0 + found.margin);
    is_past_margin
        && Verdict::of(
            leaning.and_then(|it| it.interval),
            found.margin,
            found.info.better,
        )
        .has_moved()
}
