//! The titles and the figures that all listings of a cell have in common.

use crate::analysis::CellResult;
use crate::display::tone::Tone;
use crate::model::{PEAK_RSS, Plan, format_value};

pub(super) fn plain(text: String) -> (Tone, String) {
    (Tone::Plain, text)
}

pub(super) fn blank() -> (Tone, String) {
    plain(String::new())
}

pub(super) fn figure(value: Option<f64>, unit: &str) -> (Tone, String) {
    match value {
        Some(value) => plain(format_value(value, unit)),
        None => blank(),
    }
}

/// Whether the cell's figures in this metric may be only the launcher's.
pub(super) fn is_upper_bound(cell: &CellResult, metric: &str) -> bool {
    metric == PEAK_RSS && cell.is_at_memory_floor
}

/// The median of a metric. One that is only an upper bound says so.
pub fn shown_median(cell: &CellResult, metric: &str) -> Option<String> {
    let measurement = cell.measurement(metric)?;
    let median = format_value(measurement.median, &measurement.unit);
    if is_upper_bound(cell, metric) {
        return Some(format!("≤{median}"));
    }
    Some(median)
}

/// The title of the column of names, then the reference's, then the cell's, and then the further ones.
pub(super) fn titles(plan: &Plan, cell: &CellResult, names: &str, further: &[&str]) -> Vec<String> {
    let sides = match cell.reference {
        Some(reference) => [plan.cell_label(reference), plan.cell_label(cell.id)],
        None => ["reference".to_owned(), "median".to_owned()],
    };

    let mut titles = vec![names.to_owned()];
    titles.extend(sides);
    titles.extend(further.iter().copied().map(str::to_owned));
    titles
}
