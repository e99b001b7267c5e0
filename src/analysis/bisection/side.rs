//! On which side of the gap a candidate lies, and whether the last suspect is confirmed.

use super::gap::{cell_of, paired_in, subject_of_gap};
use crate::analysis::comparison::Comparison;
use crate::analysis::reason::Reason;
use crate::analysis::samples::Samples;
use crate::analysis::verdict::Verdict;
use crate::model::{GroupId, Purpose, RunState, Side, ToolId};

/// What the rounds of a candidate have shown so far.
struct Weighing {
    side: Side,
    is_worth_more_rounds: bool,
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
    let past_midpoint = own.over(&gap.halfway()).logarithm(alpha)?;
    let is_sure = past_midpoint
        .interval
        .is_some_and(|(low, high)| low > 0.0 || high < 0.0);

    // One that is well clear of both ends has a part of the gap on each side, so either side leads to a culprit.
    let quarter = gap.logarithm(alpha)?.value / 4.0;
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
    })
}
