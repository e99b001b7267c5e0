//! What every judgement of a run has in common.

use super::judgement::{Basis, Judgement};
use super::standing::Obstacle;
use crate::analysis::alpha::Alpha;
use crate::analysis::baseline::BaselineIndex;
use crate::analysis::reason::Reason;
use crate::analysis::samples::Samples;
use crate::analysis::subject::Subject;
use crate::model::{CellId, Estimate, Limited, Limits, NamedResult};

/// Holds the samples of a run to their limits.
pub struct Judge<'a> {
    pub samples: &'a Samples<'a>,
    /// With one, cells are set against their own past, and not against their references.
    pub baseline: Option<&'a BaselineIndex<'a>>,
    /// It holds for every subject, unless there are `limits`.
    pub limit: f64,
    pub limits: Option<&'a Limits>,
    /// The chance of error of each judgement.
    pub alpha: Alpha,
}

impl Judge<'_> {
    /// The chance of error of this subject's judgement.
    pub(super) fn alpha_of(&self, cell: CellId, subject: Subject) -> Alpha {
        self.samples.share_of(self.alpha, cell, subject)
    }

    /// The share by which the subject may be worse. There is none if the suite has it not judged.
    pub(in crate::analysis) fn limit_of(&self, cell: CellId, subject: Subject) -> Option<f64> {
        let Some(limits) = self.limits else {
            return Some(self.limit);
        };
        let plan = &self.samples.run.plan;
        limits.share_of(Limited {
            stage: &plan.stage_of(cell).id,
            case: &plan.group_of(cell).case,
            metric: &subject.metric.name,
            result: self.samples.named_result(cell, subject),
        })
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
        let limit = self.limit_of(cell, subject).unwrap_or(self.limit);
        Judgement {
            cell,
            metric: subject.metric.clone(),
            result: subject.result,
            basis,
            now,
            before,
            alpha: self.alpha_of(cell, subject),
            limit,
            tolerated: limit,
            reservations: Vec::new(),
            is_suspect: false,
            is_unreached: false,
            wall_time: None,
            slow_runs: None,
            is_closed: subject
                .result
                .is_some_and(|id| self.samples.run.last_round_of(cell, id).is_some()),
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
