//! The heading of a comment: the outcome of the whole run in a few words.

use crate::analysis::{Analysis, Comparison, LimitVerdict, Outcome, Shortfall, Slowdowns, Verdict};
use crate::display::{NOT_REACHED, Tone, limits_words};
use crate::model::{SearchEnd, capitalised, counted, format_percent};

pub fn outcome(
    analysis: &Analysis,
    search_end: Option<SearchEnd>,
    is_complete: bool,
    comparisons: &[&Comparison],
) -> (Tone, String) {
    if let Some(end) = search_end {
        return of_search(end);
    }

    let limit = analysis.final_slowdowns().zip(analysis.limit_terms());
    let has_failed = limit.is_some_and(|(slowdowns, _)| slowdowns.verdict() == LimitVerdict::Fail);
    let is_in_doubt = analysis
        .doubts()
        .iter()
        .any(|shared| !shared.doubt.is_allowed);
    if is_in_doubt && !has_failed {
        return (Tone::Bad, "No verdict: a side is in doubt".to_owned());
    }
    let is_unreached = !comparisons.is_empty()
        && comparisons
            .iter()
            .all(|comparison| comparison.is_unreached());
    let has_passed = limit.is_none_or(|(slowdowns, _)| slowdowns.verdict() == LimitVerdict::Pass);
    if is_complete && is_unreached && has_passed {
        return (Tone::Good, capitalised(NOT_REACHED));
    }
    if let Some((slowdowns, terms)) = limit {
        let verdict = slowdowns.verdict();
        // A failure stands, whatever else the run has left undone.
        if is_complete || verdict == LimitVerdict::Fail {
            return of_limit(slowdowns, terms.limit);
        }
    }

    if !is_complete {
        return (Tone::Bad, "The run is incomplete".to_owned());
    }
    of_comparisons(comparisons)
}

fn of_search(end: SearchEnd) -> (Tone, String) {
    match end {
        SearchEnd::Culprit { .. } => (Tone::Good, "The commit is found".to_owned()),
        _ => (Tone::Bad, "No commit is named".to_owned()),
    }
}

/// `general` stands for the limit where nothing was held to one.
fn of_limit(slowdowns: &Slowdowns, general: f64) -> (Tone, String) {
    let failed_limits = slowdowns
        .shortfalls
        .iter()
        .filter_map(|shortfall| match shortfall {
            Shortfall::Judged {
                judgement,
                outcome: Outcome::Fail,
            } => Some(judgement.limit),
            _ => None,
        });
    if let Some(limit) = failed_limits.reduce(f64::max) {
        return (
            Tone::Bad,
            format!("Worse by more than {}", format_percent(limit)),
        );
    }

    let limits = limits_words(slowdowns.range_of_limits.unwrap_or((general, general)));
    if slowdowns.verdict() != LimitVerdict::Pass {
        return (Tone::Caution, format!("Undecided against {limits}"));
    }
    if slowdowns.range_of_limits.is_none() {
        return (Tone::Caution, "Nothing was held to a limit".to_owned());
    }
    (Tone::Good, format!("Within {limits}"))
}

fn of_comparisons(comparisons: &[&Comparison]) -> (Tone, String) {
    if comparisons.is_empty() {
        return (Tone::Plain, "Measured, with nothing to compare".to_owned());
    }

    let count = |verdict: Verdict| {
        comparisons
            .iter()
            .filter(|comparison| comparison.verdict == verdict)
            .count()
    };
    let worse = count(Verdict::Slower);
    let better = count(Verdict::Faster);
    let all = counted(comparisons.len(), "comparison");
    if worse == 0 && better == 0 {
        return (Tone::Plain, format!("No change shown in {all}"));
    }

    let tone = if worse > 0 { Tone::Caution } else { Tone::Good };
    (tone, format!("{worse} worse and {better} better of {all}"))
}
