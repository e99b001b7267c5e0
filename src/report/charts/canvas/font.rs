//! How text is set in a chart, and how much room it takes.

use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{FontDesc, FontFamily, FontStyle, FontTransform, RGBColor, TextStyle};

use super::colours::{INK, MUTED};
use crate::model::{clip_middle, printable, width};

pub const FONT_FAMILY: &str = "Helvetica Neue, Helvetica, Arial, sans-serif";

/// The size, the colour, the weight and the alignment of a piece of text.
#[derive(Clone, Copy)]
pub struct Font {
    size: f64,
    colour: RGBColor,
    is_bold: bool,
    anchor: HPos,
    is_turned: bool,
}

pub const BODY: Font = Font {
    size: 12.0,
    colour: INK,
    is_bold: false,
    anchor: HPos::Left,
    is_turned: false,
};
pub const STRONG: Font = Font {
    is_bold: true,
    ..BODY
};
pub const SMALL: Font = Font {
    size: 11.0,
    colour: MUTED,
    ..BODY
};
pub const SUBTITLE: Font = Font {
    colour: MUTED,
    ..BODY
};
pub const TITLE: Font = Font {
    size: 18.0,
    ..STRONG
};
pub const NARROW_TITLE: Font = Font {
    size: 13.0,
    ..STRONG
};

impl Font {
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

    /// Centred, and read from the bottom to the top.
    pub fn turned(self) -> Self {
        Self {
            is_turned: true,
            ..self.centred()
        }
    }

    /// About how many pixels wide the text is.
    pub fn width(self, text: &str) -> i32 {
        // This is wider than any chart, and it keeps sums of widths from overflowing.
        const MOST_COLUMNS: usize = 1000;
        let columns = width(text).min(MOST_COLUMNS);
        (columns as f64 * self.column_width()).ceil() as i32
    }

    /// The width of the widest of the texts, or 0 if there are none.
    pub fn widest<'a>(self, texts: impl Iterator<Item = &'a String>) -> i32 {
        texts.map(|text| self.width(text)).max().unwrap_or(0)
    }

    /// The text cut in its middle to fit, since like commands and paths tend to differ at their ends.
    pub fn fit(self, text: &str, pixels: i32) -> String {
        clip_middle(&printable(text), self.columns(pixels))
    }

    /// How many characters have room in so many pixels.
    pub(super) fn columns(self, pixels: i32) -> usize {
        (f64::from(pixels) / self.column_width()) as usize
    }

    /// The viewer chooses the font, so this allows for a wide one.
    fn column_width(self) -> f64 {
        let share_of_size = if self.is_bold { 0.66 } else { 0.58 };
        self.size * share_of_size
    }

    /// The font as plotters takes it.
    pub(super) fn style(self) -> TextStyle<'static> {
        // plotters divides every size by this.
        const EM: f64 = 1.24;
        let weight = if self.is_bold {
            FontStyle::Bold
        } else {
            FontStyle::Normal
        };

        let mut font = FontDesc::new(FontFamily::Name(FONT_FAMILY), self.size * EM, weight);
        if self.is_turned {
            font = font.transform(FontTransform::Rotate270);
        }
        font.color(&self.colour)
            .pos(Pos::new(self.anchor, VPos::Center))
    }
}
