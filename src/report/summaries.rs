//! Reads summary CSVs, ours and those of the UFFS benchmarks, as written or as a spreadsheet saved them again.

mod numbers;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use indexmap::IndexMap;

use self::numbers::Notation;
use super::spreadsheet::unguarded;
use super::{read_text, uffs};
use crate::model::plan::{MetricInfo, WALL};
use crate::model::status::Status;
use crate::model::suite::Better;
use crate::model::text::clip;
use crate::model::units::SECONDS;

/// What tells a row from the others.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub tool: String,
    pub case: String,
    pub target: String,
    pub setting: Setting,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Setting {
    Standard {
        stage: String,
        parameters: String,
    },
    /// Everything in these rows is in lower case, but for the drive.
    Uffs {
        phase: String,
        sink: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Figures {
    pub metric: MetricInfo,
    pub median: f64,
    pub rows: Option<f64>,
}

/// A row that did not pass has no figures.
pub type Summaries = IndexMap<Key, Option<Figures>>;

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Standard,
    Uffs,
}

impl Layout {
    fn needs(self) -> &'static [&'static str] {
        match self {
            Self::Standard => &["stage", "case", "tool", "target", "status", "metric", "unit", "median"],
            Self::Uffs => &["tool", "phase", "sink", "drive", "pattern", "p50_ms", "verdict"],
        }
    }

    fn median_column(self) -> &'static str {
        if self == Self::Standard { "median" } else { "p50_ms" }
    }
}

struct CsvRow {
    number: u64,
    fields: Vec<String>,
}

struct Sheet {
    layout: Layout,
    delimiter: u8,
    titles: Vec<String>,
    lines: Vec<CsvRow>,
}

pub fn read(path: &Path) -> Result<Summaries> {
    parse(&read_text(path)?).with_context(|| format!("cannot chart {}", path.display()))
}

fn lines(text: &str, delimiter: u8) -> impl Iterator<Item = CsvRow> {
    let reader =
        csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    // Text in memory, of any number of fields, gives the reader nothing to fail on.
    reader.into_records().flatten().map(move |record| {
        let (line, start) = record.position().map_or((1, 0), |position| (position.line(), position.byte() as usize));
        let breaks = text.as_bytes().iter().skip(start).take_while(|byte| b"\r\n".contains(byte));
        CsvRow {
            number: line + breaks.filter(|byte| **byte == b'\n').count() as u64,
            fields: record.iter().map(|field| field.trim().to_owned()).collect(),
        }
    })
}

fn titles(line: &CsvRow) -> Vec<String> {
    let count = line.fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1);
    line.fields[..count].iter().map(|field| field.to_lowercase().replace([' ', '-'], "_")).collect()
}

/// Finds the header, below any title rows, and with it the delimiter.
fn find_sheet(text: &str) -> Result<Sheet> {
    const MOST_TITLE_ROWS: usize = 50;
    let mut nearest: Option<(u64, Vec<&str>)> = None;
    for delimiter in *b",;\t|" {
        let mut lines = lines(text, delimiter);
        for line in lines.by_ref().take(MOST_TITLE_ROWS) {
            let titles = titles(&line);
            for layout in [Layout::Uffs, Layout::Standard] {
                let missing = layout.needs().iter().copied().filter(|need| !titles.iter().any(|title| title == need));
                let missing: Vec<&str> = missing.collect();
                if missing.is_empty() {
                    return Ok(Sheet { layout, delimiter, titles, lines: lines.collect() });
                }
                if missing.len() < nearest.as_ref().map_or(5, |(_, fewest)| fewest.len()) {
                    nearest = Some((line.number, missing));
                }
            }
        }
    }
    match nearest {
        Some((line, missing)) => bail!("line {line}: the header has no column `{}`. Add it.", missing.join("`, `")),
        None => bail!(
            "it has no header of a summary. Give a stage's CSV from a bundle, or one with the columns {}.",
            Layout::Uffs.needs().join(", ")
        ),
    }
}

impl Sheet {
    fn column(&self, title: &str) -> Option<usize> {
        self.titles.iter().position(|found| found == title)
    }

    fn field<'a>(&self, line: &'a CsvRow, title: &str) -> &'a str {
        self.column(title).and_then(|column| line.fields.get(column)).map_or("", |field| unguarded(field))
    }

    /// Published files leave the commas of `C,D,F` unquoted, which spreads it over several fields.
    fn rejoin_drives(&self, line: &mut CsvRow) {
        let Some(drive) = self.column("drive") else { return };
        let is_drive = |field: &&String| matches!(field.trim_end_matches([':', '\\']).as_bytes(), [letter] if letter.is_ascii_alphabetic());
        let surplus = line.fields.len().saturating_sub(self.titles.len());
        let letters = line.fields.iter().skip(drive).take(surplus + 1).take_while(is_drive).count();
        if letters > 1 {
            let joined = line.fields[drive..drive + letters].join(",");
            line.fields.splice(drive..drive + letters, [joined]);
        }
    }

    /// Blank rows, a note in a single cell, and the header again where files were joined.
    fn is_decoration(&self, line: &CsvRow) -> bool {
        let mut filled = line.fields.iter().filter(|field| !field.is_empty());
        let is_row_in_one_cell =
            |field: &String| field.matches([',', ';', '\t']).count() >= self.layout.needs().len() - 1;
        match (filled.next(), filled.next()) {
            (None, _) => true,
            (Some(only), None) => !is_row_in_one_cell(only),
            _ => titles(line) == self.titles,
        }
    }

    fn passed(&self, line: &CsvRow) -> Result<bool> {
        use Status::{Cancelled, Completed, Error, Pending, Running, Skipped, Unsupported, Waiting};
        let statuses = [Completed, Skipped, Cancelled, Error, Unsupported, Pending, Waiting, Running].map(Status::word);
        let (title, known, passing): (_, &[&str], _) = match self.layout {
            Layout::Standard => ("status", &statuses, 1),
            Layout::Uffs => ("verdict", &[uffs::PASS, uffs::OK, "DNF", "WRONG", "ERROR"], 2),
        };
        let word = self.field(line, title);
        match known.iter().position(|known| known.eq_ignore_ascii_case(word)) {
            Some(position) => Ok(position < passing && self.field(line, "failed_check").is_empty()),
            None => bail!("`{}` is not a {title}. Write one of {}.", clip(word, 40), known.join(", ")),
        }
    }

    fn key(&self, line: &CsvRow) -> Result<Key> {
        let needed = |title: &str| match self.field(line, title) {
            "" => Err(anyhow!("`{title}` is empty. Fill it in, or remove the row if it is no result.")),
            text => Ok(text.to_owned()),
        };
        let phase = || match needed("phase")?.to_lowercase() {
            phase if ["cold", "warm", "hot"].contains(&phase.as_str()) => Ok(phase),
            other => Err(anyhow!("`{}` is not a phase. Write COLD, WARM or HOT.", clip(&other, 40))),
        };

        Ok(match self.layout {
            Layout::Standard => Key {
                tool: needed("tool")?,
                case: needed("case")?,
                target: self.field(line, "target").to_owned(),
                setting: Setting::Standard {
                    stage: needed("stage")?,
                    parameters: self.field(line, "parameters").into(),
                },
            },
            Layout::Uffs => Key {
                tool: needed("tool")?.to_lowercase(),
                case: needed("pattern")?.to_lowercase(),
                target: uffs::drive_id(&needed("drive")?),
                setting: Setting::Uffs { phase: phase()?, sink: self.field(line, "sink").to_lowercase() },
            },
        })
    }

    fn figures(&self, line: &CsvRow, notation: Notation) -> Result<Figures> {
        let title = self.layout.median_column();
        let median = notation.number(self.field(line, title)).map_err(|why| anyhow!("{title} {why}"))?;
        let rows = Some(self.field(line, "rows")).filter(|text| !text.is_empty());
        let rows = rows.map(numbers::count).transpose().map_err(|why| anyhow!("rows {why}"))?;
        let field = |title| self.field(line, title);
        let (name, unit, median) = match self.layout {
            Layout::Standard => (field("metric"), field("unit"), median),
            Layout::Uffs if median < 0.0 => bail!("{title} is negative, which no time is. Mend or remove the row."),
            Layout::Uffs => (WALL, SECONDS, median / 1e3),
        };
        let better = if field("better").eq_ignore_ascii_case("higher") { Better::Higher } else { Better::Lower };
        Ok(Figures { metric: MetricInfo { name: name.to_owned(), unit: unit.to_owned(), better }, median, rows })
    }

    fn row(&self, line: &CsvRow, notation: Notation) -> Result<(Key, Option<Figures>)> {
        let filled = line.fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1);
        let needed = self.layout.needs().iter().filter_map(|title| self.column(title)).max().unwrap_or(0);
        if filled > self.titles.len() || line.fields.len() <= needed {
            bail!(
                "it has {filled} fields where the header has {}. Complete the row, and quote any field that holds a `{}`.",
                self.titles.len(),
                char::from(self.delimiter)
            );
        }
        Ok((self.key(line)?, self.passed(line)?.then(|| self.figures(line, notation)).transpose()?))
    }
}

fn parse(text: &str) -> Result<Summaries> {
    let mut sheet = find_sheet(text)?;
    let mut lines = std::mem::take(&mut sheet.lines);
    lines.retain(|line| !sheet.is_decoration(line));
    lines.iter_mut().for_each(|line| sheet.rejoin_drives(line));
    let mut used = sheet.layout.needs().iter().chain(&["rows"]);
    if let Some(title) = used.find(|title| sheet.titles.iter().filter(|found| found == *title).count() > 1) {
        bail!("the header has the column `{title}` twice. Remove one.");
    }
    let figures = ["p50_ms", "p95_ms", "stddev_ms", "rows", "median", "p95", "mean"];
    let figures = lines.iter().flat_map(|line| figures.map(|title| sheet.field(line, title)));
    let notation = Notation::of(figures, sheet.delimiter);
    let mut summaries = Summaries::new();
    for line in &lines {
        let (key, figures) = sheet.row(line, notation).with_context(|| format!("line {}", line.number))?;
        if summaries.get(&key).is_some_and(|earlier| *earlier != figures) {
            let Key { tool, case, target, .. } = key;
            bail!(
                "line {}: an earlier row has other figures for {case} with {tool} on {target}. Remove one.",
                line.number
            );
        }
        summaries.insert(key, figures);
    }
    Ok(summaries)
}
