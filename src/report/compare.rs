//! Runs side by side, each against the same baseline.

use indexmap::{IndexMap, IndexSet};

use super::columns::lay_out;
use super::trend::Trend;
use crate::analysis::{Analysis, CellResult, Change, LimitTerms};
use crate::display::{
    Tone, change_note, limit_statements, other_host_statement, ratio_change, reason_text,
};
use crate::model::{
    Baseline, CellKey, Exit, Plan, RunState, format_change, format_value, params_text, printable,
    short_hash,
};

/// The most further metrics and named results that a cell shows. Those that changed the most come first.
const MOST_OTHERS: usize = 20;
/// More runs than this beside the baseline get only a row each.
const MOST_COLUMNS: usize = 2;

const UNPAIRED: &str =
    "A change in the median is unpaired: it includes any drift between the runs.";

/// What `compare` prints, and the code with which it ends.
pub struct SideBySide {
    pub text: String,
    /// It is `Refused` when no cell compares, unless a doubt is the reason.
    pub exit: Exit,
}

/// What a row of the table is about.
#[derive(PartialEq, Eq, Hash)]
struct RowKey {
    cell: CellKey,
    /// The label of a further metric or a named result. It is empty for the cell's first figure.
    label: String,
}

/// The place of one run in the text.
#[derive(Clone, Copy)]
struct Place {
    /// The baseline has the number 1.
    number: usize,
    first_column: usize,
}

/// The parts of the text, to which each run adds.
#[derive(Default)]
struct Parts {
    /// The runs are few enough for a column each.
    has_table: bool,
    header: Vec<String>,
    rows: IndexMap<RowKey, Vec<String>>,
    notes: IndexSet<String>,
    left_out: Vec<String>,
    against_limit: Vec<String>,
    /// The exit code that the limit gives each run.
    exits: Vec<Exit>,
    /// A limit has met a cell that is in doubt.
    has_doubt: bool,
}

/// Sets named runs beside the baseline. `trend` has them all.
pub fn compare(
    baseline: &Baseline,
    runs: &[(String, RunState)],
    limit: Option<LimitTerms>,
    trend: &Trend,
) -> SideBySide {
    let mut lines = Vec::new();
    if runs.len() > 1 {
        lines.extend(trend.text_of_moves().lines().map(str::to_owned));
    }
    lines.push(introduce_baseline(baseline));
    let mut parts = Parts {
        header: vec!["cell".to_owned(), "[1]".to_owned()],
        has_table: runs.len() <= MOST_COLUMNS,
        ..Parts::default()
    };
    for (number, (name, run)) in (2..).zip(runs) {
        lines.push(introduce_run(number, name, run));
        let analysis = Analysis::against(run, Some(baseline), limit);
        if let Some((tone, text)) = other_host_statement(&analysis) {
            lines.push(format!("{} [{number}] {text}", tone.mark()));
        }
        parts.add_run(number, run, &analysis);
    }

    let exit = parts.exit();
    let has_rows = !parts.rows.is_empty();
    if has_rows {
        if parts.has_table {
            lines.push(String::new());
            lines.extend(table_lines(parts.header, parts.rows));
        }
        if runs.len() > 1 {
            lines.extend(trend.text().lines().map(str::to_owned));
        }
        lines.push(String::new());
        lines.push(UNPAIRED.to_owned());
    }

    lines.extend(parts.notes);
    if !parts.left_out.is_empty() {
        lines.push(String::new());
        lines.push("Left out:".to_owned());
        lines.extend(parts.left_out);
    }
    if has_rows || parts.has_doubt {
        lines.extend(parts.against_limit);
    }

    let text = lines.iter().map(|line| printable(line) + "\n").collect();
    SideBySide { text, exit }
}

/// Sets the figures of files beside each other. Those have no rounds, and so give no more than their medians.
pub fn compare_figures(trend: &Trend) -> SideBySide {
    let exit = if trend.has_comparison() {
        Exit::Done
    } else {
        Exit::Refused
    };
    let text = format!(
        "{}{}\n{UNPAIRED}\n",
        trend.text_of_moves(),
        trend.text().trim_start()
    );
    SideBySide { text, exit }
}

fn introduce_baseline(baseline: &Baseline) -> String {
    let facts = [
        baseline.measured.as_deref(),
        baseline.host.as_deref(),
        baseline.commit.as_deref().map(short_hash),
    ];

    let mut line = format!("[1] {} (baseline)", baseline.name);
    for fact in facts.into_iter().flatten() {
        line += &format!(" · {fact}");
    }
    line
}

fn introduce_run(number: usize, name: &str, run: &RunState) -> String {
    let host = run.environment.description();
    let mut line = format!("[{number}] {name} · {} · {host}", run.started_at);
    if let Some(commit) = run.plan.main_commit() {
        line += &format!(" · {}", short_hash(commit));
    }
    line
}

fn table_lines(header: Vec<String>, rows: IndexMap<RowKey, Vec<String>>) -> Vec<String> {
    let columns = header.len();
    let mut table = vec![header];
    for mut row in rows.into_values() {
        row.resize(columns, String::new());
        table.push(row);
    }
    lay_out(&table)
}

/// What a limit leaves open for cells that ran without one, and so had no run that shows their processes.
fn untraced_statement(analysis: &Analysis, run: &RunState) -> Option<String> {
    let mut compared = analysis
        .cells()
        .filter(|cell| matches!(cell.change, Some(Ok(_))));
    let untraced = compared.find(|cell| run.cells[cell.id].traced_run.is_none())?;
    let could_be_traced = run.environment.platform == "linux"
        && run.settings.must_earn_pass
        && run.settings.max_slowdown.is_none();
    could_be_traced.then(|| {
        format!(
            "{} was not traced, so a failure within it shows only by its exit code. A run with --max-slowdown is traced.",
            run.plan.cell_name(untraced.id)
        )
    })
}

/// The name of a cell that the run's plan does not have.
fn name_of_key(key: &CellKey) -> String {
    let case = format!("{} {}", key.benchmark_id, params_text(&key.parameters));
    format!(
        "{} / {} on {} / {}",
        key.stage,
        case.trim_end(),
        key.target,
        key.tool
    )
}

impl Parts {
    fn add_run(&mut self, number: usize, run: &RunState, analysis: &Analysis) {
        let place = Place {
            number,
            first_column: self.header.len(),
        };
        self.header.push(format!("[{number}]"));
        self.header.push("change".to_owned());
        self.header.push("ratio to the reference".to_owned());

        if let Some(slowdowns) = analysis.slowdowns() {
            self.has_doubt |= analysis.cells_in_doubt().next().is_some();
            for (tone, text) in limit_statements(analysis, slowdowns) {
                self.against_limit
                    .push(format!("{} [{number}] {text}", tone.mark()));
            }
            if let Some(text) = untraced_statement(analysis, run) {
                self.against_limit
                    .push(format!("{} [{number}] {text}", Tone::Caution.mark()));
            }
            self.exits.push(slowdowns.outcome().exit());
        }

        for cell in analysis.cells() {
            self.add_cell(place, analysis.plan(), &cell);
        }
        for key in analysis.only_in_baseline() {
            self.leave_out(place, &name_of_key(&key), "only the baseline has it");
        }
    }

    fn add_cell(&mut self, place: Place, plan: &Plan, cell: &CellResult) {
        let name = plan.cell_name(cell.id);
        match &cell.change {
            Some(Ok(change)) => self.add_change(place, &cell.key(), &name, change),
            Some(Err(reason)) => self.leave_out(place, &name, &reason_text(plan, reason)),
            None => {}
        }
    }

    fn add_change(&mut self, place: Place, cell: &CellKey, name: &str, change: &Change) {
        let key = RowKey {
            cell: cell.clone(),
            label: String::new(),
        };
        let before = format_value(change.before, &change.unit);
        let row = self.row_up_to(place, key, name.to_owned(), before);
        row.push(format_value(change.after, &change.unit));
        row.push(change.quotient.map(format_change).unwrap_or_default());
        row.push(ratio_change(change));

        for other in change.others.iter().take(MOST_OTHERS) {
            let key = RowKey {
                cell: cell.clone(),
                label: other.label.clone(),
            };
            let before = format_value(other.before, &other.unit);
            let row = self.row_up_to(place, key, format!("{name} / {}", other.label), before);
            row.push(format_value(other.after, &other.unit));
            row.push(format_change(other.quotient()));
        }

        let unlisted = change.others.len().saturating_sub(MOST_OTHERS);
        if unlisted > 0 && self.has_table {
            self.leave_out(
                place,
                name,
                &format!("{unlisted} results that changed less"),
            );
        }

        for note in &change.notes {
            let mark = Tone::Caution.mark();
            self.notes
                .insert(format!("{mark} [{}] {}", place.number, change_note(note)));
        }
    }

    /// The row, ready for the fields of this run. The first run that has it gives it its name and the baseline's figure.
    fn row_up_to(
        &mut self,
        place: Place,
        key: RowKey,
        name: String,
        before: String,
    ) -> &mut Vec<String> {
        let row = self.rows.entry(key).or_insert(vec![name, before]);
        row.resize(place.first_column, String::new());
        row
    }

    fn leave_out(&mut self, place: Place, name: &str, why: &str) {
        self.left_out
            .push(format!("  [{}] {name}: {why}", place.number));
    }

    fn exit(&self) -> Exit {
        if self.rows.is_empty() && !self.has_doubt {
            Exit::Refused
        } else if self.rows.is_empty() || self.exits.contains(&Exit::CellFailed) {
            Exit::CellFailed
        } else if self.exits.contains(&Exit::TooSlow) {
            Exit::TooSlow
        } else {
            Exit::Done
        }
    }
}
