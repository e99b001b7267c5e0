//! Decides for one cell whether the gate concerns it, and what it is set against.

use super::judgement::{Basis, Doubt, Judgement};
use super::standing::{Judgements, Standing};
use crate::analysis::baseline::BaselineIndex;
use crate::analysis::comparison::Comparison;
use crate::analysis::samples::{Samples, Subject};
use crate::analysis::statistics::fewest_rounds;
use crate::analysis::tail::NEAR;
use crate::model::{Better, CellId, Estimate, GroupId, RunState, SkipCause, Status, WALL};

/// Beside a duet, wall time is too noisy to be held to a fine limit. It must still rule out a slowdown of this much.
const WALL_BOUND: f64 = 0.2;

/// The error rate for each judgement that keeps the whole gate at the chosen confidence.
///
/// The named results of a cell, whose number no plan knows, divide one such share among them.
pub fn shared_alpha(run: &RunState, has_baseline: bool) -> f64 {
    let judgements = |id: GroupId| {
        let group = &run.plan.groups[id];
        let of_results = usize::from(group.harness.is_some());
        match run.planned_cells(id).count() {
            cells if has_baseline => cells * (group.unpaired_metrics().count() + of_results),
            cells => cells.saturating_sub(1) * (group.judged_metrics().count() + of_results),
        }
    };
    run.settings.alpha() / run.included_groups().map(judgements).sum::<usize>().max(1) as f64
}

pub struct Judge<'a> {
    pub samples: &'a Samples<'a>,
    pub baseline: Option<&'a BaselineIndex<'a>>,
    pub limit: f64,
    pub alpha: f64,
}

impl Judge<'_> {
    pub fn standing(&self, cell: CellId) -> Standing {
        let standing = match (self.samples.run.status_with_reason(cell), self.baseline) {
            ((Status::Skipped | Status::Unsupported, _), _) if self.is_excused(cell) => {
                Ok(Standing::Exempt)
            }
            ((status @ (Status::Skipped | Status::Unsupported), reason), _) => {
                let advice =
                    "Leave it out with --tools or --skip-stages if that is as it should be";
                Err(format!(
                    "it is {}: {}. {advice}",
                    status.word(),
                    reason.unwrap_or_default().trim_end_matches('.')
                ))
            }
            (_, Some(baseline)) => self.against_baseline(baseline, cell),
            (_, None) => self.against_reference(cell),
        };
        standing.unwrap_or_else(Standing::Unjudged)
    }

    fn is_excused(&self, cell: CellId) -> bool {
        let run = self.samples.run;
        let cause = run.stages[run.plan.group_of(cell).stage].skip_cause;
        run.settings.has_rules_of_release_1()
            || run.is_left_out(cell)
            || run.plan.tool_of(cell).is_for_other_platforms
            || matches!(cause, Some(SkipCause::Operator | SkipCause::Flag))
    }

    pub(super) fn judgement(
        &self,
        cell: CellId,
        subject: Subject,
        basis: Basis,
        [now, before]: [Estimate; 2],
    ) -> Judgement {
        Judgement {
            cell,
            metric: subject.metric.clone(),
            result: subject.result,
            basis,
            now,
            before,
            alpha: self.samples.alpha_for(cell, subject, self.alpha),
            limit: self.limit,
            tolerated: self.limit,
            doubt: None,
            is_suspect: false,
        }
    }

    /// A reason that is about one result, with its name.
    pub(super) fn about(&self, cell: CellId, subject: Subject, reason: String) -> String {
        subject.result.map_or(reason.clone(), |id| {
            format!("{}: {reason}", self.samples.run.result(cell, id).label())
        })
    }

    fn against_reference(&self, cell: CellId) -> Result<Standing, String> {
        let samples = self.samples;
        let plan = &samples.run.plan;
        let group = plan.group_of(cell);
        let reference = match samples.reference_of(cell) {
            None if samples.pairing(plan.cells[cell].group).planned > 1 => {
                return Ok(Standing::Exempt);
            }
            reference => reference.ok_or("it ran alone; give --baseline or a second tool")?,
        };
        samples
            .why_no_claim(cell)
            .or_else(|| samples.why_no_claim(reference))
            .map_or(Ok(()), Err)?;
        if [cell, reference]
            .iter()
            .any(|side| samples.run.cells[*side].rounds() == 0)
        {
            return Ok(Standing::TooEarly(fewest_rounds(self.alpha)));
        }
        let mut judgements = Judgements::default();
        let (mut added, mut removed) = (Vec::new(), Vec::new());
        for subject in group
            .judged_metrics()
            .map(|it| samples.whole_run(cell, it))
            .chain(samples.results(cell))
        {
            let Some(comparison) = Comparison::of(samples, cell, subject, self.alpha) else {
                let name = subject
                    .result
                    .map(|id| samples.run.result(cell, id).name.as_str());
                added.extend(name.filter(|_| samples.has(cell, subject)));
                removed.extend(name.filter(|_| samples.has(reference, subject)));
                continue;
            };
            match comparison.sound_estimate() {
                Ok(Some(ratio)) if ratio.interval.is_some() => {
                    judgements
                        .made
                        .push(self.paired([cell, reference], subject, ratio))
                }
                Ok(_) => {
                    return Ok(Standing::TooEarly(fewest_rounds(
                        samples.alpha_for(cell, subject, self.alpha),
                    )));
                }
                Err(reason) => judgements.lacking.push(self.about(cell, subject, reason)),
            }
        }
        judgements.count_one_sided(&added, &removed);
        judgements.into_standing()
    }

    fn paired(
        &self,
        [cell, reference]: [CellId; 2],
        subject: Subject,
        ratio: Estimate,
    ) -> Judgement {
        let run = self.samples.run;
        let mut judgement = self.judgement(
            cell,
            subject,
            Basis::Reference(reference),
            [ratio, Estimate::exactly(1.0)],
        );
        let is_beside_duets = run.plan.group_of(cell).has_duets() && subject.metric.name == WALL;
        if is_beside_duets && self.samples.wall_beyond_duets(cell, reference).is_none() {
            judgement.tolerated = self.limit.max(WALL_BOUND);
        }
        if !run.settings.has_rules_of_release_1() {
            self.weigh_tail(&mut judgement, reference);
        }
        judgement
    }

    fn weigh_tail(&self, judgement: &mut Judgement, reference: CellId) {
        let slowdown = judgement.slowdown().value;
        if slowdown > NEAR && judgement.looks_too_slow() {
            return;
        }
        // Around a gap that a wide limit allows, far is counted from that gap: in steps, so that counts can be kept.
        let centre = NEAR.powf(slowdown.log(NEAR).floor().max(0.0));
        let around = |centre: f64| {
            self.samples
                .tail(judgement.cell, reference, judgement.subject(), centre)
        };
        let tail = if judgement.metric.better == Better::Higher {
            around(1.0 / centre).inverse()
        } else {
            around(centre)
        };
        // At the alpha of the warning, so that no pass stands beside that.
        let alpha = self.samples.alpha_for(
            judgement.cell,
            judgement.subject(),
            self.samples.run.settings.alpha(),
        );
        judgement.doubt = tail.leans_above(alpha).then_some(Doubt::Lopsided(tail));
        judgement.is_suspect = tail.may_lean_above();
    }
}
