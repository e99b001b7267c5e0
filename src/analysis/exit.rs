//! The exit code of a run.

use super::limit::Outcome;
use super::samples::Samples;
use crate::model::{CellId, EndCause, Exit, SearchEnd, Status};

/// The exit code of a run that ends now for this cause. `outcome` gives that of the limit, if there is one.
pub fn exit_for(
    samples: &Samples,
    cause: EndCause,
    outcome: impl FnOnce() -> Option<Outcome>,
) -> Exit {
    let run = samples.run;
    if !run.is_host_restored() {
        return Exit::HostChanged;
    }
    match cause {
        EndCause::Failed | EndCause::CutShort | EndCause::Unknown(_) => return Exit::OwnFailure,
        EndCause::Aborted => return Exit::Aborted,
        EndCause::PreflightOnly => return Exit::Done,
        EndCause::Finished => {}
    }

    let outcome = outcome();
    let fails_run = |cell: CellId| {
        let doubts = samples.doubts_of(cell);
        let mut standing = doubts.on(cell).iter().filter(|doubt| !doubt.is_allowed);
        outcome.is_some() || standing.any(|doubt| doubt.kind().fails_without_limit())
    };
    if samples.cells_in_doubt().any(fails_run) {
        return Exit::CellFailed;
    }
    if run.plan.bisection.is_some() {
        return match run.search.end {
            Some(SearchEnd::Culprit { .. }) => Exit::Done,
            _ => Exit::CellFailed,
        };
    }
    if run.count(Status::Error) > 0 || run.cells_with_a_failed_check() > 0 {
        return Exit::CellFailed;
    }
    outcome.map_or(Exit::Done, Outcome::exit)
}
