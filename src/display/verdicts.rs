//! A cell's verdict in words.

use super::findings::reason_text;
use super::tone::Tone;
use crate::analysis::{Analysis, CellResult, Change, Comparison, NamedResults, Terms, Verdict};
use crate::model::{
    Better, COUNT, Estimate, MetricInfo, Plan, Status, WALL, counted, format_percent, grouped,
    is_time, metric_words,
};

pub const DUET_METHOD: &str = "Each round ends with duets: a tool and its reference run at once on one CPU, where \
    noise falls on both, and their CPU times are compared. A duet cannot see a sleep, a wait or a lost thread, so the \
    wall time of the ordinary runs is judged too.";

/// How much is said after a verdict.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// The figures have columns of their own.
    None,
    Ratio,
    Interval,
}

/// The last column of a table: a verdict, or else a status.
pub fn outcome(analysis: &Analysis, cell: &CellResult, detail: Detail) -> (Tone, String) {
    let gap = if detail == Detail::None { ": " } else { "  " };
    let described = || {
        format!(
            "{}{gap}{}",
            cell.status.word(),
            cell.error.as_deref().unwrap_or_default()
        )
    };

    match (cell.status, cell.failed_check(), cell.comparison()) {
        (Status::Error, ..) => (Tone::Bad, described()),
        (Status::Cancelled, ..) => (Tone::Caution, described()),
        (Status::Skipped | Status::Unsupported | Status::Pending, ..) => (Tone::Quiet, described()),
        (_, Some(check), _) => (Tone::Bad, format!("withheld: failed \"{}\"", check.name)),
        (_, _, Some(comparison)) => verdict_in_row(analysis, comparison, detail),
        (_, _, None)
            if let Some(results) = cell.harness.as_ref().filter(|_| cell.reference.is_some()) =>
        {
            tally(results)
        }
        (_, _, None) => (
            Tone::Quiet,
            if cell.is_alone {
                "measured alone"
            } else {
                "reference"
            }
            .to_owned(),
        ),
    }
}

pub(super) fn tone_of(verdict: Verdict) -> Tone {
    match verdict {
        Verdict::Faster => Tone::Good,
        Verdict::Slower | Verdict::Withheld => Tone::Caution,
        Verdict::Equivalent | Verdict::Inconclusive => Tone::Plain,
    }
}

pub fn verdict(plan: &Plan, comparison: &Comparison, detail: Detail) -> (Tone, String) {
    (
        tone_of(comparison.verdict),
        in_brief(plan, comparison, detail),
    )
}

/// A table names the first reference of a group. A row that is set against another names that itself.
pub fn verdict_in_row(
    analysis: &Analysis,
    comparison: &Comparison,
    detail: Detail,
) -> (Tone, String) {
    let plan = analysis.plan();
    let (tone, words) = verdict(analysis.plan(), comparison, detail);
    let leader = analysis.pairing(plan.cells[comparison.cell].group).leader;
    let reference = match detail {
        _ if comparison.ratio.is_none() || leader == Some(comparison.reference_cell) => {
            return (tone, words);
        }
        Detail::None => return (tone, words),
        Detail::Ratio => plan.cell_label(comparison.reference_cell),
        Detail::Interval => plan.variant_label(comparison.reference_cell),
    };
    (tone, format!("{words} vs {reference}"))
}

/// The tally of a cell's named results, and the one that moved the most.
pub fn results_sentence(analysis: &Analysis, cell: &CellResult) -> Option<String> {
    let results = cell.harness.as_ref().filter(|_| cell.backs_claim())?;
    let first = results.comparisons.first()?;
    let [tool, reference] =
        [first.cell, first.reference_cell].map(|cell| analysis.plan().cell_label(cell));
    let (_, words) = verdict(analysis.plan(), first, Detail::Interval);
    let most = first
        .label()
        .filter(|_| first.verdict.has_moved())
        .map(|label| format!(" The first is {label}: {words}."));
    Some(format!(
        "{tool} against {reference}: {}.{}",
        tally(results).1,
        most.unwrap_or_default()
    ))
}

/// `1 slower, 2 faster of 50 results`.
fn tally(results: &NamedResults) -> (Tone, String) {
    let comparisons = &results.comparisons;
    let are_times = comparisons
        .iter()
        .all(|found| found.metric.is_duration() || !found.verdict.has_moved());
    let words = if are_times {
        ["slower", "faster", "withheld"]
    } else {
        ["worse", "better", "withheld"]
    };
    let count = |(verdict, word): (Verdict, &str)| {
        let count = comparisons
            .iter()
            .filter(|found| found.verdict == verdict)
            .count();
        (count > 0).then(|| format!("{} {word}", grouped(count as f64)))
    };
    let counts = Vec::from_iter(
        [Verdict::Slower, Verdict::Faster, Verdict::Withheld]
            .into_iter()
            .zip(words)
            .filter_map(count),
    );
    let all = counted(comparisons.len(), "result");
    let text = match counts.is_empty() {
        false => format!("{} of {all}", counts.join(", ")),
        true if comparisons.is_empty() => "no result in common".to_owned(),
        true if comparisons.iter().all(|found| found.interval().is_none()) => {
            format!("{all}, too few rounds")
        }
        true => format!("no change shown in {all}"),
    };
    (
        comparisons
            .first()
            .map_or(Tone::Caution, |first| tone_of(first.verdict)),
        text,
    )
}

/// `faster`, `less memory` or `more throughput`. A run of release 1 keeps the words that it had.
pub fn verdict_words(terms: Terms, metric: &MetricInfo, verdict: Verdict) -> String {
    if !verdict.has_moved() || metric.is_duration() || terms.has_rules_of_release_1 {
        return verdict.to_string();
    }
    let amount = match (verdict == Verdict::Faster) == (metric.better == Better::Higher) {
        true => "more",
        false
            if metric.unit == COUNT
                || metric.name.ends_with("_bytes")
                || metric.name == "allocs/op" =>
        {
            "fewer"
        }
        false => "less",
    };
    format!(
        "{amount} {}",
        if metric.is_memory() {
            "memory".to_owned()
        } else {
            metric_words(&metric.name)
        }
    )
}

fn in_brief(plan: &Plan, comparison: &Comparison, detail: Detail) -> String {
    let word = verdict_words(comparison.terms, &comparison.metric, comparison.verdict);
    let mark = if comparison.warnings.is_empty() {
        ""
    } else {
        "! "
    };
    let Some(ratio) = comparison.ratio else {
        let reason = comparison
            .reason
            .as_ref()
            .filter(|_| comparison.verdict == Verdict::Withheld);
        return reason
            .map(|reason| format!("{word}: {}", reason_text(plan, reason)))
            .unwrap_or_default();
    };
    match (ratio.interval, detail) {
        (None, Detail::None) => format!("{word}: too few rounds"),
        (None, _) => format!("{mark}{}, too few rounds", ratio.as_change().size),
        _ => format!(
            "{mark}{}",
            with_size(&word, comparison.verdict, ratio, detail)
        ),
    }
}

/// `27× faster [25, 29]`, or `slower +1.2% [+0.4, +2.0]`.
pub(super) fn with_size(word: &str, verdict: Verdict, ratio: Estimate, detail: Detail) -> String {
    let (text, wording) = match (
        ratio.as_factor().filter(|_| verdict.has_moved()),
        ratio.as_change(),
    ) {
        _ if detail == Detail::None => return word.to_owned(),
        (Some(factor), _) => (format!("{} {word}", factor.size), factor),
        (None, change) => (format!("{word} {}", change.size), change),
    };
    if detail == Detail::Interval {
        text + &wording.brackets()
    } else {
        text
    }
}

/// The verdict in full sentences.
pub fn sentence(plan: &Plan, comparison: &Comparison) -> String {
    let Comparison {
        verdict,
        metric: info,
        ..
    } = comparison;
    let [tool, reference] =
        [comparison.cell, comparison.reference_cell].map(|cell| plan.cell_label(cell));
    let warning = if comparison.ratio.is_some() && !comparison.warnings.is_empty() {
        " Mind the warning."
    } else {
        ""
    };
    let is_primary = comparison.metric.name == plan.group_of(comparison.cell).primary.name;
    let metric = metric_words(&comparison.metric.name);
    let Some(ratio) = comparison.ratio.filter(|ratio| ratio.interval.is_some()) else {
        let reason = comparison
            .reason
            .as_ref()
            .map(|reason| reason_text(plan, reason))
            .unwrap_or_default();
        let subject = if is_primary {
            String::new()
        } else {
            format!(" by {metric}")
        };
        return format!("No verdict on {tool} against {reference}{subject}: {reason}.{warning}");
    };
    let factor = ratio.as_factor().filter(|_| verdict.has_moved());
    let change = ratio.as_change();
    let range = factor
        .as_ref()
        .unwrap_or(&change)
        .range()
        .map(|range| range + ", ")
        .unwrap_or_default();
    let sureness = format!(
        "({range}with {} confidence)",
        format_percent(comparison.terms.confidence)
    );
    let figure = format!("{} in {metric} {sureness}", change.size);
    let words = verdict_words(comparison.terms, info, *verdict);
    let verb = verb_for(comparison.terms, info);
    let finding = match (verdict, factor) {
        (_, Some(factor)) => {
            let is_named =
                words.ends_with(&metric) || (is_primary && comparison.metric.name == WALL);
            let measure = if is_named {
                String::new()
            } else {
                format!(", by {metric}")
            };
            format!(
                "{tool} {verb} {} {words} than {reference}{measure} {sureness}.",
                factor.size
            )
        }
        (Verdict::Faster | Verdict::Slower, _) => {
            format!("{tool} {verb} {words} than {reference}: {figure}.")
        }
        (Verdict::Equivalent, _) => {
            format!(
                "{tool} is within {} of {reference}: {figure}.",
                format_percent(comparison.terms.margin)
            )
        }
        _ if !is_primary => format!("No verdict on {tool} against {reference}: {figure}."),
        _ => {
            let better = if verb == "is" { "faster" } else { "better" };
            format!(
                "Either of {tool} and {reference} may be the {better}: {tool} is at {figure}. Add rounds to find out."
            )
        }
    };
    finding + warning
}

/// What goes before the words of a verdict.
pub(super) fn verb_for(terms: Terms, metric: &MetricInfo) -> &'static str {
    match () {
        () if metric.is_duration() || terms.has_rules_of_release_1 => "is",
        () if metric.is_memory() || is_time(&metric.unit) => "uses",
        () => "has",
    }
}

/// How to read a verdict.
pub fn legend(terms: Terms) -> String {
    format!(
        "Each change is against the reference. With {} confidence, the true one lies in the brackets.",
        format_percent(terms.confidence)
    )
}

/// `0.50 [0.45, 0.55] to 0.60 [0.55, 0.65]`, or nothing.
pub fn ratio_change(change: &Change) -> String {
    change
        .ratios
        .map(|(before, after)| format!("{} to {}", before.as_ratio(), after.as_ratio()))
        .unwrap_or_default()
}
