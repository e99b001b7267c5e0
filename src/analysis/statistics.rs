//! Medians, and the interval for a median that holds at every round.

use crate::model::{Estimate, MOST_ROUNDS, quotient};

/// A gap that this lax a test shows is no finding, but is worth more rounds.
pub const PROMISING_ALPHA: f64 = 0.25;

/// The values of a series that were measured.
pub fn measured(series: &[f64]) -> Vec<f64> {
    series
        .iter()
        .copied()
        .filter(|value| value.is_finite())
        .collect()
}

/// The value that sorting would put at this position, in linear time.
fn ranked(values: &mut [f64], position: usize) -> f64 {
    *values.select_nth_unstable_by(position, f64::total_cmp).1
}

fn middle(values: &mut [f64]) -> Option<f64> {
    let last = values.len().checked_sub(1)?;
    Some(f64::midpoint(
        ranked(values, last / 2),
        ranked(values, last.div_ceil(2)),
    ))
}

pub fn median(series: &[f64]) -> Option<f64> {
    middle(&mut measured(series))
}

/// The value at the nearest rank.
pub fn percentile(values: &mut [f64], percent: usize) -> Option<f64> {
    let rank = (values.len() * percent).div_ceil(100);
    Some(ranked(values, rank.checked_sub(1)?))
}

/// The least and the greatest of the values that were measured.
pub fn extent(values: &[f64]) -> (f64, f64) {
    values
        .iter()
        .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| {
            (low.min(*value), high.max(*value))
        })
}

/// For figures that come without their samples.
pub fn median_quotient(pairs: impl Iterator<Item = (f64, f64)>) -> Option<f64> {
    middle(&mut Vec::from_iter(
        pairs
            .map(|(own, theirs)| own / theirs)
            .filter(|quotient| quotient.is_normal()),
    ))
}

/// How far from each end of `rounds` sorted values the interval lies; 0 when it is unbounded.
///
/// It counts the k up to n/2 for which M(k) = 2^n / ((n + 1) C(n, k)) reaches 1/alpha. M is a martingale when the
/// true median is at the bound, so by Ville's inequality it ever gets that far with a chance of alpha at most.
pub fn interval_rank(rounds: usize, alpha: f64) -> usize {
    const ROUNDING: f64 = 1e-9;
    let n = rounds as f64;
    let log_factorial = |count: f64| libm::lgamma(count + 1.0);
    let at_zero = n * std::f64::consts::LN_2 - log_factorial(n + 1.0);
    let reaches =
        |k: f64| at_zero + log_factorial(k) + log_factorial(n - k) >= -alpha.ln() - ROUNDING;
    let mut open = 0..rounds / 2 + 1;
    while !open.is_empty() {
        let k = open.start.midpoint(open.end);
        open = if reaches(k as f64) {
            k + 1..open.end
        } else {
            open.start..k
        };
    }
    open.start
}

pub fn bounding_rank(rounds: usize, alpha: f64) -> Option<usize> {
    Some(interval_rank(rounds, alpha)).filter(|rank| *rank > 0 && 2 * rank <= rounds)
}

/// The fewest rounds that bound an interval.
pub fn fewest_rounds(alpha: f64) -> u32 {
    (1..200)
        .find(|rounds| interval_rank(*rounds as usize, alpha) > 0)
        .unwrap_or(200)
}

/// About how many rounds keep an interval clear of a value that has this share of the rounds beyond it.
pub fn rounds_to_exclude(share_beyond: f64, after: usize, alpha: f64) -> Option<usize> {
    let counts = std::iter::successors(Some(after + 1), |count| Some(count + count.div_ceil(20)));
    let is_enough = |count: &usize| {
        interval_rank(*count, alpha) as f64 > (share_beyond * *count as f64).round()
    };
    counts
        .take_while(|count| *count <= MOST_ROUNDS as usize)
        .find(is_enough)
}

/// Some counts of rounds on a logarithmic scale, from the first that bounds an interval to the last.
pub fn milestones(rounds: usize, steps: usize, alpha: f64) -> Vec<usize> {
    let first = (fewest_rounds(alpha) as usize).min(rounds) as f64;
    let count_at =
        |step: usize| first * (rounds as f64 / first).powf(step as f64 / (steps - 1) as f64);
    let mut counts =
        Vec::from_iter((0..steps).map(|step| (count_at(step).round() as usize).min(rounds)));
    counts.dedup();
    counts
}

pub fn estimate_median(values: &mut [f64], alpha: f64) -> Option<Estimate> {
    let count = values.len();
    let interval = bounding_rank(count, alpha)
        .map(|rank| (ranked(values, rank - 1), ranked(values, count - rank)));
    Some(Estimate {
        value: middle(values)?,
        interval,
    })
}

/// Stands for the logarithm of a ratio to zero, so that medians can still be taken.
const LOG_OF_INFINITY: f64 = 100.0;

/// There is none if a value is missing or negative, or is a zero that the metric may not have.
pub fn log_ratio((tool, reference): (&f64, &f64), may_be_zero: bool) -> Option<f64> {
    if may_be_zero && *tool >= 0.0 && *reference >= 0.0 {
        return Some(
            quotient(*tool, *reference)
                .ln()
                .clamp(-LOG_OF_INFINITY, LOG_OF_INFINITY),
        );
    }
    Some(tool / reference)
        .filter(|ratio| *tool > 0.0 && *reference > 0.0 && ratio.is_normal())
        .map(f64::ln)
}

pub fn from_logarithms(logs: Estimate, may_be_zero: bool) -> Estimate {
    // A median may lie halfway to the stand-in.
    let ratio = |log: f64| {
        if may_be_zero && log.abs() > 0.4 * LOG_OF_INFINITY {
            (log * f64::INFINITY).exp()
        } else {
            log.exp()
        }
    };
    Estimate {
        value: ratio(logs.value),
        interval: logs.interval.map(|(low, high)| (ratio(low), ratio(high))),
    }
}

/// The ratio of paired rounds.
pub fn estimate_ratio(
    [tool, reference]: [&[f64]; 2],
    may_be_zero: bool,
    alpha: f64,
) -> Option<Estimate> {
    let mut logs = tool
        .iter()
        .zip(reference)
        .map(|pair| log_ratio(pair, may_be_zero))
        .collect::<Option<Vec<_>>>()?;
    estimate_median(&mut logs, alpha).map(|logs| from_logarithms(logs, may_be_zero))
}

/// The median of the differences of paired rounds.
pub fn median_difference([own, theirs]: [&[f64]; 2]) -> Option<f64> {
    median(&Vec::from_iter(
        own.iter().zip(theirs).map(|(own, theirs)| own - theirs),
    ))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded;

    #[test]
    fn ranks_match_the_published_vectors() {
        for (rounds, rank) in [
            (0, 0),
            (7, 0),
            (8, 1),
            (10, 1),
            (20, 4),
            (30, 7),
            (50, 15),
            (100, 35),
        ] {
            assert_eq!(interval_rank(rounds, 0.05), rank, "{rounds} rounds");
        }
        assert_eq!(
            [1.0, 5.0, 20.0].map(|comparisons| fewest_rounds(0.05 / comparisons)),
            [8, 11, 13]
        );
    }

    #[test]
    fn ranks_match_exact_integer_arithmetic() {
        for rounds in 1..=100_u128 {
            let (mut binomial, mut rank) = (1_u128, 0);
            while rank <= rounds / 2 && 1_u128 << rounds >= 20 * (rounds + 1) * binomial {
                binomial = binomial * (rounds - rank) / (rank + 1);
                rank += 1;
            }
            assert_eq!(
                interval_rank(rounds as usize, 0.05) as u128,
                rank,
                "{rounds} rounds"
            );
        }
    }

    /// Between equal tools in random order, each round's winner is a fair coin, whatever the drift. This adds up
    /// the chance of every sequence of coins that would show a winner to someone who looks after each round.
    #[test]
    fn the_exact_chance_of_ever_naming_a_false_winner_is_within_alpha() {
        let (mut undecided, mut false_winner) = (vec![1.0], 0.0);
        for rounds in 1..=2000 {
            let chance_of = |wins: Option<usize>| {
                wins.and_then(|wins| undecided.get(wins))
                    .map_or(0.0, |p| p / 2.0)
            };
            let mut next: Vec<f64> = (0..=rounds)
                .map(|wins| chance_of(Some(wins)) + chance_of(wins.checked_sub(1)))
                .collect();
            for wins in 0..interval_rank(rounds, 0.05) {
                false_winner +=
                    std::mem::take(&mut next[wins]) + std::mem::take(&mut next[rounds - wins]);
            }
            undecided = next;
        }
        assert!((0.02..=0.05).contains(&false_winner), "{false_winner}");
    }

    #[test]
    fn a_count_of_zero_is_a_figure() {
        let ratio = |own: f64, theirs: f64| estimate_ratio([&[own; 8], &[theirs; 8]], true, 0.05);
        assert_eq!(
            [ratio(0.0, 0.0), ratio(3.0, 0.0), ratio(0.0, 3.0)],
            [1.0, f64::INFINITY, 0.0].map(Estimate::exactly).map(Some)
        );
        assert_eq!([ratio(f64::NAN, 0.0), ratio(-1.0, 1.0)], [None; 2]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn swapping_the_tools_inverts_the_ratio(pairs in prop::collection::vec((0.001..10.0, 0.001..10.0), 1..60)) {
            let (tool, reference): (Vec<f64>, Vec<f64>) = pairs.into_iter().unzip();
            let forward = estimate_ratio([&tool, &reference], false, 0.05).unwrap();
            let backward = estimate_ratio([&reference, &tool], false, 0.05).unwrap();
            prop_assert!((forward.value * backward.value - 1.0).abs() < 1e-9);
            prop_assert_eq!(forward.interval.is_some(), tool.len() >= 8);
            if let (Some((low, high)), Some((_, other_high))) = (forward.interval, backward.interval) {
                prop_assert!(low <= forward.value && forward.value <= high);
                prop_assert!((low * other_high - 1.0).abs() < 1e-9);
            }
        }
    }
}
