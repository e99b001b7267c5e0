//! Reasons why a verdict may not be about the tools. Each stands beside its verdict wherever that is shown.

use super::comparison::Verdict;
use super::plan::{CellId, PEAK_RSS, Plan};
use super::state::RunState;
use super::statistics::median;

#[derive(Clone, Debug, PartialEq)]
pub enum Caveat {
    /// The keys of the suite in which the cell and its reference differ.
    UnlikeConditions(Vec<String>),
    NoOutput {
        silent: CellId,
        other: CellId,
    },
    MemoryFloor(CellId),
    /// The values are too coarse to show a difference of the margin's size.
    Rounding,
}

impl Caveat {
    pub fn words(&self, plan: &Plan) -> String {
        match self {
            Self::UnlikeConditions(keys) => {
                format!(
                    "unlike sides: their untimed steps or settings differ ({}), and the gap may be due to that",
                    keys.join(", ")
                )
            }
            Self::NoOutput { silent, other } => {
                let [silent, other] = [silent, other].map(|cell| plan.cell_label(*cell));
                format!("no output: {silent} wrote none, and may have done no work, where {other} wrote some")
            }
            Self::MemoryFloor(cell) => {
                format!("at the launcher's floor: the true {PEAK_RSS} of {} may be far lower", plan.cell_label(*cell))
            }
            Self::Rounding => {
                "rounded: the metric has too few digits to show a difference of the margin's size".to_owned()
            }
        }
    }
}

/// Whether every value is a multiple of some power of ten that is more than `margin` of the first.
fn is_coarse<'a>(mut values: impl Iterator<Item = &'a f64> + Clone, margin: f64) -> bool {
    let Some(first) = values.clone().next().filter(|first| **first > 0.0) else { return false };
    let step = 10_f64.powf((first * margin).log10().floor() + 1.0);
    values.all(|value| (value / step - (value / step).round()).abs() < 1e-9)
}

impl RunState {
    pub fn is_at_memory_floor(&self, cell: CellId) -> bool {
        let is_below =
            |floor: u64| median(self.cells[cell].series(PEAK_RSS)).is_some_and(|usual| usual <= floor as f64);
        self.cells[cell].memory_floor.is_some_and(is_below)
    }

    fn lacks_output(&self, cell: CellId) -> bool {
        self.cells[cell].has_run_without_output || self.row_count(cell) == Some(0.0)
    }

    /// The caveats of a cell's comparison with its reference.
    pub fn caveats(&self, cell: CellId) -> Vec<Caveat> {
        let Some(reference) = self.reference_of(cell) else { return Vec::new() };
        let [own, theirs] = [cell, reference].map(|side| &self.plan.cells[side].conditions);
        let keys = std::collections::BTreeSet::from_iter(own.keys().chain(theirs.keys()));
        let unlike = Vec::from_iter(keys.into_iter().filter(|key| own.get(*key) != theirs.get(*key)).cloned());
        let mut caveats = Vec::from_iter((!unlike.is_empty()).then_some(Caveat::UnlikeConditions(unlike)));
        for (side, other) in [(cell, reference), (reference, cell)] {
            let is_silent = self.lacks_output(side) && self.cells[other].has_output && !self.lacks_output(other);
            caveats.extend(is_silent.then_some(Caveat::NoOutput { silent: side, other }));
            caveats.extend(self.is_at_memory_floor(side).then_some(Caveat::MemoryFloor(side)));
        }
        let metric = &self.plan.group_of(cell).primary.name;
        let values = self.cells[cell].series(metric).iter().chain(self.cells[reference].series(metric));
        if is_coarse(values, self.settings.margin)
            && self.comparison(cell).is_some_and(|comparison| comparison.verdict == Verdict::Equivalent)
        {
            caveats.push(Caveat::Rounding);
        }
        caveats
    }

    /// A verdict in a few words, marked if it has a caveat.
    pub fn marked(&self, cell: CellId, verdict: String) -> String {
        if self.caveats(cell).is_empty() { verdict } else { format!("! {verdict}") }
    }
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
