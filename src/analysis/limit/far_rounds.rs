//! Weighs the rounds in which a cell was far worse than usual, which the median of a judgement hides.

use super::judge::Judge;
use super::judgement::{Judgement, WallTime};
use super::reservation::Reservation;
use crate::analysis::duets::WallParts;
use crate::analysis::paired::Derived;
use crate::analysis::slow_runs::{TOLERATED_EXCESS, are_commoner_than};
use crate::analysis::tail::{NEAR, PERCENT_PAST_SLOW_END, Tail};
use crate::model::{BaselineFigure, Better, CellId, quotient};

/// The slowdown from which a round is near or far. There is none where the median has seen a wide gap itself.
fn centre_of(judgement: &Judgement) -> Option<f64> {
    let slowdown = judgement.slowdown().value;
    if slowdown > NEAR && judgement.looks_too_slow() {
        return None;
    }
    Some(in_steps(slowdown))
}

/// Around a gap that a wide limit allows, far is counted from that gap: in steps, so that counts can be kept.
fn in_steps(gap: f64) -> f64 {
    let steps = gap.log(NEAR).floor().max(0.0);
    NEAR.powf(steps)
}

/// Counts the slow runs, and adds a reservation if the cell has surely more of them than its reference.
pub(super) fn weigh_against_reference(judge: &Judge, judgement: &mut Judgement, reference: CellId) {
    let samples = judge.samples;
    let Some(centre) = centre_of(judgement) else {
        return;
    };

    let cell = judgement.cell;
    let subject = judgement.subject();
    let measured = if judgement.metric.better == Better::Higher {
        samples
            .tail(cell, reference, subject, 1.0 / centre)
            .inverse()
    } else {
        samples.tail(cell, reference, subject, centre)
    };
    // Without the wait for a CPU, few rounds are far by chance.
    let telling = match WallParts::of(samples, cell, reference) {
        Some(parts) if judgement.wall_time == Some(WallTime::Rebuilt) => parts.tail(centre),
        _ => measured,
    };

    // The test is as strict as that of the warning, so that no pass stands beside that.
    let alpha = samples.share_of(samples.alpha(), cell, subject);
    let leaning = [measured, telling]
        .into_iter()
        .find(|tail| tail.leans_above(alpha));
    judgement
        .reservations
        .extend(leaning.map(Reservation::Lopsided));
    judgement.is_suspect = telling.may_lean_above();

    if samples.run.settings.must_earn_pass {
        judgement.slow_runs = Some(telling);
    }
}

/// Counts the runs that are far past the slow end of the baseline, and adds a reservation if it surely had fewer.
///
/// A baseline that does not tell its slow end may have had any number of slow runs, and gives no reservation.
pub(super) fn weigh_against_baseline(
    judge: &Judge,
    judgement: &mut Judgement,
    old: &BaselineFigure,
) {
    let samples = judge.samples;
    if !samples.run.settings.must_earn_pass || centre_of(judgement).is_none() {
        return;
    }

    let cell = judgement.cell;
    let subject = judgement.subject();
    let as_worsening = |now: f64, before: f64| match subject.metric.better {
        Better::Higher => (before, now),
        Better::Lower | Better::Unstated | Better::Unknown => (now, before),
    };

    // The gap of the medians has the drift in it, which a yardstick takes out of the judgement.
    let Some(usual) = samples.typical(cell, subject) else {
        return;
    };
    let (worse, better) = as_worsening(usual, old.median);
    let centre = in_steps(quotient(worse, better));
    let series = samples.series(cell, subject);
    let mark = old.slow_end.unwrap_or(old.median);
    let worsening = Derived {
        rounds: series.len(),
        pair: &|round| as_worsening(series[round], mark),
    };
    // A run that is far better than the mark is no slow run of the baseline, and makes up for nothing.
    let tail = Tail {
        below: 0,
        ..samples.derived_tail(cell, None, subject.into(), worsening, centre)
    };

    let alpha = samples.share_of(samples.alpha(), cell, subject);
    judgement.slow_runs = Some(tail);
    if old.slow_end.is_none() {
        return;
    }
    if are_commoner_than(tail, PERCENT_PAST_SLOW_END as f64 / 100.0, alpha) {
        judgement.reservations.push(Reservation::SlowRuns(tail));
    }
    let is_common = tail.above as f64 > TOLERATED_EXCESS * tail.rounds as f64;
    judgement.is_suspect = is_common && tail.may_lean_above();
}
