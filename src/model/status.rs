//! How each cell, each stage and the whole run stand, read from the state.

use serde::{Deserialize, Serialize};

use super::event::{FailureKind, StageEnd};
use super::ids::{CellId, GroupId, StageId};
use super::plan::Availability;
use super::state::{Phase, RunState};

/// How a cell ran, never how fast. The first three occur only while the run goes on.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::IntoStaticStr,
)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Status {
    /// Only a build or a setup will show whether it can run.
    #[default]
    #[serde(rename = "pending")]
    #[strum(serialize = "pending")]
    Pending,
    /// It can run, and its turn has not come.
    #[serde(rename = "waiting")]
    #[strum(serialize = "waiting")]
    Waiting,
    /// Its group is being measured.
    #[serde(rename = "running")]
    #[strum(serialize = "running")]
    Running,
    /// It has its rounds.
    Completed,
    /// It was left out, or its stage was skipped.
    Skipped,
    /// The run ended before it had its rounds.
    Cancelled,
    /// Its command or one of its steps failed.
    Error,
    /// This host cannot run it.
    Unsupported,
}

impl Status {
    pub fn word(self) -> &'static str {
        self.into()
    }
}

/// How far the measuring of a stage has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StageStatus {
    /// It has no cell that can run.
    Empty,
    /// Nothing of it has been measured.
    Fresh,
    /// It has whole rounds, and more are wanted.
    Stopped,
    Skipped,
    Finished,
    FinishedWithErrors,
}

impl RunState {
    pub fn status(&self, cell: CellId) -> Status {
        let (status, _) = self.status_with_reason(cell);
        status
    }

    /// The first status that applies to the cell, with the reason for it if it has one.
    pub fn status_with_reason(&self, id: CellId) -> (Status, Option<&str>) {
        let planned = &self.plan.cells[id];
        let measured = &self.cells[id];

        if let Availability::Unsupported(reason) = &planned.availability {
            return (Status::Unsupported, Some(reason));
        }
        if self.is_left_out(id) {
            return (Status::Skipped, Some("left out on the matrix screen"));
        }
        if let Some(failure) = &measured.failure {
            let status = match failure.kind {
                FailureKind::Unsupported => Status::Unsupported,
                _ => Status::Error,
            };
            return (status, Some(&failure.reason));
        }
        if self.has_its_rounds(id) {
            return (Status::Completed, None);
        }
        if let Some(reason) = self.skip_reason_of(id) {
            return (Status::Skipped, Some(reason));
        }

        if self.phase == Phase::Ended {
            let was_reached =
                measured.rounds() > 0 || self.groups[planned.group].started_at.is_some();
            let reason = if was_reached {
                "the run ended before its last round"
            } else {
                "the run ended before it was reached"
            };
            return (Status::Cancelled, Some(reason));
        }
        if self.running_group == Some(planned.group) {
            return (Status::Running, None);
        }
        if let Availability::Pending(reason) = &planned.availability {
            return (Status::Pending, Some(reason));
        }
        (Status::Waiting, None)
    }

    fn has_its_rounds(&self, cell: CellId) -> bool {
        let rounds = self.cells[cell].rounds();
        if rounds == 0 {
            return false;
        }

        let group_id = self.plan.cells[cell].group;
        let group = &self.groups[group_id];
        if group.finished && rounds >= self.wanted_rounds(group_id) as usize {
            return true;
        }

        // A stage that is skipped while rounds are added to it keeps the result that it had.
        let gets_no_more = self.skip_reason_of(cell).is_some() || self.is_placed(group_id);
        group.has_finished && gets_no_more
    }

    fn skip_reason_of(&self, cell: CellId) -> Option<&str> {
        let stage = self.plan.group_of(cell).stage;
        self.stages[stage].skip_reason.as_deref()
    }

    /// Whether the cell is of a revision that cannot run its case, which a later one has added.
    pub fn predates_its_case(&self, cell: CellId) -> bool {
        self.may_predate_its_case(cell) && self.status(cell) == Status::Unsupported
    }

    /// How many of the included cells have this status.
    pub fn count(&self, status: Status) -> usize {
        self.included_cells()
            .filter(|cell| self.status(*cell) == status)
            .count()
    }

    /// Candidates do not count, because a search steps round their failures.
    pub fn cells_with_a_failed_check(&self) -> usize {
        self.included_cells()
            .filter(|cell| self.is_planned(*cell) && !self.is_candidate(*cell))
            .filter(|cell| self.cells[*cell].failed_check().is_some())
            .count()
    }

    pub fn has_error(&self, group: GroupId) -> bool {
        self.planned_cells(group)
            .any(|cell| self.status(cell) == Status::Error)
    }

    fn groups_to_run_in(&self, stage: StageId) -> Vec<GroupId> {
        self.groups_in(stage)
            .filter(|group| self.planned_cells(*group).next().is_some())
            .collect()
    }

    /// Whether the stage has cells that can run, and has run them all to an end.
    pub fn has_results(&self, stage: StageId) -> bool {
        let groups = self.groups_to_run_in(stage);
        !groups.is_empty() && groups.iter().all(|group| self.groups[*group].has_finished)
    }

    pub fn stage_status(&self, id: StageId) -> StageStatus {
        let groups = self.groups_to_run_in(id);
        if groups.is_empty() {
            return StageStatus::Empty;
        }

        if groups.iter().all(|group| self.is_measured(*group)) {
            if groups.iter().any(|group| self.has_error(*group)) {
                return StageStatus::FinishedWithErrors;
            }
            return StageStatus::Finished;
        }

        let stage = &self.stages[id];
        if stage.skip_reason.is_some() || stage.end == Some(StageEnd::Skipped) {
            return StageStatus::Skipped;
        }

        let has_samples =
            |group: &GroupId| self.groups[*group].finished || self.whole_rounds(*group) > 0;
        if groups.iter().any(has_samples) {
            return StageStatus::Stopped;
        }
        StageStatus::Fresh
    }

    /// Whether the operator has let the run start. One without gates never asks about its plan.
    pub fn has_begun(&self) -> bool {
        self.plan_approved || self.stages.iter().any(|stage| stage.started_at.is_some())
    }

    /// Whether nothing is left to measure, and nothing has failed.
    pub fn is_complete(&self) -> bool {
        let is_settled = |cell| {
            matches!(
                self.status(cell),
                Status::Completed | Status::Skipped | Status::Unsupported
            )
        };
        self.included_cells().all(is_settled)
            && self.cells_with_a_failed_check() == 0
            && !self.is_searching()
    }

    /// Whether the run has a search that has not come to an end.
    pub fn is_searching(&self) -> bool {
        self.plan.bisection.is_some() && self.search.end.is_none()
    }

    /// Whether the host has been checked, and is as it was found.
    pub fn is_host_restored(&self) -> bool {
        let Some(check) = &self.host_check else {
            return false;
        };
        check.problems.is_empty()
    }

    /// Whether the host is restored, and every cleanup has worked too.
    pub fn is_host_put_back(&self) -> bool {
        let Some(check) = &self.host_check else {
            return false;
        };
        check.problems.is_empty() && check.abandoned.is_empty()
    }
}
