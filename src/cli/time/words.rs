//! Splits text from the command line into words, and an `--env` into variables.

use std::path::{Path, PathBuf, is_separator};

use anyhow::{Result, anyhow, bail};
use indexmap::IndexMap;
use lazy_regex::regex_is_match;

use crate::model::{needs_quotes, split_literally, text_of};

/// The variables of one `--env`, as they were typed.
pub type Variables = IndexMap<String, String>;

/// Splits a text as a shell would. It has at least one word.
pub fn words_of(text: &str) -> Result<Vec<String>> {
    split_literally(text, !cfg!(windows)).map_err(|why| anyhow!("in `{text}`, {why}"))
}

/// A text in which the operator's shell may have put `$PWD`, with that folder kept to one word.
pub fn with_current_folder_quoted(text: &str) -> String {
    let logical = std::env::var_os("PWD").map(PathBuf::from);
    let mut text = text.to_owned();
    for current in logical.into_iter().chain(std::env::current_dir()) {
        for folder in current.ancestors().filter(|folder| folder.is_absolute()) {
            text = with_folder_quoted(&text, folder);
        }
    }
    text
}

fn with_folder_quoted(text: &str, folder: &Path) -> String {
    let folder = text_of(folder);
    if !needs_quotes(&folder) {
        return text.to_owned();
    }
    let mut pieces = text.split(&folder);
    let mut quoted = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_outside_quotes = split_literally(&format!("{quoted}x"), !cfg!(windows)).is_ok();
        if !is_outside_quotes || !piece.starts_with(is_separator) {
            quoted += &folder;
        } else if cfg!(windows) {
            quoted += &format!("\"{folder}\"");
        } else {
            quoted += &format!("'{}'", folder.replace('\'', r"'\''"));
        }
        quoted += piece;
    }
    quoted
}

fn read_assignment(word: &str) -> Result<(String, String)> {
    if let Some((name, value)) = word.split_once('=')
        && regex_is_match!(r"^[A-Za-z_][A-Za-z0-9_]*$", name)
    {
        return Ok((name.to_owned(), value.to_owned()));
    }
    bail!("--env: `{word}` is not NAME=value. Quote a value that has spaces.");
}

/// The variables that one `--env` sets.
pub fn read_variables(text: &str) -> Result<Variables> {
    if text.trim().is_empty() {
        return Ok(Variables::new());
    }
    let words = words_of(text)?;
    words.iter().map(|word| read_assignment(word)).collect()
}
