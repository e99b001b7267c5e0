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

/// One character for one, so that no column moves.
const GLYPHS: &str = "▁▂▃▄▅▆▇█░─━│┃└├┤●○◐✓✗×–·…▸←↑↓→µ∞≤";
const ASCII: &str = "_.,:=+*#.-=|!+[]*o%+xx--~><^v>u?<";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Look {
    pub ascii: bool,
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

impl Look {
    /// The text with ASCII in place of benchgate's own glyphs, if that was asked for.
    pub fn apply(self, text: &str) -> String {
        let stand_in = |character: char| match self.ascii && !character.is_ascii() {
            true if BRAILLE.contains(&character) => '*',
            true => GLYPHS
                .chars()
                .zip(ASCII.chars())
                .find(|pair| pair.0 == character)
                .map_or(character, |pair| pair.1),
            false => character,
        };
        text.chars().map(stand_in).collect()
    }

    pub(super) fn finish(self, frame: &mut Buffer) {
        let colourless =
            self.colourless || std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        for cell in &mut frame.content {
            if colourless {
                (cell.fg, cell.bg) = (Color::Reset, Color::Reset);
            }
            if self.ascii && !cell.symbol().is_ascii() {
                cell.set_symbol(&self.apply(cell.symbol()));
            }
        }
    }
}
