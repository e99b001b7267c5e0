//! Whether a run counts, by how it ended and what it said.

use std::time::Duration;

use super::error::{CellError, KEPT_LINES, StageError, StageResult};
use super::readings::FinishedRun;
use crate::model::{FailureKind, OkCodes, RunSettings, Stream, clip, without_identifiers};
use crate::runners::End;

pub const RUN_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, derive_more::Display)]
pub enum Occasion {
    #[display("an untimed run")]
    Untimed,
    #[display("round {_0}")]
    Round(u32),
    /// The stdout of these two is not kept.
    #[display("the duet of round {_0}")]
    Duet(u32),
    #[display("a run under the profiler")]
    Profiled,
}

/// Whether the run counts. If it does, gives an accepted exit code other than 0.
pub fn judge(
    ran: &FinishedRun,
    settings: &RunSettings,
    occasion: Occasion,
) -> StageResult<Option<i32>> {
    let outcome = &ran.outcome;
    if outcome.was_cancelled() {
        return Err(StageError::Interrupted);
    }
    let error = |kind, reason| {
        Err(CellError {
            kind,
            reason,
            stderr: outcome.last_words(KEPT_LINES),
        }
        .into())
    };
    let symptoms = [
        (&settings.unsupported_when, FailureKind::Unsupported),
        (&settings.fail_when, FailureKind::Error),
    ];
    for (symptom, kind) in symptoms {
        if let Some(symptom) = symptom
            && (symptom.extractor.from == Stream::Stderr
                || matches!(occasion, Occasion::Untimed | Occasion::Round(_)))
            && let Some(found) = ran.find(&symptom.extractor)
        {
            let said = clip(&without_identifiers(found.text.trim()), 200);
            let reason = symptom
                .reason
                .as_ref()
                .map_or(said.clone(), |reason| format!("{reason} (it said: {said})"));
            return error(kind, reason);
        }
    }
    let is_accepted = |end: &End| match (end, &settings.ok_codes) {
        (End::Exited(_), Some(OkCodes::Any)) => true,
        (End::Exited(code), Some(OkCodes::Only(codes))) => codes.contains(code),
        (end, _) => *end == End::Exited(0) && settings.ok_codes.is_none(),
    };
    let described = |end: &End| end.describe(settings.timeout.unwrap_or(RUN_TIMEOUT));
    match outcome.ends.iter().find(|end| !is_accepted(end)) {
        None => Ok(outcome.failed_end().and_then(|end| {
            if let End::Exited(code) = end {
                Some(*code)
            } else {
                None
            }
        })),
        Some(end @ End::TimedOut) => error(
            FailureKind::TimedOut,
            format!("{occasion} {}", described(end)),
        ),
        Some(end) => {
            let said = Some(outcome.last_words(1))
                .filter(|said| !said.is_empty())
                .map(|said| format!(": {said}"));
            error(
                FailureKind::Error,
                format!(
                    "{} in {occasion}{}",
                    described(end),
                    said.unwrap_or_default()
                ),
            )
        }
    }
}
