//! "Matrix": which tool ran on which target, and the reason for every cell that did not.

use std::collections::BTreeMap;
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};

use crate::analysis::{Analysis, CellResult};
use crate::display::Tone;
use crate::model::{Status, TargetId, ToolId};
use crate::report::document::{Block, Field, Grid};

pub fn blocks(analysis: &Analysis) -> Vec<Block> {
    let plan = analysis.plan();
    let mut places: BTreeMap<(TargetId, ToolId), Vec<Rc<CellResult>>> = BTreeMap::new();
    for cell in analysis.cells() {
        let target = plan.groups[cell.group].target;
        let tool = plan.cells[cell.id].tool;
        places.entry((target, tool)).or_default().push(cell);
    }

    let mut table = Grid::new(&["Target", "Tool"])
        .then_figures(&["Cells measured"])
        .then_text(&["Not measured"]);
    for ((target, tool), cells) in places {
        let measured = cells
            .iter()
            .filter(|cell| cell.status == Status::Completed)
            .count();
        table.push([
            Field::from(plan.targets[target].id.clone()),
            Field::from(plan.tools[tool].id.clone()),
            Field::from(format!("{measured} of {}", cells.len())),
            Field::from((Tone::Quiet, why_not_measured(&cells))),
        ]);
    }

    let warnings = plan.warnings.iter().map(|warning| warning.text.clone());
    vec![
        Block::section("Matrix"),
        table.into_block(),
        Block::list(warnings),
    ]
}

/// Each status and reason once, with the cases that have it unless all the cells do.
fn why_not_measured(cells: &[Rc<CellResult>]) -> String {
    let mut cases_by_cause: IndexMap<(Status, Option<&str>), IndexSet<&str>> = IndexMap::new();
    let mut is_any_measured = false;
    for cell in cells {
        if cell.status == Status::Completed {
            is_any_measured = true;
            continue;
        }
        let cause = (cell.status, cell.error.as_deref());
        cases_by_cause
            .entry(cause)
            .or_default()
            .insert(&cell.benchmark_id);
    }

    let has_one_cause_for_all = !is_any_measured && cases_by_cause.len() == 1;
    let mut texts = Vec::new();
    for ((status, reason), cases) in cases_by_cause {
        let mut text = status.word().to_owned();
        if !has_one_cause_for_all {
            let cases: Vec<&str> = cases.into_iter().collect();
            text += &format!(" ({})", cases.join(", "));
        }
        if let Some(reason) = reason {
            text += &format!(": {reason}");
        }
        texts.push(text);
    }
    texts.join("; ")
}
