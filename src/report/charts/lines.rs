//! A chart of small plots, each with a line for every tool.

use anyhow::Result;
use plotters::style::RGBColor;

use super::canvas::{Canvas, Frame, GRID, MARGIN, MUTED, SMALL, STRONG};
use super::scale::Scale;

pub const MOST_PLOTS: usize = 8;
/// As many as the palette can tell apart.
pub const MOST_LINES: usize = 8;
const MOST_DOTS: usize = 40;
const GAP: i32 = 28;
const LEGEND_HEIGHT: i32 = 16;

pub struct Point {
    pub x: f64,
    pub y: f64,
    /// What is shaded around it.
    pub range: Option<(f64, f64)>,
    /// What is written beside it.
    pub label: String,
}

pub struct Curve {
    pub label: String,
    pub colour: RGBColor,
    pub points: Vec<Point>,
}

pub struct Plot {
    pub caption: String,
    pub x_scale: Scale,
    pub x_title: String,
    pub y_title: String,
    pub unit: String,
    /// Which way is better.
    pub direction: String,
    pub lines: Vec<Curve>,
}

impl Plot {
    /// Each line's label, with its offset and its row in the legend.
    fn legend(&self, width: i32) -> Vec<(String, i32, i32)> {
        let (mut x, mut row) = (0, 0);
        let entry = |line: &Curve| {
            let label = SMALL.fit(&line.label, width - 30);
            let needed = SMALL.width(&label) + 30;
            if x > 0 && x + needed > width {
                (x, row) = (0, row + 1);
            }
            x += needed;
            (label, x - needed, row)
        };
        self.lines.iter().map(entry).collect()
    }

    fn head_height(&self, width: i32) -> i32 {
        let legend_rows = self.legend(width).last().map_or(0, |(.., row)| row + 1);
        30 + LEGEND_HEIGHT * legend_rows
    }

    fn draw_head(&self, canvas: &Canvas, (left, top): (i32, i32), width: i32) -> Result<()> {
        let direction = SMALL.fit(&self.direction, width / 2);
        canvas.text(
            &STRONG.fit(&self.caption, width - SMALL.width(&direction)),
            (left, top + 8),
            STRONG,
        )?;
        canvas.text(&direction, (left + width, top + 8), SMALL.right())?;
        let first = top + 26;
        for (line, (label, x, row)) in self.lines.iter().zip(self.legend(width)) {
            let y = first + LEGEND_HEIGHT * row;
            canvas.dot((left + x + 5, y), 5, line.colour)?;
            canvas.text(&label, (left + x + 15, y), SMALL)?;
        }
        Ok(())
    }

    fn draw_body(
        &self,
        canvas: &Canvas,
        (left, top): (i32, i32),
        (width, height): (i32, i32),
    ) -> Result<()> {
        let points = || self.lines.iter().flat_map(|line| &line.points);
        let ends = points()
            .flat_map(|point| point.range)
            .flat_map(<[f64; 2]>::from);
        let y_scale = Scale::around(
            &Vec::from_iter(points().map(|point| point.y).chain(ends)),
            &self.unit,
        );
        let labels = y_scale
            .ticks
            .iter()
            .map(|(_, label)| SMALL.width(label))
            .max()
            .unwrap_or(0)
            .clamp(44, 110);
        let (start, end, bottom) = (left + labels + 24, left + width, top + height);
        let (across, up) = ((start + 8, end - 16), (bottom, top));
        for (value, label) in &y_scale.ticks {
            let y = y_scale.place(*value, up);
            canvas.line(&[(start, y), (end, y)], GRID, 1)?;
            canvas.text(label, (start - 6, y), SMALL.right())?;
        }
        canvas.line(&[(start, bottom), (end, bottom)], MUTED, 1)?;
        let mut free_from = i32::MIN;
        for (value, label) in &self.x_scale.ticks {
            let (x, half) = (self.x_scale.place(*value, across), SMALL.width(label) / 2);
            canvas.line(&[(x, bottom), (x, bottom + 4)], MUTED, 1)?;
            if x - half >= free_from {
                canvas.text(label, (x, bottom + 13), SMALL.centred())?;
                free_from = x + half + 4;
            }
        }
        let x_title = SMALL.fit(&self.x_scale.title(&self.x_title), end - start);
        canvas.text(&x_title, ((start + end) / 2, bottom + 29), SMALL.centred())?;
        let y_title = SMALL.fit(&y_scale.title(&self.y_title), height + 50);
        canvas.text(&y_title, (left + 5, top + height / 2 + 8), SMALL.turned())?;
        let place = |x: f64, y: f64| (self.x_scale.place(x, across), y_scale.place(y, up));
        for line in &self.lines {
            let ranges = || {
                line.points
                    .iter()
                    .filter_map(|point| Some((point.x, point.range?)))
            };
            let lows = ranges().map(|(x, (low, _))| place(x, low));
            let outline: Vec<_> = lows
                .chain(ranges().rev().map(|(x, (_, high))| place(x, high)))
                .collect();
            if !outline.is_empty() {
                canvas.band(outline, line.colour)?;
            }
        }
        for line in &self.lines {
            let path: Vec<_> = line
                .points
                .iter()
                .map(|point| place(point.x, point.y))
                .collect();
            canvas.line(&path, line.colour, 2)?;
            if path.len() <= MOST_DOTS {
                path.iter()
                    .try_for_each(|point| canvas.dot(*point, 3, line.colour))?;
            }
            for (point, (x, y)) in line.points.iter().zip(path) {
                canvas.text(&SMALL.fit(&point.label, 90), (x + 5, y - 8), SMALL)?;
            }
        }
        Ok(())
    }
}

pub fn render(frame: &Frame, plots: &[Plot]) -> Result<String> {
    const FOOT_HEIGHT: i32 = 50;
    let (columns, height) = match plots.len() {
        1 => (1, 280),
        _ if frame.is_narrow => (1, 150),
        _ => (2, 170),
    };
    let width = (frame.width() - 2 * MARGIN + GAP) / columns - GAP;
    let rows = || plots.chunks(columns as usize);
    let head_height = |row: &[Plot]| {
        row.iter()
            .map(|plot| plot.head_height(width))
            .max()
            .unwrap_or(0)
    };
    frame.render(
        rows()
            .map(|row| head_height(row) + height + FOOT_HEIGHT)
            .sum(),
        |canvas, mut top| {
            for row in rows() {
                for (left, plot) in (MARGIN..).step_by((width + GAP) as usize).zip(row) {
                    plot.draw_head(canvas, (left, top), width)?;
                    plot.draw_body(canvas, (left, top + head_height(row)), (width, height))?;
                }
                top += head_height(row) + height + FOOT_HEIGHT;
            }
            Ok(())
        },
    )
}
