//! The stage graph on one line.

use super::lines::{Line, blank, span};
use super::look::{FOCUS, PLAIN, QUIET, style_of};
use crate::display::Tone;
use crate::model::{Gate, Phase, RunState, StageStatus};

/// No stage that is farther than this from the current one is named.
const FARTHEST_NAMED: usize = 11;
/// How many stages before the current one are kept when the start of the graph is cut off.
const KEPT_BEFORE: usize = 2;

/// The sign that says how a stage stands, and its tone.
#[derive(Clone, Copy)]
pub struct Mark {
    pub sign: &'static str,
    pub tone: Tone,
}

impl Mark {
    const AHEAD: Self = Self::new("○", Tone::Quiet);
    const DONE: Self = Self::new("✓", Tone::Good);
    const FAILED: Self = Self::new("✗", Tone::Bad);
    const SKIPPED: Self = Self::new("–", Tone::Quiet);
    const STOPPED: Self = Self::new("◐", Tone::Caution);

    const fn new(sign: &'static str, tone: Tone) -> Self {
        Self { sign, tone }
    }

    pub fn of(status: StageStatus) -> Self {
        match status {
            StageStatus::Empty | StageStatus::Skipped => Self::SKIPPED,
            StageStatus::Fresh => Self::AHEAD,
            StageStatus::Stopped => Self::STOPPED,
            StageStatus::Finished => Self::DONE,
            StageStatus::FinishedWithErrors => Self::FAILED,
        }
    }

    fn done_if(is_done: bool) -> Self {
        if is_done { Self::DONE } else { Self::AHEAD }
    }
}

/// A stage of the suite, or one of those that every run has. Its number is its position.
struct Node<'a> {
    mark: Mark,
    name: &'a str,
    /// The numbers of the stages that it needs.
    needs: Vec<usize>,
}

struct Graph<'a> {
    nodes: Vec<Node<'a>>,
    /// The number of the stage that the run is at.
    current: Option<usize>,
}

/// How much of the graph is drawn.
#[derive(Clone, Copy)]
struct Layout {
    /// The stages before this number are left out.
    first: usize,
    /// What stands on each side of a link, and after a mark.
    padding: &'static str,
    /// The stages up to this far from the centre have their names.
    reach: usize,
}

/// The fullest form of the graph that fits in so many columns.
pub fn graph(state: &RunState, columns: usize) -> Line {
    let graph = Graph {
        nodes: nodes(state),
        current: current_number(state),
    };
    let sparse = Layout {
        first: 0,
        padding: " ",
        reach: 0,
    };

    // Names give way first, from those that are farthest from the current stage.
    let widest_reach = (graph.nodes.len() - 1).min(FARTHEST_NAMED);
    for reach in (0..=widest_reach).rev() {
        let line = graph.draw(Layout { reach, ..sparse });
        if line.width() <= columns {
            return line;
        }
    }

    let line = graph.draw(Layout {
        padding: "",
        ..sparse
    });
    if line.width() <= columns {
        return line;
    }

    let first = graph.centre().saturating_sub(KEPT_BEFORE);
    graph.draw(Layout { first, ..sparse })
}

fn current_number(state: &RunState) -> Option<usize> {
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

fn nodes(state: &RunState) -> Vec<Node<'_>> {
    let of_every_run = |name, mark| Node {
        mark,
        name,
        needs: Vec::new(),
    };

    let mut nodes = vec![of_every_run("plan", Mark::done_if(state.has_begun()))];
    for (id, stage) in state.plan.stages.iter_enumerated() {
        nodes.push(Node {
            mark: Mark::of(state.stage_status(id)),
            name: &stage.id,
            needs: stage.needs.iter().map(|need| need.number()).collect(),
        });
    }
    nodes.push(of_every_run("report", Mark::done_if(state.assembled)));
    nodes.push(of_every_run("undo", undo_mark(state)));
    nodes
}

fn undo_mark(state: &RunState) -> Mark {
    if state.is_host_put_back() {
        return Mark::DONE;
    }

    let has_had_its_turn = state.host_check.is_some() || state.ending.is_some();
    if has_had_its_turn {
        Mark::FAILED
    } else {
        Mark::AHEAD
    }
}

impl Graph<'_> {
    /// The stage that keeps its name to the last.
    fn centre(&self) -> usize {
        self.current.unwrap_or(1)
    }

    fn draw(&self, layout: Layout) -> Line {
        let mut line = blank();
        for number in layout.first..self.nodes.len() {
            if number > 0 {
                self.draw_link(number, layout, &mut line);
            }
            self.draw_node(number, layout, &mut line);
        }
        line
    }

    /// Draws what leads to the stage from the one before it.
    fn draw_link(&self, number: usize, layout: Layout, line: &mut Line) {
        let link = if number == layout.first {
            "…"
        } else if self.nodes[number].needs.contains(&(number - 1)) {
            "→"
        } else {
            "─"
        };
        let padding = layout.padding;
        line.push_span(span(QUIET, format!("{padding}{link}{padding}")));
    }

    fn draw_node(&self, number: usize, layout: Layout, line: &mut Line) {
        let node = &self.nodes[number];
        let is_current = self.current == Some(number);

        let mark = if is_current {
            span(FOCUS, "●")
        } else {
            span(style_of(node.mark.tone), node.mark.sign)
        };
        let style = if is_current {
            FOCUS
        } else if node.mark.tone == Tone::Quiet {
            QUIET
        } else {
            PLAIN
        };
        line.push_span(mark);
        line.push_span(span(style, format!("{}{number}", layout.padding)));

        if number.abs_diff(self.centre()) > layout.reach {
            return;
        }
        line.push_span(span(style, format!(" {}", node.name)));

        // The link already shows a need of the stage just before.
        for need in node.needs.iter().filter(|need| **need + 1 != number) {
            line.push_span(span(QUIET, format!("←{need}")));
        }
    }
}
