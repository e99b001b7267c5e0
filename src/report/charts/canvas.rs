//! What all charts share: the sheet with its heading and footnote, the type and the colours.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::model::{clip, clip_middle, printable, width, wrap};

const WIDTH: i32 = 900;
/// About that of a phone.
const NARROW_WIDTH: i32 = 400;
pub const MARGIN: i32 = 24;
pub const INK: RGBColor = RGBColor(0x1f, 0x29, 0x37);
pub const MUTED: RGBColor = RGBColor(0x5b, 0x65, 0x73);
pub const GRID: RGBColor = RGBColor(0xe3, 0xe6, 0xea);
pub const FONT: &str = "Helvetica Neue, Helvetica, Arial, sans-serif";

/// Okabe and Ito's colours, which people with each kind of colour blindness can tell apart.
const COLOURS: [u32; 8] = [
    0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7, 0x56b4e9, 0xd55e00, 0x555555, 0xf0e442,
];

pub struct Palette(Vec<RGBColor>);

impl Palette {
    /// A suite's own colours, as `#rrggbb`, come first.
    pub fn new(own: &[String]) -> Self {
        let own: Vec<u32> = own
            .iter()
            .filter_map(|text| u32::from_str_radix(text.strip_prefix('#')?, 16).ok())
            .collect();
        let colours = own
            .iter()
            .chain(COLOURS.iter().filter(|colour| !own.contains(colour)));
        let bytes = colours.map(|colour| colour.to_be_bytes());
        Self(
            bytes
                .map(|[_, red, green, blue]| RGBColor(red, green, blue))
                .collect(),
        )
    }

    pub fn colour(&self, index: usize) -> RGBColor {
        self.0[index % self.0.len()]
    }
}

#[derive(Clone, Copy)]
pub struct Type {
    size: f64,
    colour: RGBColor,
    style: FontStyle,
    anchor: HPos,
    upright: bool,
}

pub const BODY: Type = Type {
    size: 12.0,
    colour: INK,
    style: FontStyle::Normal,
    anchor: HPos::Left,
    upright: true,
};
pub const STRONG: Type = Type {
    style: FontStyle::Bold,
    ..BODY
};
pub const SMALL: Type = Type {
    size: 11.0,
    colour: MUTED,
    ..BODY
};
const SUBTITLE: Type = Type {
    colour: MUTED,
    ..BODY
};
const TITLE: Type = Type {
    size: 18.0,
    ..STRONG
};

impl Type {
    pub fn centred(self) -> Self {
        Self {
            anchor: HPos::Center,
            ..self
        }
    }

    pub fn right(self) -> Self {
        Self {
            anchor: HPos::Right,
            ..self
        }
    }

    pub fn turned(self) -> Self {
        Self {
            upright: false,
            ..self.centred()
        }
    }

    /// The viewer chooses the font, so this allows for a wide one.
    fn column_width(self) -> f64 {
        self.size
            * if matches!(self.style, FontStyle::Bold) {
                0.66
            } else {
                0.58
            }
    }

    pub fn width(self, text: &str) -> i32 {
        (width(text).min(1000) as f64 * self.column_width()).ceil() as i32
    }

    fn columns(self, pixels: i32) -> usize {
        (f64::from(pixels) / self.column_width()) as usize
    }

    /// The text cut in its middle to fit, since like commands and paths tend to differ at their ends.
    pub fn fit(self, text: &str, pixels: i32) -> String {
        clip_middle(&printable(text), self.columns(pixels))
    }
}

/// The words around a chart.
#[derive(Clone, Default)]
pub struct Frame {
    pub title: String,
    pub subtitle: String,
    pub footnote: String,
    pub is_narrow: bool,
}

pub struct Canvas<'a>(DrawingArea<SVGBackend<'a>, Shift>);

impl Frame {
    pub fn new(title: String, subtitle: String, footnote: &str) -> Self {
        Self {
            title,
            subtitle,
            footnote: footnote.to_owned(),
            is_narrow: false,
        }
    }

    pub fn width(&self) -> i32 {
        if self.is_narrow { NARROW_WIDTH } else { WIDTH }
    }

    pub fn of_summary(title: String, subtitle: String) -> Self {
        let footnote = "From a summary, which holds no samples: medians of passing rows only, with no interval.";
        Self::new(title, subtitle, footnote)
    }

    /// The SVG of a chart. `draw` is told where its part begins, and has `height` pixels from there.
    pub fn render(
        &self,
        height: i32,
        draw: impl FnOnce(&Canvas, i32) -> Result<()>,
    ) -> Result<String> {
        let room = self.width() - 2 * MARGIN;
        let lines = |text: &str, style: Type| wrap(&clip(text, 400), style.columns(room));
        let (subtitle, footnote) = (
            lines(&self.subtitle, SUBTITLE),
            lines(&self.footnote, SMALL),
        );
        let top = 58 + 17 * subtitle.len() as i32;
        let total = top + height + 15 * footnote.len() as i32 + 20;
        let mut svg = String::new();
        {
            let canvas = Canvas(
                SVGBackend::with_string(&mut svg, (self.width() as u32, total as u32))
                    .into_drawing_area(),
            );
            canvas.0.fill(&WHITE)?;
            let title = if self.is_narrow {
                Type {
                    size: 13.0,
                    ..TITLE
                }
            } else {
                TITLE
            };
            canvas.text(&title.fit(&self.title, room + MARGIN), (MARGIN, 30), title)?;
            for (y, line) in (54..).step_by(17).zip(&subtitle) {
                canvas.text(line, (MARGIN, y), SUBTITLE)?;
            }
            draw(&canvas, top)?;
            for (y, line) in (top + height + 12..).step_by(15).zip(&footnote) {
                canvas.text(line, (MARGIN, y), SMALL)?;
            }
            canvas.0.present()?;
        }
        Ok(svg)
    }
}

type Point = (i32, i32);

impl Canvas<'_> {
    /// Text whose middle is at the height of the point.
    pub fn text(&self, text: &str, at: Point, style: Type) -> Result<()> {
        // plotters divides every size by this.
        const EM: f64 = 1.24;
        let font = FontDesc::new(FontFamily::Name(FONT), style.size * EM, style.style);
        let font = if style.upright {
            font
        } else {
            font.transform(FontTransform::Rotate270)
        };
        let style = font
            .color(&style.colour)
            .pos(Pos::new(style.anchor, VPos::Center));
        if !text.is_empty() {
            self.0.draw_text(&printable(text), &style, at)?;
        }
        Ok(())
    }

    pub fn line(&self, points: &[Point], colour: RGBColor, thickness: u32) -> Result<()> {
        Ok(self
            .0
            .draw(&PathElement::new(points, colour.stroke_width(thickness)))?)
    }

    pub fn block(&self, from: Point, to: Point, colour: RGBColor) -> Result<()> {
        Ok(self.0.draw(&Rectangle::new([from, to], colour.filled()))?)
    }

    pub fn dot(&self, at: Point, radius: i32, colour: RGBColor) -> Result<()> {
        Ok(self.0.draw(&Circle::new(at, radius, colour.filled()))?)
    }

    pub fn band(&self, outline: Vec<Point>, colour: RGBColor) -> Result<()> {
        Ok(self
            .0
            .draw(&Polygon::new(outline, colour.mix(0.18).filled()))?)
    }
}
