//! What heads every view of the results: whether the run is complete, whether the host is back, and what failed.

use indexmap::IndexSet;

use super::bisection::finding_statement;
use super::gate::{gate_cautions, pass_statement};
use super::tone::Tone;
use crate::analysis::Analysis;
use crate::model::{Availability, EndCause, HostCheck, RunState, Status, counted};

pub fn completeness(run: &RunState) -> (Tone, String) {
    let others = [
        Status::Error,
        Status::Cancelled,
        Status::Skipped,
        Status::Unsupported,
    ];
    let mut counts = vec![format!(
        "{} measured",
        counted(run.count(Status::Completed), "cell")
    )];
    for status in others.into_iter().filter(|status| run.count(*status) > 0) {
        counts.push(format!("{} {}", run.count(status), status.word()));
    }
    let failed_checks = run.cells_with_a_failed_check();
    if failed_checks > 0 {
        counts.push(format!("{failed_checks} with a failed check"));
    }
    let counts = counts.join(", ");
    match run.ending.as_ref().map(|ending| ending.cause) {
        None => (Tone::Caution, format!("The run is still going: {counts}.")),
        Some(EndCause::Aborted) if run.is_complete() => (
            Tone::Caution,
            format!("The run was aborted after its last round: {counts}."),
        ),
        Some(_) if run.is_complete() => (Tone::Good, format!("The run is complete: {counts}.")),
        Some(EndCause::PreflightOnly) => (
            Tone::Caution,
            "The run is incomplete: only the preflight was done.".to_owned(),
        ),
        Some(EndCause::Aborted) => (
            Tone::Caution,
            format!("The run was aborted and is incomplete: {counts}."),
        ),
        Some(EndCause::CutShort) => (
            Tone::Bad,
            format!("The run was cut short and is incomplete: {counts}."),
        ),
        Some(_) => (Tone::Bad, format!("The run is incomplete: {counts}.")),
    }
}

pub fn host_statement(run: &RunState) -> (Tone, String) {
    match &run.host_check {
        Some(check) if !check.problems.is_empty() => {
            (Tone::Bad, "The host is NOT as it was found.".to_owned())
        }
        Some(check) if !check.abandoned.is_empty() => (
            Tone::Bad,
            format!(
                "The host may not be as it was found: {} failed.",
                check.abandoned.join(" and ")
            ),
        ),
        Some(check) if check.exceptions().is_empty() => (
            Tone::Good,
            "The host was put back as it was found.".to_owned(),
        ),
        Some(_) => (
            Tone::Caution,
            "The host was put back, except as follows.".to_owned(),
        ),
        None if run.ending.is_none() => (
            Tone::Caution,
            "The host is put back when the run ends.".to_owned(),
        ),
        None => (
            Tone::Bad,
            "The host was NOT put back when this run stopped.".to_owned(),
        ),
    }
}

pub fn statements(analysis: &Analysis) -> Vec<(Tone, String)> {
    let run = analysis.run;
    let mut statements = vec![completeness(run), host_statement(run)];
    statements.extend(
        run.host_check
            .iter()
            .flat_map(HostCheck::exceptions)
            .map(|text| (Tone::Caution, text)),
    );
    let failures = analysis.failures();
    let gate = analysis.final_slowdowns();
    let has_result_errors = run
        .included_cells()
        .any(|cell| !run.cells[cell].result_errors.is_empty());
    if failures.is_empty()
        && run.plan.bisection.is_none()
        && !has_result_errors
        && gate.is_none_or(|gate| gate.let_through.is_empty())
    {
        let passed = gate.and_then(pass_statement).map(|text| format!(" {text}"));
        statements.push((
            Tone::Good,
            format!("Nothing failed.{}", passed.unwrap_or_default()),
        ));
    }
    statements.extend(failures.into_iter().map(|failure| (Tone::Bad, failure)));
    statements.extend(gate.into_iter().flat_map(gate_cautions));
    statements.extend(finding_statement(analysis));
    statements
}

/// The tools that this host lacks, its noise, and the warnings of the cells.
pub fn warnings(analysis: &Analysis) -> Vec<String> {
    let run = analysis.run;
    let absent = run
        .included_cells()
        .map(|cell| run.plan.tool_of(cell))
        .filter_map(|tool| match &tool.availability {
            Availability::Unsupported(reason) => {
                Some(format!("{} is UNSUPPORTED: {reason}", tool.id))
            }
            _ => None,
        });
    let absent = IndexSet::<_>::from_iter(absent);
    absent
        .into_iter()
        .chain(run.environment.noise.clone())
        .chain(analysis.warnings())
        .collect()
}
