//! The names of the metrics that a case has.

use std::fmt;

use indexmap::IndexSet;
use strum::IntoEnumIterator;

use crate::meters;
use crate::model::{Gauge, Metric, ROWS, Run, STANDARD_METRICS, USAGE_METRICS, nearest};

/// The names that a case's own metric may not take, because its runs give them already.
pub fn reserved_names(runs: &[Run]) -> Vec<String> {
    let mut names: Vec<String> = STANDARD_METRICS.map(|(name, _)| name.to_owned()).into();
    for run in runs {
        for metric in meters::metrics_of(&run.settings) {
            names.push(metric.name);
        }
    }
    if runs.iter().any(|run| run.settings.counts_rows()) {
        names.push(ROWS.to_owned());
    }
    names
}

/// The names of the numbers that a case's runs can give.
pub fn known_metrics(runs: &[Run], metrics: &[Metric]) -> Vec<String> {
    let mut names = reserved_names(runs);
    for metric in metrics {
        if !metric.text {
            names.push(metric.info.name.clone());
        }
    }

    // A metric of the case's own hides one of these that has its name.
    let of_usage = USAGE_METRICS.into_iter().map(|(name, _)| name);
    for name in of_usage.chain(Gauge::iter().map(Gauge::name)) {
        if metrics.iter().all(|metric| metric.info.name != name) {
            names.push(name.to_owned());
        }
    }
    names
}

/// A name that is none of the metrics that can be had.
#[derive(Debug, thiserror::Error)]
pub struct UnknownMetric {
    name: String,
    known: Vec<String>,
}

/// The error for a name that is not among `known`, in which a name may come twice.
pub fn unknown_metric<'a>(
    name: &str,
    known: impl IntoIterator<Item = &'a String>,
) -> UnknownMetric {
    let distinct: IndexSet<&String> = known.into_iter().collect();
    UnknownMetric {
        name: name.to_owned(),
        known: distinct.into_iter().cloned().collect(),
    }
}

impl fmt::Display for UnknownMetric {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let known: Vec<&str> = self.known.iter().map(String::as_str).collect();
        write!(formatter, "unknown metric `{}`.", self.name)?;
        if let Some(nearest) = nearest(&self.name, &known) {
            write!(formatter, " Did you mean `{nearest}`?")?;
        }
        write!(formatter, " The metrics are {}.", known.join(", "))
    }
}
