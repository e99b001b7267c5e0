//! The listing of the named results that a cell's harness has printed.

use super::fields::{blank, figure, plain, titles};
use crate::analysis::{Analysis, CellResult, Comparison, Measurement, Reason, Verdict};
use crate::display::findings::reason_text;
use crate::display::listing::Listing;
use crate::display::tone::{Segments, Tone};
use crate::display::verdicts::{Detail, verdict, verdict_counts};
use crate::model::{Plan, RESULT_TIME, at_most, counted, grouped};

/// The words in which the results without a row are counted.
const COUNTED_AS: [(Verdict, &str); 5] = [
    (Verdict::Slower, "worse"),
    (Verdict::Faster, "better"),
    (Verdict::Withheld, "withheld"),
    (Verdict::Equivalent, "equivalent"),
    (Verdict::Inconclusive, "inconclusive"),
];

/// The named results that moved or were withheld, in up to `most` rows. The rest is counted.
pub fn of_results(analysis: &Analysis, cell: &CellResult, most: usize) -> Listing {
    let Some(results) = &cell.harness else {
        return Listing::default();
    };
    let plan = analysis.plan();
    let titles = titles(plan, cell, "result", &[""]);
    if cell.is_alone {
        return of_lone_results(titles, &results.measurements, most);
    }

    // Where the cell itself has no claim, its own row says why.
    let reference = cell.reference.map(|reference| analysis.cell(reference));
    if cell.error.is_some() || reference.is_some_and(|reference| reference.error.is_some()) {
        return Listing::default();
    }

    let rows: Vec<Segments> = results
        .comparisons
        .iter()
        .filter(|comparison| deserves_a_row(comparison.verdict))
        .take(most)
        .map(|comparison| compared_row(plan, comparison, analysis.medians(comparison)))
        .collect();

    // Those that deserve a row are sorted first.
    let rest = &results.comparisons[rows.len()..];
    let mut notes = Vec::new();
    notes.extend(note_on_rest(plan, rest, !rows.is_empty()));
    notes.extend(note_on_rounding(rest, most));
    notes.extend(note_with_labels("Added", &results.added, most));
    notes.extend(note_with_labels("Removed", &results.removed, most));
    Listing {
        titles,
        rows,
        notes,
    }
}

fn note_on_rounding(comparisons: &[Comparison], most: usize) -> Option<(Tone, String)> {
    let labels: Vec<String> = comparisons
        .iter()
        .filter(|comparison| comparison.reason == Some(Reason::OneLastDigit))
        .filter_map(Comparison::label)
        .collect();
    note_with_labels("Only one last digit apart", &labels, most)
}

fn deserves_a_row(verdict: Verdict) -> bool {
    verdict.has_moved() || verdict == Verdict::Withheld
}

fn compared_row(plan: &Plan, comparison: &Comparison, [theirs, own]: [Option<f64>; 2]) -> Segments {
    let unit = &comparison.metric.unit;
    vec![
        plain(comparison.label().unwrap_or_default()),
        figure(theirs, unit),
        figure(own, unit),
        verdict(plan, comparison, Detail::Interval),
    ]
}

/// For a cell that is compared with nothing, and so has only its own figures.
fn of_lone_results(titles: Vec<String>, measurements: &[Measurement], most: usize) -> Listing {
    let rows = measurements.iter().take(most).map(lone_row).collect();

    let mut notes = Vec::new();
    if measurements.len() > most {
        let more = grouped((measurements.len() - most) as f64);
        notes.push((Tone::Quiet, format!("And {more} more.")));
    }
    Listing {
        titles,
        rows,
        notes,
    }
}

fn lone_row(measurement: &Measurement) -> Segments {
    let mut label = measurement.result.clone().unwrap_or_default();
    if measurement.name != RESULT_TIME {
        label += &format!(" ({})", measurement.name);
    }
    let median = figure(Some(measurement.median), &measurement.unit);
    vec![plain(label), blank(), median, blank()]
}

/// Counts the results that have no row, or says why none of them has a verdict yet.
fn note_on_rest(plan: &Plan, rest: &[Comparison], follows_rows: bool) -> Option<(Tone, String)> {
    if rest.is_empty() {
        return None;
    }

    let first_open = rest
        .iter()
        .find(|comparison| comparison.verdict == Verdict::Inconclusive);
    if let Some(open) = first_open
        && open.interval().is_none()
        && let Some(reason) = &open.reason
    {
        let results = counted(rest.len(), "result");
        let reason = reason_text(plan, reason);
        return Some((Tone::Quiet, format!("No verdict on {results}: {reason}.")));
    }

    let subject = if follows_rows { "The rest" } else { "Results" };
    let counts = verdict_counts(rest, &COUNTED_AS).join(", ");
    Some((Tone::Quiet, format!("{subject}: {counts}.")))
}

/// `Added: parse, render, and 3 more.`
fn note_with_labels(word: &str, labels: &[String], most: usize) -> Option<(Tone, String)> {
    if labels.is_empty() {
        return None;
    }
    let names = at_most(most, labels.iter().cloned(), |more| {
        format!("and {more} more")
    });
    Some(plain(format!("{word}: {}.", names.join(", "))))
}
