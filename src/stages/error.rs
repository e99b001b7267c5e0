//! The three ways in which a piece of work falls short.

use std::time::Duration;

use crate::host::NotUndone;
use crate::host::git::Cancelled;
use crate::model::{Command, FailureKind};
use crate::runners::{Launcher, OnInterrupt, Outcome};

pub const KEPT_LINES: usize = 20;

#[derive(Debug, thiserror::Error)]
pub enum StageError {
    /// It ends the cells that it concerns, and the run goes on.
    #[error(transparent)]
    Cell(#[from] CellError),
    /// The operator stopped the stage or the run.
    #[error("it was interrupted")]
    Interrupted,
    /// benchgate itself cannot go on.
    #[error(transparent)]
    Internal(anyhow::Error),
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

/// The bundle's rounds are of something else than this session would measure.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Mismatch(pub String);

impl StageError {
    /// As an error whose own type, or that of its cause, can still be asked for.
    pub fn into_error(self) -> anyhow::Error {
        match self {
            Self::Internal(error) => error,
            other => other.into(),
        }
    }
}

pub type StageResult<T = ()> = Result<T, StageError>;

#[derive(Clone, Debug, Default, thiserror::Error)]
#[error("{reason}")]
pub struct CellError {
    pub kind: FailureKind,
    pub reason: String,
    pub stderr: String,
}

impl From<NotUndone> for StageError {
    fn from(NotUndone { why, is_own }: NotUndone) -> Self {
        if is_own {
            anyhow::anyhow!(why).into()
        } else {
            CellError::error(why).into()
        }
    }
}

/// Ends the cells that the work was for.
pub fn cell_error<T>(reason: String) -> StageResult<T> {
    Err(CellError::error(reason).into())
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
}

/// Takes a cell's error out of the result, so that `?` passes on only what stops more than some cells.
pub fn caught<T>(attempt: StageResult<T>) -> StageResult<Result<T, CellError>> {
    match attempt {
        Err(StageError::Cell(error)) => Ok(Err(error)),
        other => other.map(Ok),
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum OnAbort {
    Stop,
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
    match outcome.failed_end() {
        _ if outcome.was_cancelled() => Err(StageError::Interrupted),
        Some(end) => {
            let reason = format!("{role} failed: {}", outcome.explain(end, timeout));
            Err(CellError {
                stderr: outcome.last_words(KEPT_LINES),
                ..CellError::error(reason)
            }
            .into())
        }
        None => Ok(outcome),
    }
}
