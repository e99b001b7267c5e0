//! A ratio with its interval, drawn in one line of text.

use super::tone::{Segments, Tone};
use crate::model::{Estimate, clip, pad, printable, width};

const WIDEST_SUBJECT: usize = 50;
const WIDEST_WHISKER: usize = 30;

/// On a logarithmic scale, on which 1 and any limit are marked.
pub fn whisker(ratio: &Estimate, (lowest, highest): (f64, f64), limit: Option<f64>, columns: usize) -> Segments {
    let last = columns.saturating_sub(1);
    let place =
        |value: f64| (((value / lowest).ln() / (highest / lowest).ln() * last as f64).round() as usize).min(last);
    let (low, high) = ratio.interval.unwrap_or((ratio.value, ratio.value));
    let (low, middle, high, one) = (place(low), place(ratio.value), place(high), place(1.0));
    let glyph = |column: usize| match column {
        _ if Some(column) == limit.map(place) => (Tone::Caution, "┃"),
        _ if column == middle => (Tone::Plain, "●"),
        _ if column == one => (Tone::Quiet, "│"),
        _ if column == low => (Tone::Plain, "├"),
        _ if column == high => (Tone::Plain, "┤"),
        _ => (Tone::Plain, if (low..high).contains(&column) { "─" } else { " " }),
    };
    (0..columns).map(glyph).map(|(tone, glyph)| (tone, glyph.to_owned())).collect()
}

/// A commit, with its ratio or why it has none.
pub struct CommitRow {
    pub name: String,
    pub subject: String,
    pub ratio: Option<Estimate>,
    pub words: (Tone, String),
}

/// All on one scale. As the terminal narrows, the subjects and the whiskers shrink, and then go.
pub fn commit_lines(rows: &[CommitRow], mark: Option<f64>, columns: usize) -> Vec<Segments> {
    let figure = |ratio: Estimate| if ratio == Estimate::exactly(1.0) { "1".to_owned() } else { ratio.as_ratio() };
    let widest = |measure: &dyn Fn(&CommitRow) -> usize| rows.iter().map(measure).max().unwrap_or(0);
    let name = widest(&|row| width(&printable(&row.name))).min(12);
    let figures = widest(&|row| row.ratio.map_or(0, |ratio| width(&figure(ratio))));
    let words = widest(&|row| row.ratio.map_or(0, |_| width(&row.words.1)));
    let spare = columns.saturating_sub(name + figures + words + 8);
    let drawn = Some((spare * 2 / 5).min(WIDEST_WHISKER)).filter(|drawn| *drawn >= 7).unwrap_or(0);
    let subject = widest(&|row| width(&printable(&row.subject))).min(WIDEST_SUBJECT).min(spare - drawn);
    let drawn = if drawn == 0 { 0 } else { (spare - subject).min(WIDEST_WHISKER) };
    // The scale is that of the ratios, so that one wide interval does not flatten them all.
    let values = rows.iter().filter_map(|row| row.ratio).map(|ratio| ratio.value).filter(|value| value.is_normal());
    let (lowest, highest) = values.fold((1.0_f64, 1.0_f64), |(low, high), value| (low.min(value), high.max(value)));
    let room = (highest / lowest).powf(0.25).max(1.005);
    let scale = (lowest / room, highest * room);
    let line = |row: &CommitRow| {
        let mut line = vec![(Tone::Plain, pad(&printable(&row.name), name) + "  ")];
        line.extend((subject > 0).then(|| (Tone::Quiet, pad(&printable(&row.subject), subject) + "  ")));
        if let Some(ratio) = row.ratio {
            line.extend(whisker(&ratio, scale, mark, drawn));
            line.push((Tone::Plain, format!("  {}  ", pad(&figure(ratio), figures))));
        }
        let used: usize = line.iter().map(|(_, text)| width(text)).sum();
        line.push((row.words.0, clip(&printable(&row.words.1), columns.saturating_sub(used))));
        line
    };
    rows.iter().map(line).collect()
}
