//! Sees to it before the first round that the rounds can reach the verdict or the outcome that they are run for.

use anyhow::{Result, bail};

use crate::analysis::{fewest_gate_rounds, fewest_rounds};
use crate::model::{Group, GroupId, RunState, SECONDS, counted, format_value};

/// No process is started, run and recorded in much less.
const QUICKEST_RUN_SECONDS: f64 = 0.0005;

/// Gives the fewest rounds that a gate needs, or 0 without one.
pub fn check(state: &RunState, warnings: &mut Vec<String>) -> Result<u32> {
    let settings = &state.settings;
    let has_gate = settings.max_slowdown.is_some();
    if state.plan.bisection.is_some() && (has_gate || state.baseline.is_some()) {
        bail!(
            "a search sets commits against its own two ends, so it takes neither --max-slowdown nor a baseline. Give \
             the smallest gap that matters as --margin."
        );
    }
    let fewest = if has_gate {
        fewest_gate_rounds(state)
    } else {
        fewest_rounds(settings.alpha())
    };
    if let Some(seconds) = settings.max_time.filter(|_| settings.rounds.is_none()) {
        let runs = state
            .included_groups()
            .map(|group| runs_a_round(state, group))
            .max()
            .unwrap_or(0)
            * fewest as usize;
        if seconds < runs as f64 * QUICKEST_RUN_SECONDS {
            let time = format_value(seconds, SECONDS);
            bail!(
                "nothing can be decided in a --max-time of {time}: it takes {fewest} rounds, or {runs} runs. Raise it."
            );
        }
    }
    if !has_gate {
        return Ok(0);
    }
    if settings.runs_to_the_limit() && !settings.until_decided && settings.max_rounds < fewest {
        let most = counted(settings.max_rounds as usize, "round");
        bail!(
            "--max-slowdown cannot be decided in {most}: it takes {fewest} here. Raise --max-rounds."
        );
    }
    if state
        .included_groups()
        .any(|group| settings.rounds.unwrap_or(state.plan.groups[group].rounds) < fewest)
    {
        warnings.push(format!(
            "--max-slowdown cannot be decided on fewer than {fewest} rounds, so {fewest} are run."
        ));
    }
    if state.baseline.is_none()
        && state
            .included_groups()
            .any(|group| state.planned_cells(group).count() == 1)
    {
        let advice = "Give --baseline or a second tool";
        warnings.push(format!(
            "--max-slowdown cannot judge a tool that runs alone, and will exit with 1. {advice}."
        ));
    }
    if state.baseline.is_some() && state.plan.groups.iter().any(Group::has_duets) {
        warnings.push(
            "Against a baseline, --max-slowdown judges the ordinary runs, and not the duets."
                .to_owned(),
        );
    }
    Ok(fewest)
}

fn runs_a_round(state: &RunState, group: GroupId) -> usize {
    let cells = state.planned_cells(group).count();
    if state.plan.groups[group].has_duets() {
        cells + 2 * cells.saturating_sub(1)
    } else {
        cells
    }
}
