//! A search or a history, as blocks of a report.

use super::document::{Block, Field, Grid};
use crate::analysis::Analysis;
use crate::display::{
    CommitRow, change_of_commit, histories, history_legend, history_rows, search_rows, wide_steps,
};

pub fn blocks(analysis: &Analysis) -> Vec<Block> {
    let plan = analysis.plan();
    let mut blocks = Vec::new();

    if let Some(bisection) = analysis.bisection() {
        let rows = search_rows(plan, &bisection);
        blocks.push(table(rows, "Since the good end", "Side"));
    }

    for group in histories(analysis) {
        let rows = history_rows(analysis, group);
        let legend = history_legend(analysis, group);
        blocks.push(Block::Text(format!(
            "{}. {legend}",
            plan.group_label(group)
        )));
        blocks.push(table(rows, "Change", "Step"));
        for step in wide_steps(analysis, group) {
            blocks.push(Block::Text(step.sentence));
            blocks.push(Block::Code(step.command));
        }
    }
    blocks
}

fn table(rows: Vec<CommitRow>, ratio_title: &str, words_title: &str) -> Block {
    let mut table = Grid::new(&["Commit", "Subject"])
        .then_figures(&[ratio_title])
        .then_text(&[words_title]);
    for row in rows {
        table.push([
            Field::code(&row.name),
            Field::code(&row.subject),
            row.ratio.map(change_of_commit).into(),
            row.words.into(),
        ]);
    }
    table.into_block()
}
