//! Where a command's figures are printed, and in what format.

use regex::Regex;

use super::metrics::Better;

/// One of the two outputs of a command.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// How named results are read from a command's output.
#[derive(Clone, Debug)]
pub enum Harness {
    /// A known format, by its name.
    Format(&'static str),
    Pattern(ResultPattern),
}

/// A suite's own way to read named results: a regex with the groups `name` and `value`, and perhaps `unit`.
#[derive(Clone, Debug)]
pub struct ResultPattern {
    pub regex: Regex,
    pub from: Stream,
    /// The unit of a match that names none.
    pub unit: String,
    pub better: Option<Better>,
}

impl Harness {
    /// The name of its format, or its regex.
    pub fn source(&self) -> &str {
        match self {
            Self::Format(name) => name,
            Self::Pattern(pattern) => pattern.regex.as_str(),
        }
    }

    /// The output in which the results are looked for.
    pub fn stream(&self) -> Stream {
        match self {
            Self::Format(_) => Stream::Stdout,
            Self::Pattern(pattern) => pattern.from,
        }
    }
}
