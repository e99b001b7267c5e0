//! A report as a list of blocks of plain text. Markdown and HTML are two ways to write the same list.

use serde::Serialize;

use crate::analysis::LimitVerdict;
use crate::display::{Listing, Tone, limit_tone};
use crate::model::capitalised;

/// One part of a report, such as a heading, a paragraph or a table. The page's template reads it by these names.
#[derive(Clone, Serialize)]
#[serde(tag = "kind", content = "content", rename_all = "snake_case")]
pub enum Block {
    Title(String),
    Section(String),
    Subsection(String),
    Text(String),
    /// What the reader must know before any figure.
    Warnings(Vec<String>),
    List(Vec<Field>),
    Table(Grid),
    Code(String),
    Chart(Chart),
    /// What only a person can write.
    Todo(&'static str),
    /// What follows is out of sight, under this title, until the reader asks for it.
    Fold(&'static str),
    EndOfFold,
    /// A person's words, as HTML that is safe.
    Prose(String),
}

impl Block {
    pub fn section(title: &str) -> Self {
        Self::Section(title.to_owned())
    }

    pub fn text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    pub fn list<T: Into<Field>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    /// The listing's table, and then its notes.
    pub fn of_listing(listing: Listing) -> [Self; 2] {
        let mut table = Grid::new(&[]);
        for (index, title) in listing.titles.iter().enumerate() {
            table = if index == 0 {
                table.then_text(&[&capitalised(title)])
            } else if title.is_empty() {
                table.then_text(&["Verdict"])
            } else {
                table.then_figures(&[title])
            };
        }

        for row in listing.rows {
            let mut fields: Vec<Field> = row.into_iter().map(Field::from).collect();
            if let Some(name) = fields.first_mut() {
                name.style = Style::Code;
            }
            table.push(fields);
        }
        [table.into_block(), Self::list(listing.notes)]
    }

    /// Whether it has nothing to show, and so is left out.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Text(text) => text.is_empty(),
            Self::Warnings(items) => items.is_empty(),
            Self::List(items) => items.is_empty(),
            Self::Table(table) => table.rows.is_empty(),
            _ => false,
        }
    }
}

/// A drawn chart. The draft links to its file, and the page holds its SVG.
#[derive(Clone, Serialize)]
pub struct Chart {
    pub file: String,
    pub title: String,
    pub svg: String,
    /// The same chart, drawn for a phone.
    pub narrow_svg: Option<String>,
}

/// The text of one item of a list, or of one place in a table.
#[derive(Clone, Serialize)]
pub struct Field {
    pub text: String,
    pub style: Style,
}

/// How a field is set: as code, or as text in a tone.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    Code,
    #[serde(untagged)]
    Text(Tone),
}

impl Field {
    pub fn code(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            style: Style::Code,
        }
    }

    /// How something stands against the limit. The field is empty if the limit does not judge it.
    pub fn of_limit(verdict: Option<LimitVerdict>) -> Self {
        match verdict {
            Some(verdict) => (limit_tone(verdict), verdict.to_string()).into(),
            None => String::new().into(),
        }
    }
}

impl From<String> for Field {
    fn from(text: String) -> Self {
        (Tone::Plain, text).into()
    }
}

/// What is not known gives an empty field.
impl From<Option<String>> for Field {
    fn from(text: Option<String>) -> Self {
        text.unwrap_or_default().into()
    }
}

impl From<(Tone, String)> for Field {
    fn from((tone, text): (Tone, String)) -> Self {
        Self {
            text,
            style: Style::Text(tone),
        }
    }
}

/// The title of one column of a table, and how the column is laid out.
#[derive(Clone, Serialize)]
pub struct Column {
    pub title: String,
    /// It has figures, which are aligned to the right.
    pub figures: bool,
    /// A phone does without it.
    pub is_minor: bool,
}

/// A table. Each of its rows has a field for every column.
#[derive(Clone, Serialize)]
pub struct Grid {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Field>>,
}

impl Grid {
    /// A table without rows, which starts with these columns of text.
    pub fn new(titles: &[&str]) -> Self {
        let empty = Self {
            columns: Vec::new(),
            rows: Vec::new(),
        };
        empty.then_text(titles)
    }

    pub fn then_text(self, titles: &[&str]) -> Self {
        self.then_columns(titles, false)
    }

    pub fn then_figures(self, titles: &[&str]) -> Self {
        self.then_columns(titles, true)
    }

    fn then_columns(mut self, titles: &[&str], figures: bool) -> Self {
        for title in titles {
            self.columns.push(Column {
                title: (*title).to_owned(),
                figures,
                is_minor: false,
            });
        }
        self
    }

    /// Names the columns that a phone does without.
    pub fn with_minor(mut self, titles: &[&str]) -> Self {
        for column in &mut self.columns {
            column.is_minor = titles.contains(&column.title.as_str());
        }
        self
    }

    pub fn push<T: Into<Field>>(&mut self, row: impl IntoIterator<Item = T>) {
        self.rows.push(row.into_iter().map(Into::into).collect());
    }

    /// The table without the columns in which no row has anything.
    pub fn into_block(mut self) -> Block {
        for column in (0..self.columns.len()).rev() {
            if self.rows.iter().all(|row| row[column].text.is_empty()) {
                self.remove_column(column);
            }
        }
        Block::Table(self)
    }

    fn remove_column(&mut self, column: usize) {
        self.columns.remove(column);
        for row in &mut self.rows {
            row.remove(column);
        }
    }
}
