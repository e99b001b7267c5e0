//! The grid of the matrix, with a row for each target and a column for each tool.

use std::collections::{BTreeSet, HashMap};

use crate::display::{Column, Entry, GAP, TextTable, Tone};
use crate::model::{Availability, CellId, RunState, TargetId, ToolId, counted, width};
use crate::screens::body::Body;
use crate::screens::lines::line;
use crate::screens::look::QUIET;
use crate::screens::tables::{CURSOR, CURSOR_WIDTH, table};

const NARROWEST_TARGET_COLUMN: usize = 6;
const NARROWEST_TOOL_COLUMN: usize = 9;
const WIDEST_TOOL_COLUMN: usize = 24;
/// A longer version does not widen its column.
const LONGEST_VERSION: usize = 12;
/// The start of a reason stands in the grid only if it is no longer than this.
const LONGEST_GIST: usize = 16;
const COLUMN_MARGIN: usize = CURSOR_WIDTH + GAP;

/// The included cells of a run, by their tool and their target.
pub struct Grid<'a> {
    state: &'a RunState,
    targets: Vec<TargetId>,
    tools: Vec<ToolId>,
    cells: HashMap<(ToolId, TargetId), Vec<CellId>>,
}

/// A place in the grid.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spot {
    pub row: usize,
    pub column: usize,
}

/// The column of a tool, by its position in the grid.
struct ToolColumn {
    position: usize,
    width: usize,
}

impl<'a> Grid<'a> {
    /// The titles of the tools, and their versions.
    pub const HEADING_ROWS: usize = 2;

    pub fn new(state: &'a RunState) -> Self {
        let mut cells: HashMap<_, Vec<CellId>> = HashMap::new();
        for cell in state.included_cells() {
            let tool = state.plan.cells[cell].tool;
            let target = state.plan.group_of(cell).target;
            cells.entry((tool, target)).or_default().push(cell);
        }

        let (tools, targets): (BTreeSet<_>, BTreeSet<_>) = cells.keys().copied().unzip();
        Self {
            state,
            targets: targets.into_iter().collect(),
            tools: tools.into_iter().collect(),
            cells,
        }
    }

    pub fn targets(&self) -> &[TargetId] {
        &self.targets
    }

    pub fn has_row(&self, row: usize) -> bool {
        row < self.targets.len()
    }

    /// The spot itself, or else the nearest one that is in the grid.
    pub fn nearest_to(&self, spot: Spot) -> Spot {
        Spot {
            row: spot.row.min(self.targets.len().saturating_sub(1)),
            column: spot.column.min(self.tools.len().saturating_sub(1)),
        }
    }

    /// The tool and the target at a spot, if they have a cell that could run.
    pub fn runnable_pair(&self, spot: Spot) -> Option<(ToolId, TargetId)> {
        let tool = *self.tools.get(spot.column)?;
        let target = *self.targets.get(spot.row)?;
        let cells = self.cells.get(&(tool, target))?;
        if self.count_runnable(cells) == 0 {
            return None;
        }
        Some((tool, target))
    }

    fn availability(&self, cell: CellId) -> &Availability {
        &self.state.plan.cells[cell].availability
    }

    fn count_runnable(&self, cells: &[CellId]) -> usize {
        let runnable = cells
            .iter()
            .filter(|cell| !self.availability(**cell).is_unsupported());
        runnable.count()
    }

    /// With a cursor, the block of tools that it is in. Without, all the blocks.
    pub fn body(&self, cursor: Option<Spot>, columns: usize) -> Body {
        let targets_width = self.targets_width(columns);
        let blocks = self.blocks(columns.saturating_sub(targets_width));
        let Some(spot) = cursor else {
            let tables = blocks
                .iter()
                .map(|block| self.block(block, targets_width, None));
            return Body::spaced(tables);
        };

        let has_cursor = |column: &ToolColumn| column.position == spot.column;
        let Some(block) = blocks.iter().find(|block| block.iter().any(has_cursor)) else {
            return Body::default();
        };
        let mut body = self.block(block, targets_width, cursor);
        if blocks.len() > 1 {
            let others = counted(self.tools.len() - block.len(), "more tool");
            body = body.then(line(QUIET, format!("←→ {others}")));
        }
        body
    }

    fn targets_width(&self, columns: usize) -> usize {
        let targets = &self.state.plan.targets;
        let widest_name = self
            .targets
            .iter()
            .map(|target| width(&targets[*target].id))
            .max();
        let wanted = widest_name.unwrap_or(0).min(columns / 4);
        wanted.max(NARROWEST_TARGET_COLUMN)
    }

    fn tool_width(&self, id: ToolId) -> usize {
        let tool = &self.state.plan.tools[id];
        let version = tool.version.as_deref().unwrap_or_default();

        let mut wanted = width(tool.title()).max(width(version).min(LONGEST_VERSION));
        for target in &self.targets {
            let (_, words) = self.words_for(id, *target);
            wanted = wanted.max(width(&words));
        }
        wanted.clamp(NARROWEST_TOOL_COLUMN, WIDEST_TOOL_COLUMN)
    }

    /// The columns of the tools, in blocks that fit in so much room. A block has at least one.
    fn blocks(&self, room: usize) -> Vec<Vec<ToolColumn>> {
        let mut blocks = Vec::new();
        let mut block = Vec::new();
        let mut taken = 0;

        for (position, tool) in self.tools.iter().enumerate() {
            let width = self.tool_width(*tool);
            if !block.is_empty() && taken + width + COLUMN_MARGIN > room {
                blocks.push(std::mem::take(&mut block));
                taken = 0;
            }
            block.push(ToolColumn { position, width });
            taken += width + COLUMN_MARGIN;
        }
        if !block.is_empty() {
            blocks.push(block);
        }
        blocks
    }

    fn block(&self, block: &[ToolColumn], targets_width: usize, cursor: Option<Spot>) -> Body {
        let plan = &self.state.plan;

        let mut columns = vec![Column::of_words(targets_width)];
        let mut titles = vec![Entry::default()];
        let mut versions = vec![Entry::new(Tone::Quiet, "target")];
        for column in block {
            let id = self.tools[column.position];
            let title = plan.tools[id].title().to_owned();
            let version = plan.tools[id].version.clone().unwrap_or_default();

            columns.push(Column::of_words(CURSOR_WIDTH + column.width));
            titles.push(entry((Tone::Series(id.into()), title), false));
            versions.push(entry((Tone::Quiet, version), false));
        }

        let mut rows = vec![titles, versions];
        for (row, target) in self.targets.iter().enumerate() {
            let mut entries = vec![Entry::new(Tone::Plain, &plan.targets[*target].id)];
            for column in block.iter().map(|column| column.position) {
                let words = self.words_for(self.tools[column], *target);
                entries.push(entry(words, cursor == Some(Spot { row, column })));
            }
            rows.push(entries);
        }
        table(TextTable { columns, rows })
    }

    /// What a tool is to do on a target, in a few words.
    fn words_for(&self, tool: ToolId, target: TargetId) -> (Tone, String) {
        let Some(cells) = self.cells.get(&(tool, target)) else {
            return (Tone::Quiet, "· no case".to_owned());
        };
        let runnable = self.count_runnable(cells);

        if runnable == 0 {
            let reason = self.availability(cells[0]).reason().unwrap_or_default();
            return (Tone::Bad, format!("✗ {}", gist_of(reason)));
        }
        if self.state.selection.left_out.contains(&(tool, target)) {
            return (Tone::Quiet, "– left out".to_owned());
        }
        if cells
            .iter()
            .any(|cell| self.availability(*cell).is_pending())
        {
            return (Tone::Plain, format!("? {runnable} pending"));
        }

        let all = counted(cells.len(), "cell");
        if runnable < cells.len() {
            return (Tone::Good, format!("✓ {runnable} of {all}"));
        }
        (Tone::Good, format!("✓ {all}"))
    }
}

/// The words behind the cursor, or behind the room for it.
fn entry(words: (Tone, String), has_cursor: bool) -> Entry {
    let pointer = if has_cursor {
        CURSOR.to_owned()
    } else {
        " ".repeat(CURSOR_WIDTH)
    };
    Entry::Words(vec![(Tone::Focus, pointer), words])
}

/// The start of a reason, if that is short. The whole of it stands under the grid.
fn gist_of(reason: &str) -> &str {
    let start = reason.split([':', ';', '(']).next().unwrap_or_default();
    let gist = start.trim_end_matches(['.', ' ']);
    if width(gist) > LONGEST_GIST {
        return "cannot run";
    }
    gist
}
