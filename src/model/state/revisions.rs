//! Which revisions a limit holds to their reference though the run has a baseline, and which may lack a case.

use super::RunState;
use crate::model::design::Purpose;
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

    /// Whether the cell is of a revision that may be older than its case. The last revision must run every case.
    pub fn may_predate_its_case(&self, cell: CellId) -> bool {
        let group = self.plan.group_of(cell);
        let is_of_suite = matches!(
            group.design.purpose,
            Purpose::Compare | Purpose::History | Purpose::Ends
        );
        let last_tool = group.cells.last().map(|last| self.plan.cells[*last].tool);
        self.settings.may_add_cases && is_of_suite && last_tool != Some(self.plan.cells[cell].tool)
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
