//! The commands that the undo list and a fingerprint keep, to run them later or in another process.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::model::{Command, Invocation, text_of};
use crate::runners::{End, Job, Launcher, Leftovers, Outcome, TAIL_BYTES, own_program};

/// A command with its time limit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TimedCommand {
    pub command: Command,
    pub timeout: Duration,
}

/// How a command has failed. A failure of benchgate's own in running it is none of these.
#[derive(Debug, thiserror::Error)]
pub enum CommandError {
    #[error("`{}` failed: {}", timed.command.display(), outcome.explain(end, timed.timeout))]
    Failed {
        timed: Box<TimedCommand>,
        end: End,
        outcome: Box<Outcome>,
    },
    /// What a `state` command has printed is too long, or is no text.
    #[error("a state must be text of under 64 KiB. Declare a file as a `path` resource")]
    UnfitState,
}

/// What a command has printed, or how it has failed.
pub type Printed = Result<String, CommandError>;

impl TimedCommand {
    /// Why it would never be started, if a shell could misread one of its values.
    pub fn refusal(&self) -> Option<&str> {
        match &self.command.invocation {
            Invocation::Refused { why, .. } => Some(why),
            Invocation::Words(_) | Invocation::Shell(_) => None,
        }
    }

    /// Runs it to its end, whatever interrupts the run.
    pub fn output(&self, leftovers: Leftovers, launcher: &mut Launcher) -> Result<Printed> {
        let job = Job {
            leftovers,
            ..Job::step(&self.command, self.timeout)
        };
        self.output_of(job, launcher)
    }

    /// Runs it as a `state` command, and gives what it prints without the last line break.
    pub fn state(&self, interruptible: bool, launcher: &mut Launcher) -> Result<Printed> {
        let job = Job {
            interruptible,
            ..Job::step(&self.command, self.timeout)
        };
        let printed = self.output_of(job, launcher)?;
        Ok(printed.and_then(|text| state_in(&text)))
    }

    fn output_of(&self, job: Job, launcher: &mut Launcher) -> Result<Printed> {
        let outcome = launcher.run(job)?;
        let Some(end) = outcome.failed_end().cloned() else {
            return Ok(Ok(outcome.stdout));
        };
        Ok(Err(CommandError::Failed {
            timed: Box::new(self.clone()),
            end,
            outcome: Box::new(outcome),
        }))
    }

    /// Has it call this program in place of a benchgate whose file is gone.
    pub fn call_this_program_for(&mut self, gone: &Path) -> Result<()> {
        let old_path = text_of(gone);
        let new_path = text_of(own_program()?);
        let redirect = |text: &mut String| {
            if *text == old_path {
                text.clone_from(&new_path);
            }
        };

        if let Invocation::Words(words) = &mut self.command.invocation {
            for word in words {
                redirect(word);
            }
        }
        // A script has the path in a variable.
        for (_, value) in &mut self.command.surroundings.env {
            redirect(value);
        }
        Ok(())
    }
}

/// The state that a command has printed as this text.
fn state_in(text: &str) -> Printed {
    // Only the tail of longer output is kept, and bytes that are no text have been replaced.
    if text.len() >= TAIL_BYTES || text.contains([char::REPLACEMENT_CHARACTER, '\0']) {
        return Err(CommandError::UnfitState);
    }
    if cfg!(windows)
        && let Some(line) = text.strip_suffix("\r\n")
    {
        return Ok(line.to_owned());
    }
    Ok(text.strip_suffix('\n').unwrap_or(text).to_owned())
}
