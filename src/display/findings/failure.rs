//! All that went wrong in a run, in words.

use super::doubt::standing_doubts;
use super::limit::limit_failures;
use crate::analysis::{Analysis, Failure};
use crate::model::{Finding, Plan};

/// Each failure with its reason. The doubts come first.
pub fn failures(analysis: &Analysis) -> Vec<Finding> {
    [standing_doubts(analysis), failures_beside_doubts(analysis)].concat()
}

/// Those against the limit come last, once the run has reached its end.
pub fn failures_beside_doubts(analysis: &Analysis) -> Vec<Finding> {
    let mut findings = Vec::new();
    for failure in &analysis.failures() {
        findings.push(Finding::new(
            failure,
            failure_text(analysis.plan(), failure),
        ));
    }
    if let Some(slowdowns) = analysis.final_slowdowns() {
        findings.extend(limit_failures(analysis, slowdowns));
    }
    findings
}

fn failure_text(plan: &Plan, failure: &Failure) -> String {
    match failure {
        Failure::RunFailed { message } => message.clone(),
        Failure::HostChanged { problem } => problem.clone(),
        Failure::CellError { cell, error } => format!("{}: {error}", plan.cell_name(*cell)),
        Failure::FailedCheck { cell, check } => format!(
            "{} failed the check \"{}\": {}",
            plan.cell_name(*cell),
            check.name,
            check.detail
        ),
    }
}
