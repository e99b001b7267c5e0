//! The rounds in which one side was far from the other. A median does not see them while they are fewer than half.

use super::statistics::interval_rank;

/// A round is far when one side has over this many times the other's figure.
pub const FAR: f64 = 1.5;
/// Halfway to far. Around a ratio past this, far rounds are only the noise of a gap that the median has seen.
pub const NEAR: f64 = 1.22;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tail {
    pub above: usize,
    pub below: usize,
    pub rounds: usize,
}

impl Tail {
    /// Takes in the rounds that it has not seen. `centre` is the ratio from which they are near or far.
    pub fn extend(&mut self, [own, theirs]: [&[f64]; 2], centre: f64) {
        for (own, theirs) in own.iter().zip(theirs).skip(self.rounds) {
            self.above += usize::from(*own > theirs * centre * FAR);
            self.below += usize::from(own * FAR < theirs * centre);
            self.rounds += 1;
        }
    }

    pub fn inverse(self) -> Self {
        Self {
            above: self.below,
            below: self.above,
            ..self
        }
    }

    /// The sign test, on the far rounds alone.
    pub fn leans_above(&self, alpha: f64) -> bool {
        self.below < self.above && self.below < interval_rank(self.above + self.below, alpha)
    }

    /// Whether they are common and one-sided enough to be worth the rounds that would show a lean.
    pub fn may_lean_above(&self) -> bool {
        self.above >= 2 && self.above > 4 * self.below && 20 * self.above > self.rounds
    }
}
