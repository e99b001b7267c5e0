//! A report as a list of blocks of plain text. Markdown and HTML are two ways to write the same list.

use serde::Serialize;

use crate::display::{Listing, Tone};
use crate::model::capitalised;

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

    /// Its table, and then its notes.
    pub fn of_listing(listing: Listing) -> [Self; 2] {
        let mut table = Grid::new(&[]);
        for (index, title) in listing.titles.iter().enumerate() {
            table = match (index, title.as_str()) {
                (0, _) => table.then_text(&[&capitalised(title)]),
                (_, "") => table.then_text(&["Verdict"]),
                _ => table.then_figures(&[title]),
            };
        }
        for row in listing.rows {
            let code = row.first().map(|(_, name)| Field::code(name));
            table.push(
                code.into_iter()
                    .chain(row.into_iter().skip(1).map(Field::from)),
            );
        }
        [table.into_block(), Self::list(listing.notes)]
    }

    /// An empty block is left out.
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

#[derive(Clone, Serialize)]
pub struct Chart {
    pub file: String,
    pub title: String,
    pub svg: String,
    /// The same, drawn for a phone.
    pub narrow_svg: Option<String>,
}

#[derive(Clone, Serialize)]
pub struct Field {
    pub text: String,
    pub style: Style,
}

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
}

impl From<String> for Field {
    fn from(text: String) -> Self {
        (Tone::Plain, text).into()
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

#[derive(Clone, Serialize)]
pub struct Column {
    pub title: String,
    /// Figures are aligned to the right.
    pub figures: bool,
    /// A phone does without it.
    pub is_minor: bool,
}

#[derive(Clone, Serialize)]
pub struct Grid {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Field>>,
}

impl Grid {
    pub fn new(titles: &[&str]) -> Self {
        Self {
            columns: Vec::new(),
            rows: Vec::new(),
        }
        .then_text(titles)
    }

    pub fn then_text(self, titles: &[&str]) -> Self {
        self.then(titles, false)
    }

    pub fn then_figures(self, titles: &[&str]) -> Self {
        self.then(titles, true)
    }

    fn then(mut self, titles: &[&str], figures: bool) -> Self {
        self.columns.extend(titles.iter().map(|title| Column {
            title: (*title).to_owned(),
            figures,
            is_minor: false,
        }));
        self
    }

    pub fn with_minor(mut self, titles: &[&str]) -> Self {
        self.columns
            .iter_mut()
            .for_each(|column| column.is_minor = titles.contains(&column.title.as_str()));
        self
    }

    pub fn push<T: Into<Field>>(&mut self, row: impl IntoIterator<Item = T>) {
        self.rows.push(row.into_iter().map(Into::into).collect());
    }

    /// The table without the columns in which no row has anything.
    pub fn into_block(mut self) -> Block {
        for column in (0..self.columns.len()).rev() {
            if self.rows.iter().all(|row| row[column].text.is_empty()) {
                self.columns.remove(column);
                self.rows
                    .iter_mut()
                    .for_each(|row| drop(row.remove(column)));
            }
        }
        Block::Table(self)
    }
}
