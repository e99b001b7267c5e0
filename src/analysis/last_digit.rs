//! A harness rounds what it prints, so figures that are one last digit apart may be as good as equal.

use super::samples::Samples;
use super::subject::Subject;
use crate::model::CellId;

/// Leaves room for the error of a subtraction and of a change of unit.
const SLACK: f64 = 1.001;

/// Whether a gap in a named result is no more than its last printed digit is worth.
pub fn is_one_last_digit(samples: &Samples, cell: CellId, subject: Subject, gap: f64) -> bool {
    let group = &samples.run.groups[samples.run.plan.cells[cell].group];
    let last_digit = subject.result.and_then(|id| group.last_digits.get(&id));
    last_digit.is_some_and(|digit| gap != 0.0 && gap.abs() <= digit * SLACK)
}
