//! Many revisions in the same rounds: each one against the one before it.

use serde::{Deserialize, Serialize};

use super::comparison::Verdict;
use super::samples::Samples;
use super::statistics::{estimate_median, from_logarithms};
use crate::model::{CellId, Estimate};

/// By the primary metric.
#[derive(Serialize, Deserialize)]
pub struct HistoryStep {
    /// The tool of the nearest earlier revision that could be measured.
    pub since: String,
    pub ratio: Estimate,
    pub verdict: Verdict,
}

/// For each round, the logarithm of a cell's ratio to the group's reference.
fn levels(samples: &Samples, cell: CellId) -> Option<Vec<f64>> {
    let group = samples.run.plan.group_of(cell);
    let subject = samples.whole_run(cell, group.judged_metrics().next()?);
    match samples.reference_of(cell) {
        _ if samples.why_no_claim(cell).is_some() => None,
        Some(reference) => samples.log_ratios(cell, reference, subject),
        None => Some(vec![0.0; samples.run.cells[cell].rounds()]),
    }
}

impl HistoryStep {
    /// The steps of a history share one chance of error.
    pub(super) fn of(samples: &Samples, cell: CellId) -> Option<Self> {
        let run = samples.run;
        let id = run.plan.cells[cell].group;
        run.plan.tool_of(cell).revision.as_ref().filter(|_| run.plan.is_history(id))?;
        let group = &run.plan.groups[id];
        let mut earlier = group.cells.iter().rev().skip_while(|other| **other != cell).skip(1);
        let (before, theirs) = earlier.find_map(|other| Some((*other, levels(samples, *other)?)))?;
        let own = levels(samples, cell)?;
        let mut logs = Vec::from_iter(own.iter().zip(theirs).map(|(own, theirs)| own - theirs));
        let alpha = run.settings.alpha() / (group.cells.len() - 1) as f64;
        let ratio = from_logarithms(estimate_median(&mut logs, alpha)?, group.primary.may_be_zero);
        let verdict = Verdict::of(ratio.interval, run.settings.margin, group.primary.better);
        Some(Self { since: run.plan.tool_of(before).id.clone(), ratio, verdict })
    }
}
