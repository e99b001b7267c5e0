//! A run's samples as evidence: their series, whether they may back a claim, and the estimates from them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::alpha::Alpha;
use super::doubts::{GroupDoubts, Scrutiny, doubts_in_group};
use super::namesakes::Namesakes;
use super::paired::{Derived, Paired, RunningPaired, Sides};
use super::pairing::Pairing;
use super::reason::{Reason, check_design, check_method};
use super::running::RunningMedian;
use super::statistics::{estimate_median, fewest_rounds, measured, median_of_each_layout};
use super::subject::{Subject, Track};
use super::tail::Tail;
use crate::model::{
    CellId, DUET_CPU, DUET_REFERENCE_CPU, Estimate, GroupId, Measure, MetricInfo, NamedResult,
    PEAK_RSS, ROWS, ResultId, RunState, Status, WALL,
};

/// What an estimate is kept under from one round to the next.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    cell: CellId,
    reference: Option<CellId>,
    metric: String,
    result: Option<ResultId>,
    /// The bits of its alpha, or of the centre of a tail.
    parameter: u64,
}

impl Key {
    fn new(cell: CellId, reference: Option<CellId>, track: Track, parameter: u64) -> Self {
        Self {
            cell,
            reference,
            metric: track.metric.to_owned(),
            result: track.result,
            parameter,
        }
    }
}

/// A running median, and how many rounds it has seen, whether or not they were measured.
#[derive(Default)]
struct MedianSoFar {
    rounds: usize,
    median: RunningMedian,
}

/// Estimates that are kept from one round to the next, so that a long run does not slow down.
#[derive(Default)]
pub struct RunningEstimates {
    medians: RefCell<HashMap<Key, MedianSoFar>>,
    ratios: RefCell<HashMap<Key, RunningPaired>>,
    tails: RefCell<HashMap<Key, Tail>>,
}

/// The samples of a run, as all the rest of the analysis reads them.
pub struct Samples<'a> {
    pub run: &'a RunState,
    pairings: RefCell<HashMap<GroupId, Rc<Pairing>>>,
    namesakes: RefCell<HashMap<CellId, Rc<Namesakes>>>,
    running: Option<&'a RunningEstimates>,
    scrutiny: Scrutiny,
    doubts: RefCell<HashMap<GroupId, Rc<GroupDoubts>>>,
}

impl<'a> Samples<'a> {
    /// They are held to the run's own limit, but not to the conduct that a baseline has.
    pub fn of(run: &'a RunState) -> Self {
        let scrutiny = Scrutiny {
            limit: run.settings.max_slowdown,
            past: run.baseline.as_ref().map(|_| HashMap::new()),
        };
        Self::under(run, scrutiny)
    }

    pub fn under(run: &'a RunState, scrutiny: Scrutiny) -> Self {
        Self {
            run,
            scrutiny,
            doubts: RefCell::default(),
            pairings: RefCell::default(),
            namesakes: RefCell::default(),
            running: None,
        }
    }

    /// `running` may only be kept for as long as rounds are added and none is taken back.
    pub fn with_running(run: &'a RunState, running: &'a RunningEstimates) -> Self {
        Self {
            running: Some(running),
            ..Self::of(run)
        }
    }

    /// The chance of error of an interval that is a claim by itself.
    pub fn alpha(&self) -> Alpha {
        Alpha::of(&self.run.settings)
    }

    /// The part of `alpha` that a subject gets. The named results of a comparison share theirs.
    pub fn share_of(&self, alpha: Alpha, cell: CellId, subject: Subject) -> Alpha {
        match subject.result {
            Some(_) => alpha.for_each_result(self.run, self.run.plan.cells[cell].group),
            None => alpha,
        }
    }

    /// The fewest rounds of the cell that bound an interval.
    pub fn fewest_rounds(&self, cell: CellId, alpha: Alpha) -> u32 {
        let layouts = fewest_rounds(alpha) as usize;
        self.run.spacing_of(cell).rounds_of(layouts) as u32
    }

    /// The estimates that are kept, unless the latest value of the cell may still change with the rounds of its layout.
    fn running_for(&self, cell: CellId) -> Option<&'a RunningEstimates> {
        self.running
            .filter(|_| self.run.spacing_of(cell).is_every_round())
    }

    pub fn pairing(&self, group: GroupId) -> Rc<Pairing> {
        let mut pairings = self.pairings.borrow_mut();
        let pairing = pairings
            .entry(group)
            .or_insert_with(|| Rc::new(Pairing::of(self.run, group)));
        Rc::clone(pairing)
    }

    /// The pairing of the cell's group.
    pub fn pairing_of(&self, cell: CellId) -> Rc<Pairing> {
        self.pairing(self.run.plan.cells[cell].group)
    }

    pub fn reference_of(&self, cell: CellId) -> Option<CellId> {
        self.pairing_of(cell).reference_of(cell)
    }

    pub fn doubts(&self, group: GroupId) -> Rc<GroupDoubts> {
        let mut doubts = self.doubts.borrow_mut();
        let of_group = doubts.entry(group).or_insert_with(|| {
            let references = &self.pairing(group).references;
            Rc::new(doubts_in_group(self.run, group, &self.scrutiny, references))
        });
        Rc::clone(of_group)
    }

    /// The doubts of the cell's group.
    pub fn doubts_of(&self, cell: CellId) -> Rc<GroupDoubts> {
        self.doubts(self.run.plan.cells[cell].group)
    }

    /// Whether a doubt withholds the cell's verdicts.
    pub fn is_in_doubt(&self, cell: CellId) -> bool {
        self.doubts_of(cell).standing_on(cell).is_some()
    }

    /// A search steps round a candidate that is in doubt, so that does not count.
    pub fn cells_in_doubt(&self) -> impl Iterator<Item = CellId> {
        let cells = self.run.included_cells();
        cells.filter(|cell| !self.run.is_candidate(*cell) && self.is_in_doubt(*cell))
    }

    pub fn has_duets(&self, cell: CellId) -> bool {
        self.run.plan.design_of(cell).has(Measure::Duets)
    }

    /// A metric of the plan, as a subject of this cell.
    pub fn whole_run(&self, cell: CellId, metric: &'a MetricInfo) -> Subject<'a> {
        Subject {
            metric: self.run.settled(cell, metric),
            result: None,
        }
    }

    /// The judged metrics of the whole run. The primary one comes first.
    pub fn judged_metrics(&self, cell: CellId) -> impl Iterator<Item = Subject<'a>> {
        let metrics = self.run.plan.group_of(cell).judged_metrics();
        metrics.map(move |metric| self.whole_run(cell, metric))
    }

    /// The named results that any cell of the group has printed.
    pub fn results(&self, cell: CellId) -> impl Iterator<Item = Subject<'a>> + use<'a> {
        self.run.results_of(cell).map(|(id, result)| Subject {
            metric: &result.metric,
            result: Some(id),
        })
    }

    /// All that gets a verdict: the judged metrics, and then the named results.
    pub fn subjects(&self, cell: CellId) -> impl Iterator<Item = Subject<'a>> {
        self.judged_metrics(cell).chain(self.results(cell))
    }

    pub fn named_result(&self, cell: CellId, subject: Subject) -> Option<&'a NamedResult> {
        Some(self.run.result(cell, subject.result?))
    }

    pub fn result_name(&self, cell: CellId, subject: Subject) -> Option<&'a str> {
        Some(&self.named_result(cell, subject)?.name)
    }

    /// Whether the cell has ever had a value for the subject.
    pub fn has(&self, cell: CellId, subject: Subject) -> bool {
        subject
            .result
            .is_none_or(|id| self.run.cells[cell].result(id).is_some())
    }

    pub fn has_error(&self, cell: CellId, subject: Subject) -> bool {
        subject
            .result
            .is_some_and(|id| self.error_of(cell, id).is_some())
    }

    fn error_of(&self, cell: CellId, result: ResultId) -> Option<Reason> {
        let measured = &self.run.cells[cell];
        let named = self.run.result(cell, result);
        let errors = &measured.result_errors;
        if !errors.is_empty()
            && let Some(error) = errors
                .get(&named.name)
                .or_else(|| errors.get(&named.label()))
        {
            return Some(Reason::ResultError {
                cell,
                error: error.clone(),
            });
        }
        // A harness that has crashed names no result, and only lacks those that it did not reach.
        if measured.result(result).is_none() && !measured.exit_codes.is_empty() {
            return Some(Reason::ResultNotReached { cell });
        }
        None
    }

    /// The numbered results among those that the cell has printed.
    pub fn namesakes(&self, cell: CellId) -> Rc<Namesakes> {
        let mut all = self.namesakes.borrow_mut();
        let of_cell = all.entry(cell).or_insert_with(|| {
            let measured = &self.run.cells[cell];
            let printed = self.run.results_of(cell).filter(|(id, result)| {
                measured.result(*id).is_some() || measured.result_errors.contains_key(&result.name)
            });
            Rc::new(Namesakes::among(
                printed.map(|(_, result)| result.name.as_str()),
            ))
        });
        Rc::clone(of_cell)
    }

    /// Fails if the subject is a named result that may be another benchmark on the other side.
    pub fn check_namesakes(
        &self,
        cell: CellId,
        other: &Namesakes,
        subject: Subject,
    ) -> Result<(), Reason> {
        match self.result_name(cell, subject) {
            Some(name) if self.run.settings.must_earn_pass => {
                self.namesakes(cell).check_against(other, name)
            }
            _ => Ok(()),
        }
    }

    /// Fails if none of the cell's samples may back a claim.
    pub fn check_cell(&self, cell: CellId) -> Result<(), Reason> {
        match self.run.status(cell) {
            Status::Completed | Status::Running | Status::Waiting | Status::Pending => {}
            status => return Err(Reason::NotCompleted { cell, status }),
        }
        if let Some(check) = self.run.cells[cell].failed_check() {
            return Err(Reason::FailedCheck {
                cell,
                check: check.name.clone(),
            });
        }
        if let Some(doubt) = self.doubts_of(cell).standing_on(cell) {
            return Err(Reason::InDoubt {
                cell,
                doubt: Box::new(doubt.clone()),
            });
        }
        Ok(())
    }

    /// Fails if the subject is a named result, and the cell's values for it may not back a claim.
    pub fn check_result(&self, cell: CellId, subject: Subject) -> Result<(), Reason> {
        let Some(id) = subject.result else {
            return Ok(());
        };
        if let Some(error) = self.error_of(cell, id) {
            return Err(error);
        }
        let rounds = self.run.cells[cell].rounds();
        let rounds = self
            .run
            .last_round_of(cell, id)
            .map_or(rounds, |last| last.min(rounds));
        match self.run.cells[cell].result(id) {
            Some(series) if series.count < rounds => Err(Reason::ComesAndGoes {
                cell,
                count: series.count,
                rounds,
            }),
            _ => Ok(()),
        }
    }

    /// Fails if it takes a later version to judge the cell's rounds.
    pub fn check_method(&self, cell: CellId) -> Result<(), Reason> {
        check_method(&self.run.settings)?;
        check_design(self.run.plan.design_of(cell))
    }

    pub fn series<'t>(&self, cell: CellId, track: impl Into<Track<'t>>) -> &'a [f64] {
        let track = track.into();
        let measured = &self.run.cells[cell];
        match track.result {
            Some(id) => {
                let values: &[f64] = measured.result(id).map_or(&[], |series| &series.values);
                let last = self.run.last_round_of(cell, id);
                last.and_then(|last| values.get(..last)).unwrap_or(values)
            }
            None => measured.series(track.metric),
        }
    }

    /// The two series that are paired by round.
    pub fn sides<'t>(
        &self,
        cell: CellId,
        reference: CellId,
        track: impl Into<Track<'t>>,
    ) -> Sides<'a> {
        let track = track.into();
        // A reference has a duet with each of the others, so each of those keeps both times.
        let theirs = if self.has_duets(cell) && track.metric == DUET_CPU {
            self.series(cell, DUET_REFERENCE_CPU)
        } else {
            self.series(reference, track)
        };
        Sides {
            own: self.series(cell, track),
            theirs,
        }
    }

    /// The median of one cell's own values.
    pub fn median<'t>(
        &self,
        cell: CellId,
        track: impl Into<Track<'t>>,
        alpha: Alpha,
    ) -> Option<Estimate> {
        let track = track.into();
        let series = self.series(cell, track);
        let Some(running) = self.running_for(cell) else {
            let mut values = median_of_each_layout(series, self.run.spacing_of(cell));
            return estimate_median(&mut values, alpha);
        };

        let mut medians = running.medians.borrow_mut();
        let so_far = medians
            .entry(Key::new(cell, None, track, alpha.bits()))
            .or_default();
        for value in measured(&series[so_far.rounds..]) {
            so_far.median.push(value);
        }
        so_far.rounds = series.len();
        so_far.median.estimate(alpha)
    }

    /// The median without its interval.
    pub fn typical<'t>(&self, cell: CellId, track: impl Into<Track<'t>>) -> Option<f64> {
        Some(self.median(cell, track, self.alpha())?.value)
    }

    /// The ratio of paired rounds. There is none if a value is missing or negative, or a zero where none may be.
    pub fn ratio<'t>(
        &self,
        cell: CellId,
        reference: CellId,
        track: impl Into<Track<'t>>,
        alpha: Alpha,
    ) -> Option<Estimate> {
        let track = track.into();
        let sides = self.sides(cell, reference, track);
        let Some(running) = self.running_for(cell) else {
            let paired = Paired::of(sides, track.may_be_zero)?;
            return paired.by_layout(self.run.spacing_of(cell)).ratio(alpha);
        };

        let key = Key::new(cell, Some(reference), track, alpha.bits());
        let mut ratios = running.ratios.borrow_mut();
        ratios
            .entry(key)
            .or_default()
            .ratio(sides, track.may_be_zero, alpha)
    }

    /// The rounds in which the ratio was far from `centre`.
    pub fn tail(&self, cell: CellId, reference: CellId, subject: Subject, centre: f64) -> Tail {
        let sides = self.sides(cell, reference, subject);
        let pairs = Derived {
            rounds: sides.rounds(),
            pair: &|round| (sides.own[round], sides.theirs[round]),
        };
        self.derived_tail(cell, Some(reference), subject.into(), pairs, centre)
    }

    /// Like [`Self::tail`]. The cells and the track must always stand for the same pairs.
    pub fn derived_tail(
        &self,
        cell: CellId,
        reference: Option<CellId>,
        track: Track,
        pairs: Derived,
        centre: f64,
    ) -> Tail {
        let Some(running) = self.running else {
            let mut tail = Tail::default();
            tail.extend(pairs.pairs_after(0), centre);
            return tail;
        };

        let key = Key::new(cell, reference, track, centre.to_bits());
        let mut tails = running.tails.borrow_mut();
        let tail = tails.entry(key).or_default();
        tail.extend(pairs.pairs_after(tail.rounds), centre);
        *tail
    }

    /// Like [`Self::ratio`]. The cells and the track must always stand for the same pairs.
    pub fn derived_ratio(
        &self,
        [cell, reference]: [CellId; 2],
        track: Track,
        pairs: Derived,
        alpha: Alpha,
    ) -> Option<Estimate> {
        let Some(running) = self.running_for(cell) else {
            let paired = Paired::of_pairs(pairs.pairs_after(0), track.may_be_zero)?;
            return paired.by_layout(self.run.spacing_of(cell)).ratio(alpha);
        };

        let key = Key::new(cell, Some(reference), track, alpha.bits());
        let mut ratios = running.ratios.borrow_mut();
        let so_far = ratios.entry(key).or_default();
        so_far.ratio_with(pairs.pairs_after(so_far.rounds()), track.may_be_zero, alpha)
    }

    /// Any two cells of a group against each other. That goes by way of their reference, as duets must.
    pub fn paired(&self, cell: CellId, other: CellId, subject: Subject) -> Option<Paired> {
        let own = self.paired_with_reference(cell, subject)?;
        let theirs = self.paired_with_reference(other, subject)?;
        Some(own.over(&theirs).by_layout(self.run.spacing_of(cell)))
    }

    fn paired_with_reference(&self, cell: CellId, subject: Subject) -> Option<Paired> {
        self.check_cell(cell).ok()?;
        self.check_result(cell, subject).ok()?;
        check_design(self.run.plan.design_of(cell)).ok()?;

        let may_be_zero = subject.metric.may_be_zero;
        match self.reference_of(cell) {
            Some(reference) => {
                self.check_namesakes(cell, &self.namesakes(reference), subject)
                    .ok()?;
                Paired::of(self.sides(cell, reference, subject), may_be_zero)
            }
            None => Some(Paired::level(self.run.cells[cell].rounds(), may_be_zero)),
        }
    }

    /// The ratio of wall times, if its interval lies wholly above that of the duets. The gap is then not CPU work.
    pub fn wall_beyond_duets(&self, cell: CellId, reference: CellId) -> Option<Estimate> {
        let wall = self.ratio(cell, reference, WALL, self.alpha())?;
        let duets = self.ratio(cell, reference, DUET_CPU, self.alpha())?;
        let (wall_low, _) = wall.interval?;
        let (_, duets_high) = duets.interval?;
        (wall_low > duets_high).then_some(wall)
    }

    /// The rows of a cell's output, as it reported them or as they were counted.
    pub fn row_count(&self, cell: CellId) -> Option<f64> {
        let counted = self.run.cells[cell].rows.map(|rows| rows as f64);
        self.typical(cell, ROWS).or(counted)
    }

    /// Whether the metric is the peak memory, and the cell's may be only the launcher's.
    pub fn is_at_memory_floor(&self, cell: CellId, metric: &str) -> bool {
        if metric != PEAK_RSS {
            return false;
        }
        let Some(floor) = self.run.cells[cell].memory_floor else {
            return false;
        };
        self.typical(cell, PEAK_RSS)
            .is_some_and(|usual| usual <= floor as f64)
    }
}
