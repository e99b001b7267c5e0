//! The doubts that the traced runs have cast, each with all the sides of its group that it holds for.

use crate::model::{CellId, RunState, SideDoubt};

/// One doubt, and the cells of one group on which it was cast.
#[derive(Clone, Debug, PartialEq)]
pub struct SharedDoubt {
    pub cells: Vec<CellId>,
    pub doubt: SideDoubt,
}

/// Every doubt, whether or not it is allowed. A search tells those on its candidates in its own table.
pub(super) fn doubts_in(run: &RunState) -> Vec<SharedDoubt> {
    let mut all = Vec::new();
    for group in run.included_groups() {
        let mut of_group: Vec<SharedDoubt> = Vec::new();
        for cell in run.planned_cells(group) {
            let Some(proof) = &run.cells[cell].proof else {
                continue;
            };
            for doubt in &proof.doubts {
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
    match known.iter_mut().find(|shared| is_alike(&shared.doubt)) {
        Some(shared) => shared.cells.push(cell),
        None => known.push(SharedDoubt {
            cells: vec![cell],
            doubt: doubt.clone(),
        }),
    }
}
