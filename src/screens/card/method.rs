//! What the explained card of a stage adds: how it is measured and judged, and what is left out.

use crate::display::DUET_METHOD;
use crate::model::{CellId, Group, GroupId, RunState, Settings, StageId, counted, format_percent};
use crate::screens::lines::{Line, labelled, listed};
use crate::screens::phrases::has_duets;

pub fn of_stage(state: &RunState, stage: StageId, columns: usize) -> Vec<Line> {
    let mut lines = labelled("Method", &method_text(&state.settings), columns);
    if has_duets(state, stage) {
        lines.extend(labelled("Duets", DUET_METHOD, columns));
    }

    let cases = state.groups_in(stage).map(|group| case_text(state, group));
    lines.extend(listed("Cases", cases, columns));

    let left_out = state
        .cells_in(stage)
        .filter(|cell| !state.is_planned(*cell));
    let reasons = left_out.map(|cell| why_left_out(state, cell));
    lines.extend(listed("Left out", reasons, columns));

    let workspace = &state.plan.workspace;
    if !workspace.is_empty() {
        let scratch = format!("the folder scratch in {workspace}, removed at teardown");
        lines.extend(labelled("<scratch>", &scratch, columns));
    }
    lines
}

fn method_text(settings: &Settings) -> String {
    format!(
        "Each round runs every tool of a case once, in shuffled order, so that a busy moment falls on all of them. \
         Only the commands under Runs are timed. A tool is called faster or slower only when the {} interval of its \
         ratio to the reference leaves out 1, and equivalent when that lies within {}.",
        format_percent(settings.confidence),
        format_percent(settings.margin)
    )
}

fn case_text(state: &RunState, id: GroupId) -> String {
    let group = &state.plan.groups[id];

    let mut name = state.plan.group_label(id);
    if !group.title.is_empty() {
        name = format!("{name} ({})", group.title);
    }
    let judged = what_is_judged(group);
    let rounds = counted(state.wanted_rounds(id) as usize, "round");
    let warmups = counted(group.warmup as usize, "warm-up");
    format!("{name}: {judged} over {rounds}, after {warmups}")
}

fn what_is_judged(group: &Group) -> String {
    let first = group.judged_metrics().take(1);
    let metrics = first.chain(group.further_metrics());

    let mut judged: Vec<String> = metrics.map(|metric| metric.name.clone()).collect();
    if let Some(harness) = &group.harness {
        judged.push(format!("each result of {}", harness.format));
    }
    judged.join(", ")
}

fn why_left_out(state: &RunState, cell: CellId) -> String {
    let (_, reason) = state.status_with_reason(cell);
    format!(
        "{}: {}",
        state.plan.cell_name(cell),
        reason.unwrap_or_default()
    )
}
