//! Whether a change reaches a command at all, by what the traced runs of two sides used.

use crate::model::{CellId, Estimate, RunState};

/// The same work at two paths may differ by a little. A gap that is surely wider than this shows that one traced run
/// did not tell all, as when only some runs load a file.
const WIDEST_GAP_OF_SAME_WORK: f64 = 1.05;

fn digest_of(run: &RunState, cell: CellId) -> Option<&String> {
    run.cells[cell].proof.as_ref()?.digest.as_ref()
}

/// Whether the traced runs of the two have shown all that they used.
pub fn is_reach_known(run: &RunState, cell: CellId, other: CellId) -> bool {
    digest_of(run, cell).is_some() && digest_of(run, other).is_some()
}

fn have_same_digest(run: &RunState, cell: CellId, other: CellId) -> bool {
    is_reach_known(run, cell, other) && digest_of(run, cell) == digest_of(run, other)
}

/// The file from outside that may have been made from what differs between the two, where nothing
/// else tells their runs apart.
pub fn possible_stand_in(run: &RunState, cell: CellId, other: CellId) -> Option<&String> {
    let unexplained = |cell: CellId| run.cells[cell].proof.as_ref()?.unexplained.as_ref();
    let (own, theirs) = (unexplained(cell)?, unexplained(other)?);
    let sources_differ = own.digest_of_sources != theirs.digest_of_sources;
    (sources_differ && have_same_digest(run, cell, other)).then_some(&own.file)
}

/// Whether the two used the same bytes of their own copies throughout, and nothing in place of others.
pub fn used_same_bytes(run: &RunState, cell: CellId, other: CellId) -> bool {
    have_same_digest(run, cell, other) && possible_stand_in(run, cell, other).is_none()
}

/// Whether the two used the same bytes, and their ratio does not speak against that.
pub fn is_unreached(run: &RunState, cell: CellId, other: CellId, ratio: Estimate) -> bool {
    let is_surely_apart = ratio
        .interval
        .is_some_and(|(low, high)| low.max(1.0 / high) > WIDEST_GAP_OF_SAME_WORK);
    used_same_bytes(run, cell, other) && !is_surely_apart
}
