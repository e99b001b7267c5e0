//! A gate in plain text: its matrix or its card, its question, and the answers that it takes.

use crate::display::UNLIMITED_WIDTH;
use crate::model::{Decision, Gate, RunState, printable};
use crate::screens::body::Body;
use crate::screens::card::{Card, Length};
use crate::screens::lines::READABLE_WIDTH;
use crate::screens::matrix::{self, Grid};
use crate::screens::phrases::{gate_name, total_estimate};

const BYTE_ORDER_MARK: char = '\u{feff}';

/// What a line that is typed at a gate asks for.
pub enum Reply {
    Decide(Decision),
    Explain,
    /// It is no answer at this gate. This is what it says, in small letters.
    Unknown(String),
}

impl Reply {
    pub fn to(gate: Gate, line: &str) -> Self {
        let word = line
            .trim()
            .trim_start_matches(BYTE_ORDER_MARK)
            .to_lowercase();
        match word.as_str() {
            "" | "y" | "yes" => Self::Decide(Decision::Proceed),
            "q" | "quit" | "abort" => Self::Decide(Decision::Abort),
            "a" | "all" if gate != Gate::KeepTools => Self::Decide(Decision::ProceedWithAll),
            "s" | "skip" if gate != Gate::Plan => Self::Decide(Decision::Skip),
            "b" | "back" if gate != Gate::Plan => Self::Decide(Decision::Back),
            "e" | "explain" => Self::Explain,
            _ => Self::Unknown(word),
        }
    }
}

pub fn question(gate: Gate) -> &'static str {
    match gate {
        Gate::Plan => "Approve the plan? y approve, a proceed with all, e explain, q abort",
        Gate::KeepTools => "Keep them? y keep, s remove at teardown, b back, q abort",
        _ => "Proceed? y proceed, s skip, b back, q abort, a proceed with all, e explain",
    }
}

/// The title of a gate, and under it what the dashboard would show there.
pub fn gate_text(state: &RunState, gate: Gate, length: Length) -> String {
    let body = match gate {
        Gate::Plan | Gate::Settled(_) => matrix_body(state, length),
        _ => card_body(state, gate, length),
    };
    format!("{}\n{}", title(state, gate), body.into_text(READABLE_WIDTH))
}

fn title(state: &RunState, gate: Gate) -> String {
    let plan = &state.plan;
    let about = match gate {
        Gate::Plan => format!(" · {}", total_estimate(state)),
        Gate::Stage(stage) | Gate::Settled(stage) => format!(" · {}", plan.stages[stage].id),
        Gate::Assembly => " · report".to_owned(),
        Gate::KeepTools | Gate::Unknown(_) => String::new(),
    };
    let name = gate_name(plan, gate);
    printable(&format!("benchgate · {} · {name}{about}", plan.suite.name))
}

fn matrix_body(state: &RunState, length: Length) -> Body {
    if length == Length::Explained {
        return matrix::explanation(&state.plan, READABLE_WIDTH).into();
    }
    let (body, _) = matrix::body(state, &Grid::new(state), None, READABLE_WIDTH);
    body
}

fn card_body(state: &RunState, gate: Gate, length: Length) -> Body {
    // Only an explanation has prose to wrap. Otherwise each command stays on one line.
    let columns = match length {
        Length::Explained => READABLE_WIDTH,
        _ => UNLIMITED_WIDTH,
    };
    Card::new(state, gate, length, columns).body()
}
