//! The figures of one cell that a baseline keeps: one for each judged metric, and for each named result.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use super::comparison::Comparison;
use super::samples::{Samples, Subject};
use crate::model::{
    BaselineCell, BaselineFigure, CellId, Estimate, MetricInfo, NamedResult, quotient,
};

#[derive(Clone, Debug, PartialEq)]
pub struct FigureChange {
    pub label: String,
    pub unit: String,
    pub before: f64,
    pub after: f64,
}

impl FigureChange {
    pub fn quotient(&self) -> f64 {
        quotient(self.after, self.before)
    }
}

/// The figures of a baseline's cell, by result and metric.
pub struct Figures<'a>(HashMap<(Option<&'a str>, &'a str), Cow<'a, BaselineFigure>>);

impl<'a> Figures<'a> {
    /// An older file does not name its metric. It is taken to be `first`, unless the units differ.
    pub fn of(cell: &'a BaselineCell, first: &'a MetricInfo) -> Self {
        let may_be_first = cell.unit.is_empty() || cell.unit == first.unit;
        let metric = cell
            .metric
            .as_deref()
            .or(may_be_first.then_some(first.name.as_str()))
            .unwrap_or_default();
        let main = BaselineFigure {
            unit: cell.unit.clone(),
            median: cell.median,
            interval: cell.interval,
            ratio: cell
                .reference
                .as_ref()
                .and_then(|reference| reference.ratio),
            ..BaselineFigure::default()
        };
        let others = cell.others.iter().map(|it| {
            (
                (it.result.as_deref(), it.metric.as_str()),
                Cow::Borrowed(it),
            )
        });
        Self(others.chain([((None, metric), Cow::Owned(main))]).collect())
    }

    /// One in another unit is of something else.
    pub fn get(&self, result: Option<&'a str>, metric: &'a MetricInfo) -> Option<&BaselineFigure> {
        let figure = self
            .0
            .get(&(result, metric.name.as_str()))
            .map(AsRef::as_ref);
        figure.filter(|figure| figure.unit.is_empty() || figure.unit == metric.unit)
    }

    /// The name and the metric of each named result.
    pub fn results(&self) -> BTreeSet<(&'a str, &'a str)> {
        self.0
            .keys()
            .filter_map(|(result, metric)| Some(((*result)?, *metric)))
            .collect()
    }
}

pub fn lack_of(metric: &MetricInfo) -> String {
    let unit = if metric.unit.is_empty() {
        String::new()
    } else {
        format!(" in {}", metric.unit)
    };
    format!("the baseline has no {}{unit}", metric.name)
}

pub fn first_subject<'a>(samples: &Samples<'a>, cell: CellId) -> Subject<'a> {
    samples.whole_run(cell, samples.run.plan.group_of(cell).baseline_metric())
}

/// What is set against a baseline: the judged metrics of the ordinary runs, and the results that the cell has.
pub fn unpaired_subjects<'a>(samples: &Samples<'a>, cell: CellId) -> Vec<Subject<'a>> {
    let metrics = samples
        .run
        .plan
        .group_of(cell)
        .unpaired_metrics()
        .map(|metric| samples.whole_run(cell, metric));
    let results = samples
        .results(cell)
        .filter(|it| samples.has(cell, *it) || samples.has_error(cell, *it));
    metrics.chain(results).collect()
}

/// JSON could not hold a ratio to zero.
pub fn finite_ratio(comparison: Comparison) -> Option<Estimate> {
    comparison.estimate().filter(|ratio| {
        ratio
            .interval
            .map_or(ratio.value, |(_, high)| high)
            .is_finite()
    })
}

pub fn figure(samples: &Samples, cell: CellId, subject: Subject) -> Option<BaselineFigure> {
    let alpha = samples.run.settings.alpha();
    let median = samples
        .median(cell, subject, alpha)
        .filter(|_| samples.flaw_of(cell, subject).is_none())?;
    Some(BaselineFigure {
        metric: subject.metric.name.clone(),
        result: subject
            .result
            .map(|id| samples.run.result(cell, id).name.clone()),
        unit: subject.metric.unit.clone(),
        median: median.value,
        interval: median.interval,
        ratio: Comparison::of(samples, cell, subject, alpha).and_then(finite_ratio),
    })
}

pub fn other_changes(samples: &Samples, cell: CellId, old: &Figures) -> Vec<FigureChange> {
    let first = first_subject(samples, cell).metric;
    let change = |subject: Subject| {
        let result = subject.result.map(|id| samples.run.result(cell, id));
        let before = old
            .get(result.map(|result| result.name.as_str()), subject.metric)?
            .median;
        let after = samples
            .typical(cell, subject)
            .filter(|_| samples.flaw_of(cell, subject).is_none())?;
        let label = result.map_or(subject.metric.name.clone(), NamedResult::label);
        Some((
            result.is_some(),
            FigureChange {
                label,
                unit: subject.metric.unit.clone(),
                before,
                after,
            },
        ))
    };
    let subjects = unpaired_subjects(samples, cell)
        .into_iter()
        .filter(|it| it.result.is_some() || it.metric != first);
    let mut changes = Vec::from_iter(subjects.filter_map(change));
    let size = |(is_result, change): &(bool, FigureChange)| {
        if *is_result {
            change.quotient().ln().abs()
        } else {
            f64::INFINITY
        }
    };
    changes.sort_by(|left, right| size(right).total_cmp(&size(left)));
    changes.into_iter().map(|(_, change)| change).collect()
}
