//! Why a run's output gave no results, and how a user is told.

use std::fmt;

use super::reading::{MOST_FIGURES, MOST_NAME_BYTES};
use crate::model::{MOST_RESULTS, clip, grouped, without_identifiers};

/// Why the output of a harness cannot be used.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ReadError {
    #[error("its output {fault}.{advice}{beginning}")]
    Unfit {
        fault: Fault,
        advice: Advice,
        beginning: Beginning,
    },
    #[error("its output is cut short.{0}")]
    CutShort(Beginning),
    #[error(
        "its output stops before the PASS or FAIL that ends `go test`. If another program wrote \
         it, add `; echo PASS`.{0}"
    )]
    WithoutPass(Beginning),
    #[error(
        "it passes the limit of {} figures for one run, repeats included. Run fewer",
        grouped(MOST_FIGURES as f64)
    )]
    TooManyFigures,
    #[error(
        "it passes the limit of {} results. Run fewer at once, with the harness's filter",
        grouped(MOST_RESULTS as f64)
    )]
    TooManyResults,
    #[error(
        "the names of its results pass the limit of {} MB together. Run fewer",
        MOST_NAME_BYTES / 1_000_000
    )]
    NamesTooLong,
}

/// What is wrong with output that is not that of the harness.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("has a result without a name")]
    Nameless,
    #[error("is empty")]
    Empty,
    #[error("holds no result of `{harness}`")]
    NoResult { harness: String },
    #[error("is not that of `{harness}`: {why}")]
    Malformed { harness: String, why: String },
}

/// What a user can do about output that is not that of the harness.
#[derive(Debug, PartialEq)]
pub enum Advice {
    /// The output fits the format of this name.
    OtherFormat(&'static str),
    /// These words say how to make the harness print its format.
    Usage(&'static str),
    None,
}

impl fmt::Display for Advice {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::OtherFormat(name) => write!(formatter, " It reads as the harness `{name}`."),
            Self::Usage(words) => write!(formatter, " {words}"),
            Self::None => Ok(()),
        }
    }
}

/// The first lines of an output, as an error quotes them.
#[derive(Debug, PartialEq)]
pub struct Beginning(Vec<String>);

impl Beginning {
    pub(super) fn of(text: &str) -> Self {
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        let quoted = lines
            .take(3)
            .map(|line| without_identifiers(&clip(line, 80)));
        Self(quoted.collect())
    }
}

impl fmt::Display for Beginning {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if self.0.is_empty() {
            return Ok(());
        }
        write!(formatter, " It began:")?;
        for line in &self.0 {
            write!(formatter, " `{line}`")?;
        }
        Ok(())
    }
}
