//! The phrases about gates, stages and time that several screens share.

use std::time::Duration;

use crate::model::{
    Decider, Decision, Gate, Measure, Plan, RunState, StageId, counted, format_clock,
    format_estimate,
};

/// The name of a gate in the title, such as `GATE 2 of 3`.
pub fn gate_name(plan: &Plan, gate: Gate) -> String {
    // The assembly has a gate too.
    let gates = plan.stages.len() + 1;
    match gate {
        Gate::Plan | Gate::Settled(_) => "MATRIX".to_owned(),
        Gate::KeepTools => "GATE downloads".to_owned(),
        Gate::Stage(stage) => format!("GATE {} of {gates}", stage.number()),
        Gate::Assembly => format!("GATE {gates} of {gates}"),
        Gate::Unknown(_) => "GATE".to_owned(),
    }
}

/// Who decided what at a gate, in a sentence.
pub fn decision_text(gate: Gate, decision: Decision, by: Decider) -> String {
    let what = match (gate, decision) {
        (Gate::KeepTools, Decision::Proceed | Decision::ProceedWithAll) => "keep the downloads",
        (Gate::KeepTools, Decision::Skip) => "remove the downloads",
        _ => decision.into(),
    };
    match by {
        Decider::Operator => format!("The operator chose: {what}."),
        Decider::Auto => format!("Decided without asking: {what}."),
        Decider::Nobody => format!("Nobody was there to answer: {what}."),
        Decider::Unknown(_) => format!("It was decided: {what}."),
    }
}

/// A stage by its number and its id, such as `2 parity`.
pub fn stage_name(plan: &Plan, stage: StageId) -> String {
    format!("{} {}", stage.number(), plan.stages[stage].id)
}

/// How much a stage is to run, such as `6 cells × 10 rounds · about 20 s`.
pub fn stage_size(state: &RunState, stage: StageId) -> String {
    let cells = counted(state.planned_cells_in(stage).count(), "cell");
    let rounds = rounds_of_each_cell(state, stage);
    let duets = if has_duets(state, stage) {
        " with duets"
    } else {
        ""
    };
    let estimate = format_estimate(state.estimate(stage));
    format!("{cells} × {rounds}{duets} · {estimate}")
}

fn rounds_of_each_cell(state: &RunState, stage: StageId) -> String {
    let wanted: Vec<u32> = state
        .planned_cells_in(stage)
        .map(|cell| state.wanted_rounds(state.plan.cells[cell].group))
        .collect();
    let fewest = wanted.iter().copied().min().unwrap_or(0);
    let most = wanted.iter().copied().max().unwrap_or(0);

    let results_may_add_rounds = state.groups_in(stage).any(|group| {
        let rule = &state.plan.groups[group].design.rounds;
        rule.lets_results_add_rounds(&state.settings)
    });
    if state.settings.is_open_ended() || results_may_add_rounds {
        return format!("{fewest}+ rounds");
    }
    if fewest == most {
        return counted(most as usize, "round");
    }
    format!("{fewest}–{most} rounds")
}

pub fn has_duets(state: &RunState, stage: StageId) -> bool {
    let mut groups = state.groups_in(stage);
    groups.any(|group| state.plan.groups[group].design.has(Measure::Duets))
}

/// The estimate for all that the plan would run.
pub fn total_estimate(state: &RunState) -> String {
    let seconds = state.stages.keys().map(|stage| state.estimate(stage)).sum();
    format_estimate(seconds)
}

/// A time as a clock shows it, such as `1:05`.
pub fn clock(milliseconds: u64) -> String {
    format_clock(Duration::from_millis(milliseconds))
}
