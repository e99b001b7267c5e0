//! Which cell of a group is compared with which.

use std::collections::HashMap;

use super::doubts::doubts_in_history;
use crate::model::{CellId, FailureKind, GroupId, Purpose, RunState};

/// The reference of each cell of a group.
#[derive(Default)]
pub struct Pairing {
    /// The cell with which the others are compared, unless its tool has one that is more like them.
    pub leader: Option<CellId>,
    /// The leader has none.
    pub references: HashMap<CellId, CellId>,
    /// How many cells the plan means to run.
    pub planned: usize,
    /// How many of those have not failed.
    pub healthy: usize,
}

impl Pairing {
    pub fn of(run: &RunState, group: GroupId) -> Self {
        let planned = run.planned_cells(group).count();
        let mut eligible: Vec<CellId> = run
            .planned_cells(group)
            .filter(|cell| may_be_reference(run, *cell))
            .collect();
        if run.plan.groups[group].design.purpose == Purpose::History {
            leave_out_commits_in_doubt(run, group, &mut eligible);
        }
        let Some(leader) = leader_among(run, group, &eligible) else {
            return Self {
                planned,
                ..Self::default()
            };
        };

        let cells = &run.plan.cells;
        let leading_tool = cells[leader].tool;
        let leaders_by_variant: HashMap<_, _> = eligible
            .iter()
            .filter(|cell| cells[**cell].tool == leading_tool)
            .map(|cell| (&cells[*cell].variant, *cell))
            .collect();

        let mut references = HashMap::new();
        for cell in run.plan.groups[group].cells.iter().copied() {
            if cell == leader {
                continue;
            }
            // Where the leader's tool has the same interface, like meets like.
            let reference = match leaders_by_variant.get(&cells[cell].variant) {
                Some(alike) if cells[cell].tool != leading_tool => *alike,
                _ => leader,
            };
            references.insert(cell, reference);
        }

        Self {
            leader: Some(leader),
            references,
            planned,
            healthy: run.healthy_cells(group).count(),
        }
    }

    pub fn reference_of(&self, cell: CellId) -> Option<CellId> {
        self.references.get(&cell).copied()
    }

    /// Whether the group has one cell, and so nothing to compare.
    pub fn is_alone(&self) -> bool {
        self.planned == 1
    }
}

fn may_be_reference(run: &RunState, cell: CellId) -> bool {
    let measured = &run.cells[cell];
    let Some(failure) = &measured.failure else {
        return true;
    };
    if failure.kind == FailureKind::Unsupported {
        return false;
    }
    // A history goes on without a first commit that cannot be built.
    let is_in_history = run.plan.design_of(cell).purpose == Purpose::History;
    !(is_in_history && measured.rounds() == 0)
}

/// A history goes on without a first commit that is in doubt, unless all of them are.
fn leave_out_commits_in_doubt(run: &RunState, group: GroupId, eligible: &mut Vec<CellId>) {
    let doubts = doubts_in_history(run, group);
    let is_sound = |cell: &CellId| doubts.standing_on(*cell).is_none();
    if eligible.iter().any(is_sound) {
        eligible.retain(is_sound);
    }
}

/// The first cell of the stage's reference, or else the first cell.
fn leader_among(run: &RunState, group: GroupId, eligible: &[CellId]) -> Option<CellId> {
    let first = eligible.first().copied();
    let group = &run.plan.groups[group];
    // A search puts the reference of its own groups first.
    if group.design.purpose.is_added_by_search() {
        return first;
    }
    let declared = run.plan.stages[group.stage].reference;
    let is_of_declared_tool = |cell: &CellId| Some(run.plan.cells[*cell].tool) == declared;
    eligible.iter().copied().find(is_of_declared_tool).or(first)
}
