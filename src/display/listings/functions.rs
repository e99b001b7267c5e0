//! The listing of the functions that moved, with the account of the gap under it.

use super::account::{account, limits_of_account};
use super::fields::{figure, plain, titles};
use crate::analysis::{Analysis, CellResult, Comparison, MovedFunction};
use crate::display::listing::Listing;
use crate::display::tone::{Segments, Tone};
use crate::display::verdicts::{Detail, verdict};
use crate::model::{Plan, SECONDS, format_difference};

/// The functions that moved, in up to `most` rows. It is empty until the profiler has run or failed.
pub fn of_functions(analysis: &Analysis, cell: &CellResult, most: usize) -> Listing {
    let Some(why) = cell.why.as_ref().filter(|why| why.has_begun()) else {
        return Listing::default();
    };

    let plan = analysis.plan();
    let moved = why.functions.iter().zip(&why.comparisons);
    let rows: Vec<Segments> = moved
        .take(most)
        .map(|(function, comparison)| function_row(plan, function, comparison))
        .collect();

    let mut notes = Vec::from_iter(account(why, most).into_iter().map(plain));
    let limits = limits_of_account(plan, cell, why).into_iter();
    notes.extend(limits.map(|limit| (Tone::Caution, limit)));
    Listing {
        titles: titles(plan, cell, "function", &["change", ""]),
        rows,
        notes,
    }
}

fn function_row(plan: &Plan, function: &MovedFunction, comparison: &Comparison) -> Segments {
    let change = function.change;
    vec![
        plain(function.name.clone()),
        figure(Some(change.before), SECONDS),
        figure(Some(change.after), SECONDS),
        plain(format_difference(change.difference, SECONDS)),
        verdict(plan, comparison, Detail::Interval),
    ]
}
