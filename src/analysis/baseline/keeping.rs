//! What a run leaves as a baseline for later ones.

use std::collections::BTreeSet;

use super::figures::{first_subject, unpaired_subjects, unread_unit};
use super::files::named_files;
use crate::analysis::comparison::Comparison;
use crate::analysis::reason::Reason;
use crate::analysis::samples::Samples;
use crate::analysis::subject::Subject;
use crate::analysis::tail::SlowEnd;
use crate::model::{
    Baseline, BaselineCell, BaselineFigure, BaselineReference, CellId, Estimate, Omissions,
    PlannedTool, RunState, Status, is_interpreter,
};

/// Only the cells that can back a claim are in it.
pub fn as_baseline(samples: &Samples, name: &str) -> Baseline {
    let run = samples.run;
    let mut cells = Vec::new();
    for cell in run.included_cells() {
        // The groups of a search repeat the keys of its ends.
        if run.plan.design_of(cell).purpose.is_added_by_search() {
            continue;
        }
        if let Ok(mut kept) = with_first_figure(samples, cell) {
            kept.others = other_figures(samples, cell);
            cells.push(kept);
        }
    }

    Baseline {
        name: name.to_owned(),
        measured: Some(run.started_at.clone()),
        host: Some(run.environment.description()),
        vars: run.plan.vars.clone(),
        cells,
        commit: run.plan.main_commit().map(str::to_owned),
    }
}

/// The cell as a baseline keeps it, with its first metric alone.
pub(super) fn with_first_figure(samples: &Samples, cell: CellId) -> Result<BaselineCell, Reason> {
    let run = samples.run;
    samples.check_cell(cell)?;
    if run.status(cell) != Status::Completed {
        return Err(Reason::NoResultYet);
    }

    let subject = first_subject(samples, cell);
    let median = samples
        .median(cell, subject, samples.alpha())
        .ok_or(Reason::NoResultYet)?;
    let key = run.plan.key(cell);
    let planned = &run.plan.cells[cell];

    let slow_end = SlowEnd::of(samples.series(cell, subject), subject.metric.better);
    Ok(BaselineCell {
        stage: key.stage,
        benchmark_id: key.benchmark_id,
        tool: key.tool,
        target: key.target,
        parameters: Some(key.parameters),
        command: Some(planned.template.clone()),
        method: Some(planned.method.clone()),
        tool_version: run.plan.tool_of(cell).version.clone(),
        median: median.value,
        unit: subject.metric.unit.clone(),
        reference: yardstick_of(samples, cell, subject),
        rounds: Some(run.cells[cell].rounds()),
        interval: median.interval,
        programs: telling_hashes(run, cell),
        metric: Some(subject.metric.name.clone()),
        others: Vec::new(),
        files: named_files(run, cell),
        omissions: count_of_skips(run, cell),
        typed: None,
        better: Some(subject.metric.better),
        slow_end: slow_end.map(|end| end.mark),
        slow_share: slow_end.and_then(|end| end.slow_share),
        failed_with: Some(codes_of_failures(run, cell)),
        conduct: run.conduct(cell).filter(|_| run.settings.must_earn_pass),
    })
}

fn count_of_skips(run: &RunState, cell: CellId) -> Option<Omissions> {
    let is_known = run.settings.must_earn_pass && run.plan.group_of(cell).harness.is_some();
    is_known.then(|| Omissions {
        unnamed_skips: run.cells[cell].omissions.unnamed_skips,
        ..Omissions::default()
    })
}

/// The exit codes of the cell's runs that were kept only because every code is accepted.
pub(super) fn codes_of_failures(run: &RunState, cell: CellId) -> BTreeSet<i32> {
    let listed = &run.plan.cells[cell].listed_codes;
    let codes = run.cells[cell].exit_codes.iter().map(|(_, code)| *code);
    codes.filter(|code| !listed.contains(code)).collect()
}

/// The tool by which a later run can cancel drift. A reference names itself, without a ratio.
fn yardstick_of(samples: &Samples, cell: CellId, subject: Subject) -> Option<BaselineReference> {
    let plan = &samples.run.plan;
    // Under `compare_by` the reference is the tool under test itself, and would cancel its own slowdown.
    if plan.group_of(cell).compare_by.is_some() {
        return None;
    }

    let (reference, ratio) = match Comparison::of(samples, cell, subject, samples.alpha()) {
        Some(comparison) => (comparison.reference_cell, Some(finite_ratio(&comparison)?)),
        None if samples.pairing_of(cell).healthy > 1 => (cell, None),
        None => return None,
    };
    let tool = plan.tool_of(reference);
    Some(BaselineReference {
        tool: tool.id.clone(),
        version: version_of(tool),
        ratio,
    })
}

fn other_figures(samples: &Samples, cell: CellId) -> Vec<BaselineFigure> {
    let first = first_subject(samples, cell).metric;
    unpaired_subjects(samples, cell)
        .into_iter()
        .filter(|subject| subject.result.is_some() || subject.metric.name != first.name)
        .filter_map(|subject| figure_of(samples, cell, subject))
        .collect()
}

fn figure_of(samples: &Samples, cell: CellId, subject: Subject) -> Option<BaselineFigure> {
    samples.check_result(cell, subject).ok()?;
    let median = samples.median(cell, subject, samples.alpha())?;
    let comparison = Comparison::of(samples, cell, subject, samples.alpha());

    let group = &samples.run.groups[samples.run.plan.cells[cell].group];
    let name = samples.result_name(cell, subject);
    let slow_end = SlowEnd::of(samples.series(cell, subject), subject.metric.better);
    Some(BaselineFigure {
        unread_unit: unread_unit(samples, cell, subject).cloned(),
        full_name: name.and_then(|name| group.full_names.get(name)).cloned(),
        metric: subject.metric.name.clone(),
        result: name.map(str::to_owned),
        better: Some(subject.metric.better),
        unit: subject.metric.unit.clone(),
        median: median.value,
        interval: median.interval,
        ratio: comparison.as_ref().and_then(finite_ratio),
        slow_end: slow_end.map(|end| end.mark),
        slow_share: slow_end.and_then(|end| end.slow_share),
    })
}

/// JSON could not hold a ratio to zero.
fn finite_ratio(comparison: &Comparison) -> Option<Estimate> {
    let ratio = comparison.ratio?;
    let greatest = ratio.interval.map_or(ratio.value, |(_, high)| high);
    greatest.is_finite().then_some(ratio)
}

fn version_of(tool: &PlannedTool) -> Option<String> {
    tool.version.as_ref().or(tool.sha256.as_ref()).cloned()
}

/// The hashes of a cell's programs, unless its work is in a script or a server that they do not cover.
fn telling_hashes(run: &RunState, cell: CellId) -> BTreeSet<String> {
    let planned = &run.plan.cells[cell];
    let measured = &run.cells[cell];

    let first_word = planned.command.split(' ').next();
    let mut names = measured
        .programs
        .keys()
        .map(String::as_str)
        .chain(first_word);
    if planned.has_service || names.any(is_interpreter) {
        return BTreeSet::new();
    }

    let of_tool = &run.plan.tool_of(cell).sha256;
    measured
        .programs
        .values()
        .chain(&measured.program)
        .chain(of_tool)
        .cloned()
        .collect()
}

/// Whether a cell is known to run what it ran in the baseline. A version alone does not show that.
pub fn is_unchanged(run: &RunState, cell: CellId, old: &BaselineCell) -> bool {
    let old_version = old
        .reference
        .as_ref()
        .and_then(|reference| reference.version.clone());
    if old_version.is_none() || old.programs.is_empty() {
        return false;
    }
    old_version == version_of(run.plan.tool_of(cell)) && old.programs == telling_hashes(run, cell)
}
