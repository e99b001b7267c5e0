//! Judges a cell against its reference in the same rounds.

use super::judge::Judge;
use super::judgement::{Basis, Judgement};
use super::one_sided::OneSided;
use super::printed;
use super::standing::{Judgements, Standing};
use super::{far_rounds, wall_time};
use crate::analysis::comparison::Comparison;
use crate::analysis::duets::hide_cpu_time;
use crate::analysis::reach::is_unreached;
use crate::analysis::reason::Reason;

use crate::analysis::subject::Subject;
use crate::model::{CPU, CellId, Estimate, Measure, MetricInfo, SECONDS, WALL};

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
        return Ok(Standing::TooEarly(samples.fewest_rounds(cell, judge.alpha)));
    }

    let mut judgements = Judgements::default();
    let mut added = Vec::new();
    let mut removed = Vec::new();

    for subject in samples.subjects(cell) {
        if judge.limit_of(cell, subject).is_none() {
            judgements.without_limit += 1;
            continue;
        }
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
                let fewest = samples.fewest_rounds(cell, judge.alpha_of(cell, subject));
                return Ok(Standing::TooEarly(fewest));
            }
            Err(reason) => judgements
                .obstacles
                .push(judge.obstacle(cell, subject, reason)),
        }
    }

    judgements
        .made
        .extend(of_hidden_cpu_time(judge, cell, reference));
    printed::review(judge, cell, &mut judgements, |subject| {
        samples.sides(cell, reference, subject).median_difference()
    });
    let one_sided = OneSided {
        added: &added,
        removed: &removed,
        their_omissions: Some(&cells[reference].omissions),
    };
    one_sided.review(judge, cell, &mut judgements);
    Ok(judgements.into_standing())
}

/// Duets hold CPU time to the limit. Where they show less of it than the ordinary runs, those are held to it too.
fn of_hidden_cpu_time(judge: &Judge, cell: CellId, reference: CellId) -> Option<Judgement> {
    let samples = judge.samples;
    let group = samples.run.plan.group_of(cell);
    let is_judged_already = group.judged_metrics().any(|metric| metric.name == CPU);
    if !samples.run.settings.must_earn_pass
        || !group.design.has(Measure::Waiting)
        || is_judged_already
        || !hide_cpu_time(samples, cell, reference)
    {
        return None;
    }

    let subject = Subject {
        metric: &MetricInfo::cost(CPU, SECONDS),
        result: None,
    };
    judge.limit_of(cell, subject)?;
    let comparison = Comparison::of(samples, cell, subject, judge.alpha)?;
    let ratio = comparison.into_ratio().ok()??;
    Some(judgement_of(judge, cell, reference, subject, ratio))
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

    if samples.has_duets(cell) && subject.metric.name == WALL {
        wall_time::refine(judge, &mut judgement, reference);
    }
    if !samples.run.settings.has_rules_of_release_1() {
        far_rounds::weigh_against_reference(judge, &mut judgement, reference);
    }
    if subject.result.is_none() && subject.metric.name == WALL {
        wall_time::weigh_cpu_time(judge, &mut judgement, reference);
    }
    judgement
}
