//! Typed access to TOML values that remembers where in the file each one stands.

use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::keys::{SYSTEMS, Shape};
use crate::model::{clip, suggestion};

/// What is wrong with a suite, and where.
#[derive(Debug)]
pub struct SuiteError {
    /// `None` when the cause is a flag, and not the file.
    pub span: Option<Range<usize>>,
    pub message: String,
}

pub type Parsed<T> = Result<T, SuiteError>;

pub fn problem<T>(span: Range<usize>, message: impl Into<String>) -> Parsed<T> {
    Err(SuiteError {
        span: Some(span),
        message: message.into(),
    })
}

/// Whether `linux`, `macos`, `windows` or `unix` names the system that this is.
pub fn is_this_system(name: &str) -> bool {
    name == std::env::consts::OS || name == std::env::consts::FAMILY
}

#[derive(Clone, Copy)]
pub struct Node<'a>(&'a Spanned<DeValue<'a>>);

pub struct Entry<'a> {
    pub name: &'a str,
    pub name_span: Range<usize>,
    pub value: Node<'a>,
}

pub struct Table<'a> {
    entries: &'a DeTable<'a>,
    shape: &'static Shape,
    pub span: Range<usize>,
}

impl<'a> Node<'a> {
    pub fn span(self) -> Range<usize> {
        self.0.span()
    }

    pub fn fail<T>(self, message: impl Into<String>) -> Parsed<T> {
        problem(self.span(), message)
    }

    /// Places the error of a parser at this value.
    pub fn accept<T>(self, result: Result<T, String>) -> Parsed<T> {
        result.or_else(|message| self.fail(message))
    }

    fn expected<T>(self, what: &str) -> Parsed<T> {
        self.fail(format!(
            "expected {what}, found {}",
            self.0.get_ref().type_str()
        ))
    }

    /// The value for this system, if it is written like `{ unix = ..., windows = ... }`.
    fn for_this_system(self) -> Option<Self> {
        match self.0.get_ref() {
            DeValue::Table(table)
                if !table.is_empty()
                    && table.keys().all(|key| SYSTEMS.contains(&&**key.get_ref())) =>
            {
                SYSTEMS
                    .iter()
                    .filter(|system| is_this_system(system))
                    .find_map(|system| table.get(*system))
                    .map(Node)
            }
            _ => Some(self),
        }
    }

    pub fn is_table(self) -> bool {
        self.0.get_ref().is_table()
    }

    pub fn is_text(self) -> bool {
        self.0.get_ref().is_str()
    }

    pub fn text(self) -> Parsed<&'a str> {
        match self.0.get_ref().as_str() {
            Some(text) if text.contains('\0') => {
                self.fail("a NUL character cannot be part of a command or a name")
            }
            Some(text) => Ok(text),
            None => self.expected("text in quotes"),
        }
    }

    pub fn boolean(self) -> Parsed<bool> {
        self.0
            .get_ref()
            .as_bool()
            .map_or_else(|| self.expected("true or false"), Ok)
    }

    /// Text, a number or a boolean.
    pub fn plain(self) -> Parsed<serde_json::Value> {
        let value = match self.0.get_ref() {
            DeValue::String(_) => Some(self.text()?.into()),
            DeValue::Boolean(value) => Some((*value).into()),
            DeValue::Integer(integer) => i64::from_str_radix(integer.as_str(), integer.radix())
                .ok()
                .map(Into::into),
            DeValue::Float(float) if loses_zeros(float.as_str()) => {
                let written = float.as_str();
                let read = written.trim_end_matches('0').trim_end_matches('.');
                let advice = format!("Write \"{written}\" or {read}.");
                return self.fail(format!(
                    "as a number, {written} loses its last zero. {advice}"
                ));
            }
            DeValue::Float(float) => float
                .as_str()
                .parse()
                .ok()
                .filter(|value: &f64| value.is_finite())
                .map(Into::into),
            _ => return self.expected("text, a number, true or false"),
        };
        value.map_or_else(|| self.fail("this number is out of range"), Ok)
    }

    /// The items of a list. Any other value is a list of one.
    pub fn items(self) -> Vec<Self> {
        match self.0.get_ref() {
            DeValue::Array(items) => items
                .iter()
                .filter_map(|item| Node(item).for_this_system())
                .collect(),
            _ => vec![self],
        }
    }

    pub fn choice<T: Copy>(self, choices: &[(&str, T)]) -> Parsed<T> {
        let word = self.text()?;
        match choices
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(word.trim()))
        {
            Some((_, value)) => Ok(*value),
            None => self.fail(format!(
                "unknown value `{word}`. {}",
                suggestion(word, choices.iter().map(|(name, _)| *name))
            )),
        }
    }

    /// The entries of a table whose keys are the author's.
    pub fn entries(self) -> Parsed<Vec<Entry<'a>>> {
        let Some(table) = self.0.get_ref().as_table() else {
            return self.expected("a table");
        };
        let entry = |(name, value): (&'a Spanned<std::borrow::Cow<'a, str>>, _)| {
            Some(Entry {
                name: name.get_ref(),
                name_span: name.span(),
                value: Node(value).for_this_system()?,
            })
        };
        Ok(table.iter().filter_map(entry).collect())
    }

    pub fn table(self, shape: &'static Shape) -> Parsed<Table<'a>> {
        match self.0.get_ref().as_table() {
            Some(entries) => Table::new(entries, self.span(), shape),
            None => self.expected("a table"),
        }
    }
}

/// Whether a decimal such as the version 3.10 would reach a command as another text.
pub fn loses_zeros(number: &str) -> bool {
    let is_padded =
        |digits: &str| digits.len() > 1 && digits.ends_with('0') && digits.parse::<u64>().is_ok();
    number
        .split_once('.')
        .is_some_and(|(_, digits)| is_padded(digits))
}

impl<'a> Table<'a> {
    pub fn new(
        entries: &'a DeTable<'a>,
        span: Range<usize>,
        shape: &'static Shape,
    ) -> Parsed<Self> {
        match entries
            .keys()
            .find(|name| shape.keys().all(|key| key.name != name.get_ref()))
        {
            Some(name) => {
                let advice = match name
                    .get_ref()
                    .starts_with(|first: char| first.is_ascii_digit())
                {
                    true => "Put a name that holds a dot in quotes, as in run.\"python3.11\"."
                        .to_owned(),
                    false => suggestion(name.get_ref(), shape.keys().map(|key| key.name)),
                };
                let key = clip(name.get_ref(), 60);
                problem(
                    name.span(),
                    format!("unknown key `{key}` in a {}. {advice}", shape.name),
                )
            }
            None => Ok(Self {
                entries,
                shape,
                span,
            }),
        }
    }

    pub fn get(&self, name: &str) -> Option<Node<'a>> {
        debug_assert!(
            self.shape.keys().any(|key| key.name == name),
            "`{name}` is not a key of a {}",
            self.shape.name
        );
        let node = Node(self.entries.get(name)?);
        // These tables hold names of the author's choice, which may well be `linux`.
        if matches!(name, "vars" | "params" | "where") {
            Some(node)
        } else {
            node.for_this_system()
        }
    }

    pub fn require(&self, name: &str) -> Parsed<Node<'a>> {
        self.get(name).map_or_else(
            || self.fail(format!("this {} needs the key `{name}`", self.shape.name)),
            Ok,
        )
    }

    pub fn fail<T>(&self, message: impl Into<String>) -> Parsed<T> {
        problem(self.span.clone(), message)
    }

    pub fn optional<T>(
        &self,
        name: &str,
        read: impl FnOnce(Node<'a>) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        self.get(name).map(read).transpose()
    }

    pub fn list<T>(&self, name: &str, read: impl FnMut(Node<'a>) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.get(name)
            .into_iter()
            .flat_map(Node::items)
            .map(read)
            .collect()
    }

    pub fn text(&self, name: &str) -> Parsed<Option<String>> {
        self.optional(name, |node| node.text().map(str::to_owned))
    }

    pub fn texts(&self, name: &str) -> Parsed<Vec<String>> {
        self.list(name, |node| node.text().map(str::to_owned))
    }

    pub fn flag(&self, name: &str) -> Parsed<bool> {
        Ok(self.optional(name, Node::boolean)?.unwrap_or(false))
    }

    pub fn tables(&self, name: &str, shape: &'static Shape) -> Parsed<Vec<Table<'a>>> {
        self.list(name, |node| node.table(shape))
    }
}

/// The ids of a list of tables, each present and each different.
pub fn unique_ids(tables: &[Table], key: &str) -> Parsed<Vec<String>> {
    let mut ids = indexmap::IndexSet::new();
    for table in tables {
        let node = table.require(key)?;
        let id = node.text()?;
        if id.trim().is_empty() {
            return node.fail(format!("the {key} is empty. Give it a name."));
        }
        if !ids.insert(id.to_owned()) {
            return node.fail(format!(
                "duplicate {} {key} `{id}`. Give each its own.",
                table.shape.name
            ));
        }
    }
    Ok(ids.into_iter().collect())
}

/// A name that must be one of `known`.
pub fn reference(node: Node, what: &str, known: &[String]) -> Parsed<String> {
    let name = node.text()?;
    match known.iter().any(|id| id == name) {
        true => Ok(name.to_owned()),
        false => node.fail(format!(
            "unknown {what} `{name}`. {}",
            suggestion(name, known.iter().map(String::as_str))
        )),
    }
}
