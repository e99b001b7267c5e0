//! Finds the reasons to read a cell's own figures with care, whatever it is compared with.

use super::samples::Samples;
use super::statistics::{measured, median, percentile};
use super::warning::Warning;
use crate::model::{CellId, WALL};

/// Below this, starting a process is a large part of the time.
const NEAR_FLOOR_SECONDS: f64 = 0.005;

/// A smaller change between the halves of the rounds is not called drift.
const NOTABLE_GAP: f64 = 1.1;

const FEWEST_ROUNDS_FOR_DRIFT: usize = 10;

/// A cell without rounds has none.
pub fn of_cell(samples: &Samples, cell: CellId) -> Vec<Warning> {
    let run = samples.run;
    let group = run.plan.group_of(cell);
    let progress = &run.groups[run.plan.cells[cell].group];
    let wall = run.cells[cell].series(WALL);

    let mut warnings = Vec::new();
    if wall.is_empty() {
        return warnings;
    }

    if let Some(obstacle) = run.cells[cell]
        .proof
        .as_ref()
        .and_then(|proof| proof.obstacle)
    {
        warnings.push(Warning::NotTraced(obstacle));
    }

    let traced_run = run.cells[cell].traced_run.as_ref();
    if run.plan.cells[cell].is_watched
        && let Some(obstacle) = traced_run.and_then(|traced| traced.obstacle)
    {
        warnings.push(Warning::ShellNotTraced(obstacle));
    }
    if let Some(file) = progress.changed_files.first() {
        warnings.push(Warning::StaleRounds { file: file.clone() });
    }

    let result_errors = run.cells[cell].result_errors.len();
    if result_errors > 0 {
        warnings.push(Warning::ResultErrors {
            count: result_errors,
        });
    }
    if run.plan.cells[cell].purged == Some(false) {
        warnings.push(Warning::NotPurged);
    }
    warnings.extend(drift_that_matters(samples, cell));

    // One slow run moves no median, but it does move the mean and the spread of an export.
    if group.warmup == 0 && has_slow_first_run(wall) {
        warnings.push(Warning::SlowFirstRun);
    }

    // The time of a whole harness says little, as that chooses its own number of iterations.
    let is_judged_by_wall = group
        .judged_metrics()
        .next()
        .is_some_and(|first| first.name == WALL);
    if is_judged_by_wall && median(wall).is_some_and(|usual| usual < NEAR_FLOOR_SECONDS) {
        warnings.push(Warning::NearTimeFloor);
    }

    if !progress.breaks.is_empty() {
        warnings.push(Warning::Resumed {
            breaks: progress.breaks.clone(),
        });
    }
    if progress.attempts_set_aside > 0 {
        warnings.push(Warning::MeasuredAgain {
            attempts_set_aside: progress.attempts_set_aside,
        });
    }
    warnings
}

fn has_slow_first_run(wall: &[f64]) -> bool {
    let Some((first, rest)) = wall.split_first() else {
        return false;
    };
    let is_slowest = rest.len() >= 2 && rest.iter().all(|later| later < first);
    is_slowest && median(rest).is_some_and(|usual| *first > 2.0 * usual)
}

/// Pairing cancels a drift of both sides. What is left is a median that stands alone, or a ratio that changed sides.
fn drift_that_matters(samples: &Samples, cell: CellId) -> Option<Warning> {
    let subject = samples.judged_metrics(cell).next()?;

    let stands_alone = samples.pairing_of(cell).is_alone() || samples.run.baseline.is_some();
    if stands_alone
        && let Some(Drift { early, late }) = Drift::in_series(samples.series(cell, subject))
    {
        return Some(Warning::Drift {
            change: late / early,
        });
    }

    let reference = samples.reference_of(cell)?;
    let pairs = samples.sides(cell, reference, subject).pairs();
    let ratios: Vec<f64> = pairs.map(|(own, theirs)| own / theirs).collect();
    let Drift { early, late } = Drift::in_series(&ratios)?;

    let has_changed_sides = early.min(late) < 1.0 / NOTABLE_GAP && early.max(late) > NOTABLE_GAP;
    has_changed_sides.then_some(Warning::RatioDrift {
        reference,
        early,
        late,
    })
}

/// The medians of the two halves of a series that has moved.
struct Drift {
    early: f64,
    late: f64,
}

impl Drift {
    /// There is one if the medians differ by a tenth, and the middle halves of the two halves do not overlap.
    fn in_series(series: &[f64]) -> Option<Self> {
        if series.len() < FEWEST_ROUNDS_FOR_DRIFT {
            return None;
        }
        let (early, late) = series.split_at(series.len() / 2);
        let early = Quartiles::of(early)?;
        let late = Quartiles::of(late)?;

        let are_apart = early.upper < late.lower || late.upper < early.lower;
        let change = late.median / early.median;
        let is_notable = change.is_normal() && !(1.0 / NOTABLE_GAP..=NOTABLE_GAP).contains(&change);
        (are_apart && is_notable).then_some(Self {
            early: early.median,
            late: late.median,
        })
    }
}

struct Quartiles {
    lower: f64,
    median: f64,
    upper: f64,
}

impl Quartiles {
    fn of(series: &[f64]) -> Option<Self> {
        let mut values = measured(series);
        Some(Self {
            lower: percentile(&mut values, 25)?,
            median: median(series)?,
            upper: percentile(&mut values, 75)?,
        })
    }
}
