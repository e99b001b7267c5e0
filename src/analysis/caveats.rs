//! Reasons why a verdict may not be about the tools. Each stands beside its verdict wherever that is shown.

use std::collections::BTreeSet;

use super::comparison::{Comparison, Verdict};
use super::samples::Samples;
use crate::model::{CellId, PEAK_RSS};

/// Whether every value is a multiple of some power of ten that is more than `margin` of the first.
fn is_coarse<'a>(mut values: impl Iterator<Item = &'a f64> + Clone, margin: f64) -> bool {
    let Some(first) = values.clone().next().filter(|first| **first > 0.0) else { return false };
    let step = 10_f64.powf((first * margin).log10().floor() + 1.0);
    values.all(|value| (value / step - (value / step).round()).abs() < 1e-9)
}

pub fn of(samples: &Samples, comparison: &Comparison) -> Vec<String> {
    let run = samples.run;
    let sides = [comparison.cell, comparison.reference_cell];
    let mut caveats = Vec::new();
    let [own, theirs] = sides.map(|side| &run.plan.cells[side].conditions);
    let unlike = own.keys().chain(theirs.keys()).filter(|key| own.get(*key) != theirs.get(*key));
    let unlike = Vec::from_iter(BTreeSet::from_iter(unlike.cloned())).join(", ");
    if !unlike.is_empty() {
        caveats.push(format!(
            "unlike sides: their untimed steps or settings differ ({unlike}), and the gap may be due to that"
        ));
    }
    let lacks_output = |cell: CellId| run.cells[cell].has_run_without_output || samples.row_count(cell) == Some(0.0);
    for [side, other] in [sides, [sides[1], sides[0]]] {
        if lacks_output(side) && run.cells[other].has_output && !lacks_output(other) {
            let [silent, other] = [side, other].map(|cell| run.plan.cell_label(cell));
            caveats
                .push(format!("no output: {silent} wrote none, and may have done no work, where {other} wrote some"));
        }
        if samples.is_at_memory_floor(side) {
            let label = run.plan.cell_label(side);
            caveats.push(format!("at the launcher's floor: the true {PEAK_RSS} of {label} may be far lower"));
        }
    }
    let values = sides.iter().flat_map(|side| run.cells[*side].series(&comparison.metric));
    if comparison.verdict == Verdict::Equivalent && is_coarse(values, comparison.margin) {
        caveats.push("rounded: the metric has too few digits to show a difference of the margin's size".to_owned());
    }
    caveats
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_coarse_when_their_last_digit_is_worth_more_than_the_margin() {
        let cases: [(&[f64], bool); 7] = [
            (&[5.0, 5.0], true),
            (&[0.12, 0.13], true),
            (&[1200.0, 1200.0], true),
            (&[0.123, 0.123], false),
            (&[5.0, 5.01], false),
            (&[1_234_567.0], false),
            (&[], false),
        ];
        for (values, expected) in cases {
            assert_eq!(is_coarse(values.iter(), 0.02), expected, "{values:?}");
        }
    }
}
