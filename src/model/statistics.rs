//! Summaries of a series, and the interval for its median that holds at every round.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Summary {
    pub count: usize,
    pub median: f64,
    pub p95: f64,
    pub min: f64,
    pub max: f64,
    pub mean: f64,
    /// The sample's. One value has none.
    pub stddev: Option<f64>,
}

/// The values of a series that were measured.
pub fn measured(series: &[f64]) -> Vec<f64> {
    series.iter().copied().filter(|value| value.is_finite()).collect()
}

/// The value that sorting would put at this position, in linear time.
fn ranked(values: &mut [f64], position: usize) -> f64 {
    *values.select_nth_unstable_by(position, f64::total_cmp).1
}

fn middle(values: &mut [f64]) -> Option<f64> {
    let last = values.len().checked_sub(1)?;
    Some(f64::midpoint(ranked(values, last / 2), ranked(values, last.div_ceil(2))))
}

pub fn median(series: &[f64]) -> Option<f64> {
    middle(&mut measured(series))
}

/// The value at the nearest rank.
pub fn percentile(values: &mut [f64], percent: usize) -> Option<f64> {
    let rank = (values.len() * percent).div_ceil(100);
    Some(ranked(values, rank.checked_sub(1)?))
}

pub fn summarize(series: &[f64]) -> Option<Summary> {
    let mut values = measured(series);
    let count = values.len();
    let mean = values.iter().map(|value| value / count as f64).sum::<f64>();
    let squares = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>();
    Some(Summary {
        count,
        median: middle(&mut values)?,
        p95: percentile(&mut values, 95)?,
        min: values.iter().copied().fold(f64::INFINITY, f64::min),
        max: values.iter().copied().fold(f64::NEG_INFINITY, f64::max),
        mean,
        stddev: (count > 1).then(|| (squares / (count - 1) as f64).sqrt()).filter(|value| value.is_finite()),
    })
}

/// How far from each end of `rounds` sorted values the interval lies; 0 when it is unbounded.
///
/// It counts the k up to n/2 for which M(k) = 2^n / ((n + 1) C(n, k)) reaches 1/alpha. M is a martingale when the
/// true median is at the bound, so by Ville's inequality it ever gets that far with a chance of alpha at most.
pub fn interval_rank(rounds: usize, alpha: f64) -> usize {
    const ROUNDING: f64 = 1e-9;
    let n = rounds as f64;
    let mut log_evidence = n * std::f64::consts::LN_2 - (n + 1.0).ln();
    let mut rank = 0;
    while rank <= rounds / 2 && log_evidence >= -alpha.ln() - ROUNDING {
        log_evidence -= ((n - rank as f64) / (rank as f64 + 1.0)).ln();
        rank += 1;
    }
    rank
}

/// The fewest rounds that bound an interval.
pub fn fewest_rounds(alpha: f64) -> u32 {
    (1..200).find(|rounds| interval_rank(*rounds as usize, alpha) > 0).unwrap_or(200)
}

/// A median with its interval, if that is bounded.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Estimate {
    pub value: f64,
    pub interval: Option<(f64, f64)>,
}

pub fn estimate_median(mut values: Vec<f64>, alpha: f64) -> Option<Estimate> {
    let value = middle(&mut values)?;
    let (count, rank) = (values.len(), interval_rank(values.len(), alpha));
    let interval =
        (rank > 0 && 2 * rank <= count).then(|| (ranked(&mut values, rank - 1), ranked(&mut values, count - rank)));
    Some(Estimate { value, interval })
}

/// The ratio of paired rounds. There is none if a value is missing, zero or negative.
pub fn estimate_ratio(tool: &[f64], reference: &[f64], alpha: f64) -> Option<Estimate> {
    let log_ratio = |(tool, reference): (&f64, &f64)| {
        Some(tool / reference).filter(|ratio| *tool > 0.0 && *reference > 0.0 && ratio.is_normal()).map(f64::ln)
    };
    let logs = estimate_median(tool.iter().zip(reference).map(log_ratio).collect::<Option<_>>()?, alpha)?;
    Some(Estimate { value: logs.value.exp(), interval: logs.interval.map(|(low, high)| (low.exp(), high.exp())) })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::sample_run::seeded;

    #[test]
    fn ranks_match_the_published_vectors() {
        for (rounds, rank) in [(0, 0), (7, 0), (8, 1), (10, 1), (20, 4), (30, 7), (50, 15), (100, 35)] {
            assert_eq!(interval_rank(rounds, 0.05), rank, "{rounds} rounds");
        }
        assert_eq!([1.0, 5.0, 20.0].map(|comparisons| fewest_rounds(0.05 / comparisons)), [8, 11, 13]);
    }

    #[test]
    fn ranks_match_exact_integer_arithmetic() {
        for rounds in 1..=100_u128 {
            let (mut binomial, mut rank) = (1_u128, 0);
            while rank <= rounds / 2 && 1_u128 << rounds >= 20 * (rounds + 1) * binomial {
                binomial = binomial * (rounds - rank) / (rank + 1);
                rank += 1;
            }
            assert_eq!(interval_rank(rounds as usize, 0.05) as u128, rank, "{rounds} rounds");
        }
    }

    /// Between equal tools in random order, each round's winner is a fair coin, whatever the drift. This adds up
    /// the chance of every sequence of coins that would show a winner to someone who looks after each round.
    #[test]
    fn the_exact_chance_of_ever_naming_a_false_winner_is_within_alpha() {
        let (mut undecided, mut false_winner) = (vec![1.0], 0.0);
        for rounds in 1..=2000 {
            let chance_of = |wins: Option<usize>| wins.and_then(|wins| undecided.get(wins)).map_or(0.0, |p| p / 2.0);
            let mut next: Vec<f64> =
                (0..=rounds).map(|wins| chance_of(Some(wins)) + chance_of(wins.checked_sub(1))).collect();
            for wins in 0..interval_rank(rounds, 0.05) {
                false_winner += std::mem::take(&mut next[wins]) + std::mem::take(&mut next[rounds - wins]);
            }
            undecided = next;
        }
        assert!((0.02..=0.05).contains(&false_winner), "{false_winner}");
    }

    #[test]
    fn a_summary_uses_the_stated_definitions() {
        let summary = summarize(&[4.0, 1.0, f64::NAN, 3.0, 2.0]).unwrap();
        assert_eq!((summary.count, summary.median, summary.p95, summary.mean), (4, 2.5, 4.0, 2.5));
        assert!((summary.stddev.unwrap() - (5.0_f64 / 3.0).sqrt()).abs() < 1e-12);
        assert_eq!(summarize(&(1..=20).map(f64::from).collect::<Vec<_>>()).unwrap().p95, 19.0);
        assert_eq!(summarize(&[1.0]).unwrap().stddev, None);
        assert_eq!(summarize(&[]), None);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn swapping_the_tools_inverts_the_ratio(pairs in prop::collection::vec((0.001..10.0, 0.001..10.0), 1..60)) {
            let (tool, reference): (Vec<f64>, Vec<f64>) = pairs.into_iter().unzip();
            let forward = estimate_ratio(&tool, &reference, 0.05).unwrap();
            let backward = estimate_ratio(&reference, &tool, 0.05).unwrap();
            prop_assert!((forward.value * backward.value - 1.0).abs() < 1e-9);
            prop_assert_eq!(forward.interval.is_some(), tool.len() >= 8);
            if let (Some((low, high)), Some((_, other_high))) = (forward.interval, backward.interval) {
                prop_assert!(low <= forward.value && forward.value <= high);
                prop_assert!((low * other_high - 1.0).abs() < 1e-9);
            }
        }
    }
}
