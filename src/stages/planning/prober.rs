//! Runs the commands that ask what this host can do.

use std::collections::HashMap;

use crate::model::{Availability, Command, Step};
use crate::runners::{Launcher, OnInterrupt, Outcome};
use crate::stages::error::{StageError, StageResult};

/// How many of its last lines a probe that fails may give as the reason.
const QUOTED_LINES: usize = 3;

/// What each probe of a session has said, so that none runs twice.
pub type Answers = HashMap<Command, Availability>;

/// Runs probes, and remembers their answers.
pub struct Prober<'a> {
    pub launcher: &'a mut Launcher,
    pub answers: &'a mut Answers,
}

impl Prober<'_> {
    /// The answer of a probe. `command` is that of the step, with its values filled in.
    pub fn ask(&mut self, step: &Step, command: Command) -> StageResult<Availability> {
        if let Some(answer) = self.answers.get(&command) {
            return Ok(answer.clone());
        }

        let outcome = self
            .launcher
            .run_step(&command, step.time_limit(), OnInterrupt::Stop)?;
        if outcome.was_cancelled() {
            return Err(StageError::Interrupted);
        }

        let answer = answer_in(&outcome, step, &command);
        self.answers.insert(command, answer.clone());
        Ok(answer)
    }
}

fn answer_in(outcome: &Outcome, step: &Step, command: &Command) -> Availability {
    let Some(end) = outcome.failed_end() else {
        return Availability::Ready;
    };

    let said = outcome.last_words(QUOTED_LINES).replace('\n', " ");
    if !said.is_empty() {
        return Availability::Unsupported(said);
    }
    let end = end.describe(step.time_limit());
    Availability::Unsupported(format!("`{}` failed: {end}", command.display()))
}
