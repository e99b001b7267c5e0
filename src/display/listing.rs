//! A small table of names and figures, with notes under it. As text, it gives way to a narrow terminal.

use super::text_table::{Column, Entry, GAP, TextTable};
use super::tone::{Segments, Tone};
use crate::model::{clip_middle, printable, width, wrap};

const NARROWEST_NAME: usize = 16;
const WIDEST_NAME: usize = 80;
const WIDEST_VERDICT: usize = 44;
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
        self.titles
            .iter()
            .position(String::is_empty)
            .map_or(self.titles.len(), |words| words + 1)
    }

    /// Those of the columns that fit. A figure is never cut: names shrink, and then whole columns go.
    fn widths(&self, columns: usize) -> Vec<usize> {
        let widest = |column: usize| {
            self.rows
                .iter()
                .map(|row| width(&row[column].1))
                .max()
                .unwrap_or(0)
        };
        let with_title =
            |column: usize| widest(column).max(width(&self.titles[column]).min(WIDEST_TITLE));
        let mut widths = Vec::from_iter(
            (0..self.titles.len()).map(|it| if widest(it) == 0 { 0 } else { with_title(it) }),
        );
        // A long reason is cut before a name is.
        let claim = |(title, wanted): (&String, &usize)| {
            if title.is_empty() {
                WIDEST_VERDICT.min(*wanted)
            } else {
                *wanted
            }
        };
        let rest = |widths: &[usize]| {
            self.titles
                .iter()
                .zip(widths)
                .skip(1)
                .map(claim)
                .filter(|width| *width > 0)
                .map(|width| width + GAP)
                .sum::<usize>()
        };
        widths[0] = widths[0].min(WIDEST_NAME);
        while widths.len() > self.needed_columns() && widths[0] + rest(&widths) > columns {
            widths.pop();
        }
        widths[0] = widths[0].min(
            columns
                .saturating_sub(rest(&widths))
                .max(NARROWEST_NAME.min(columns / 3)),
        );
        widths
    }

    /// Its titles and rows. Where one interval does not fit, every row is without its own.
    pub fn table(&self, room: usize) -> TextTable {
        if self.rows.is_empty() {
            return TextTable::default();
        }
        let shown = Vec::from_iter(
            self.widths(room)
                .into_iter()
                .enumerate()
                .filter(|(_, width)| *width > 0),
        );
        let words = shown
            .iter()
            .position(|(index, _)| *index > 0 && self.titles[*index].is_empty());
        let has_intervals = words.is_none_or(|words| {
            let start: usize = shown[..words].iter().map(|(_, width)| width + GAP).sum();
            let mut texts = self.rows.iter().map(|row| row[shown[words].0].1.as_str());
            texts.all(|text| without_interval(text) == text || start + width(text) <= room)
        });
        let is_of_words = |index: usize| index == 0 || self.titles[index].is_empty();
        let entry = |(tone, text): &(Tone, String), index: usize, width: usize| match index {
            1.. if is_of_words(index) => Entry::new(
                *tone,
                if has_intervals {
                    text
                } else {
                    without_interval(text)
                },
            ),
            _ => Entry::new(*tone, clip_middle(&printable(text), width)),
        };
        let entries = |row: &Segments| {
            shown
                .iter()
                .map(|(index, width)| entry(&row[*index], *index, *width))
                .collect()
        };
        let titles = self
            .titles
            .iter()
            .map(|title| (Tone::Quiet, title.clone()))
            .collect();
        TextTable {
            columns: shown
                .iter()
                .map(|&(index, width)| Column {
                    width,
                    has_figures: !is_of_words(index),
                })
                .collect(),
            rows: [&titles]
                .into_iter()
                .chain(&self.rows)
                .map(entries)
                .collect(),
        }
    }

    pub fn note_lines(&self, room: usize) -> impl Iterator<Item = Segments> {
        let wrapped = move |(tone, note): &(Tone, String)| {
            Vec::from_iter(
                wrap(note, room.max(1))
                    .into_iter()
                    .map(|text| vec![(*tone, text)]),
            )
        };
        self.notes.iter().flat_map(wrapped)
    }

    pub fn lines(&self, room: usize) -> Vec<Segments> {
        self.table(room)
            .lines(room)
            .chain(self.note_lines(room))
            .collect()
    }
}

fn without_interval(text: &str) -> &str {
    text.strip_suffix(']')
        .and_then(|text| text.rsplit_once(" ["))
        .map_or(text, |(start, _)| start)
}
