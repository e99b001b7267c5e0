//! Where one cell stands with the limit, over all its metrics and named results.

use super::judgement::Judgement;
use crate::analysis::alpha::Alpha;
use crate::analysis::reason::Reason;
use crate::analysis::verdict::LimitVerdict;

/// What the limit has made of one cell.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Standing {
    /// The others are measured by it, or it was left out on purpose, or there is no limit.
    #[default]
    Exempt,
    /// The suite gives none of its subjects a limit.
    WithoutLimit,
    /// It takes this many rounds to bound an interval.
    TooEarly(u32),
    Unjudged(Obstacle),
    Judged(Judgements),
}

/// Why a cell, or one of its named results, cannot be judged.
#[derive(Clone, Debug, PartialEq)]
pub struct Obstacle {
    /// The label of the result that it is about.
    pub result: Option<String>,
    pub reason: Reason,
}

impl From<Reason> for Obstacle {
    fn from(reason: Reason) -> Self {
        Self {
            result: None,
            reason,
        }
    }
}

impl From<Result<Standing, Reason>> for Standing {
    fn from(found: Result<Standing, Reason>) -> Self {
        found.unwrap_or_else(|reason| Self::Unjudged(reason.into()))
    }
}

/// The judgements of a cell's metrics and named results.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Judgements {
    pub made: Vec<Judgement>,
    /// Why each of the others could not be made.
    pub obstacles: Vec<Obstacle>,
    /// How many results only one side has.
    pub one_sided: usize,
    /// How many subjects the suite gives no limit.
    pub without_limit: usize,
}

impl Judgements {
    pub(super) fn into_standing(self) -> Standing {
        if !self.made.is_empty() {
            return Standing::Judged(self);
        }
        if self.without_limit > 0 && self.obstacles.is_empty() {
            return Standing::WithoutLimit;
        }

        let first = self.obstacles.into_iter().next();
        Standing::Unjudged(first.unwrap_or(Reason::NothingInCommon.into()))
    }
}

impl Standing {
    pub fn judgements(&self) -> &[Judgement] {
        match self {
            Self::Judged(judgements) => &judgements.made,
            Self::Exempt | Self::WithoutLimit | Self::TooEarly(_) | Self::Unjudged(_) => &[],
        }
    }

    /// The worst that any of its judgements allows. A cell that is not judged has none.
    pub fn verdict(&self) -> Option<LimitVerdict> {
        let Self::Judged(judgements) = self else {
            return None;
        };
        let worst = self.deciding()?.allows();
        if judgements.obstacles.is_empty() {
            Some(worst)
        } else {
            Some(worst.max(LimitVerdict::Undecided))
        }
    }

    /// The first of its worst judgements.
    pub fn deciding(&self) -> Option<&Judgement> {
        self.judgements()
            .iter()
            .rev()
            .max_by_key(|judgement| judgement.allows())
    }

    /// Whether nothing holds the cell back, and yet too many of its runs may be slow.
    ///
    /// A pass needs every bound to hold, so it is false only if the bound of one slow subject is. Each has the whole
    /// `alpha`, however many there are.
    pub(in crate::analysis) fn may_hide_slow_runs(&self, alpha: Alpha) -> bool {
        let Self::Judged(Judgements {
            made, obstacles, ..
        }) = self
        else {
            return false;
        };
        let holds_back = |judgement: &Judgement| {
            !judgement.reservations.is_empty() || judgement.allows() == LimitVerdict::Fail
        };
        if !obstacles.is_empty() || made.iter().any(holds_back) {
            return false;
        }
        made.iter()
            .any(|judgement| !judgement.is_closed && judgement.may_hide_slow_runs(alpha))
    }

    pub(in crate::analysis) fn wants_more_rounds(&self) -> bool {
        if let Self::TooEarly(_) = self {
            return true;
        }
        let is_open = self.judgements().iter().any(Judgement::wants_more_rounds);
        is_open && self.verdict() != Some(LimitVerdict::Fail)
    }
}
