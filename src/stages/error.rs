//! The three ways in which a piece of work falls short.

use std::time::Duration;

use anyhow::anyhow;

use crate::host::NotUndone;
use crate::host::git::Cancelled;
use crate::model::{Command, FailureKind};
use crate::runners::{Launcher, OnInterrupt, Outcome};

/// How many lines from the end of a command's stderr are kept with its error.
pub const KEPT_LINES: usize = 20;

/// Why a piece of the engine's work was not done, sorted by how much of the run that ends.
#[derive(Debug, thiserror::Error)]
pub enum StageError {
    /// The error ends the cells that it concerns, and the run goes on.
    #[error(transparent)]
    Cell(#[from] CellError),
    /// The operator stopped the stage or the run.
    #[error("it was interrupted")]
    Interrupted,
    /// benchgate itself cannot go on.
    #[error(transparent)]
    Internal(anyhow::Error),
}

/// The result of a piece of the engine's work.
pub type StageResult<T = ()> = Result<T, StageError>;

impl StageError {
    /// Turns it into an error whose own type, or that of its cause, can still be asked for.
    pub fn into_error(self) -> anyhow::Error {
        match self {
            Self::Internal(error) => error,
            other => other.into(),
        }
    }
}

impl From<anyhow::Error> for StageError {
    fn from(error: anyhow::Error) -> Self {
        if error.is::<Cancelled>() {
            Self::Interrupted
        } else {
            Self::Internal(error)
        }
    }
}

impl From<NotUndone> for StageError {
    fn from(NotUndone { why, is_own }: NotUndone) -> Self {
        if is_own {
            anyhow!(why).into()
        } else {
            CellError::error(why).into()
        }
    }
}

impl From<Mismatch> for StageError {
    fn from(mismatch: Mismatch) -> Self {
        Self::Internal(mismatch.into())
    }
}

/// Why the bundle's rounds are of something else than this session would measure.
#[derive(Debug, thiserror::Error)]
pub enum Mismatch {
    #[error(
        "the work tree has changed since the bundle's rounds. Choose a new --bundle, or use \
         --force."
    )]
    WorkTreeChanged,
    #[error("the bundle's results may not be those of {tool} any more, whose {error}")]
    NoLongerBuilds { tool: String, error: CellError },
    #[error(
        "the binary of {tool} differs now that it was built again, so the bundle's rounds are of \
         another. Choose a new --bundle, or start over with --force."
    )]
    BinaryChanged { tool: String },
}

/// What ends a cell, as the journal will have it.
#[derive(Clone, Debug, Default, thiserror::Error)]
#[error("{reason}")]
pub struct CellError {
    pub kind: FailureKind,
    pub reason: String,
    /// The last lines of the command that failed.
    pub stderr: String,
}

impl CellError {
    pub fn error(reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            ..Self::default()
        }
    }

    pub fn unsupported(reason: impl Into<String>) -> Self {
        Self {
            kind: FailureKind::Unsupported,
            ..Self::error(reason)
        }
    }

    pub fn with_stderr(self, stderr: String) -> Self {
        Self { stderr, ..self }
    }

    /// Adds a sentence of advice to the reason.
    pub fn with_advice(self, advice: &str) -> Self {
        let reason = format!("{}. {advice}", self.reason.trim_end_matches('.'));
        Self { reason, ..self }
    }
}

/// Ends the cells that the work was for.
pub fn cell_error<T>(reason: String) -> StageResult<T> {
    Err(CellError::error(reason).into())
}

/// Takes a cell's error out of the result, so that `?` passes on only what stops more than some
/// cells.
pub fn caught<T>(attempt: StageResult<T>) -> StageResult<Result<T, CellError>> {
    match attempt {
        Ok(value) => Ok(Ok(value)),
        Err(StageError::Cell(error)) => Ok(Err(error)),
        Err(other) => Err(other),
    }
}

/// What becomes of an untimed command when the operator stops the stage or the run.
#[derive(Clone, Copy, PartialEq)]
pub enum OnAbort {
    Stop,
    /// The command runs to its end, because it puts something back.
    Finish,
}

/// Runs an untimed command that must succeed. `role` names it in the error.
pub fn run_step(
    launcher: &mut Launcher,
    role: &str,
    command: &Command,
    timeout: Duration,
    on_abort: OnAbort,
) -> StageResult<Outcome> {
    let on_interrupt = match on_abort {
        OnAbort::Stop => OnInterrupt::Stop,
        OnAbort::Finish => OnInterrupt::Finish,
    };
    let outcome = launcher.run_step(command, timeout, on_interrupt)?;

    if outcome.was_cancelled() {
        return Err(StageError::Interrupted);
    }
    if let Some(end) = outcome.failed_end() {
        let reason = format!("{role} failed: {}", outcome.explain(end, timeout));
        let error = CellError::error(reason).with_stderr(outcome.last_words(KEPT_LINES));
        return Err(error.into());
    }
    Ok(outcome)
}
