//! The stage graph on one line.

use ratatui::style::Style;

use super::lines::{Line, blank, span};
use super::look::{FOCUS, PLAIN, QUIET, style_of};
use crate::display::Tone;
use crate::model::{Gate, Phase, RunState, StageId, StageStatus};

struct Node {
    mark: &'static str,
    tone: Tone,
    name: String,
    /// The numbers of the stages that it needs.
    needs: Vec<usize>,
}

const AHEAD: (&str, Tone) = ("○", Tone::Quiet);
const DONE: (&str, Tone) = ("✓", Tone::Good);
const FAILED: (&str, Tone) = ("✗", Tone::Bad);

pub fn stage_mark(state: &RunState, stage: StageId) -> (&'static str, Tone) {
    match state.stage_status(stage) {
        StageStatus::Empty | StageStatus::Skipped => ("–", Tone::Quiet),
        StageStatus::Fresh => AHEAD,
        StageStatus::Stopped => ("◐", Tone::Caution),
        StageStatus::Finished => DONE,
        StageStatus::FinishedWithErrors => FAILED,
    }
}

/// The number of the stage that the run is at.
fn current(state: &RunState) -> Option<usize> {
    match state.phase {
        Phase::AtGate(Gate::Plan | Gate::KeepTools) => Some(0),
        Phase::AtGate(Gate::Stage(stage) | Gate::Settled(stage)) | Phase::InStage(stage) => {
            Some(stage.number())
        }
        Phase::AtGate(Gate::Assembly) => Some(state.stages.len() + 1),
        Phase::Teardown => Some(state.stages.len() + 2),
        Phase::AtGate(Gate::Unknown(_)) | Phase::Preparing | Phase::Ended => None,
    }
}

fn nodes(state: &RunState) -> Vec<Node> {
    let node = |(mark, tone), name: &str, needs| Node {
        mark,
        tone,
        name: name.to_owned(),
        needs,
    };
    // A run without gates never asks about its plan.
    let is_planned =
        state.plan_approved || state.stages.iter().any(|stage| stage.started_at.is_some());
    let mut nodes = vec![node(
        if is_planned { DONE } else { AHEAD },
        "plan",
        Vec::new(),
    )];
    for (id, stage) in state.plan.stages.iter_enumerated() {
        nodes.push(node(
            stage_mark(state, id),
            &stage.id,
            stage.needs.iter().map(|need| need.number()).collect(),
        ));
    }
    nodes.push(node(
        if state.assembled { DONE } else { AHEAD },
        "report",
        Vec::new(),
    ));
    let has_had_its_turn = state.host_check.is_some() || state.ending.is_some();
    let undo = match state.is_host_put_back() {
        true => DONE,
        false if has_had_its_turn => FAILED,
        false => AHEAD,
    };
    nodes.push(node(undo, "undo", Vec::new()));
    nodes
}

pub fn graph(state: &RunState, columns: usize) -> Line {
    let (nodes, current) = (nodes(state), current(state));
    let draw = |first: usize, padding: &str, named: &dyn Fn(usize) -> bool| {
        let mut line = blank();
        for (number, node) in nodes.iter().enumerate().skip(first) {
            if number > 0 {
                let link = if node.needs.contains(&(number - 1)) {
                    "→"
                } else {
                    "─"
                };
                line.push_span(span(
                    QUIET,
                    format!(
                        "{padding}{}{padding}",
                        if number == first { "…" } else { link }
                    ),
                ));
            }
            let (mark, mark_style, style): (_, _, Style) = match Some(number) == current {
                true => ("●", FOCUS, FOCUS),
                false => (
                    node.mark,
                    style_of(node.tone),
                    if node.tone == Tone::Quiet {
                        QUIET
                    } else {
                        PLAIN
                    },
                ),
            };
            line.extend([
                span(mark_style, mark),
                span(style, format!("{padding}{number}")),
            ]);
            if named(number) {
                line.push_span(span(style, format!(" {}", node.name)));
                let far = node.needs.iter().filter(|need| **need + 1 != number);
                line.extend(far.map(|need| span(QUIET, format!("←{need}"))));
            }
        }
        line
    };
    // Names give way first, from those that are farthest from the current stage.
    let centre = current.unwrap_or(1);
    let fitting = (0..nodes.len().min(12))
        .rev()
        .map(|reach| draw(0, " ", &|number| number.abs_diff(centre) <= reach));
    fitting
        .chain([draw(0, "", &|number| number == centre)])
        .find(|line| line.width() <= columns)
        .unwrap_or_else(|| draw(centre.saturating_sub(2), " ", &|number| number == centre))
}
