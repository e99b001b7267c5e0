//! Reads a summary CSV, as it was written or as a spreadsheet saved it again.

mod numbers;
mod records;
mod summary;

use std::hash::Hash;

use anyhow::{Context, Result, anyhow, bail};

use self::numbers::Notation;
use self::records::{Record, records};
pub use self::summary::{Figures, Key, Summaries, Summary};
use super::spreadsheet::unguarded;
use crate::model::{MetricInfo, clip};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// The header must be among this many first records.
const MOST_TITLE_ROWS: usize = 50;
/// A record that lacks more columns than this is not taken for a header at all.
const MOST_MISSING_COLUMNS: usize = 4;

/// The titles of the columns that a file must have.
pub type Layout = &'static [&'static str];

/// A CSV whose header is found, with the records under it that hold data.
pub struct Sheet {
    /// The layout that its header has.
    pub layout: Layout,
    delimiter: u8,
    titles: Vec<String>,
    records: Vec<Record>,
}

/// A record that would be a header if it had a few more columns.
struct IncompleteHeader {
    line: u64,
    missing: Vec<&'static str>,
}

impl Sheet {
    /// Finds the header, below any title rows, and with it the delimiter.
    pub fn find(text: &str, layouts: &[Layout]) -> Result<Self> {
        let mut incomplete = Vec::new();
        for delimiter in DELIMITERS {
            for (position, record) in records(text, delimiter).enumerate().take(MOST_TITLE_ROWS) {
                let titles = record.as_titles();
                for layout in layouts.iter().copied() {
                    let missing = missing_columns(layout, &titles);
                    if missing.is_empty() {
                        let below = records(text, delimiter).skip(position + 1);
                        return Ok(Self::with_header(layout, delimiter, titles, below));
                    }
                    if missing.len() <= MOST_MISSING_COLUMNS {
                        let line = record.line;
                        incomplete.push(IncompleteHeader { line, missing });
                    }
                }
            }
        }

        match incomplete.iter().min_by_key(|header| header.missing.len()) {
            Some(nearest) => bail!(
                "line {}: the header has no column `{}`. Add it.",
                nearest.line,
                nearest.missing.join("`, `")
            ),
            None => bail!(
                "it has no header of a summary. Give a stage's CSV from a bundle, or one with the columns {}.",
                layouts[0].join(", ")
            ),
        }
    }

    fn with_header(
        layout: Layout,
        delimiter: u8,
        titles: Vec<String>,
        below: impl Iterator<Item = Record>,
    ) -> Self {
        let records = below
            .filter(|record| !record.is_decoration(&titles, layout.len()))
            .collect();
        Self {
            layout,
            delimiter,
            titles,
            records,
        }
    }

    /// Joins the parts of a list whose commas were left unquoted, which spread it over several fields.
    pub fn rejoin(&mut self, title: &str, is_part: fn(&str) -> bool) {
        let Some(column) = self.column(title) else {
            return;
        };
        for Record { fields, .. } in &mut self.records {
            let surplus = fields.len().saturating_sub(self.titles.len());
            let possible_parts = fields.iter().skip(column).take(surplus + 1);
            let parts = possible_parts.take_while(|field| is_part(field)).count();
            if parts > 1 {
                let joined = fields[column..column + parts].join(",");
                fields.splice(column..column + parts, [joined]);
            }
        }
    }

    /// Reads every row with `read_row`. The columns of `figures` show which decimal mark the file uses.
    pub fn read<S: Hash + Eq>(
        &self,
        figures: &[&str],
        read_row: fn(&Row) -> Result<Summary<S>>,
    ) -> Result<Summaries<S>> {
        self.check_titles()?;
        let notation = self.notation_in(figures);

        let mut summaries = Summaries::new();
        for record in &self.records {
            let place = || format!("line {}", record.line);
            self.check_length(record).with_context(place)?;
            let row = Row {
                sheet: self,
                record,
                notation,
            };
            let (key, figures) = read_row(&row).with_context(place)?;

            if let Some(earlier) = summaries.get(&key)
                && *earlier != figures
            {
                let subject = format!("{} with {} on {}", key.case, key.tool, key.target);
                bail!(
                    "{}: an earlier row has other figures for {subject}. Remove one.",
                    place()
                );
            }
            summaries.insert(key, figures);
        }
        Ok(summaries)
    }

    fn column(&self, title: &str) -> Option<usize> {
        self.titles.iter().position(|own| own == title)
    }

    /// A field that the file or the record lacks is empty.
    fn field<'a>(&self, record: &'a Record, title: &str) -> &'a str {
        let field = self
            .column(title)
            .and_then(|column| record.fields.get(column));
        match field {
            Some(field) => unguarded(field),
            None => "",
        }
    }

    fn notation_in(&self, columns: &[&str]) -> Notation {
        let mut figures = Vec::new();
        for record in &self.records {
            figures.extend(columns.iter().map(|title| self.field(record, title)));
        }
        Notation::of(&figures, self.delimiter)
    }

    /// Refuses a header in which a column that is read could be either of two.
    fn check_titles(&self) -> Result<()> {
        for title in self.layout.iter().chain(&["rows"]) {
            if self.titles.iter().filter(|own| own == title).count() > 1 {
                bail!("the header has the column `{title}` twice. Remove one.");
            }
        }
        Ok(())
    }

    /// Refuses a record that goes on past the header, or that ends before a column of the layout.
    fn check_length(&self, record: &Record) -> Result<()> {
        let filled = record.filled_fields().len();
        let needed_columns = self.layout.iter().filter_map(|title| self.column(title));
        let last_needed = needed_columns.max().unwrap_or(0);

        if filled > self.titles.len() || record.fields.len() <= last_needed {
            bail!(
                "it has {filled} fields where the header has {}. Complete the row, and quote any field that holds a `{}`.",
                self.titles.len(),
                char::from(self.delimiter)
            );
        }
        Ok(())
    }
}

fn missing_columns(layout: Layout, titles: &[String]) -> Vec<&'static str> {
    let mut missing = layout.to_vec();
    missing.retain(|needed| !titles.iter().any(|title| title == needed));
    missing
}

/// One row of data in a sheet, whose fields are read by the titles of their columns.
pub struct Row<'a> {
    sheet: &'a Sheet,
    record: &'a Record,
    notation: Notation,
}

impl Row<'_> {
    pub fn field(&self, title: &str) -> &str {
        self.sheet.field(self.record, title)
    }

    /// A field that may not be empty.
    pub fn needed(&self, title: &str) -> Result<String> {
        let text = self.field(title);
        if text.is_empty() {
            bail!("`{title}` is empty. Fill it in, or remove the row if it is no result.");
        }
        Ok(text.to_owned())
    }

    /// Whether the field has one of the `passing` words, and no check has failed. A word in neither list is refused.
    pub fn has_passed(&self, title: &str, passing: &[&str], others: &[&str]) -> Result<bool> {
        let word = self.field(title);
        let is_among = |words: &[&str]| words.iter().any(|known| known.eq_ignore_ascii_case(word));
        if !is_among(passing) && !is_among(others) {
            bail!(
                "`{}` is not a {title}. Write one of {}.",
                clip(word, 40),
                [passing, others].concat().join(", ")
            );
        }
        Ok(is_among(passing) && self.field("failed_check").is_empty())
    }

    /// The figures of a row that has passed, whose median is in the column with this title.
    pub fn figures(&self, median_title: &str, metric: MetricInfo) -> Result<Figures> {
        let median = self
            .notation
            .number(self.field(median_title))
            .map_err(|error| anyhow!("{median_title} {error}"))?;
        let rows = match self.field("rows") {
            "" => None,
            text => Some(numbers::count(text).map_err(|error| anyhow!("rows {error}"))?),
        };
        Ok(Figures {
            metric,
            median,
            rows,
        })
    }
}
