//! A cell's named results and functions, as blocks of a report.

use super::document::Block;
use crate::analysis::{Analysis, CellResult};
use crate::display::{of_functions, of_metrics, of_results};

/// The most named results, and the most functions, that a whole report lists for each cell.
pub const MOST_LISTED: usize = 50;

/// Lists at most so many results and functions. The rest are counted.
pub fn blocks(analysis: &Analysis, cell: &CellResult, most: usize) -> Vec<Block> {
    let mut listings = vec![
        of_results(analysis, cell, most),
        of_functions(analysis, cell, most),
    ];
    if cell.why.is_some() {
        listings.push(of_metrics(analysis, cell).without_spread());
    }

    let mut blocks: Vec<Block> = listings
        .into_iter()
        .flat_map(Block::of_listing)
        .filter(|block| !block.is_empty())
        .collect();

    let plan = analysis.plan();
    if !blocks.is_empty() && plan.cells.len() > 2 {
        blocks.insert(0, Block::Text(format!("{}:", plan.cell_name(cell.id))));
    }
    blocks
}
