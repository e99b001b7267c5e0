//! Why cells cannot run, or are still pending. Each reason is said once, with all the cells that it concerns.

use indexmap::{IndexMap, IndexSet};

use crate::display::Tone;
use crate::model::{CellId, Plan, RunState, clip};
use crate::screens::lines::{Line, hanging, shortened, span};
use crate::screens::look::{PLAIN, style_of};

const LONGEST_LIST: usize = 120;

/// Gives one of the names that a cell has, such as that of its target.
type NameOf = fn(&Plan, CellId) -> &str;

/// What tells the cells of a tool apart, each with the word that leads to it in a sentence.
const QUALIFIERS: [(&str, NameOf); 3] = [
    ("on", |plan, cell| &plan.target_of(cell).id),
    ("in", |plan, cell| &plan.stage_of(cell).id),
    ("for", |plan, cell| &plan.group_of(cell).case),
];

#[derive(PartialEq, Eq, Hash)]
struct Obstacle<'a> {
    is_pending: bool,
    reason: &'a str,
}

pub fn lines(state: &RunState, columns: usize) -> Vec<Line> {
    let plan = &state.plan;
    let included: Vec<CellId> = state.included_cells().collect();

    let mut concerned: IndexMap<Obstacle, Vec<CellId>> = IndexMap::new();
    for cell in &included {
        let availability = &plan.cells[*cell].availability;
        if let Some(reason) = availability.reason() {
            let is_pending = availability.is_pending();
            let obstacle = Obstacle { is_pending, reason };
            concerned.entry(obstacle).or_default().push(*cell);
        }
    }

    let mut lines = Vec::new();
    for (obstacle, cells) in concerned {
        let mark = if obstacle.is_pending {
            span(PLAIN, "? ")
        } else {
            span(style_of(Tone::Bad), "✗ ")
        };
        let names = describe(plan, &cells, &included);
        let text = format!("{names}: {}", shortened(plan, obstacle.reason));
        lines.extend(hanging(mark, PLAIN, &text, columns));
    }
    lines
}

/// Names some cells by their tools, and by their other names only where those tell them from the rest of `all`.
fn describe(plan: &Plan, cells: &[CellId], all: &[CellId]) -> String {
    let tool_of: NameOf = |plan, cell| &plan.tool_of(cell).id;
    let tools = names(plan, cells, tool_of);
    let mut text = list(&tools);

    // These are the cells that the text so far could mean.
    let mut meant = all.to_vec();
    meant.retain(|cell| tools.contains(tool_of(plan, *cell)));

    for (word, name_of) in QUALIFIERS {
        let own = names(plan, cells, name_of);
        let meant_before = meant.len();
        meant.retain(|cell| own.contains(name_of(plan, *cell)));
        if meant.len() < meant_before {
            text = format!("{text} {word} {}", list(&own));
        }
    }
    text
}

fn names<'a>(plan: &'a Plan, cells: &[CellId], name_of: NameOf) -> IndexSet<&'a str> {
    cells.iter().map(|cell| name_of(plan, *cell)).collect()
}

fn list(names: &IndexSet<&str>) -> String {
    let names: Vec<&str> = names.iter().copied().collect();
    clip(&names.join(", "), LONGEST_LIST)
}
