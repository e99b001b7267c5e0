//! A table whose columns have their widths. The dashboard draws it, and pipes and files get it as lines.

use super::tone::{Segments, Tone};
use crate::model::{clip, printable, width};

/// The spaces between two columns.
pub const GAP: usize = 2;
/// A bar is never a full block, which would run into the row above.
pub const TALLEST_BAR: u64 = 7;
/// The sign that follows the bars of a cell that has failed.
pub const FAILED_ROUND: &str = "×";
const BARS: [char; 8] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇'];

/// The width and the alignment of one column of a table.
#[derive(Clone, Copy)]
pub struct Column {
    pub width: usize,
    /// Figures are aligned to the right.
    pub has_figures: bool,
}

impl Column {
    pub fn of_words(width: usize) -> Self {
        Self {
            width,
            has_figures: false,
        }
    }

    pub fn of_figures(width: usize) -> Self {
        Self {
            width,
            has_figures: true,
        }
    }
}

/// What one row of a table has in one column.
#[derive(Clone)]
pub enum Entry {
    Words(Segments),
    /// The rounds of a cell, as a line of small bars.
    Rounds {
        tone: Tone,
        /// In eighths of a line. A round that was not measured has no height.
        heights: Vec<u64>,
        has_failed: bool,
    },
}

impl Default for Entry {
    fn default() -> Self {
        Self::Words(Segments::new())
    }
}

impl From<(Tone, String)> for Entry {
    fn from(segment: (Tone, String)) -> Self {
        Self::Words(vec![segment])
    }
}

impl Entry {
    pub fn new(tone: Tone, text: impl Into<String>) -> Self {
        (tone, text.into()).into()
    }

    pub fn width(&self) -> usize {
        match self {
            Self::Words(segments) => segments.iter().map(|(_, text)| width(text)).sum(),
            Self::Rounds {
                heights,
                has_failed,
                ..
            } => heights.len() + usize::from(*has_failed),
        }
    }

    /// The entry as safe text of at most so many columns.
    pub fn clipped(&self, mut room: usize) -> Segments {
        let mut segments = self.segments();
        for (_, text) in &mut segments {
            *text = clip(&printable(text), room);
            room = room.saturating_sub(width(text));
        }
        segments
    }

    fn segments(&self) -> Segments {
        match self {
            Self::Words(segments) => segments.clone(),
            Self::Rounds {
                tone,
                heights,
                has_failed,
            } => {
                let bars = heights.iter().copied().map(bar_of_height).collect();
                let mut segments = vec![(*tone, bars)];
                if *has_failed {
                    segments.push((Tone::Bad, FAILED_ROUND.to_owned()));
                }
                segments
            }
        }
    }
}

fn bar_of_height(height: u64) -> char {
    BARS[height.min(TALLEST_BAR) as usize]
}

/// Rows of entries, under columns whose widths are settled.
#[derive(Default)]
pub struct TextTable {
    pub columns: Vec<Column>,
    /// The last entry of a row has the room of any columns that are left.
    pub rows: Vec<Vec<Entry>>,
}

impl TextTable {
    /// The room of each entry of a row, in a table that is at most `room` wide.
    pub fn places(&self, row: &[Entry], mut room: usize) -> Vec<Column> {
        let is_full_row = row.len() == self.columns.len();

        let mut places = Vec::with_capacity(row.len());
        for (index, (entry, column)) in row.iter().zip(&self.columns).enumerate() {
            let is_last = index + 1 == row.len();
            let runs_on = is_last && !(is_full_row && column.has_figures);
            let place = if runs_on {
                Column::of_words(room)
            } else {
                Column {
                    width: column.width.min(room),
                    has_figures: column.has_figures,
                }
            };
            room = room.saturating_sub(place.width + GAP);

            // A figure is never cut, since it would read as another.
            if place.has_figures && entry.width() > place.width {
                places.push(Column::of_words(0));
            } else {
                places.push(place);
            }
        }
        places
    }

    /// One row as a line, with spaces between its entries and none after the last.
    pub fn line(&self, row: &[Entry], room: usize) -> Segments {
        let mut line = Segments::new();
        let mut spaces_owed = 0;
        for (entry, place) in row.iter().zip(self.places(row, room)) {
            let entry_width = entry.width();
            if entry_width == 0 || place.width == 0 {
                spaces_owed += place.width + GAP;
                continue;
            }

            let spare = place.width.saturating_sub(entry_width);
            let before = if place.has_figures { spare } else { 0 };
            line.push((Tone::Plain, " ".repeat(spaces_owed + before)));
            line.extend(entry.clipped(place.width));
            spaces_owed = spare - before + GAP;
        }
        line
    }

    pub fn lines(&self, room: usize) -> impl Iterator<Item = Segments> {
        self.rows.iter().map(move |row| self.line(row, room))
    }
}

/// The line without its tones, and without spaces at its end.
pub fn plain_text(line: &Segments) -> String {
    let text: String = line.iter().map(|(_, text)| text.as_str()).collect();
    text.trim_end().to_owned()
}
