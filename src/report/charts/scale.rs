//! An axis: where a value lies on it, and the round figures that mark it.

use crate::model::{BYTES, format_value, grouped, trimmed};

/// Past this ratio between the ends, the smaller values of a linear axis cannot be told apart.
const WIDEST_LINEAR: f64 = 100.0;
/// Up to this ratio between its ends, a parameter is taken for a level or a count of threads, and not for a size.
const WIDEST_OF_LEVELS: f64 = 22.0;
/// A greater quotient reads better as a factor than in percent.
const GREATEST_IN_PERCENT: f64 = 4.0;
/// The ticks of a parameter are further apart than this share of the axis.
const CLOSEST_TICKS: f64 = 0.04;
const MOST_STEPS: usize = 6;
/// No `f64` has a greater power of ten, up or down.
const MOST_POWERS: i32 = 400;

/// The range of an axis, with the values that are marked on it.
pub struct Scale {
    low: f64,
    high: f64,
    pub logarithmic: bool,
    /// Each marked value with its label, from the least up.
    pub ticks: Vec<(f64, String)>,
}

impl Scale {
    /// An axis for bars, which start at zero unless it is logarithmic.
    pub fn from_zero(values: &[f64], unit: &str) -> Self {
        let (least, greatest) = extent(values);
        if least > 0.0 && greatest / least > WIDEST_LINEAR {
            return Self::logarithmic(least, greatest, unit);
        }

        // The ends are not rounded, so the longest bar fills the room, and a few bytes below zero cost none of it.
        let low = least.min(0.0);
        let are_all_zero = least >= 0.0 && greatest <= 0.0;
        let high = if are_all_zero { 1.0 } else { greatest.max(0.0) };

        let mut ticks = Self::linear(low, high, unit).ticks;
        ticks.retain(|(value, _)| (low..=high).contains(value));
        Self {
            low,
            high,
            logarithmic: false,
            ticks,
        }
    }

    /// An axis around the values. It spans a fifth of them at least, so that a steady tool looks steady.
    pub fn around(values: &[f64], unit: &str) -> Self {
        let (low, high) = extent(values);
        if low > 0.0 && high / low > WIDEST_LINEAR / 5.0 {
            return Self::logarithmic(low, high, unit);
        }

        let shortest_span = high.abs() / 5.0;
        let padding = (shortest_span - (high - low)).max(0.0) / 2.0;
        Self::linear(low - padding, high + padding, unit)
    }

    /// An axis for quotients, on which 1 is no change. It reaches 5% to either side at least.
    pub fn of_change(quotients: &[f64]) -> Self {
        let (least, greatest) = extent(quotients);
        let low = least.min(0.95);
        let high = greatest.max(1.05);

        if high > GREATEST_IN_PERCENT {
            let mut scale = Self::logarithmic(low, high, "");
            for (_, label) in &mut scale.ticks {
                label.insert(0, '×');
            }
            return scale;
        }

        // It is the changes that are to be round figures, and not the quotients.
        let changes = Self::linear(low - 1.0, high - 1.0, "");
        let ticks = changes
            .ticks
            .iter()
            .map(|(change, _)| (1.0 + change, percent_label(*change)));
        Self {
            low: 1.0 + changes.low,
            high: 1.0 + changes.high,
            logarithmic: false,
            ticks: ticks.collect(),
        }
    }

    /// An axis from the first round to the last.
    pub fn of_rounds(rounds: usize) -> Self {
        let last = rounds.max(2) as f64;
        let step = round_step((last / 5.0).max(1.0));

        let mut ticks = vec![tick(1.0, "")];
        for multiple in 1.. {
            let round = f64::from(multiple) * step;
            if round > last {
                break;
            }
            if round > 1.0 {
                ticks.push(tick(round, ""));
            }
        }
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
        let is_wide = low > 0.0 && high > WIDEST_OF_LEVELS * low;
        let grows_by_factors =
            sorted.len() > 2 && sorted.windows(2).all(|pair| pair[1] >= 1.5 * pair[0]);
        let mut scale = Self {
            low,
            high,
            logarithmic: is_wide && grows_by_factors,
            ticks: Vec::new(),
        };

        for value in sorted {
            if scale.has_room_for_tick(value) {
                scale.ticks.push((value, parameter_label(value)));
            }
        }
        scale
    }

    /// The pixel of a value, on an axis that is drawn from one pixel to another.
    pub fn place(&self, value: f64, (start, end): (i32, i32)) -> i32 {
        start + (self.share(value) * f64::from(end - start)).round() as i32
    }

    /// The title of the axis, which says so if it is logarithmic.
    pub fn title(&self, title: &str) -> String {
        if self.logarithmic {
            return format!("{title}, log scale");
        }
        title.to_owned()
    }

    /// An axis whose ends are the nearest round figures that hold the range.
    fn linear(low: f64, high: f64, unit: &str) -> Self {
        let high = if high > low { high } else { low + 1.0 };
        let least_step = (high - low) / (MOST_STEPS - 1) as f64;
        let step = if is_binary(unit) {
            2_f64.powf(least_step.log2().ceil().max(0.0))
        } else {
            round_step(least_step)
        };
        let first_multiple = (low / step).floor();
        let last_multiple = (high / step).ceil();

        // The count is bounded too, since adding 1 to a huge multiple leaves it as it is.
        let ticks = (0..=2 * MOST_STEPS)
            .map(|index| first_multiple + index as f64)
            .take_while(|multiple| *multiple <= last_multiple)
            .map(|multiple| tick(multiple * step, unit));
        Self {
            low: first_multiple * step,
            high: last_multiple * step,
            logarithmic: false,
            ticks: ticks.collect(),
        }
    }

    fn logarithmic(least: f64, greatest: f64, unit: &str) -> Self {
        // The ends lie a little past the values, and not at the next power, which would waste the room.
        let low = least / 2.0;
        let high = greatest * 1.4;

        let marks = logarithmic_marks(low, high, unit);
        let step = marks.len().div_ceil(MOST_STEPS + 1).max(1);
        let ticks = marks.into_iter().step_by(step).map(|mark| tick(mark, unit));
        Self {
            low,
            high,
            logarithmic: true,
            ticks: ticks.collect(),
        }
    }

    fn has_room_for_tick(&self, value: f64) -> bool {
        match self.ticks.last() {
            Some((last, _)) => self.share(value) - self.share(*last) > CLOSEST_TICKS,
            None => true,
        }
    }

    /// How far along the axis a value lies, from 0 to 1.
    fn share(&self, value: f64) -> f64 {
        let position = |value: f64| if self.logarithmic { value.ln() } else { value };
        let start = position(self.low);
        let share = (position(value) - start) / (position(self.high) - start);
        if share.is_nan() {
            return 0.0;
        }
        share.clamp(0.0, 1.0)
    }
}

/// The least and the greatest of the finite values. Without any, an axis goes from 0 to 1.
fn extent(values: &[f64]) -> (f64, f64) {
    let mut finite = values.iter().copied().filter(|value| value.is_finite());
    let Some(first) = finite.next() else {
        return (0.0, 1.0);
    };

    let mut least = first;
    let mut greatest = first;
    for value in finite {
        least = value.min(least);
        greatest = value.max(greatest);
    }
    (least, greatest)
}

/// Whether the round figures of a unit are powers of two.
fn is_binary(unit: &str) -> bool {
    unit.starts_with(BYTES)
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

/// The powers within a range. A short range also gets a mark between any two of them.
fn logarithmic_marks(low: f64, high: f64, unit: &str) -> Vec<f64> {
    let base: f64 = if is_binary(unit) { 32.0 } else { 10.0 };
    let factors: &[f64] = if is_binary(unit) && high / low < 1e4 {
        &[1.0, 4.0]
    } else if high / low < 500.0 {
        &[1.0, 3.0]
    } else {
        &[1.0]
    };
    let first_power = (low.log(base).floor() as i32).max(-MOST_POWERS);
    let last_power = high.log(base).ceil().min(f64::from(MOST_POWERS)) as i32;

    let mut marks = Vec::new();
    for power in first_power..=last_power {
        for factor in factors {
            let mark = factor * base.powi(power);
            if (low..=high).contains(&mark) {
                marks.push(mark);
            }
        }
    }
    marks
}

fn tick(value: f64, unit: &str) -> (f64, String) {
    (value, tick_label(value, unit))
}

/// `20 ms`, where a table has `20.0 ms`. A long unit that has no multiples is left to the axis title.
fn tick_label(value: f64, unit: &str) -> String {
    let text = format_value(value, unit);
    let (mut number, multiple) = text.split_once(' ').unwrap_or((&text, ""));
    if number.contains('.') && !number.contains('e') {
        number = number.trim_end_matches('0').trim_end_matches('.');
    }

    let is_left_to_title = multiple == unit && unit.len() > 5;
    if value == 0.0 || multiple.is_empty() || is_left_to_title {
        return number.to_owned();
    }
    format!("{number} {multiple}")
}

fn percent_label(change: f64) -> String {
    let sign = if change > 0.0 { "+" } else { "" };
    format!("{sign}{}%", trimmed(change * 100.0))
}

fn parameter_label(value: f64) -> String {
    if value.fract() == 0.0 {
        grouped(value)
    } else {
        trimmed(value)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded;

    fn labels(scale: Scale) -> String {
        let labels: Vec<String> = scale.ticks.into_iter().map(|(_, label)| label).collect();
        labels.join(" | ")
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
        assert!(!is_logarithmic(&[1.0, 6.0, 9.0]));
        assert!(!is_logarithmic(&[1.0, 3.0, 9.0, 19.0]));
        assert!(is_logarithmic(&[1e3, 1e4, 1e5]));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_values_lie_on_the_axis_in_their_order(mut values in prop::collection::vec(any::<f64>(), 0..6)) {
            values.sort_by(f64::total_cmp);
            for scale in [Scale::from_zero(&values, "s"), Scale::around(&values, BYTES), Scale::of_parameter(&values)] {
                let pixels: Vec<i32> = values.iter().map(|value| scale.place(*value, (10, 500))).collect();
                prop_assert!(pixels.is_sorted() && pixels.iter().all(|pixel| (10..=500).contains(pixel)));
                prop_assert!(scale.ticks.len() <= 13);
            }
        }
    }
}
