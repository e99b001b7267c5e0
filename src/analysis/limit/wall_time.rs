//! How the wall time of the ordinary runs is held to the limit beside duets.

use super::judge::Judge;
use super::judgement::{Judgement, WallTime};
use crate::analysis::duets::WallParts;
use crate::model::CellId;

/// Runs that did not have to earn their pass held wall time beside a duet only to a slowdown of this much.
const EARLIER_BOUND: f64 = 0.2;

/// Takes what noise it soundly can out of a judgement of wall time.
pub(super) fn refine(judge: &Judge, judgement: &mut Judgement, reference: CellId) {
    let samples = judge.samples;
    let cell = judgement.cell;

    if !samples.run.settings.must_earn_pass {
        if samples.wall_beyond_duets(cell, reference).is_none() {
            judgement.tolerated = judge.limit.max(EARLIER_BOUND);
        }
        return;
    }

    let parts = WallParts::of(samples, cell, reference);
    match parts.and_then(|parts| parts.ratio(judgement.alpha)) {
        Some(ratio) => {
            judgement.now = ratio;
            judgement.wall_time = Some(WallTime::Rebuilt);
        }
        None => judgement.wall_time = Some(WallTime::ByItself),
    }
}
