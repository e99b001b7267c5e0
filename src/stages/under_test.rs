//! A limit never judges the reference, so the tool under test must not be that.

use anyhow::{Result, bail};

use crate::analysis::Pairing;
use crate::model::{CellId, Origin, RunState, WORK_TREE};

/// Fails if the limit would hold another tool to the one that is under test, and not the reverse.
pub fn refuse_as_reference(state: &RunState) -> Result<()> {
    // On the command line, the order of the sides is the operator's own word.
    if !state.settings.must_earn_pass || state.request.suite.origin == Origin::CommandLine {
        return Ok(());
    }

    for group in state.included_groups() {
        let pairing = Pairing::of(state, group);
        for cell in state.planned_cells(group) {
            let Some(reference) = pairing.reference_of(cell) else {
                continue;
            };
            let is_held = state.baseline.is_none() || state.is_held_to_both(cell, reference);
            if is_held && is_wrong_way_round(state, cell, reference) {
                let exempt = &state.plan.tool_of(reference).id;
                let other = &state.plan.tool_of(cell).id;
                let stage = &state.plan.stages[state.plan.groups[group].stage].id;
                bail!(
                    "--max-slowdown would not judge `{exempt}`, as that is the reference of the stage `{stage}`. Set \
                     `reference = \"{other}\"` there. If `{other}` is the one to be judged, name it in `under_test`."
                );
            }
        }
    }
    Ok(())
}

fn is_wrong_way_round(state: &RunState, cell: CellId, reference: CellId) -> bool {
    let plan = &state.plan;
    if let Some(named) = &plan.suite.under_test {
        let is_named = |cell| named.contains(&plan.tool_of(cell).id);
        return is_named(reference) && !is_named(cell);
    }

    let is_work_tree = |cell| {
        let revision = plan.tool_of(cell).revision.as_ref();
        revision.is_some_and(|revision| revision.name == WORK_TREE)
    };
    is_work_tree(reference) && state.is_of_revision(cell) && !is_work_tree(cell)
}
