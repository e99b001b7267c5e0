//! What every judgement of a run has in common.

use super::judgement::{Basis, Judgement};
use super::standing::Obstacle;
use crate::analysis::alpha::Alpha;
use crate::analysis::baseline::BaselineIndex;
use crate::analysis::reason::Reason;
use crate::analysis::samples::Samples;
use crate::analysis::subject::Subject;
use crate::model::{CellId, Estimate, NamedResult};

/// Holds the samples of a run to one limit.
pub struct Judge<'a> {
    pub samples: &'a Samples<'a>,
    /// With one, cells are set against their own past, and not against their references.
    pub baseline: Option<&'a BaselineIndex<'a>>,
    pub limit: f64,
    /// The chance of error of each judgement.
    pub alpha: Alpha,
}

impl Judge<'_> {
    /// The chance of error of this subject's judgement.
    pub(super) fn alpha_of(&self, cell: CellId, subject: Subject) -> Alpha {
        self.samples.share_of(self.alpha, cell, subject)
    }

    /// A judgement on which there is no reservation yet.
    pub(super) fn judgement(
        &self,
        cell: CellId,
        subject: Subject,
        basis: Basis,
        now: Estimate,
        before: Estimate,
    ) -> Judgement {
        Judgement {
            cell,
            metric: subject.metric.clone(),
            result: subject.result,
            basis,
            now,
            before,
            alpha: self.alpha_of(cell, subject),
            limit: self.limit,
            tolerated: self.limit,
            reservations: Vec::new(),
            is_suspect: false,
            is_unreached: false,
            wall_time: None,
            slow_runs: None,
        }
    }

    pub(super) fn obstacle(&self, cell: CellId, subject: Subject, reason: Reason) -> Obstacle {
        let result = self
            .samples
            .named_result(cell, subject)
            .map(NamedResult::label);
        Obstacle { result, reason }
    }
}
