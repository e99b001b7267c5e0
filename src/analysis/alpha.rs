//! The chance of error that an interval is allowed, and the one place where that chance is divided.
//!
//! Where many intervals make up one claim, each gets an equal share. The chance that any of them is
//! wrong is then no more than the whole, however they depend on each other.

use crate::model::{GroupId, RunState, Settings};

/// The chance that an interval misses the true value, at any round at which one may look.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Alpha(f64);

impl Alpha {
    /// A gap that this lax a test shows is no finding, but is worth more rounds.
    pub(super) const PROMISING: Self = Self(0.25);

    /// The whole chance, for an interval that is a claim by itself.
    pub fn of(settings: &Settings) -> Self {
        Self::with_confidence(settings.confidence)
    }

    pub(super) fn with_confidence(confidence: f64) -> Self {
        Self(1.0 - confidence)
    }

    /// The share of each judgement against the limit, so that the run's outcome has the chosen confidence.
    ///
    /// The named results of a cell, whose number no plan knows, get one such share between them.
    pub(super) fn for_limit(run: &RunState, has_baseline: bool) -> Self {
        let judgements = run
            .included_groups()
            .map(|group| judgements_in(run, group, has_baseline))
            .sum();
        Self::of(&run.settings).shared_by(judgements)
    }

    /// The share of each named result of a comparison.
    pub(super) fn for_each_result(self, run: &RunState, group: GroupId) -> Self {
        self.shared_by(run.groups[group].results.len())
    }

    /// The share of each function that is judged in a comparison.
    pub(super) fn for_each_function(self, functions: usize) -> Self {
        self.shared_by(functions)
    }

    /// The share of each step from one commit of a history to the next.
    pub(super) fn for_each_step(self, commits: usize) -> Self {
        self.shared_by(commits.saturating_sub(1))
    }

    /// The share of each candidate that a search tries while it halves so many commits.
    pub(super) fn for_each_candidate(self, commits: usize) -> Self {
        let halvings = (commits.max(2) as f64).log2().ceil();
        self.shared_by(halvings as usize)
    }

    /// The share of each of the two ways to weigh a candidate that runs in many layouts.
    pub(super) fn for_each_weighing(self) -> Self {
        self.shared_by(2)
    }

    /// The share of each test of slow runs that is made only once, when the rounds are over.
    pub(super) fn for_each_last_look(self) -> Self {
        self.shared_by(3)
    }

    /// The natural logarithm of the odds that evidence must reach.
    pub(super) fn log_threshold(self) -> f64 {
        -self.0.ln()
    }

    /// Tells one share from another in the key of a map.
    pub(super) fn bits(self) -> u64 {
        self.0.to_bits()
    }

    fn shared_by(self, intervals: usize) -> Self {
        Self(self.0 / intervals.max(1) as f64)
    }

    #[cfg(test)]
    pub(super) const fn exactly(chance: f64) -> Self {
        Self(chance)
    }
}

/// How many judgements the limit makes in a group.
fn judgements_in(run: &RunState, id: GroupId, has_baseline: bool) -> usize {
    let group = &run.plan.groups[id];
    let cells = run.planned_cells(id).count();
    let of_results = usize::from(group.harness.is_some());

    let of_each_pair = group.judged_metrics().count() + of_results;
    if !has_baseline {
        return cells.saturating_sub(1) * of_each_pair;
    }

    let of_each_cell = group.unpaired_metrics().count() + of_results;
    cells * of_each_cell + run.revisions_held_to_both(id) * of_each_pair
}
