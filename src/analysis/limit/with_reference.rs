//! Judges a cell against its reference in the same rounds.

use super::doubt::Doubt;
use super::judge::Judge;
use super::judgement::{Basis, Judgement};
use super::standing::{Judgements, Standing};
use crate::analysis::comparison::Comparison;
use crate::analysis::reach::is_unreached;
use crate::analysis::reason::Reason;
use crate::analysis::statistics::fewest_rounds;
use crate::analysis::subject::Subject;
use crate::analysis::tail::NEAR;
use crate::model::{Better, CellId, Estimate, WALL};

/// Beside a duet, wall time is too noisy to be held to a fine limit. It must still rule out a slowdown of this much.
const WALL_BOUND: f64 = 0.2;

pub fn standing(judge: &Judge, cell: CellId) -> Result<Standing, Reason> {
    let samples = judge.samples;
    let reference = match samples.reference_of(cell) {
        Some(reference) => reference,
        None if samples.pairing_of(cell).planned > 1 => return Ok(Standing::Exempt),
        None => return Err(Reason::RanAlone),
    };
    samples.check_cell(cell)?;
    samples.check_cell(reference)?;

    let cells = &samples.run.cells;
    if cells[cell].rounds() == 0 || cells[reference].rounds() == 0 {
        return Ok(Standing::TooEarly(fewest_rounds(judge.alpha)));
    }

    let mut judgements = Judgements::default();
    let mut added = Vec::new();
    let mut removed = Vec::new();

    for subject in samples.subjects(cell) {
        let Some(comparison) = Comparison::of(samples, cell, subject, judge.alpha) else {
            let name = samples.result_name(cell, subject);
            if samples.has(cell, subject) {
                added.extend(name);
            } else if samples.has(reference, subject) {
                removed.extend(name);
            }
            continue;
        };

        match comparison.into_ratio() {
            Ok(Some(ratio)) if ratio.interval.is_some() => {
                judgements
                    .made
                    .push(judgement_of(judge, cell, reference, subject, ratio));
            }
            Ok(_) => {
                let fewest = fewest_rounds(judge.alpha_of(cell, subject));
                return Ok(Standing::TooEarly(fewest));
            }
            Err(reason) => judgements
                .obstacles
                .push(judge.obstacle(cell, subject, reason)),
        }
    }

    judgements.count_one_sided(&added, &removed);
    Ok(judgements.into_standing())
}

fn judgement_of(
    judge: &Judge,
    cell: CellId,
    reference: CellId,
    subject: Subject,
    ratio: Estimate,
) -> Judgement {
    let samples = judge.samples;
    let mut judgement = judge.judgement(
        cell,
        subject,
        Basis::Reference(reference),
        ratio,
        Estimate::exactly(1.0),
    );

    judgement.is_unreached = is_unreached(samples.run, cell, reference, ratio);

    let is_beside_duets = samples.has_duets(cell) && subject.metric.name == WALL;
    if is_beside_duets && samples.wall_beyond_duets(cell, reference).is_none() {
        judgement.tolerated = judge.limit.max(WALL_BOUND);
    }
    if !samples.run.settings.has_rules_of_release_1() {
        weigh_far_rounds(judge, &mut judgement, reference);
    }
    judgement
}

/// Casts a doubt on a judgement whose median hides that the cell is often far worse.
fn weigh_far_rounds(judge: &Judge, judgement: &mut Judgement, reference: CellId) {
    let samples = judge.samples;
    let slowdown = judgement.slowdown().value;
    if slowdown > NEAR && judgement.looks_too_slow() {
        return;
    }

    // Around a gap that a wide limit allows, far is counted from that gap: in steps, so that counts can be kept.
    let steps = slowdown.log(NEAR).floor().max(0.0);
    let centre = NEAR.powf(steps);

    let cell = judgement.cell;
    let subject = judgement.subject();
    let tail = if judgement.metric.better == Better::Higher {
        samples
            .tail(cell, reference, subject, 1.0 / centre)
            .inverse()
    } else {
        samples.tail(cell, reference, subject, centre)
    };

    // The test is as strict as that of the warning, so that no pass stands beside that.
    let alpha = samples.share_of(samples.alpha(), cell, subject);
    if tail.leans_above(alpha) {
        judgement.doubts.push(Doubt::Lopsided(tail));
    }
    judgement.is_suspect = tail.may_lean_above();
}
