//! A table of commits with their ratios on one scale, as a history and a search both have it.

use super::text_table::{Column, Entry, GAP, TextTable};
use super::tone::Tone;
use super::whisker::Ruler;
use crate::model::{Estimate, width};

const WIDEST_NAME: usize = 12;
const WIDEST_SUBJECT: usize = 50;
const WIDEST_WHISKER: usize = 30;
const NARROWEST_WHISKER: usize = 7;

/// One commit of a history or a search, with its ratio or why it has none.
pub struct CommitRow {
    pub name: String,
    pub subject: String,
    pub ratio: Option<Estimate>,
    pub words: (Tone, String),
}

/// The widths of the columns. The subjects and the whiskers have 0 if they are left out.
struct Widths {
    name: usize,
    subject: usize,
    whisker: usize,
    change: usize,
    words: usize,
}

impl Widths {
    /// As the terminal narrows, the subjects and the whiskers shrink, and then go.
    fn fitted(rows: &[CommitRow], room: usize) -> Self {
        let mut name = 0;
        let mut subject = 0;
        let mut change = 0;
        let mut words = 0;
        for row in rows {
            name = name.max(width(&row.name).min(WIDEST_NAME));
            subject = subject.max(width(&row.subject).min(WIDEST_SUBJECT));
            // The words of a row without a ratio run on over the columns that it leaves empty.
            if let Some(ratio) = row.ratio {
                change = change.max(width(&change_of_commit(ratio)));
                words = words.max(width(&row.words.1));
            }
        }

        let spare = room.saturating_sub(name + change + words + 4 * GAP);
        let kept_for_whisker = (spare * 2 / 5).min(WIDEST_WHISKER);
        let mut whisker = 0;
        if kept_for_whisker >= NARROWEST_WHISKER {
            subject = subject.min(spare - kept_for_whisker);
            whisker = (spare - subject).min(WIDEST_WHISKER);
        } else {
            subject = subject.min(spare);
        }

        Self {
            name,
            subject,
            whisker,
            change,
            words,
        }
    }

    fn columns(&self) -> Vec<Column> {
        let mut widths = vec![self.name];
        for optional in [self.subject, self.whisker] {
            if optional > 0 {
                widths.push(optional);
            }
        }
        widths.extend([self.change, self.words]);
        widths.into_iter().map(Column::of_words).collect()
    }
}

/// The change of a commit. The one that the others are set against has none.
pub fn change_of_commit(ratio: Estimate) -> String {
    if ratio == Estimate::exactly(1.0) {
        return "0%".to_owned();
    }
    ratio.as_change().to_string()
}

/// The rows with their whiskers on one scale, on which `mark` is drawn as a limit is.
pub fn commit_table(rows: &[CommitRow], mark: Option<f64>, room: usize) -> TextTable {
    let widths = Widths::fitted(rows, room);
    let ruler = Ruler {
        ends: ends_of_scale(rows),
        limit: mark,
        columns: widths.whisker,
    };
    TextTable {
        columns: widths.columns(),
        rows: rows
            .iter()
            .map(|row| entries(row, &widths, &ruler))
            .collect(),
    }
}

/// The scale is that of the ratios, so that one wide interval does not flatten them all.
fn ends_of_scale(rows: &[CommitRow]) -> (f64, f64) {
    let mut lowest = 1.0_f64;
    let mut highest = 1.0_f64;
    for ratio in rows.iter().filter_map(|row| row.ratio) {
        if ratio.value.is_normal() {
            lowest = lowest.min(ratio.value);
            highest = highest.max(ratio.value);
        }
    }

    let border = (highest / lowest).powf(0.25).max(1.005);
    (lowest / border, highest * border)
}

fn entries(row: &CommitRow, widths: &Widths, ruler: &Ruler) -> Vec<Entry> {
    let mut entries = vec![Entry::new(Tone::Plain, &row.name)];
    if widths.subject > 0 {
        entries.push(Entry::new(Tone::Quiet, &row.subject));
    }
    if let Some(ratio) = row.ratio {
        if widths.whisker > 0 {
            entries.push(ruler.whisker(Some(&ratio), Tone::Series(0)));
        }
        entries.push(Entry::new(Tone::Plain, change_of_commit(ratio)));
    }
    entries.push(row.words.clone().into());
    entries
}
