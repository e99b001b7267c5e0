//! All that went wrong in a run, in words.

use super::change::advice_on_broken_case;
use super::doubt::standing_doubts;
use super::limit::limit_failures;
use crate::analysis::{Analysis, Failure};
use crate::model::Finding;

/// Each failure with its reason. The doubts come first.
pub fn failures(analysis: &Analysis) -> Vec<Finding> {
    [standing_doubts(analysis), failures_beside_doubts(analysis)].concat()
}

/// Those against the limit come last, once the run has reached its end.
pub fn failures_beside_doubts(analysis: &Analysis) -> Vec<Finding> {
    let mut findings = Vec::new();
    for failure in &analysis.failures() {
        findings.push(Finding::new(failure, failure_text(analysis, failure)));
    }
    if let Some(slowdowns) = analysis.final_slowdowns() {
        findings.extend(limit_failures(analysis, slowdowns));
    }
    findings
}

fn failure_text(analysis: &Analysis, failure: &Failure) -> String {
    let plan = analysis.plan();
    match failure {
        Failure::RunFailed { message } => message.clone(),
        Failure::HostChanged { problem } => problem.clone(),
        Failure::CellError { cell, error } => match advice_on_broken_case(analysis, *cell) {
            Some(advice) => format!(
                "{}: {}. {advice}",
                plan.cell_name(*cell),
                error.trim_end_matches('.')
            ),
            None => format!("{}: {error}", plan.cell_name(*cell)),
        },
        Failure::FailedCheck { cell, check } => format!(
            "{} failed the check \"{}\": {}",
            plan.cell_name(*cell),
            check.name,
            check.detail
        ),
    }
}
