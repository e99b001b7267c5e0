//! The rounds in which one side was far from the other. A median does not see them while they are fewer than half.

use super::alpha::Alpha;
use super::statistics::{interval_rank, measured};
use crate::model::Better;

/// A round is far when one side has over this many times the other's figure.
pub const FAR: f64 = 1.5;

/// Halfway to far. Around a ratio past this, far rounds are only the noise of a gap that the median has seen.
pub const NEAR: f64 = 1.22;

/// At most so many rounds in a hundred are worse than the slow end of a series.
pub const PERCENT_PAST_SLOW_END: usize = 5;

/// What a baseline keeps of the worst rounds of a series.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SlowEnd {
    /// The 95th percentile, but never the very worst round, as one hiccup would hide all later slow runs.
    pub mark: f64,
    /// The share of its runs that may be far past the mark, if a short series has had one such round.
    pub slow_share: Option<f64>,
}

impl SlowEnd {
    /// There is none if no round has a value.
    pub fn of(series: &[f64], better: Better) -> Option<Self> {
        let values = measured(series);
        let rounds = values.len();
        let mut worst_first = values.clone();
        worst_first.sort_by(f64::total_cmp);
        if better != Better::Higher {
            worst_first.reverse();
        }
        let past_mark = (rounds * PERCENT_PAST_SLOW_END / 100).max(1);
        let mark = *worst_first.get(past_mark).or(worst_first.last())?;

        let is_slow = |value: &f64| match better {
            Better::Higher => value * FAR < mark,
            Better::Lower | Better::Unstated | Better::Unknown => *value > mark * FAR,
        };
        // A slow first run is a cold start, and says nothing of the later ones.
        let has_slow_round = values.iter().skip(1).any(is_slow);
        // Where one was seen, twice as many may well be there.
        let share = 2.0 / rounds as f64;
        let is_over_usual = share > PERCENT_PAST_SLOW_END as f64 / 100.0;
        Some(Self {
            mark,
            slow_share: (has_slow_round && is_over_usual).then_some(share),
        })
    }
}

/// How many rounds were far above and far below, of all that were looked at.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tail {
    pub above: usize,
    pub below: usize,
    pub rounds: usize,
}

impl Tail {
    /// Takes in further rounds. `centre` is the ratio from which they are near or far.
    pub(super) fn extend(&mut self, new_pairs: impl Iterator<Item = (f64, f64)>, centre: f64) {
        for (own, theirs) in new_pairs {
            if own > theirs * centre * FAR {
                self.above += 1;
            }
            if own * FAR < theirs * centre {
                self.below += 1;
            }
            self.rounds += 1;
        }
    }

    /// The same rounds as the other side sees them.
    pub(super) fn inverse(self) -> Self {
        Self {
            above: self.below,
            below: self.above,
            rounds: self.rounds,
        }
    }

    /// The sign test, on the far rounds alone.
    pub(super) fn leans_above(&self, alpha: Alpha) -> bool {
        let far_rounds = self.above + self.below;
        self.below < self.above && self.below < interval_rank(far_rounds, alpha)
    }

    /// Whether they are common and one-sided enough to be worth the rounds that would show a lean.
    pub(super) fn may_lean_above(&self) -> bool {
        let is_common = self.above >= 2 && 20 * self.above > self.rounds;
        is_common && self.above > 4 * self.below
    }
}
