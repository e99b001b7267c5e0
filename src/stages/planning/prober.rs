//! Runs the commands that ask what this host can do.

use std::collections::HashMap;

use crate::model::{Availability, Command, Step};
use crate::runners::{Launcher, OnInterrupt};
use crate::stages::error::{StageError, StageResult};

pub struct Prober<'a> {
    pub launcher: &'a mut Launcher,
    /// What each probe said, so that none runs twice.
    pub answers: &'a mut HashMap<Command, Availability>,
}

impl Prober<'_> {
    pub fn ask(&mut self, step: &Step, command: Command) -> StageResult<Availability> {
        if let Some(answer) = self.answers.get(&command) {
            return Ok(answer.clone());
        }
        let outcome = self
            .launcher
            .run_step(&command, step.time_limit(), OnInterrupt::Stop)?;
        let answer = match (
            outcome.failed_end(),
            outcome.last_words(3).replace('\n', " "),
        ) {
            _ if outcome.was_cancelled() => return Err(StageError::Interrupted),
            (None, _) => Availability::Ready,
            (Some(end), said) if said.is_empty() => {
                let end = end.describe(step.time_limit());
                Availability::Unsupported(format!("`{}` failed: {end}", command.display()))
            }
            (_, said) => Availability::Unsupported(said),
        };
        self.answers.insert(command, answer.clone());
        Ok(answer)
    }
}
