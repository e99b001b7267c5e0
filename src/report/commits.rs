//! A search or a history, as blocks of a report.

use super::document::{Block, Field, Grid};
use crate::analysis::Analysis;
use crate::display::{
    CommitRow, change_of_commit, histories, history_legend, history_row, search_rows,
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
    let run = analysis.run;
    let search = analysis
        .bisection()
        .map(|found| table(search_rows(run, &found), ["Since the good end", "Side"]));
    let mut blocks = Vec::from_iter(search);
    for group in histories(run) {
        let rows = run
            .planned_cells(group)
            .map(|cell| history_row(analysis, &analysis.cell(cell)));
        blocks.push(Block::Text(format!(
            "{}. {}",
            run.plan.group_label(group),
            history_legend(run, group)
        )));
        blocks.push(table(rows, ["Change", "Step"]));
    }
    blocks
}
