//! Which step of a history explains the most of the gap that is still there at its end.

use std::collections::HashSet;

use super::level::Scale;
use super::steps::{Reversals, Step};

/// A rise and a fall cancel if their sizes differ by no more than this share of the gap, and of themselves.
const MOST_MISMATCH: f64 = 1.0 / 4.0;
/// Mismatches that differ by less than this are told apart only by noise.
const GRAIN_OF_MISMATCH: f64 = 1.0 / 20.0;

/// A rise and a fall of which the later may have undone the earlier, by their positions among the steps.
struct Pair {
    rise: usize,
    fall: usize,
    /// How much of the one's change in the source the other takes back.
    reversed_share: f64,

    mismatch: f64,
}

/// A rise of which a part lasts to the end.
#[derive(Clone, Copy)]
pub struct Lasting {
    /// Its place among the steps.
    pub position: usize,
    /// The level from which it would have started, but for the spikes and dips that were undone.
    pub start: f64,
}

/// The rise of which the most lasts to the end. There is none if each is undone.
pub fn most_lasting(steps: &[Step], gap: f64, reversals: &Reversals) -> Option<Lasting> {
    let cancelled = cancelled_steps(steps, gap, reversals);

    let is_kept = |position: &usize| !cancelled.contains(position);
    let kept = Vec::from_iter((0..steps.len()).filter(is_kept));

    // The history is followed as it would have gone without those.
    let scale = truer_scale(steps, &kept, gap);
    let mut course = Vec::new();
    let mut level = 0.0_f64;
    for position in kept {
        let before = level;
        level += steps[position].change(scale);
        course.push((position, before, level));
    }

    let mut best = None;
    let mut largest_part = 0.0;
    let mut lowest_since = f64::INFINITY;
    for (position, before, after) in course.into_iter().rev() {
        lowest_since = lowest_since.min(after);
        // The way back up to the good end's level is no part of the gap.
        let lasting_part = lowest_since - before.max(0.0);
        if steps[position].has_moved && lasting_part > largest_part {
            best = Some(Lasting {
                position,
                start: scale.apply(before, 0.0),
            });
            largest_part = lasting_part;
        }
    }
    best
}

/// The earlier fall that this rise reverts in the source, if the rise is far larger. What it brings back has then
/// become slower while it was gone, where no probe could see that.
pub fn reverted_smaller_fall(
    steps: &[Step],
    rise: usize,
    gap: f64,
    reversals: &Reversals,
) -> Option<usize> {
    let up = &steps[rise];
    (0..rise).find(|fall| {
        let down = &steps[*fall];
        let has_fallen = down.to.level.high < down.from.level.low
            || (down.has_moved && down.change(Scale::Factor) < 0.0);
        let is_smaller = |scale| up.change(scale) + down.change(scale) > 0.0;

        has_fallen
            && reversed_share(up, down, reversals) > 0.5
            && Scale::BOTH.into_iter().all(is_smaller)
            && Pair::of(steps, [rise, *fall], gap, reversals).is_none()
    })
}

/// The scale on which the steps at these positions add up to the gap. Factors have it unless amounts do far better.
fn truer_scale(steps: &[Step], positions: &[usize], gap: f64) -> Scale {
    let [miss_of_factors, miss_of_amounts] = Scale::BOTH.map(|scale| {
        let changes = positions
            .iter()
            .map(|position| steps[*position].change(scale));
        (changes.sum::<f64>() / scale.size_of_gap(gap) - 1.0).abs()
    });
    if miss_of_amounts + GRAIN_OF_MISMATCH < miss_of_factors {
        Scale::Amount
    } else {
        Scale::Factor
    }
}

/// The positions of the spikes and dips that were undone, and of the steps that undid them.
fn cancelled_steps(steps: &[Step], gap: f64, reversals: &Reversals) -> HashSet<usize> {
    let moved = (0..steps.len()).filter(|position| steps[*position].has_moved);
    let (rises, falls): (Vec<usize>, Vec<usize>) =
        moved.partition(|position| steps[*position].change(Scale::Factor) > 0.0);

    let mut pairs = Vec::new();
    for rise in rises {
        for fall in falls.iter().copied() {
            pairs.extend(Pair::of(steps, [rise, fall], gap, reversals));
        }
    }
    pairs.sort_by(|left, right| {
        let by_source = right.reversed_share.total_cmp(&left.reversed_share);
        by_source.then_with(|| left.rank().cmp(&right.rank()))
    });

    let mut cancelled = HashSet::new();
    for pair in pairs {
        if !cancelled.contains(&pair.rise) && !cancelled.contains(&pair.fall) {
            cancelled.extend([pair.rise, pair.fall]);
        }
    }
    cancelled
}

impl Pair {
    /// There is none unless the two steps are of one size.
    fn of(
        steps: &[Step],
        [rise, fall]: [usize; 2],
        gap: f64,
        reversals: &Reversals,
    ) -> Option<Self> {
        let (up, down) = (&steps[rise], &steps[fall]);
        let reversed_share =
            reversed_share(up, down, reversals).max(reversed_share(down, up, reversals));
        let mismatch = mismatch(up, down, gap);

        // The noise of a tall spike may be larger than the gap. Then only the source can tell.
        let is_reverted = reversed_share > 0.5 && may_have_one_size(up, down);
        if mismatch > MOST_MISMATCH && !is_reverted {
            return None;
        }
        Some(Self {
            rise,
            fall,
            reversed_share,

            mismatch,
        })
    }

    /// The likelier pair has the lower rank. Spikes go before dips, so that a change that was landed again is named.
    fn rank(&self) -> impl Ord {
        let mismatch = (self.mismatch / GRAIN_OF_MISMATCH).round() as u64;
        let is_dip = self.fall < self.rise;
        let distance = self.rise.abs_diff(self.fall);
        (mismatch, is_dip, distance)
    }
}

/// How much the sizes differ, on the scale on which they agree the best.
fn mismatch(rise: &Step, fall: &Step, gap: f64) -> f64 {
    let [as_factors, as_amounts] = Scale::BOTH.map(|scale| {
        let difference = (rise.change(scale) + fall.change(scale)).abs();
        difference / rise.change(scale).min(scale.size_of_gap(gap))
    });
    as_factors.min(as_amounts)
}

fn may_have_one_size(rise: &Step, fall: &Step) -> bool {
    let (least_rise, greatest_rise) = rise.bounds_of_size();
    let (least_fall, greatest_fall) = fall.bounds_of_size();
    least_rise <= greatest_fall && least_fall <= greatest_rise
}

fn reversed_share(step: &Step, other: &Step, reversals: &Reversals) -> f64 {
    let Some((commit, other)) = step.sole_commit().zip(other.sole_commit()) else {
        return 0.0;
    };
    let mut known = reversals.get(commit).into_iter().flatten();
    let reversal = known.find(|reversal| reversal.commit == other);
    reversal.map_or(0.0, |reversal| reversal.share)
}
