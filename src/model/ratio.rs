//! An estimate, and a ratio as people say it: `+1.2%` near 1, and `27×` far from it.

use serde::{Deserialize, Serialize};

use super::units::{format_ratio, grouped};

/// From this factor on, a gap that was shown is said in times.
const SHOWN_FACTOR: f64 = 1.25;
/// Any other rise is said in times from here.
const LARGE_RISE: f64 = 2.0;
const MOST_DECIMALS: usize = 9;

/// A median or a ratio, with its interval if that is bounded.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub value: f64,
    pub interval: Option<(f64, f64)>,
}

/// A ratio and its interval as text, both in per cent or both in times.
pub struct Wording {
    /// The ratio itself, with its sign.
    pub size: String,
    ends: Option<[String; 2]>,
    sign: &'static str,
}

/// The figure with as many more decimals as keep it from reading as one of `marks`, which it is not.
fn apart_from(marks: &[f64], figure: f64, fewest_decimals: usize) -> String {
    for decimals in fewest_decimals..MOST_DECIMALS {
        let text = format!("{figure:.decimals$}");
        let reads_as = |mark: &f64| figure != *mark && text.parse() == Ok(*mark);
        if !marks.iter().any(reads_as) {
            return text;
        }
    }
    format!("{figure:.MOST_DECIMALS$}")
}

/// A ratio as a change in per cent, with a `+` if it is a rise.
fn signed_percent(ratio: f64, decimals: usize) -> String {
    let percent = (ratio - 1.0) * 100.0;
    if percent == 0.0 {
        return "0".to_owned();
    }

    let sign = if percent > 0.0 { "+" } else { "" };
    let digits = apart_from(&[0.0, -100.0], percent, decimals);
    format!("{sign}{digits}")
}

impl Estimate {
    pub fn exactly(value: f64) -> Self {
        Self {
            value,
            interval: Some((value, value)),
        }
    }

    pub fn inverse(self) -> Self {
        Self {
            value: 1.0 / self.value,
            interval: self.interval.map(|(low, high)| (1.0 / high, 1.0 / low)),
        }
    }

    /// The ratio or one of its ends. In a narrow interval near 1, two decimals would hide what was found.
    pub fn digits_of(&self, figure: f64) -> String {
        match self.interval {
            Some((low, high)) if 0.95 < low && low < high && high < 1.05 => {
                apart_from(&[1.0], figure, 3)
            }
            Some(_) if (0.9..1.1).contains(&figure) => apart_from(&[1.0], figure, 2),
            _ => format_ratio(figure),
        }
    }

    /// `0.56 [0.49, 0.61]`.
    pub fn as_ratio(&self) -> String {
        let ratio = self.digits_of(self.value);
        let Some((low, high)) = self.interval else {
            return ratio;
        };
        format!(
            "{ratio} [{}, {}]",
            self.digits_of(low),
            self.digits_of(high)
        )
    }

    /// `0.49 to 0.61`.
    pub fn as_range(&self) -> Option<String> {
        let (low, high) = self.interval?;
        Some(format!(
            "{} to {}",
            self.digits_of(low),
            self.digits_of(high)
        ))
    }

    /// It is infinite without an interval, and for an exact figure, neither of which calls for more digits.
    fn width(&self) -> f64 {
        match self.interval {
            Some((low, high)) if high > low => high - low,
            _ => f64::INFINITY,
        }
    }

    fn worded(&self, sign: &'static str, digits: impl Fn(f64) -> String) -> Wording {
        let text = |figure: f64| {
            if figure.is_finite() {
                digits(figure)
            } else {
                "∞".to_owned()
            }
        };
        Wording {
            size: text(self.value) + sign,
            ends: self.interval.map(|(low, high)| [low, high].map(text)),
            sign,
        }
    }

    /// `1.82× [1.67, 2.00]`.
    pub fn as_times(&self) -> Wording {
        let decimals = match self.value {
            ..9.995 => 2,
            ..100.0 if self.width() < 2.0 => 1,
            _ => 0,
        };
        self.worded("×", |figure| match figure {
            1000.0.. => grouped(figure),
            ..9.995 => apart_from(&[0.0, 1.0], figure, decimals.max(1)),
            _ => format!("{figure:.*}", decimals.min(1)),
        })
    }

    fn in_percent(&self) -> Wording {
        let decimals = self.decimals_of_percent();
        self.worded("%", |figure| signed_percent(figure, decimals))
    }

    /// The narrower the interval is, the more decimals mean something.
    fn decimals_of_percent(&self) -> usize {
        let size = (self.value - 1.0).abs() * 100.0;
        let width = self.width() * 100.0;

        let is_exact = self.interval.is_some() && width.is_infinite();
        if is_exact {
            return 1;
        }

        let is_large_and_loose = size >= 10.0 && width >= 2.0;
        let is_wide = width.is_finite() && width >= 10.0;
        if is_large_and_loose || is_wide {
            0
        } else if width < 0.2 {
            2
        } else {
            1
        }
    }

    /// `+1.2%`, `-96%` or `27×`, none of which names a winner.
    pub fn as_change(&self) -> Wording {
        match self.value {
            f64::INFINITY => {
                let interval = self.interval.filter(|(low, _)| low.is_finite());
                Wording {
                    size: "from 0".to_owned(),
                    ..Self { interval, ..*self }.as_times()
                }
            }
            LARGE_RISE.. => self.as_times(),
            _ => self.in_percent(),
        }
    }

    /// The `27×` of "27× faster", for a gap that is wide enough either way.
    pub fn as_factor(&self) -> Option<Wording> {
        let larger = if self.value < 1.0 {
            self.inverse()
        } else {
            *self
        };
        if !larger.value.is_finite() || larger.value < SHOWN_FACTOR {
            return None;
        }
        Some(larger.as_times())
    }
}

impl Wording {
    /// ` [+0.4, +2.0]`, or nothing.
    pub fn brackets(&self) -> String {
        match &self.ends {
            Some([low, high]) => format!(" [{low}, {high}]"),
            None => String::new(),
        }
    }

    /// `+0.4% to +2.0%`.
    pub fn range(&self) -> Option<String> {
        let [low, high] = self.ends.as_ref()?;
        let sign = self.sign;
        Some(format!("{low}{sign} to {high}{sign}"))
    }
}

impl std::fmt::Display for Wording {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}{}", self.size, self.brackets())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded::seeded;

    fn ratio(value: f64, low: f64, high: f64) -> Estimate {
        Estimate {
            value,
            interval: Some((low, high)),
        }
    }

    #[test]
    fn a_ratio_reads_as_people_say_it() {
        assert_eq!(
            ratio(0.037, 0.034, 0.04).as_factor().unwrap().to_string(),
            "27× [25, 29]"
        );
        assert_eq!(
            ratio(0.55, 0.5, 0.6).as_factor().unwrap().to_string(),
            "1.82× [1.67, 2.00]"
        );
        assert!(ratio(1.012, 1.004, 1.02).as_factor().is_none());
        assert_eq!(
            ratio(1.012, 1.004, 1.02).as_change().to_string(),
            "+1.2% [+0.4, +2.0]"
        );
        assert_eq!(
            ratio(1.18, 1.0003, 1.31).as_change().to_string(),
            "+18% [+0.03, +31]"
        );
        assert_eq!(
            Estimate {
                value: 0.001,
                interval: None
            }
            .as_change()
            .to_string(),
            "-99.9%"
        );
        assert_eq!(
            Estimate::exactly(f64::INFINITY).as_change().to_string(),
            "from 0"
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn an_end_is_always_written_on_its_own_side_of_one(power in -8.0..0.5, reach in -4.0..1.0, is_below: bool) {
            let low = 1.0 + 10_f64.powf(power);
            let above = ratio(low * (1.0 + 10_f64.powf(reach)), low, low * (1.0 + 2.0 * 10_f64.powf(reach)));
            let found = if is_below { above.inverse() } else { above };
            let sides = |wording: Wording| {
                let one = if wording.sign == "%" { 0.0 } else { 1.0 };
                wording.ends.unwrap().map(|end| end.parse::<f64>().unwrap().partial_cmp(&one))
            };
            let side = found.value.partial_cmp(&1.0);
            prop_assert_eq!(sides(found.as_change()), [side; 2]);
            prop_assert!(found.as_factor().is_none_or(|factor| sides(factor) == [Some(std::cmp::Ordering::Greater); 2]));
            prop_assert!(found.as_range().unwrap().split(" to ").all(|end| end.parse() != Ok(1.0)));
        }
    }
}
