//! Metrics and cells under the names that hyperfine has for them.

use crate::analysis::{Analysis, CellResult, Measurement};
use crate::model::{CPU, Naming, Origin, PEAK_RSS, Plan, SYSTEM, Status, USER, WALL, value_text};

/// The name of each metric in hyperfine, and its name in benchgate.
pub const HYPERFINE_METRICS: [(&str, &str); 10] = [
    ("time_wall_clock", WALL),
    ("time_cpu", CPU),
    ("time_user", USER),
    ("time_system", SYSTEM),
    ("memory_peak_resident", PEAK_RSS),
    ("cpu_cycles", "cycles"),
    ("instructions", "instructions"),
    ("cache_references", "cache_references"),
    ("cache_misses", "cache_misses"),
    ("branch_misses", "branch_misses"),
];

/// Hyperfine's name for the metric, or its own if hyperfine has none.
pub fn exported_name(metric: &str) -> &str {
    match HYPERFINE_METRICS.iter().find(|(_, own)| *own == metric) {
        Some((theirs, _)) => theirs,
        None => metric,
    }
}

/// The metric of the tables.
pub fn first_shown(plan: &Plan) -> &str {
    match plan.suite.presentation.shown.first() {
        Some(shown) => &shown.name,
        None => WALL,
    }
}

/// A command that did not finish has no figures, so that no script ranks it.
pub fn figures(analysis: &Analysis, cell: &CellResult, metric: &str) -> Option<Measurement> {
    if cell.status != Status::Completed {
        return None;
    }
    if let Some(measurement) = cell.measurement(metric) {
        return Some(measurement.clone());
    }

    // The samples of release 1 have no sum of user and system time.
    if metric == CPU {
        return cell.cpu_time(analysis.terms().alpha());
    }
    None
}

/// What an export calls the cell. `origin` is that of the run's suite.
pub fn naming(plan: &Plan, origin: &Origin, cell: &CellResult) -> Naming {
    let planned = plan.cells[cell.id].naming.as_deref().cloned();
    if *origin != Origin::CommandLine {
        return naming_in_suite(plan, cell, planned.unwrap_or_default());
    }
    planned.unwrap_or_else(|| naming_by_tool(plan, cell))
}

/// A suite may have the same tool in several groups, and then it takes a cell's whole name to tell them apart.
fn naming_in_suite(plan: &Plan, cell: &CellResult, planned: Naming) -> Naming {
    let name = if plan.groups.len() > 1 {
        plan.cell_name(cell.id)
    } else {
        plan.cell_label(cell.id)
    };
    let typed = planned.typed.unwrap_or_else(|| cell.command.clone());
    Naming {
        label: name.clone(),
        name,
        typed: Some(typed),
        environment: planned.environment,
    }
}

/// A typed command that the plan has not named goes by its tool, with the parameters filled in.
fn naming_by_tool(plan: &Plan, cell: &CellResult) -> Naming {
    let tool = plan.tool_of(cell.id);
    let title = tool.title();
    let mut name = if cell.revision.is_some() {
        format!("{} ({title})", cell.benchmark_id)
    } else {
        title.to_owned()
    };
    for (parameter, value) in &cell.parameters {
        name = name.replace(&format!("{{{parameter}}}"), &value_text(value));
    }

    let typed = if tool.label.is_some() {
        Some(cell.command.clone())
    } else {
        None
    };
    Naming {
        label: name.clone(),
        name,
        typed,
        ..Naming::default()
    }
}
