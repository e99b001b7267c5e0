//! A small table of names and figures, with notes under it. As text, it gives way to a narrow terminal.

use super::text_table::{Column, Entry, GAP, TextTable};
use super::tone::{Segments, Tone};
use crate::model::{clip_middle, printable, width, wrap};

const NARROWEST_NAME: usize = 16;
const WIDEST_NAME: usize = 80;
const WIDEST_VERDICT: usize = 44;
const WIDEST_TITLE: usize = 14;

/// The titles, rows and notes of a small table, before it is fitted to any width.
#[derive(Default)]
pub struct Listing {
    /// The first column has names. One without a title has verdicts, and the others have figures.
    pub titles: Vec<String>,
    pub rows: Vec<Segments>,
    pub notes: Vec<(Tone, String)>,
}

/// What a column of a listing holds.
#[derive(Clone, Copy, PartialEq)]
enum Content {
    Names,
    Figures,
    Verdicts,
}

/// A column for which there is room.
struct ShownColumn {
    /// Its position among all the columns of the listing.
    index: usize,
    width: usize,
    content: Content,
}

impl Listing {
    /// The listing up to its column of verdicts.
    pub fn without_spread(mut self) -> Self {
        let kept = self.needed_columns();
        self.titles.truncate(kept);
        for row in &mut self.rows {
            row.truncate(kept);
        }
        self
    }

    /// Its titles and rows. Where one interval does not fit, every row is without its own.
    pub fn table(&self, room: usize) -> TextTable {
        if self.rows.is_empty() {
            return TextTable::default();
        }
        let shown = self.shown_columns(room);
        let has_intervals = self.do_intervals_fit(&shown, room);

        let titles: Segments = self
            .titles
            .iter()
            .map(|title| (Tone::Quiet, title.clone()))
            .collect();
        let mut rows = vec![entries(&titles, &shown, has_intervals)];
        for row in &self.rows {
            rows.push(entries(row, &shown, has_intervals));
        }

        let columns = shown.iter().map(|column| Column {
            width: column.width,
            has_figures: column.content == Content::Figures,
        });
        TextTable {
            columns: columns.collect(),
            rows,
        }
    }

    /// Its notes, each wrapped to the room.
    pub fn note_lines(&self, room: usize) -> impl Iterator<Item = Segments> {
        self.notes.iter().flat_map(move |(tone, note)| {
            let lines = wrap(note, room.max(1));
            lines.into_iter().map(|line| vec![(*tone, line)])
        })
    }

    /// Its table and then its notes.
    pub fn lines(&self, room: usize) -> Vec<Segments> {
        let table = self.table(room);
        table.lines(room).chain(self.note_lines(room)).collect()
    }

    fn content_of(&self, index: usize) -> Content {
        if index == 0 {
            Content::Names
        } else if self.titles[index].is_empty() {
            Content::Verdicts
        } else {
            Content::Figures
        }
    }

    /// How many columns are never left out. They are those up to the verdicts.
    fn needed_columns(&self) -> usize {
        match self.titles.iter().position(String::is_empty) {
            Some(verdicts) => verdicts + 1,
            None => self.titles.len(),
        }
    }

    /// A column in which no row has anything wants no room, even for its title.
    fn wanted_width(&self, index: usize) -> usize {
        let widths = self.rows.iter().map(|row| width(&row[index].1));
        let widest = widths.max().unwrap_or(0);
        if widest == 0 {
            return 0;
        }
        let title = width(&self.titles[index]).min(WIDEST_TITLE);
        widest.max(title)
    }

    /// The room that the columns after the names claim, with their gaps.
    fn claim_after_names(&self, widths: &[usize]) -> usize {
        let mut total = 0;
        for (index, wanted) in widths.iter().copied().enumerate() {
            let claim = match self.content_of(index) {
                Content::Names => 0,
                Content::Figures => wanted,
                // A long reason is cut before a name is.
                Content::Verdicts => wanted.min(WIDEST_VERDICT),
            };
            if claim > 0 {
                total += claim + GAP;
            }
        }
        total
    }

    /// The columns that fit. A figure is never cut: the optional columns go whole, and then the names shrink.
    fn shown_columns(&self, room: usize) -> Vec<ShownColumn> {
        let mut widths: Vec<usize> = (0..self.titles.len())
            .map(|index| self.wanted_width(index))
            .collect();

        let names = widths[0].min(WIDEST_NAME);
        while widths.len() > self.needed_columns() && names + self.claim_after_names(&widths) > room
        {
            widths.pop();
        }
        let left_for_names = room.saturating_sub(self.claim_after_names(&widths));
        let least_for_names = NARROWEST_NAME.min(room / 3);
        widths[0] = names.min(left_for_names.max(least_for_names));

        let mut shown = Vec::new();
        for (index, width) in widths.into_iter().enumerate() {
            if width > 0 {
                shown.push(ShownColumn {
                    index,
                    width,
                    content: self.content_of(index),
                });
            }
        }
        shown
    }

    fn do_intervals_fit(&self, shown: &[ShownColumn], room: usize) -> bool {
        let has_verdicts = |column: &ShownColumn| column.content == Content::Verdicts;
        let Some(position) = shown.iter().position(has_verdicts) else {
            return true;
        };
        let start: usize = shown[..position]
            .iter()
            .map(|column| column.width + GAP)
            .sum();

        self.rows.iter().all(|row| {
            let (_, verdict) = &row[shown[position].index];
            strip_interval(verdict) == verdict || start + width(verdict) <= room
        })
    }
}

fn entries(row: &Segments, shown: &[ShownColumn], has_intervals: bool) -> Vec<Entry> {
    let mut entries = Vec::new();
    for column in shown {
        let (tone, text) = &row[column.index];
        let text = match column.content {
            Content::Verdicts if has_intervals => text.clone(),
            Content::Verdicts => strip_interval(text).to_owned(),
            Content::Names | Content::Figures => clip_middle(&printable(text), column.width),
        };
        entries.push(Entry::new(*tone, text));
    }
    entries
}

/// The words of a verdict without the brackets at their end.
fn strip_interval(verdict: &str) -> &str {
    if !verdict.ends_with(']') {
        return verdict;
    }
    match verdict.rsplit_once(" [") {
        Some((words, _)) => words,
        None => verdict,
    }
}
