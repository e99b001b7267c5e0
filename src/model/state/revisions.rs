//! Which revisions a limit holds to their reference, though the run has a baseline.

use super::RunState;
use crate::model::ids::{CellId, GroupId};

impl RunState {
    /// Whether the cells are of two tools, each of which is a revision.
    pub fn are_two_revisions(&self, cell: CellId, other: CellId) -> bool {
        let are_two_tools = self.plan.cells[cell].tool != self.plan.cells[other].tool;
        are_two_tools && self.is_of_revision(cell) && self.is_of_revision(other)
    }

    /// Whether the run's own limit holds the cell to its reference as well as to the run's own baseline.
    pub fn is_held_to_both(&self, cell: CellId, reference: CellId) -> bool {
        self.has_limit_and_baseline() && self.are_two_revisions(cell, reference)
    }

    /// How many cells of the group may be held to both.
    pub fn revisions_held_to_both(&self, group: GroupId) -> usize {
        if !self.has_limit_and_baseline() || self.plan.groups[group].compare_by.is_some() {
            return 0;
        }
        let revisions = self
            .planned_cells(group)
            .filter(|cell| self.is_of_revision(*cell));
        revisions.count().saturating_sub(1)
    }

    pub fn is_of_revision(&self, cell: CellId) -> bool {
        self.plan.tool_of(cell).revision.is_some()
    }

    fn has_limit_and_baseline(&self) -> bool {
        self.settings.must_earn_pass
            && self.settings.max_slowdown.is_some()
            && self.baseline.is_some()
    }
}
