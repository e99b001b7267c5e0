//! Small charts made of block characters.

use ratatui::style::Style;

use super::lines::{Line, line, span};
use super::look::{ACCENT, QUIET, style_of};
use crate::display;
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

/// A ratio with its interval, on a scale on which 1 and any limit are marked.
pub fn whisker(ratio: &Estimate, scale: (f64, f64), limit: Option<f64>, columns: usize) -> Line {
    let style = |tone: Tone| if tone == Tone::Plain { ACCENT } else { style_of(tone) };
    display::whisker(ratio, scale, limit, columns).into_iter().map(|(tone, glyph)| span(style(tone), glyph)).collect()
}
