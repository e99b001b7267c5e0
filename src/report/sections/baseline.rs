//! "vs baseline": how each cell has changed since an earlier run.

use indexmap::IndexSet;

use crate::analysis::{Analysis, Change};
use crate::display::{Tone, change_note, other_host_statement, ratio_change, reason_text};
use crate::model::{Baseline, format_change, format_value};
use crate::report::document::{Block, Field, Grid};
use crate::report::listings::MOST_LISTED;

pub fn blocks(analysis: &Analysis) -> Vec<Block> {
    let heading = Block::section("vs baseline");
    let Some(baseline) = analysis.baseline() else {
        return vec![heading, Block::text("This run had no baseline.")];
    };

    let plan = analysis.plan();
    let mut changes = Grid::new(&["Cell"])
        .then_figures(&["Before", "Now", "Change (unpaired)"])
        .then_text(&["Ratio to the reference"]);
    let mut left_out = Grid::new(&["Not compared", "Why"]);
    let mut notes = IndexSet::new();
    for cell in analysis.cells().filter(|cell| cell.is_planned) {
        let name = plan.cell_name(cell.id);
        match &cell.change {
            Some(Ok(change)) => {
                add_rows(&mut changes, &name, change);
                notes.extend(change.notes.iter().map(change_note));
            }
            Some(Err(reason)) => left_out.push([name, reason_text(plan, reason)]),
            None => {}
        }
    }

    let notes = notes
        .into_iter()
        .map(|note| format!("Changed since: {note}."));
    vec![
        heading,
        Block::list(other_host_statement(analysis)),
        introduction(baseline),
        changes.into_block(),
        Block::list(notes),
        left_out.into_block(),
    ]
}

fn introduction(baseline: &Baseline) -> Block {
    let measured = match &baseline.measured {
        Some(date) => format!(", measured {date}"),
        None => String::new(),
    };
    Block::Text(format!(
        "Against {}{measured}. The two runs are not paired, so a change in the median includes any drift between them. \
         A ratio to the same reference at the same version cancels that drift.",
        baseline.name
    ))
}

/// Adds a row for the first figure of the cell with this name, and one for each of its others.
fn add_rows(table: &mut Grid, name: &str, change: &Change) {
    let tone = if change.is_worse {
        Tone::Caution
    } else {
        Tone::Plain
    };
    let percent = change.quotient.map(format_change).unwrap_or_default();
    table.push([
        Field::from(name.to_owned()),
        Field::from(format_value(change.before, &change.unit)),
        Field::from(format_value(change.after, &change.unit)),
        Field::from((tone, percent)),
        Field::from(ratio_change(change)),
    ]);

    for other in change.others.iter().take(MOST_LISTED) {
        table.push([
            format!("{name} / {}", other.label),
            format_value(other.before, &other.unit),
            format_value(other.after, &other.unit),
            format_change(other.quotient()),
            String::new(),
        ]);
    }
}
