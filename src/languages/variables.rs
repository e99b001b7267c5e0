//! The variables that the languages set for a copy.

use std::env::{join_paths, split_paths, var_os};
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use indexmap::IndexMap;

use crate::model::text_of;

/// The variables of a command, as far as they differ from benchgate's own.
#[derive(Default)]
pub struct Variables(IndexMap<&'static str, OsString>);

impl Variables {
    pub fn set(&mut self, name: &'static str, value: impl AsRef<OsStr>) {
        self.0.insert(name, value.as_ref().to_owned());
    }

    /// The entries of a list such as `PATH`, as they are by now.
    pub fn entries(&self, name: &str) -> Vec<PathBuf> {
        match self.0.get(name).cloned().or_else(|| var_os(name)) {
            Some(value) if !value.is_empty() => split_paths(&value).collect(),
            _ => Vec::new(),
        }
    }

    /// Sets a list, unless it is that already. One with a separator in an entry cannot be set.
    pub fn set_entries(&mut self, name: &'static str, entries: Vec<PathBuf>) {
        if entries != self.entries(name)
            && let Ok(value) = join_paths(entries)
        {
            self.set(name, value);
        }
    }

    pub fn put_first(&mut self, name: &'static str, entry: PathBuf) {
        self.set_entries(name, [vec![entry], self.entries(name)].concat());
    }

    pub fn into_pairs(self) -> Vec<(String, String)> {
        let as_text = |(name, value): (&str, OsString)| (name.to_owned(), text_of(value));
        self.0.into_iter().map(as_text).collect()
    }
}
