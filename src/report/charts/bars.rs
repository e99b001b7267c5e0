//! A chart of labelled rows: a bar for each, in one panel or in two side by side.

use anyhow::Result;
use plotters::style::RGBColor;

use super::canvas::{BODY, Canvas, Frame, GRID, INK, MARGIN, MUTED, SMALL, STRONG, Type, WIDTH};
use super::scale::Scale;
use crate::model::Estimate;

const GAP: i32 = 14;
const CAPTION_HEIGHT: i32 = 20;
const AXIS_HEIGHT: i32 = 46;
/// A caption wider than this goes above its rows.
const WIDEST_CAPTION: i32 = 190;

#[derive(Clone)]
pub enum Axis {
    /// Of figures, which are drawn from 0.
    Amount { title: String, unit: String },
    /// Of quotients, which are drawn from 1.
    Change { title: String },
}

#[derive(Clone)]
pub struct Bar {
    pub estimate: Estimate,
    pub text: String,
}

impl Bar {
    /// The bars of a row that has one, without an interval.
    pub fn alone(value: f64, text: String) -> Vec<Option<Self>> {
        vec![Some(Self { estimate: Estimate { value, interval: None }, text })]
    }
}

#[derive(Clone)]
pub struct Row {
    pub label: String,
    pub colour: RGBColor,
    /// One for each axis. A row without a first bar shows its note in that place.
    pub bars: Vec<Option<Bar>>,
    pub note: String,
}

#[derive(Clone)]
pub struct Cluster {
    pub caption: String,
    pub rows: Vec<Row>,
}

struct Panel {
    scale: Scale,
    title: String,
    /// Where bars start. A logarithmic axis has no zero, so its values are dots.
    origin: Option<f64>,
    span: (i32, i32),
}

struct Layout {
    /// 0 when the captions go above their rows.
    caption: i32,
    label: i32,
    note: i32,
    row_height: i32,
    panels: Vec<Panel>,
}

fn widest<'a>(style: Type, texts: impl Iterator<Item = &'a String>) -> i32 {
    texts.map(|text| style.width(text)).max().unwrap_or(0)
}

fn spaced(width: i32) -> i32 {
    if width > 0 { width + GAP } else { 0 }
}

impl Layout {
    fn new(axes: &[Axis], clusters: &[Cluster]) -> Self {
        let rows = || clusters.iter().flat_map(|cluster| &cluster.rows);
        let is_narrow = axes.len() > 1;
        let caption = widest(STRONG, clusters.iter().map(|cluster| &cluster.caption));
        let label = widest(BODY, rows().map(|row| &row.label)).min(if is_narrow { 170 } else { 280 });
        let fits_beside = caption <= WIDEST_CAPTION && caption + label <= if is_narrow { 170 } else { 300 };
        let caption = if fits_beside { caption } else { 0 };
        let note = widest(SMALL, rows().filter(|row| row.bars[0].is_some()).map(|row| &row.note)).min(210);
        let left = MARGIN + spaced(caption) + spaced(label);
        let room = (WIDTH - MARGIN - spaced(note) - left) / axes.len() as i32;
        let panel = |(index, axis): (usize, &Axis)| {
            let bars = || rows().filter_map(move |row| row.bars[index].as_ref());
            let ends = bars().flat_map(|bar| bar.estimate.interval).flat_map(<[f64; 2]>::from);
            let values: Vec<f64> = bars().map(|bar| bar.estimate.value).chain(ends).collect();
            let (scale, title, origin) = match axis {
                Axis::Amount { title, unit } => {
                    let scale = Scale::from_zero(&values, unit);
                    let origin = (!scale.logarithmic).then_some(0.0);
                    (scale, title, origin)
                }
                Axis::Change { title } => (Scale::of_change(&values), title, Some(1.0)),
            };
            let (start, figure) =
                (left + room * index as i32, widest(BODY, bars().map(|bar| &bar.text)).clamp(20, 120));
            Panel { title: scale.title(title), scale, origin, span: (start, start + room - figure - GAP) }
        };
        let row_height = if rows().count() > 16 { 17 } else { 24 };
        Self { caption, label, note, row_height, panels: axes.iter().enumerate().map(panel).collect() }
    }

    fn caption_height(&self, cluster: &Cluster) -> i32 {
        if self.caption == 0 && !cluster.caption.is_empty() { CAPTION_HEIGHT } else { 0 }
    }

    fn height(&self, cluster: &Cluster) -> i32 {
        self.caption_height(cluster) + self.row_height * cluster.rows.len() as i32 + self.row_height / 2
    }

    fn draw_axis(&self, canvas: &Canvas, panel: &Panel, y: i32) -> Result<()> {
        let place = |(value, _): &(f64, String)| panel.scale.place(*value, panel.span);
        let ticks = &panel.scale.ticks;
        let needed = widest(SMALL, ticks.iter().map(|(_, label)| label)) + 6;
        let is_crowded = ticks.windows(2).any(|pair| place(&pair[1]) - place(&pair[0]) < needed);
        for tick in ticks.iter().step_by(if is_crowded { 2 } else { 1 }) {
            canvas.text(&tick.1, (place(tick), y + 10), SMALL.centred())?;
        }
        let (start, end) = panel.span;
        let room = if self.panels.len() > 1 { end - start + 70 } else { 2 * (WIDTH - (start + end) / 2) - MARGIN };
        canvas.text(&SMALL.fit(&panel.title, room), ((start + end) / 2, y + 28), SMALL.centred())
    }

    fn draw_bar(&self, canvas: &Canvas, panel: &Panel, bar: &Bar, colour: RGBColor, y: i32) -> Result<()> {
        let place = |value: f64| panel.scale.place(value, panel.span);
        let (x, half) = (place(bar.estimate.value), self.row_height * 3 / 8);
        let mut end = x;
        match panel.origin.map(place) {
            Some(origin) => {
                end = end.max(origin);
                canvas.block((x.min(origin), y - half), (end.max(x.min(origin) + 1), y + half), colour)?;
            }
            None => {
                end += 5;
                canvas.line(&[(panel.span.0, y), (x, y)], GRID, 2)?;
            }
        }
        let whisker = bar.estimate.interval.map(|(low, high)| (place(low), place(high)));
        if let Some((low, high)) = whisker.filter(|(low, high)| low < high) {
            let outline = [(low, y - 4), (low, y + 4), (low, y), (high, y), (high, y - 4), (high, y + 4)];
            canvas.line(&outline, INK, 1)?;
            end = end.max(high);
        }
        if panel.origin.is_none() {
            canvas.dot((x, y), 4, colour)?;
        }
        canvas.text(&bar.text, (end + 6, y), BODY)
    }

    fn draw_cluster(&self, canvas: &Canvas, cluster: &Cluster, top: i32) -> Result<()> {
        let (first, bottom) = (top + self.caption_height(cluster), top + self.height(cluster));
        for panel in &self.panels {
            let marks = panel.scale.ticks.iter().map(|(value, _)| (*value, GRID));
            for (value, colour) in marks.chain(panel.origin.map(|origin| (origin, MUTED))) {
                let x = panel.scale.place(value, panel.span);
                canvas.line(&[(x, first), (x, bottom)], colour, 1)?;
            }
        }
        let middle = |index: usize| first + self.row_height * index as i32 + self.row_height * 3 / 4;
        let caption_at = if self.caption == 0 { top + CAPTION_HEIGHT / 2 + 2 } else { middle(0) };
        canvas.text(&STRONG.fit(&cluster.caption, WIDTH - 2 * MARGIN), (MARGIN, caption_at), STRONG)?;
        let left = self.panels[0].span.0;
        for (index, row) in cluster.rows.iter().enumerate() {
            let y = middle(index);
            canvas.text(&BODY.fit(&row.label, self.label), (left - GAP + 4, y), BODY.right())?;
            for (panel, bar) in self.panels.iter().zip(&row.bars) {
                bar.iter().try_for_each(|bar| self.draw_bar(canvas, panel, bar, row.colour, y))?;
            }
            let start = if row.bars[0].is_some() { WIDTH - MARGIN - self.note } else { left + 6 };
            canvas.text(&SMALL.fit(&row.note, WIDTH - MARGIN - start), (start, y), SMALL)?;
        }
        Ok(())
    }
}

pub fn render(frame: &Frame, axes: &[Axis], clusters: &[Cluster]) -> Result<String> {
    let layout = Layout::new(axes, clusters);
    let height: i32 = clusters.iter().map(|cluster| layout.height(cluster)).sum();
    frame.render(height + AXIS_HEIGHT, |canvas, mut y| {
        for cluster in clusters {
            layout.draw_cluster(canvas, cluster, y)?;
            y += layout.height(cluster);
        }
        layout.panels.iter().try_for_each(|panel| layout.draw_axis(canvas, panel, y))
    })
}

/// Splits clusters into charts that each fit a printed page, as even in size as can be.
pub fn pages(clusters: Vec<Cluster>) -> Vec<Vec<Cluster>> {
    const MOST_LINES: usize = 56;
    let pieces = clusters.iter().flat_map(|cluster| {
        let piece = |rows: &[Row]| Cluster { caption: cluster.caption.clone(), rows: rows.to_vec() };
        cluster.rows.chunks(MOST_LINES - 2).map(piece)
    });
    let lines = |cluster: &Cluster| cluster.rows.len() + 1;
    let total: usize = clusters.iter().map(lines).sum();
    let even = total.div_ceil(total.div_ceil(MOST_LINES).max(1));
    let (mut pages, mut used) = (Vec::<Vec<Cluster>>::new(), 0);
    for piece in pieces {
        let needed = lines(&piece);
        match pages.last_mut().filter(|_| used < even && used + needed <= MOST_LINES) {
            Some(page) => page.push(piece),
            None => {
                pages.push(vec![piece]);
                used = 0;
            }
        }
        used += needed;
    }
    pages
}
