//! A chart of labelled rows: a bar for each, in one panel or in two side by side.

use anyhow::Result;
use plotters::style::RGBColor;

use super::canvas::{BODY, Canvas, Frame, GRID, INK, MARGIN, MUTED, SMALL, STRONG, Type};
use super::scale::Scale;
use crate::model::{Better, Estimate};

const GAP: i32 = 14;
const CAPTION_HEIGHT: i32 = 20;
const AXIS_HEIGHT: i32 = 58;
/// On a phone, the label and the note stand above the bar.
const STACKED_ROW_HEIGHT: i32 = 36;
/// A caption wider than this goes above its rows.
const WIDEST_CAPTION: i32 = 190;

#[derive(Clone)]
pub enum Axis {
    /// Of figures, which are drawn from 0.
    Amount {
        title: String,
        unit: String,
        better: Better,
    },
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
        vec![Some(Self {
            estimate: Estimate {
                value,
                interval: None,
            },
            text,
        })]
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
    better: Option<Better>,
    /// Where bars start. A logarithmic axis has no zero, so its values are dots.
    origin: Option<f64>,
    span: (i32, i32),
}

struct Layout {
    width: i32,
    is_stacked: bool,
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
    fn new(frame: &Frame, axes: &[Axis], clusters: &[Cluster]) -> Self {
        let rows = || clusters.iter().flat_map(|cluster| &cluster.rows);
        let is_narrow = axes.len() > 1;
        let caption = widest(STRONG, clusters.iter().map(|cluster| &cluster.caption));
        let label =
            widest(BODY, rows().map(|row| &row.label)).min(if is_narrow { 170 } else { 280 });
        let fits_beside =
            caption <= WIDEST_CAPTION && caption + label <= if is_narrow { 170 } else { 300 };
        let caption = if fits_beside { caption } else { 0 };
        let note = widest(
            SMALL,
            rows()
                .filter(|row| row.bars[0].is_some())
                .map(|row| &row.note),
        )
        .min(230);
        let (width, is_stacked) = (frame.width(), frame.is_narrow);
        let [caption, label, note] = if is_stacked {
            [0; 3]
        } else {
            [caption, label, note]
        };
        let left = MARGIN + spaced(caption) + spaced(label);
        let room = (width - MARGIN - spaced(note) - left) / axes.len() as i32;
        let panel = |(index, axis): (usize, &Axis)| {
            let bars = || rows().filter_map(move |row| row.bars[index].as_ref());
            let ends = bars()
                .flat_map(|bar| bar.estimate.interval)
                .flat_map(<[f64; 2]>::from);
            let values: Vec<f64> = bars().map(|bar| bar.estimate.value).chain(ends).collect();
            let (scale, title, origin) = match axis {
                Axis::Amount { title, unit, .. } => {
                    let scale = Scale::from_zero(&values, unit);
                    let origin = (!scale.logarithmic).then_some(0.0);
                    (scale, title, origin)
                }
                Axis::Change { title } => (Scale::of_change(&values), title, Some(1.0)),
            };
            let (start, figure) = (
                left + room * index as i32,
                widest(BODY, bars().map(|bar| &bar.text)).clamp(20, 120),
            );
            let better = if let Axis::Amount { better, .. } = axis {
                Some(*better)
            } else {
                None
            };
            Panel {
                title: scale.title(title),
                better,
                scale,
                origin,
                span: (start, start + room - figure - GAP),
            }
        };
        let row_height = match rows().count() {
            _ if is_stacked => STACKED_ROW_HEIGHT,
            17.. => 17,
            _ => 24,
        };
        Self {
            width,
            is_stacked,
            caption,
            label,
            note,
            row_height,
            panels: axes.iter().enumerate().map(panel).collect(),
        }
    }

    fn caption_height(&self, cluster: &Cluster) -> i32 {
        if self.caption == 0 && !cluster.caption.is_empty() {
            CAPTION_HEIGHT
        } else {
            0
        }
    }

    fn height(&self, cluster: &Cluster) -> i32 {
        self.caption_height(cluster)
            + self.row_height * cluster.rows.len() as i32
            + self.row_height / 2
    }

    fn draw_axis(&self, canvas: &Canvas, panel: &Panel, y: i32) -> Result<()> {
        let place = |(value, _): &(f64, String)| panel.scale.place(*value, panel.span);
        let ticks = &panel.scale.ticks;
        let needed = widest(SMALL, ticks.iter().map(|(_, label)| label)) + 6;
        let closest = ticks
            .windows(2)
            .map(|pair| place(&pair[1]) - place(&pair[0]))
            .min()
            .unwrap_or(needed);
        for tick in ticks
            .iter()
            .step_by(((needed + closest - 1) / closest.max(1)).max(1) as usize)
        {
            canvas.text(&tick.1, (place(tick), y + 10), SMALL.centred())?;
        }
        let (start, end) = panel.span;
        let middle = (start + end) / 2;
        let room = if self.panels.len() > 1 {
            end - start + 50
        } else {
            2 * middle.min(self.width - middle) - MARGIN
        };
        canvas.text(
            &SMALL.fit(&panel.title, room),
            (middle, y + 28),
            SMALL.centred(),
        )?;
        let direction = panel
            .better
            .map(|better| format!("{better} is better"))
            .unwrap_or_default();
        canvas.text(&direction, (middle, y + 42), SMALL.centred())
    }

    fn draw_bar(
        &self,
        canvas: &Canvas,
        panel: &Panel,
        bar: &Bar,
        colour: RGBColor,
        y: i32,
    ) -> Result<()> {
        let place = |value: f64| panel.scale.place(value, panel.span);
        let (x, half) = (
            place(bar.estimate.value),
            if self.is_stacked {
                7
            } else {
                self.row_height * 3 / 8
            },
        );
        let mut end = x;
        match panel.origin.map(place) {
            Some(origin) => {
                end = end.max(origin);
                canvas.block(
                    (x.min(origin), y - half),
                    (end.max(x.min(origin) + 1), y + half),
                    colour,
                )?;
            }
            None => {
                end += 5;
                canvas.line(&[(panel.span.0, y), (x, y)], GRID, 2)?;
            }
        }
        let whisker = bar
            .estimate
            .interval
            .map(|(low, high)| (place(low), place(high)));
        if let Some((low, high)) = whisker.filter(|(low, high)| low < high) {
            let outline = [
                (low, y - 4),
                (low, y + 4),
                (low, y),
                (high, y),
                (high, y - 4),
                (high, y + 4),
            ];
            canvas.line(&outline, INK, 1)?;
            end = end.max(high);
        }
        if panel.origin.is_none() {
            canvas.dot((x, y), 4, colour)?;
        }
        canvas.text(&bar.text, (end + 6, y), BODY)
    }

    fn draw_cluster(&self, canvas: &Canvas, cluster: &Cluster, top: i32) -> Result<()> {
        let (first, bottom) = (
            top + self.caption_height(cluster),
            top + self.height(cluster),
        );
        for panel in &self.panels {
            let marks = panel.scale.ticks.iter().map(|(value, _)| (*value, GRID));
            for (value, colour) in marks.chain(panel.origin.map(|origin| (origin, MUTED))) {
                let x = panel.scale.place(value, panel.span);
                canvas.line(&[(x, first), (x, bottom)], colour, 1)?;
            }
        }
        let middle =
            |index: usize| first + self.row_height * index as i32 + self.row_height * 3 / 4;
        let caption_at = if self.caption == 0 {
            top + CAPTION_HEIGHT / 2 + 2
        } else {
            middle(0)
        };
        canvas.text(
            &STRONG.fit(&cluster.caption, self.width - 2 * MARGIN),
            (MARGIN, caption_at),
            STRONG,
        )?;
        for (index, row) in cluster.rows.iter().enumerate() {
            let y = middle(index);
            for (panel, bar) in self.panels.iter().zip(&row.bars) {
                bar.iter()
                    .try_for_each(|bar| self.draw_bar(canvas, panel, bar, row.colour, y))?;
            }
            self.draw_words(canvas, row, y)?;
        }
        Ok(())
    }

    fn draw_words(&self, canvas: &Canvas, row: &Row, y: i32) -> Result<()> {
        let (left, right) = (self.panels[0].span.0, self.width - MARGIN);
        let has_bar = row.bars[0].is_some();
        if !self.is_stacked {
            canvas.text(
                &BODY.fit(&row.label, self.label),
                (left - GAP + 4, y),
                BODY.right(),
            )?;
        } else {
            let note = SMALL.fit(if has_bar { &row.note } else { "" }, (right - left) * 2 / 3);
            canvas.text(
                &BODY.fit(&row.label, right - left - SMALL.width(&note) - 4),
                (left + 4, y - 16),
                BODY,
            )?;
            canvas.text(&note, (right, y - 16), SMALL.right())?;
        }
        let start = if has_bar { right - self.note } else { left + 6 };
        canvas.text(&SMALL.fit(&row.note, right - start), (start, y), SMALL)
    }
}

pub fn render(frame: &Frame, axes: &[Axis], clusters: &[Cluster]) -> Result<String> {
    let layout = Layout::new(frame, axes, clusters);
    let height: i32 = clusters.iter().map(|cluster| layout.height(cluster)).sum();
    frame.render(height + AXIS_HEIGHT, |canvas, mut y| {
        for cluster in clusters {
            layout.draw_cluster(canvas, cluster, y)?;
            y += layout.height(cluster);
        }
        layout
            .panels
            .iter()
            .try_for_each(|panel| layout.draw_axis(canvas, panel, y))
    })
}

/// Splits clusters into charts that each fit a printed page, as even in size as can be.
pub fn pages(clusters: Vec<Cluster>) -> Vec<Vec<Cluster>> {
    const MOST_LINES: usize = 56;
    let pieces = clusters.iter().flat_map(|cluster| {
        let piece = |rows: &[Row]| Cluster {
            caption: cluster.caption.clone(),
            rows: rows.to_vec(),
        };
        cluster.rows.chunks(MOST_LINES - 2).map(piece)
    });
    let lines = |cluster: &Cluster| cluster.rows.len() + 1;
    let total: usize = clusters.iter().map(lines).sum();
    let even = total.div_ceil(total.div_ceil(MOST_LINES).max(1));
    let (mut pages, mut used) = (Vec::<Vec<Cluster>>::new(), 0);
    for piece in pieces {
        let needed = lines(&piece);
        match pages
            .last_mut()
            .filter(|_| used < even && used + needed <= MOST_LINES)
        {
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
