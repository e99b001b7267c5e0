//! What all charts are drawn on: a sheet with a heading and a footnote, and the shapes that go on it.

mod colours;
mod font;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;

pub use self::colours::{GRID, INK, MUTED, Palette};
pub use self::font::{BODY, FONT_FAMILY, Font, SMALL, STRONG};
use self::font::{NARROW_TITLE, SUBTITLE, TITLE};
use crate::model::{clip, printable, wrap};

const WIDTH: i32 = 900;
/// The width of a chart for a phone.
const NARROW_WIDTH: i32 = 400;
/// The space to the left and to the right of everything.
pub const MARGIN: i32 = 24;

const TITLE_Y: i32 = 30;
const SUBTITLE_Y: i32 = 54;
const SUBTITLE_LINE_HEIGHT: i32 = 17;
const FOOTNOTE_LINE_HEIGHT: i32 = 15;
/// A subtitle or a footnote is cut to this many characters.
const LONGEST_TEXT: usize = 400;

/// A place on the canvas, in pixels from its left and from its top.
pub type Pixel = (i32, i32);

/// The words around a chart, and whether it is drawn for a phone.
#[derive(Clone, Default)]
pub struct Frame {
    pub title: String,
    pub subtitle: String,
    pub footnote: String,
    pub is_narrow: bool,
}

impl Frame {
    pub fn new(title: String, subtitle: String, footnote: &str) -> Self {
        Self {
            title,
            subtitle,
            footnote: footnote.to_owned(),
            is_narrow: false,
        }
    }

    /// The frame of a chart that is made from a summary CSV.
    pub fn of_summary(title: String, subtitle: String) -> Self {
        let footnote = "From a summary, which holds no samples: medians of passing rows only, with no interval.";
        Self::new(title, subtitle, footnote)
    }

    pub fn width(&self) -> i32 {
        if self.is_narrow { NARROW_WIDTH } else { WIDTH }
    }

    /// The SVG of a chart. `draw` is told where its part begins, and has `height` pixels from there.
    pub fn render(
        &self,
        height: i32,
        draw: impl FnOnce(&Canvas, i32) -> Result<()>,
    ) -> Result<String> {
        let subtitle = self.wrapped(&self.subtitle, SUBTITLE);
        let footnote = self.wrapped(&self.footnote, SMALL);
        let top = SUBTITLE_Y + SUBTITLE_LINE_HEIGHT * subtitle.len() as i32 + 4;
        let footnote_y = top + height + 12;
        let whole_height = footnote_y + FOOTNOTE_LINE_HEIGHT * footnote.len() as i32 + 8;

        svg_of(self.width(), whole_height, |canvas| {
            self.draw_title(canvas)?;
            canvas.paragraph(&subtitle, SUBTITLE_Y, SUBTITLE_LINE_HEIGHT, SUBTITLE)?;
            draw(canvas, top)?;
            canvas.paragraph(&footnote, footnote_y, FOOTNOTE_LINE_HEIGHT, SMALL)
        })
    }

    fn wrapped(&self, text: &str, font: Font) -> Vec<String> {
        let room = self.width() - 2 * MARGIN;
        wrap(&clip(text, LONGEST_TEXT), font.columns(room))
    }

    /// A title has only one line, so it may run into the right margin.
    fn draw_title(&self, canvas: &Canvas) -> Result<()> {
        let font = if self.is_narrow { NARROW_TITLE } else { TITLE };
        let title = font.fit(&self.title, self.width() - MARGIN);
        canvas.text(&title, (MARGIN, TITLE_Y), font)
    }
}

/// The SVG of all that `draw` puts on a white sheet of this size.
fn svg_of(width: i32, height: i32, draw: impl FnOnce(&Canvas) -> Result<()>) -> Result<String> {
    let mut svg = String::new();
    let backend = SVGBackend::with_string(&mut svg, (width as u32, height as u32));
    let canvas = Canvas(backend.into_drawing_area());

    canvas.0.fill(&WHITE)?;
    draw(&canvas)?;
    canvas.0.present()?;

    drop(canvas);
    Ok(svg)
}

/// The sheet of one chart while it is drawn. What is drawn later lies on top.
pub struct Canvas<'a>(DrawingArea<SVGBackend<'a>, Shift>);

impl Canvas<'_> {
    /// Draws text whose middle is at the height of the pixel.
    pub fn text(&self, text: &str, at: Pixel, font: Font) -> Result<()> {
        if !text.is_empty() {
            self.0.draw_text(&printable(text), &font.style(), at)?;
        }
        Ok(())
    }

    fn paragraph(&self, lines: &[String], mut y: i32, line_height: i32, font: Font) -> Result<()> {
        for line in lines {
            self.text(line, (MARGIN, y), font)?;
            y += line_height;
        }
        Ok(())
    }

    pub fn line(&self, path: &[Pixel], colour: RGBColor, thickness: u32) -> Result<()> {
        let line = PathElement::new(path, colour.stroke_width(thickness));
        Ok(self.0.draw(&line)?)
    }

    /// Fills the rectangle between two corners.
    pub fn block(&self, from: Pixel, to: Pixel, colour: RGBColor) -> Result<()> {
        let block = Rectangle::new([from, to], colour.filled());
        Ok(self.0.draw(&block)?)
    }

    pub fn dot(&self, at: Pixel, radius: i32, colour: RGBColor) -> Result<()> {
        let dot = Circle::new(at, radius, colour.filled());
        Ok(self.0.draw(&dot)?)
    }

    /// Shades an area so lightly that what lies under it still shows.
    pub fn band(&self, outline: Vec<Pixel>, colour: RGBColor) -> Result<()> {
        const OPACITY: f64 = 0.18;
        let band = Polygon::new(outline, colour.mix(OPACITY).filled());
        Ok(self.0.draw(&band)?)
    }
}
