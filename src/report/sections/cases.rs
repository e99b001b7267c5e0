//! "Cases": each command once, as the suite writes it.

use std::collections::HashSet;

use crate::analysis::Analysis;
use crate::model::{CellId, Group, Plan, Values, params_text};
use crate::report::document::{Block, Field, Grid};

pub fn blocks(analysis: &Analysis) -> Vec<Block> {
    let plan = analysis.plan();
    let mut table = Grid::new(&["Stage", "Case", "Tool", "Command"]);
    let mut listed = HashSet::new();
    let mut case_above = None;
    for cell in analysis.cells() {
        let group = &plan.groups[cell.group];
        let case = (group.stage, &group.case);
        let command = command_of(plan, cell.id);
        let is_new = listed.insert((case, plan.cells[cell.id].tool, command));
        if !is_new {
            continue;
        }

        // What the row above has already said is left blank.
        let starts_case = case_above != Some(case);
        case_above = Some(case);
        let stage_name = if starts_case && plan.stages.len() > 1 {
            cell.stage.clone()
        } else {
            String::new()
        };
        let case_name = if starts_case {
            case_name(group)
        } else {
            String::new()
        };

        table.push([
            stage_name.into(),
            case_name.into(),
            cell.tool.clone().into(),
            Field::code(command),
        ]);
    }

    vec![
        Block::section("Cases"),
        table.into_block(),
        Block::Text(vars_sentence(&plan.vars)),
    ]
}

/// Where there are several groups, one command with its placeholders stands for all those of a case.
fn command_of(plan: &Plan, cell: CellId) -> &str {
    let cell = &plan.cells[cell];
    if plan.groups.len() == 1 || cell.template.is_empty() {
        &cell.command
    } else {
        &cell.template
    }
}

fn case_name(group: &Group) -> String {
    let mut name = group.case.clone();
    if !group.title.is_empty() && group.title != group.case {
        name += &format!(": {}", group.title);
    }

    // The results name only the parameters that vary, and the command may hold the others.
    let fixed = params_text(
        group
            .params
            .iter()
            .filter(|(name, _)| !group.varying.contains(name)),
    );
    if !fixed.is_empty() {
        name += &format!(" ({fixed})");
    }
    name
}

/// It is empty if no var has a value.
fn vars_sentence(vars: &Values) -> String {
    let vars = params_text(vars.iter().filter(|(_, value)| !value.is_null()));
    if vars.is_empty() {
        return String::new();
    }
    format!("Vars: {vars}.")
}
