//! Judges a cell against a baseline: by its ratio to a yardstick where there is one, and else by its medians.

use super::judge::Judge;
use super::judgement::{Basis, Doubt, Judgement};
use super::standing::{Judgements, Standing};
use crate::analysis::baseline::{BaselineIndex, is_unchanged};
use crate::analysis::comparison::Comparison;
use crate::analysis::figures::{Figures, first_subject, lack_of, unpaired_subjects};
use crate::analysis::samples::{NOT_REACHED, Subject};
use crate::analysis::statistics::fewest_rounds;
use crate::model::{BaselineCell, BaselineFigure, CellId, Estimate, RunState, Status, quotient};

impl Judge<'_> {
    pub(super) fn against_baseline(
        &self,
        baseline: &BaselineIndex,
        cell: CellId,
    ) -> Result<Standing, String> {
        let run = self.samples.run;
        run.settings
            .unknown_method()
            .or_else(|| self.samples.why_no_claim(cell))
            .map_or(Ok(()), Err)?;
        let old = baseline.comparable(run, cell)?;
        let unchanged = |cell: CellId| {
            let old = baseline.comparable(run, cell).ok()?;
            (is_unchanged(run, cell, old) && self.samples.why_no_claim(cell).is_none())
                .then_some(old)
        };
        let has_old_ratio = old
            .reference
            .as_ref()
            .is_some_and(|reference| reference.ratio.is_some());
        let reference = self.samples.reference_of(cell);
        let is_leader = reference.is_none()
            && !has_old_ratio
            && self.samples.pairing(run.plan.cells[cell].group).healthy > 1;
        if is_leader && unchanged(cell).is_some() {
            return Ok(Standing::Exempt);
        }
        let was_reference = |theirs: &&BaselineCell| {
            old.reference
                .as_ref()
                .is_some_and(|it| it.tool == theirs.tool)
        };
        let yardstick = reference.and_then(|cell| {
            Some((
                cell,
                self.past(cell, unchanged(cell).filter(was_reference)?),
            ))
        });
        let past = self.past(cell, old);
        let mut judgements = Judgements::default();
        let mut added = Vec::new();
        let mut removed = past.figures.results();
        for subject in unpaired_subjects(self.samples, cell) {
            let before = past.figure(run, cell, subject);
            match subject.result.map(|id| run.result(cell, id).name.as_str()) {
                Some(name) if before.is_none() => added.push(name),
                Some(name) => drop(removed.remove(&(name, subject.metric.name.as_str()))),
                None => {}
            }
            let judged = match (
                self.samples.flaw_of(cell, subject),
                before.and_then(|it| it.ratio),
                &yardstick,
            ) {
                (Some(flaw), ..) => Err(flaw),
                _ if subject.result.is_some() && before.is_none() => continue,
                (None, Some(ratio), Some((yardstick, its_past))) => {
                    self.by_yardstick(cell, subject, ratio, (*yardstick, its_past))
                }
                _ => self.by_medians(cell, subject, &past),
            };
            match judged {
                Ok(judgement) => judgements.made.push(judgement),
                Err(reason) => judgements.lacking.push(self.about(cell, subject, reason)),
            }
        }
        let removed = Vec::from_iter(removed.into_iter().map(|(name, _)| name));
        if !run.cells[cell].exit_codes.is_empty() {
            judgements
                .lacking
                .extend(removed.iter().map(|name| format!("{name}: {NOT_REACHED}")));
        }
        judgements.count_one_sided(&added, &removed);
        judgements.into_standing()
    }

    fn past<'b>(&'b self, cell: CellId, old: &'b BaselineCell) -> Past<'b> {
        Past {
            figures: Figures::of(old, first_subject(self.samples, cell).metric),
            has_intervals: old.rounds.is_some(),
        }
    }

    /// A run that was made without the gate may have too few rounds for the shared alpha. It then has its own.
    fn alpha_for(&self, cell: CellId, subject: Subject) -> f64 {
        let run = self.samples.run;
        let is_short = run.cells[cell].rounds()
            < fewest_rounds(self.samples.alpha_for(cell, subject, self.alpha)) as usize;
        if is_short && run.status(cell) == Status::Completed {
            run.settings.alpha()
        } else {
            self.alpha
        }
    }

    fn by_yardstick(
        &self,
        cell: CellId,
        subject: Subject,
        before: Estimate,
        (yardstick, past): (CellId, &Past),
    ) -> Result<Judgement, String> {
        let alpha = self.alpha_for(cell, subject);
        let now = Comparison::of(self.samples, cell, subject, alpha)
            .map(|found| found.sound_estimate())
            .transpose()?;
        let now = now.flatten().ok_or("it has no result yet")?;
        let drift = self.by_medians(yardstick, subject, past)?;
        let doubt = drift
            .has_moved()
            .then(|| Doubt::YardstickMoved(quotient(drift.now.value, drift.before.value)));
        let alpha = self.samples.alpha_for(cell, subject, alpha);
        Ok(Judgement {
            doubt,
            alpha,
            ..self.judgement(cell, subject, Basis::Yardstick(yardstick), [now, before])
        })
    }

    fn by_medians(&self, cell: CellId, subject: Subject, past: &Past) -> Result<Judgement, String> {
        let old = past.figure(self.samples.run, cell, subject);
        let old = old.ok_or_else(|| lack_of(subject.metric))?;
        let alpha = self
            .samples
            .alpha_for(cell, subject, self.alpha_for(cell, subject));
        let now = self
            .samples
            .median(cell, subject, alpha)
            .ok_or("it has no result yet")?;
        let least = now.value.min(old.median);
        if least < 0.0 || (least == 0.0 && !subject.metric.may_be_zero) {
            return Err("a median is zero or negative".to_owned());
        }
        let (basis, before) = match past.has_intervals {
            true => (
                Basis::Medians,
                Estimate {
                    value: old.median,
                    interval: old.interval,
                },
            ),
            false => (Basis::BareFigure, Estimate::exactly(old.median)),
        };
        Ok(Judgement {
            alpha,
            ..self.judgement(cell, subject, basis, [now, before])
        })
    }
}

/// A cell as the baseline has it.
struct Past<'a> {
    figures: Figures<'a>,
    has_intervals: bool,
}

impl Past<'_> {
    fn figure<'b>(
        &'b self,
        run: &'b RunState,
        cell: CellId,
        subject: Subject<'b>,
    ) -> Option<&'b BaselineFigure> {
        self.figures.get(
            subject.result.map(|id| run.result(cell, id).name.as_str()),
            subject.metric,
        )
    }
}
