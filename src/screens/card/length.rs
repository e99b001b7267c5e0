//! How much a card says.

use crate::model::{Gate, RunState};

/// How much the card of a stage says, from least to most.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Length {
    /// It has no description, and only counts the commands.
    Terse,
    /// It has the commands if they are no scripts, and if the whole card then fits in so many rows.
    Brief { rows: usize },
    /// It has every command.
    Full,
    /// It names the cell of each command, and says how they are measured.
    Explained,
}

impl Length {
    /// The length with which a gate opens in so many rows. It is terse after the first visit.
    pub fn at(state: &RunState, gate: Gate, rows: usize) -> Self {
        match gate {
            Gate::Stage(stage) if state.stages[stage].visits > 1 => Self::Terse,
            _ => Self::Brief { rows },
        }
    }
}
