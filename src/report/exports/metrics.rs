//! Metrics and cells under the names that hyperfine has for them.

use serde_json::Value;

use crate::analysis::{Analysis, CellResult, Measurement};
use crate::model::{
    CPU, Naming, Origin, PEAK_RSS, RunState, SYSTEM, Status, USER, WALL, value_text,
};

/// Each metric's name there, and here.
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

pub fn exported_name(metric: &str) -> &str {
    HYPERFINE_METRICS
        .iter()
        .find(|(_, own)| *own == metric)
        .map_or(metric, |(theirs, _)| theirs)
}

/// The metric of the tables.
pub fn first_shown(run: &RunState) -> &str {
    run.plan
        .suite
        .presentation
        .shown
        .first()
        .map_or(WALL, |shown| &shown.name)
}

/// A command that did not finish has no figures, so that no script ranks it.
pub fn figures(analysis: &Analysis, cell: &CellResult, metric: &str) -> Option<Measurement> {
    // The samples of release 1 have no sum of their own.
    let sum = || {
        cell.cpu_time(analysis.terms().alpha())
            .filter(|_| metric == CPU)
    };
    cell.measurement(metric)
        .cloned()
        .or_else(sum)
        .filter(|_| cell.status == Status::Completed)
}

pub fn naming(run: &RunState, cell: &CellResult) -> Naming {
    let plan = &run.plan;
    let (tool, own) = (plan.tool_of(cell.id), plan.cells[cell.id].naming.as_deref());
    if run.request.suite.origin != Origin::CommandLine {
        let is_ambiguous = plan.groups.len() > 1;
        let name = if is_ambiguous {
            plan.cell_name(cell.id)
        } else {
            plan.cell_label(cell.id)
        };
        let own = own.cloned().unwrap_or_default();
        return Naming {
            label: name.clone(),
            name,
            typed: own.typed.or(Some(cell.command.clone())),
            ..own
        };
    }
    own.cloned().unwrap_or_else(|| {
        let fill = |text: String, (name, value): (&String, &Value)| {
            text.replace(&format!("{{{name}}}"), &value_text(value))
        };
        let title = tool.title();
        let name = if cell.revision.is_some() {
            format!("{} ({title})", cell.benchmark_id)
        } else {
            title.to_owned()
        };
        let name = cell.parameters.iter().fold(name, fill);
        let typed = tool.label.as_ref().map(|_| cell.command.clone());
        Naming {
            label: name.clone(),
            name,
            typed,
            ..Naming::default()
        }
    })
}
