//! A search or a history, as blocks of a report.

use super::document::{Block, Field, Grid};
use crate::analysis::Analysis;
use crate::display::{
    CommitRow, change_of_commit, histories, history_legend, history_rows, search_rows,
};

fn table(rows: impl IntoIterator<Item = CommitRow>, [ratio, words]: [&str; 2]) -> Block {
    let mut table = Grid::new(&["Commit", "Subject"])
        .then_figures(&[ratio])
        .then_text(&[words]);
    for CommitRow {
        name,
        subject,
        ratio,
        words,
    } in rows
    {
        let ratio = ratio.map(change_of_commit).unwrap_or_default();
        table.push([
            Field::code(&name),
            Field::code(&subject),
            ratio.into(),
            words.into(),
        ]);
    }
    table.into_block()
}

pub fn blocks(analysis: &Analysis) -> Vec<Block> {
    let plan = analysis.plan();
    let search = analysis
        .bisection()
        .map(|found| table(search_rows(plan, &found), ["Since the good end", "Side"]));
    let mut blocks = Vec::from_iter(search);
    for group in histories(analysis) {
        let rows = history_rows(analysis, group);
        blocks.push(Block::Text(format!(
            "{}. {}",
            plan.group_label(group),
            history_legend(analysis, group)
        )));
        blocks.push(table(rows, ["Change", "Step"]));
    }
    blocks
}
