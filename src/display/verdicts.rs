//! A verdict in a few words, as a row of a table has it.

use super::findings::reason_text;
use super::tone::Tone;
use crate::analysis::{Analysis, CellResult, Change, Comparison, Reason, Terms, Verdict};
use crate::model::{
    Better, COUNT, Estimate, MetricInfo, Plan, Status, Wording, counted, grouped, is_time,
    metric_words,
};

/// How much is said after the word of a verdict.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// The figures have columns of their own.
    None,
    Ratio,
    /// The ratio, and its interval in brackets.
    Interval,
}

/// The last column of a table: a verdict, or else a status.
pub fn outcome(analysis: &Analysis, cell: &CellResult, detail: Detail) -> (Tone, String) {
    if let Some(tone) = tone_of_unmeasured(cell.status) {
        return (tone, status_words(cell, detail));
    }
    if let Some(check) = cell.failed_check() {
        return (Tone::Bad, format!("withheld: failed \"{}\"", check.name));
    }
    if let Some(doubt) = cell.doubt() {
        return (Tone::Bad, format!("withheld: in doubt ({})", doubt.kind()));
    }
    if let Some(comparison) = cell.comparison() {
        return verdict_in_row(analysis, comparison, detail);
    }
    if let Some(results) = &cell.harness
        && cell.reference.is_some()
    {
        return tally(&results.comparisons);
    }

    let role = if cell.is_alone {
        "measured alone"
    } else {
        "reference"
    };
    (Tone::Quiet, role.to_owned())
}

/// The tone of a status that is shown in place of a verdict. A cell that has or will get figures has none.
fn tone_of_unmeasured(status: Status) -> Option<Tone> {
    match status {
        Status::Error => Some(Tone::Bad),
        Status::Cancelled => Some(Tone::Caution),
        Status::Skipped | Status::Unsupported | Status::Pending => Some(Tone::Quiet),
        Status::Waiting | Status::Running | Status::Completed => None,
    }
}

fn status_words(cell: &CellResult, detail: Detail) -> String {
    let separator = if detail == Detail::None { ": " } else { "  " };
    let reason = cell.error.as_deref().unwrap_or_default();
    format!("{}{separator}{reason}", cell.status.word())
}

pub(super) fn tone_of(verdict: Verdict) -> Tone {
    match verdict {
        Verdict::Faster => Tone::Good,
        Verdict::Slower | Verdict::Withheld => Tone::Caution,
        Verdict::Equivalent | Verdict::Inconclusive => Tone::Plain,
    }
}

/// The verdict of a comparison in a few words. There are none before the first round.
pub fn verdict(plan: &Plan, comparison: &Comparison, detail: Detail) -> (Tone, String) {
    let words = in_brief(plan, comparison, detail);
    (tone_of(comparison.verdict), words)
}

/// A table names the first reference of a group. A row that is set against another names that itself.
pub fn verdict_in_row(
    analysis: &Analysis,
    comparison: &Comparison,
    detail: Detail,
) -> (Tone, String) {
    let plan = analysis.plan();
    let (tone, words) = verdict(plan, comparison, detail);

    let leader = analysis.pairing(plan.cells[comparison.cell].group).leader;
    if comparison.ratio.is_none() || leader == Some(comparison.reference_cell) {
        return (tone, words);
    }
    let reference = match detail {
        Detail::None => return (tone, words),
        Detail::Ratio => plan.cell_label(comparison.reference_cell),
        Detail::Interval => plan.variant_label(comparison.reference_cell),
    };
    (tone, format!("{words} vs {reference}"))
}

fn in_brief(plan: &Plan, comparison: &Comparison, detail: Detail) -> String {
    if comparison.is_unreached() {
        return "not reached".to_owned();
    }
    let word = verdict_words(comparison.terms, &comparison.metric, comparison.verdict);
    let Some(ratio) = comparison.ratio else {
        return match &comparison.reason {
            // The failures of the run have the file and the way out.
            Some(Reason::InDoubt { cell, .. }) => {
                format!("{word}: {} is in doubt", plan.cell_label(*cell))
            }
            Some(reason) if comparison.verdict == Verdict::Withheld => {
                format!("{word}: {}", reason_text(plan, reason))
            }
            _ => String::new(),
        };
    };

    let mark = if comparison.warnings.is_empty() {
        ""
    } else {
        "! "
    };
    if ratio.interval.is_some() {
        let words = with_size(&word, comparison.verdict, ratio, detail);
        return format!("{mark}{words}");
    }
    if detail == Detail::None {
        return format!("{word}: too few rounds");
    }
    format!("{mark}{}, too few rounds", ratio.as_change().size)
}

/// `27× faster [25, 29]`, or `slower +1.2% [+0.4, +2.0]`.
pub(super) fn with_size(word: &str, verdict: Verdict, ratio: Estimate, detail: Detail) -> String {
    if detail == Detail::None {
        return word.to_owned();
    }

    let (words, wording) = match factor_of(verdict, ratio) {
        Some(factor) => (format!("{} {word}", factor.size), factor),
        None => {
            let change = ratio.as_change();
            (format!("{word} {}", change.size), change)
        }
    };
    if detail == Detail::Interval {
        return words + &wording.brackets();
    }
    words
}

/// The `27×` of "27× faster". Only a wide gap that has a verdict is told in that way.
pub(super) fn factor_of(verdict: Verdict, ratio: Estimate) -> Option<Wording> {
    if !verdict.has_moved() {
        return None;
    }
    ratio.as_factor()
}

/// A plain quotient, so that it can be worded as a ratio is.
pub(super) fn without_interval(value: f64) -> Estimate {
    Estimate {
        value,
        interval: None,
    }
}

/// The comparisons of a cell's named results in one phrase, such as `1 slower, 2 faster of 50 results`.
pub(super) fn tally(comparisons: &[Comparison]) -> (Tone, String) {
    let Some(first) = comparisons.first() else {
        return (Tone::Caution, "no result in common".to_owned());
    };

    let have_only_times_moved = comparisons
        .iter()
        .all(|comparison| comparison.metric.is_duration() || !comparison.verdict.has_moved());
    let [worse, better] = if have_only_times_moved {
        ["slower", "faster"]
    } else {
        ["worse", "better"]
    };
    let counted_as = [
        (Verdict::Slower, worse),
        (Verdict::Faster, better),
        (Verdict::Withheld, "withheld"),
    ];
    let counts = verdict_counts(comparisons, &counted_as);

    let all = counted(comparisons.len(), "result");
    let has_interval = |comparison: &Comparison| comparison.interval().is_some();
    let words = if !counts.is_empty() {
        format!("{} of {all}", counts.join(", "))
    } else if comparisons.iter().any(has_interval) {
        format!("no change shown in {all}")
    } else {
        format!("{all}, too few rounds")
    };
    // The worst verdict is sorted first.
    (tone_of(first.verdict), words)
}

/// How many of the comparisons have each of these verdicts, such as `3 worse`. A verdict that none has is left out.
pub(super) fn verdict_counts(comparisons: &[Comparison], words: &[(Verdict, &str)]) -> Vec<String> {
    let mut counts = Vec::new();
    for (verdict, word) in words {
        let count = comparisons
            .iter()
            .filter(|comparison| comparison.verdict == *verdict)
            .count();
        if count > 0 {
            counts.push(format!("{} {word}", grouped(count as f64)));
        }
    }
    counts
}

/// `faster`, `less memory` or `more throughput`. A run of release 1 keeps the words that it had.
pub fn verdict_words(terms: Terms, metric: &MetricInfo, verdict: Verdict) -> String {
    if !verdict.has_moved() || metric.is_duration() || terms.has_rules_of_release_1 {
        return verdict.to_string();
    }

    let is_better = verdict == Verdict::Faster;
    let is_more_better = metric.better == Better::Higher;
    let amount = if is_better == is_more_better {
        "more"
    } else if is_countable(metric) {
        "fewer"
    } else {
        "less"
    };

    if metric.is_memory() {
        return format!("{amount} memory");
    }
    format!("{amount} {}", metric_words(&metric.name))
}

/// Whether the words of the metric are a plural, of which there are fewer and not less.
fn is_countable(metric: &MetricInfo) -> bool {
    metric.unit == COUNT || metric.name.ends_with("_bytes") || metric.name == "allocs/op"
}

/// What goes before the words of a verdict.
pub(super) fn verb_for(terms: Terms, metric: &MetricInfo) -> &'static str {
    if metric.is_duration() || terms.has_rules_of_release_1 {
        "is"
    } else if metric.is_memory() || is_time(&metric.unit) {
        "uses"
    } else {
        "has"
    }
}

/// The ratio to the reference in the baseline and now, as `0.50 [0.45, 0.55] to 0.60 [0.55, 0.65]`, or nothing.
pub fn ratio_change(change: &Change) -> String {
    match change.ratios {
        Some((before, after)) => format!("{} to {}", before.as_ratio(), after.as_ratio()),
        None => String::new(),
    }
}
