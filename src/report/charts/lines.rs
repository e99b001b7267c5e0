//! A chart of small plots, each with a line for every tool.

use anyhow::Result;
use plotters::style::RGBColor;

use super::canvas::{Canvas, Frame, GRID, MARGIN, MUTED, Pixel, SMALL, STRONG};
use super::scale::Scale;

/// The most plots on one page.
pub const MOST_PLOTS: usize = 8;
/// The most lines in one plot, which is as many as the palette can tell apart.
pub const MOST_LINES: usize = 8;
/// A line with more points than this gets no dots.
const MOST_DOTS: usize = 40;

/// The space between two plots that stand side by side.
const GAP: i32 = 28;
const CAPTION_HEIGHT: i32 = 30;
const LEGEND_ROW_HEIGHT: i32 = 16;
/// The room of the dot before a label in the legend, and of the space after it.
const LEGEND_PADDING: i32 = 30;
/// The room under a plot, for the labels and the title of its axis.
const FOOT_HEIGHT: i32 = 50;
const WIDEST_POINT_LABEL: i32 = 90;

/// One point of a line, in the units of its plot.
pub struct Point {
    pub x: f64,
    pub y: f64,
    /// The values between which the line is shaded here.
    pub range: Option<(f64, f64)>,
    /// What is written beside it.
    pub label: String,
}

/// One line of a plot, with the label that it has in the legend.
pub struct Curve {
    pub label: String,
    pub colour: RGBColor,
    pub points: Vec<Point>,
}

/// Lines over one pair of axes. The upright axis is fitted to them when they are drawn.
pub struct Plot {
    pub caption: String,
    pub x_scale: Scale,
    pub x_title: String,
    pub y_title: String,
    /// The unit of the upright axis.
    pub unit: String,
    /// Which way is better, in words.
    pub direction: String,
    pub lines: Vec<Curve>,
}

/// The SVG of one chart that has all these plots, two in a row where there is room.
pub fn render(frame: &Frame, plots: &[Plot]) -> Result<String> {
    let grid = Grid::new(frame, plots.len());
    let rows = || plots.chunks(grid.plots_in_a_row);
    let height = rows().map(|row| grid.row_height(row)).sum();

    frame.render(height, |canvas, mut top| {
        for row in rows() {
            grid.draw_row(canvas, row, top)?;
            top += grid.row_height(row);
        }
        Ok(())
    })
}

/// How the plots of a chart are set out, and the size of each.
struct Grid {
    plots_in_a_row: usize,
    plot_width: i32,
    body_height: i32,
}

impl Grid {
    fn new(frame: &Frame, plots: usize) -> Self {
        let room = frame.width() - 2 * MARGIN;
        if plots > 1 && !frame.is_narrow {
            return Self {
                plots_in_a_row: 2,
                plot_width: (room - GAP) / 2,
                body_height: 170,
            };
        }
        Self {
            plots_in_a_row: 1,
            plot_width: room,
            body_height: if plots == 1 { 280 } else { 150 },
        }
    }

    /// The bodies of a row start at the same height, under the longest of its legends.
    fn head_height(&self, row: &[Plot]) -> i32 {
        let heights = row.iter().map(|plot| plot.head_height(self.plot_width));
        heights.max().unwrap_or(0)
    }

    fn row_height(&self, row: &[Plot]) -> i32 {
        self.head_height(row) + self.body_height + FOOT_HEIGHT
    }

    fn draw_row(&self, canvas: &Canvas, row: &[Plot], top: i32) -> Result<()> {
        let body_top = top + self.head_height(row);
        let mut left = MARGIN;
        for plot in row {
            plot.draw_head(canvas, (left, top), self.plot_width)?;
            Body::new(plot, (left, body_top), self.plot_width, self.body_height).draw(canvas)?;
            left += self.plot_width + GAP;
        }
        Ok(())
    }
}

/// The label of a line, and its place in the legend.
struct LegendEntry {
    label: String,
    colour: RGBColor,
    /// In pixels from the left of the plot.
    offset: i32,
    row: i32,
}

impl Plot {
    /// The entries follow each other as words do, and start a new row where they would pass the width.
    fn legend(&self, width: i32) -> Vec<LegendEntry> {
        let mut entries = Vec::new();
        let mut offset = 0;
        let mut row = 0;
        for line in &self.lines {
            let label = SMALL.fit(&line.label, width - LEGEND_PADDING);
            let needed = SMALL.width(&label) + LEGEND_PADDING;
            if offset > 0 && offset + needed > width {
                offset = 0;
                row += 1;
            }
            entries.push(LegendEntry {
                label,
                colour: line.colour,
                offset,
                row,
            });
            offset += needed;
        }
        entries
    }

    fn head_height(&self, width: i32) -> i32 {
        let legend_rows = match self.legend(width).last() {
            Some(last) => last.row + 1,
            None => 0,
        };
        CAPTION_HEIGHT + LEGEND_ROW_HEIGHT * legend_rows
    }

    /// Draws the caption, which way is better, and the legend.
    fn draw_head(&self, canvas: &Canvas, (left, top): Pixel, width: i32) -> Result<()> {
        let direction = SMALL.fit(&self.direction, width / 2);
        let caption = STRONG.fit(&self.caption, width - SMALL.width(&direction));
        canvas.text(&caption, (left, top + 8), STRONG)?;
        canvas.text(&direction, (left + width, top + 8), SMALL.right())?;

        for entry in self.legend(width) {
            let x = left + entry.offset;
            let y = top + 26 + LEGEND_ROW_HEIGHT * entry.row;
            canvas.dot((x + 5, y), 5, entry.colour)?;
            canvas.text(&entry.label, (x + 15, y), SMALL)?;
        }
        Ok(())
    }

    /// An upright axis that holds every point, with all that is shaded around it.
    fn y_scale(&self) -> Scale {
        let points = || self.lines.iter().flat_map(|line| &line.points);
        let mut values: Vec<f64> = points().map(|point| point.y).collect();
        for (low, high) in points().filter_map(|point| point.range) {
            values.extend([low, high]);
        }
        Scale::around(&values, &self.unit)
    }
}

/// The part of a plot that has its axes and its lines, with its edges in pixels.
struct Body<'a> {
    plot: &'a Plot,
    y_scale: Scale,
    /// Where the title of the upright axis stands. Its labels are between there and `left`.
    outer_left: i32,
    left: i32,
    right: i32,
    top: i32,
    bottom: i32,
}

impl<'a> Body<'a> {
    fn new(plot: &'a Plot, (outer_left, top): Pixel, width: i32, height: i32) -> Self {
        let y_scale = plot.y_scale();
        let labels = y_scale.ticks.iter().map(|(_, label)| label);
        let label_width = SMALL.widest(labels).clamp(44, 110);
        Self {
            plot,
            y_scale,
            outer_left,
            left: outer_left + label_width + 24,
            right: outer_left + width,
            top,
            bottom: top + height,
        }
    }

    fn draw(&self, canvas: &Canvas) -> Result<()> {
        self.draw_y_ticks(canvas)?;
        self.draw_x_axis(canvas)?;
        self.draw_titles(canvas)?;

        // All the shading comes first, so that none of it lies over a line.
        for line in &self.plot.lines {
            self.draw_shading(canvas, line)?;
        }
        for line in &self.plot.lines {
            self.draw_line(canvas, line)?;
        }
        Ok(())
    }

    /// The first and the last point keep a little distance from the edges.
    fn x_of(&self, value: f64) -> i32 {
        let span = (self.left + 8, self.right - 16);
        self.plot.x_scale.place(value, span)
    }

    fn y_of(&self, value: f64) -> i32 {
        self.y_scale.place(value, (self.bottom, self.top))
    }

    fn draw_y_ticks(&self, canvas: &Canvas) -> Result<()> {
        for (value, label) in &self.y_scale.ticks {
            let y = self.y_of(*value);
            canvas.line(&[(self.left, y), (self.right, y)], GRID, 1)?;
            canvas.text(label, (self.left - 6, y), SMALL.right())?;
        }
        Ok(())
    }

    /// A label that would touch the one before it is left out.
    fn draw_x_axis(&self, canvas: &Canvas) -> Result<()> {
        let y = self.bottom;
        canvas.line(&[(self.left, y), (self.right, y)], MUTED, 1)?;

        let mut free_from = i32::MIN;
        for (value, label) in &self.plot.x_scale.ticks {
            let x = self.x_of(*value);
            canvas.line(&[(x, y), (x, y + 4)], MUTED, 1)?;

            let half_width = SMALL.width(label) / 2;
            if x - half_width >= free_from {
                canvas.text(label, (x, y + 13), SMALL.centred())?;
                free_from = x + half_width + 4;
            }
        }
        Ok(())
    }

    fn draw_titles(&self, canvas: &Canvas) -> Result<()> {
        let x_title = self.plot.x_scale.title(&self.plot.x_title);
        let x_title = SMALL.fit(&x_title, self.right - self.left);
        let under_middle = ((self.left + self.right) / 2, self.bottom + 29);
        canvas.text(&x_title, under_middle, SMALL.centred())?;

        let height = self.bottom - self.top;
        let y_title = self.y_scale.title(&self.plot.y_title);
        let y_title = SMALL.fit(&y_title, height + 50);
        let beside_middle = (self.outer_left + 5, self.top + height / 2 + 8);
        canvas.text(&y_title, beside_middle, SMALL.turned())
    }

    fn draw_shading(&self, canvas: &Canvas, line: &Curve) -> Result<()> {
        let mut lower_edge = Vec::new();
        let mut upper_edge = Vec::new();
        for point in &line.points {
            if let Some((low, high)) = point.range {
                let x = self.x_of(point.x);
                lower_edge.push((x, self.y_of(low)));
                upper_edge.push((x, self.y_of(high)));
            }
        }
        if lower_edge.is_empty() {
            return Ok(());
        }

        // The outline goes out along the lower edge, and back along the upper one.
        upper_edge.reverse();
        canvas.band([lower_edge, upper_edge].concat(), line.colour)
    }

    fn draw_line(&self, canvas: &Canvas, line: &Curve) -> Result<()> {
        let path: Vec<Pixel> = line
            .points
            .iter()
            .map(|point| (self.x_of(point.x), self.y_of(point.y)))
            .collect();
        canvas.line(&path, line.colour, 2)?;

        if path.len() <= MOST_DOTS {
            for pixel in &path {
                canvas.dot(*pixel, 3, line.colour)?;
            }
        }
        for (point, (x, y)) in line.points.iter().zip(path) {
            let label = SMALL.fit(&point.label, WIDEST_POINT_LABEL);
            canvas.text(&label, (x + 5, y - 8), SMALL)?;
        }
        Ok(())
    }
}
