//! A group of the plan: the cells that are timed together, and the metrics on which they are judged.

use std::collections::BTreeMap;

use super::design::{Design, Measure};
use super::ids::{CellId, StageId, TargetId};
use super::key::Values;
use super::metrics::{DUET_CPU, DUET_REFERENCE_CPU, Gauge, MetricInfo, WALL};
use super::presentation::Counts;
use super::units::SECONDS;

/// Cells that are timed together, in shuffled rounds, and compared with each other.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Group {
    pub stage: StageId,
    pub case: String,
    pub title: String,
    pub category: Option<String>,
    pub target: TargetId,
    /// The parameters that its cells share.
    pub params: Values,
    /// The shared parameters that tell it from the other groups of its case.
    pub varying: Vec<String>,
    /// The parameter whose values are compared, where that is not the tool.
    pub compare_by: Option<String>,
    pub warmup: u32,
    pub primary: MetricInfo,
    /// A metric that is shown beside the primary one, without a verdict.
    pub beside: Option<MetricInfo>,
    /// The metrics beyond the standard ones.
    pub metrics: Vec<MetricInfo>,
    /// It uses an optional var that has no value.
    pub lacks_var: bool,
    pub cells: Vec<CellId>,
    /// The metrics that get a verdict after the primary one.
    pub also_judged: Vec<MetricInfo>,
    pub harness: Option<PlannedHarness>,
    /// Wall time is judged because it was named, and not only because duets bring it with them.
    pub names_wall: bool,
    /// What its parameters count, where the suite says so.
    pub counts: BTreeMap<String, Counts>,
    pub design: Design,
}

/// How the commands of a group print their named results.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PlannedHarness {
    /// The name of its format, or its regex.
    pub format: String,
    /// The metrics of the results that were asked for. Without any, the format chooses.
    pub metrics: Vec<String>,
    /// No metric of the whole run was asked for, so the primary one is only shown.
    pub judges_only_results: bool,
}

impl Group {
    /// Makes the time in duets its primary metric. Its own metrics and wall time keep their verdicts, after that one.
    pub fn add_duets(&mut self) {
        let own_time = MetricInfo::cost(DUET_CPU, SECONDS);
        let reference_time = MetricInfo::cost(DUET_REFERENCE_CPU, SECONDS);
        let wall = MetricInfo::cost(WALL, SECONDS);

        self.design.set(Measure::Duets, true);
        self.names_wall = self.also_judged.contains(&wall);

        let former_primary = std::mem::replace(&mut self.primary, own_time.clone());
        self.also_judged.insert(0, former_primary);
        if !self.also_judged.contains(&wall) {
            self.also_judged.push(wall.clone());
        }

        self.beside.get_or_insert(wall);
        self.metrics.extend([own_time, reference_time]);
    }

    /// Has its plain runs read for how long they were queued and blocked.
    pub fn add_waiting(&mut self) {
        self.design.set(Measure::Waiting, true);
        self.add_metrics_of_waiting();
    }

    /// These alone play no part in any verdict.
    pub fn add_metrics_of_waiting(&mut self) {
        for metric in Gauge::OF_WAITING.map(Gauge::info) {
            if !self.metrics.contains(&metric) {
                self.metrics.push(metric);
            }
        }
    }

    /// What the parameter counts, by the suite or else by its name.
    pub fn counts(&self, parameter: &str) -> Option<Counts> {
        let declared = self.counts.get(parameter).copied();
        declared.or_else(|| Counts::by_name(parameter))
    }

    /// The metrics of the whole run that get a verdict. The primary one comes first.
    pub fn judged_metrics(&self) -> impl Iterator<Item = &MetricInfo> {
        let primary = match &self.harness {
            Some(harness) if harness.judges_only_results => None,
            _ => Some(&self.primary),
        };
        primary.into_iter().chain(&self.also_judged)
    }

    /// The judged metrics after the primary one, less the wall time that duets bring with them.
    pub fn further_metrics(&self) -> impl Iterator<Item = &MetricInfo> {
        let has_duets = self.design.has(Measure::Duets);
        self.also_judged
            .iter()
            .filter(move |metric| !has_duets || metric.name != WALL)
    }

    /// The judged metrics that can be set against another run.
    pub fn unpaired_metrics(&self) -> impl Iterator<Item = &MetricInfo> {
        let first = self
            .judged_metrics()
            .find(|metric| *metric == self.baseline_metric());
        let further = self
            .further_metrics()
            .filter(move |metric| Some(*metric) != first);
        let named_wall = self
            .also_judged
            .iter()
            .filter(|metric| self.names_wall && metric.name == WALL);

        first.into_iter().chain(further).chain(named_wall)
    }

    /// The first thing that a baseline keeps. The time of a duet means nothing apart from its partner's.
    pub fn baseline_metric(&self) -> &MetricInfo {
        match self.also_judged.first() {
            Some(former_primary) if self.design.has(Measure::Duets) => former_primary,
            _ => &self.primary,
        }
    }
}
