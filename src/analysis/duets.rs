//! Duets beside the ordinary runs: where they do not speak for those, and the wall time that they help to judge.
//!
//! The wall time of one thread is its CPU time, its wait for a CPU, and the time for which it was
//! blocked. The first varies with the speed of the machine, and the second with its load. So a run
//! is judged by what it would have taken with the CPU time that the duet gives it, and with no queue.

use super::alpha::Alpha;
use super::paired::{Derived, Paired, Sides};
use super::reason::Reason;
use super::samples::Samples;
use super::tail::Tail;
use super::verdict::Verdict;
use crate::model::{Better, CPU, CellId, DUET_CPU, Estimate, Gauge, Measure, WALL};

/// A run whose CPU time is over this many times its wall time has surely used several CPUs.
const SURELY_PARALLEL: f64 = 1.1;

/// Only so many rounds are searched for such a run, so that a long series does not slow down.
const ROUNDS_SEARCHED: usize = 200;

/// What the estimates from the parts of wall time are kept under.
const REBUILT_WALL: &str = "wall time from its parts";
const UNQUEUED_WALL: &str = "wall time less the queue";

fn has_used_several_cpus(samples: &Samples, cell: CellId) -> bool {
    let cpu_and_wall = Sides {
        own: samples.series(cell, CPU),
        theirs: samples.series(cell, WALL),
    };
    let mut runs = cpu_and_wall.pairs().take(ROUNDS_SEARCHED);
    runs.any(|(cpu, wall)| cpu > SURELY_PARALLEL * wall)
}

/// Whether the first interval lies wholly above the second.
fn lies_above(upper: Estimate, lower: Estimate) -> bool {
    let intervals = upper.interval.zip(lower.interval);
    intervals.is_some_and(|((low, _), (_, high))| low > high)
}

/// The ratios of CPU time in the ordinary runs and in the duets.
///
/// The test that they differ is lax, as all that it costs an honest change is more rounds.
fn cpu_ratios(samples: &Samples, cell: CellId, reference: CellId) -> Option<(Estimate, Estimate)> {
    let ordinary = samples.ratio(cell, reference, CPU, Alpha::PROMISING)?;
    let duets = samples.ratio(cell, reference, DUET_CPU, Alpha::PROMISING)?;
    Some((ordinary, duets))
}

/// Whether the cell costs more CPU time in the ordinary runs than its duets show.
pub fn hide_cpu_time(samples: &Samples, cell: CellId, reference: CellId) -> bool {
    cpu_ratios(samples, cell, reference)
        .is_some_and(|(ordinary, duets)| lies_above(ordinary, duets))
}

/// Fails if the programs may take another path in a duet, where each is shown one CPU.
fn check_path(samples: &Samples, cell: CellId, reference: CellId) -> Result<(), Reason> {
    if let Some((ordinary, duets)) = cpu_ratios(samples, cell, reference)
        && (lies_above(ordinary, duets) || lies_above(duets, ordinary))
    {
        return Err(Reason::DuetsDisagree { ordinary });
    }
    if has_used_several_cpus(samples, cell) || has_used_several_cpus(samples, reference) {
        return Err(Reason::DuetsSeeOneCpu);
    }
    Ok(())
}

/// Fails if duets that are equivalent do not show that the ordinary runs are.
pub fn check_equivalence(samples: &Samples, cell: CellId, reference: CellId) -> Result<(), Reason> {
    let settings = &samples.run.settings;
    if !settings.must_earn_pass {
        return Ok(());
    }
    let ordinary = samples.ratio(cell, reference, CPU, samples.alpha());
    let interval = ordinary.and_then(|ratio| ratio.interval);
    if Verdict::of(interval, settings.margin, Better::Lower) == Verdict::Equivalent {
        return Ok(());
    }
    check_path(samples, cell, reference)
}

/// Where the CPU time in a wall time without its queue is taken from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CpuSource {
    /// The cell gets the reference's, changed as in their duet.
    Duets,
    /// Each side keeps its own, as the duets show another ratio.
    OrdinaryRuns,
}

/// The series that make up the wall times of a cell and of its reference.
pub struct WallParts<'a> {
    samples: &'a Samples<'a>,
    cell: CellId,
    reference: CellId,
    wall: Sides<'a>,
    cpu: Sides<'a>,
    blocked: Sides<'a>,
    duets: Sides<'a>,
}

/// The two values of a round, if both were measured.
fn pair_in(sides: Sides, round: usize) -> Option<(f64, f64)> {
    let own = *sides.own.get(round)?;
    let theirs = *sides.theirs.get(round)?;
    (own.is_finite() && theirs.is_finite()).then_some((own, theirs))
}

impl<'a> WallParts<'a> {
    /// There are none unless both sides have had a run in which one thread did the work.
    pub fn of(samples: &'a Samples<'a>, cell: CellId, reference: CellId) -> Option<Self> {
        let blocked = samples.sides(cell, reference, Gauge::Blocked.name());
        if !samples.run.plan.design_of(cell).has(Measure::Waiting) || blocked.rounds() == 0 {
            return None;
        }
        Some(Self {
            samples,
            cell,
            reference,
            wall: samples.sides(cell, reference, WALL),
            cpu: samples.sides(cell, reference, CPU),
            blocked,
            duets: samples.sides(cell, reference, DUET_CPU),
        })
    }

    /// The finest way to rebuild the wall times that hides nothing, if there is one.
    pub fn sound_source(&self) -> Option<CpuSource> {
        let Self {
            samples,
            cell,
            reference,
            ..
        } = *self;
        if has_used_several_cpus(samples, cell) || has_used_several_cpus(samples, reference) {
            return None;
        }

        // Duets may disagree by chance. The clock alone would then let the load of the machine dilute a sleep.
        let source = match check_path(samples, cell, reference) {
            Ok(()) => CpuSource::Duets,
            Err(_) => CpuSource::OrdinaryRuns,
        };

        // A change may put itself in the queue, as by lowering its priority.
        let measured = samples.ratio(cell, reference, WALL, Alpha::PROMISING)?;
        if lies_above(measured, self.ratio(source, Alpha::PROMISING)?) {
            return None;
        }
        Some(source)
    }

    /// The ratio of the wall times that are rebuilt from their parts.
    pub fn ratio(&self, source: CpuSource, alpha: Alpha) -> Option<Estimate> {
        let track = match source {
            CpuSource::Duets => REBUILT_WALL,
            CpuSource::OrdinaryRuns => UNQUEUED_WALL,
        };
        let pairs = Derived {
            rounds: self.wall.rounds(),
            pair: &|round| self.pair(source, round),
        };
        self.samples
            .derived_ratio([self.cell, self.reference], track.into(), pairs, alpha)
    }

    /// The figure of each round that [`Self::ratio`] is the median of.
    pub fn by_round(&self, source: CpuSource) -> Paired {
        let pairs = (0..self.wall.rounds()).map(|round| self.pair(source, round));
        Paired::of_usable(pairs, false)
    }

    /// The rounds that were far from `centre` for another cause than the load of the machine.
    pub fn tail(&self, centre: f64) -> Tail {
        let pairs = Derived {
            rounds: self.wall.rounds(),
            pair: &|round| self.unqueued(round),
        };
        self.samples.derived_tail(
            self.cell,
            Some(self.reference),
            UNQUEUED_WALL.into(),
            pairs,
            centre,
        )
    }

    fn pair(&self, source: CpuSource, round: usize) -> (f64, f64) {
        match source {
            CpuSource::Duets => self.rebuilt(round),
            CpuSource::OrdinaryRuns => self.unqueued(round),
        }
    }

    fn rebuilt(&self, round: usize) -> (f64, f64) {
        match (pair_in(self.cpu, round), pair_in(self.duets, round)) {
            (Some((_, their_cpu)), Some((own_duet, their_duet))) => {
                self.with_cpu(round, (their_cpu * own_duet / their_duet, their_cpu))
            }
            _ => self.measured(round),
        }
    }

    fn unqueued(&self, round: usize) -> (f64, f64) {
        match pair_in(self.cpu, round) {
            Some(cpu) => self.with_cpu(round, cpu),
            None => self.measured(round),
        }
    }

    /// A round in which a side had threads or children keeps its wall times.
    fn with_cpu(&self, round: usize, (own_cpu, their_cpu): (f64, f64)) -> (f64, f64) {
        match pair_in(self.blocked, round) {
            Some((own_blocked, their_blocked)) => {
                (own_cpu + own_blocked, their_cpu + their_blocked)
            }
            None => self.measured(round),
        }
    }

    fn measured(&self, round: usize) -> (f64, f64) {
        (self.wall.own[round], self.wall.theirs[round])
    }
}
