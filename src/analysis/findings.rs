//! What went wrong in a run, and the reasons to read a cell's figures with care.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};

use super::comparison::Comparison;
use super::results::CellResult;
use super::samples::Samples;
use super::statistics::{measured, median, percentile};
use crate::model::{CellId, Plan, RunState, Status, WALL, at_most, counted, format_change};

/// Below this, starting a process is a large part of the time.
const NEAR_FLOOR_SECONDS: f64 = 0.005;
const NOTABLE_GAP: f64 = 1.1;
const MOST_CAVEATS: usize = 12;

pub fn failures(run: &RunState) -> Vec<String> {
    let own = run
        .ending
        .iter()
        .filter_map(|ending| ending.message.clone());
    let of_host = run
        .host_check
        .iter()
        .flat_map(|check| check.problems.iter().cloned());
    let mut failures = Vec::from_iter(own.chain(of_host));
    for cell in run
        .included_cells()
        .filter(|cell| run.is_planned(*cell) && !run.is_probe(*cell))
    {
        if let (Status::Error, Some(reason)) = run.status_with_reason(cell) {
            failures.push(format!("{}: {reason}", run.plan.cell_name(cell)));
        }
        for check in run.cells[cell].checks.iter().filter(|check| !check.passed) {
            let name = run.plan.cell_name(cell);
            failures.push(format!(
                "{name} failed the check \"{}\": {}",
                check.name, check.detail
            ));
        }
    }
    failures
}

pub fn cell_warnings<'a>(
    samples: &Samples,
    cell: CellId,
    comparisons: impl Iterator<Item = &'a Comparison>,
) -> Vec<String> {
    let run = samples.run;
    let group = run.plan.group_of(cell);
    let progress = &run.groups[run.plan.cells[cell].group];
    let wall = run.cells[cell].series(WALL);
    let mut warnings = run.cells[cell].flags.clone();
    let Some((first, rest)) = wall.split_first() else {
        return warnings;
    };
    let caveats = IndexSet::<_>::from_iter(comparisons.flat_map(|found| &found.warnings))
        .into_iter()
        .cloned();
    warnings.extend(at_most(MOST_CAVEATS, caveats, |more| {
        format!("and {more} more warnings about its results")
    }));
    if let count @ 1.. = run.cells[cell].result_errors.len() {
        warnings.push(format!(
            "errors: its harness reported one for {}",
            counted(count, "result")
        ));
    }
    if run.plan.cells[cell].purged == Some(false) {
        warnings.push("not purged: its purge step runs only with --drop-os-cache".to_owned());
    }
    // The time of a whole harness says little, as that chooses its own number of iterations.
    let primary = group
        .judged_metrics()
        .next()
        .map_or("", |metric| &metric.name);
    warnings.extend(drift_that_matters(samples, cell));
    let is_slowest = rest.len() >= 2 && rest.iter().all(|later| later < first);
    // One slow run moves no median, but it does move the mean and the spread of an export.
    if group.warmup == 0 && is_slowest && median(rest).is_some_and(|usual| *first > 2.0 * usual) {
        warnings.push("slow first run: it took over twice the median; add a warm-up".to_owned());
    }
    if primary == WALL && median(wall).is_some_and(|usual| usual < NEAR_FLOOR_SECONDS) {
        warnings.push(
            "near the launcher's floor: under 5 ms, starting a process is much of the time"
                .to_owned(),
        );
    }
    if !progress.breaks.is_empty() {
        let rounds = Vec::from_iter(progress.breaks.iter().map(u32::to_string));
        warnings.push(format!(
            "resumed after a break that followed round {}",
            rounds.join(", ")
        ));
    }
    if progress.attempts_set_aside > 0 {
        let attempts = counted(progress.attempts_set_aside as usize, "attempt");
        warnings.push(format!("measured again: {attempts} set aside"));
    }
    warnings
}

pub fn gathered_warnings(plan: &Plan, cells: impl Iterator<Item = Rc<CellResult>>) -> Vec<String> {
    let mut concerned: IndexMap<String, Vec<CellId>> = IndexMap::new();
    for cell in cells {
        cell.warnings
            .iter()
            .for_each(|warning| concerned.entry(warning.clone()).or_default().push(cell.id));
    }
    let line = |(warning, cells): (String, Vec<CellId>)| match cells.as_slice() {
        [cell] if plan.groups.len() == 1 => format!("{}: {warning}", plan.cell_label(*cell)),
        [cell] => format!("{}: {warning}", plan.cell_name(*cell)),
        _ => format!("{}: {warning}", counted(cells.len(), "cell")),
    };
    concerned.into_iter().map(line).collect()
}

/// Pairing cancels a drift of both sides. What is left is a median that stands alone, or a ratio that changed sides.
fn drift_that_matters(samples: &Samples, cell: CellId) -> Option<String> {
    let run = samples.run;
    let subject = samples.whole_run(cell, run.plan.group_of(cell).judged_metrics().next()?);
    let stands_alone =
        samples.pairing(run.plan.cells[cell].group).planned == 1 || run.baseline.is_some();
    if stands_alone && let Some([early, late]) = drift(samples.series(cell, subject)) {
        return Some(format!(
            "drift: the median moved by {} from the first half to the second",
            format_change(late / early)
        ));
    }
    let reference = samples.reference_of(cell)?;
    let [own, theirs] = samples.sides(cell, reference, subject);
    let halves = drift(&Vec::from_iter(
        own.iter().zip(theirs).map(|(own, theirs)| own / theirs),
    ))?;
    let [early, late] = halves.map(format_change);
    let changed_sides =
        halves[0].min(halves[1]) < 1.0 / NOTABLE_GAP && halves[0].max(halves[1]) > NOTABLE_GAP;
    changed_sides.then(|| {
        let reference = run.plan.cell_label(reference);
        format!("drift: against {reference} it went from {early} in the first half to {late} in the second")
    })
}

/// The medians of both halves, if they differ by a tenth and their middle halves do not overlap.
fn drift(series: &[f64]) -> Option<[f64; 2]> {
    if series.len() < 10 {
        return None;
    }
    let quartiles = |half: &[f64]| {
        let mut values = measured(half);
        Some((
            percentile(&mut values, 25)?,
            median(half)?,
            percentile(&mut values, 75)?,
        ))
    };
    let (early, late) = series.split_at(series.len() / 2);
    let [early, late] = [quartiles(early)?, quartiles(late)?];
    let apart = early.2 < late.0 || late.2 < early.0;
    let change = late.1 / early.1;
    (apart && change.is_normal() && !(1.0 / NOTABLE_GAP..=NOTABLE_GAP).contains(&change))
        .then_some([early.1, late.1])
}
