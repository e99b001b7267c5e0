//! Many revisions in the same rounds: each one against the one before it.

use serde::Serialize;

use super::reach::is_unreached;
use super::samples::Samples;
use super::verdict::Verdict;
use crate::model::{CellId, Estimate, Purpose};

/// How a revision stands against the one before it, by the primary metric.
#[derive(Serialize)]
pub struct HistoryStep {
    /// The tool of the nearest earlier revision that could be measured.
    pub since: String,
    pub ratio: Estimate,
    pub verdict: Verdict,
}

impl HistoryStep {
    pub(super) fn of(samples: &Samples, cell: CellId) -> Option<Self> {
        let run = samples.run;
        let group = run.plan.group_of(cell);
        let Purpose::History = group.design.purpose else {
            return None;
        };

        let subject = samples.judged_metrics(cell).next()?;
        let position = group.cells.iter().position(|other| *other == cell)?;
        let (before, paired) = group.cells[..position]
            .iter()
            .rev()
            .find_map(|earlier| Some((*earlier, samples.paired(cell, *earlier, subject)?)))?;

        let ratio = paired.ratio(samples.alpha().for_each_step(group.cells.len()))?;
        let verdict = if is_unreached(run, cell, before, ratio) {
            Verdict::Equivalent
        } else {
            Verdict::of(ratio.interval, run.settings.margin, group.primary.better)
        };
        Some(Self {
            since: run.plan.tool_of(before).id.clone(),
            ratio,
            verdict,
        })
    }
}
