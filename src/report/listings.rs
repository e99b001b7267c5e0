//! A cell's named results and functions, as blocks of a report.

use super::document::Block;
use crate::analysis::{Analysis, CellResult};
use crate::display::{of_functions, of_metrics, of_results};

/// In a whole report, for each cell.
pub const MOST_LISTED: usize = 50;

/// At most so many results and functions. The rest are counted.
pub fn blocks(analysis: &Analysis, cell: &CellResult, most: usize) -> Vec<Block> {
    let mut listings = vec![
        of_results(analysis, cell, most),
        of_functions(analysis, cell, most),
    ];
    listings.extend(
        cell.why
            .iter()
            .map(|_| of_metrics(analysis, cell).without_spread()),
    );
    let mut blocks = Vec::from_iter(
        listings
            .into_iter()
            .flat_map(Block::of_listing)
            .filter(|block| !block.is_empty()),
    );
    let plan = analysis.plan();
    if !blocks.is_empty() && plan.cells.len() > 2 {
        blocks.insert(0, Block::Text(format!("{}:", plan.cell_name(cell.id))));
    }
    blocks
}
