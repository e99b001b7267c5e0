//! Typed access to TOML values that remembers where in the file each one stands.

use std::ops::Range;

use indexmap::IndexSet;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::error::{Expected, KeyAdvice, Mistake, NameKind, Parsed, SuiteError};
use super::keys::{SYSTEMS, Shape};
use crate::model::Suggestion;

/// Whether `linux`, `macos`, `windows` or `unix` names the system that this is.
pub fn is_this_system(name: &str) -> bool {
    name == std::env::consts::OS || name == std::env::consts::FAMILY
}

/// One value of a suite file, of any type.
#[derive(Clone, Copy)]
pub struct Node<'a>(&'a Spanned<DeValue<'a>>);

/// A value under a name that the suite's author chose.
pub struct Entry<'a> {
    pub name: &'a str,
    pub name_span: Range<usize>,
    pub value: Node<'a>,
}

/// A table that has only the keys of its shape.
pub struct Table<'a> {
    entries: &'a DeTable<'a>,
    shape: &'static Shape,
    pub span: Range<usize>,
}

impl<'a> Node<'a> {
    pub fn span(self) -> Range<usize> {
        self.0.span()
    }

    /// Fails with a mistake at this value.
    pub fn fail<T>(self, mistake: impl Into<Mistake>) -> Parsed<T> {
        Err(SuiteError::at(self.span(), mistake))
    }

    /// Places the error of a parser at this value.
    pub fn accept<T>(self, result: Result<T, impl Into<Mistake>>) -> Parsed<T> {
        result.map_err(|mistake| SuiteError::at(self.span(), mistake))
    }

    fn wrong_type<T>(self, expected: Expected) -> Parsed<T> {
        let found = self.0.get_ref().type_str();
        self.fail(Mistake::WrongType { expected, found })
    }

    /// The value for this system, if it is written like `{ unix = ..., windows = ... }`.
    fn for_this_system(self) -> Option<Self> {
        let Some(table) = self.0.get_ref().as_table() else {
            return Some(self);
        };
        let names_only_systems = table.keys().all(|key| SYSTEMS.contains(&&**key.get_ref()));
        if table.is_empty() || !names_only_systems {
            return Some(self);
        }
        let mut own_names = SYSTEMS.into_iter().filter(|system| is_this_system(system));
        own_names.find_map(|system| table.get(system)).map(Node)
    }

    pub fn is_table(self) -> bool {
        self.0.get_ref().is_table()
    }

    pub fn is_text(self) -> bool {
        self.0.get_ref().is_str()
    }

    pub fn text(self) -> Parsed<&'a str> {
        match self.0.get_ref().as_str() {
            Some(text) if text.contains('\0') => self.fail(Mistake::NulCharacter),
            Some(text) => Ok(text),
            None => self.wrong_type(Expected::Text),
        }
    }

    pub fn owned_text(self) -> Parsed<String> {
        self.text().map(str::to_owned)
    }

    pub fn boolean(self) -> Parsed<bool> {
        match self.0.get_ref().as_bool() {
            Some(value) => Ok(value),
            None => self.wrong_type(Expected::Boolean),
        }
    }

    /// Text, a number or a boolean.
    pub fn plain(self) -> Parsed<serde_json::Value> {
        match self.0.get_ref() {
            DeValue::String(_) => Ok(self.text()?.into()),
            DeValue::Boolean(value) => Ok((*value).into()),
            DeValue::Integer(integer) => {
                match i64::from_str_radix(integer.as_str(), integer.radix()) {
                    Ok(number) => Ok(number.into()),
                    Err(_) => self.fail(Mistake::NumberOutOfRange),
                }
            }
            DeValue::Float(float) => Ok(self.decimal(float.as_str())?.into()),
            _ => self.wrong_type(Expected::Plain),
        }
    }

    fn decimal(self, written: &str) -> Parsed<f64> {
        if loses_zeros(written) {
            let written = written.to_owned();
            return self.fail(Mistake::LostZero { written });
        }
        match written.parse::<f64>() {
            Ok(number) if number.is_finite() => Ok(number),
            _ => self.fail(Mistake::NumberOutOfRange),
        }
    }

    /// The items of a list. Any other value is a list of one.
    pub fn items(self) -> Vec<Self> {
        let DeValue::Array(items) = self.0.get_ref() else {
            return vec![self];
        };
        items
            .iter()
            .map(Node)
            .filter_map(Node::for_this_system)
            .collect()
    }

    /// What one of some fixed words stands for. It may be written in any letter case.
    pub fn choice<T: Copy>(self, choices: &[(&str, T)]) -> Parsed<T> {
        let word = self.text()?;
        for (name, value) in choices {
            if name.eq_ignore_ascii_case(word.trim()) {
                return Ok(*value);
            }
        }
        let known = choices.iter().map(|(name, _)| *name);
        self.fail(unknown_name(NameKind::Value, word, known))
    }

    /// A name that must be one of `known`.
    pub fn reference(self, kind: NameKind, known: &[String]) -> Parsed<String> {
        let name = self.owned_text()?;
        if !known.contains(&name) {
            return self.fail(unknown_name(kind, &name, known.iter().map(String::as_str)));
        }
        Ok(name)
    }

    /// The entries of a table whose keys are the author's.
    pub fn entries(self) -> Parsed<Vec<Entry<'a>>> {
        let Some(table) = self.0.get_ref().as_table() else {
            return self.wrong_type(Expected::Table);
        };
        let mut entries = Vec::new();
        for (name, value) in table {
            if let Some(value) = Node(value).for_this_system() {
                entries.push(Entry {
                    name: name.get_ref(),
                    name_span: name.span(),
                    value,
                });
            }
        }
        Ok(entries)
    }

    pub fn table(self, shape: &'static Shape) -> Parsed<Table<'a>> {
        match self.0.get_ref().as_table() {
            Some(entries) => Table::new(entries, self.span(), shape),
            None => self.wrong_type(Expected::Table),
        }
    }
}

impl Entry<'_> {
    /// Fails with a mistake at the name.
    pub fn fail<T>(&self, mistake: Mistake) -> Parsed<T> {
        Err(SuiteError::at(self.name_span.clone(), mistake))
    }
}

/// The mistake of a name that is not one of `known`.
pub fn unknown_name<'a>(
    kind: NameKind,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Mistake {
    Mistake::UnknownName {
        kind,
        name: name.to_owned(),
        advice: Suggestion::of(name, known),
    }
}

fn unknown_key(key: &str, shape: &Shape) -> Mistake {
    let advice = if key.starts_with(|first: char| first.is_ascii_digit()) {
        KeyAdvice::QuoteTheName
    } else {
        KeyAdvice::Spelling(Suggestion::of(key, shape.keys().map(|known| known.name)))
    };
    Mistake::UnknownKey {
        key: key.to_owned(),
        table: shape.name,
        advice,
    }
}

/// Whether a decimal such as the version 3.10 would reach a command as another text.
pub fn loses_zeros(number: &str) -> bool {
    let Some((_, decimals)) = number.split_once('.') else {
        return false;
    };
    decimals.len() > 1 && decimals.ends_with('0') && decimals.parse::<u64>().is_ok()
}

impl<'a> Table<'a> {
    /// It fails at the first key that the shape does not have.
    pub fn new(
        entries: &'a DeTable<'a>,
        span: Range<usize>,
        shape: &'static Shape,
    ) -> Parsed<Self> {
        for key in entries.keys() {
            if !shape.has_key(key.get_ref()) {
                return Err(SuiteError::at(
                    key.span(),
                    unknown_key(key.get_ref(), shape),
                ));
            }
        }
        Ok(Self {
            entries,
            shape,
            span,
        })
    }

    /// The value of a key. One that is only for other systems is as if it were absent.
    pub fn get(&self, key: &str) -> Option<Node<'a>> {
        debug_assert!(
            self.shape.has_key(key),
            "`{key}` is not a key of a {}",
            self.shape.name
        );
        let node = Node(self.entries.get(key)?);
        // These tables hold names of the author's choice, which may well be `linux`.
        if matches!(key, "vars" | "params" | "where" | "limits") {
            return Some(node);
        }
        node.for_this_system()
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn require(&self, key: &'static str) -> Parsed<Node<'a>> {
        match self.get(key) {
            Some(node) => Ok(node),
            None => self.lacks(key),
        }
    }

    /// Fails because the table needs this key.
    pub fn lacks<T>(&self, key: &'static str) -> Parsed<T> {
        let table = self.shape.name;
        self.fail(Mistake::MissingKey { table, key })
    }

    /// Fails with a mistake at this table.
    pub fn fail<T>(&self, mistake: Mistake) -> Parsed<T> {
        Err(SuiteError::at(self.span.clone(), mistake))
    }

    /// The mistake of an earlier table of this shape having the same value for this key.
    pub fn duplicate(&self, key: &'static str, id: &str) -> Mistake {
        Mistake::DuplicateId {
            table: self.shape.name,
            key,
            id: id.to_owned(),
        }
    }

    pub fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(Node<'a>) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// Like [`Self::optional`], for a value that is a table of this shape.
    pub fn optional_table<T>(
        &self,
        key: &str,
        shape: &'static Shape,
        read: impl FnOnce(&Table<'a>) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        self.optional(key, |node| read(&node.table(shape)?))
    }

    /// Reads each item of a list. A key that is absent is an empty list.
    pub fn list<T>(&self, key: &str, read: impl FnMut(Node<'a>) -> Parsed<T>) -> Parsed<Vec<T>> {
        let items = self.get(key).map(Node::items).unwrap_or_default();
        items.into_iter().map(read).collect()
    }

    /// Like [`Self::list`], where an empty list differs from none.
    pub fn optional_list<T>(
        &self,
        key: &str,
        read: impl FnMut(Node<'a>) -> Parsed<T>,
    ) -> Parsed<Option<Vec<T>>> {
        self.optional(key, |node| node.items().into_iter().map(read).collect())
    }

    pub fn text(&self, key: &str) -> Parsed<Option<String>> {
        self.optional(key, Node::owned_text)
    }

    pub fn texts(&self, key: &str) -> Parsed<Vec<String>> {
        self.list(key, Node::owned_text)
    }

    /// A boolean that is false unless it is given.
    pub fn flag(&self, key: &str) -> Parsed<bool> {
        Ok(self.optional(key, Node::boolean)?.unwrap_or(false))
    }

    pub fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Parsed<Option<T>> {
        self.optional(key, |node| node.choice(choices))
    }

    /// The entries of a table whose keys are the author's. A key that is absent has none.
    pub fn entries(&self, key: &str) -> Parsed<Vec<Entry<'a>>> {
        Ok(self.optional(key, Node::entries)?.unwrap_or_default())
    }

    pub fn tables(&self, key: &str, shape: &'static Shape) -> Parsed<Vec<Table<'a>>> {
        self.list(key, |node| node.table(shape))
    }
}

/// The ids of a list of tables, each present and each different.
pub fn unique_ids(tables: &[Table], key: &'static str) -> Parsed<Vec<String>> {
    let mut ids = IndexSet::new();
    for table in tables {
        let node = table.require(key)?;
        let id = node.text()?;
        if id.trim().is_empty() {
            return node.fail(Mistake::EmptyId { key });
        }
        if !ids.insert(id.to_owned()) {
            return node.fail(table.duplicate(key, id));
        }
    }
    Ok(ids.into_iter().collect())
}
