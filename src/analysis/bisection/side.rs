//! On which side of the gap a candidate lies, and whether the last suspect is confirmed.

use std::collections::{HashMap, HashSet};

use super::gap::{cell_of, paired_in, subject_of_gap};
use super::level::Level;
use super::midpoint::{CandidateRounds, past_mean_of_ends};
use super::steps::Levels;
use super::summary::pooled_ends;
use crate::analysis::comparison::Comparison;
use crate::analysis::reason::Reason;
use crate::analysis::samples::Samples;
use crate::analysis::verdict::Verdict;
use crate::model::{Estimate, GroupId, Purpose, RunState, Side, ToolId};

/// What the rounds of a candidate have shown so far.
struct Weighing {
    side: Side,
    is_worth_more_rounds: bool,
    /// The logarithm of its figure over the midpoint of the ends.
    past_midpoint: Estimate,
}

/// The side of a candidate whose rounds are over, or why it cannot be tested.
pub fn side_of(run: &RunState, group: GroupId, candidate: ToolId) -> Result<Side, Reason> {
    // An accepted code may still mean that it gave up at once.
    if let Some(code) = exit_code_unlike_the_ends(run, group, candidate) {
        return Err(Reason::UnlikeExitCode { code });
    }

    let samples = &Samples::of(run);
    if let Some(weighing) = weigh(samples, group) {
        return Ok(weighing.side);
    }

    if let Some(cell) = cell_of(run, group, candidate) {
        if let Some(failure) = &run.cells[cell].failure {
            return Err(Reason::CandidateFailed {
                error: failure.reason.clone(),
            });
        }
        samples.check_cell(cell)?;
    }
    Err(Reason::LacksFigure)
}

/// The levels of the ends, and of each commit that is placed and is not to be tried again.
///
/// There are none unless the ends have a ratio.
pub fn levels_of(run: &RunState, to_retry: &HashSet<ToolId>) -> Option<Levels> {
    let samples = &Samples::of(run);
    let search = run.plan.bisection.as_ref()?;
    let better = search.gap.as_ref()?.metric.better;
    let ends = pooled_ends(samples, search)?.as_worsening(better);

    // Candidates are measured from the midpoint, and so the ends lie half of the gap to each side of that.
    let half = ends.halfway().logarithm(samples.alpha())?;
    let midpoint = half.value.max(f64::EPSILON);
    let good = level_around(0.0, half);
    let bad = level_around(2.0 * midpoint, half);

    let mut tried = HashMap::new();
    let mut forks = HashMap::new();
    for (tool, side) in &run.search.sides {
        if to_retry.contains(tool) {
            continue;
        }
        let level = match side {
            Side::Good { .. } | Side::Bad { .. } => {
                weighing_of(samples, *tool).map(|Weighing { past_midpoint, .. }| {
                    level_around(midpoint + past_midpoint.value, past_midpoint)
                })
            }
            Side::Untestable { .. } | Side::Unknown(_) => None,
        };
        let commit = &run.plan.tools[*tool].revision.as_ref()?.commit;
        tried.insert(commit.clone(), level);
        if let Some(fork) = logarithm_of_fork(samples, *tool) {
            forks.insert(commit.clone(), fork);
        }
    }
    Some(Levels {
        good,
        bad,
        tried,
        forks,
    })
}

/// How much worse than the good end the place is from which a candidate was measured, if that is another.
fn logarithm_of_fork(samples: &Samples, candidate: ToolId) -> Option<f64> {
    let plan = &samples.run.plan;
    let group = samples.run.group_of_candidate(candidate)?;
    let Purpose::Candidate { fork, .. } = plan.groups[group].design.purpose else {
        return None;
    };
    let search = plan.bisection.as_ref()?;
    let better = search.gap.as_ref()?.metric.better;

    let paired = paired_in(samples, group, fork?, search.good)?.as_worsening(better);
    Some(paired.logarithm(samples.alpha())?.value)
}

/// A level with this value, which is as uncertain as the estimate.
fn level_around(value: f64, estimate: Estimate) -> Level {
    let (low, high) = estimate
        .interval
        .unwrap_or((f64::NEG_INFINITY, f64::INFINITY));
    Level {
        value,
        low: value + low - estimate.value,
        high: value + high - estimate.value,
    }
}

fn weighing_of(samples: &Samples, candidate: ToolId) -> Option<Weighing> {
    weigh(samples, samples.run.group_of_candidate(candidate)?)
}

/// A commit of a confirmation that has run, and whose rounds may back no claim.
pub fn side_in_doubt(run: &RunState, group: GroupId) -> Option<(ToolId, Reason)> {
    let samples = Samples::of(run);
    run.healthy_cells(group).find_map(|cell| {
        let reason = samples.check_cell(cell).err()?;
        Some((run.plan.cells[cell].tool, reason))
    })
}

/// Whether more rounds would help to tell the side of the group's candidate.
pub fn is_side_open(samples: &Samples, group: GroupId) -> bool {
    if samples.run.is_placed(group) {
        return false;
    }
    weigh(samples, group).is_some_and(|weighing| weighing.is_worth_more_rounds)
}

/// How the suspect of a confirmation stands against its parent, in the figure of the gap.
pub fn verdict_on_suspect(samples: &Samples, group: GroupId) -> Option<Verdict> {
    let run = samples.run;
    let Purpose::Confirmation { tool } = run.plan.groups[group].design.purpose else {
        return None;
    };
    let cell = cell_of(run, group, tool)?;
    let subject = subject_of_gap(run, group)?;
    Some(Comparison::of(samples, cell, subject, samples.alpha())?.verdict)
}

pub fn is_confirmed(run: &RunState, group: GroupId) -> bool {
    verdict_on_suspect(&Samples::of(run), group) == Some(Verdict::Slower)
}

fn exit_code_unlike_the_ends(run: &RunState, group: GroupId, candidate: ToolId) -> Option<i32> {
    let first_code_of = |tool: ToolId| {
        let (_, code) = run.cells[cell_of(run, group, tool)?].exit_codes.first()?;
        Some(*code)
    };
    let search = run.plan.bisection.as_ref()?;
    let code = first_code_of(candidate)?;
    let of_ends = [first_code_of(search.good), first_code_of(search.bad)];
    if of_ends.contains(&Some(code)) {
        None
    } else {
        Some(code)
    }
}

/// Sets the candidate against the midpoint of the ends, round by round.
fn weigh(samples: &Samples, group: GroupId) -> Option<Weighing> {
    let plan = &samples.run.plan;
    let Purpose::Candidate { tool, fork } = plan.groups[group].design.purpose else {
        return None;
    };
    let search = plan.bisection.as_ref()?;
    let better = search.gap.as_ref()?.metric.better;

    let start = fork.unwrap_or(search.good);
    let own = paired_in(samples, group, tool, start)?.as_worsening(better);
    let gap = paired_in(samples, group, search.bad, search.good)?.as_worsening(better);

    let alpha = samples.alpha().for_each_candidate(search.commits);
    let has_layouts = samples.run.varied_spacing(group).is_some();
    let whole_gap = if has_layouts {
        pooled_ends(samples, search)?.as_worsening(better)
    } else {
        gap.clone()
    };
    let whole_gap = whole_gap.logarithm(alpha)?.value;

    let past_midpoint = if has_layouts {
        let over_bad = paired_in(samples, group, tool, search.bad)?.as_worsening(better);
        let rounds = CandidateRounds {
            over_start: &own,
            over_bad: fork.is_none().then_some(&over_bad),
            gap: &gap,
        };
        rounds.past_midpoint_in_layouts(whole_gap, alpha)?
    } else {
        past_mean_of_ends(&own, &gap, alpha)?
    };
    let is_sure = past_midpoint
        .interval
        .is_some_and(|(low, high)| low > 0.0 || high < 0.0);

    // One that is well clear of both ends has a part of the gap on each side, so either side leads to a culprit.
    let quarter = whole_gap / 4.0;
    let is_halfway = past_midpoint
        .interval
        .is_some_and(|(low, high)| -quarter < low && high < quarter);

    let side = if past_midpoint.value > 0.0 {
        Side::Bad { is_sure }
    } else {
        Side::Good { is_sure }
    };
    Some(Weighing {
        side,
        is_worth_more_rounds: !is_sure && !is_halfway,
        past_midpoint,
    })
}
