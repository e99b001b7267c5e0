//! What the operator wants now. Views and signal handlers write it; the engine waits on it.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::clock::Clock;
use super::error::{StageError, StageResult};
use crate::model::{Decision, Instruction, Selection, StageEnd, StageId};
use crate::runners::{Interrupter, Urgency};

#[derive(Default)]
struct Requests {
    answer: Option<(u64, Decision, Option<Selection>)>,
    stage: Option<StageId>,
    stage_end: Option<StageEnd>,
    paused: bool,
    aborted: bool,
    operator_gone: bool,
    view_failed: bool,
}

impl Requests {
    fn check(&self) -> StageResult {
        if self.aborted || self.stage_end.is_some() {
            Err(StageError::Interrupted)
        } else {
            Ok(())
        }
    }
}

#[derive(Default)]
pub struct Controls {
    requests: Mutex<Requests>,
    changed: Condvar,
    interrupter: Interrupter,
    pub(super) clock: Clock,
}

impl Controls {
    fn requests(&self) -> MutexGuard<'_, Requests> {
        self.requests.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait_while(&self, condition: impl FnMut(&mut Requests) -> bool) -> MutexGuard<'_, Requests> {
        self.changed
            .wait_while(self.requests(), condition)
            .unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn interrupter(&self) -> Interrupter {
        self.interrupter.clone()
    }

    pub fn instruct(&self, instruction: Instruction) {
        let mut requests = self.requests();
        let mut end_stage = |stage: StageId, end: StageEnd| {
            if requests.stage == Some(stage) && requests.stage_end.is_none() {
                requests.stage_end = Some(end);
                self.interrupter.interrupt(Urgency::Graceful);
            }
        };
        match instruction {
            Instruction::SkipStage(stage) => end_stage(stage, StageEnd::Skipped),
            Instruction::StopStage(stage) => end_stage(stage, StageEnd::Stopped),
            // The first answer to a gate stands.
            Instruction::Answer { opening, .. }
                if requests.answer.as_ref().is_some_and(|old| old.0 >= opening) => {}
            Instruction::Answer {
                opening,
                decision,
                selection,
            } => requests.answer = Some((opening, decision, selection)),
            Instruction::Pause(paused) => {
                requests.paused = paused && requests.stage.is_some() && !requests.operator_gone
            }
            Instruction::OperatorGone => (requests.operator_gone, requests.paused) = (true, false),
            Instruction::Abort | Instruction::ViewFailed => {
                let urgency = if requests.aborted {
                    Urgency::Immediate
                } else {
                    Urgency::Graceful
                };
                self.interrupter.interrupt(urgency);
                requests.aborted = true;
                requests.view_failed |= instruction == Instruction::ViewFailed;
            }
        }
        self.changed.notify_all();
    }

    pub fn set_suspended(&self, is_suspended: bool) {
        if is_suspended {
            self.clock.suspend()
        } else {
            self.clock.go_on()
        }
    }

    /// Waits for the answer to the gate with this number. There is none if the run is aborted or nobody is there.
    pub(super) fn answer(&self, opening: u64) -> Option<(Decision, Option<Selection>)> {
        let is_answered = |requests: &Requests| {
            requests
                .answer
                .as_ref()
                .is_some_and(|answer| answer.0 == opening)
        };
        let mut requests = self.wait_while(|requests| {
            !is_answered(requests) && !requests.aborted && !requests.operator_gone
        });
        let answer = requests
            .answer
            .take()
            .filter(|answer| answer.0 == opening && !requests.aborted);
        answer.map(|(_, decision, selection)| (decision, selection))
    }

    pub(super) fn enter_stage(&self, stage: StageId) {
        self.requests().stage = Some(stage);
    }

    /// How the operator wanted the stage to end, if not by itself.
    pub(super) fn leave_stage(&self) -> Option<StageEnd> {
        let mut requests = self.requests();
        (requests.stage, requests.paused) = (None, false);
        let end = requests.stage_end.take();
        if requests.aborted {
            return Some(StageEnd::Aborted);
        }
        self.interrupter.clear();
        end
    }

    /// Fails if the stage or the run is to stop.
    pub(super) fn check(&self) -> StageResult {
        self.requests().check()
    }

    pub(super) fn is_paused(&self) -> bool {
        self.requests().paused
    }

    pub(super) fn wait_out_pause(&self) -> StageResult {
        self.wait_while(|requests| requests.paused && requests.check().is_ok())
            .check()
    }

    pub(super) fn sleep(&self, duration: Duration) -> StageResult {
        let waited = self
            .changed
            .wait_timeout_while(self.requests(), duration, |requests| {
                requests.check().is_ok()
            });
        waited.unwrap_or_else(PoisonError::into_inner).0.check()
    }

    pub(super) fn has_view_failed(&self) -> bool {
        self.requests().view_failed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(opening: u64, decision: Decision) -> Instruction {
        Instruction::Answer {
            opening,
            decision,
            selection: None,
        }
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
        controls.enter_stage(StageId(1));
        controls.instruct(Instruction::SkipStage(StageId(0)));
        assert!(controls.check().is_ok());
        controls.instruct(Instruction::StopStage(StageId(1)));
        assert!(controls.check().is_err());
        assert_eq!(controls.leave_stage(), Some(StageEnd::Stopped));
        assert!(controls.check().is_ok());
    }
}
