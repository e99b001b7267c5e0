//! How long a stage is likely to take.

use super::RunState;
use crate::model::ids::{CellId, GroupId, StageId};

impl RunState {
    /// The seconds for the whole of a stage, if the plan has an estimate for each of its cells.
    pub fn estimate(&self, stage: StageId) -> Option<f64> {
        self.planned_cells_in(stage)
            .map(|cell| self.estimate_for_cell(cell))
            .sum()
    }

    fn estimate_for_cell(&self, id: CellId) -> Option<f64> {
        let cell = &self.plan.cells[id];
        let warmups = self.plan.groups[cell.group].warmup;
        let runs = self.wanted_rounds(cell.group).saturating_add(warmups);
        Some(cell.estimate? * f64::from(runs))
    }

    /// The seconds that one run of a cell of the group has taken so far, once there is a whole round.
    pub fn pace(&self, group: GroupId) -> Option<f64> {
        if self.whole_rounds(group) == 0 {
            return None;
        }

        let warmups = self.plan.groups[group].warmup as usize;
        let runs: usize = self
            .planned_cells(group)
            .map(|cell| self.cells[cell].rounds() + warmups)
            .sum();
        let seconds = self.groups[group].duration_ms as f64 / 1e3;
        Some(seconds / runs as f64)
    }

    /// The seconds left in a stage: by its pace where there is one, else by the plan's estimates.
    pub fn time_left(&self, stage: StageId) -> Option<f64> {
        let latest_pace = self
            .groups_in(stage)
            .filter_map(|group| self.pace(group))
            .last();

        let mut seconds = 0.0;
        for group in self.groups_in(stage) {
            let pace = self.pace(group);
            let wanted = self.wanted_rounds(group) as usize;
            for cell in self.healthy_cells(group) {
                let seconds_for_run = pace.or(self.plan.cells[cell].estimate).or(latest_pace)?;
                let runs_left = wanted.saturating_sub(self.cells[cell].rounds());
                seconds += seconds_for_run * runs_left as f64;
            }
        }
        Some(seconds)
    }
}
