//! Sees to it before the first round that the rounds can reach the verdict or the outcome that they are run for.

use anyhow::{Result, bail};

use super::under_test;
use crate::analysis::{Alpha, fewest_rounds, fewest_rounds_for_limit};
use crate::model::{
    GroupId, LayoutWish, Measure, Notice, RunState, SECONDS, counted, format_value,
};

/// No process is started, run and recorded in much less.
const QUICKEST_RUN_SECONDS: f64 = 0.0005;

/// Gives the fewest rounds that the limit needs, or 0 without one.
pub fn check(state: &RunState, notices: &mut Vec<Notice>) -> Result<u32> {
    let settings = &state.settings;
    let has_limit = settings.max_slowdown.is_some();

    if state.plan.bisection.is_some() && (has_limit || state.baseline.is_some()) {
        bail!(
            "a search sets commits against its own two ends, so it takes neither --max-slowdown nor a baseline. Give \
             the smallest gap that matters as --margin."
        );
    }
    refuse_too_few_layouts(state)?;
    if !has_limit {
        refuse_too_little_time(state, fewest_rounds(Alpha::of(settings)))?;
        return Ok(0);
    }

    under_test::refuse_as_reference(state)?;

    let fewest = fewest_rounds_for_limit(state);
    refuse_too_little_time(state, fewest)?;
    if settings.runs_to_the_limit() && !settings.until_decided && settings.max_rounds < fewest {
        let most = counted(settings.max_rounds as usize, "round");
        bail!(
            "--max-slowdown cannot be decided in {most}: it takes {fewest} here. Raise --max-rounds."
        );
    }

    notices.extend(notices_on_limit(state, fewest));
    Ok(fewest)
}

fn refuse_too_few_layouts(state: &RunState) -> Result<()> {
    let fewest = match state.settings.max_slowdown {
        Some(_) => fewest_rounds_for_limit(state),
        None => fewest_rounds(Alpha::of(&state.settings)),
    };
    for group in state.included_groups() {
        if let LayoutWish::Count(count) = state.plan.groups[group].design.layouts
            && count.get() < fewest
        {
            let layouts = counted(count.get() as usize, "layout");
            bail!(
                "nothing can be decided in {layouts}: it takes {fewest} here. Raise --layouts, or pass --layouts off \
                 for a verdict about the files as they were built."
            );
        }
    }
    Ok(())
}

fn refuse_too_little_time(state: &RunState, fewest: u32) -> Result<()> {
    // Rounds that the operator has counted out go past the time.
    let (Some(seconds), None) = (state.settings.max_time, state.settings.rounds) else {
        return Ok(());
    };
    let of_groups = state
        .included_groups()
        .map(|group| timed_runs_in_a_round(state, group));
    let runs = of_groups.max().unwrap_or(0) * fewest as usize;

    if seconds < runs as f64 * QUICKEST_RUN_SECONDS {
        let time = format_value(seconds, SECONDS);
        bail!(
            "nothing can be decided in a --max-time of {time}: it takes {fewest} rounds, or {runs} runs. Raise it."
        );
    }
    Ok(())
}

fn timed_runs_in_a_round(state: &RunState, group: GroupId) -> usize {
    let cells = state.planned_cells(group).count();
    if !state.plan.groups[group].design.has(Measure::Duets) {
        return cells;
    }
    let duets = cells.saturating_sub(1);
    cells + 2 * duets
}

fn notices_on_limit(state: &RunState, fewest: u32) -> Vec<Notice> {
    let groups = &state.plan.groups;
    let asked_rounds = |group: GroupId| {
        state
            .settings
            .rounds
            .unwrap_or(groups[group].design.rounds.wanted)
    };
    let is_alone = |group: GroupId| state.planned_cells(group).count() == 1;
    let has_unjudged_duets = |group: GroupId| {
        groups[group].design.has(Measure::Duets) && state.revisions_held_to_both(group) == 0
    };

    let mut notices = Vec::new();
    if state
        .included_groups()
        .any(|group| asked_rounds(group) < fewest)
    {
        notices.push(Notice::RoundsRaised { fewest });
    }
    if state.baseline.is_none() && state.included_groups().any(is_alone) {
        notices.push(Notice::LoneTool);
    }
    if state.baseline.is_some() && groups.keys().any(has_unjudged_duets) {
        notices.push(Notice::DuetsNotJudged);
    }
    notices
}
