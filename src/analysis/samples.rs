//! A run's samples as evidence: which cell is set against which, what may back a claim, and the estimates.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::running::RunningMedian;
use super::statistics::{estimate_median, estimate_ratio, from_logarithms, log_ratio, measured};
use super::tail::Tail;
use crate::model::{
    CellId, DUET_CPU, DUET_REFERENCE_CPU, Estimate, FailureKind, Group, GroupId, MetricInfo,
    PEAK_RSS, ROWS, ResultId, RunState, Status, WALL,
};

pub const NOT_REACHED: &str = "it exited with an error, and without this result";

/// Which cell of a group is compared with which.
#[derive(Default)]
pub struct Pairing {
    /// The cell with which the others are compared, unless its tool has one that is more like them.
    pub leader: Option<CellId>,
    pub references: HashMap<CellId, CellId>,
    pub planned: usize,
    pub healthy: usize,
}

impl Pairing {
    pub fn of(run: &RunState, group: GroupId) -> Self {
        let cells = &run.plan.cells;
        let is_unsupported = |cell: CellId| {
            run.cells[cell]
                .failure
                .as_ref()
                .is_some_and(|failure| failure.kind == FailureKind::Unsupported)
        };
        // A history goes on without its first commit.
        let is_unbuilt = |cell: CellId| {
            run.cells[cell].failure.is_some()
                && run.cells[cell].rounds() == 0
                && run.plan.is_history(group)
        };
        let candidates = run
            .planned_cells(group)
            .filter(|cell| !is_unsupported(*cell) && !is_unbuilt(*cell));
        let candidates = Vec::from_iter(candidates);
        let Group { stage, trial, .. } = &run.plan.groups[group];
        let declared = run.plan.stages[*stage]
            .reference
            .filter(|_| trial.is_none());
        let leader = candidates
            .iter()
            .find(|cell| Some(cells[**cell].tool) == declared)
            .or(candidates.first());
        let counts = Self {
            planned: run.planned_cells(group).count(),
            ..Self::default()
        };
        let Some(leader) = leader.copied() else {
            return counts;
        };
        let of_leading_tool = candidates
            .iter()
            .filter(|cell| cells[**cell].tool == cells[leader].tool);
        let by_variant =
            HashMap::<_, _>::from_iter(of_leading_tool.map(|cell| (&cells[*cell].variant, *cell)));
        // Where the leader's tool has the same interface, like meets like.
        let reference_of = |cell: CellId| match by_variant.get(&cells[cell].variant) {
            Some(alike) if cells[cell].tool != cells[leader].tool => *alike,
            _ => leader,
        };
        let others = run.plan.groups[group]
            .cells
            .iter()
            .filter(|cell| **cell != leader);
        let references = others.map(|cell| (*cell, reference_of(*cell))).collect();
        Self {
            leader: Some(leader),
            references,
            healthy: run.healthy_cells(group).count(),
            ..counts
        }
    }
}

/// What gets a verdict: a metric of the whole run, or of one of its named results.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub metric: &'a MetricInfo,
    pub result: Option<ResultId>,
}

/// What it takes to find a series, and to divide by it.
#[derive(Clone, Copy)]
pub struct Track<'a> {
    name: &'a str,
    result: Option<ResultId>,
    may_be_zero: bool,
}

impl<'a> From<&'a str> for Track<'a> {
    fn from(name: &'a str) -> Self {
        Self {
            name,
            result: None,
            may_be_zero: false,
        }
    }
}

impl<'a> From<Subject<'a>> for Track<'a> {
    fn from(Subject { metric, result }: Subject<'a>) -> Self {
        Self {
            name: &metric.name,
            result,
            may_be_zero: metric.may_be_zero,
        }
    }
}

/// A cell, the reference that it is divided by, a metric, its result, and the bits of alpha or of a centre.
type Key = (CellId, Option<CellId>, String, Option<ResultId>, u64);

impl Track<'_> {
    fn key(self, cell: CellId, reference: Option<CellId>, parameter: f64) -> Key {
        (
            cell,
            reference,
            self.name.to_owned(),
            self.result,
            parameter.to_bits(),
        )
    }
}

/// Estimates that are kept from one round to the next, each with the number of rounds that it has taken in.
#[derive(Default)]
pub struct RunningEstimates {
    medians: RefCell<HashMap<Key, (usize, RunningMedian)>>,
    tails: RefCell<HashMap<Key, Tail>>,
}

pub struct Samples<'a> {
    pub run: &'a RunState,
    pairings: RefCell<HashMap<GroupId, Rc<Pairing>>>,
    running: Option<&'a RunningEstimates>,
}

impl<'a> Samples<'a> {
    /// `running` may only be kept for as long as rounds are added and none is taken back.
    pub fn new(run: &'a RunState, running: Option<&'a RunningEstimates>) -> Self {
        Self {
            run,
            pairings: RefCell::default(),
            running,
        }
    }

    pub fn pairing(&self, group: GroupId) -> Rc<Pairing> {
        self.pairings
            .borrow_mut()
            .entry(group)
            .or_insert_with(|| Pairing::of(self.run, group).into())
            .clone()
    }

    pub fn reference_of(&self, cell: CellId) -> Option<CellId> {
        self.pairing(self.run.plan.cells[cell].group)
            .references
            .get(&cell)
            .copied()
    }

    /// A metric of the plan, as a subject of this cell.
    pub fn whole_run(&self, cell: CellId, metric: &'a MetricInfo) -> Subject<'a> {
        Subject {
            metric: self.run.settled(cell, metric),
            result: None,
        }
    }

    pub fn results(&self, cell: CellId) -> impl ExactSizeIterator<Item = Subject<'a>> + use<'a> {
        self.run.results_of(cell).map(|(id, result)| Subject {
            metric: &result.metric,
            result: Some(id),
        })
    }

    /// The named results of a comparison share one chance of error.
    pub fn alpha_for(&self, cell: CellId, subject: Subject, alpha: f64) -> f64 {
        if subject.result.is_some() {
            alpha / self.results(cell).len() as f64
        } else {
            alpha
        }
    }

    /// A harness that has crashed names no result, and only lacks those that it did not reach.
    fn error_of(&self, cell: CellId, result: ResultId) -> Option<&'a str> {
        let measured = &self.run.cells[cell];
        let was_not_reached = measured.result(result).is_none() && !measured.exit_codes.is_empty();
        let reported = measured
            .result_errors
            .get(&self.run.result(cell, result).name)
            .map(String::as_str);
        reported.or(was_not_reached.then_some(NOT_REACHED))
    }

    pub fn has_error(&self, cell: CellId, subject: Subject) -> bool {
        subject
            .result
            .is_some_and(|id| self.error_of(cell, id).is_some())
    }

    /// Whether the cell has ever had a value for it.
    pub fn has(&self, cell: CellId, subject: Subject) -> bool {
        subject
            .result
            .is_none_or(|id| self.run.cells[cell].result(id).is_some())
    }

    /// Why a result of this cell may not back a claim.
    pub fn flaw_of(&self, cell: CellId, subject: Subject) -> Option<String> {
        let id = subject.result?;
        let label = || self.run.plan.cell_label(cell);
        if let Some(error) = self.error_of(cell, id) {
            return Some(format!("{} reported an error: {error}", label()));
        }
        let rounds = self.run.cells[cell].rounds();
        let count = self.run.cells[cell].result(id)?.count;
        (count < rounds).then(|| {
            format!(
                "it comes and goes: {} had it in {count} of {rounds} rounds",
                label()
            )
        })
    }

    pub fn series<'t>(&self, cell: CellId, track: impl Into<Track<'t>>) -> &'a [f64] {
        let measured = &self.run.cells[cell];
        match track.into() {
            Track {
                result: Some(id), ..
            } => measured.result(id).map_or(&[], |series| &series.values),
            Track { name, .. } => measured.series(name),
        }
    }

    pub fn median<'t>(
        &self,
        cell: CellId,
        track: impl Into<Track<'t>>,
        alpha: f64,
    ) -> Option<Estimate> {
        let track = track.into();
        let series = self.series(cell, track);
        let Some(running) = self.running else {
            return estimate_median(&mut measured(series), alpha);
        };
        let mut estimates = running.medians.borrow_mut();
        let (taken, median) = estimates.entry(track.key(cell, None, alpha)).or_default();
        measured(&series[*taken..])
            .into_iter()
            .for_each(|value| median.push(value));
        *taken = series.len();
        median.estimate(alpha)
    }

    /// The two series that are paired by round.
    pub fn sides<'t>(
        &self,
        cell: CellId,
        reference: CellId,
        track: impl Into<Track<'t>>,
    ) -> [&'a [f64]; 2] {
        let track = track.into();
        // A reference has a duet with each of the others, so each of those keeps both times.
        let is_duet = track.name == DUET_CPU && self.run.plan.group_of(cell).has_duets();
        let theirs = if is_duet {
            self.series(cell, DUET_REFERENCE_CPU)
        } else {
            self.series(reference, track)
        };
        [self.series(cell, track), theirs]
    }

    pub fn tail(&self, cell: CellId, reference: CellId, subject: Subject, centre: f64) -> Tail {
        let extended = |tail: &mut Tail| {
            tail.extend(self.sides(cell, reference, subject), centre);
            *tail
        };
        let Some(running) = self.running else {
            return extended(&mut Tail::default());
        };
        let key = Track::from(subject).key(cell, Some(reference), centre);
        extended(running.tails.borrow_mut().entry(key).or_default())
    }

    /// The ratio of paired rounds. There is none if a value is missing or negative, or a zero where none may be.
    pub fn ratio<'t>(
        &self,
        cell: CellId,
        reference: CellId,
        track: impl Into<Track<'t>>,
        alpha: f64,
    ) -> Option<Estimate> {
        let track = track.into();
        let sides @ [own, theirs] = self.sides(cell, reference, track);
        let Some(running) = self.running else {
            return estimate_ratio(sides, track.may_be_zero, alpha);
        };
        let mut estimates = running.medians.borrow_mut();
        let (taken, logs) = estimates
            .entry(track.key(cell, Some(reference), alpha))
            .or_default();
        for pair in own[*taken..].iter().zip(&theirs[*taken..]) {
            logs.push(log_ratio(pair, track.may_be_zero)?);
            *taken += 1;
        }
        logs.estimate(alpha)
            .map(|logs| from_logarithms(logs, track.may_be_zero))
    }

    /// For each round, the logarithm of one cell's figure over another's. In duets, that goes by way of their reference.
    pub fn log_ratios(&self, cell: CellId, other: CellId, subject: Subject) -> Option<Vec<f64>> {
        let to_reference = |cell: CellId| match self.reference_of(cell) {
            _ if self
                .why_no_claim(cell)
                .or_else(|| self.flaw_of(cell, subject))
                .is_some() =>
            {
                None
            }
            None => Some(vec![0.0; self.run.cells[cell].rounds()]),
            Some(reference) => {
                let [own, theirs] = self.sides(cell, reference, subject);
                own.iter()
                    .zip(theirs)
                    .map(|pair| log_ratio(pair, subject.metric.may_be_zero))
                    .collect()
            }
        };
        Some(
            to_reference(cell)?
                .iter()
                .zip(to_reference(other)?)
                .map(|(own, theirs)| own - theirs)
                .collect(),
        )
    }

    /// The ratio of wall times, if its interval lies wholly above that of the duets. The gap is then not CPU work.
    pub fn wall_beyond_duets(&self, cell: CellId, reference: CellId) -> Option<Estimate> {
        let [wall, duets] = [WALL, DUET_CPU]
            .map(|metric| self.ratio(cell, reference, metric, self.run.settings.alpha()));
        let ((wall_low, _), (_, duets_high)) = wall?.interval.zip(duets?.interval)?;
        wall.filter(|_| wall_low > duets_high)
    }

    pub fn typical<'t>(&self, cell: CellId, track: impl Into<Track<'t>>) -> Option<f64> {
        self.median(cell, track, self.run.settings.alpha())
            .map(|median| median.value)
    }

    /// The rows of a cell's output, as it reported them or as they were counted.
    pub fn row_count(&self, cell: CellId) -> Option<f64> {
        self.typical(cell, ROWS)
            .or(self.run.cells[cell].rows.map(|rows| rows as f64))
    }

    pub fn is_at_memory_floor(&self, cell: CellId, metric: &str) -> bool {
        let is_below = |floor: u64| {
            self.typical(cell, PEAK_RSS)
                .is_some_and(|usual| usual <= floor as f64)
        };
        metric == PEAK_RSS && self.run.cells[cell].memory_floor.is_some_and(is_below)
    }

    /// Why a cell's samples may not back a claim.
    pub fn why_no_claim(&self, cell: CellId) -> Option<String> {
        let label = || self.run.plan.cell_label(cell);
        match self.run.status(cell) {
            Status::Completed | Status::Running | Status::Waiting | Status::Pending => {
                let check = self.run.cells[cell].failed_check()?;
                Some(format!("{} failed the check \"{}\"", label(), check.name))
            }
            status => Some(format!("{} is {}", label(), status.word())),
        }
    }
}
