//! Numbers as harnesses print them, with the worth of their last digit.

/// A printed number. Its value is NaN if the text is none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    pub value: f64,
    /// 0.01 for `3.25`. A number that is printed in full has none.
    pub last_digit: Option<f64>,
}

impl Number {
    pub const NONE: Self = Self::in_full(f64::NAN);

    /// A number from a program that prints every digit that it has.
    pub const fn in_full(value: f64) -> Self {
        Self {
            value,
            last_digit: None,
        }
    }

    /// Commas group thousands.
    pub fn parse(text: &str) -> Self {
        let text = text.replace(',', "");
        let Ok(value) = text.parse() else {
            return Self::NONE;
        };
        let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((&text, "0"));
        let decimals = digits.split_once('.').map_or(0, |(_, after)| after.len());
        let power = exponent.parse::<f64>().ok();
        Self {
            value,
            last_digit: power.map(|power| 10_f64.powf(power - decimals as f64)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_digit_goes_by_the_text_and_not_by_the_value() {
        let cases = [
            ("100", 1.0),
            ("1,200.00", 0.01),
            ("1.5e3", 100.0),
            ("2E-2", 0.01),
        ];
        for (text, expected) in cases {
            let found = Number::parse(text).last_digit.unwrap();
            assert!((found / expected - 1.0).abs() < 1e-12, "{text}: {found}");
        }
        assert!(Number::parse("1.2.3").value.is_nan());
    }
}
