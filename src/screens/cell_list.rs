//! Which cells the table of a screen lists, and where its cursor is.

use super::filter::Filter;
use super::screen::Screen;
use crate::analysis::{Analysis, Pairing};
use crate::model::{CellId, GroupId, Phase, RunState};

/// The cells of a screen's table in their order, and the one under the cursor.
pub struct CellList {
    pub cells: Vec<CellId>,
    /// There is none only if there are no cells.
    pub cursor: Option<CellId>,
    /// The cells may be of several stages, so each stage gets a heading.
    pub names_stages: bool,
}

impl CellList {
    /// `chosen` is the cell to which the reader has moved. Unless that is listed, the cursor follows the run.
    pub fn of(state: &RunState, filter: &Filter, chosen: Option<CellId>) -> Self {
        let analysis = Analysis::of(state);
        let stage = match Screen::of(state) {
            Screen::Live(stage) => stage,
            _ => None,
        };

        let mut cells = match stage {
            Some(stage) => state.planned_cells_in(stage).collect(),
            None => analysis.in_order(state.tabulated_cells().collect()),
        };
        filter.apply(&analysis, &mut cells);

        let cursor = match chosen {
            Some(cell) if cells.contains(&cell) => Some(cell),
            _ => followed_cell(state, &cells),
        };
        Self {
            cells,
            cursor,
            names_stages: stage.is_none() && state.stages.len() > 1,
        }
    }

    /// The cell that is so many places below the cursor, or the one at that end of the list.
    pub fn cell_after(&self, steps: isize) -> Option<CellId> {
        let at_cursor = self
            .cells
            .iter()
            .position(|cell| Some(*cell) == self.cursor);
        let position = at_cursor.unwrap_or(0).saturating_add_signed(steps);
        self.cells.get(position).or(self.cells.last()).copied()
    }
}

fn followed_cell(state: &RunState, cells: &[CellId]) -> Option<CellId> {
    let group = followed_group(state, cells)?;
    let pairing = Pairing::of(state, group);
    let is_in_group = |cell: &&CellId| state.plan.cells[**cell].group == group;

    // A cell with a reference has more to show than the reference has.
    let compared = cells
        .iter()
        .filter(is_in_group)
        .find(|cell| state.is_planned(**cell) && pairing.reference_of(**cell).is_some());
    let first_in_group = cells.iter().find(is_in_group);
    compared.or(first_in_group).or(cells.first()).copied()
}

/// The group that runs, or else the latest that has. Once the run has ended, it is the first.
fn followed_group(state: &RunState, cells: &[CellId]) -> Option<GroupId> {
    if let Some(group) = state.running_group {
        return Some(group);
    }

    let latest_measured = match state.phase {
        Phase::Ended => None,
        _ => cells.iter().rfind(|cell| state.cells[**cell].rounds() > 0),
    };
    let cell = latest_measured.or(cells.first())?;
    Some(state.plan.cells[*cell].group)
}
