//! The rounds in which one side was far from the other. A median does not see them while they are fewer than half.

use super::alpha::Alpha;
use super::statistics::{interval_rank, measured, percentile};
use crate::model::Better;

/// A round is far when one side has over this many times the other's figure.
pub const FAR: f64 = 1.5;

/// Halfway to far. Around a ratio past this, far rounds are only the noise of a gap that the median has seen.
pub const NEAR: f64 = 1.22;

/// At most so many rounds in a hundred are worse than the slow end of a series.
pub const PERCENT_PAST_SLOW_END: usize = 5;

/// What a baseline keeps of the worst rounds of a series. Under 20 rounds, that is the very worst.
pub fn slow_end(series: &[f64], better: Better) -> Option<f64> {
    let sign = if better == Better::Higher { -1.0 } else { 1.0 };
    let mut worsening: Vec<f64> = measured(series).iter().map(|value| sign * value).collect();
    Some(sign * percentile(&mut worsening, 100 - PERCENT_PAST_SLOW_END)?)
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
