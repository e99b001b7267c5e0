//! The nights on which a figure has stepped to another level.
//!
//! Nights are not paired, so a step may be the machine's. It is a reason to run `bisect`, and no verdict.

use indexmap::IndexSet;

use super::series::{Series, SeriesKey, Trend, commit_of, day_of};
use crate::analysis::median;
use crate::model::{
    Better, Estimate, Quantity, format_change, format_value, join_words, quotient, short_hash,
};

/// A smaller change counts as none.
const LEAST_STEP: f64 = 1.02;
/// A step is this many times the usual change from one night to the next.
const CLEAR_OF_NOISE: f64 = 5.0;
/// A lasting step of this size is no noise to another step in its direction.
const LARGE_STEP: f64 = 1.2;

/// One step of one figure, between two runs that are given by their positions.
pub struct Move<'a> {
    pub key: &'a SeriesKey,
    pub series: &'a Series,
    pub before: usize,
    pub after: usize,
    values: [f64; 2],
}

/// The logarithm of a ratio, which is large and finite to or from zero.
fn step_between(before: f64, after: f64) -> f64 {
    quotient(after, before).ln().clamp(-100.0, 100.0)
}

fn overlap(one: Estimate, other: Estimate) -> bool {
    let ends = |figure: Estimate| figure.interval.unwrap_or((figure.value, figure.value));
    let ((low, high), (other_low, other_high)) = (ends(one), ends(other));
    low <= other_high && other_low <= high
}

/// The level of each night: the middle figure of it and its two neighbours, so that one odd night is none.
fn levels_of(figures: &[Estimate]) -> Vec<Estimate> {
    let mut levels = figures.to_vec();
    for (first, nights) in figures.windows(3).enumerate() {
        let mut nights = nights.to_vec();
        nights.sort_by(|left, right| left.value.total_cmp(&right.value));
        levels[first + 1] = nights[1];
    }
    levels
}

fn changes_of(figures: &[Estimate]) -> Vec<f64> {
    let change = |pair: &[Estimate]| step_between(pair[0].value, pair[1].value);
    figures.windows(2).map(change).collect()
}

/// The position of each night that stands on another level than the one before it, with those two levels.
fn steps_in(figures: &[Estimate]) -> Vec<(usize, [f64; 2])> {
    let levels = levels_of(figures);
    let steps = changes_of(&levels);
    let changes = changes_of(figures);

    let is_step = |before: &usize| {
        let step = steps[*before];
        if step.is_nan()
            || step.abs() < LEAST_STEP.ln()
            || overlap(levels[*before], levels[before + 1])
        {
            return false;
        }

        let is_noise =
            |other: &usize| other != before && steps[*other] * step.signum() < LARGE_STEP.ln();
        let noise: Vec<f64> = (0..steps.len())
            .filter(is_noise)
            .map(|other| changes[other].abs())
            .collect();
        step.abs() > CLEAR_OF_NOISE * median(&noise).unwrap_or(0.0)
    };
    let with_levels =
        |before: usize| (before + 1, [levels[before].value, levels[before + 1].value]);
    (0..steps.len()).filter(is_step).map(with_levels).collect()
}

impl Trend {
    /// What got worse comes first, and within that the largest.
    pub(super) fn moves(&self) -> Vec<Move<'_>> {
        let mut moves = Vec::new();
        for (key, series) in &self.series {
            let measured = series
                .figures
                .iter()
                .enumerate()
                .filter_map(|(run, figure)| Some((run, (*figure)?)));
            let (runs, figures): (Vec<usize>, Vec<Estimate>) = measured.unzip();
            for (position, values) in steps_in(&figures) {
                moves.push(Move {
                    key,
                    series,
                    before: runs[position - 1],
                    after: runs[position],
                    values,
                });
            }
        }
        moves.sort_by(|left, right| {
            right
                .is_worse()
                .cmp(&left.is_worse())
                .then(right.size().total_cmp(&left.size()))
        });
        moves
    }

    /// The keys of all series, with those first that have moved.
    pub(super) fn keys_by_moves<'a>(&'a self, moves: &[Move<'a>]) -> IndexSet<&'a SeriesKey> {
        moves
            .iter()
            .map(|step| step.key)
            .chain(self.series.keys())
            .collect()
    }
}

impl Move<'_> {
    fn size(&self) -> f64 {
        step_between(self.values[0], self.values[1]).abs()
    }

    /// Where the run does not say which direction is better, that goes by the name and the unit.
    pub fn is_worse(&self) -> bool {
        let by_name = || Quantity::of(&self.key.metric, &self.series.unit).better(None);
        let is_more_better = self.series.better.unwrap_or_else(by_name) == Better::Higher;
        (self.values[1] > self.values[0]) != is_more_better
    }

    /// `+101.0%, from 1.00 µs to 2.01 µs`.
    pub fn change(&self) -> String {
        let [before, after] = self.values;
        let shown = |value| format_value(value, &self.series.unit);
        format!(
            "{}, from {} to {}",
            format_change(quotient(after, before)),
            shown(before),
            shown(after)
        )
    }

    fn commits<'t>(&self, trend: &'t Trend) -> Option<[&'t str; 2]> {
        let commits = [self.before, self.after].map(|run| short_hash(commit_of(&trend.runs[run])));
        commits
            .iter()
            .all(|commit| !commit.is_empty())
            .then_some(commits)
    }

    /// The night, and the commits between which it moved.
    pub fn occasion(&self, trend: &Trend) -> String {
        let run = &trend.runs[self.after];
        let night = match day_of(run) {
            "" => format!("in {}", run.name),
            day => format!("on {day} ({})", run.name),
        };
        match self.commits(trend) {
            Some([before, after]) if before == after => {
                format!("{night}, at the same commit {after}")
            }
            Some([before, after]) => format!("{night}, between {before} and {after}"),
            None => night,
        }
    }

    /// The command that finds the commit, if the figure got worse between two.
    pub fn search(&self, trend: &Trend) -> Option<String> {
        let [good, bad] = self
            .commits(trend)
            .filter(|[good, bad]| good != bad && self.is_worse())?;
        let start = ["benchgate", "bisect", "--good", good, "--bad", bad].map(str::to_owned);
        let arguments = trend.search_arguments.get(&self.series.cell).cloned();
        Some(join_words(start.into_iter().chain(
            arguments.unwrap_or_else(|| vec!["COMMAND".to_owned()]),
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(values: &[f64]) -> Vec<usize> {
        let figures = Vec::from_iter(values.iter().copied().map(Estimate::exactly));
        steps_in(&figures)
            .into_iter()
            .map(|(position, _)| position)
            .collect()
    }

    #[test]
    fn a_level_that_lasts_or_is_the_latest_is_a_step_and_one_odd_night_is_none() {
        assert_eq!(steps(&[1.0, 1.01, 2.0, 2.01]), [2]);
        assert_eq!(steps(&[1.0, 1.01, 1.0, 1.3]), [3]);
        assert_eq!(steps(&[1.0, 1.0, 1.0, 2.0, 2.0, 2.0, 1.0, 1.0]), [3, 6]);
        assert_eq!(steps(&[0.0, 0.0, 3.0, 3.0]), [2]);
        assert!(steps(&[1.0, 1.01, 1.0, 3.0, 1.0, 1.01, 1.0]).is_empty());
        assert!(steps(&[1.0, 1.0, 1.0, 3.0, 1.0]).is_empty());
    }

    #[test]
    fn neither_an_odd_night_nor_a_second_step_hides_a_step() {
        assert_eq!(steps(&[1.0, 1.0, 1.0, 5.0, 2.0, 2.0, 2.0]), [3]);
        assert_eq!(steps(&[1.0, 2.0, 2.0, 4.0]), [1, 3]);
        assert_eq!(steps(&[1.0, 2.0, 4.0]), [1, 2]);
    }

    #[test]
    fn among_noisy_nights_a_doubling_is_found_and_little_else() {
        let mut chance = fastrand::Rng::with_seed(1);
        let mut false_steps = 0;
        for _ in 0..200 {
            let night = chance.usize(1..30);
            let values: Vec<f64> = (0..30)
                .map(|position| {
                    (1.0 + 0.1 * chance.f64()) * if position < night { 1.0 } else { 2.0 }
                })
                .collect();
            let found = steps(&values);
            assert!(found.contains(&night));
            false_steps += found.len() - 1;
        }
        assert!(false_steps <= 2, "{false_steps}");
    }
}
