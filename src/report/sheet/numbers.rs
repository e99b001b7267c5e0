//! Numbers as spreadsheets write them, with either decimal mark. One that could be read two ways is refused.

use crate::model::clip;

/// What may set thousands apart, whatever the decimal mark is.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];
/// A message quotes at most this much of a field that is no number.
const LONGEST_QUOTE: usize = 40;

/// Why a field cannot be read as a number. Each message follows the title of the field's column.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum NumberError {
    #[error("is empty on a row that passed. Fill it in, or remove the row.")]
    Empty,
    #[error(
        "`{text}` could mean {with_point} or {with_comma}. Save the file without thousands separators, with a decimal point and commas between fields."
    )]
    Ambiguous {
        text: String,
        with_point: f64,
        with_comma: f64,
    },
    #[error(
        "`{}` is not a number. Write digits alone, like 20 or 20.5.",
        clip(text, LONGEST_QUOTE)
    )]
    NotANumber { text: String },
    #[error(
        "`{}` is not a whole number. Write it like 1500.",
        clip(text, LONGEST_QUOTE)
    )]
    NotWhole { text: String },
}

/// The decimal mark of a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Notation {
    Point,
    Comma,
    /// Its figures show both marks, or leave it open.
    Unknown,
}

/// What a text means with each decimal mark, where it is a number with that mark.
struct Readings {
    with_point: Option<f64>,
    with_comma: Option<f64>,
}

impl Readings {
    fn of(text: &str) -> Self {
        Self {
            with_point: read_with(text, '.', ','),
            with_comma: read_with(text, ',', '.'),
        }
    }
}

impl Notation {
    /// What the figures of a file show. Where they show nothing, commas between fields speak for a point.
    pub fn of(figures: &[&str], delimiter: u8) -> Self {
        let mut needs_point = false;
        let mut needs_comma = false;
        for text in figures {
            let readings = Readings::of(text);
            needs_point |= readings.with_point.is_some() && readings.with_comma.is_none();
            needs_comma |= readings.with_comma.is_some() && readings.with_point.is_none();
        }

        let has_comma = figures.iter().any(|text| text.contains(','));
        match (needs_point, needs_comma) {
            (true, false) => Self::Point,
            (false, true) => Self::Comma,
            (false, false) if delimiter == b',' && !has_comma => Self::Point,
            _ => Self::Unknown,
        }
    }

    /// Reads a number. The notation matters only to a text that can be read with either mark.
    pub fn number(self, text: &str) -> Result<f64, NumberError> {
        if text.is_empty() {
            return Err(NumberError::Empty);
        }

        let readings = Readings::of(text);
        match (readings.with_point, readings.with_comma) {
            (Some(with_point), Some(with_comma)) => match self {
                Self::Point => Ok(with_point),
                Self::Comma => Ok(with_comma),
                Self::Unknown if with_point == with_comma => Ok(with_point),
                Self::Unknown => Err(NumberError::Ambiguous {
                    text: text.to_owned(),
                    with_point,
                    with_comma,
                }),
            },
            (Some(only), None) | (None, Some(only)) => Ok(only),
            (None, None) => Err(NumberError::NotANumber {
                text: text.to_owned(),
            }),
        }
    }
}

/// Reads a count. That is whole, which settles what its marks mean.
pub fn count(text: &str) -> Result<f64, NumberError> {
    let readings = Readings::of(text);
    let counts = [readings.with_point, readings.with_comma]
        .into_iter()
        .flatten()
        .filter(|value| value.fract() == 0.0 && *value >= 0.0);

    // `1,000` is whole either way, and nobody writes a count of 1 like that.
    counts
        .reduce(f64::max)
        .ok_or_else(|| NumberError::NotWhole {
            text: text.to_owned(),
        })
}

/// The finite number that a text is, with this decimal mark and this separator of thousands.
fn read_with(text: &str, mark: char, separator: char) -> Option<f64> {
    let (sign, unsigned) = match text.strip_prefix(['-', '\u{2212}']) {
        Some(rest) => (-1.0, rest),
        None => (1.0, text.trim_start_matches('+')),
    };
    let (digits, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    let whole = ungrouped(whole, separator)?;

    let size: f64 = format!("{whole}.{fraction}e{exponent}").parse().ok()?;
    if !size.is_finite() {
        return None;
    }
    Some(sign * size)
}

/// The digits of a whole number whose thousands may be set apart by `separator` or a space.
fn ungrouped(text: &str, separator: char) -> Option<String> {
    let groups: Vec<&str> = text
        .split(|character| character == separator || SPACERS.contains(&character))
        .collect();
    if groups.len() > 1 && !are_thousands(groups[0], &groups[1..]) {
        return None;
    }

    let digits = groups.concat();
    if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    Some(digits)
}

/// Whether groups of digits have the lengths that those of `12,345,678` have.
fn are_thousands(first: &str, rest: &[&str]) -> bool {
    let starts_well = (1..=3).contains(&first.len()) && !first.starts_with('0');
    starts_well && rest.iter().all(|group| group.len() == 3)
}
