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

impl HistoryStep {
    /// The steps of a history share one chance of error.
    pub(super) fn of(samples: &Samples, cell: CellId) -> Option<Self> {
        let run = samples.run;
        let id = run.plan.cells[cell].group;
        run.plan
            .tool_of(cell)
            .revision
            .as_ref()
            .filter(|_| run.plan.is_history(id))?;
        let group = &run.plan.groups[id];
        let subject = samples.whole_run(cell, group.judged_metrics().next()?);
        let mut earlier = group
            .cells
            .iter()
            .copied()
            .rev()
            .skip_while(|other| *other != cell)
            .skip(1);
        let (before, mut logs) =
            earlier.find_map(|other| Some((other, samples.log_ratios(cell, other, subject)?)))?;
        let alpha = run.settings.alpha() / (group.cells.len() - 1) as f64;
        let ratio = from_logarithms(
            estimate_median(&mut logs, alpha)?,
            group.primary.may_be_zero,
        );
        let verdict = Verdict::of(ratio.interval, run.settings.margin, group.primary.better);
        Some(Self {
            since: run.plan.tool_of(before).id.clone(),
            ratio,
            verdict,
        })
    }
}
