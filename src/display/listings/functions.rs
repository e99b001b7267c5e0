//! The listing of the functions that moved, with how much of the gap they explain.

use super::fields::{figure, plain, titles};
use crate::analysis::{Analysis, CellResult, Comparison, Explanation, MovedFunction};
use crate::display::findings::reason_text;
use crate::display::listing::Listing;
use crate::display::tone::{Segments, Tone};
use crate::display::verdicts::{Detail, verdict};
use crate::model::{Plan, SECONDS, counted, format_difference, metric_words};

/// From this share of the time under the profiler on, code without symbols is worth a word.
const NOTABLE_SHARE: f64 = 0.1;

/// The functions that moved, in up to `most` rows. It is empty until the profiler has run or failed.
pub fn of_functions(analysis: &Analysis, cell: &CellResult, most: usize) -> Listing {
    let Some(why) = &cell.why else {
        return Listing::default();
    };
    if why.rounds == 0 && why.failure.is_none() {
        return Listing::default();
    }

    let plan = analysis.plan();
    let moved = why.functions.iter().zip(&why.comparisons);
    let rows: Vec<Segments> = moved
        .take(most)
        .map(|(function, comparison)| function_row(plan, function, comparison))
        .collect();

    let mut notes = Vec::new();
    if why.functions.len() > most {
        notes.push(plain(format!("{} more moved.", why.functions.len() - most)));
    }
    let failure = why.failure.as_ref().map(|reason| reason_text(plan, reason));
    if let Some(reason) = &failure
        && rows.is_empty()
    {
        notes.push((Tone::Caution, format!("No function can be named: {reason}")));
    } else {
        notes.push(plain(format!("{} {}", moved_words(why), gap_words(why))));
        if let Some(reason) = failure {
            notes.push((Tone::Caution, format!("The profile ended early: {reason}")));
        }
        for blind_spot in blind_spots(plan, cell, why) {
            notes.push((Tone::Caution, blind_spot));
        }
    }

    Listing {
        titles: titles(plan, cell, "function", &["change", ""]),
        rows,
        notes,
    }
}

fn function_row(plan: &Plan, function: &MovedFunction, comparison: &Comparison) -> Segments {
    vec![
        plain(function.name.clone()),
        figure(Some(function.before), SECONDS),
        figure(Some(function.after), SECONDS),
        plain(format_difference(function.difference, SECONDS)),
        verdict(plan, comparison, Detail::Interval),
    ]
}

/// How many functions moved, and by how much in all.
fn moved_words(why: &Explanation) -> String {
    let rounds = counted(why.rounds, "profiled round");
    if why.functions.is_empty() {
        return format!("No function was shown to have moved in {rounds}.");
    }

    let functions = counted(why.functions.len(), "function");
    let differences = why.functions.iter().map(|function| function.difference);
    let sum = format_difference(differences.sum(), SECONDS);
    format!("In {rounds}, {functions} moved, by {sum}.")
}

/// How much of the gap in the timed rounds the functions leave unexplained.
fn gap_words(why: &Explanation) -> String {
    let metric = metric_words(&why.metric);
    let (Some(gap), Some(unexplained)) = (why.gap, why.unexplained) else {
        return format!("The timed rounds show no gap in {metric}.");
    };

    // With the other sign, the functions have moved by more than the whole gap.
    let has_sign_of_gap = unexplained * gap > 0.0;
    let rest = if has_sign_of_gap {
        format_difference(unexplained, SECONDS)
    } else {
        "none".to_owned()
    };
    let gap = format_difference(gap, SECONDS);
    format!("Of the gap of {gap} in {metric}, {rest} is unexplained.")
}

/// What the function times of this cell cannot show.
fn blind_spots(plan: &Plan, cell: &CellResult, why: &Explanation) -> Vec<String> {
    let mut spots = Vec::new();
    if why.without_symbols >= NOTABLE_SHARE {
        spots.push(format!(
            "{:.0}% of the time is in code without symbols. Build it without stripping them, or install its debug package.",
            why.without_symbols * 100.0
        ));
    }
    if plan.cells[cell.id].has_service {
        spots.push("The profile is of the client, and not of its server.".to_owned());
    }
    if cell.harness.is_some() {
        spots.push(
            "A harness that chooses its own number of iterations evens out these times.".to_owned(),
        );
    }
    spots
}
