//! The stopping rule: whether a group that has its wanted rounds is to get another.

use std::borrow::Cow;

use super::baseline::BaselineIndex;
use super::comparison::{Comparison, Verdict};
use super::gate::{Judge, shared_alpha};
use super::samples::{RunningEstimates, Samples};
use crate::model::{GroupId, RunState};

/// It serves for as long as the plan stays the same.
pub struct Stopper {
    /// Where rounds go on until the gate is decided.
    gate: Option<Goal>,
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
            baseline: run.baseline.clone().map(|baseline| BaselineIndex::of(Cow::Owned(baseline))),
        };
        Self { gate: run.settings.max_slowdown.filter(|_| run.settings.runs_to_the_limit()).map(goal) }
    }

    /// Says whether the group wants more. It remembers the rounds that it has seen, so none may be taken back.
    pub fn watch(&self, group: GroupId) -> impl Fn(&RunState) -> bool {
        let estimates = RunningEstimates::default();
        move |run| {
            run.settings.is_open_ended()
                && run.whole_rounds(group) < run.settings.max_rounds
                && !run.is_out_of_time(group)
                && self.is_open(&Samples::new(run, Some(&estimates)), group)
        }
    }

    fn is_open(&self, samples: &Samples, group: GroupId) -> bool {
        let run = samples.run;
        let Some(Goal { limit, alpha, baseline }) = &self.gate else {
            let compare = |cell| Comparison::of(samples, cell, &run.plan.groups[group].primary, run.settings.alpha());
            return run.healthy_cells(group).filter_map(compare).any(|found| found.verdict == Verdict::Inconclusive);
        };
        let judge = Judge { samples, baseline: baseline.as_ref(), limit: *limit, alpha: *alpha };
        run.healthy_cells(group).any(|cell| judge.standing(cell).wants_more_rounds())
    }
}
