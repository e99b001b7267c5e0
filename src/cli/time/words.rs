//! Splits text from the command line into words, and an `--env` into variables.

use anyhow::{Result, anyhow, bail};
use indexmap::IndexMap;
use lazy_regex::regex_is_match;

use crate::model::split_literally;

/// The variables of one `--env`, as they were typed.
pub type Variables = IndexMap<String, String>;

/// Splits a text as a shell would. It has at least one word.
pub fn words_of(text: &str) -> Result<Vec<String>> {
    split_literally(text, !cfg!(windows)).map_err(|why| anyhow!("in `{text}`, {why}"))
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
