//! The commands on a stage's card: the steps before the timed ones, those, and the steps after them.

use indexmap::{IndexMap, IndexSet};

use crate::model::{CellId, Hook, Role, RunState, StageId, capitalised, counted};
use crate::screens::lines::{Line, labelled, listed, shortened};

/// The untimed commands that will run.
pub fn hooks_to_run(state: &RunState, stage: StageId) -> Vec<&Hook> {
    let will_run =
        |cell: &CellId| state.is_planned(*cell) && state.is_included(state.plan.cells[*cell].group);
    let hooks = state.plan.stages[stage].hooks.iter();
    hooks
        .filter(|hook| hook.cells.is_empty() || hook.cells.iter().any(will_run))
        .collect()
}

/// All the commands if they fit in so many rows, or else only their number: a part would pass for the whole.
pub fn within(rows: usize, state: &RunState, stage: StageId, columns: usize) -> Vec<Line> {
    let timed = state
        .planned_cells_in(stage)
        .map(|cell| &state.plan.cells[cell].command);
    let untimed = hooks_to_run(state, stage)
        .into_iter()
        .map(|hook| &hook.command);
    let commands: IndexSet<&String> = timed.chain(untimed).collect();

    let has_script = commands.iter().any(|command| command.trim().contains('\n'));
    if commands.len() <= rows && !has_script {
        let lines = distinct(state, stage, columns);
        if lines.len() <= rows {
            return lines;
        }
    }

    let count = counted(commands.len(), "command");
    labelled("Runs", &format!("{count}; e shows each in full"), columns)
}

/// Every command, once.
pub fn distinct(state: &RunState, stage: StageId, columns: usize) -> Vec<Line> {
    let plan = &state.plan;
    let commands: IndexSet<String> = state
        .planned_cells_in(stage)
        .map(|cell| shortened(plan, &plan.cells[cell].command))
        .collect();
    among_hooks(listed("Runs", commands, columns), state, stage, columns)
}

/// Every command, with each timed one under the name of its cell.
pub fn by_cell(state: &RunState, stage: StageId, columns: usize) -> Vec<Line> {
    let plan = &state.plan;

    let mut texts = Vec::new();
    for id in state.planned_cells_in(stage) {
        let cell = &plan.cells[id];
        texts.push(format!(
            "{} / {}:",
            plan.group_label(cell.group),
            plan.cell_label(id)
        ));
        texts.push(format!("  {}", shortened(plan, &cell.command)));
    }
    among_hooks(listed("Runs", texts, columns), state, stage, columns)
}

/// The lines of the timed commands, between those of the steps that come before and after them.
fn among_hooks(timed: Vec<Line>, state: &RunState, stage: StageId, columns: usize) -> Vec<Line> {
    let mut by_role: IndexMap<Role, IndexSet<String>> = IndexMap::new();
    for hook in hooks_to_run(state, stage) {
        let commands = by_role.entry(hook.role).or_default();
        commands.insert(shortened(&state.plan, &hook.command));
    }

    let mut lines = Vec::new();
    let mut later = Vec::new();
    for (role, commands) in by_role {
        let of_role = listed(&capitalised(role.into()), commands, columns);
        if role.follows_the_run() {
            later.extend(of_role);
        } else {
            lines.extend(of_role);
        }
    }
    lines.extend(timed);
    lines.extend(later);
    lines
}
