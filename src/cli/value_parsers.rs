//! Reads the values of single flags. An error is shown after clap's own `invalid value`.

use std::convert::Infallible;
use std::path::PathBuf;
use std::time::Duration;

use crate::model::{
    Better, MOST_ROUNDS, Multiple, MultipleError, OkCodes, QuantityError, SECONDS, parse_duration,
};
use crate::suite::paths;

/// Why a flag cannot take a value.
#[derive(Debug, thiserror::Error)]
pub enum FlagError {
    #[error("give a whole number of rounds from 1 to the limit of {MOST_ROUNDS}")]
    NotRounds,
    #[error("give `lower` or `higher`")]
    NotADirection,
    #[error("write it as NAME=VALUE")]
    NotAnAssignment,
    #[error("write it as TOOL=TEXT, like --label 'gzip=gzip 1.12'")]
    NotALabel,
    #[error("give exit codes such as 1,2, or no value for all of them")]
    NotExitCodes,
    /// hyperfine's `--debug-mode` prints times without running anything.
    #[error("benchgate makes up no times. To see what would run, pass --dry-run")]
    MadeUpTimes,
}

pub fn parse_better(text: &str) -> Result<Better, FlagError> {
    match text {
        "lower" => Ok(Better::Lower),
        "higher" => Ok(Better::Higher),
        _ => Err(FlagError::NotADirection),
    }
}

pub fn parse_rounds(text: &str) -> Result<u32, FlagError> {
    match text.trim().parse() {
        Ok(rounds @ 1..=MOST_ROUNDS) => Ok(rounds),
        _ => Err(FlagError::NotRounds),
    }
}

/// Expands a leading `~`, which a shell leaves as it is in `--out=~/charts`.
pub fn parse_path(text: &str) -> Result<PathBuf, Infallible> {
    Ok(paths::expand_home(text))
}

fn sides_of_equals(text: &str) -> Option<(String, String)> {
    let (left, right) = text.split_once('=')?;
    Some((left.trim().to_owned(), right.trim().to_owned()))
}

/// Reads `NAME=VALUE`.
pub fn parse_assignment(text: &str) -> Result<(String, String), FlagError> {
    sides_of_equals(text).ok_or(FlagError::NotAnAssignment)
}

/// Reads `TOOL=TEXT`.
pub fn parse_label(text: &str) -> Result<(String, String), FlagError> {
    sides_of_equals(text).ok_or(FlagError::NotALabel)
}

/// Reads `TOOL=PATH`, or a path alone, which may itself hold an equals sign. The tool is then empty.
pub fn tool_and_path(text: &str) -> (&str, &str) {
    match text.split_once('=') {
        Some((tool, path)) if !tool.contains(std::path::is_separator) => (tool.trim(), path.trim()),
        _ => ("", text),
    }
}

/// Reads the exit codes that are accepted besides 0.
pub fn parse_codes(text: &str) -> Result<OkCodes, FlagError> {
    if matches!(text.trim(), "" | "all-non-zero") {
        return Ok(OkCodes::Any);
    }
    let mut codes = Vec::new();
    for code in text.split(',') {
        codes.push(code.trim().parse().map_err(|_| FlagError::NotExitCodes)?);
    }
    codes.push(0);
    Ok(OkCodes::Only(codes))
}

/// Reads a duration that may also be 0.
pub fn parse_patience(text: &str) -> Result<Duration, QuantityError> {
    if text.trim().parse() == Ok(0.0) {
        return Ok(Duration::ZERO);
    }
    parse_duration(text)
}

pub fn parse_time_unit(text: &str) -> Result<Multiple, MultipleError> {
    Multiple::parse(text, SECONDS)
}

pub fn refuse_made_up_times(_: &str) -> Result<bool, FlagError> {
    Err(FlagError::MadeUpTimes)
}
