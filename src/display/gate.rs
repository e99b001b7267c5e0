//! What the slowdown gate has found, for every view of the results.

use super::tone::Tone;
use crate::analysis::{GateOutcome, Slowdowns};
use crate::model::counted;

pub fn gate_tone(outcome: GateOutcome) -> Tone {
    match outcome {
        GateOutcome::Pass => Tone::Good,
        GateOutcome::Undecided => Tone::Caution,
        GateOutcome::Fail => Tone::Bad,
    }
}

/// Only a gate that has passed as a whole says so of any cell.
pub fn pass_statement(found: &Slowdowns) -> Option<String> {
    let reservation = found
        .reservation()
        .map(|text| format!(" {text}"))
        .unwrap_or_default();
    let statement = format!(
        "{} within --max-slowdown.{reservation}",
        counted(found.passed, "cell")
    );
    (found.outcome() == GateOutcome::Pass).then_some(statement)
}

/// What is neither a failure nor a pass.
pub fn gate_cautions(found: &Slowdowns) -> impl Iterator<Item = (Tone, String)> {
    let unpaired = "With no reference that is known to be unchanged, the limit is on medians, and so on any drift \
                    between the runs. To cancel that, time both builds in the same run, as `benchgate diff` does.";
    let bare = "The baseline has no intervals, so its figures are taken as exact. Promote a new run to mend that.";
    let dropped = format!(
        "Not judged, as this run does not have them: {} of the baseline.",
        counted(found.dropped, "cell")
    );
    let one_sided = format!(
        "Not judged, as only one side has them: {}.",
        counted(found.one_sided, "result")
    );
    let notes = [
        (found.is_unpaired, unpaired),
        (found.has_bare_figure, bare),
        (found.dropped > 0, &dropped),
        (found.one_sided > 0, &one_sided),
    ];
    let notes = Vec::from_iter(
        notes
            .into_iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, note)| note.to_owned()),
    );
    found
        .let_through
        .iter()
        .cloned()
        .chain(notes)
        .map(|text| (Tone::Caution, text))
}

/// All of it, for a view that has no other statements.
pub fn gate_statements(found: &Slowdowns) -> Vec<(Tone, String)> {
    let failures = found.failures().map(|text| (Tone::Bad, text));
    failures
        .chain(pass_statement(found).map(|text| (Tone::Good, text)))
        .chain(gate_cautions(found))
        .collect()
}
