//! The doubts of a whole run, each with all the sides of its group that it holds for.

use super::samples::Samples;
use crate::model::{CellId, SideDoubt};

/// Among thousands of cells whose doubts all differ, a search of them all for each would take too long.
const MOST_LOOKED_BACK: usize = 32;

/// One doubt, and the cells of one group on which it was cast.
#[derive(Clone, Debug, PartialEq)]
pub struct SharedDoubt {
    pub cells: Vec<CellId>,
    pub doubt: SideDoubt,
}

/// Every doubt, whether or not it is allowed. A search tells those on its candidates in its own table.
pub(super) fn doubts_in(samples: &Samples) -> Vec<SharedDoubt> {
    let run = samples.run;
    let mut all = Vec::new();
    for group in run.included_groups() {
        let doubts = samples.doubts(group);
        let mut of_group: Vec<SharedDoubt> = Vec::new();
        for cell in run.planned_cells(group) {
            for doubt in doubts.on(cell) {
                if doubt.is_allowed || !run.is_candidate(cell) {
                    add(&mut of_group, cell, doubt);
                }
            }
        }
        all.extend(of_group);
    }
    all
}

fn add(known: &mut Vec<SharedDoubt>, cell: CellId, doubt: &SideDoubt) {
    let is_alike = |other: &SideDoubt| other.file == doubt.file && other.cause == doubt.cause;
    let mut latest = known.iter_mut().rev().take(MOST_LOOKED_BACK);
    match latest.find(|shared| is_alike(&shared.doubt)) {
        Some(shared) => shared.cells.push(cell),
        None => known.push(SharedDoubt {
            cells: vec![cell],
            doubt: doubt.clone(),
        }),
    }
}
