//! An axis: where a value lies on it, and the round figures that mark it.

use crate::model::{BYTES, format_value, grouped, trimmed};

/// Past this ratio between the ends, the smaller values of a linear axis cannot be told apart.
const WIDEST_LINEAR: f64 = 100.0;
const WIDEST_OF_LEVELS: f64 = 22.0;
const MOST_STEPS: usize = 6;

pub struct Scale {
    low: f64,
    high: f64,
    pub logarithmic: bool,
    pub ticks: Vec<(f64, String)>,
}

fn extent(values: &[f64]) -> (f64, f64) {
    let finite = values.iter().copied().filter(|value| value.is_finite());
    finite
        .fold(None, |ends, value| {
            Some(ends.map_or((value, value), |(low, high)| {
                (value.min(low), value.max(high))
            }))
        })
        .unwrap_or((0.0, 1.0))
}

fn is_binary(unit: &str) -> bool {
    unit.starts_with(BYTES)
}

/// `20 ms`, where a table has `20.0 ms`. A unit that has no multiples is left to the axis title.
fn tick_label(value: f64, unit: &str) -> String {
    let text = format_value(value, unit);
    let (number, multiple) = text.split_once(' ').unwrap_or((&text, ""));
    let has_decimals = number.contains('.') && !number.contains('e');
    let number = if has_decimals {
        number.trim_end_matches('0').trim_end_matches('.')
    } else {
        number
    };
    let is_bare = value == 0.0 || multiple.is_empty() || (multiple == unit && unit.len() > 5);
    if is_bare {
        number.to_owned()
    } else {
        format!("{number} {multiple}")
    }
}

/// The least of 1, 2 and 5 times a power of ten that reaches the value.
fn round_step(value: f64) -> f64 {
    let power = 10_f64.powf(value.log10().floor());
    [1.0, 2.0, 5.0]
        .into_iter()
        .map(|factor| factor * power)
        .find(|step| *step >= value)
        .unwrap_or(10.0 * power)
}

impl Scale {
    /// An axis for bars, which start at zero unless it is logarithmic.
    pub fn from_zero(values: &[f64], unit: &str) -> Self {
        match extent(values) {
            (low, high) if low > 0.0 && high / low > WIDEST_LINEAR => {
                Self::logarithmic(low, high, unit)
            }
            (low, high) => {
                // The longest bar fills the room, and a growth of a few bytes below zero costs none.
                let (low, high) = (
                    low.min(0.0),
                    if low < 0.0 || high > 0.0 {
                        high.max(0.0)
                    } else {
                        1.0
                    },
                );
                let mut ticks = Self::linear(low, high, unit).ticks;
                ticks.retain(|(mark, _)| (low..=high).contains(mark));
                Self {
                    low,
                    high,
                    logarithmic: false,
                    ticks,
                }
            }
        }
    }

    /// An axis around the values. It spans a fifth of them at least, so that a steady tool looks steady.
    pub fn around(values: &[f64], unit: &str) -> Self {
        let (low, high) = extent(values);
        if low > 0.0 && high / low > WIDEST_LINEAR / 5.0 {
            return Self::logarithmic(low, high, unit);
        }
        let padding = (high.abs() / 5.0 - (high - low)).max(0.0) / 2.0;
        Self::linear(low - padding, high + padding, unit)
    }

    /// An axis for quotients, on which 1 is no change.
    pub fn of_change(quotients: &[f64]) -> Self {
        let (low, high) = extent(quotients);
        let (low, high) = (low.min(0.95), high.max(1.05));
        if high > 4.0 {
            let scale = Self::logarithmic(low, high, "");
            let ticks = scale
                .ticks
                .iter()
                .map(|(value, label)| (*value, format!("×{label}")))
                .collect();
            return Self { ticks, ..scale };
        }
        let shares = Self::linear(low - 1.0, high - 1.0, "");
        let label = |share: f64| {
            format!(
                "{}{}%",
                if share > 0.0 { "+" } else { "" },
                trimmed(share * 100.0)
            )
        };
        let ticks = shares
            .ticks
            .iter()
            .map(|(share, _)| (1.0 + share, label(*share)))
            .collect();
        Self {
            low: 1.0 + shares.low,
            high: 1.0 + shares.high,
            logarithmic: false,
            ticks,
        }
    }

    /// An axis from the first round to the last.
    pub fn of_rounds(rounds: usize) -> Self {
        let last = rounds.max(2) as f64;
        let step = round_step((last / 5.0).max(1.0));
        let marks = (1..)
            .map(|index| f64::from(index) * step)
            .take_while(|round| *round <= last);
        let marks = [1.0].into_iter().chain(marks.filter(|round| *round > 1.0));
        let ticks = marks.map(|round| (round, tick_label(round, ""))).collect();
        Self {
            low: 1.0,
            high: last,
            logarithmic: false,
            ticks,
        }
    }

    /// An axis that is marked at the values of a parameter, as far as their labels have room.
    pub fn of_parameter(values: &[f64]) -> Self {
        let (low, high) = extent(values);
        let mut sorted = values.to_vec();
        sorted.sort_by(f64::total_cmp);
        sorted.dedup();
        // Levels and threads may double too, but they read better as they are.
        let is_wide = high > WIDEST_OF_LEVELS * low;
        let grows_by_factors =
            is_wide && sorted.len() > 2 && sorted.windows(2).all(|pair| pair[1] >= 1.5 * pair[0]);
        let mut scale = Self {
            low,
            high,
            logarithmic: low > 0.0 && grows_by_factors,
            ticks: Vec::new(),
        };
        for value in sorted {
            if scale
                .ticks
                .last()
                .is_none_or(|(last, _)| scale.share(value) - scale.share(*last) > 0.04)
            {
                scale.ticks.push((
                    value,
                    if value.fract() == 0.0 {
                        grouped(value)
                    } else {
                        trimmed(value)
                    },
                ));
            }
        }
        scale
    }

    fn linear(low: f64, high: f64, unit: &str) -> Self {
        let high = if high > low { high } else { low + 1.0 };
        let least = (high - low) / (MOST_STEPS - 1) as f64;
        let step = if is_binary(unit) {
            2_f64.powf(least.log2().ceil().max(0.0))
        } else {
            round_step(least)
        };
        let (first, last) = ((low / step).floor(), (high / step).ceil());
        let marks = (0..=2 * MOST_STEPS)
            .map(|index| first + index as f64)
            .take_while(|mark| *mark <= last);
        let ticks = marks
            .map(|mark| (mark * step, tick_label(mark * step, unit)))
            .collect();
        Self {
            low: first * step,
            high: last * step,
            logarithmic: false,
            ticks,
        }
    }

    fn logarithmic(low: f64, high: f64, unit: &str) -> Self {
        let base: f64 = if is_binary(unit) { 32.0 } else { 10.0 };
        // The ends lie a little past the values, and not at the next power, which would waste the room.
        let (low, high) = (low / 2.0, high * 1.4);
        let (first, last) = (
            low.log(base).floor() as i32,
            high.log(base).ceil().min(400.0) as i32,
        );
        let factors: &[f64] = match high / low {
            ratio if is_binary(unit) && ratio < 1e4 => &[1.0, 4.0],
            ratio if ratio < 500.0 => &[1.0, 3.0],
            _ => &[1.0],
        };
        let marks = (first.max(-400)..=last)
            .flat_map(|power| factors.iter().map(move |factor| factor * base.powi(power)));
        let marks: Vec<f64> = marks.filter(|mark| (low..=high).contains(mark)).collect();
        let marks = marks
            .iter()
            .step_by(marks.len().div_ceil(MOST_STEPS + 1).max(1));
        Self {
            low,
            high,
            logarithmic: true,
            ticks: marks.map(|mark| (*mark, tick_label(*mark, unit))).collect(),
        }
    }

    fn share(&self, value: f64) -> f64 {
        let position = |value: f64| if self.logarithmic { value.ln() } else { value };
        let share =
            (position(value) - position(self.low)) / (position(self.high) - position(self.low));
        if share.is_nan() {
            0.0
        } else {
            share.clamp(0.0, 1.0)
        }
    }

    /// The pixel of a value, on an axis that is drawn from one pixel to another.
    pub fn place(&self, value: f64, (start, end): (i32, i32)) -> i32 {
        start + (self.share(value) * f64::from(end - start)).round() as i32
    }

    pub fn title(&self, title: &str) -> String {
        if self.logarithmic {
            format!("{title}, log scale")
        } else {
            title.to_owned()
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded;

    fn labels(scale: Scale) -> String {
        Vec::from_iter(scale.ticks.into_iter().map(|(_, label)| label)).join(" | ")
    }

    #[test]
    fn axes_are_marked_with_round_figures_and_their_units() {
        assert_eq!(
            labels(Scale::from_zero(&[0.02, 0.069], "s")),
            "0 | 20 ms | 40 ms | 60 ms"
        );
        assert_eq!(
            labels(Scale::from_zero(&[0.001, 1.0], "s")),
            "1 ms | 10 ms | 100 ms | 1 s"
        );
        assert_eq!(
            labels(Scale::from_zero(&[-4096.0, 3e7], BYTES)),
            "0 | 8 MiB | 16 MiB | 24 MiB"
        );
        assert_eq!(
            labels(Scale::of_change(&[0.91, 1.09])),
            "-10% | -5% | 0% | +5% | +10%"
        );
    }

    #[test]
    fn levels_get_a_linear_axis_and_sizes_a_logarithmic_one() {
        let is_logarithmic = |values: &[f64]| Scale::of_parameter(values).logarithmic;
        assert_eq!(
            [
                &[1.0, 6.0, 9.0][..],
                &[1.0, 3.0, 9.0, 19.0],
                &[1e3, 1e4, 1e5]
            ]
            .map(is_logarithmic),
            [false, false, true]
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_values_lie_on_the_axis_in_their_order(mut values in prop::collection::vec(any::<f64>(), 0..6)) {
            values.sort_by(f64::total_cmp);
            for scale in [Scale::from_zero(&values, "s"), Scale::around(&values, BYTES), Scale::of_parameter(&values)] {
                let pixels = Vec::from_iter(values.iter().map(|value| scale.place(*value, (10, 500))));
                prop_assert!(pixels.is_sorted() && pixels.iter().all(|pixel| (10..=500).contains(pixel)));
                prop_assert!(scale.ticks.len() <= 13);
            }
        }
    }
}
