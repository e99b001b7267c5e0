//! How each cell and stage stands, read from the state.

use serde::{Deserialize, Serialize};

use super::design::{Purpose, Spent};
use super::event::{FailureKind, StageEnd};
use super::ids::{CellId, GroupId, StageId, ToolId};
use super::plan::Availability;
use super::state::{Phase, RunState};

/// How a cell ran, never how fast. The first three occur only while the run goes on.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::IntoStaticStr,
)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Status {
    #[default]
    #[serde(rename = "pending")]
    #[strum(serialize = "pending")]
    Pending,
    #[serde(rename = "waiting")]
    #[strum(serialize = "waiting")]
    Waiting,
    #[serde(rename = "running")]
    #[strum(serialize = "running")]
    Running,
    Completed,
    Skipped,
    Cancelled,
    Error,
    Unsupported,
}

impl Status {
    pub fn word(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StageStatus {
    /// It has no cell that can run.
    Empty,
    Fresh,
    /// It has whole rounds, and more are wanted.
    Stopped,
    Skipped,
    Finished,
    FinishedWithErrors,
}

impl RunState {
    /// Whether the chosen profile includes the group. One that it does not include appears in no result.
    pub fn is_included(&self, group: GroupId) -> bool {
        let group = &self.plan.groups[group];
        let profile = self
            .plan
            .profiles
            .iter()
            .find(|profile| Some(&profile.id) == self.selection.profile.as_ref());
        profile.is_none_or(|profile| {
            profile.cases.contains(&group.case)
                || (profile.cases_if_set.contains(&group.case) && !group.lacks_var)
        })
    }

    pub fn included_groups(&self) -> impl Iterator<Item = GroupId> {
        self.plan
            .groups
            .keys()
            .filter(|group| self.is_included(*group))
    }

    pub fn included_cells(&self) -> impl Iterator<Item = CellId> {
        self.included_groups()
            .flat_map(|group| self.plan.groups[group].cells.iter().copied())
    }

    /// The rows of the results. A tool that this host lacks is named once instead, among the warnings.
    pub fn tabulated_cells(&self) -> impl Iterator<Item = CellId> {
        self.included_cells()
            .filter(|cell| !self.plan.tool_of(*cell).availability.is_unsupported())
    }

    pub fn groups_in(&self, stage: StageId) -> impl Iterator<Item = GroupId> {
        self.plan
            .groups_in(stage)
            .filter(|group| self.is_included(*group))
    }

    pub fn cells_in(&self, stage: StageId) -> impl Iterator<Item = CellId> {
        self.groups_in(stage)
            .flat_map(|group| self.plan.groups[group].cells.iter().copied())
    }

    pub fn is_left_out(&self, cell: CellId) -> bool {
        self.selection
            .left_out
            .contains(&(self.plan.cells[cell].tool, self.plan.group_of(cell).target))
    }

    /// Whether the plan means the cell to run.
    pub fn is_planned(&self, cell: CellId) -> bool {
        !self.plan.cells[cell].availability.is_unsupported() && !self.is_left_out(cell)
    }

    pub fn planned_cells_in(&self, stage: StageId) -> impl Iterator<Item = CellId> {
        self.cells_in(stage).filter(|cell| self.is_planned(*cell))
    }

    pub fn planned_cells(&self, group: GroupId) -> impl Iterator<Item = CellId> {
        self.plan.groups[group]
            .cells
            .iter()
            .copied()
            .filter(|cell| self.is_planned(*cell))
    }

    /// The cells of a group that are still being measured.
    pub fn healthy_cells(&self, group: GroupId) -> impl Iterator<Item = CellId> {
        self.planned_cells(group)
            .filter(|cell| self.cells[*cell].failure.is_none())
    }

    /// The rounds that the group gets whatever they show.
    pub fn wanted_rounds(&self, group: GroupId) -> u32 {
        let planned = self.plan.groups[group].design.rounds.wanted;
        let asked = self.settings.rounds.unwrap_or(planned);
        let wanted = asked.max(self.settings.fewest_rounds);

        // Only rounds that the operator has counted out go past the time.
        if self.settings.rounds.is_none() && self.is_out_of_time(group) {
            return wanted.min(self.groups[group].latest_round.max(1));
        }
        wanted
    }

    pub fn spent(&self, group: GroupId) -> Spent {
        Spent {
            rounds: self.whole_rounds(group),
            milliseconds: self.groups[group].rounds_ms,
            healthy_cells: self.healthy_cells(group).count(),
        }
    }

    pub fn is_out_of_time(&self, group: GroupId) -> bool {
        self.settings.is_past_max_time(self.groups[group].rounds_ms)
    }

    /// Whether more rounds may follow the wanted ones, because the suite has time left for them.
    pub fn has_patience(&self, group: GroupId) -> bool {
        let rule = &self.plan.groups[group].design.rounds;
        rule.has_patience(&self.settings, self.spent(group))
    }

    /// Whether the operator has let it start.
    pub fn has_begun(&self) -> bool {
        self.plan_approved || self.stages.iter().any(|stage| stage.started_at.is_some())
    }

    /// The rounds that every healthy cell of the group has.
    pub fn whole_rounds(&self, group: GroupId) -> u32 {
        self.healthy_cells(group)
            .map(|cell| self.cells[cell].rounds() as u32)
            .min()
            .unwrap_or(0)
    }

    pub fn has_rounds_of(&self, tool: ToolId) -> bool {
        self.plan
            .cells
            .iter()
            .zip(&self.cells)
            .any(|(cell, measured)| cell.tool == tool && measured.rounds() > 0)
    }

    pub fn has_error(&self, group: GroupId) -> bool {
        self.planned_cells(group)
            .any(|cell| self.status(cell) == Status::Error)
    }

    /// Whether it is a candidate whose side is known. It gets no more rounds, whatever the flags ask later.
    pub fn is_placed(&self, group: GroupId) -> bool {
        let Purpose::Candidate { tool, .. } = self.plan.groups[group].design.purpose else {
            return false;
        };
        self.search.sides.contains_key(&tool)
    }

    /// Whether the group has all the rounds that are wanted of it.
    pub fn is_measured(&self, group: GroupId) -> bool {
        let wanted = self.wanted_rounds(group) as usize;
        let enough =
            |cell: CellId| self.groups[group].finished && self.cells[cell].rounds() >= wanted;
        self.is_placed(group) || self.healthy_cells(group).all(enough)
    }

    pub fn status(&self, cell: CellId) -> Status {
        self.status_with_reason(cell).0
    }

    pub fn status_with_reason(&self, id: CellId) -> (Status, Option<&str>) {
        let cell = &self.cells[id];
        let planned = &self.plan.cells[id];
        let group = &self.groups[planned.group];
        let stage = &self.stages[self.plan.group_of(id).stage];
        if let Availability::Unsupported(reason) = &planned.availability {
            return (Status::Unsupported, Some(reason));
        }
        if self.is_left_out(id) {
            return (Status::Skipped, Some("left out on the matrix screen"));
        }
        if let Some(failure) = &cell.failure {
            let status = if failure.kind == FailureKind::Unsupported {
                Status::Unsupported
            } else {
                Status::Error
            };
            return (status, Some(&failure.reason));
        }
        // A stage that is skipped while rounds are added to it keeps the result that it had.
        let is_kept =
            group.has_finished && (stage.skip_reason.is_some() || self.is_placed(planned.group));
        let has_all = group.finished && cell.rounds() >= self.wanted_rounds(planned.group) as usize;
        if cell.rounds() > 0 && (has_all || is_kept) {
            return (Status::Completed, None);
        }
        match (&stage.skip_reason, &planned.availability) {
            (Some(reason), _) => (Status::Skipped, Some(reason)),
            _ if self.phase == Phase::Ended
                && (cell.rounds() > 0 || group.started_at.is_some()) =>
            {
                (
                    Status::Cancelled,
                    Some("the run ended before its last round"),
                )
            }
            _ if self.phase == Phase::Ended => (
                Status::Cancelled,
                Some("the run ended before it was reached"),
            ),
            _ if self.running_group == Some(planned.group) => (Status::Running, None),
            (None, Availability::Pending(reason)) => (Status::Pending, Some(reason)),
            _ => (Status::Waiting, None),
        }
    }

    pub fn count(&self, status: Status) -> usize {
        self.included_cells()
            .filter(|cell| self.status(*cell) == status)
            .count()
    }

    pub fn cells_with_a_failed_check(&self) -> usize {
        let has_failed =
            |cell: &CellId| self.is_planned(*cell) && self.cells[*cell].failed_check().is_some();
        self.included_cells()
            .filter(has_failed)
            .filter(|cell| !self.is_candidate(*cell))
            .count()
    }

    /// Whether it is a commit that a search runs beside the ends. The search steps round its failures.
    pub fn is_candidate(&self, cell: CellId) -> bool {
        let Purpose::Candidate { tool, fork } = self.plan.design_of(cell).purpose else {
            return false;
        };
        let own = self.plan.cells[cell].tool;
        own == tool || Some(own) == fork
    }

    pub fn is_complete(&self) -> bool {
        let settled = |cell| {
            matches!(
                self.status(cell),
                Status::Completed | Status::Skipped | Status::Unsupported
            )
        };
        self.included_cells().all(settled)
            && self.cells_with_a_failed_check() == 0
            && !self.is_searching()
    }

    /// Whether it has a search that has not come to an end.
    pub fn is_searching(&self) -> bool {
        self.plan.bisection.is_some() && self.search.end.is_none()
    }

    pub fn is_host_restored(&self) -> bool {
        self.host_check
            .as_ref()
            .is_some_and(|check| check.problems.is_empty())
    }

    /// Whether the host is restored, and every cleanup has worked too.
    pub fn is_host_put_back(&self) -> bool {
        self.is_host_restored()
            && self
                .host_check
                .as_ref()
                .is_some_and(|check| check.abandoned.is_empty())
    }

    /// Whether the stage has cells that can run, and has run them all to an end.
    pub fn has_results(&self, stage: StageId) -> bool {
        let mut groups = self
            .groups_in(stage)
            .filter(|group| self.planned_cells(*group).next().is_some())
            .peekable();
        groups.peek().is_some() && groups.all(|group| self.groups[group].has_finished)
    }

    pub fn stage_status(&self, stage: StageId) -> StageStatus {
        let groups = Vec::from_iter(
            self.groups_in(stage)
                .filter(|group| self.planned_cells(*group).next().is_some()),
        );
        let has_samples =
            |group: &GroupId| self.groups[*group].finished || self.whole_rounds(*group) > 0;
        if groups.is_empty() {
            StageStatus::Empty
        } else if groups.iter().all(|group| self.is_measured(*group)) {
            let has_error = groups.iter().any(|group| self.has_error(*group));
            if has_error {
                StageStatus::FinishedWithErrors
            } else {
                StageStatus::Finished
            }
        } else if self.stages[stage].skip_reason.is_some()
            || self.stages[stage].end == Some(StageEnd::Skipped)
        {
            StageStatus::Skipped
        } else if groups.iter().any(has_samples) {
            StageStatus::Stopped
        } else {
            StageStatus::Fresh
        }
    }

    /// Timed runs done and wanted in a stage.
    pub fn progress(&self, stage: StageId) -> (usize, usize) {
        let cells = self
            .groups_in(stage)
            .flat_map(|group| self.healthy_cells(group));
        cells.fold((0, 0), |(done, wanted), cell| {
            let rounds = self.cells[cell].rounds();
            (
                done + rounds,
                wanted + rounds.max(self.wanted_rounds(self.plan.cells[cell].group) as usize),
            )
        })
    }

    /// Seconds for the whole of a stage, by the plan's estimates.
    pub fn estimate(&self, stage: StageId) -> Option<f64> {
        let seconds_for = |cell: CellId| {
            let runs = self
                .wanted_rounds(self.plan.cells[cell].group)
                .saturating_add(self.plan.group_of(cell).warmup);
            Some(self.plan.cells[cell].estimate? * f64::from(runs))
        };
        self.planned_cells_in(stage).map(seconds_for).sum()
    }

    /// Seconds for one run of a group's cell, by its pace so far.
    pub fn pace(&self, group: GroupId) -> Option<f64> {
        let runs: usize = self
            .planned_cells(group)
            .map(|cell| self.cells[cell].rounds())
            .sum();
        let warmups = self.planned_cells(group).count() * self.plan.groups[group].warmup as usize;
        (self.whole_rounds(group) > 0)
            .then(|| self.groups[group].duration_ms as f64 / 1e3 / (runs + warmups) as f64)
    }

    /// Seconds left in a stage: by its pace where there is one, else by the plan's estimates.
    pub fn time_left(&self, stage: StageId) -> Option<f64> {
        let latest_pace = self
            .groups_in(stage)
            .filter_map(|group| self.pace(group))
            .last();
        let seconds_for = |group: GroupId| {
            let pace = self.pace(group);
            self.healthy_cells(group).map(move |cell| {
                let runs =
                    (self.wanted_rounds(group) as usize).saturating_sub(self.cells[cell].rounds());
                Some(pace.or(self.plan.cells[cell].estimate).or(latest_pace)? * runs as f64)
            })
        };
        self.groups_in(stage).flat_map(seconds_for).sum()
    }
}
