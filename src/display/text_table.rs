//! A table whose columns have their widths. The dashboard draws it, and pipes and files get it as lines.

use super::tone::{Segments, Tone};
use crate::model::{clip, printable, width};

/// Between two columns.
pub const GAP: usize = 2;
/// A bar is never a full block, which would run into the row above.
pub const TALLEST_BAR: u64 = 7;
pub const FAILED_ROUND: &str = "×";
const BARS: [char; 8] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇'];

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

#[derive(Clone)]
pub enum Entry {
    Words(Segments),
    /// In eighths of a line. A round that was not measured has no height.
    Rounds {
        tone: Tone,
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

    /// As safe text of at most so many columns.
    pub fn clipped(&self, mut room: usize) -> Segments {
        let segments = match self {
            Self::Words(segments) => segments.clone(),
            Self::Rounds {
                tone,
                heights,
                has_failed,
            } => {
                let bars = heights
                    .iter()
                    .map(|height| BARS[*height.min(&TALLEST_BAR) as usize])
                    .collect();
                [(*tone, bars)]
                    .into_iter()
                    .chain(has_failed.then(|| (Tone::Bad, FAILED_ROUND.to_owned())))
                    .collect()
            }
        };
        let cut = |(tone, text): (Tone, String)| {
            let text = clip(&printable(&text), room);
            room = room.saturating_sub(width(&text));
            (tone, text)
        };
        segments.into_iter().map(cut).collect()
    }
}

#[derive(Default)]
pub struct TextTable {
    pub columns: Vec<Column>,
    /// The last entry of a row has the room of any columns that are left.
    pub rows: Vec<Vec<Entry>>,
}

impl TextTable {
    /// The room of each entry of a row, in a table that is at most `room` wide.
    pub fn places(&self, row: &[Entry], mut room: usize) -> Vec<Column> {
        let place = |(index, column): (usize, &Column)| {
            let runs_on =
                index + 1 == row.len() && !(column.has_figures && row.len() == self.columns.len());
            let own = if runs_on {
                Column::of_words(room)
            } else {
                Column {
                    width: column.width.min(room),
                    ..*column
                }
            };
            room = room.saturating_sub(own.width + GAP);
            // A figure is never cut, since it would read as another.
            if own.has_figures && row[index].width() > own.width {
                Column::of_words(0)
            } else {
                own
            }
        };
        self.columns
            .iter()
            .enumerate()
            .take(row.len())
            .map(place)
            .collect()
    }

    pub fn line(&self, row: &[Entry], room: usize) -> Segments {
        let mut line = Segments::new();
        let mut spaces = 0;
        for (entry, place) in row.iter().zip(self.places(row, room)) {
            let spare = place.width.saturating_sub(entry.width());
            let before = if place.has_figures { spare } else { 0 };
            if entry.width() == 0 || place.width == 0 {
                spaces += place.width + GAP;
                continue;
            }
            line.push((Tone::Plain, " ".repeat(spaces + before)));
            line.extend(entry.clipped(place.width));
            spaces = spare - before + GAP;
        }
        line
    }

    pub fn lines(&self, room: usize) -> impl Iterator<Item = Segments> {
        self.rows.iter().map(move |row| self.line(row, room))
    }
}

pub fn plain_text(line: &Segments) -> String {
    String::from_iter(line.iter().map(|(_, text)| text.as_str()))
        .trim_end()
        .to_owned()
}
