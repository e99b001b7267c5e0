//! What a search has left to do.

use super::RunState;
use crate::model::design::Purpose;
use crate::model::ids::{GroupId, ToolId};
use crate::model::revision::{SearchEnd, Side};

impl RunState {
    /// The group in which a search has run this commit beside the ends.
    pub fn group_of_candidate(&self, candidate: ToolId) -> Option<GroupId> {
        self.plan.groups.position(
            |group| matches!(group.design.purpose, Purpose::Candidate { tool, .. } if tool == candidate),
        )
    }

    /// Whether the group's candidate, or the commit from which that is measured, has failed to run.
    pub fn has_failed_candidate(&self, group: GroupId) -> bool {
        self.planned_cells(group)
            .any(|cell| self.is_candidate(cell) && self.cells[cell].failure.is_some())
    }

    /// The commits that could not be built or run. The cause may pass, as that of any other error may.
    pub fn commits_to_retry(&self) -> Vec<ToolId> {
        if let Some(SearchEnd::Culprit { .. }) = self.search.end {
            return Vec::new();
        }

        let mut commits = Vec::new();
        for (tool, side) in &self.search.sides {
            let group = self.group_of_candidate(*tool);
            let has_failed = group.is_none_or(|group| self.has_failed_candidate(group));
            if matches!(side, Side::Untestable { .. }) && has_failed {
                commits.push(*tool);
            }
        }
        commits
    }

    /// Whether a session would go on with a search.
    pub fn has_search_to_go_on(&self) -> bool {
        self.is_searching() || !self.commits_to_retry().is_empty()
    }
}
