//! What the operator wants now. Views and signal handlers write it; the engine waits on it.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::clock::Clock;
use super::error::{StageError, StageResult};
use crate::model::{Decision, Instruction, Selection, StageEnd, StageId};
use crate::runners::{Interrupter, Urgency};

/// What the operator has answered at a gate.
#[derive(Debug, PartialEq)]
pub(super) struct Answer {
    /// How many gates had opened in the run, with the one that this answers.
    opening: u64,
    pub decision: Decision,
    /// The cases that the operator has chosen there, if the gate lets them be chosen.
    pub selection: Option<Selection>,
}

#[derive(Default)]
struct Requests {
    answer: Option<Answer>,
    /// The stage that is running.
    stage: Option<StageId>,
    /// How the operator wants that stage to end.
    stage_end: Option<StageEnd>,
    paused: bool,
    aborted: bool,
    operator_gone: bool,
    view_failed: bool,
}

impl Requests {
    fn wants_stop(&self) -> bool {
        self.aborted || self.stage_end.is_some()
    }

    fn check(&self) -> StageResult {
        if self.wants_stop() {
            return Err(StageError::Interrupted);
        }
        Ok(())
    }

    fn has_answer_to(&self, opening: u64) -> bool {
        let answer = self.answer.as_ref();
        answer.is_some_and(|answer| answer.opening == opening)
    }

    /// The first answer to a gate stands.
    fn note_answer(&mut self, answer: Answer) {
        if let Some(earlier) = &self.answer
            && earlier.opening >= answer.opening
        {
            return;
        }
        self.answer = Some(answer);
    }
}

/// The way by which other threads answer, pause or stop the engine of one session.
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

    /// Notes what the operator wants, and wakes the engine.
    pub fn instruct(&self, instruction: Instruction) {
        let mut requests = self.requests();
        match instruction {
            Instruction::SkipStage(stage) => {
                self.end_stage(&mut requests, stage, StageEnd::Skipped)
            }
            Instruction::StopStage(stage) => {
                self.end_stage(&mut requests, stage, StageEnd::Stopped)
            }
            Instruction::Answer {
                opening,
                decision,
                selection,
            } => requests.note_answer(Answer {
                opening,
                decision,
                selection,
            }),
            Instruction::Pause(paused) => {
                requests.paused = paused && requests.stage.is_some() && !requests.operator_gone;
            }
            Instruction::OperatorGone => {
                requests.operator_gone = true;
                requests.paused = false;
            }
            Instruction::Abort => self.abort(&mut requests),
            Instruction::ViewFailed => {
                self.abort(&mut requests);
                requests.view_failed = true;
            }
        }
        self.changed.notify_all();
    }

    /// A wish that comes after its stage has ended must leave the next stage alone.
    fn end_stage(&self, requests: &mut Requests, stage: StageId, end: StageEnd) {
        if requests.stage == Some(stage) && requests.stage_end.is_none() {
            requests.stage_end = Some(end);
            self.interrupter.interrupt(Urgency::Graceful);
        }
    }

    /// A second abort takes away the time that the running command had to end by itself.
    fn abort(&self, requests: &mut Requests) {
        let urgency = if requests.aborted {
            Urgency::Immediate
        } else {
            Urgency::Graceful
        };
        self.interrupter.interrupt(urgency);
        requests.aborted = true;
    }

    /// Stops the session's clock while the process is suspended, and lets it go on afterwards.
    pub fn set_suspended(&self, is_suspended: bool) {
        if is_suspended {
            self.clock.suspend();
        } else {
            self.clock.go_on();
        }
    }

    /// Waits for the answer to the gate with this number. There is none if the run is aborted or
    /// nobody is there.
    pub(super) fn answer(&self, opening: u64) -> Option<Answer> {
        let mut requests = self.wait_while(|requests| {
            !requests.has_answer_to(opening) && !requests.aborted && !requests.operator_gone
        });

        let answer = requests.answer.take()?;
        if answer.opening != opening || requests.aborted {
            return None;
        }
        Some(answer)
    }

    pub(super) fn enter_stage(&self, stage: StageId) {
        self.requests().stage = Some(stage);
    }

    /// Gives how the operator wanted the stage to end, if not by itself.
    pub(super) fn leave_stage(&self) -> Option<StageEnd> {
        let mut requests = self.requests();
        requests.stage = None;
        requests.paused = false;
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

    /// Waits until the operator goes on. It fails as soon as the stage or the run is to stop.
    pub(super) fn wait_out_pause(&self) -> StageResult {
        let requests = self.wait_while(|requests| requests.paused && !requests.wants_stop());
        requests.check()
    }

    /// Waits for this long. It fails as soon as the stage or the run is to stop.
    pub(super) fn sleep(&self, duration: Duration) -> StageResult {
        let (requests, _) = self
            .changed
            .wait_timeout_while(self.requests(), duration, |requests| !requests.wants_stop())
            .unwrap_or_else(PoisonError::into_inner);
        requests.check()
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
