//! From a verdict against the limit, and any reservation on it, to an outcome and its exit code.

use super::judgement::Judgement;
use crate::analysis::verdict::LimitVerdict;
use crate::model::{Exit, IfUndecided, Settings};

/// The limit, and what becomes of a slowdown that is not shown to be on either side of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LimitTerms {
    /// A share: 0.05 is 5%.
    pub limit: f64,
    pub undecided: IfUndecided,
}

impl LimitTerms {
    /// A run without `--max-slowdown` has none.
    pub fn of(settings: &Settings) -> Option<Self> {
        Some(Self {
            limit: settings.max_slowdown?,
            undecided: settings.undecided,
        })
    }
}

/// What the limit makes of one judgement, or of a whole run. That of a run is the greatest of its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Pass,
    /// It is undecided, and the run may succeed all the same.
    LetThrough,
    /// It is undecided, and the run may not succeed.
    HeldBack,
    Fail,
    /// Something that was to be judged could not be. That may hide anything, so it outranks a failure.
    Unjudged,
}

impl Outcome {
    pub(super) fn of(judgement: &Judgement, if_undecided: IfUndecided) -> Self {
        match judgement.allows() {
            LimitVerdict::Pass => Self::Pass,
            LimitVerdict::Fail => Self::Fail,
            LimitVerdict::Undecided if !judgement.reservations.is_empty() => Self::HeldBack,
            LimitVerdict::Undecided => match if_undecided {
                IfUndecided::Fail => Self::HeldBack,
                IfUndecided::Estimate if judgement.looks_too_slow() => Self::HeldBack,
                IfUndecided::Estimate | IfUndecided::Pass => Self::LetThrough,
            },
        }
    }

    pub fn exit(self) -> Exit {
        match self {
            Self::Pass | Self::LetThrough => Exit::Done,
            Self::HeldBack | Self::Unjudged => Exit::CellFailed,
            Self::Fail => Exit::TooSlow,
        }
    }

    /// What it has shown of the slowdown, whatever the exit code.
    pub(super) fn verdict(self) -> LimitVerdict {
        match self {
            Self::Pass => LimitVerdict::Pass,
            Self::LetThrough | Self::HeldBack | Self::Unjudged => LimitVerdict::Undecided,
            Self::Fail => LimitVerdict::Fail,
        }
    }
}
