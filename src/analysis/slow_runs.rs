//! What share of slow runs the rounds have ruled out. Every bound here holds at all rounds at once.
//!
//! The excess is the share of rounds in which the cell is far worse, less the share in which it is
//! far better. Where the two sides are slow independently, that is how many more of the cell's runs
//! are slow.
//!
//! A claim that the excess is at least some share is tested by betting against it. Each round pays
//! nothing if the cell was far worse, once if the sides were near, and twice if it was far better,
//! over what the claim makes that worth on average. While the claim is true no way to bet can expect
//! to gain, so by Ville's inequality the capital ever reaches 1/α with a chance of α at most.

use super::alpha::Alpha;
use super::tail::Tail;

/// Rounds are added until an excess of this share is ruled out.
pub const TOLERATED_EXCESS: f64 = 0.1;

/// When the rounds are over, an excess of this share that has been seen is well over the tolerated one.
const GLARING_EXCESS: f64 = 0.15;

/// One way to bet, of several among which the capital is divided at the start.
struct Strategy {
    /// The share of the capital that it gets.
    weight: f64,
    /// The share of what it has that it stakes in every round.
    stake: f64,
}

/// Staking everything ends soonest if no run is slow, and the first has just enough to do so in the
/// 29 rounds that no test can beat. The others survive slow runs, and noise on both sides.
const STRATEGIES: [Strategy; 4] = [
    Strategy {
        weight: 0.92,
        stake: 1.0,
    },
    Strategy {
        weight: 0.04,
        stake: 0.8,
    },
    Strategy {
        weight: 0.02,
        stake: 0.5,
    },
    Strategy {
        weight: 0.02,
        stake: 0.25,
    },
];

impl Strategy {
    /// What it has after betting on these rounds against an excess of this share.
    fn capital(&self, tail: Tail, excess: f64) -> f64 {
        let near = tail.rounds - tail.above - tail.below;
        let mut logarithm = self.weight.ln();
        for (rounds, payment) in [(tail.above, 0.0), (near, 1.0), (tail.below, 2.0)] {
            if rounds > 0 {
                let factor = 1.0 - self.stake + self.stake * payment / (1.0 - excess);
                logarithm += rounds as f64 * factor.ln();
            }
        }
        logarithm.exp()
    }
}

/// Whether the excess is surely under this share.
pub fn rules_out(tail: Tail, excess: f64, alpha: Alpha) -> bool {
    let capital: f64 = STRATEGIES
        .iter()
        .map(|strategy| strategy.capital(tail, excess))
        .sum();
    capital.ln() >= alpha.log_threshold()
}

/// The least excess that is ruled out, in whole thousandths. It is 1 if none is.
pub fn least_ruled_out(tail: Tail, alpha: Alpha) -> f64 {
    const STEPS: u32 = 1000;
    let share = |steps: u32| f64::from(steps) / f64::from(STEPS);

    // The capital grows with the excess that is bet against.
    let mut open = 1..STEPS;
    while !open.is_empty() {
        let steps = open.start.midpoint(open.end);
        if rules_out(tail, share(steps), alpha) {
            open.end = steps;
        } else {
            open.start = steps + 1;
        }
    }
    share(open.start)
}

/// Whether surely more than this share of the rounds are far above.
///
/// It is the martingale of the median's interval, for another share than a half.
pub fn are_commoner_than(tail: Tail, share: f64, alpha: Alpha) -> bool {
    let slow = tail.above as f64;
    let others = (tail.rounds - tail.above) as f64;
    if slow <= share * tail.rounds as f64 {
        return false;
    }
    let at_any_share =
        libm::lgamma(slow + 1.0) + libm::lgamma(others + 1.0) - libm::lgamma(slow + others + 2.0);
    let at_this_share = slow * share.ln() + others * (1.0 - share).ln();
    at_any_share - at_this_share >= alpha.log_threshold()
}

/// Whether the rounds have shown an excess well over the tolerated one, and noise that falls on both sides would
/// seldom do so. Unlike the other tests here it holds for one look only, and so needs fewer far rounds.
pub fn is_glaring(tail: Tail, alpha: Alpha) -> bool {
    let excess = tail.above.saturating_sub(tail.below);
    if (excess as f64) < GLARING_EXCESS * tail.rounds as f64 {
        return false;
    }
    are_too_many_at_last(tail.above, tail.above + tail.below, 0.5, alpha)
}

/// The exact binomial test of so many hits, against this share of the tries. It holds for one look only.
pub fn are_too_many_at_last(hits: usize, tries: usize, share: f64, alpha: Alpha) -> bool {
    let log_factorial = |count: usize| libm::lgamma(count as f64 + 1.0);
    let chance_of = |hits: usize| {
        let misses = tries - hits;
        let ways = log_factorial(tries) - log_factorial(hits) - log_factorial(misses);
        (ways + hits as f64 * share.ln() + misses as f64 * (1.0 - share).ln()).exp()
    };
    let of_as_many: f64 = (hits..=tries).map(chance_of).sum();
    -of_as_many.ln() >= alpha.for_each_last_look().log_threshold()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    const ALPHA: Alpha = Alpha::exactly(0.05);

    fn tail(above: usize, below: usize, rounds: usize) -> Tail {
        Tail {
            above,
            below,
            rounds,
        }
    }

    /// The chance of every sequence of rounds that would show this to someone who looks after each one.
    fn chance_of_ever(
        is_shown: impl Fn(Tail) -> bool,
        [of_above, of_below]: [f64; 2],
        most_rounds: usize,
    ) -> f64 {
        const NEGLIGIBLE: f64 = 1e-9;
        let steps = [
            (1, 0, of_above),
            (0, 1, of_below),
            (0, 0, 1.0 - of_above - of_below),
        ];

        let mut open = BTreeMap::from([((0, 0), 1.0)]);
        let mut shown = 0.0;
        for rounds in 1..=most_rounds {
            let mut next = BTreeMap::new();
            for ((above, below), chance) in open {
                for (up, down, of_step) in steps {
                    *next.entry((above + up, below + down)).or_insert(0.0) += chance * of_step;
                }
            }
            next.retain(|&(above, below), chance| {
                if *chance < NEGLIGIBLE || is_shown(tail(above, below, rounds)) {
                    shown += *chance;
                    return false;
                }
                true
            });
            open = next;
        }
        shown
    }

    #[test]
    fn it_takes_29_rounds_if_no_run_is_slow_and_more_if_one_is() {
        let rounds_with = |above| {
            (above..).find(|rounds| rules_out(tail(above, 0, *rounds), TOLERATED_EXCESS, ALPHA))
        };
        assert_eq!([0, 1].map(rounds_with), [Some(29), Some(92)]);
    }

    #[test]
    fn the_share_that_is_told_is_the_least_that_is_ruled_out() {
        assert_eq!(least_ruled_out(tail(0, 0, 29), ALPHA), 0.1);
        assert_eq!(least_ruled_out(tail(0, 0, 10), ALPHA), 0.263);
        assert_eq!(least_ruled_out(tail(10, 0, 10), ALPHA), 1.0);
    }

    #[test]
    fn a_true_excess_is_ever_ruled_out_no_more_often_than_alpha_allows() {
        let is_ruled_out = |tail| rules_out(tail, TOLERATED_EXCESS, ALPHA);
        for shares in [[0.1, 0.0], [0.11, 0.01], [0.2, 0.1]] {
            let chance = chance_of_ever(is_ruled_out, shares, 120);
            assert!(chance > 0.0 && chance <= 0.05, "{shares:?}: {chance}");
        }
        assert!(chance_of_ever(is_ruled_out, [0.2, 0.0], 200) < 0.002);
    }

    #[test]
    fn slow_runs_are_ever_called_too_common_no_more_often_than_alpha_allows() {
        let are_too_common = |tail| are_commoner_than(tail, 0.05, ALPHA);
        assert!(chance_of_ever(are_too_common, [0.05, 0.0], 400) <= 0.05);
        assert!(chance_of_ever(are_too_common, [0.2, 0.0], 200) > 0.99);
    }
}
