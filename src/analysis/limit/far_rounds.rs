//! Weighs the rounds in which a cell was far worse than usual, which the median of a judgement hides.

use super::judge::Judge;
use super::judgement::{Judgement, WallTime};
use super::reservation::Reservation;
use crate::analysis::duets::WallParts;
use crate::analysis::paired::Derived;
use crate::analysis::slow_runs::{
    TOLERATED_EXCESS, are_commoner_than, are_too_many_at_last, is_glaring,
};
use crate::analysis::tail::{FAR, NEAR, PERCENT_PAST_SLOW_END, Tail};
use crate::model::{BaselineFigure, Better, CellId, Status, quotient};

/// A round is very far when one side has over this many times the other's figure. Noise seldom throws one so far.
const VERY_FAR: f64 = 3.0;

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

/// The rounds in which the cell was `far` times worse, and those in which its reference was held up about as much.
///
/// `around` counts the rounds that are [`FAR`] from a slowdown. `gain` is the cell's usual share of the reference's
/// figure, if that is under 1. A usual round is then far in the cell's favour, and must make up for no slow one.
fn mirrored(around: impl Fn(f64) -> Tail, centre: f64, gain: f64, far: f64) -> Tail {
    // A delay of `far - gain` of the reference's figure makes a round far against the cell. Less must do for the
    // reference, as a round in which both are delayed tells against the quicker side.
    let delay = far - gain.midpoint(1.0);
    let with_delayed_reference = FAR * gain / (1.0 + delay);
    Tail {
        below: around(centre * with_delayed_reference).below,
        ..around(centre * (far / FAR))
    }
}

fn are_rounds_over(judge: &Judge, cell: CellId) -> bool {
    judge.samples.run.status(cell) == Status::Completed
}

/// Counts the slow runs, and adds a reservation if the cell has surely more of them than its reference.
pub(super) fn weigh_against_reference(judge: &Judge, judgement: &mut Judgement, reference: CellId) {
    let samples = judge.samples;
    let Some(centre) = centre_of(judgement) else {
        return;
    };
    let must_earn_pass = samples.run.settings.must_earn_pass;
    let gain = if must_earn_pass {
        1.0 / in_steps(1.0 / judgement.slowdown().value)
    } else {
        1.0
    };

    let cell = judgement.cell;
    let subject = judgement.subject();
    let measured_around = |centre: f64| {
        if subject.metric.better == Better::Higher {
            return samples
                .tail(cell, reference, subject, 1.0 / centre)
                .inverse();
        }
        samples.tail(cell, reference, subject, centre)
    };
    // Without the wait for a CPU, few rounds are far by chance.
    let parts = WallParts::of(samples, cell, reference)
        .filter(|_| matches!(judgement.wall_time, Some(WallTime::Rebuilt(_))));
    let telling_around = |centre: f64| match &parts {
        Some(parts) => parts.tail(centre),
        None => measured_around(centre),
    };
    let measured = mirrored(measured_around, centre, gain, FAR);
    let telling = mirrored(telling_around, centre, gain, FAR);

    // The test is as strict as that of the warning, so that no pass stands beside that.
    let alpha = samples.share_of(samples.alpha(), cell, subject);
    let mut leaning = [measured, telling]
        .into_iter()
        .find(|tail| tail.leans_above(alpha));
    if leaning.is_none() && must_earn_pass && are_rounds_over(judge, cell) {
        // A little noise the other way must not hide runs that are many times slower.
        let very_far = mirrored(telling_around, centre, gain, VERY_FAR);
        let has_seen_too_many =
            is_glaring(telling, judgement.alpha) || is_glaring(very_far, judgement.alpha);
        leaning = has_seen_too_many.then_some(telling);
    }

    judgement
        .reservations
        .extend(leaning.map(Reservation::Lopsided));
    judgement.is_suspect = telling.may_lean_above();
    if must_earn_pass {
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
    // A run that is within the limit is no slow run. The two runs are not paired, so nothing else would cancel the
    // noise of a busier hour.
    let centre = in_steps(quotient(worse, better)).max((1.0 + judgement.limit) / FAR);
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
    let usual_share = old
        .slow_share
        .unwrap_or(PERCENT_PAST_SLOW_END as f64 / 100.0);
    let has_seen_too_many = are_rounds_over(judge, cell)
        && is_glaring(tail, judgement.alpha)
        && are_too_many_at_last(tail.above, tail.rounds, usual_share, judgement.alpha);
    if has_seen_too_many || are_commoner_than(tail, usual_share, alpha) {
        judgement.reservations.push(Reservation::SlowRuns(tail));
    }
    let is_common = tail.above as f64 > TOLERATED_EXCESS.max(usual_share) * tail.rounds as f64;
    judgement.is_suspect = is_common && tail.may_lean_above();
}
