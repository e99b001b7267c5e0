//! Which screen a state calls for. It depends on nothing else, so a replay shows what the run showed.

use crate::model::{Gate, Phase, RunState, StageId};

/// One of the screens that a run passes through.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Screen {
    /// A gate at which the operator sees which tool can do what.
    Matrix(Gate),
    /// A gate at which the operator sees what is about to be done.
    Card(Gate),
    /// The run at work. Before, between and after the stages it has no stage.
    Live(Option<StageId>),
    Results,
}

impl Screen {
    pub fn of(state: &RunState) -> Self {
        match state.phase {
            Phase::AtGate(gate @ (Gate::Plan | Gate::Settled(_))) => Self::Matrix(gate),
            Phase::AtGate(gate) => Self::Card(gate),
            Phase::InStage(stage) => Self::Live(Some(stage)),
            Phase::Preparing | Phase::Teardown => Self::Live(None),
            Phase::Ended => Self::Results,
        }
    }

    pub fn has_table(self) -> bool {
        matches!(self, Self::Live(_) | Self::Results)
    }
}
