//! The named results of one cell: their figures, their verdicts with what moved first, and those that one side lacks.

use serde::{Deserialize, Serialize};

use super::comparison::{Comparison, Verdict};
use super::measurement::Measurement;
use super::samples::{Samples, Subject};
use crate::model::{CellId, NamedResult, ResultId};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct NamedResults {
    pub measurements: Vec<Measurement>,
    /// The labels of those that the reference lacks.
    pub added: Vec<String>,
    /// The labels of those that only the reference has.
    pub removed: Vec<String>,
    #[serde(skip)]
    pub comparisons: Vec<Comparison>,
}

/// The worse, then the better, each from the largest change down; then those without a verdict.
fn sort(comparisons: &mut [Comparison]) {
    let order = [
        Verdict::Slower,
        Verdict::Faster,
        Verdict::Withheld,
        Verdict::Inconclusive,
        Verdict::Equivalent,
    ];
    let place = |found: &Comparison| order.iter().position(|verdict| *verdict == found.verdict);
    let size = |found: &Comparison| found.ratio.map_or(0.0, |ratio| ratio.ln().abs());
    comparisons.sort_by(|left, right| {
        place(left)
            .cmp(&place(right))
            .then(size(right).total_cmp(&size(left)))
    });
}

impl NamedResults {
    pub(super) fn of(
        samples: &Samples,
        cell: CellId,
        complete: impl Fn(Comparison) -> Comparison,
    ) -> Self {
        let run = samples.run;
        let alpha = run.settings.alpha();
        let measurement = |(id, result): (ResultId, &NamedResult)| {
            let series = run.cells[cell].result(id)?.values.clone();
            Some(Measurement {
                result: Some(result.name.clone()),
                ..Measurement::of(result.metric.clone(), series, alpha)?
            })
        };
        let mut found = Self {
            measurements: run.results_of(cell).filter_map(measurement).collect(),
            ..Self::default()
        };
        // A side that has not run, or has failed, lacks nothing.
        let has_run = |side: &CellId| run.cells[*side].rounds() > 0;
        let Some(reference) = samples
            .reference_of(cell)
            .filter(|reference| has_run(reference) && has_run(&cell))
        else {
            return found;
        };
        for (id, result) in run.results_of(cell) {
            let subject = Subject {
                metric: &result.metric,
                result: Some(id),
            };
            match Comparison::of(samples, cell, subject, alpha) {
                Some(comparison) => found.comparisons.push(complete(comparison)),
                None if samples.has(cell, subject) => found.added.push(result.label()),
                None if samples.has(reference, subject) => found.removed.push(result.label()),
                None => {}
            }
        }
        sort(&mut found.comparisons);
        found
    }
}
