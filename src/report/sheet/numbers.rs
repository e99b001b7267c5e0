//! Numbers as spreadsheets write them, with either decimal mark. One that could be read two ways is refused.

use crate::model::clip;

const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];

/// The decimal mark of a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Notation {
    Point,
    Comma,
    Unknown,
}

/// The digits of a whole number whose thousands may be set apart by `separator` or a space.
fn ungrouped(text: &str, separator: char) -> Option<String> {
    let groups: Vec<&str> = text
        .split(|character| character == separator || SPACERS.contains(&character))
        .collect();
    let is_sound = match groups.as_slice() {
        [first, rest @ ..] if !rest.is_empty() => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && rest.iter().all(|group| group.len() == 3)
        }
        _ => true,
    };
    Some(groups.concat())
        .filter(|digits| is_sound && digits.bytes().all(|byte| byte.is_ascii_digit()))
}

fn read_with(text: &str, mark: char, separator: char) -> Option<f64> {
    let (sign, text) = text
        .strip_prefix(['-', '\u{2212}'])
        .map_or((1.0, text.trim_start_matches('+')), |rest| (-1.0, rest));
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    let value: f64 = format!("{}.{fraction}e{exponent}", ungrouped(whole, separator)?)
        .parse()
        .ok()?;
    Some(sign * value).filter(|value| value.is_finite())
}

/// The value with a decimal point, and with a decimal comma.
fn readings(text: &str) -> (Option<f64>, Option<f64>) {
    (read_with(text, '.', ','), read_with(text, ',', '.'))
}

impl Notation {
    /// What the figures of a file show. Where they show nothing, commas between fields speak for a point.
    pub fn of<'a>(figures: impl Iterator<Item = &'a str>, delimiter: u8) -> Self {
        let (mut point, mut comma, mut has_comma) = (false, false, false);
        for text in figures {
            let (with_point, with_comma) = readings(text);
            point |= with_point.is_some() && with_comma.is_none();
            comma |= with_comma.is_some() && with_point.is_none();
            has_comma |= text.contains(',');
        }
        match (point, comma) {
            (true, false) => Self::Point,
            (false, true) => Self::Comma,
            (false, false) if delimiter == b',' && !has_comma => Self::Point,
            _ => Self::Unknown,
        }
    }

    pub fn number(self, text: &str) -> Result<f64, String> {
        match (readings(text), self) {
            ((Some(point), Some(comma)), Self::Unknown) if point != comma => Err(format!(
                "`{text}` could mean {point} or {comma}. Save the file without thousands separators, with a decimal point and commas between fields."
            )),
            ((_, Some(value)), Self::Comma) | ((Some(value), _) | (_, Some(value)), _) => Ok(value),
            _ if text.is_empty() => {
                Err("is empty on a row that passed. Fill it in, or remove the row.".to_owned())
            }
            _ => Err(format!(
                "`{}` is not a number. Write digits alone, like 20 or 20.5.",
                clip(text, 40)
            )),
        }
    }
}

/// A count is whole, which settles what its marks mean.
pub fn count(text: &str) -> Result<f64, String> {
    let (point, comma) = readings(text);
    let whole = [point, comma]
        .into_iter()
        .flatten()
        .filter(|value| value.fract() == 0.0 && *value >= 0.0);
    whole.reduce(f64::max).ok_or_else(|| {
        format!(
            "`{}` is not a whole number. Write it like 1500.",
            clip(text, 40)
        )
    })
}
