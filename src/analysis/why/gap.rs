//! The gap of the timed rounds that is to be explained, and its parts.

use serde::Serialize;

use super::times::{Times, difference};
use crate::analysis::comparison::Comparison;
use crate::analysis::paired::Sides;
use crate::analysis::samples::Samples;
use crate::analysis::subject::Subject;
use crate::model::{CPU, CellId, DUET_CPU, Estimate, Gauge, NamedResult, WALL};

/// A part with less than this share of the gap is not looked into.
pub(super) const NEGLIGIBLE_SHARE: f64 = 0.1;

/// The parts of a gap in wall time, in seconds. One that was not measured is missing.
#[derive(Default, Serialize)]
pub struct Parts {
    pub cpu: Option<Estimate>,
    pub blocked: Option<Estimate>,
    pub queued: Option<Estimate>,
    /// Wall time less CPU time, where threads or children keep that from being split.
    pub off_cpu: Option<Estimate>,
}

/// Duets show a gap in CPU time the most finely, unless there is more to it.
pub(super) fn metric_of(samples: &Samples, [cell, reference]: [CellId; 2]) -> &'static str {
    if samples.has_duets(cell) && samples.wall_beyond_duets(cell, reference).is_none() {
        return DUET_CPU;
    }
    WALL
}

/// The gap of the timed rounds in this metric, if they have shown one.
pub(super) fn gap_in(
    samples: &Samples,
    [cell, reference]: [CellId; 2],
    metric: &str,
) -> Option<f64> {
    let (low, high) = samples
        .ratio(cell, reference, metric, samples.alpha())?
        .interval?;
    if low <= 1.0 && 1.0 <= high {
        return None;
    }
    samples.sides(cell, reference, metric).median_difference()
}

pub(super) fn gap_in_result(
    samples: &Samples,
    [cell, reference]: [CellId; 2],
    result: &NamedResult,
) -> Option<f64> {
    let run = samples.run;
    let position = run.groups[run.plan.cells[cell].group]
        .results
        .get_index_of(result)?;
    let subject = Subject {
        metric: &result.metric,
        result: Some(position.into()),
    };
    samples.sides(cell, reference, subject).median_difference()
}

/// Of the named results that are times and have moved, the one that got worst.
pub(super) fn worst_result(samples: &Samples, cell: CellId) -> Option<NamedResult> {
    let times = samples
        .results(cell)
        .filter(|subject| subject.metric.is_duration());
    let comparisons =
        times.filter_map(|subject| Comparison::of(samples, cell, subject, samples.alpha()));
    let ratio = |comparison: &Comparison| comparison.ratio.map_or(1.0, |ratio| ratio.value);
    let moved = comparisons.filter(|comparison| comparison.verdict.has_moved());
    let worst = moved.max_by(|left, right| ratio(left).total_cmp(&ratio(right)))?;
    Some(NamedResult {
        name: worst.result?,
        metric: worst.metric,
    })
}

impl Parts {
    pub(super) fn of(samples: &Samples, [cell, reference]: [CellId; 2]) -> Self {
        let spacing = samples.run.spacing_of(cell);
        let part = |metric: &str| {
            difference(
                samples.sides(cell, reference, metric),
                spacing,
                samples.alpha(),
            )
        };
        let mut parts = Self {
            cpu: part(CPU),
            blocked: part(Gauge::Blocked.name()),
            queued: part(Gauge::Queued.name()),
            off_cpu: None,
        };
        if parts.queued.is_none() {
            let beside_cpu = |side: CellId| {
                let times = Sides {
                    own: samples.series(side, WALL),
                    theirs: samples.series(side, CPU),
                };
                Vec::from_iter(times.pairs().map(|(wall, cpu)| wall - cpu))
            };
            let sides = Sides {
                own: &beside_cpu(cell),
                theirs: &beside_cpu(reference),
            };
            parts.off_cpu = difference(sides, spacing, samples.alpha());
        }

        // Medians do not add up. The queue varies the most by far, and so it takes what the others leave, as far as its interval allows.
        let gap = samples.sides(cell, reference, WALL).median_difference();
        let others = [parts.cpu, parts.queued.and(parts.blocked)]
            .into_iter()
            .flatten();
        let left = gap.unwrap_or_default() - others.map(|part| part.value).sum::<f64>();
        if let Some(last) = parts.queued.as_mut().or(parts.off_cpu.as_mut())
            && let Some((low, high)) = last.interval
        {
            last.value = left.clamp(low, high);
        }
        parts
    }

    /// What the load of the machine accounts for: the queue, or else time off the CPU that is not shown to have moved.
    pub(super) fn of_load(&self) -> f64 {
        let is_noise = |part: &Estimate| {
            part.interval
                .is_some_and(|(low, high)| low < 0.0 && 0.0 < high)
        };
        self.queued
            .or(self.off_cpu.filter(is_noise))
            .map_or(0.0, |part| part.value)
    }

    /// On a busy machine the queue may dwarf all else. What is worth a look is judged against the rest.
    pub(super) fn without_queue(&self, gap: f64) -> f64 {
        gap - self.queued.map_or(0.0, |queued| queued.value)
    }

    /// Whether the timed rounds have shown that next to nothing of the gap is the command's CPU work.
    pub(super) fn lacks_cpu_work(&self, gap: f64) -> bool {
        let is_small = |part: f64| part.abs() < NEGLIGIBLE_SHARE * self.without_queue(gap).abs();
        let is_all_blocked = self
            .blocked
            .is_some_and(|blocked| is_small(gap - blocked.value - self.of_load()));
        let interval = self.cpu.and_then(|cpu| cpu.interval);
        is_all_blocked || interval.is_some_and(|(low, high)| is_small(low) && is_small(high))
    }

    /// The part of a sure gap in CPU time that these times of all functions lack, if they lack most of it.
    pub(super) fn unsampled<'a>(
        &self,
        functions: impl Iterator<Item = &'a Times>,
        rounds: usize,
    ) -> Option<f64> {
        const FEWEST_ROUNDS: usize = 8;
        let Estimate { value, interval } = self.cpu?;
        let (low, high) = interval.filter(|_| rounds >= FEWEST_ROUNDS)?;
        let least = if value > 0.0 { low } else { high };

        let mut all = Times::none_in(rounds);
        functions.for_each(|times| all.add(times));
        let sampled = all.sides().median_difference()?;
        (low * high > 0.0 && sampled / least < 1.0 / 3.0).then_some(value - sampled)
    }

    /// Whether enough of the gap may be blocked time to be worth runs of its own.
    pub(super) fn may_be_blocked(&self, gap: f64) -> bool {
        let beside_cpu = gap - self.cpu.map_or(0.0, |cpu| cpu.value);
        let blocked = self.blocked.map_or(beside_cpu, |blocked| blocked.value);
        blocked.abs() >= NEGLIGIBLE_SHARE * self.without_queue(gap).abs()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_queue_hides_neither_a_wait_nor_cpu_work() {
        let part = |value: f64| {
            Some(Estimate {
                value,
                interval: Some((0.9 * value, 1.1 * value)),
            })
        };
        let parts = Parts {
            cpu: part(20.0),
            blocked: part(50.0),
            queued: part(930.0),
            off_cpu: None,
        };
        assert!(parts.may_be_blocked(1000.0));
        assert!(!parts.lacks_cpu_work(1000.0));
    }
}
