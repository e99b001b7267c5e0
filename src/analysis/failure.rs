//! What went wrong in a run, apart from how fast anything was.
//!
//! `display` puts each into words. The name of each variant, in snake case, is its code in result
//! files, and must not change.

use crate::model::{CellId, CheckResult, RunState, Status};

/// One thing that went wrong, with what the journal says of it.
#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Failure {
    /// The run itself ended with this message.
    RunFailed {
        message: String,
    },
    /// The host differs in this from how it was found.
    HostChanged {
        problem: String,
    },
    CellError {
        cell: CellId,
        error: String,
    },
    FailedCheck {
        cell: CellId,
        check: CheckResult,
    },
}

/// The run's own failure, then those of the host, then those of the cells in their order.
pub(super) fn failures_in(run: &RunState) -> Vec<Failure> {
    let mut failures = Vec::new();

    if let Some(message) = run
        .ending
        .as_ref()
        .and_then(|ending| ending.message.clone())
    {
        failures.push(Failure::RunFailed { message });
    }
    for problem in run.host_check.iter().flat_map(|check| &check.problems) {
        failures.push(Failure::HostChanged {
            problem: problem.clone(),
        });
    }

    for cell in run.included_cells() {
        // A search steps round a commit that fails.
        if !run.is_planned(cell) || run.is_candidate(cell) {
            continue;
        }
        if let (Status::Error, Some(error)) = run.status_with_reason(cell) {
            failures.push(Failure::CellError {
                cell,
                error: error.to_owned(),
            });
        }
        for check in run.cells[cell].checks.iter().filter(|check| !check.passed) {
            failures.push(Failure::FailedCheck {
                cell,
                check: check.clone(),
            });
        }
    }
    failures
}
