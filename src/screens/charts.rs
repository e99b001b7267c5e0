//! Small charts made of block characters.

use ratatui::style::Style;

use super::lines::{Line, line, span};
use super::look::{ACCENT, QUIET, style_of};
use crate::display::{BARS, Tone};
use crate::model::Estimate;

pub fn progress_bar(share: f64, columns: usize) -> Line {
    let filled = ((share * columns as f64) as usize).min(columns);
    vec![span(ACCENT, "█".repeat(filled)), span(QUIET, "░".repeat(columns - filled))].into()
}

/// Upright bars from `floor` to `ceiling`, each `step` columns from the last. NaN has no bar.
pub fn bars(values: &[f64], (floor, ceiling): (f64, f64), step: usize, rows: usize, style: Style) -> Vec<Line> {
    let eighths = |value: f64| match value.is_nan() {
        true => 0,
        false => (((value - floor) / (ceiling - floor) * (rows * 8) as f64).round() as usize).max(1),
    };
    let gap = usize::from(step > 1);
    let draw = |row: usize| {
        let bar = |value: &f64| {
            let glyph = eighths(*value).checked_sub(row * 8 + 1).map_or(' ', |height| BARS[height.min(7)]);
            std::iter::repeat_n(glyph, step - gap).chain(std::iter::repeat_n(' ', gap))
        };
        line(style, values.iter().flat_map(bar).collect::<String>())
    };
    (0..rows).rev().map(draw).collect()
}

/// A ratio with its interval on a logarithmic scale, on which 1 and any limit are marked.
pub fn whisker(ratio: &Estimate, (lowest, highest): (f64, f64), limit: Option<f64>, columns: usize) -> Line {
    let last = columns.saturating_sub(1);
    let place =
        |value: f64| (((value / lowest).ln() / (highest / lowest).ln() * last as f64).round() as usize).min(last);
    let (low, high) = ratio.interval.unwrap_or((ratio.value, ratio.value));
    let (low, middle, high, one) = (place(low), place(ratio.value), place(high), place(1.0));
    let glyph = |column: usize| match column {
        _ if Some(column) == limit.map(place) => span(style_of(Tone::Caution), "┃"),
        _ if column == middle => span(ACCENT, "●"),
        _ if column == one => span(QUIET, "│"),
        _ if column == low => span(ACCENT, "├"),
        _ if column == high => span(ACCENT, "┤"),
        _ => span(ACCENT, if (low..high).contains(&column) { "─" } else { " " }),
    };
    (0..columns).map(glyph).collect()
}
