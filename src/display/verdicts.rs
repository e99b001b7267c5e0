//! A cell's verdict in words.

use super::tone::Tone;
use crate::analysis::{Analysis, CellResult, Change, Comparison, Verdict};
use crate::model::{DUET_CPU, Plan, RunState, Status, WALL, format_percent, format_ratio, metric_words};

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
    let described = || format!("{}{gap}{}", cell.status.word(), cell.error.as_deref().unwrap_or_default());
    let is_alone = || analysis.pairing(analysis.run.plan.cells[cell.id].group).planned == 1;
    match (cell.status, cell.failed_check(), cell.comparison()) {
        (Status::Error, ..) => (Tone::Bad, described()),
        (Status::Cancelled, ..) => (Tone::Caution, described()),
        (Status::Skipped | Status::Unsupported | Status::Pending, ..) => (Tone::Quiet, described()),
        (_, Some(check), _) => (Tone::Bad, format!("withheld: failed \"{}\"", check.name)),
        (_, _, None) => (Tone::Quiet, if is_alone() { "measured alone" } else { "reference" }.to_owned()),
        (_, _, Some(comparison)) => {
            let tone = match comparison.verdict {
                Verdict::Faster => Tone::Good,
                Verdict::Slower | Verdict::Withheld => Tone::Caution,
                Verdict::Equivalent | Verdict::Inconclusive => Tone::Plain,
            };
            (tone, in_brief(comparison, detail))
        }
    }
}

fn in_brief(comparison: &Comparison, detail: Detail) -> String {
    let word = comparison.verdict;
    let mark = if comparison.warnings.is_empty() { "" } else { "! " };
    let Some(ratio) = comparison.estimate() else {
        let reason = comparison.reason.as_ref().filter(|_| comparison.verdict == Verdict::Withheld);
        return reason.map(|reason| format!("{word}: {reason}")).unwrap_or_default();
    };
    match (ratio.interval, detail) {
        (None, Detail::None) => format!("{word}: too few rounds"),
        (None, _) => format!("{mark}{}, too few rounds", format_ratio(ratio.value)),
        (_, Detail::None) => format!("{mark}{word}"),
        (_, Detail::Ratio) => format!("{mark}{word} {}", ratio.digits_of(ratio.value)),
        (_, Detail::Interval) => format!("{mark}{word} {}", ratio.as_ratio()),
    }
}

/// The verdict in full sentences.
pub fn sentence(plan: &Plan, comparison: &Comparison) -> String {
    let [tool, reference] = [comparison.cell, comparison.reference_cell].map(|cell| plan.cell_label(cell));
    let warning = if comparison.ratio.is_some() && !comparison.warnings.is_empty() { " Mind the warning." } else { "" };
    let is_primary = comparison.metric == plan.group_of(comparison.cell).primary.name;
    let metric = metric_words(&comparison.metric);
    let Some((ratio, range)) = comparison.estimate().and_then(|ratio| Some((ratio, ratio.as_range()?))) else {
        let reason = comparison.reason.as_deref().unwrap_or_default();
        let subject = if is_primary { String::new() } else { format!(" by {metric}") };
        return format!("No verdict on {tool} against {reference}{subject}: {reason}.{warning}");
    };
    let ratio = ratio.digits_of(ratio.value);
    let size = match comparison.metric.as_str() {
        WALL => format!("takes {ratio} times as long"),
        DUET_CPU => format!("takes {ratio} times the {metric}"),
        name => format!("has {ratio} times the {name}"),
    };
    let figure = format!("{size} ({range}, with {} confidence)", format_percent(comparison.confidence));
    let finding = match comparison.verdict {
        Verdict::Faster | Verdict::Slower => {
            format!("{tool} is {} than {reference}: it {figure}.", comparison.verdict)
        }
        Verdict::Equivalent => {
            format!("{tool} and {reference} are within {}: {tool} {figure}.", format_percent(comparison.margin))
        }
        _ if !is_primary => format!("there is no verdict: {tool} {figure}."),
        _ => format!("Either of {tool} and {reference} may be the faster: {tool} {figure}. Add rounds to find out."),
    };
    if is_primary { finding + warning } else { format!("By {metric}, {finding}{warning}") }
}

/// How to read a ratio.
pub fn legend(run: &RunState) -> String {
    format!(
        "A ratio such as 0.50 [0.45, 0.55] is half the reference's figure: from 0.45 to 0.55, with {} confidence.",
        format_percent(run.settings.confidence)
    )
}

/// `0.50 [0.45, 0.55] to 0.60 [0.55, 0.65]`, or nothing.
pub fn ratio_change(change: &Change) -> String {
    change.ratios.map(|(before, after)| format!("{} to {}", before.as_ratio(), after.as_ratio())).unwrap_or_default()
}
