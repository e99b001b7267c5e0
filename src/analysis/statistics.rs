//! Medians, and the interval for a median that holds at every round.

use super::alpha::Alpha;
use crate::model::{Estimate, MOST_ROUNDS, Spacing};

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
    let (_, value, _) = values.select_nth_unstable_by(position, f64::total_cmp);
    *value
}

fn middle(values: &mut [f64]) -> Option<f64> {
    let last = values.len().checked_sub(1)?;
    let lower = ranked(values, last / 2);
    let upper = ranked(values, last.div_ceil(2));
    Some(f64::midpoint(lower, upper))
}

/// The median of the values that were measured.
pub fn median(series: &[f64]) -> Option<f64> {
    middle(&mut measured(series))
}

/// The values that are independent of each other, for a series whose rounds may share layouts.
pub fn median_of_each_layout(series: &[f64], spacing: Spacing) -> Vec<f64> {
    if spacing.is_every_round() {
        return measured(series);
    }
    spacing.split(series).filter_map(median).collect()
}

/// The value at the nearest rank.
pub fn percentile(values: &mut [f64], percent: usize) -> Option<f64> {
    let rank = (values.len() * percent).div_ceil(100);
    let position = rank.checked_sub(1)?;
    Some(ranked(values, position))
}

/// The least and the greatest of the values that were measured.
pub fn extent(values: &[f64]) -> (f64, f64) {
    let least = values.iter().copied().fold(f64::INFINITY, f64::min);
    let greatest = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    (least, greatest)
}

/// The median ratio of figures that come without their samples, and so without an interval.
pub fn median_quotient(pairs: impl Iterator<Item = (f64, f64)>) -> Option<f64> {
    let mut quotients: Vec<f64> = pairs
        .map(|(own, theirs)| own / theirs)
        .filter(|quotient| quotient.is_normal())
        .collect();
    middle(&mut quotients)
}

/// How far from each end of `rounds` sorted values the interval lies; 0 when it is unbounded.
///
/// It counts the k up to n/2 for which M(k) = 2^n / ((n + 1) C(n, k)) reaches 1/alpha. M is a martingale when the
/// true median is at the bound, so by Ville's inequality it ever gets that far with a chance of alpha at most.
pub fn interval_rank(rounds: usize, alpha: Alpha) -> usize {
    const ROUNDING: f64 = 1e-9;

    let n = rounds as f64;
    let log_factorial = |count: f64| libm::lgamma(count + 1.0);
    let common_term = n * std::f64::consts::LN_2 - log_factorial(n + 1.0);
    let log_martingale = |k: f64| common_term + log_factorial(k) + log_factorial(n - k);
    let threshold = alpha.log_threshold() - ROUNDING;

    // M falls as k nears n/2, so halving finds the first k at which it is too small.
    let mut open = 0..rounds / 2 + 1;
    while !open.is_empty() {
        let k = open.start.midpoint(open.end);
        if log_martingale(k as f64) >= threshold {
            open.start = k + 1;
        } else {
            open.end = k;
        }
    }
    open.start
}

/// The rank of the interval's ends, if so many rounds bound one.
pub fn bounding_rank(rounds: usize, alpha: Alpha) -> Option<usize> {
    let rank = interval_rank(rounds, alpha);
    if rank == 0 || 2 * rank > rounds {
        return None;
    }
    Some(rank)
}

/// The fewest rounds that bound an interval.
pub fn fewest_rounds(alpha: Alpha) -> u32 {
    const MORE_THAN_ANY_ALPHA_NEEDS: u32 = 200;

    (1..MORE_THAN_ANY_ALPHA_NEEDS)
        .find(|rounds| interval_rank(*rounds as usize, alpha) > 0)
        .unwrap_or(MORE_THAN_ANY_ALPHA_NEEDS)
}

/// About how many rounds keep an interval clear of a value that has this share of the rounds beyond it.
pub fn rounds_to_exclude(share_beyond: f64, after: usize, alpha: Alpha) -> Option<usize> {
    let mut rounds = after + 1;
    while rounds <= MOST_ROUNDS as usize {
        let beyond = (share_beyond * rounds as f64).round();
        if interval_rank(rounds, alpha) as f64 > beyond {
            return Some(rounds);
        }
        rounds += rounds.div_ceil(20);
    }
    None
}

/// Some counts of rounds on a logarithmic scale, from the first that bounds an interval to the last.
pub fn milestones(rounds: usize, steps: usize, alpha: Alpha) -> Vec<usize> {
    let first = (fewest_rounds(alpha) as usize).min(rounds) as f64;
    let growth = rounds as f64 / first;

    let mut counts = Vec::new();
    for step in 0..steps {
        let progress = step as f64 / (steps - 1) as f64;
        let count = (first * growth.powf(progress)).round() as usize;
        counts.push(count.min(rounds));
    }
    counts.dedup();
    counts
}

/// The median with its interval. The values are left in another order.
pub fn estimate_median(values: &mut [f64], alpha: Alpha) -> Option<Estimate> {
    let count = values.len();
    let interval = bounding_rank(count, alpha)
        .map(|rank| (ranked(values, rank - 1), ranked(values, count - rank)));
    let value = middle(values)?;
    Some(Estimate { value, interval })
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALPHA: Alpha = Alpha::exactly(0.05);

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
            assert_eq!(interval_rank(rounds, ALPHA), rank, "{rounds} rounds");
        }
        let fewest = [1, 5, 20].map(|functions| fewest_rounds(ALPHA.for_each_function(functions)));
        assert_eq!(fewest, [8, 11, 13]);
    }

    #[test]
    fn ranks_match_exact_integer_arithmetic() {
        for rounds in 1..=100_u128 {
            let mut binomial = 1_u128;
            let mut rank = 0;
            while rank <= rounds / 2 && 1_u128 << rounds >= 20 * (rounds + 1) * binomial {
                binomial = binomial * (rounds - rank) / (rank + 1);
                rank += 1;
            }
            assert_eq!(
                interval_rank(rounds as usize, ALPHA) as u128,
                rank,
                "{rounds} rounds"
            );
        }
    }

    /// Between equal tools in random order, each round's winner is a fair coin, whatever the drift. This adds up
    /// the chance of every sequence of coins that would show a winner to someone who looks after each round.
    #[test]
    fn the_exact_chance_of_ever_naming_a_false_winner_is_within_alpha() {
        let mut undecided = vec![1.0];
        let mut false_winner = 0.0;
        for rounds in 1..=2000 {
            let chance_of = |wins: Option<usize>| {
                wins.and_then(|wins| undecided.get(wins))
                    .map_or(0.0, |chance| chance / 2.0)
            };
            let mut next: Vec<f64> = (0..=rounds)
                .map(|wins| chance_of(Some(wins)) + chance_of(wins.checked_sub(1)))
                .collect();
            for wins in 0..interval_rank(rounds, ALPHA) {
                false_winner += std::mem::take(&mut next[wins]);
                false_winner += std::mem::take(&mut next[rounds - wins]);
            }
            undecided = next;
        }
        assert!((0.02..=0.05).contains(&false_winner), "{false_winner}");
    }
}
