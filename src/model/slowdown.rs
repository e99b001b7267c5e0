//! `--max-slowdown`: a gate for CI that judges every comparison of the plan at once.

use super::baseline::Baseline;
use super::comparison::format_estimated_ratio;
use super::plan::CellId;
use super::state::RunState;
use super::statistics::Estimate;
use super::status::Status;
use super::suite::Better;
use super::units::{format_change, format_percent};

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
    match better {
        Better::Lower => new.0 > old.1 * (1.0 + limit),
        Better::Higher => new.1 < old.0 / (1.0 + limit),
    }
}

impl RunState {
    /// The error rate for each comparison that keeps the whole gate at the chosen confidence.
    pub fn slowdown_alpha(&self) -> f64 {
        let compared =
            self.included_cells().filter(|cell| self.is_planned(*cell) && self.reference_of(*cell).is_some());
        (1.0 - self.settings.confidence) / compared.count().max(1) as f64
    }

    /// The gate as the run's own settings ask for it.
    pub fn slowdowns(&self) -> Option<Slowdowns> {
        Some(self.slowdowns_against(self.baseline.as_ref(), self.settings.max_slowdown?))
    }

    pub fn slowdowns_against(&self, baseline: Option<&Baseline>, limit: f64) -> Slowdowns {
        let alpha = self.slowdown_alpha();
        let mut found = Slowdowns::default();
        for cell in
            self.included_cells().filter(|cell| !matches!(self.status(*cell), Status::Skipped | Status::Unsupported))
        {
            let judgement = match baseline {
                Some(baseline) => self.judge_against_baseline(cell, baseline, limit, alpha),
                None => self.judge_against_reference(cell, limit, alpha),
            };
            let name = || self.plan.cell_name(cell);
            match judgement {
                Ok(Judgement::Passed) => found.passed += 1,
                Ok(Judgement::Yardstick) => {}
                Ok(Judgement::TooSlow(figure)) => {
                    found.too_slow.push(format!("{} is more than {} slower: {figure}", name(), format_percent(limit)));
                }
                Err(reason) => found.unjudged.push(format!("--max-slowdown could not judge {}: {reason}", name())),
            }
        }
        if found == Slowdowns::default() {
            found.unjudged.push("--max-slowdown had no cell to judge".to_owned());
        }
        found
    }

    fn bounded_ratio(&self, cell: CellId, alpha: f64) -> Result<(Estimate, (f64, f64)), String> {
        let comparison = self.comparison_at(cell, alpha).ok_or("it ran alone; give --baseline or a second tool")?;
        comparison.ratio.and_then(|ratio| Some((ratio, ratio.interval?))).ok_or(comparison.reason.unwrap_or_default())
    }

    fn judge_against_reference(&self, cell: CellId, limit: f64, alpha: f64) -> Result<Judgement, String> {
        if self.reference_of(cell).is_none() && self.planned_cells(self.plan.cells[cell].group).count() > 1 {
            return Ok(Judgement::Yardstick);
        }
        let (ratio, interval) = self.bounded_ratio(cell, alpha)?;
        Ok(match is_past(interval, (1.0, 1.0), limit, self.plan.group_of(cell).primary.better) {
            true => Judgement::TooSlow(format!("{} of the reference", format_estimated_ratio(&ratio))),
            false => Judgement::Passed,
        })
    }

    fn judge_against_baseline(
        &self,
        cell: CellId,
        baseline: &Baseline,
        limit: f64,
        alpha: f64,
    ) -> Result<Judgement, String> {
        let change = self.change_against(baseline, cell)?;
        let better = self.plan.group_of(cell).primary.better;
        if change.is_yardstick {
            return Ok(Judgement::Yardstick);
        }
        let old = change.ratios.and_then(|(old, _)| Some((old, old.interval?)));
        if let (Some((old, old_interval)), Ok((new, new_interval))) = (old, self.bounded_ratio(cell, alpha)) {
            let (old, new) = (format_estimated_ratio(&old), format_estimated_ratio(&new));
            return Ok(match is_past(new_interval, old_interval, limit, better) {
                true => Judgement::TooSlow(format!("its ratio to the reference went from {old} to {new}")),
                false => Judgement::Passed,
            });
        }
        let quotient = change.quotient().ok_or("a median is zero or negative")?;
        Ok(match change.is_worse_by(limit, better) {
            true => Judgement::TooSlow(format!("its median changed by {} (unpaired)", format_change(quotient))),
            false => Judgement::Passed,
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::model::sample_run::SampleRun;

    fn run_of(seconds: &[f64], rounds: u32) -> SampleRun {
        let mut run = SampleRun::new(&["old", "new"][..seconds.len()], rounds);
        run.begin();
        for _ in 0..rounds {
            run.round(seconds);
        }
        run.finish();
        run
    }

    #[test]
    fn only_a_whole_interval_past_the_limit_fails() {
        assert_eq!(run_of(&[1.0, 1.2], 8).state.slowdowns_against(None, 0.1).too_slow.len(), 1);
        assert_eq!(run_of(&[1.0, 1.05], 8).state.slowdowns_against(None, 0.1).passed, 1);
        assert_eq!(run_of(&[1.0, 9.0], 7).state.slowdowns_against(None, 0.1).unjudged.len(), 1);
        assert_eq!(run_of(&[1.0], 8).state.slowdowns_against(None, 0.1).unjudged.len(), 1);
    }

    #[test]
    fn a_shared_reference_cancels_drift_between_runs() {
        let baseline = run_of(&[1.0, 0.5], 8).state.as_baseline("before");
        let slower_machine = run_of(&[2.0, 1.0], 8).state.slowdowns_against(Some(&baseline), 0.1);
        assert_eq!((slower_machine.passed, slower_machine.too_slow.len()), (1, 0));
        let slower_tool = run_of(&[0.5, 0.5], 8).state.slowdowns_against(Some(&baseline), 0.1);
        assert_eq!(slower_tool.too_slow.len(), 1);
    }

    #[test]
    fn a_lone_tool_is_judged_on_its_median() {
        let baseline = run_of(&[1.0], 3).state.as_baseline("before");
        assert_eq!(run_of(&[1.2], 3).state.slowdowns_against(Some(&baseline), 0.1).too_slow.len(), 1);
    }
}
