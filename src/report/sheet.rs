//! Reads a summary CSV, as it was written or as a spreadsheet saved it again.

mod numbers;

use std::hash::Hash;

use anyhow::{Context, Result, anyhow, bail};
use indexmap::IndexMap;

use self::numbers::Notation;
use super::spreadsheet::unguarded;
use crate::model::{MetricInfo, clip};

/// What tells a row from the others. Each layout has its own kind of `setting`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key<Setting> {
    pub tool: String,
    pub case: String,
    pub target: String,
    pub setting: Setting,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Figures {
    pub metric: MetricInfo,
    pub median: f64,
    pub rows: Option<f64>,
}

/// A row that did not pass has no figures.
pub type Summary<Setting> = (Key<Setting>, Option<Figures>);
pub type Summaries<Setting> = IndexMap<Key<Setting>, Option<Figures>>;

/// The columns that a file must have.
pub type Layout = &'static [&'static str];

struct CsvRow {
    number: u64,
    fields: Vec<String>,
}

pub struct Sheet {
    pub layout: Layout,
    delimiter: u8,
    titles: Vec<String>,
    lines: Vec<CsvRow>,
}

pub struct Row<'a> {
    sheet: &'a Sheet,
    line: &'a CsvRow,
    notation: Notation,
}

fn lines(text: &str, delimiter: u8) -> impl Iterator<Item = CsvRow> {
    let reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    // Text in memory, of any number of fields, gives the reader nothing to fail on.
    reader.into_records().flatten().map(move |record| {
        let (line, start) = record.position().map_or((1, 0), |position| {
            (position.line(), position.byte() as usize)
        });
        let breaks = text
            .as_bytes()
            .iter()
            .skip(start)
            .take_while(|byte| b"\r\n".contains(byte));
        let number = line + breaks.filter(|byte| **byte == b'\n').count() as u64;
        CsvRow {
            number,
            fields: record.iter().map(|field| field.trim().to_owned()).collect(),
        }
    })
}

fn titles(line: &CsvRow) -> Vec<String> {
    let count = line
        .fields
        .iter()
        .rposition(|field| !field.is_empty())
        .map_or(0, |last| last + 1);
    line.fields[..count]
        .iter()
        .map(|field| field.to_lowercase().replace([' ', '-'], "_"))
        .collect()
}

/// Blank rows, a note in a single cell, and the header again where files were joined.
fn is_decoration(line: &CsvRow, header: &[String], layout: Layout) -> bool {
    let mut filled = line.fields.iter().filter(|field| !field.is_empty());
    let is_row_in_one_cell =
        |field: &String| field.matches([',', ';', '\t']).count() >= layout.len() - 1;
    match (filled.next(), filled.next()) {
        (None, _) => true,
        (Some(only), None) => !is_row_in_one_cell(only),
        _ => titles(line) == header,
    }
}

impl Sheet {
    /// Finds the header, below any title rows, and with it the delimiter.
    pub fn find(text: &str, layouts: &[Layout]) -> Result<Self> {
        const MOST_TITLE_ROWS: usize = 50;
        let mut nearest: Option<(u64, Vec<&str>)> = None;
        for delimiter in *b",;\t|" {
            let mut lines = lines(text, delimiter);
            for line in lines.by_ref().take(MOST_TITLE_ROWS) {
                let titles = titles(&line);
                for layout in layouts.iter().copied() {
                    let missing = layout
                        .iter()
                        .copied()
                        .filter(|need| !titles.iter().any(|title| title == need));
                    let missing: Vec<&str> = missing.collect();
                    if missing.is_empty() {
                        let lines = lines
                            .filter(|line| !is_decoration(line, &titles, layout))
                            .collect();
                        return Ok(Self {
                            layout,
                            delimiter,
                            titles,
                            lines,
                        });
                    }
                    if missing.len() < nearest.as_ref().map_or(5, |(_, fewest)| fewest.len()) {
                        nearest = Some((line.number, missing));
                    }
                }
            }
        }
        match nearest {
            Some((line, missing)) => bail!(
                "line {line}: the header has no column `{}`. Add it.",
                missing.join("`, `")
            ),
            None => bail!(
                "it has no header of a summary. Give a stage's CSV from a bundle, or one with the columns {}.",
                layouts[0].join(", ")
            ),
        }
    }

    fn column(&self, title: &str) -> Option<usize> {
        self.titles.iter().position(|found| found == title)
    }

    fn field<'a>(&self, line: &'a CsvRow, title: &str) -> &'a str {
        self.column(title)
            .and_then(|column| line.fields.get(column))
            .map_or("", |field| unguarded(field))
    }

    /// Joins the parts of a list whose commas were left unquoted, which spread it over several fields.
    pub fn rejoin(&mut self, title: &str, is_part: fn(&str) -> bool) {
        let Some(column) = self.column(title) else {
            return;
        };
        for CsvRow { fields, .. } in &mut self.lines {
            let surplus = fields.len().saturating_sub(self.titles.len());
            let parts = fields
                .iter()
                .skip(column)
                .take(surplus + 1)
                .take_while(|field| is_part(field))
                .count();
            if parts > 1 {
                let joined = fields[column..column + parts].join(",");
                fields.splice(column..column + parts, [joined]);
            }
        }
    }

    fn check_length(&self, line: &CsvRow) -> Result<()> {
        let filled = line
            .fields
            .iter()
            .rposition(|field| !field.is_empty())
            .map_or(0, |last| last + 1);
        let needed = self
            .layout
            .iter()
            .filter_map(|title| self.column(title))
            .max()
            .unwrap_or(0);
        if filled > self.titles.len() || line.fields.len() <= needed {
            let advice = format!(
                "Complete the row, and quote any field that holds a `{}`.",
                char::from(self.delimiter)
            );
            bail!(
                "it has {filled} fields where the header has {}. {advice}",
                self.titles.len()
            );
        }
        Ok(())
    }

    /// The columns of `figures` show which decimal mark the file uses.
    pub fn read<S: Hash + Eq>(
        &self,
        figures: &[&str],
        read_row: fn(&Row) -> Result<Summary<S>>,
    ) -> Result<Summaries<S>> {
        let mut used = self.layout.iter().chain(&["rows"]);
        if let Some(title) =
            used.find(|title| self.titles.iter().filter(|found| found == *title).count() > 1)
        {
            bail!("the header has the column `{title}` twice. Remove one.");
        }
        let figures = self
            .lines
            .iter()
            .flat_map(|line| figures.iter().map(|title| self.field(line, title)));
        let notation = Notation::of(figures, self.delimiter);
        let mut summaries = Summaries::new();
        for line in &self.lines {
            let number = line.number;
            let row = self.check_length(line).and_then(|()| {
                read_row(&Row {
                    sheet: self,
                    line,
                    notation,
                })
            });
            let (key, figures) = row.with_context(|| format!("line {number}"))?;
            if summaries
                .get(&key)
                .is_some_and(|earlier| *earlier != figures)
            {
                let Key {
                    tool, case, target, ..
                } = key;
                let subject = format!("{case} with {tool} on {target}");
                bail!("line {number}: an earlier row has other figures for {subject}. Remove one.");
            }
            summaries.insert(key, figures);
        }
        Ok(summaries)
    }
}

impl Row<'_> {
    pub fn field(&self, title: &str) -> &str {
        self.sheet.field(self.line, title)
    }

    pub fn needed(&self, title: &str) -> Result<String> {
        match self.field(title) {
            "" => bail!("`{title}` is empty. Fill it in, or remove the row if it is no result."),
            text => Ok(text.to_owned()),
        }
    }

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

    pub fn figures(&self, median: &str, metric: MetricInfo) -> Result<Figures> {
        let median = self
            .notation
            .number(self.field(median))
            .map_err(|why| anyhow!("{median} {why}"))?;
        let rows = Some(self.field("rows")).filter(|text| !text.is_empty());
        let rows = rows
            .map(numbers::count)
            .transpose()
            .map_err(|why| anyhow!("rows {why}"))?;
        Ok(Figures {
            metric,
            median,
            rows,
        })
    }
}
