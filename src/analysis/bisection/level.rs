//! How high a commit's figure stands, and when two such levels differ.

/// Levels differ if their intervals are apart by more than this share of the gap.
const LEAST_STEP: f64 = 1.0 / 8.0;
/// A figure under this share of the good end's may be that of a run which skipped its work.
const FAR_BETTER: f64 = 1.0 / 4.0;

/// The logarithm of a commit's figure over the good end's, with its interval. It is turned so that more is worse.
#[derive(Clone, Copy, Debug)]
pub struct Level {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

/// A way to tell the size of a change. Some commits multiply a figure, and others add to it.
#[derive(Clone, Copy)]
pub enum Scale {
    Factor,
    Amount,
}

impl Scale {
    pub const BOTH: [Self; 2] = [Self::Factor, Self::Amount];

    /// The change from one logarithm to another.
    pub fn change(self, from: f64, to: f64) -> f64 {
        match self {
            Self::Factor => to - from,
            Self::Amount => to.exp() - from.exp(),
        }
    }

    /// The logarithm to which a change leads. An amount cannot take a figure below zero.
    pub fn apply(self, change: f64, start: f64) -> f64 {
        match self {
            Self::Factor => start + change,
            Self::Amount => (start.exp() + change).max(f64::EPSILON).ln(),
        }
    }

    /// The size of the gap that has this logarithm.
    pub fn size_of_gap(self, gap: f64) -> f64 {
        self.change(0.0, gap)
    }
}

impl Level {
    /// The level that its change since `base` would have led to from `other_base`.
    pub fn rebased(self, base: Self, other_base: Self, scale: Scale) -> Self {
        let moved = |own: f64| scale.apply(scale.change(base.value, own), other_base.value);
        Self {
            value: moved(self.value),
            low: moved(self.low),
            high: moved(self.high),
        }
    }

    /// This level is over that of a fork, which lies at the logarithm `fork`. Gives the level to which the same change
    /// would lead from the good end.
    pub fn since_fork(self, fork: f64, scale: Scale) -> Self {
        let moved = |own: f64| scale.apply(scale.change(fork, fork + own), 0.0);
        Self {
            value: moved(self.value),
            low: moved(self.low),
            high: moved(self.high),
        }
    }

    /// Whether the two surely differ, by enough to matter beside the gap.
    pub fn is_apart_from(self, other: Self, gap: f64) -> bool {
        let top_of_lower = self.high.min(other.high);
        let bottom_of_upper = self.low.max(other.low);
        Scale::BOTH.into_iter().any(|scale| {
            scale.change(top_of_lower, bottom_of_upper) > LEAST_STEP * scale.size_of_gap(gap)
        })
    }
}

pub fn is_far_better_than_good_end(logarithm: f64) -> bool {
    logarithm < FAR_BETTER.ln()
}
