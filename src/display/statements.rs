//! What heads every view of the results: whether the run is complete, whether the host is back, and what failed.

use indexmap::IndexSet;

use super::bisection::search_statement;
use super::findings::{failures, gathered_warnings, limit_cautions, pass_statement};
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

/// How the run has ended, how it has left the host, and what has failed or passed.
pub fn statements(run: &RunState, analysis: &Analysis) -> Vec<(Tone, String)> {
    let mut statements = vec![completeness(run), host_statement(run)];
    for exception in run.host_check.iter().flat_map(HostCheck::exceptions) {
        statements.push((Tone::Caution, exception));
    }

    let failures = failures(analysis);
    if failures.is_empty() {
        statements.extend(all_clear(analysis));
    }
    for failure in failures {
        statements.push((Tone::Bad, failure.text));
    }

    if let Some(slowdowns) = analysis.final_slowdowns() {
        statements.extend(limit_cautions(analysis, slowdowns));
    }
    statements.extend(search_statement(analysis));
    statements
}

/// For a run without failures. It is not said beside anything that is undecided, or where a search has its own word.
fn all_clear(analysis: &Analysis) -> Option<(Tone, String)> {
    if analysis.plan().bisection.is_some() || analysis.has_result_errors() {
        return None;
    }
    let text = match analysis.final_slowdowns() {
        None => "Nothing failed.".to_owned(),
        Some(slowdowns) => format!("Nothing failed. {}", pass_statement(slowdowns)?),
    };
    Some((Tone::Good, text))
}

/// The tools that this host lacks, its noise, and the warnings of the cells.
pub fn warnings(run: &RunState, analysis: &Analysis) -> Vec<String> {
    let mut absent = IndexSet::new();
    for cell in run.included_cells() {
        let tool = run.plan.tool_of(cell);
        if let Availability::Unsupported(reason) = &tool.availability {
            absent.insert(format!("{} is UNSUPPORTED: {reason}", tool.id));
        }
    }

    let mut warnings: Vec<String> = absent.into_iter().collect();
    warnings.extend(run.environment.noise.iter().cloned());
    warnings.extend(gathered_warnings(analysis));
    warnings
}
