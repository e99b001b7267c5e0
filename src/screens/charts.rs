//! Gauges and charts.

use std::iter::repeat_n;

use ratatui::layout::Constraint;
use ratatui::style::Style;
use ratatui::symbols::Marker;
use ratatui::widgets::{Axis, Chart, Dataset, Gauge, GraphType, LineGauge, Sparkline, Widget};

use super::body::{Body, exactly};
use super::lines::{Line, blank, line, span};
use super::look::{ACCENT, PLAIN, QUIET};
use crate::model::width;

/// The rows of a line chart that its lower axis and the labels of that take.
const AXIS_ROWS: usize = 2;
const HISTOGRAM_ROWS: usize = 2;
/// A row can draw a bar in eighths of its height.
const HISTOGRAM_STEPS: u64 = 8 * HISTOGRAM_ROWS as u64;

/// The range of one axis of a chart.
pub struct Scale {
    /// Its low end and its high end.
    pub bounds: [f64; 2],
    /// What is written at each of those.
    pub labels: [String; 2],
}

/// The line of one chart, with the title above it.
pub struct Curve {
    pub title: Line,
    pub points: Vec<(f64, f64)>,
    pub style: Style,
}

/// The widgets panic on a share that is not between 0 and 1.
fn within_bounds(share: f64) -> f64 {
    if share.is_nan() {
        return 0.0;
    }
    share.clamp(0.0, 1.0)
}

/// A gauge that fills a whole line, with its label in the middle.
pub fn progress(share: f64, label: String) -> Body {
    Body::drawn(1, move |area, frame| {
        line(PLAIN, "░".repeat(area.width.into())).render(area, frame);
        Gauge::default()
            .ratio(within_bounds(share))
            .label(span(PLAIN, label))
            .gauge_style(ACCENT)
            .render(area, frame);
    })
}

/// A gauge without a label, made of one symbol for what is done and another for what is ahead.
pub fn track(share: f64, done: &'static str, ahead: &'static str) -> Body {
    Body::drawn(1, move |mut area, frame| {
        // The widget leaves a gap after its label, which is empty here.
        if area.x > 0 {
            area.x -= 1;
            area.width += 1;
        }
        LineGauge::default()
            .ratio(within_bounds(share))
            .label("")
            .filled_symbol(done)
            .unfilled_symbol(ahead)
            .filled_style(ACCENT)
            .unfilled_style(QUIET)
            .render(area, frame);
    })
}

/// A chart for each curve, side by side and on the same scales.
pub fn line_charts(curves: Vec<Curve>, across: Scale, up: Scale, rows: usize) -> Body {
    // The widget cuts its labels at a third of its width, and with them their unit. So they stand apart.
    let mut panes = vec![upright_labels(up.labels, rows)];
    let up_axis = axis(up.bounds, [String::new(), String::new()]);
    let across_axis = axis(across.bounds, across.labels);

    for curve in curves {
        let chart = line_chart(curve, across_axis.clone(), up_axis.clone(), rows);
        panes.push((Constraint::Fill(1), chart));
    }
    Body::beside(panes)
}

fn axis(bounds: [f64; 2], labels: [String; 2]) -> Axis<'static> {
    Axis::default()
        .bounds(bounds)
        .labels(labels.map(|label| line(QUIET, label)))
        .style(QUIET)
}

/// The labels of the upright axis, level with the top and the bottom of charts that have a title.
fn upright_labels(labels: [String; 2], rows: usize) -> (Constraint, Body) {
    let [low, high] = labels.map(|label| line(QUIET, label).right_aligned());
    let columns = low.width().max(high.width());
    let rows_between = rows.saturating_sub(AXIS_ROWS + 2);

    let mut lines = vec![blank(), high];
    lines.extend(repeat_n(blank(), rows_between));
    lines.push(low);
    (exactly(columns), lines.into())
}

fn line_chart(curve: Curve, across: Axis<'static>, up: Axis<'static>, rows: usize) -> Body {
    let Curve {
        title,
        points,
        style,
    } = curve;
    let chart = Body::drawn(rows, move |area, frame| {
        let dataset = Dataset::default()
            .data(&points)
            .marker(Marker::Braille)
            .graph_type(GraphType::Line)
            .style(style);
        Chart::new(vec![dataset])
            .x_axis(across)
            .y_axis(up)
            .render(area, frame);
    });
    Body::from(title).then(chart)
}

/// A bar for each count, each `step` columns from the last, between the labels of the two ends.
pub fn histogram(counts: &[u32], step: usize, labels: [String; 2], style: Style) -> Body {
    let most = counts.iter().copied().max().unwrap_or(0).max(1);
    let gap = if step > 1 { 1 } else { 0 };

    let mut heights = Vec::new();
    for count in counts {
        // A bin with one round in it must still be seen.
        let height = (u64::from(*count) * HISTOGRAM_STEPS).div_ceil(u64::from(most));
        heights.extend(repeat_n(height, step - gap));
        heights.extend(repeat_n(0, gap));
    }

    let columns = heights.len() - gap;
    let bars = Body::drawn(HISTOGRAM_ROWS, move |area, frame| {
        Sparkline::default()
            .data(&heights)
            .max(HISTOGRAM_STEPS)
            .style(style)
            .render(area, frame);
    });
    let [low, high] = labels.map(histogram_label);
    Body::beside([low, (exactly(columns), bars), high])
}

fn histogram_label(text: String) -> (Constraint, Body) {
    let columns = width(&text);
    (exactly(columns), vec![blank(), line(QUIET, text)].into())
}
