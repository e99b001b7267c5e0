//! Runs side by side, each against the same baseline.

use indexmap::{IndexMap, IndexSet};

use super::columns::lay_out;
use super::trend::Trend;
use crate::analysis::{Analysis, LimitTerms};
use crate::display::{Tone, change_note, limit_statements, ratio_change, reason_text};
use crate::model::{
    Baseline, CellKey, Exit, RunState, format_change, format_value, params_text, printable,
    short_hash,
};

/// For each cell: its further metrics, and the named results that changed the most.
const MOST_OTHERS: usize = 20;

/// More runs than this beside the baseline get only a row each.
const MOST_COLUMNS: usize = 2;

pub struct SideBySide {
    pub text: String,
    /// `Refused` when no cell compares.
    pub exit: Exit,
}

/// Sets named runs beside the baseline. `trend` has them all.
pub fn compare(
    baseline: &Baseline,
    runs: &[(String, RunState)],
    gate: Option<LimitTerms>,
    trend: &Trend,
) -> SideBySide {
    let commit = baseline
        .commit
        .as_deref()
        .map(|commit| short_hash(commit).to_owned());
    let known = [&baseline.measured, &baseline.host, &commit]
        .into_iter()
        .flatten()
        .map(|fact| format!(" · {fact}"));
    let mut lines = vec![format!(
        "[1] {} (baseline){}",
        baseline.name,
        String::from_iter(known)
    )];
    let mut header = vec!["cell".to_owned(), "[1]".to_owned()];
    let mut rows: IndexMap<(CellKey, String), Vec<String>> = IndexMap::new();
    let mut notes = IndexSet::new();
    let mut left_out = Vec::new();
    let mut at_gate = Vec::new();
    let mut exits = Vec::new();
    for (number, (name, state)) in (2..).zip(runs) {
        let commit = state
            .plan
            .main_commit()
            .map(|commit| format!(" · {}", short_hash(commit)))
            .unwrap_or_default();
        lines.push(format!(
            "[{number}] {name} · {} · {}{commit}",
            state.started_at,
            state.environment.description()
        ));
        let first_column = header.len();
        header.extend([
            format!("[{number}]"),
            "change".to_owned(),
            "ratio to the reference".to_owned(),
        ]);
        let analysis = Analysis::against(state, Some(baseline), gate);
        if let Some(found) = analysis.slowdowns() {
            let statements = limit_statements(&analysis, found).into_iter();
            at_gate.extend(
                statements.map(|(tone, text)| format!("{} [{number}] {text}", tone.mark())),
            );
            exits.push(found.outcome().exit());
        }
        for cell in analysis.cells() {
            let name = state.plan.cell_name(cell.id);
            left_out.extend(cell.left_out().map(|reason| {
                format!("  [{number}] {name}: {}", reason_text(&state.plan, reason))
            }));
            let Some(change) = cell.change() else {
                continue;
            };
            let row = rows.entry((cell.key(), String::new())).or_insert(vec![
                name.clone(),
                format_value(change.before, &change.unit),
            ]);
            row.resize(first_column, String::new());
            row.push(format_value(change.after, &change.unit));
            row.push(change.quotient.map(format_change).unwrap_or_default());
            row.push(ratio_change(change));
            for other in change.others.iter().take(MOST_OTHERS) {
                let start = vec![
                    format!("{name} / {}", other.label),
                    format_value(other.before, &other.unit),
                ];
                let row = rows
                    .entry((cell.key(), other.label.clone()))
                    .or_insert(start);
                row.resize(first_column, String::new());
                row.extend([
                    format_value(other.after, &other.unit),
                    format_change(other.quotient()),
                ]);
            }
            let unlisted = change.others.len().saturating_sub(MOST_OTHERS);
            left_out.extend(
                (unlisted > 0)
                    .then(|| format!("  [{number}] {name}: {unlisted} results that changed less")),
            );
            notes.extend(
                change.notes.iter().map(|note| {
                    format!("{} [{number}] {}", Tone::Caution.mark(), change_note(note))
                }),
            );
        }
        for CellKey {
            stage,
            benchmark_id,
            tool,
            target,
            parameters,
        } in analysis.only_in_baseline()
        {
            let case = format!("{benchmark_id} {}", params_text(&parameters));
            let name = format!("{stage} / {} on {target} / {tool}", case.trim_end());
            left_out.push(format!("  [{number}] {name}: only the baseline has it"));
        }
    }
    let has_rows = !rows.is_empty();
    if has_rows {
        if runs.len() <= MOST_COLUMNS {
            rows.values_mut()
                .for_each(|row| row.resize(header.len(), String::new()));
            lines.push(String::new());
            lines.extend(lay_out(&Vec::from_iter(
                [header].into_iter().chain(rows.into_values()),
            )));
        }
        if runs.len() > 1 {
            lines.extend(trend.text().lines().map(str::to_owned));
        }
        lines.push(String::new());
        lines.push(
            "A change in the median is unpaired: it includes any drift between the runs."
                .to_owned(),
        );
    }
    lines.extend(notes);
    if !left_out.is_empty() {
        lines.extend(
            [String::new(), "Left out:".to_owned()]
                .into_iter()
                .chain(left_out),
        );
    }
    lines.extend(at_gate.into_iter().filter(|_| has_rows));
    let worst = [Exit::CellFailed, Exit::TooSlow]
        .into_iter()
        .find(|exit| exits.contains(exit));
    let exit = if has_rows {
        worst.unwrap_or(Exit::Done)
    } else {
        Exit::Refused
    };
    SideBySide {
        text: lines.iter().map(|line| printable(line) + "\n").collect(),
        exit,
    }
}
