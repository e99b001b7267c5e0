//! What the limit has found in a whole run, for every view of the results.

use super::change::leading_statements;
use super::shortfall::{Comparatives, shortfall_finding};
use super::warning::MORE;
use crate::analysis::{Analysis, FAR, LimitVerdict, Outcome, Reason, Shortfall, Slowdowns, Tail};
use crate::display::tone::Tone;
use crate::model::{Finding, counted, format_percent};

/// For each cell and each outcome.
const MOST_SENTENCES: usize = 10;

const UNPAIRED: &str = "With no reference that is known to be unchanged, the limit is on medians, and so on any \
    drift between the runs. To cancel that, time both builds in the same run, as `benchgate diff` does.";

const BARE_FIGURE: &str = "The baseline has no intervals, so its figures are taken as exact. Promote a new run to mend that.";

pub fn limit_tone(verdict: LimitVerdict) -> Tone {
    match verdict {
        LimitVerdict::Pass => Tone::Good,
        LimitVerdict::Undecided => Tone::Caution,
        LimitVerdict::Fail => Tone::Bad,
    }
}

/// A doubt is a failure by itself, and says that there is no verdict.
fn is_told_by_its_doubt(shortfall: &Shortfall) -> bool {
    let Shortfall::Unjudged { obstacle, .. } = shortfall else {
        return false;
    };
    matches!(obstacle.reason, Reason::InDoubt { .. })
}

/// The shortfalls that have this outcome.
fn findings_of(analysis: &Analysis, slowdowns: &Slowdowns, outcome: Outcome) -> Vec<Finding> {
    let shortfalls: Vec<&Shortfall> = slowdowns
        .shortfalls
        .iter()
        .filter(|shortfall| shortfall.outcome() == outcome && !is_told_by_its_doubt(shortfall))
        .collect();

    let mut findings = Vec::new();
    for of_one_cell in shortfalls.chunk_by(|left, right| left.cell() == right.cell()) {
        for shortfall in of_one_cell.iter().take(MOST_SENTENCES) {
            findings.push(shortfall_finding(analysis, shortfall));
        }
        let left_out = of_one_cell.len().saturating_sub(MOST_SENTENCES);
        if left_out > 0 {
            findings.push(Finding::new(
                MORE,
                format!("The same goes for {left_out} more of its results."),
            ));
        }
    }
    findings
}

/// All that keeps the run from succeeding.
pub(super) fn limit_failures(analysis: &Analysis, slowdowns: &Slowdowns) -> Vec<Finding> {
    [Outcome::Fail, Outcome::Unjudged, Outcome::HeldBack]
        .into_iter()
        .flat_map(|outcome| findings_of(analysis, slowdowns, outcome))
        .collect()
}

/// What is undecided, and lets the run succeed all the same.
pub fn let_through(analysis: &Analysis, slowdowns: &Slowdowns) -> Vec<Finding> {
    findings_of(analysis, slowdowns, Outcome::LetThrough)
}

/// `the limit of 5%`, or `limits of 2% to 10%`, from the least and the greatest.
pub fn limits_words((least, greatest): (f64, f64)) -> String {
    if least == greatest {
        return format!("the limit of {}", format_percent(least));
    }
    format!(
        "limits of {} to {}",
        format_percent(least),
        format_percent(greatest)
    )
}

/// Only a run that has passed as a whole says so of any cell.
pub fn pass_statement(analysis: &Analysis, slowdowns: &Slowdowns) -> Option<String> {
    if slowdowns.outcome() != Outcome::Pass {
        return None;
    }
    let cells = counted(slowdowns.passed, "cell");
    let statement = match slowdowns.range_of_limits {
        None => return Some("Nothing was held to a limit.".to_owned()),
        Some(_) if analysis.limits().is_none() => format!("{cells} within --max-slowdown."),
        Some(range) => format!("{cells} within {}.", limits_words(range)),
    };
    if let Some(bound) = slowdowns.slow_run_bound {
        let seen = slowdowns
            .seen_slow_runs
            .map(seen_slow_runs)
            .unwrap_or_default();
        return Some(format!(
            "{statement} Ruled out: a slowdown of {FAR} times in {} of the runs or more.{seen}",
            format_percent(bound)
        ));
    }
    let Some(wall_bound) = slowdowns.wall_bound else {
        return Some(statement);
    };
    let bound = Comparatives::OF_SPEED.gap(wall_bound, f64::ceil);
    Some(format!(
        "{statement} That is about CPU work. In wall time, the bound is {bound}."
    ))
}

/// The share that is ruled out is net of the reference's slow runs, and so may be under the one that was seen.
fn seen_slow_runs(tail: Tail) -> String {
    let seen = format!(
        " It was that much worse in {} of {}",
        tail.above,
        counted(tail.rounds, "round")
    );
    match tail.below {
        0 => format!("{seen}."),
        below => format!("{seen}, and its reference in {below}: the share counts only the excess."),
    }
}

/// What is neither a failure nor a pass.
pub fn limit_cautions(analysis: &Analysis, slowdowns: &Slowdowns) -> Vec<(Tone, String)> {
    let mut texts: Vec<String> = let_through(analysis, slowdowns)
        .into_iter()
        .map(|finding| finding.text)
        .collect();

    if slowdowns.is_unpaired {
        texts.push(UNPAIRED.to_owned());
    }
    if slowdowns.has_bare_figure {
        texts.push(BARE_FIGURE.to_owned());
    }
    if slowdowns.dropped > 0 {
        let cells = counted(slowdowns.dropped, "cell");
        texts.push(format!(
            "Not judged, as this run does not have them: {cells} of the baseline."
        ));
    }
    if slowdowns.without_limit > 0 {
        let cells = counted(slowdowns.without_limit, "cell");
        texts.push(format!(
            "Not judged, as the suite gives them no limit: {cells}."
        ));
    }
    if slowdowns.one_sided > 0 {
        let results = counted(slowdowns.one_sided, "result");
        texts.push(format!("Not judged, as only one side has them: {results}."));
    }
    texts
        .into_iter()
        .map(|text| (Tone::Caution, text))
        .collect()
}

/// All that the limit has found, for a view that has no other statements.
pub fn limit_statements(analysis: &Analysis, slowdowns: &Slowdowns) -> Vec<(Tone, String)> {
    let mut statements = leading_statements(analysis);
    for failure in limit_failures(analysis, slowdowns) {
        statements.push((Tone::Bad, failure.text));
    }
    if let Some(text) = pass_statement(analysis, slowdowns) {
        statements.push((Tone::Good, text));
    }
    statements.extend(limit_cautions(analysis, slowdowns));
    statements
}
