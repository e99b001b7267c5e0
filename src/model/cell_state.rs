//! What the rounds have shown of one cell.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use indexmap::IndexMap;

use super::conduct::TracedRun;
use super::event::{CellFailure, CheckResult, Extra, Sample};
use super::finding::Finding;
use super::function_round::FunctionRound;
use super::ids::{CellId, List, ResultId};
use super::layouts::LayoutReadings;
use super::metrics::{MetricInfo, OUTPUT_BYTES, STANDARD_METRICS, USAGE_METRICS, WALL};
use super::named::Omissions;
use super::proof::Proof;
use super::round_tally::RoundTally;

/// A value for every round, with NaN where none was measured.
///
/// The results share it with the state, so that a million samples are never copied.
pub type Series = Arc<Vec<f64>>;

/// The samples of one cell in its current attempt, and all else that its runs have shown.
#[derive(Clone, Debug, Default)]
pub struct CellState {
    /// These are in the order of [`STANDARD_METRICS`].
    standard: [Series; STANDARD_METRICS.len()],
    /// These are in the order of [`USAGE_METRICS`]. One that was never measured is empty.
    usage: [Series; USAGE_METRICS.len()],
    /// Every other metric of the whole run, by its name.
    extra: IndexMap<String, Series>,
    results: List<ResultId, ResultSeries>,
    /// The errors that the harness reported, by the name of the result.
    pub result_errors: HashMap<String, String>,
    pub omissions: Omissions,
    pub functions: FunctionRounds,
    /// Accepted exit codes other than 0, by round.
    pub exit_codes: Vec<(u32, i32)>,
    pub failure: Option<CellFailure>,
    /// The rows of its output as they were counted.
    pub rows: Option<u64>,
    pub checks: Vec<CheckResult>,
    /// The metrics that are words.
    pub facts: IndexMap<String, String>,
    /// The reasons to read its figures with care that the engine saw.
    pub flags: Vec<Finding>,
    /// The hash of its program, where that is no tool's binary.
    pub program: Option<String>,
    /// The hashes of all the programs that its command names.
    pub programs: BTreeMap<String, String>,
    pub has_output: bool,
    pub has_run_without_output: bool,
    /// A peak memory up to this may be only the launcher's.
    pub memory_floor: Option<u64>,
    /// Every cell that has been its reference in a duet.
    pub duet_references: Vec<CellId>,
    /// What its traced run has shown, if it is a revision's.
    pub proof: Option<Arc<Proof>>,
    /// How its run under the tracer has gone, if it had one.
    pub traced_run: Option<Arc<TracedRun>>,
    /// How much layout alone moves it, if that was measured.
    pub layout_readings: Option<Arc<LayoutReadings>>,
    pub tally: RoundTally,
    /// The bytes of the first output that was seen of it.
    pub first_output: Option<u64>,
}

/// The values that a harness has printed for one named result of a cell.
#[derive(Clone, Debug, Default)]
pub struct ResultSeries {
    pub values: Series,
    /// The number of rounds that had the result.
    pub count: usize,
}

/// The rounds that a cell has had under the profiler.
#[derive(Clone, Debug, Default)]
pub struct FunctionRounds {
    /// The cell beside which all of them were run.
    pub reference: Option<CellId>,
    pub rounds: Vec<Arc<FunctionRound>>,
    /// Why it gets no more of them in this session.
    pub failure: Option<String>,
}

impl FunctionRounds {
    pub fn has_stacks(&self) -> bool {
        let stacks = self.rounds.first().and_then(|round| round.stacks.as_ref());
        stacks.is_some_and(|stacks| !stacks.own.calls.is_empty())
    }
    pub(super) fn add(&mut self, reference: CellId, round: &Arc<FunctionRound>) {
        // Rounds beside another reference do not compare.
        if self.reference != Some(reference) {
            self.reference = Some(reference);
            self.rounds.clear();
        }
        self.rounds.push(Arc::clone(round));
    }
}

/// Sets the value of the round that follows so many earlier ones.
fn put(series: &mut Series, earlier_rounds: usize, value: f64) {
    let values = Arc::make_mut(series);
    values.resize(earlier_rounds, f64::NAN);
    values.push(value);
}

impl CellState {
    pub fn rounds(&self) -> usize {
        // Every sample has a wall time.
        self.standard[0].len()
    }

    /// The series of those [`USAGE_METRICS`] that the system has told.
    pub fn usage_series(&self) -> impl Iterator<Item = (&str, &Series)> {
        let names = USAGE_METRICS.iter().map(|(name, _)| *name);
        names
            .zip(&self.usage)
            .filter(|(_, series)| !series.is_empty())
    }

    /// The series of the standard metrics, and then those of the suite's own.
    pub fn main_series(&self) -> impl Iterator<Item = (&str, &Series)> {
        let names = STANDARD_METRICS.iter().map(|(name, _)| *name);
        let standard = names.zip(&self.standard);
        let extra = self
            .extra
            .iter()
            .map(|(name, series)| (name.as_str(), series));
        standard.chain(extra)
    }

    pub fn all_series(&self) -> impl Iterator<Item = (&str, &Series)> {
        self.main_series().chain(self.usage_series())
    }

    /// The values of a metric by round. They are empty if it was never measured.
    pub fn series(&self, metric: &str) -> &[f64] {
        match self.all_series().find(|(name, _)| *name == metric) {
            Some((_, series)) => series,
            None => &[],
        }
    }

    /// The values of a named result, if any round had it.
    pub fn result(&self, id: ResultId) -> Option<&ResultSeries> {
        self.results.get(id).filter(|series| series.count > 0)
    }

    /// The wall time of its quickest round, which load disturbs the least.
    pub fn least_wall(&self) -> Option<f64> {
        let times = self.series(WALL).iter().copied();
        times.filter(|time| time.is_finite()).reduce(f64::min)
    }

    pub fn failed_check(&self) -> Option<&CheckResult> {
        self.checks.iter().find(|check| !check.passed)
    }

    /// Adds the sample as the next round. `own_metrics` are those that the suite gives the cell's case.
    pub(super) fn add(&mut self, sample: &Sample, own_metrics: &[MetricInfo]) {
        let earlier_rounds = self.rounds();

        for (series, value) in self.standard.iter_mut().zip(sample.standard()) {
            put(series, earlier_rounds, value.unwrap_or(f64::NAN));
        }
        self.add_usage(sample, own_metrics, earlier_rounds);
        if let Some(extra) = &sample.extra {
            self.add_extra(extra, earlier_rounds);
            if let Some(code) = extra.exit_code {
                self.exit_codes.push((sample.round, code));
            }
        }

        // A series that this round has no value for must still keep in step with the others.
        let of_results = self.results.iter_mut().map(|series| &mut series.values);
        for series in self.extra.values_mut().chain(of_results) {
            Arc::make_mut(series).resize(earlier_rounds + 1, f64::NAN);
        }
    }

    fn add_usage(&mut self, sample: &Sample, own_metrics: &[MetricInfo], earlier_rounds: usize) {
        // A metric of the suite's own takes the place of the system's with the same name.
        let is_replaced = |name: &str| own_metrics.iter().any(|own| own.name == name);

        for (position, value) in sample.usage().into_iter().enumerate() {
            let (name, _) = USAGE_METRICS[position];
            let series = &mut self.usage[position];
            if let Some(value) = value
                && !is_replaced(name)
            {
                put(series, earlier_rounds, value);
            } else if !series.is_empty() {
                put(series, earlier_rounds, f64::NAN);
            }
        }
    }

    fn add_extra(&mut self, extra: &Extra, earlier_rounds: usize) {
        for (name, value) in &extra.metrics {
            let series = self.extra.entry(name.clone()).or_default();
            put(series, earlier_rounds, *value);
        }

        for (id, value) in &extra.results {
            let needed = usize::from(*id) + 1;
            if self.results.len() < needed {
                self.results.resize_with(needed, ResultSeries::default);
            }

            // A result that a sample has twice counts once, with its later value.
            let series = &mut self.results[*id];
            if series.values.len() <= earlier_rounds {
                series.count += 1;
            }
            put(&mut series.values, earlier_rounds, *value);
        }
    }

    /// Notes the outcome of a check. One that has failed once stays failed for the attempt.
    pub(super) fn add_check(&mut self, check: &CheckResult) {
        let has_failed_before = self
            .checks
            .iter()
            .any(|known| known.name == check.name && !known.passed);
        if has_failed_before {
            return;
        }
        self.checks.retain(|known| known.name != check.name);
        self.checks.push(check.clone());
    }

    pub(super) fn note_output(&mut self, wrote_anything: bool, bytes: Option<u64>) {
        if wrote_anything {
            self.first_output = bytes;
            self.has_output = true;
        } else {
            self.has_run_without_output = true;
        }
    }

    /// Drops every sample past this round, so that the measuring can go on from there.
    pub(super) fn keep_rounds(&mut self, rounds: u32) {
        let of_every_run = self.standard.iter_mut().chain(&mut self.usage);
        for series in of_every_run.chain(self.extra.values_mut()) {
            Arc::make_mut(series).truncate(rounds as usize);
        }
        for series in &mut self.results {
            Arc::make_mut(&mut series.values).truncate(rounds as usize);
            series.count = series.values.iter().filter(|value| !value.is_nan()).count();
        }
        self.exit_codes.retain(|(round, _)| *round <= rounds);

        let mut tally = std::mem::take(&mut self.tally);
        tally.keep_rounds(rounds, &self.exit_codes, self.series(OUTPUT_BYTES));
        self.tally = tally;

        // A setup that failed says nothing about the command, and is tried again.
        if self
            .failure
            .as_ref()
            .is_some_and(|failure| failure.in_setup)
        {
            self.failure = None;
        }
    }
}
