//! Which groups and cells take part in a run.
//!
//! Each word is narrower than the one before it. The chosen profile *includes* a cell. It is *planned*
//! if the host can run it and the operator has not left it out. It is *healthy* until it fails.

use super::RunState;
use crate::model::design::Purpose;
use crate::model::ids::{CellId, GroupId, StageId};
use crate::model::suite::Profile;

impl RunState {
    fn chosen_profile(&self) -> Option<&Profile> {
        let id = self.selection.profile.as_ref()?;
        self.plan.profiles.iter().find(|profile| profile.id == *id)
    }

    /// Whether the chosen profile includes the group. One that it does not include appears in no result.
    pub fn is_included(&self, group: GroupId) -> bool {
        let Some(profile) = self.chosen_profile() else {
            return true;
        };
        let group = &self.plan.groups[group];
        if profile.cases.contains(&group.case) {
            return true;
        }
        profile.cases_if_set.contains(&group.case) && !group.lacks_var
    }

    pub fn included_groups(&self) -> impl Iterator<Item = GroupId> {
        let groups = self.plan.groups.keys();
        groups.filter(|group| self.is_included(*group))
    }

    pub fn included_cells(&self) -> impl Iterator<Item = CellId> {
        self.included_groups()
            .flat_map(|group| self.cells_of(group))
    }

    /// The rows of the results. A tool that this host lacks is named once instead, among the warnings.
    pub fn tabulated_cells(&self) -> impl Iterator<Item = CellId> {
        self.included_cells()
            .filter(|cell| !self.plan.tool_of(*cell).availability.is_unsupported())
    }

    /// The included groups of a stage.
    pub fn groups_in(&self, stage: StageId) -> impl Iterator<Item = GroupId> {
        let groups = self.plan.groups_in(stage);
        groups.filter(|group| self.is_included(*group))
    }

    /// The included cells of a stage.
    pub fn cells_in(&self, stage: StageId) -> impl Iterator<Item = CellId> {
        self.groups_in(stage).flat_map(|group| self.cells_of(group))
    }

    fn cells_of(&self, group: GroupId) -> impl Iterator<Item = CellId> {
        self.plan.groups[group].cells.iter().copied()
    }

    /// Whether the operator has left out the cell's tool on its target.
    pub fn is_left_out(&self, cell: CellId) -> bool {
        let tool = self.plan.cells[cell].tool;
        let target = self.plan.group_of(cell).target;
        self.selection.left_out.contains(&(tool, target))
    }

    /// Whether the plan means the cell to run.
    pub fn is_planned(&self, cell: CellId) -> bool {
        !self.plan.cells[cell].availability.is_unsupported() && !self.is_left_out(cell)
    }

    pub fn planned_cells_in(&self, stage: StageId) -> impl Iterator<Item = CellId> {
        self.cells_in(stage).filter(|cell| self.is_planned(*cell))
    }

    pub fn planned_cells(&self, group: GroupId) -> impl Iterator<Item = CellId> {
        self.cells_of(group).filter(|cell| self.is_planned(*cell))
    }

    /// The cells of a group that are still being measured.
    pub fn healthy_cells(&self, group: GroupId) -> impl Iterator<Item = CellId> {
        self.planned_cells(group)
            .filter(|cell| self.cells[*cell].failure.is_none())
    }

    /// Whether the cell is a commit that a search runs beside the ends. The search steps round its failures.
    pub fn is_candidate(&self, cell: CellId) -> bool {
        let Purpose::Candidate { tool, fork } = self.plan.design_of(cell).purpose else {
            return false;
        };
        let own = self.plan.cells[cell].tool;
        own == tool || Some(own) == fork
    }
}
