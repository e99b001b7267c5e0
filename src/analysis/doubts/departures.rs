//! The ways in which the conduct of two sides shows that they did not do the same work.

use super::hidden_failures::{is_certain, unlike_end};
use super::undone_work::{WIDEST_OUTPUT_GAP, unlike_hidden_output, unlike_input};
use crate::model::{CellId, Conduct, Counterpart, DoubtCause, OUTPUT_BYTES, ROWS, RunState};

/// An exit code that both sides have at times sets them apart when its shares of their runs differ by more than this.
const WIDEST_SHARE_GAP: f64 = 0.5;

/// A smaller gap does too, if it is this many standard errors. That is strict, as it is looked at after every round.
const SURE_GAP_OF_SHARES: f64 = 3.5;

/// A line or two of words, such as a summary.
const MOST_BYTES_OF_REMARK: u64 = 256;
/// A side that takes under this share of the other's time may have printed a complaint in place of working.
const LEAST_SHARE_OF_TIME: f64 = 0.75;

/// How a cell, whose conduct is `own`, departs from its counterpart. It hardly matters which of them is at fault.
pub fn departures(
    run: &RunState,
    cell: CellId,
    own: &Conduct,
    other: Counterpart,
    theirs: &Conduct,
) -> Vec<DoubtCause> {
    let mut causes = Vec::new();
    if let Some((code, other_code)) = unlike_codes(own, theirs)
        && !is_told_by_results(run, cell, own, other, theirs)
    {
        causes.push(DoubtCause::ExitCodeDiffers {
            code,
            other,
            other_code,
        });
    }

    if let Some(process) = unlike_end(&own.processes, &theirs.processes) {
        let process = process.clone();
        causes.push(DoubtCause::ProcessFailed { process, other });
    } else if let Some(process) = unlike_end(&theirs.processes, &own.processes) {
        let process = process.clone();
        causes.push(DoubtCause::OtherProcessFailed { process, other });
    }

    // A side that has failed has left its work undone for that reason, and one doubt says enough.
    let has_failure = !causes.is_empty() || [own, theirs].into_iter().any(has_certain_failure);
    if !has_failure {
        causes.extend(unlike_input(&own.work, other, &theirs.work));
    }

    if may_differ_in_output(run, cell) {
        return causes;
    }
    if let Some(cause) = unlike_output(own, other, theirs) {
        causes.push(cause);
    } else if causes.is_empty() && !has_failure {
        causes.extend(unlike_hidden_output(&own.work, other, &theirs.work));
    }
    causes.retain(|cause| !is_only_a_remark(cause, own, theirs));
    causes
}

/// Whether the side only prints a few words more than its counterpart, and takes about as long or longer.
fn is_only_a_remark(cause: &DoubtCause, own: &Conduct, theirs: &Conduct) -> bool {
    let (DoubtCause::OutputDiffers {
        bytes, other_bytes, ..
    }
    | DoubtCause::HiddenOutputDiffers {
        bytes, other_bytes, ..
    }) = cause
    else {
        return false;
    };
    let times = own.least_wall.zip(theirs.least_wall);
    let is_far_quicker = times.is_some_and(|(own, theirs)| own < LEAST_SHARE_OF_TIME * theirs);
    (*other_bytes..=MOST_BYTES_OF_REMARK).contains(bytes) && !is_far_quicker
}

fn has_certain_failure(conduct: &Conduct) -> bool {
    conduct.processes.iter().any(is_certain)
}

/// A code of each side, of which one is a failure that sets its side apart.
fn unlike_codes(own: &Conduct, theirs: &Conduct) -> Option<(i32, i32)> {
    if let Some(code) = telling_code(own, theirs) {
        return Some((code, commonest_code(theirs)?));
    }
    let other_code = telling_code(theirs, own)?;
    Some((commonest_code(own)?, other_code))
}

/// A code other than 0 that nobody has listed, and that the other side has never had, or far more seldom.
fn telling_code(own: &Conduct, theirs: &Conduct) -> Option<i32> {
    if !own.accepts_any_code {
        return None;
    }
    let is_telling = |(code, share): &&(i32, f64)| {
        let other_share = theirs.share_of(*code);
        let is_far_commoner = share - other_share > WIDEST_SHARE_GAP;
        *code != 0
            && (other_share == 0.0 || is_far_commoner || is_surely_commoner(*code, own, theirs))
    };
    let (code, _) = own.exit_codes.iter().find(is_telling)?;
    Some(*code)
}

/// A test of two shares. Runs that give up at once count in their side's favour, so no sure gap is too small.
fn is_surely_commoner(code: i32, own: &Conduct, theirs: &Conduct) -> bool {
    if own.runs == 0 || theirs.runs == 0 {
        return false;
    }
    let [own_runs, their_runs] = [own.runs, theirs.runs].map(|runs| runs as f64);
    let [own_share, their_share] = [own, theirs].map(|side| side.share_of(code));

    let pooled = (own_share * own_runs + their_share * their_runs) / (own_runs + their_runs);
    let standard_error = (pooled * (1.0 - pooled) * (1.0 / own_runs + 1.0 / their_runs)).sqrt();
    own_share - their_share > SURE_GAP_OF_SHARES * standard_error
}

fn commonest_code(conduct: &Conduct) -> Option<i32> {
    let codes = conduct.exit_codes.iter();
    let (code, _) = codes.max_by(|(_, left), (_, right)| left.total_cmp(right))?;
    Some(*code)
}

fn judges_only_results(run: &RunState, cell: CellId) -> bool {
    let harness = &run.plan.group_of(cell).harness;
    harness
        .as_ref()
        .is_some_and(|harness| harness.judges_only_results)
}

/// Whether a harness has failed in some of its results. Each of those is withheld by itself, and the rest stand.
fn is_told_by_results(
    run: &RunState,
    cell: CellId,
    own: &Conduct,
    other: Counterpart,
    theirs: &Conduct,
) -> bool {
    let has_error = |side: CellId| !run.cells[side].result_errors.is_empty();
    let has_other_error = matches!(other, Counterpart::Cell(side) if has_error(side));
    let stops_short =
        |side: &Conduct, full: &Conduct| side.share_of(0) < 1.0 && side.results < full.results;

    let is_told =
        has_error(cell) || has_other_error || stops_short(own, theirs) || stops_short(theirs, own);
    is_told && judges_only_results(run, cell)
}

/// Whether the size of the output is what is judged, or only follows from how many results a harness has.
fn may_differ_in_output(run: &RunState, cell: CellId) -> bool {
    let mut metrics = run.plan.group_of(cell).judged_metrics();
    let judges_size = metrics.any(|metric| [OUTPUT_BYTES, ROWS].contains(&metric.name.as_str()));
    judges_size || judges_only_results(run, cell)
}

fn unlike_output(own: &Conduct, other: Counterpart, theirs: &Conduct) -> Option<DoubtCause> {
    if let (Some(bytes), Some(other_bytes)) = (own.least_output, theirs.least_output)
        && bytes.min(other_bytes).saturating_mul(WIDEST_OUTPUT_GAP) < bytes.max(other_bytes)
    {
        return Some(DoubtCause::OutputDiffers {
            bytes,
            other,
            other_bytes,
        });
    }

    // A header may be most of a short output.
    let (rows, other_rows) = own.rows.zip(theirs.rows)?;
    let has_one_none = (rows == 0) != (other_rows == 0);
    has_one_none.then_some(DoubtCause::RowsDiffer {
        rows,
        other,
        other_rows,
    })
}
