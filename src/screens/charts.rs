//! Gauges and charts.

use ratatui::layout::Constraint;
use ratatui::style::Style;
use ratatui::symbols::Marker;
use ratatui::widgets::{Axis, Chart, Dataset, Gauge, GraphType, LineGauge, Sparkline, Widget};

use super::body::{Body, cells};
use super::lines::{Line, blank, line, span};
use super::look::{ACCENT, PLAIN, QUIET};
use crate::model::width;

fn share_of(share: f64) -> f64 {
    if share.is_nan() {
        0.0
    } else {
        share.clamp(0.0, 1.0)
    }
}

/// A whole line, with its label in the middle.
pub fn progress(share: f64, label: String) -> Body {
    Body::drawn(1, move |area, frame| {
        line(PLAIN, "░".repeat(area.width.into())).render(area, frame);
        Gauge::default()
            .ratio(share_of(share))
            .label(span(PLAIN, label))
            .gauge_style(ACCENT)
            .render(area, frame);
    })
}

/// A thin one, of `symbols` for what is done and what is not.
pub fn track(share: f64, [done, ahead]: [&'static str; 2]) -> Body {
    Body::drawn(1, move |mut area, frame| {
        // The widget leaves a gap after its label, which is empty here.
        if area.x > 0 {
            (area.x, area.width) = (area.x - 1, area.width + 1);
        }
        let gauge = LineGauge::default()
            .ratio(share_of(share))
            .label("")
            .filled_symbol(done)
            .unfilled_symbol(ahead);
        gauge
            .filled_style(ACCENT)
            .unfilled_style(QUIET)
            .render(area, frame);
    })
}

/// The ends of an axis, each with its label.
pub type Ends = [(f64, String); 2];

pub struct Curve {
    pub title: Line,
    pub points: Vec<(f64, f64)>,
    pub style: Style,
}

/// Side by side, on one scale.
pub fn line_charts(
    curves: impl Iterator<Item = Curve>,
    [across, up]: [Ends; 2],
    rows: usize,
) -> Body {
    /// The axis and its labels.
    const ROWS_BELOW: usize = 2;
    let axis = |[low, high]: Ends| {
        Axis::default()
            .bounds([low.0, high.0])
            .labels([line(QUIET, low.1), line(QUIET, high.1)])
            .style(QUIET)
    };
    // The widget cuts its labels at a third of its width, and with them their unit. So they stand apart.
    let [low, high] = up
        .clone()
        .map(|(_, label)| line(QUIET, label).right_aligned());
    let labels_width = Constraint::Length(cells(low.width().max(high.width())));
    let between = std::iter::repeat_n(blank(), rows.saturating_sub(ROWS_BELOW + 2));
    let labels = Vec::from_iter([blank(), high].into_iter().chain(between).chain([low]));
    let axes = [axis(across), axis(up.map(|(end, _)| (end, String::new())))];
    let chart = |Curve {
                     title,
                     points,
                     style,
                 }| {
        let [across, up] = axes.clone();
        let chart = Body::drawn(rows, move |area, frame| {
            let curve = Dataset::default()
                .data(&points)
                .marker(Marker::Braille)
                .graph_type(GraphType::Line);
            Chart::new(vec![curve.style(style)])
                .x_axis(across)
                .y_axis(up)
                .render(area, frame);
        });
        (Constraint::Fill(1), Body::from(title).then(chart))
    };
    Body::beside(
        [(labels_width, labels.into())]
            .into_iter()
            .chain(curves.map(chart)),
    )
}

/// Two rows of bars, each `step` columns from the last, between the labels of their ends.
pub fn histogram(counts: &[u32], step: usize, ends: [String; 2], style: Style) -> Body {
    const EIGHTHS: u64 = 16;
    let most = u64::from(counts.iter().copied().max().unwrap_or(0).max(1));
    // A bin with one round in it must still be seen.
    let height = |count: u32| (u64::from(count) * EIGHTHS).div_ceil(most);
    let gap = usize::from(step > 1);
    let bar = |count: &u32| {
        std::iter::repeat_n(height(*count), step - gap).chain(std::iter::repeat_n(0, gap))
    };
    let heights = Vec::from_iter(counts.iter().flat_map(bar));
    let length = Constraint::Length(cells(heights.len() - gap));
    let bars = Body::drawn(2, move |area, frame| {
        Sparkline::default()
            .data(&heights)
            .max(EIGHTHS)
            .style(style)
            .render(area, frame)
    });
    let label = |text: String| -> (Constraint, Body) {
        (
            Constraint::Length(cells(width(&text))),
            Vec::<Line>::from([blank(), line(QUIET, text)]).into(),
        )
    };
    let [low, high] = ends.map(label);
    Body::beside([low, (length, bars), high])
}
