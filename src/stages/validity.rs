//! Whether a run counts, by how it ended and what it said.

use std::time::Duration;

use super::error::{CellError, KEPT_LINES, StageError, StageResult};
use super::readings::FinishedRun;
use crate::model::{FailureKind, OkCodes, RunSettings, Stream, Symptom, clip, without_identifiers};
use crate::runners::{End, Outcome};

/// The time that a run may take, unless the suite names another.
pub const RUN_TIMEOUT: Duration = Duration::from_secs(600);

/// Which of a cell's runs one is, in the words that its error has for it.
#[derive(Clone, Copy, derive_more::Display)]
pub enum Occasion {
    #[display("an untimed run")]
    Untimed,
    #[display("round {_0}")]
    Round(u32),
    #[display("the duet of round {_0}")]
    Duet(u32),
    #[display("a run under the profiler")]
    UnderProfiler,
}

impl Occasion {
    /// Whether the run's stdout can be read afterwards.
    fn keeps_stdout(self) -> bool {
        match self {
            Self::Untimed | Self::Round(_) => true,
            Self::Duet(_) | Self::UnderProfiler => false,
        }
    }
}

/// Fails unless the run counts. If it does, gives an accepted exit code other than 0.
pub fn judge(
    ran: &FinishedRun,
    settings: &RunSettings,
    occasion: Occasion,
) -> StageResult<Option<i32>> {
    let outcome = &ran.outcome;
    if outcome.was_cancelled() {
        return Err(StageError::Interrupted);
    }

    let error = error_in_output(ran, settings, occasion)
        .or_else(|| error_in_ends(outcome, settings, occasion));
    if let Some(error) = error {
        return Err(error.with_stderr(outcome.last_words(KEPT_LINES)).into());
    }

    match outcome.failed_end() {
        Some(End::Exited(code)) => Ok(Some(*code)),
        _ => Ok(None),
    }
}

/// The error of a run whose output shows a symptom that the suite names, whatever its exit code.
fn error_in_output(
    ran: &FinishedRun,
    settings: &RunSettings,
    occasion: Occasion,
) -> Option<CellError> {
    if let Some(symptom) = &settings.unsupported_when
        && let Some(reason) = reason_if_shown(symptom, ran, occasion)
    {
        return Some(CellError::unsupported(reason));
    }

    let symptom = settings.fail_when.as_ref()?;
    reason_if_shown(symptom, ran, occasion).map(CellError::error)
}

fn reason_if_shown(symptom: &Symptom, ran: &FinishedRun, occasion: Occasion) -> Option<String> {
    if symptom.extractor.from == Stream::Stdout && !occasion.keeps_stdout() {
        return None;
    }

    let found = ran.find(&symptom.extractor)?;
    let said = clip(&without_identifiers(found.text.trim()), 200);
    match &symptom.reason {
        Some(reason) => Some(format!("{reason} (it said: {said})")),
        None => Some(said),
    }
}

/// The error of the first of a run's commands that did not end in an accepted way.
fn error_in_ends(
    outcome: &Outcome,
    settings: &RunSettings,
    occasion: Occasion,
) -> Option<CellError> {
    let end = outcome
        .ends
        .iter()
        .find(|end| !is_accepted(end, settings))?;
    let described = end.describe(settings.timeout.unwrap_or(RUN_TIMEOUT));
    if *end == End::TimedOut {
        return Some(CellError {
            kind: FailureKind::TimedOut,
            ..CellError::error(format!("{occasion} {described}"))
        });
    }

    let mut reason = format!("{described} in {occasion}");
    let said = outcome.cause();
    if !said.is_empty() {
        reason += &format!(": {said}");
    }
    Some(CellError::error(reason))
}

fn is_accepted(end: &End, settings: &RunSettings) -> bool {
    let End::Exited(code) = end else {
        return false;
    };
    match &settings.ok_codes {
        Some(OkCodes::Any) => true,
        Some(OkCodes::Only(codes)) => codes.contains(code),
        None => *code == 0,
    }
}
