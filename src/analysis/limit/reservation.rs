//! Reasons not to take an interval at its word. A judgement that has one never lets a run pass.
//!
//! `display` puts each into words. The name of each variant, in snake case, is its code in result
//! files, and must not change.

use crate::analysis::tail::Tail;

/// What speaks against a judgement, with its facts.
#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Reservation {
    /// The rounds in which the two sides were far apart lean against the cell.
    Lopsided(Tail),
    /// The reference has the same programs as in the baseline, and yet has moved by this factor.
    YardstickMoved(f64),
    /// More rounds were far past the slow end of the baseline than the baseline itself had.
    SlowRuns(Tail),
    /// Wall time is undecided, and CPU time has grown by this factor, which is past the limit.
    MoreCpuTime(f64),
}

impl Reservation {
    /// Whether the interval shows no failure either, so that more rounds would be wasted.
    pub(super) fn voids_the_interval(self) -> bool {
        match self {
            Self::Lopsided(_) | Self::SlowRuns(_) | Self::MoreCpuTime(_) => false,
            Self::YardstickMoved(_) => true,
        }
    }
}
