//! Where one cell stands with the gate, over all its metrics and named results.

use std::collections::HashSet;

use super::judgement::Judgement;
use crate::analysis::comparison::GateOutcome;
use crate::model::bare_name;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Standing {
    /// The others are measured by it, or it was left out on purpose, or there is no gate.
    #[default]
    Exempt,
    /// It takes this many rounds to bound an interval.
    TooEarly(u32),
    Unjudged(String),
    Judged(Judgements),
}

/// Those of a cell's metrics and named results.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Judgements {
    pub made: Vec<Judgement>,
    /// Why each of the others could not be made.
    pub lacking: Vec<String>,
    /// The results that only one side has.
    pub one_sided: usize,
}

impl Judgements {
    /// Takes the names of the results that only the cell has, and of those that only the other side has.
    ///
    /// A name on both lists may be one result that has got another unit or scope, and so must not slip through.
    pub(super) fn count_one_sided(&mut self, added: &[&str], removed: &[&str]) {
        self.one_sided = added.len() + removed.len();
        let added = HashSet::<_>::from_iter(added.iter().map(|name| bare_name(name)));
        let unpaired = removed
            .iter()
            .filter(|name| added.contains(bare_name(name)));
        let reason = "the other side has it in another unit or package. Give both the same";
        self.lacking
            .extend(unpaired.map(|name| format!("{name}: {reason}")));
    }

    pub(super) fn into_standing(mut self) -> Result<Standing, String> {
        match self.made.is_empty() {
            true if self.lacking.is_empty() => {
                Err("the two sides have no result in common".to_owned())
            }
            true => Err(self.lacking.swap_remove(0)),
            false => Ok(Standing::Judged(self)),
        }
    }
}

impl Standing {
    pub fn judgements(&self) -> &[Judgement] {
        if let Self::Judged(judgements) = self {
            &judgements.made
        } else {
            &[]
        }
    }

    pub fn outcome(&self) -> Option<GateOutcome> {
        let is_lacking = matches!(self, Self::Judged(judgements) if !judgements.lacking.is_empty());
        self.deciding()
            .map(Judgement::allows)
            .max(is_lacking.then_some(GateOutcome::Undecided))
    }

    /// The first of the worst.
    pub fn deciding(&self) -> Option<&Judgement> {
        self.judgements()
            .iter()
            .rev()
            .max_by_key(|judgement| judgement.allows())
    }

    pub fn wants_more_rounds(&self) -> bool {
        let is_open = self.judgements().iter().any(Judgement::wants_more_rounds);
        matches!(self, Self::TooEarly(_)) || (is_open && self.outcome() != Some(GateOutcome::Fail))
    }
}
