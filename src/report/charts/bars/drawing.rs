//! Draws a chart of bars where its layout says.

use anyhow::Result;
use plotters::style::RGBColor;

use super::content::{Axis, Bar, Cluster, Row};
use super::layout::{CAPTION_HEIGHT, GAP, Layout, Panel};
use crate::report::charts::canvas::{BODY, Canvas, Frame, GRID, INK, MARGIN, MUTED, SMALL, STRONG};

const AXIS_HEIGHT: i32 = 58;
const DOT_RADIUS: i32 = 4;
/// How far the ends of a whisker reach above and below it.
const WHISKER_REACH: i32 = 4;
/// How far above its bar the words of a stacked row stand.
const STACKED_WORDS_RISE: i32 = 16;

/// The SVG of one chart that has all these clusters.
pub fn render(frame: &Frame, axes: &[Axis], clusters: &[Cluster]) -> Result<String> {
    let layout = Layout::new(frame, axes, clusters);
    let height: i32 = clusters.iter().map(|cluster| layout.height(cluster)).sum();

    frame.render(height + AXIS_HEIGHT, |canvas, mut top| {
        let painter = Painter {
            canvas,
            layout: &layout,
        };
        for cluster in clusters {
            painter.cluster(cluster, top)?;
            top += layout.height(cluster);
        }
        for panel in &layout.panels {
            painter.tick_labels(panel, top)?;
            painter.axis_title(panel, top)?;
        }
        Ok(())
    })
}

/// Draws the parts of one chart.
struct Painter<'a, 'svg> {
    canvas: &'a Canvas<'svg>,
    layout: &'a Layout,
}

impl Painter<'_, '_> {
    fn cluster(&self, cluster: &Cluster, top: i32) -> Result<()> {
        let layout = self.layout;
        let rows_top = top + layout.caption_height(cluster);
        let bottom = top + layout.height(cluster);
        for panel in &layout.panels {
            self.grid(panel, rows_top, bottom)?;
        }

        let mut y = rows_top + layout.row_height * 3 / 4;
        let caption_y = if layout.has_captions_above() {
            top + CAPTION_HEIGHT / 2 + 2
        } else {
            y
        };
        let caption = STRONG.fit(&cluster.caption, layout.width - 2 * MARGIN);
        self.canvas.text(&caption, (MARGIN, caption_y), STRONG)?;

        for row in &cluster.rows {
            self.row(row, y)?;
            y += layout.row_height;
        }
        Ok(())
    }

    /// A faint line at each tick, and a darker one where the bars start.
    fn grid(&self, panel: &Panel, top: i32, bottom: i32) -> Result<()> {
        for (value, _) in &panel.scale.ticks {
            let x = panel.place(*value);
            self.canvas.line(&[(x, top), (x, bottom)], GRID, 1)?;
        }
        if let Some(origin) = panel.origin {
            let x = panel.place(origin);
            self.canvas.line(&[(x, top), (x, bottom)], MUTED, 1)?;
        }
        Ok(())
    }

    fn row(&self, row: &Row, y: i32) -> Result<()> {
        let layout = self.layout;
        for (panel, bar) in layout.panels.iter().zip(&row.bars) {
            if let Some(bar) = bar {
                self.bar(panel, bar, row.colour, y)?;
            }
        }

        let left = layout.panels[0].span.0;
        let right = layout.width - MARGIN;
        if layout.is_stacked {
            self.words_above_bar(row, left, right, y - STACKED_WORDS_RISE)?;
        } else {
            let label = BODY.fit(&row.label, layout.text_widths.label);
            self.canvas
                .text(&label, (left - GAP + 4, y), BODY.right())?;
        }

        let note_left = if row.has_first_bar() {
            right - layout.text_widths.note
        } else {
            left + 6
        };
        let note = SMALL.fit(&row.note, right - note_left);
        self.canvas.text(&note, (note_left, y), SMALL)
    }

    /// The label on the left, and the note on the right unless that takes the place of the bar.
    fn words_above_bar(&self, row: &Row, left: i32, right: i32, y: i32) -> Result<()> {
        let room = right - left;
        let note = if row.has_first_bar() {
            SMALL.fit(&row.note, room * 2 / 3)
        } else {
            String::new()
        };
        let label = BODY.fit(&row.label, room - SMALL.width(&note) - 4);

        self.canvas.text(&label, (left + 4, y), BODY)?;
        self.canvas.text(&note, (right, y), SMALL.right())
    }

    /// A bar or a dot, its whisker, and its text to the right of both.
    fn bar(&self, panel: &Panel, bar: &Bar, colour: RGBColor, y: i32) -> Result<()> {
        let x = panel.place(bar.estimate.value);
        let mut right_end = match panel.origin {
            Some(origin) => {
                let origin = panel.place(origin);
                self.block(x.min(origin), x.max(origin), colour, y)?;
                x.max(origin)
            }
            None => {
                // This line leads the eye from the label to the dot.
                self.canvas.line(&[(panel.span.0, y), (x, y)], GRID, 2)?;
                x + DOT_RADIUS + 1
            }
        };

        if let Some((low, high)) = bar.estimate.interval {
            let low = panel.place(low);
            let high = panel.place(high);
            if low < high {
                self.whisker(low, high, y)?;
                right_end = right_end.max(high);
            }
        }
        if panel.origin.is_none() {
            self.canvas.dot((x, y), DOT_RADIUS, colour)?;
        }
        self.canvas.text(&bar.text, (right_end + 6, y), BODY)
    }

    /// The body of a bar, which is at least one pixel wide.
    fn block(&self, left: i32, right: i32, colour: RGBColor, y: i32) -> Result<()> {
        let half_height = if self.layout.is_stacked {
            7
        } else {
            self.layout.row_height * 3 / 8
        };
        let top_left = (left, y - half_height);
        let bottom_right = (right.max(left + 1), y + half_height);
        self.canvas.block(top_left, bottom_right, colour)
    }

    fn whisker(&self, low: i32, high: i32, y: i32) -> Result<()> {
        let outline = [
            (low, y - WHISKER_REACH),
            (low, y + WHISKER_REACH),
            (low, y),
            (high, y),
            (high, y - WHISKER_REACH),
            (high, y + WHISKER_REACH),
        ];
        self.canvas.line(&outline, INK, 1)
    }

    /// Where the labels would touch, only every second or third tick gets its own.
    fn tick_labels(&self, panel: &Panel, top: i32) -> Result<()> {
        let ticks = &panel.scale.ticks;
        let places: Vec<i32> = ticks.iter().map(|(value, _)| panel.place(*value)).collect();

        let needed = SMALL.widest(ticks.iter().map(|(_, label)| label)) + 6;
        let distances = places.windows(2).map(|pair| pair[1] - pair[0]);
        let closest = distances.min().unwrap_or(needed);
        let step = (needed + closest - 1) / closest.max(1);

        for ((_, label), x) in ticks.iter().zip(places).step_by(step.max(1) as usize) {
            self.canvas.text(label, (x, top + 10), SMALL.centred())?;
        }
        Ok(())
    }

    /// What the axis measures, and under that which way is better.
    fn axis_title(&self, panel: &Panel, top: i32) -> Result<()> {
        let (start, end) = panel.span;
        let middle = (start + end) / 2;
        let room = if self.layout.panels.len() > 1 {
            end - start + 50
        } else {
            let to_nearer_edge = middle.min(self.layout.width - middle);
            2 * to_nearer_edge - MARGIN
        };

        let title = SMALL.fit(&panel.title, room);
        self.canvas
            .text(&title, (middle, top + 28), SMALL.centred())?;
        if let Some(better) = panel.better {
            let direction = format!("{better} is better");
            self.canvas
                .text(&direction, (middle, top + 42), SMALL.centred())?;
        }
        Ok(())
    }
}
