//! Decides for one cell whether the gate concerns it, and what it is set against.

use super::judgement::{Basis, Doubt, Judgement};
use crate::analysis::baseline::{BaselineIndex, is_unchanged};
use crate::analysis::comparison::{Comparison, GateOutcome};
use crate::analysis::samples::Samples;
use crate::analysis::statistics::fewest_rounds;
use crate::analysis::tail::NEAR;
use crate::model::{BaselineCell, Better, CellId, Estimate, GroupId, MetricInfo, RunState, SkipCause, Status, WALL};

/// Beside a duet, wall time is too noisy to be held to a fine limit. It must still rule out a slowdown of this much.
const WALL_BOUND: f64 = 0.2;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Standing {
    /// The others are measured by it, or it was left out on purpose, or there is no gate.
    #[default]
    Exempt,
    /// It takes this many rounds to bound an interval.
    TooEarly(u32),
    Unjudged(String),
    Judged(Vec<Judgement>),
}

impl Standing {
    pub fn judgements(&self) -> &[Judgement] {
        if let Self::Judged(judgements) = self { judgements } else { &[] }
    }

    pub fn outcome(&self) -> Option<GateOutcome> {
        self.judgements().iter().map(Judgement::allows).max()
    }

    /// The first of those that have made the outcome what it is.
    pub fn deciding(&self) -> Option<&Judgement> {
        self.judgements().iter().find(|judgement| Some(judgement.allows()) == self.outcome())
    }

    pub fn wants_more_rounds(&self) -> bool {
        let is_open = self.judgements().iter().any(Judgement::wants_more_rounds);
        matches!(self, Self::TooEarly(_)) || (is_open && self.outcome() != Some(GateOutcome::Fail))
    }
}

/// The error rate for each judgement that keeps the whole gate at the chosen confidence.
pub fn shared_alpha(run: &RunState, has_baseline: bool) -> f64 {
    let judgements = |group: GroupId| match run.planned_cells(group).count() {
        cells if has_baseline => cells,
        cells => cells.saturating_sub(1) * run.plan.groups[group].judged_metrics().count(),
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
            ((Status::Skipped | Status::Unsupported, _), _) if self.is_excused(cell) => Ok(Standing::Exempt),
            ((status @ (Status::Skipped | Status::Unsupported), reason), _) => {
                let advice = "Leave it out with --tools or --skip-stages if that is as it should be";
                Err(format!("it is {}: {}. {advice}", status.word(), reason.unwrap_or_default().trim_end_matches('.')))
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

    fn judgement(&self, cell: CellId, metric: &MetricInfo, basis: Basis, [now, before]: [Estimate; 2]) -> Judgement {
        let Self { limit, alpha, .. } = *self;
        let metric = metric.clone();
        Judgement { cell, metric, basis, now, before, alpha, limit, tolerated: limit, doubt: None, is_suspect: false }
    }

    fn against_reference(&self, cell: CellId) -> Result<Standing, String> {
        let plan = &self.samples.run.plan;
        let group = plan.group_of(cell);
        if self.samples.reference_of(cell).is_none() && self.samples.pairing(plan.cells[cell].group).planned > 1 {
            return Ok(Standing::Exempt);
        }
        let mut judgements = Vec::new();
        for metric in group.judged_metrics() {
            let comparison = Comparison::of(self.samples, cell, metric, self.alpha);
            let comparison = comparison.ok_or("it ran alone; give --baseline or a second tool")?;
            let Some(ratio) = comparison.sound_estimate()?.filter(|ratio| ratio.interval.is_some()) else {
                return Ok(Standing::TooEarly(fewest_rounds(self.alpha)));
            };
            let reference = comparison.reference_cell;
            let mut judgement =
                self.judgement(cell, metric, Basis::Reference(reference), [ratio, Estimate::exactly(1.0)]);
            if group.has_duets() && metric.name == WALL && self.samples.wall_beyond_duets(cell, reference).is_none() {
                judgement.tolerated = self.limit.max(WALL_BOUND);
            }
            if !self.samples.run.settings.has_rules_of_release_1() {
                self.weigh_tail(&mut judgement, reference);
            }
            judgements.push(judgement);
        }
        Ok(Standing::Judged(judgements))
    }

    fn weigh_tail(&self, judgement: &mut Judgement, reference: CellId) {
        let slowdown = judgement.slowdown().value;
        if slowdown > NEAR && judgement.looks_too_slow() {
            return;
        }
        // Around a gap that a wide limit allows, far is counted from that gap: in steps, so that counts can be kept.
        let centre = NEAR.powf(slowdown.log(NEAR).floor().max(0.0));
        let around = |centre: f64| self.samples.tail(judgement.cell, reference, &judgement.metric.name, centre);
        let tail =
            if judgement.metric.better == Better::Higher { around(1.0 / centre).inverse() } else { around(centre) };
        // At the alpha of the warning, so that no pass stands beside that.
        judgement.doubt = tail.leans_above(self.samples.run.settings.alpha()).then_some(Doubt::Lopsided(tail));
        judgement.is_suspect = tail.may_lean_above();
    }

    fn against_baseline(&self, baseline: &BaselineIndex, cell: CellId) -> Result<Standing, String> {
        let run = self.samples.run;
        run.settings.unknown_method().or_else(|| self.samples.why_no_claim(cell)).map_or(Ok(()), Err)?;
        let old = baseline.comparable(run, cell)?;
        let unchanged = |cell: CellId| {
            let old = baseline.comparable(run, cell).ok()?;
            (is_unchanged(run, cell, old) && self.samples.why_no_claim(cell).is_none()).then_some(old)
        };
        let old_ratio = old.reference.as_ref().and_then(|reference| Some((&reference.tool, reference.ratio?)));
        let judgement = match (self.samples.reference_of(cell), old_ratio) {
            (None, None)
                if unchanged(cell).is_some() && self.samples.pairing(run.plan.cells[cell].group).healthy > 1 =>
            {
                return Ok(Standing::Exempt);
            }
            (Some(yardstick), Some((tool, before)))
                if let Some(old_yardstick) = unchanged(yardstick).filter(|old| old.tool == *tool) =>
            {
                self.by_yardstick(cell, before, (yardstick, old_yardstick))?
            }
            _ => self.by_medians(cell, old)?,
        };
        Ok(Standing::Judged(vec![judgement]))
    }

    /// A run that was made without the gate may have too few rounds for the shared alpha. It then has its own.
    fn alpha_for(&self, cell: CellId) -> f64 {
        let run = self.samples.run;
        let is_short = run.cells[cell].rounds() < fewest_rounds(self.alpha) as usize;
        if is_short && run.status(cell) == Status::Completed { run.settings.alpha() } else { self.alpha }
    }

    fn by_yardstick(
        &self,
        cell: CellId,
        before: Estimate,
        (yardstick, old): (CellId, &BaselineCell),
    ) -> Result<Judgement, String> {
        let metric = self.samples.run.plan.group_of(cell).baseline_metric();
        let alpha = self.alpha_for(cell);
        let now = Comparison::of(self.samples, cell, metric, alpha).map(|found| found.sound_estimate()).transpose()?;
        let now = now.flatten().ok_or("it has no result yet")?;
        let drift = self.by_medians(yardstick, old)?;
        let doubt = drift.has_moved().then(|| Doubt::YardstickMoved(drift.now.value / drift.before.value));
        Ok(Judgement { doubt, alpha, ..self.judgement(cell, metric, Basis::Yardstick(yardstick), [now, before]) })
    }

    fn by_medians(&self, cell: CellId, old: &BaselineCell) -> Result<Judgement, String> {
        let metric = self.samples.run.plan.group_of(cell).baseline_metric();
        let alpha = self.alpha_for(cell);
        let now = self.samples.median(cell, &metric.name, alpha).ok_or("it has no result yet")?;
        if now.value <= 0.0 || old.median <= 0.0 {
            return Err("a median is zero or negative".to_owned());
        }
        let (basis, before) = match old.rounds {
            Some(_) => (Basis::Medians, Estimate { value: old.median, interval: old.interval }),
            None => (Basis::BareFigure, Estimate::exactly(old.median)),
        };
        Ok(Judgement { alpha, ..self.judgement(cell, metric, basis, [now, before]) })
    }
}
