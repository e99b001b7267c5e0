//! The stopping rule: whether a group that has its wanted rounds is to get another.

use super::comparison::{Comparison, Verdict};
use super::samples::{RunningEstimates, Samples};
use crate::model::{GroupId, RunState};

/// It remembers the rounds that it has seen, so it serves only for as long as none is taken back.
#[derive(Default)]
pub struct Stopper(RunningEstimates);

impl Stopper {
    pub fn wants_more(&self, run: &RunState, group: GroupId) -> bool {
        let samples = Samples::new(run, Some(&self.0));
        let compare = |cell| Comparison::of(&samples, cell, &run.plan.groups[group].primary, run.settings.alpha());
        run.settings.until_decided
            && run.whole_rounds(group) < run.settings.max_rounds
            && run.healthy_cells(group).filter_map(compare).any(|found| found.verdict == Verdict::Inconclusive)
    }
}
