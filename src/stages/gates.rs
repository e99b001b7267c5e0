//! Asking the operator.

use super::engine::Engine;
use super::error::{StageError, StageResult};
use crate::model::{Decider, Decision, Event, Gate};

pub struct Gates {
    /// Whether they pass without asking.
    pub auto: bool,
}

impl Gates {
    /// Opens a gate and waits for its answer. An abort is an interruption.
    pub fn ask(&mut self, engine: &mut Engine, gate: Gate) -> StageResult<Decision> {
        engine.controls.check()?;
        engine.emit(Event::GateOpened { gate })?;
        let (decision, by) = if self.auto {
            (Decision::Proceed, Decider::Auto)
        } else {
            wait_for_answer(engine)?
        };
        engine.emit(Event::Decided { gate, decision, by })?;
        self.auto |= decision == Decision::ProceedWithAll;
        if decision == Decision::Abort {
            Err(StageError::Interrupted)
        } else {
            Ok(decision)
        }
    }

    /// A quick comparison has no gates, unless the operator has stopped it to go back.
    pub fn pass(&mut self, engine: &mut Engine, gate: Gate) -> StageResult<Decision> {
        match engine.options.gateless && self.auto {
            true => engine.controls.check().map(|()| Decision::Proceed),
            false => self.ask(engine, gate),
        }
    }
}

fn wait_for_answer(engine: &mut Engine) -> StageResult<(Decision, Decider)> {
    engine.sync()?;
    let Some((decision, selection)) = engine.controls.answer(engine.state().gates_opened) else {
        return Ok((Decision::Abort, Decider::Nobody));
    };
    if let Some(selection) = selection.filter(|selection| *selection != engine.state().selection) {
        engine.emit(Event::Selected(Box::new(selection)))?;
    }
    Ok((decision, Decider::Operator))
}
