//! Judges a cell against a baseline: by its ratio to a yardstick where there is one, and else by its medians.
//!
//! A yardstick is a reference that is known to run the same programs as in the baseline.

use super::far_rounds;
use super::judge::Judge;
use super::judgement::{Basis, Judgement};
use super::one_sided::OneSided;
use super::printed;
use super::reservation::Reservation;
use super::standing::{Judgements, Obstacle, Standing};
use crate::analysis::alpha::Alpha;
use crate::analysis::baseline::{BaselineIndex, Figures, is_unchanged, unpaired_subjects};
use crate::analysis::comparison::Comparison;
use crate::analysis::namesakes::Namesakes;
use crate::analysis::reason::Reason;

use crate::analysis::subject::Subject;
use crate::model::{BaselineCell, CellId, Estimate, Status, quotient};

/// A cell of the run, as the baseline has it.
struct Past<'a> {
    cell: CellId,
    figures: Figures<'a>,
    has_intervals: bool,
}

impl<'a> Past<'a> {
    fn of(judge: &Judge<'a>, cell: CellId, old: &'a BaselineCell) -> Self {
        Self {
            cell,
            figures: Figures::of(judge.samples, cell, old),
            has_intervals: old.rounds.is_some(),
        }
    }
}

pub fn standing<'a>(
    judge: &Judge<'a>,
    baseline: &'a BaselineIndex,
    cell: CellId,
) -> Result<Standing, Reason> {
    let samples = judge.samples;
    samples.check_method(cell)?;
    samples.check_cell(cell)?;

    let old = baseline.comparable(samples.run, cell)?;
    if is_only_a_yardstick(judge, baseline, cell, old) {
        return Ok(Standing::Exempt);
    }
    let past = Past::of(judge, cell, old);
    let yardstick = yardstick_of(judge, baseline, cell, old);

    let mut judgements = Judgements::default();
    let mut added = Vec::new();
    let mut removed = past.figures.results();
    let old_namesakes = Namesakes::among(removed.iter().map(|(name, _)| *name));

    for subject in unpaired_subjects(samples, cell) {
        let mut is_new = false;
        if let Some(name) = samples.result_name(cell, subject) {
            is_new = past.figures.get(subject).is_none();
            if is_new {
                added.push(name);
            } else {
                removed.remove(&(name, subject.metric.name.as_str()));
            }
        }

        if judge.limit_of(cell, subject).is_none() {
            judgements.without_limit += 1;
            continue;
        }

        let judged = match samples.check_result(cell, subject) {
            Err(flaw) => Err(flaw),
            Ok(()) if is_new => continue,
            Ok(()) => samples
                .check_namesakes(cell, &old_namesakes, subject)
                .and_then(|()| judgement_of(judge, subject, &past, yardstick.as_ref())),
        };
        match judged {
            Ok(judgement) => judgements.made.push(judgement),
            Err(reason) => judgements
                .obstacles
                .push(judge.obstacle(cell, subject, reason)),
        }
    }

    printed::review(judge, cell, &mut judgements, |subject| {
        Some(samples.typical(cell, subject)? - past.figures.get(subject)?.median)
    });

    let removed: Vec<&str> = removed.into_iter().map(|(name, _)| name).collect();
    let has_exited_with_error = !samples.run.cells[cell].exit_codes.is_empty();
    if has_exited_with_error {
        for name in &removed {
            judgements.obstacles.push(Obstacle {
                result: Some((*name).to_owned()),
                reason: Reason::ResultLost,
            });
        }
    }
    let one_sided = OneSided {
        added: &added,
        removed: &removed,
        their_omissions: old.omissions.as_ref(),
    };
    one_sided.review(judge, cell, &mut judgements);
    Ok(judgements.into_standing())
}

/// The baseline's cell, if this one backs a claim and is known to run what it ran then.
fn unchanged<'a>(
    judge: &Judge,
    baseline: &'a BaselineIndex,
    cell: CellId,
) -> Option<&'a BaselineCell> {
    let run = judge.samples.run;
    judge.samples.check_cell(cell).ok()?;
    let old = baseline.comparable(run, cell).ok()?;
    is_unchanged(run, cell, old).then_some(old)
}

/// Whether the cell is the reference of others in both runs, and has not changed.
fn is_only_a_yardstick(
    judge: &Judge,
    baseline: &BaselineIndex,
    cell: CellId,
    old: &BaselineCell,
) -> bool {
    let pairing = judge.samples.pairing_of(cell);
    let is_leader = pairing.reference_of(cell).is_none() && pairing.healthy > 1;
    let had_reference = old
        .reference
        .as_ref()
        .is_some_and(|reference| reference.ratio.is_some());
    is_leader && !had_reference && unchanged(judge, baseline, cell).is_some()
}

fn yardstick_of<'a>(
    judge: &Judge<'a>,
    baseline: &'a BaselineIndex,
    cell: CellId,
    old: &BaselineCell,
) -> Option<Past<'a>> {
    let reference = judge.samples.reference_of(cell)?;
    let old_reference = unchanged(judge, baseline, reference)?;
    if old.reference.as_ref()?.tool != old_reference.tool {
        return None;
    }
    Some(Past::of(judge, reference, old_reference))
}

fn judgement_of<'a>(
    judge: &Judge,
    subject: Subject<'a>,
    past: &Past<'a>,
    yardstick: Option<&Past<'a>>,
) -> Result<Judgement, Reason> {
    subject.check_direction()?;
    let old = past.figures.require(subject)?;
    let mut judgement = match yardstick.zip(old.ratio) {
        Some((yardstick, before)) => by_yardstick(judge, past.cell, subject, before, yardstick)?,
        None => by_medians(judge, subject, past)?,
    };
    far_rounds::weigh_against_baseline(judge, &mut judgement, old);
    Ok(judgement)
}

/// A run that was made without a limit may have too few rounds for the shared alpha. It then has its own.
fn affordable_alpha(judge: &Judge, cell: CellId, subject: Subject) -> Alpha {
    let run = judge.samples.run;
    let shared_alpha = judge.alpha_of(cell, subject);
    let fewest = judge.samples.fewest_rounds(cell, shared_alpha) as usize;
    if run.cells[cell].rounds() < fewest && run.status(cell) == Status::Completed {
        return judge.samples.alpha();
    }
    judge.alpha
}

fn by_yardstick<'a>(
    judge: &Judge,
    cell: CellId,
    subject: Subject<'a>,
    before: Estimate,
    yardstick: &Past<'a>,
) -> Result<Judgement, Reason> {
    let alpha = affordable_alpha(judge, cell, subject);
    let comparison =
        Comparison::of(judge.samples, cell, subject, alpha).ok_or(Reason::NoResultYet)?;
    let now = comparison.into_ratio()?.ok_or(Reason::NoResultYet)?;

    let mut judgement =
        judge.judgement(cell, subject, Basis::Yardstick(yardstick.cell), now, before);
    judgement.alpha = judge.samples.share_of(alpha, cell, subject);

    let drift = by_medians(judge, subject, yardstick)?;
    if drift.has_moved() {
        let factor = quotient(drift.now.value, drift.before.value);
        judgement
            .reservations
            .push(Reservation::YardstickMoved(factor));
    }
    Ok(judgement)
}

fn by_medians<'a>(
    judge: &Judge,
    subject: Subject<'a>,
    past: &Past<'a>,
) -> Result<Judgement, Reason> {
    let samples = judge.samples;
    let cell = past.cell;
    let old = past.figures.require(subject)?;
    let alpha = samples.share_of(affordable_alpha(judge, cell, subject), cell, subject);
    let now = samples
        .median(cell, subject, alpha)
        .ok_or(Reason::NoResultYet)?;

    let least = now.value.min(old.median);
    if least < 0.0 || (least == 0.0 && !subject.metric.may_be_zero) {
        return Err(Reason::MedianNotPositive);
    }

    let mut judgement = if past.has_intervals {
        let before = Estimate {
            value: old.median,
            interval: old.interval,
        };
        judge.judgement(cell, subject, Basis::Medians, now, before)
    } else {
        judge.judgement(
            cell,
            subject,
            Basis::BareFigure,
            now,
            Estimate::exactly(old.median),
        )
    };
    judgement.alpha = alpha;
    Ok(judgement)
}
