//! The named results of one cell: their figures, their verdicts with what moved first, and those that one side lacks.

use serde::Serialize;

use super::comparison::Comparison;
use super::measurement::Measurement;
use super::reason::Reason;
use super::samples::Samples;
use super::subject::Subject;
use super::verdict::Verdict;
use crate::model::CellId;

/// What the harness of one cell has printed, and how that stands against the reference's.
#[derive(Default, Serialize)]
pub struct NamedResults {
    pub measurements: Vec<Measurement>,
    /// The labels of those that the reference lacks.
    pub added: Vec<String>,
    /// The labels of those that only the reference has.
    pub removed: Vec<String>,
    /// The worse, then the better, each from the largest change down; then those without a verdict.
    #[serde(skip)]
    pub comparisons: Vec<Comparison>,
}

impl NamedResults {
    /// Its comparisons have no warnings yet.
    pub(super) fn of(samples: &Samples, cell: CellId) -> Self {
        let run = samples.run;
        let mut results = Self {
            measurements: measurements_of(samples, cell),
            ..Self::default()
        };

        let Some(reference) = samples.reference_of(cell) else {
            return results;
        };
        // A side that has not run, or has failed, lacks nothing.
        if run.cells[cell].rounds() == 0 || run.cells[reference].rounds() == 0 {
            return results;
        }

        for (id, result) in run.results_of(cell) {
            let subject = Subject {
                metric: &result.metric,
                result: Some(id),
            };
            if let Some(comparison) = Comparison::of(samples, cell, subject, samples.alpha()) {
                results.comparisons.push(allowing_for_rounding(comparison));
            } else if samples.has(cell, subject) {
                results.added.push(result.label());
            } else if samples.has(reference, subject) {
                results.removed.push(result.label());
            }
        }

        results.comparisons.sort_by(|left, right| {
            let by_verdict = place_of(left.verdict).cmp(&place_of(right.verdict));
            by_verdict.then(size_of_change(right).total_cmp(&size_of_change(left)))
        });
        results
    }
}

/// Where rounding may have made the whole gap, the interval that is shown reaches to no change.
fn allowing_for_rounding(mut comparison: Comparison) -> Comparison {
    if comparison.reason == Some(Reason::OneLastDigit)
        && let Some(ratio) = &mut comparison.ratio
    {
        ratio.interval = ratio
            .interval
            .map(|(low, high)| (low.min(1.0), high.max(1.0)));
    }
    comparison
}

fn measurements_of(samples: &Samples, cell: CellId) -> Vec<Measurement> {
    let mut measurements = Vec::new();
    for (id, result) in samples.run.results_of(cell) {
        let Some(series) = samples.run.cells[cell].result(id) else {
            continue;
        };
        if let Some(mut measurement) = Measurement::of(
            result.metric.clone(),
            series.values.clone(),
            samples.alpha(),
        ) {
            measurement.result = Some(result.name.clone());
            let spacing = samples.run.spacing_of(cell);
            measurements.push(measurement.counting_layouts(spacing, samples.alpha()));
        }
    }
    measurements
}

fn place_of(verdict: Verdict) -> u8 {
    match verdict {
        Verdict::Slower => 0,
        Verdict::Faster => 1,
        Verdict::Withheld => 2,
        Verdict::Inconclusive => 3,
        Verdict::Equivalent => 4,
    }
}

fn size_of_change(comparison: &Comparison) -> f64 {
    comparison.ratio.map_or(0.0, |ratio| ratio.value.ln().abs())
}
