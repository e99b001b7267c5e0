//! Where a command's figures are printed, and in what format.

use regex::Regex;

use super::metrics::Better;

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

/// A regex with the groups `name` and `value`, and perhaps `unit`.
#[derive(Clone, Debug)]
pub struct ResultPattern {
    pub regex: Regex,
    pub from: Stream,
    /// Where the match has none.
    pub unit: String,
    pub better: Option<Better>,
}

impl Harness {
    pub fn source(&self) -> &str {
        match self {
            Self::Format(name) => name,
            Self::Pattern(pattern) => pattern.regex.as_str(),
        }
    }

    pub fn stream(&self) -> Stream {
        if let Self::Pattern(pattern) = self {
            pattern.from
        } else {
            Stream::Stdout
        }
    }
}
