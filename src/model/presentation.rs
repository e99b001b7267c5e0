//! How results are shown and exported. None of it changes a figure.

use lazy_regex::regex_is_match;
use serde::{Deserialize, Serialize};

use super::conversion::conversion;
use super::units::{BYTES, COUNT, SECONDS, format_value};

/// A form in which results are written to a file outside the bundle.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Export {
    Json,
    /// As hyperfine 1 wrote it.
    JsonV1,
    Csv,
    Markdown,
    Asciidoc,
    Orgmode,
    /// Markdown that is short enough for a pull request.
    Comment,
    #[serde(other)]
    Unknown,
}

/// What a run prints while it goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Style {
    /// The dashboard on a terminal, and else lines of text
    #[default]
    #[value(alias = "full")]
    Auto,
    /// Lines of text
    #[value(alias = "color")]
    Basic,
    /// As auto, without colours
    Nocolor,
    /// Nothing but failures
    None,
}

/// The order of the rows of a group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Order {
    /// The quickest first
    MeanTime,
    /// As they were given
    #[default]
    #[value(alias = "auto")]
    #[serde(other)]
    Command,
}

/// What a suite asks of its tables and exports: their order, their metrics and their units.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Presentation {
    pub order: Order,
    /// For every time in a table.
    pub time_unit: Option<String>,
    /// The metrics of the exports. The first is that of their tables.
    pub shown: Vec<ShownMetric>,
}

/// A metric that the exports show, with the symbol of its unit if the suite names one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ShownMetric {
    pub name: String,
    pub unit: Option<String>,
}

/// What the numbers of a parameter are, which says what a sweep over it can show.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Counts {
    Items,
    Threads,
    #[serde(other)]
    Nothing,
}

impl Counts {
    /// What a parameter of this name usually counts.
    pub fn by_name(parameter: &str) -> Option<Self> {
        if regex_is_match!(
            r"(?i)^(n|size|count|(num_)?(items|rows|lines|files|records))$",
            parameter
        ) {
            return Some(Self::Items);
        }
        if regex_is_match!(r"(?i)^(j|(n|num)?_?(threads|jobs|cores|cpus))$", parameter) {
            return Some(Self::Threads);
        }
        None
    }
}

/// Why a metric cannot be shown in the unit that was named.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum MultipleError {
    #[error("this metric keeps its own unit. Leave the unit out")]
    HasNone,
    #[error("`{text}` is not a unit of this metric. Choose from: {}", symbols.join(", "))]
    Unknown {
        text: String,
        symbols: Vec<&'static str>,
    },
}

/// A multiple of a base unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Multiple {
    pub symbol: &'static str,
    pub size: f64,
}

const TIMES: [(&str, f64); 6] = [
    ("ns", 1e-9),
    ("µs", 1e-6),
    ("ms", 1e-3),
    ("s", 1.0),
    ("min", 60.0),
    ("h", 3600.0),
];
const COUNTS: [(&str, f64); 4] = [("count", 1.0), ("k", 1e3), ("M", 1e6), ("B", 1e9)];
const SIZES: [(&str, f64); 9] = [
    ("B", 1.0),
    ("kB", 1e3),
    ("MB", 1e6),
    ("GB", 1e9),
    ("TB", 1e12),
    ("KiB", (1_u64 << 10) as f64),
    ("MiB", (1_u64 << 20) as f64),
    ("GiB", (1_u64 << 30) as f64),
    ("TiB", (1_u64 << 40) as f64),
];

impl Multiple {
    fn all_of(base: &str) -> impl Iterator<Item = Self> + use<> {
        let all: &[_] = match base {
            SECONDS => &TIMES,
            BYTES => &SIZES,
            COUNT => &COUNTS,
            _ => &[],
        };
        all.iter().map(|&(symbol, size)| Self { symbol, size })
    }

    /// Reads a symbol, or for a time also a word such as `millisecond`.
    pub fn parse(text: &str, base: &str) -> Result<Self, MultipleError> {
        let seconds = if base == SECONDS {
            conversion(text, SECONDS)
        } else {
            None
        };
        for multiple in Self::all_of(base) {
            if multiple.symbol == text.trim() || Some(multiple.size) == seconds {
                return Ok(multiple);
            }
        }

        let symbols: Vec<_> = Self::all_of(base).map(|multiple| multiple.symbol).collect();
        if symbols.is_empty() {
            return Err(MultipleError::HasNone);
        }
        Err(MultipleError::Unknown {
            text: text.to_owned(),
            symbols,
        })
    }

    /// The base unit itself, if it is one that has multiples.
    pub fn base_of(base: &str) -> Option<Self> {
        Self::all_of(base).find(|multiple| multiple.size == 1.0)
    }

    /// A value in this multiple, without the symbol. A small one gets the digits that tell it from zero.
    pub fn digits(self, value: f64) -> String {
        let scaled = value / self.size;
        let usual = if self.symbol == SECONDS { 3 } else { 1 };
        let needed = if scaled.is_normal() {
            (-scaled.abs().log10()).ceil().clamp(0.0, 12.0) as usize
        } else {
            0
        };
        format!("{scaled:.*}", needed.max(usual))
    }
}

impl Presentation {
    pub fn is_usual(&self) -> bool {
        *self == Self::default()
    }

    /// The multiple that was named with this metric.
    pub fn named_multiple(&self, metric: &str, base: &str) -> Option<Multiple> {
        let shown = self.shown.iter().find(|shown| shown.name == metric)?;
        Multiple::parse(shown.unit.as_ref()?, base).ok()
    }

    /// The multiple that tables are to use for this metric, if any was asked for.
    pub fn multiple(&self, metric: &str, base: &str) -> Option<Multiple> {
        if let Some(named) = self.named_multiple(metric, base) {
            return Some(named);
        }
        if base != SECONDS {
            return None;
        }
        Multiple::parse(self.time_unit.as_ref()?, base).ok()
    }

    /// A value with its unit, as a table shows it.
    pub fn figure(&self, value: f64, metric: &str, base: &str) -> String {
        match self.multiple(metric, base) {
            Some(multiple) => format!("{} {}", multiple.digits(value), multiple.symbol),
            None => format_value(value, base),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_is_read_by_its_symbol_or_its_name_and_only_for_its_kind() {
        for text in ["us", "µs", "microsecond", " Microseconds"] {
            assert_eq!(
                Multiple::parse(text, SECONDS).unwrap().symbol,
                "µs",
                "{text}"
            );
        }
        assert_eq!(
            [BYTES, COUNT].map(|base| Multiple::parse("B", base).unwrap().size),
            [1.0, 1e9]
        );
        assert!(
            Multiple::parse("ms", BYTES)
                .unwrap_err()
                .to_string()
                .contains("MiB")
        );
    }

    #[test]
    fn a_small_value_in_a_large_unit_is_not_shown_as_zero() {
        let seconds = Multiple::base_of(SECONDS).unwrap();
        assert_eq!(
            [1.2344, 0.00042, 0.0].map(|value| seconds.digits(value)),
            ["1.234", "0.0004", "0.000"]
        );
    }
}
