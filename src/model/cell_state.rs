//! What the rounds have shown of one cell.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use indexmap::IndexMap;

use super::event::{CellFailure, CheckResult, Sample};
use super::finding::Finding;
use super::ids::{CellId, List, ResultId};
use super::metrics::{MetricInfo, STANDARD_METRICS, USAGE_METRICS};
use super::named::FunctionRound;

/// A value for every round; NaN is "not measured". Results share it, so that a million samples are never copied.
pub type Series = Arc<Vec<f64>>;

#[derive(Clone, Debug, Default)]
pub struct CellState {
    /// In the order of [`STANDARD_METRICS`].
    standard: [Series; STANDARD_METRICS.len()],
    /// In the order of [`USAGE_METRICS`]. One that was never measured is empty.
    usage: [Series; USAGE_METRICS.len()],
    extra: IndexMap<String, Series>,
    results: List<ResultId, ResultSeries>,
    /// What the harness said, by the name of the result.
    pub result_errors: HashMap<String, String>,
    pub functions: FunctionRounds,
    /// Accepted exit codes other than 0, by round.
    pub exit_codes: Vec<(u32, i32)>,
    pub failure: Option<CellFailure>,
    pub rows: Option<u64>,
    pub checks: Vec<CheckResult>,
    pub facts: IndexMap<String, String>,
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
}

#[derive(Clone, Debug, Default)]
pub struct ResultSeries {
    pub values: Series,
    /// Of the rounds that had it.
    pub count: usize,
}

/// The rounds under the profiler.
#[derive(Clone, Debug, Default)]
pub struct FunctionRounds {
    pub reference: Option<CellId>,
    pub rounds: Vec<Arc<FunctionRound>>,
    pub failure: Option<String>,
}

impl FunctionRounds {
    /// Rounds beside another reference do not compare, and are dropped.
    pub(super) fn add(&mut self, reference: CellId, round: &Arc<FunctionRound>) {
        if self.reference.replace(reference) != Some(reference) {
            self.rounds.clear();
        }
        self.rounds.push(round.clone());
    }
}

/// Sets the value of the round that follows so many earlier ones.
fn put(series: &mut Series, earlier: usize, value: f64) {
    let values = Arc::make_mut(series);
    values.resize(earlier, f64::NAN);
    values.push(value);
}

impl CellState {
    pub fn rounds(&self) -> usize {
        self.standard[0].len()
    }

    /// Those of [`USAGE_METRICS`].
    pub fn usage_series(&self) -> impl Iterator<Item = (&str, &Series)> {
        USAGE_METRICS
            .iter()
            .map(|(name, _)| *name)
            .zip(&self.usage)
            .filter(|(_, series)| !series.is_empty())
    }

    /// The standard ones, and those of the suite.
    pub fn main_series(&self) -> impl Iterator<Item = (&str, &Series)> {
        let standard = STANDARD_METRICS
            .iter()
            .map(|(name, _)| *name)
            .zip(&self.standard);
        standard.chain(
            self.extra
                .iter()
                .map(|(name, values)| (name.as_str(), values)),
        )
    }

    pub fn all_series(&self) -> impl Iterator<Item = (&str, &Series)> {
        self.main_series().chain(self.usage_series())
    }

    pub fn series(&self, metric: &str) -> &[f64] {
        self.all_series()
            .find(|(name, _)| *name == metric)
            .map_or(&[], |(_, values)| values)
    }

    /// There is none if no round had it.
    pub fn result(&self, id: ResultId) -> Option<&ResultSeries> {
        self.results.get(id).filter(|series| series.count > 0)
    }

    pub fn failed_check(&self) -> Option<&CheckResult> {
        self.checks.iter().find(|check| !check.passed)
    }

    /// `own_metrics` are those that the suite gives its case.
    pub(super) fn add(&mut self, sample: &Sample, own_metrics: &[MetricInfo]) {
        let earlier = self.rounds();
        for (series, value) in self.standard.iter_mut().zip(sample.standard()) {
            put(series, earlier, value.unwrap_or(f64::NAN));
        }
        for ((series, (name, _)), value) in
            self.usage.iter_mut().zip(USAGE_METRICS).zip(sample.usage())
        {
            let value = value.filter(|_| own_metrics.iter().all(|own| own.name != name));
            if value.is_some() || !series.is_empty() {
                put(series, earlier, value.unwrap_or(f64::NAN));
            }
        }
        if let Some(extra) = &sample.extra {
            for (name, value) in &extra.metrics {
                put(self.extra.entry(name.clone()).or_default(), earlier, *value);
            }
            for (id, value) in &extra.results {
                self.results.resize_with(
                    self.results.len().max(usize::from(*id) + 1),
                    ResultSeries::default,
                );
                let series = &mut self.results[*id];
                series.count += usize::from(series.values.len() <= earlier);
                put(&mut series.values, earlier, *value);
            }
            self.exit_codes
                .extend(extra.exit_code.map(|code| (sample.round, code)));
        }
        for series in self
            .extra
            .values_mut()
            .chain(self.results.iter_mut().map(|series| &mut series.values))
        {
            Arc::make_mut(series).resize(earlier + 1, f64::NAN);
        }
    }

    pub(super) fn keep_rounds(&mut self, rounds: u32) {
        for series in self
            .standard
            .iter_mut()
            .chain(&mut self.usage)
            .chain(self.extra.values_mut())
        {
            Arc::make_mut(series).truncate(rounds as usize);
        }
        for series in &mut self.results {
            Arc::make_mut(&mut series.values).truncate(rounds as usize);
            series.count = series.values.iter().filter(|value| !value.is_nan()).count();
        }
        self.exit_codes.retain(|(round, _)| *round <= rounds);
        self.failure.take_if(|failure| failure.in_setup);
    }
}
