//! A small table of names and figures, with notes under it. As text, it gives way to a narrow terminal.

use super::tone::{Segments, Tone};
use crate::model::{clip, clip_middle, pad, pad_left, printable, width, wrap};

const NARROWEST_NAME: usize = 16;
const WIDEST_NAME: usize = 80;
const WIDEST_VERDICT: usize = 36;
const WIDEST_TITLE: usize = 14;

#[derive(Default)]
pub struct Listing {
    /// The first column has names. One without a title has words, and the others have figures.
    pub titles: Vec<String>,
    pub rows: Vec<Segments>,
    pub notes: Vec<(Tone, String)>,
}

impl Listing {
    /// Up to its column of words.
    pub fn without_spread(mut self) -> Self {
        let kept = self.needed_columns();
        self.titles.truncate(kept);
        self.rows.iter_mut().for_each(|row| row.truncate(kept));
        self
    }

    fn needed_columns(&self) -> usize {
        self.titles.iter().position(String::is_empty).map_or(self.titles.len(), |words| words + 1)
    }

    /// Those of the columns that fit. A figure is never cut: names shrink, and then whole columns go.
    fn widths(&self, columns: usize) -> Vec<usize> {
        let widest = |column: usize| self.rows.iter().map(|row| width(&row[column].1)).max().unwrap_or(0);
        let with_title = |column: usize| widest(column).max(width(&self.titles[column]).min(WIDEST_TITLE));
        let mut widths =
            Vec::from_iter((0..self.titles.len()).map(|it| if widest(it) == 0 { 0 } else { with_title(it) }));
        // A long reason is cut before a name is.
        let claim =
            |(title, wanted): (&String, &usize)| if title.is_empty() { WIDEST_VERDICT.min(*wanted) } else { *wanted };
        let rest = |widths: &[usize]| {
            self.titles
                .iter()
                .zip(widths)
                .skip(1)
                .map(claim)
                .filter(|width| *width > 0)
                .map(|width| width + 2)
                .sum::<usize>()
        };
        widths[0] = widths[0].min(WIDEST_NAME);
        while widths.len() > self.needed_columns() && widths[0] + rest(&widths) > columns {
            widths.pop();
        }
        widths[0] = widths[0].min(columns.saturating_sub(rest(&widths)).max(NARROWEST_NAME.min(columns / 3)));
        widths
    }

    fn line(&self, row: &Segments, widths: &[usize], columns: usize) -> Segments {
        let mut room = columns;
        let mut line = Segments::new();
        for (index, ((tone, text), wanted)) in
            row.iter().zip(widths.iter().copied()).enumerate().filter(|(_, (_, it))| *it > 0)
        {
            let text = match index {
                0 => pad(&clip_middle(&printable(text), wanted), wanted),
                _ if self.titles[index].is_empty() => {
                    pad(&fitted_words(text, room.saturating_sub(2)), wanted.min(room.saturating_sub(2)))
                }
                _ if wanted + 2 > room => break,
                _ => pad_left(&clip_middle(&printable(text), wanted), wanted),
            };
            let text = clip(&if index == 0 { text } else { format!("  {text}") }, room);
            room -= width(&text);
            line.push((*tone, text));
        }
        line
    }

    pub fn lines(&self, columns: usize) -> Vec<Segments> {
        let mut lines = Vec::new();
        if !self.rows.is_empty() {
            let widths = self.widths(columns);
            let titles = self.titles.iter().map(|title| (Tone::Quiet, title.clone())).collect();
            lines.extend([&titles].into_iter().chain(&self.rows).map(|row| self.line(row, &widths, columns)));
        }
        for (tone, note) in &self.notes {
            lines.extend(wrap(note, columns.max(1)).into_iter().map(|text| vec![(*tone, text)]));
        }
        lines
    }
}

/// An interval that does not fit is left out whole.
fn fitted_words(text: &str, room: usize) -> String {
    let shorter = text.strip_suffix(']').and_then(|text| text.rsplit_once(" [")).filter(|_| width(text) > room);
    shorter.map_or(text, |(start, _)| start).to_owned()
}
