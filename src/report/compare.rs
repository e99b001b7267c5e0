//! Runs side by side, each against the same baseline.

use indexmap::{IndexMap, IndexSet};

use super::sections::ratio_change;
use crate::model::baseline::Baseline;
use crate::model::findings::{Exit, Tone};
use crate::model::plan::{CellId, params_text};
use crate::model::state::RunState;
use crate::model::text::{counted, pad, pad_left, printable, width};
use crate::model::units::{format_change, format_value};

pub struct SideBySide {
    pub text: String,
    /// `Refused` when no cell compares.
    pub exit: Exit,
}

/// What makes cells of two runs the same cell: stage, case, target, tool and parameters.
fn identity(state: &RunState, cell: CellId) -> [String; 5] {
    let plan = &state.plan;
    let ids = [&plan.stage_of(cell).id, &plan.group_of(cell).case, &plan.target_of(cell).id, &plan.tool_of(cell).id];
    let [stage, case, target, tool] = ids.map(String::clone);
    [stage, case, target, tool, params_text(&plan.cells[cell].params)]
}

/// The first column is aligned to the left and the others to the right. One that is empty is left out.
fn lay_out(rows: &[Vec<String>]) -> Vec<String> {
    let column_width = |column: usize| match rows[1..].iter().all(|row| row[column].is_empty()) {
        true => None,
        false => rows.iter().map(|row| width(&row[column])).max(),
    };
    let widths: Vec<Option<usize>> = (0..rows[0].len()).map(column_width).collect();
    let line = |row: &Vec<String>| {
        let fields = row.iter().zip(&widths).enumerate().filter_map(|(column, (text, width))| {
            width.map(|width| if column == 0 { pad(text, width) } else { pad_left(text, width) })
        });
        Vec::from_iter(fields).join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

/// Judges `--max-slowdown`, and adds what it finds to the lines.
fn gate(baseline: &Baseline, runs: &[(String, RunState)], limit: f64, lines: &mut Vec<String>) -> Exit {
    let (mut unjudged, mut too_slow) = (false, false);
    for (number, (_, state)) in (2..).zip(runs) {
        let found = state.slowdowns_against(Some(baseline), limit);
        unjudged |= !found.unjudged.is_empty();
        too_slow |= !found.too_slow.is_empty();
        let failures = found.too_slow.iter().chain(&found.unjudged);
        lines.extend(failures.map(|failure| format!("{} [{number}] {failure}", Tone::Bad.mark())));
        if found.passed > 0 {
            lines.push(format!(
                "{} [{number}] {} within --max-slowdown.",
                Tone::Good.mark(),
                counted(found.passed, "cell")
            ));
        }
    }
    match (unjudged, too_slow) {
        (true, _) => Exit::CellFailed,
        (false, true) => Exit::TooSlow,
        (false, false) => Exit::Done,
    }
}

/// Sets named runs beside the baseline.
pub fn compare(baseline: &Baseline, runs: &[(String, RunState)], max_slowdown: Option<f64>) -> SideBySide {
    let known = [&baseline.measured, &baseline.host].into_iter().flatten().map(|fact| format!(" · {fact}"));
    let mut lines = vec![format!("[1] {} (baseline){}", baseline.name, String::from_iter(known))];
    let mut header = vec!["cell".to_owned(), "[1]".to_owned()];
    let mut rows: IndexMap<[String; 5], Vec<String>> = IndexMap::new();
    let (mut notes, mut left_out) = (IndexSet::new(), Vec::new());
    for (number, (name, state)) in (2..).zip(runs) {
        lines.push(format!(
            "[{number}] {name} · {} · {} ({})",
            state.started_at,
            state.environment.host_name,
            state.environment.headline()
        ));
        let first_column = header.len();
        header.extend([format!("[{number}]"), "change".to_owned(), "ratio to the reference".to_owned()]);
        let mut present = IndexSet::new();
        for cell in state.included_cells() {
            let (name, unit) = (state.plan.cell_name(cell), &state.plan.group_of(cell).primary.unit);
            present.insert(identity(state, cell));
            match state.change_against(baseline, cell) {
                Ok(change) => {
                    let row =
                        rows.entry(identity(state, cell)).or_insert(vec![name, format_value(change.before, unit)]);
                    row.resize(first_column, String::new());
                    row.push(format_value(change.after, unit));
                    row.extend(
                        [change.quotient().map(format_change), ratio_change(&change)].map(Option::unwrap_or_default),
                    );
                    notes.extend(change.notes.iter().map(|note| format!("{} [{number}] {note}", Tone::Caution.mark())));
                }
                Err(reason) => left_out.push(format!("  [{number}] {name}: {reason}")),
            }
        }
        let places: IndexSet<&[String]> = present.iter().map(|identity| &identity[..4]).collect();
        for old in &baseline.cells {
            let place = [&old.stage, &old.benchmark_id, &old.target, &old.tool].map(String::clone);
            let parameters = old.parameters.as_ref().map(params_text);
            let has_it = match &parameters {
                Some(text) => present.contains(&[&place[0], &place[1], &place[2], &place[3], text].map(String::clone)),
                None => places.contains(&place[..]),
            };
            if !has_it {
                let ([stage, case, target, tool], parameters) = (place, parameters.unwrap_or_default());
                let case = format!("{case} {parameters}");
                left_out.push(format!(
                    "  [{number}] {stage} / {} on {target} / {tool}: only the baseline has it",
                    case.trim_end()
                ));
            }
        }
    }
    let has_rows = !rows.is_empty();
    if has_rows {
        rows.values_mut().for_each(|row| row.resize(header.len(), String::new()));
        lines.push(String::new());
        lines.extend(lay_out(&Vec::from_iter([header].into_iter().chain(rows.into_values()))));
        lines.push(String::new());
        lines.push("A change in the median is unpaired: it includes any drift between the runs.".to_owned());
    }
    lines.extend(notes);
    if !left_out.is_empty() {
        lines.extend([String::new(), "Left out:".to_owned()].into_iter().chain(left_out));
    }
    let exit = match max_slowdown {
        _ if !has_rows => Exit::Refused,
        Some(limit) => gate(baseline, runs, limit, &mut lines),
        None => Exit::Done,
    };
    SideBySide { text: lines.iter().map(|line| printable(line) + "\n").collect(), exit }
}
