//! Many revisions in the same rounds: each one against the one before it.

use serde::Serialize;

use super::bisection::is_far_better_than_good_end;
use super::reach::is_unreached;
use super::samples::Samples;
use super::subject::Subject;
use super::verdict::Verdict;
use crate::model::{CellId, Estimate, Plan, Purpose};

/// How a revision stands against the one before it, by the primary metric.
#[derive(Serialize)]
pub struct HistoryStep {
    /// The tool of the nearest earlier revision that could be measured.
    pub since: String,
    pub ratio: Estimate,
    pub verdict: Verdict,
    /// How many commits the step spans. Of those, only the last was measured.
    pub commits: usize,
    /// The cell of the revision that it is since.
    #[serde(skip)]
    pub start: CellId,
    /// If the step ends a stretch that may have skipped the work: the last revision before that.
    #[serde(skip)]
    pub before_dip: Option<CellId>,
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

        let first = group.cells.iter().position(|other| *other == before)?;

        let ratio = paired.ratio(samples.alpha().for_each_step(group.cells.len()))?;
        let verdict = if is_unreached(run, cell, before, ratio) {
            Verdict::Equivalent
        } else {
            Verdict::of(ratio.interval, run.settings.margin, subject.metric.better)
        };
        Some(Self {
            since: run.plan.tool_of(before).id.clone(),
            ratio,
            verdict,
            commits: commits_along(&run.plan, &group.cells[first..=position]),
            start: before,
            before_dip: before_dip(samples, &group.cells[..first], [before, cell], subject)
                .filter(|_| verdict == Verdict::Slower && run.settings.must_earn_pass),
        })
    }
}

/// The latest of the earlier cells than which the start of a step is far better, if its end no longer is.
fn before_dip(
    samples: &Samples,
    earlier: &[CellId],
    [start, end]: [CellId; 2],
    subject: Subject,
) -> Option<CellId> {
    let is_far_better = |cell: CellId, other: CellId| {
        let paired = samples.paired(cell, other, subject);
        let worsening = paired.and_then(|paired| {
            paired
                .as_worsening(subject.metric.better)
                .logarithm(samples.alpha())
        });
        worsening.is_some_and(|logarithm| is_far_better_than_good_end(logarithm.value))
    };
    let mut latest_first = earlier.iter().rev().copied();
    let before = latest_first.find(|other| is_far_better(start, *other))?;
    (!is_far_better(end, before)).then_some(before)
}

/// How many commits lead from the first of these cells to the last. Where the plan does not say, each cell is one.
fn commits_along(plan: &Plan, cells: &[CellId]) -> usize {
    let distance = |pair: &[CellId]| {
        let known = &plan.tool_of(pair[1]).commits_since;
        let commits = known.get(&plan.tool_of(pair[0]).id);
        commits.map_or(1, |commits| (*commits).max(1))
    };
    cells
        .windows(2)
        .map(distance)
        .fold(0, usize::saturating_add)
}

/// How many commits lie between the revisions of a history. Of several histories, it is the most.
pub fn commits_left_out(plan: &Plan) -> usize {
    let left_out = plan
        .groups
        .iter()
        .filter(|group| group.design.purpose == Purpose::History)
        .map(|group| commits_along(plan, &group.cells) - group.cells.len().saturating_sub(1));
    left_out.max().unwrap_or(0)
}
