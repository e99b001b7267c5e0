//! What the operator wants now. Views and signal handlers write it; the engine waits on it.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::trouble::{Attempt, Trouble};
use crate::model::control::Instruction;
use crate::model::event::{Decision, StageEnd};
use crate::model::plan::{Selection, StageId};
use crate::runners::launcher::Interrupter;

#[derive(Default)]
struct Wishes {
    answer: Option<(u64, Decision, Option<Selection>)>,
    stage: Option<StageId>,
    stage_end: Option<StageEnd>,
    paused: bool,
    aborted: bool,
    operator_gone: bool,
    view_failed: bool,
}

impl Wishes {
    fn check(&self) -> Attempt {
        if self.aborted || self.stage_end.is_some() { Err(Trouble::Interrupted) } else { Ok(()) }
    }
}

#[derive(Default)]
pub struct Controls {
    wishes: Mutex<Wishes>,
    changed: Condvar,
    interrupter: Interrupter,
}

impl Controls {
    fn wishes(&self) -> MutexGuard<'_, Wishes> {
        self.wishes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait_while(&self, condition: impl FnMut(&mut Wishes) -> bool) -> MutexGuard<'_, Wishes> {
        self.changed.wait_while(self.wishes(), condition).unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn interrupter(&self) -> Interrupter {
        self.interrupter.clone()
    }

    pub fn instruct(&self, instruction: Instruction) {
        let mut wishes = self.wishes();
        let mut end_stage = |stage: StageId, end: StageEnd| {
            if wishes.stage == Some(stage) && wishes.stage_end.is_none() {
                wishes.stage_end = Some(end);
                self.interrupter.interrupt(false);
            }
        };
        match instruction {
            Instruction::SkipStage(stage) => end_stage(stage, StageEnd::Skipped),
            Instruction::StopStage(stage) => end_stage(stage, StageEnd::Stopped),
            // The first answer to a gate stands.
            Instruction::Answer { opening, .. } if wishes.answer.as_ref().is_some_and(|old| old.0 >= opening) => {}
            Instruction::Answer { opening, decision, selection } => {
                wishes.answer = Some((opening, decision, selection))
            }
            Instruction::Pause(paused) => wishes.paused = paused && wishes.stage.is_some() && !wishes.operator_gone,
            Instruction::OperatorGone => (wishes.operator_gone, wishes.paused) = (true, false),
            Instruction::Abort | Instruction::ViewFailed => {
                self.interrupter.interrupt(wishes.aborted);
                wishes.aborted = true;
                wishes.view_failed |= instruction == Instruction::ViewFailed;
            }
        }
        self.changed.notify_all();
    }

    /// Waits for the answer to the gate with this number. There is none if the run is aborted or nobody is there.
    pub(super) fn answer(&self, opening: u64) -> Option<(Decision, Option<Selection>)> {
        let is_answered = |wishes: &Wishes| wishes.answer.as_ref().is_some_and(|answer| answer.0 == opening);
        let mut wishes = self.wait_while(|wishes| !is_answered(wishes) && !wishes.aborted && !wishes.operator_gone);
        let answer = wishes.answer.take().filter(|answer| answer.0 == opening && !wishes.aborted);
        answer.map(|(_, decision, selection)| (decision, selection))
    }

    pub(super) fn enter_stage(&self, stage: StageId) {
        self.wishes().stage = Some(stage);
    }

    /// How the operator wanted the stage to end, if not by itself.
    pub(super) fn leave_stage(&self) -> Option<StageEnd> {
        let mut wishes = self.wishes();
        (wishes.stage, wishes.paused) = (None, false);
        let end = wishes.stage_end.take();
        if wishes.aborted {
            return Some(StageEnd::Aborted);
        }
        self.interrupter.clear();
        end
    }

    /// Fails if the stage or the run is to stop.
    pub(super) fn check(&self) -> Attempt {
        self.wishes().check()
    }

    pub(super) fn is_paused(&self) -> bool {
        self.wishes().paused
    }

    pub(super) fn wait_out_pause(&self) -> Attempt {
        self.wait_while(|wishes| wishes.paused && wishes.check().is_ok()).check()
    }

    pub(super) fn sleep(&self, duration: Duration) -> Attempt {
        let waited = self.changed.wait_timeout_while(self.wishes(), duration, |wishes| wishes.check().is_ok());
        waited.unwrap_or_else(PoisonError::into_inner).0.check()
    }

    pub(super) fn has_view_failed(&self) -> bool {
        self.wishes().view_failed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(opening: u64, decision: Decision) -> Instruction {
        Instruction::Answer { opening, decision, selection: None }
    }

    #[test]
    fn an_answer_to_an_earlier_gate_decides_nothing() {
        let controls = Controls::default();
        controls.instruct(answer(1, Decision::Proceed));
        controls.instruct(Instruction::OperatorGone);
        assert_eq!(controls.answer(2), None);
    }

    #[test]
    fn an_abort_overrules_an_answer_that_was_not_taken_yet() {
        let controls = Controls::default();
        controls.instruct(answer(1, Decision::Proceed));
        controls.instruct(Instruction::Abort);
        assert_eq!(controls.answer(1), None);
    }

    #[test]
    fn a_late_skip_leaves_the_next_stage_alone() {
        let controls = Controls::default();
        controls.enter_stage(1);
        controls.instruct(Instruction::SkipStage(0));
        assert!(controls.check().is_ok());
        controls.instruct(Instruction::StopStage(1));
        assert!(controls.check().is_err());
        assert_eq!(controls.leave_stage(), Some(StageEnd::Stopped));
        assert!(controls.check().is_ok());
    }
}
