//! `--max-slowdown`: a gate for CI that judges every comparison of the plan at once.

use super::baseline::{BaselineIndex, is_worse_by};
use super::comparison::Comparison;
use super::samples::Samples;
use super::statistics::fewest_rounds;
use crate::model::{Better, CellId, Estimate, RunState, Status, format_change, format_percent};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Slowdowns {
    pub too_slow: Vec<String>,
    pub unjudged: Vec<String>,
    pub passed: usize,
}

enum Judgement {
    Passed,
    TooSlow(String),
    /// The cell is what the others are measured by.
    Yardstick,
}

/// Whether the whole of `new` lies past the whole of `old` by more than the limit.
fn is_past(new: (f64, f64), old: (f64, f64), limit: f64, better: Better) -> bool {
    if better == Better::Higher { new.1 < old.0 / (1.0 + limit) } else { new.0 > old.1 * (1.0 + limit) }
}

/// The error rate for each comparison that keeps the whole gate at the chosen confidence.
fn shared_alpha(samples: &Samples) -> f64 {
    let is_compared = |cell: &CellId| samples.run.is_planned(*cell) && samples.reference_of(*cell).is_some();
    samples.run.settings.alpha() / samples.run.included_cells().filter(is_compared).count().max(1) as f64
}

pub fn fewest_gate_rounds(run: &RunState) -> u32 {
    fewest_rounds(shared_alpha(&Samples::new(run, None)))
}

impl Slowdowns {
    pub(super) fn find(samples: &Samples, baseline: Option<&BaselineIndex>, limit: f64) -> Self {
        let run = samples.run;
        let judge = Judge { samples, limit, alpha: shared_alpha(samples) };
        let mut found = Self::default();
        let was_tried = |cell: &CellId| !matches!(run.status(*cell), Status::Skipped | Status::Unsupported);
        for cell in run.included_cells().filter(was_tried) {
            let name = || run.plan.cell_name(cell);
            match baseline.map_or_else(|| judge.against_reference(cell), |baseline| judge.against(baseline, cell)) {
                Ok(Judgement::Passed) => found.passed += 1,
                Ok(Judgement::Yardstick) => {}
                Ok(Judgement::TooSlow(figure)) => {
                    found.too_slow.push(format!("{} is more than {} slower: {figure}", name(), format_percent(limit)));
                }
                Err(reason) => found.unjudged.push(format!("--max-slowdown could not judge {}: {reason}", name())),
            }
        }
        if found == Self::default() {
            found.unjudged.push("--max-slowdown had no cell to judge".to_owned());
        }
        found
    }
}

struct Judge<'a> {
    samples: &'a Samples<'a>,
    limit: f64,
    alpha: f64,
}

impl Judge<'_> {
    fn bounded_ratio(&self, cell: CellId) -> Result<(Estimate, (f64, f64)), String> {
        let comparison = Comparison::of(self.samples, cell, &self.samples.run.plan.group_of(cell).primary, self.alpha);
        let comparison = comparison.ok_or("it ran alone; give --baseline or a second tool")?;
        comparison.estimate().zip(comparison.interval()).ok_or(comparison.reason.unwrap_or_default())
    }

    fn against_reference(&self, cell: CellId) -> Result<Judgement, String> {
        let plan = &self.samples.run.plan;
        if self.samples.reference_of(cell).is_none() && self.samples.pairing(plan.cells[cell].group).planned > 1 {
            return Ok(Judgement::Yardstick);
        }
        let (ratio, interval) = self.bounded_ratio(cell)?;
        Ok(match is_past(interval, (1.0, 1.0), self.limit, plan.group_of(cell).primary.better) {
            true => Judgement::TooSlow(format!("{} of the reference", ratio.as_ratio())),
            false => Judgement::Passed,
        })
    }

    fn against(&self, baseline: &BaselineIndex, cell: CellId) -> Result<Judgement, String> {
        self.samples.run.settings.unknown_method().map_or(Ok(()), Err)?;
        let change = baseline.change(self.samples, cell)?;
        let better = self.samples.run.plan.group_of(cell).primary.better;
        if change.is_yardstick {
            return Ok(Judgement::Yardstick);
        }
        let old = change.ratios.and_then(|(old, _)| Some((old, old.interval?)));
        if let (Some((old, old_interval)), Ok((new, new_interval))) = (old, self.bounded_ratio(cell)) {
            let [old, new] = [old.as_ratio(), new.as_ratio()];
            return Ok(match is_past(new_interval, old_interval, self.limit, better) {
                true => Judgement::TooSlow(format!("its ratio to the reference went from {old} to {new}")),
                false => Judgement::Passed,
            });
        }
        let quotient = change.quotient.ok_or("a median is zero or negative")?;
        Ok(match is_worse_by(quotient, self.limit, better) {
            true => Judgement::TooSlow(format!("its median changed by {} (unpaired)", format_change(quotient))),
            false => Judgement::Passed,
        })
    }
}
