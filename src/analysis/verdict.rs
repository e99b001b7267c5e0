//! What an interval says: of a cell against its reference, and of a slowdown against the limit.

use serde::Serialize;

use super::alpha::Alpha;
use crate::model::{Better, Settings};

/// How a cell stands against its reference. `Faster` and `Slower` mean better and worse, in any metric.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Faster,
    Slower,
    /// The whole interval is within the margin.
    Equivalent,
    /// More rounds may yet tell.
    Inconclusive,
    /// The samples may not back a claim.
    Withheld,
}

impl Verdict {
    /// The verdict that the interval of a ratio gives.
    pub fn of(interval: Option<(f64, f64)>, margin: f64, better: Better) -> Self {
        let Some((low, high)) = interval else {
            return Self::Inconclusive;
        };
        if low >= 1.0 / (1.0 + margin) && high <= 1.0 + margin {
            return Self::Equivalent;
        }
        match better {
            Better::Lower if high < 1.0 => Self::Faster,
            Better::Lower if low > 1.0 => Self::Slower,
            Better::Higher if high < 1.0 => Self::Slower,
            Better::Higher if low > 1.0 => Self::Faster,
            _ => Self::Inconclusive,
        }
    }

    pub fn has_moved(self) -> bool {
        matches!(self, Self::Faster | Self::Slower)
    }
}

/// On which side of the limit of `--max-slowdown` a slowdown lies. The worst of several is the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum LimitVerdict {
    Pass,
    Undecided,
    Fail,
}

/// The terms on which a run's verdicts are given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Terms {
    pub confidence: f64,
    /// The share by which two cells may differ and still be equivalent.
    pub margin: f64,
    /// Such a run keeps the words and the warnings that it had then.
    pub has_rules_of_release_1: bool,
}

impl Terms {
    pub fn of(settings: &Settings) -> Self {
        Self {
            confidence: settings.confidence,
            margin: settings.margin,
            has_rules_of_release_1: settings.has_rules_of_release_1(),
        }
    }

    pub fn alpha(self) -> Alpha {
        Alpha::with_confidence(self.confidence)
    }
}
