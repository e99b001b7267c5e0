//! The theme: which styles carry which tone, and what stands for each glyph in ASCII.

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Style};

use crate::display::Tone;

// Text has no background, so that light themes work.
pub const ACCENT: Style = Style::new().cyan();
pub const STRONG: Style = Style::new().bold();
pub const FOCUS: Style = Style::new().cyan().bold();
pub const QUIET: Style = Style::new().dim();
pub const PLAIN: Style = Style::new();

/// The charts' colours, as near as a terminal has them. They read on both a dark and a light background.
const SERIES: [u8; 8] = [32, 172, 36, 175, 74, 166, 244, 142];
const BRAILLE: std::ops::RangeInclusive<char> = '\u{2801}'..='\u{28ff}';

/// Each of these has its stand-in at the same place in [`ASCII`]. It is one character, so that no column moves.
const GLYPHS: &str = "▁▂▃▄▅▆▇█░─━│┃└├┤●○◐✓✗×–·…▸←↑↓→µ∞≤";
const ASCII: &str = "_.,:=+*#.-=|!+[]*o%+xx--~><^v>u?<";

/// What a terminal or a reader has to do without.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Look {
    /// Glyphs are replaced by ASCII.
    pub ascii: bool,
    /// Nothing has a colour. `NO_COLOR` asks for the same.
    pub colourless: bool,
}

pub fn style_of(tone: Tone) -> Style {
    match tone {
        Tone::Plain => PLAIN,
        Tone::Quiet => QUIET,
        Tone::Good => Style::new().green(),
        Tone::Caution => Style::new().yellow(),
        Tone::Bad => Style::new().red(),
        Tone::Strong => STRONG,
        Tone::Focus => FOCUS,
        Tone::Series(position) => Style::new().fg(Color::Indexed(SERIES[position % SERIES.len()])),
    }
}

/// The ASCII for one of benchgate's own glyphs. Any other character stays.
fn stand_in(character: char) -> char {
    if character.is_ascii() {
        return character;
    }
    if BRAILLE.contains(&character) {
        return '*';
    }

    let mut pairs = GLYPHS.chars().zip(ASCII.chars());
    match pairs.find(|(glyph, _)| *glyph == character) {
        Some((_, ascii)) => ascii,
        None => character,
    }
}

impl Look {
    /// The text with ASCII in place of benchgate's own glyphs, if that was asked for.
    pub fn apply(self, text: &str) -> String {
        if !self.ascii {
            return text.to_owned();
        }
        text.chars().map(stand_in).collect()
    }

    /// Takes out of a finished frame what the look does without.
    pub(super) fn finish(self, frame: &mut Buffer) {
        let has_no_color = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        let is_colourless = self.colourless || has_no_color;

        for cell in &mut frame.content {
            if is_colourless {
                cell.fg = Color::Reset;
                cell.bg = Color::Reset;
            }
            if self.ascii && !cell.symbol().is_ascii() {
                cell.set_symbol(&self.apply(cell.symbol()));
            }
        }
    }
}
