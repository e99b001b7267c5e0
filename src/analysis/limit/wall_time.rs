//! How the wall time of the ordinary runs is held to the limit, where the load of the machine blurs it.

use super::judge::Judge;
use super::judgement::{Judgement, WallTime};
use super::reservation::Reservation;
use crate::analysis::alpha::Alpha;
use crate::analysis::duets::WallParts;
use crate::model::{CPU, CellId, IfUndecided, WALL};

/// With less of its time on a CPU than this, a command mostly waits, and its CPU time says little of its speed.
const LEAST_SHARE_OF_WORK: f64 = 0.1;

/// Runs that did not have to earn their pass held wall time beside a duet only to a slowdown of this much.
const EARLIER_BOUND: f64 = 0.2;

/// Takes what noise it soundly can out of a judgement of wall time.
pub(super) fn refine(judge: &Judge, judgement: &mut Judgement, reference: CellId) {
    let samples = judge.samples;
    let cell = judgement.cell;

    if !samples.run.settings.must_earn_pass {
        if samples.wall_beyond_duets(cell, reference).is_none() {
            judgement.tolerated = judgement.limit.max(EARLIER_BOUND);
        }
        return;
    }

    let rebuilt = WallParts::of(samples, cell, reference).and_then(|parts| {
        let source = parts.sound_source()?;
        Some((source, parts.ratio(source, judgement.alpha)?))
    });
    match rebuilt {
        Some((source, ratio)) => {
            judgement.now = ratio;
            judgement.wall_time = Some(WallTime::Rebuilt(source));
        }
        None => judgement.wall_time = Some(WallTime::ByItself),
    }
}

/// On a busy machine the estimate of an undecided wall time may be far off, while CPU time is still plain to see. So
/// that estimate lets no cell through whose CPU time is past the limit.
pub(super) fn weigh_cpu_time(judge: &Judge, judgement: &mut Judgement, reference: CellId) {
    let samples = judge.samples;
    let settings = &samples.run.settings;
    let goes_by_estimate = settings.undecided == IfUndecided::Estimate;
    if !settings.must_earn_pass || !goes_by_estimate || !judgement.rests_on_its_estimate() {
        return;
    }

    let times = samples
        .typical(reference, CPU)
        .zip(samples.typical(reference, WALL));
    if times.is_none_or(|(cpu, wall)| cpu < LEAST_SHARE_OF_WORK * wall) {
        return;
    }

    let Some(cpu) = samples.ratio(judgement.cell, reference, CPU, Alpha::PROMISING) else {
        return;
    };
    if cpu
        .interval
        .is_some_and(|(low, _)| low > 1.0 + judgement.limit)
    {
        judgement
            .reservations
            .push(Reservation::MoreCpuTime(cpu.value));
    }
}
