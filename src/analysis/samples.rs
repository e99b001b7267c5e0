//! A run's samples as evidence: which cell is set against which, what may back a claim, and the estimates.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::running::RunningMedian;
use super::statistics::{estimate_median, estimate_ratio, from_logarithms, log_ratio, measured};
use super::tail::Tail;
use crate::model::{
    CellId, DUET_CPU, DUET_REFERENCE_CPU, Estimate, FailureKind, GroupId, PEAK_RSS, ROWS, RunState, Status, WALL,
};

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
            run.cells[cell].failure.as_ref().is_some_and(|failure| failure.kind == FailureKind::Unsupported)
        };
        let candidates = Vec::from_iter(run.planned_cells(group).filter(|cell| !is_unsupported(*cell)));
        let declared = run.plan.stages[run.plan.groups[group].stage].reference;
        let leader = candidates.iter().find(|cell| Some(cells[**cell].tool) == declared).or(candidates.first());
        let counts = Self { planned: run.planned_cells(group).count(), ..Self::default() };
        let Some(leader) = leader.copied() else { return counts };
        let of_leading_tool = candidates.iter().filter(|cell| cells[**cell].tool == cells[leader].tool);
        let by_variant = HashMap::<_, _>::from_iter(of_leading_tool.map(|cell| (&cells[*cell].variant, *cell)));
        // Where the leader's tool has the same interface, like meets like.
        let reference_of = |cell: CellId| match by_variant.get(&cells[cell].variant) {
            Some(alike) if cells[cell].tool != cells[leader].tool => *alike,
            _ => leader,
        };
        let others = run.plan.groups[group].cells.iter().filter(|cell| **cell != leader);
        let references = others.map(|cell| (*cell, reference_of(*cell))).collect();
        Self { leader: Some(leader), references, healthy: run.healthy_cells(group).count(), ..counts }
    }
}

/// A cell, the reference that it is divided by, a metric, and the bits of alpha or of a centre.
type Subject = (CellId, Option<CellId>, String, u64);

/// Estimates that are kept from one round to the next, each with the number of rounds that it has taken in.
#[derive(Default)]
pub struct RunningEstimates {
    medians: RefCell<HashMap<Subject, (usize, RunningMedian)>>,
    tails: RefCell<HashMap<Subject, Tail>>,
}

pub struct Samples<'a> {
    pub run: &'a RunState,
    pairings: RefCell<HashMap<GroupId, Rc<Pairing>>>,
    running: Option<&'a RunningEstimates>,
}

impl<'a> Samples<'a> {
    /// `running` may only be kept for as long as rounds are added and none is taken back.
    pub fn new(run: &'a RunState, running: Option<&'a RunningEstimates>) -> Self {
        Self { run, pairings: RefCell::default(), running }
    }

    pub fn pairing(&self, group: GroupId) -> Rc<Pairing> {
        self.pairings.borrow_mut().entry(group).or_insert_with(|| Pairing::of(self.run, group).into()).clone()
    }

    pub fn reference_of(&self, cell: CellId) -> Option<CellId> {
        self.pairing(self.run.plan.cells[cell].group).references.get(&cell).copied()
    }

    pub fn median(&self, cell: CellId, metric: &str, alpha: f64) -> Option<Estimate> {
        let series = self.run.cells[cell].series(metric);
        let Some(running) = self.running else { return estimate_median(&mut measured(series), alpha) };
        let mut estimates = running.medians.borrow_mut();
        let (taken, median) = estimates.entry((cell, None, metric.to_owned(), alpha.to_bits())).or_default();
        measured(&series[*taken..]).into_iter().for_each(|value| median.push(value));
        *taken = series.len();
        median.estimate(alpha)
    }

    /// The two series that are paired by round.
    pub fn sides(&self, cell: CellId, reference: CellId, metric: &str) -> [&'a [f64]; 2] {
        let own = &self.run.cells[cell];
        // A reference has a duet with each of the others, so each of those keeps both times.
        let is_duet = metric == DUET_CPU && self.run.plan.group_of(cell).has_duets();
        let theirs = if is_duet { own.series(DUET_REFERENCE_CPU) } else { self.run.cells[reference].series(metric) };
        [own.series(metric), theirs]
    }

    pub fn tail(&self, cell: CellId, reference: CellId, metric: &str, centre: f64) -> Tail {
        let extended = |tail: &mut Tail| {
            tail.extend(self.sides(cell, reference, metric), centre);
            *tail
        };
        let Some(running) = self.running else { return extended(&mut Tail::default()) };
        let subject = (cell, Some(reference), metric.to_owned(), centre.to_bits());
        extended(running.tails.borrow_mut().entry(subject).or_default())
    }

    /// The ratio of paired rounds. There is none if a value is missing, zero or negative.
    pub fn ratio(&self, cell: CellId, reference: CellId, metric: &str, alpha: f64) -> Option<Estimate> {
        let [own, theirs] = self.sides(cell, reference, metric);
        let Some(running) = self.running else { return estimate_ratio(own, theirs, alpha) };
        let mut estimates = running.medians.borrow_mut();
        let (taken, logs) = estimates.entry((cell, Some(reference), metric.to_owned(), alpha.to_bits())).or_default();
        for pair in own[*taken..].iter().zip(&theirs[*taken..]) {
            logs.push(log_ratio(pair)?);
            *taken += 1;
        }
        logs.estimate(alpha).map(from_logarithms)
    }

    /// The ratio of wall times, if its interval lies wholly above that of the duets. The gap is then not CPU work.
    pub fn wall_beyond_duets(&self, cell: CellId, reference: CellId) -> Option<Estimate> {
        let [wall, duets] =
            [WALL, DUET_CPU].map(|metric| self.ratio(cell, reference, metric, self.run.settings.alpha()));
        let ((wall_low, _), (_, duets_high)) = wall?.interval.zip(duets?.interval)?;
        wall.filter(|_| wall_low > duets_high)
    }

    pub fn typical(&self, cell: CellId, metric: &str) -> Option<f64> {
        self.median(cell, metric, self.run.settings.alpha()).map(|median| median.value)
    }

    /// The rows of a cell's output, as it reported them or as they were counted.
    pub fn row_count(&self, cell: CellId) -> Option<f64> {
        self.typical(cell, ROWS).or(self.run.cells[cell].rows.map(|rows| rows as f64))
    }

    pub fn is_at_memory_floor(&self, cell: CellId, metric: &str) -> bool {
        let is_below = |floor: u64| self.typical(cell, PEAK_RSS).is_some_and(|usual| usual <= floor as f64);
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
