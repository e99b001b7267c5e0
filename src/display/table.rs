//! The results table: which rows it has. `columns` fits it to its room, and `entries` says what is in it.

mod columns;
mod entries;

use self::columns::{Heading, Widths};
use super::listings::{of_functions, of_metrics, of_results};
use super::text_table::{GAP, plain_text};
use super::tone::{Segments, Tone};
use crate::analysis::Analysis;
use crate::model::{CPU, CellId, Measure, PEAK_RSS, StageId, Status, WALL};

/// Wide enough that nothing is cut in a file or a pipe.
pub const UNLIMITED_WIDTH: usize = 400;
/// For each cell: of its named results, and of its functions.
const MOST_LISTED: usize = 10;

/// Only a screen draws intervals: text is also for pipes and screen readers.
#[derive(Clone, Copy, PartialEq)]
pub enum Medium {
    Screen,
    Text,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Row {
    /// Its number and its title.
    Stage(StageId),
    /// The column titles for the cells that follow.
    Header(CellId),
    /// A group whose label is too long for a column, or a change of target.
    Caption(CellId),
    /// Only the first of a group names the case.
    Cell { cell: CellId, first_of_group: bool },
    /// One of the group's further metrics, by its position among them.
    Metric { cell: CellId, position: usize },
    /// A line of what is listed under the cell, by its position among all such lines.
    Listed { cell: CellId, position: usize },
}

impl Row {
    /// The cell whose figures it has.
    pub fn cell(self) -> Option<CellId> {
        match self {
            Self::Cell { cell, .. } | Self::Metric { cell, .. } | Self::Listed { cell, .. } => {
                Some(cell)
            }
            Self::Stage(_) | Self::Header(_) | Self::Caption(_) => None,
        }
    }
}

pub struct Table<'a> {
    analysis: &'a Analysis<'a>,
    pub rows: Vec<Row>,
    listed: Vec<Segments>,
    /// What each column would take if there were room.
    wanted: Widths,
    room: usize,
}

/// CPU time and memory, where they stand beside wall time and have no other place.
fn usage_of(analysis: &Analysis, cell: CellId) -> [Option<&'static str>; 2] {
    let group = analysis.plan().group_of(cell);
    let is_of_wall =
        group.primary.name == WALL && group.harness.is_none() && group.beside.is_none();
    let has_usage = || {
        group
            .cells
            .iter()
            .any(|cell| analysis.progress(*cell).has_usage)
    };
    let is_free = |name: &str| group.also_judged.iter().all(|metric| metric.name != name);
    [CPU, PEAK_RSS].map(|name| (is_of_wall && is_free(name) && has_usage()).then_some(name))
}

impl<'a> Table<'a> {
    pub fn new(
        analysis: &'a Analysis,
        cells: &[CellId],
        room: usize,
        medium: Medium,
        name_stages: bool,
    ) -> Self {
        let has_usage = cells
            .iter()
            .any(|cell| usage_of(analysis, *cell) != [None; 2]);
        let wanted = Widths::wanted(analysis, cells, room, medium, has_usage);
        let mut table = Self {
            analysis,
            rows: Vec::new(),
            listed: Vec::new(),
            wanted,
            room,
        };
        table.arrange(cells, name_stages);
        table
    }

    fn lines_under(&self, id: CellId) -> Vec<Segments> {
        let cell = &self.analysis.cell(id);
        let mut listings = vec![
            of_results(self.analysis, cell, MOST_LISTED),
            of_functions(self.analysis, cell, MOST_LISTED),
        ];
        if cell.why.is_some() && cell.status == Status::Completed {
            listings.push(of_metrics(self.analysis, cell).without_spread());
        }
        let lines = listings
            .iter()
            .flat_map(|listing| listing.lines(self.room.saturating_sub(GAP)));
        lines
            .map(|line| [vec![(Tone::Plain, " ".repeat(GAP))], line].concat())
            .collect()
    }

    fn arrange(&mut self, cells: &[CellId], name_stages: bool) {
        let plan = self.analysis.plan();
        let mut previous: Option<CellId> = None;
        for cell in cells.iter().copied() {
            let changed =
                |same: &dyn Fn(CellId) -> bool| previous.is_none_or(|previous| !same(previous));
            let group = plan.group_of(cell);
            let new_stage = changed(&|other| plan.group_of(other).stage == group.stage);
            let new_target = plan.has_several_targets()
                && (new_stage || changed(&|other| plan.group_of(other).target == group.target));
            let first_of_group =
                changed(&|other| plan.cells[other].group == plan.cells[cell].group);
            if new_stage && name_stages {
                self.rows.push(Row::Stage(group.stage));
            }
            if new_stage
                || (first_of_group && changed(&|other| self.titles(other) == self.titles(cell)))
            {
                self.rows.push(Row::Header(cell));
            }
            if plan.groups.len() > 1
                && (new_target || (first_of_group && self.wanted[Heading::Case] == 0))
            {
                self.rows.push(Row::Caption(cell));
            }
            self.rows.push(Row::Cell {
                cell,
                first_of_group,
            });
            let progress = self.analysis.progress(cell);
            if progress.rounds > 0 && progress.status != Status::Error {
                self.rows.extend(
                    (0..group.further_metrics().count())
                        .map(|position| Row::Metric { cell, position }),
                );
            }
            if group.harness.is_some() || group.design.has(Measure::Functions) {
                let first = self.listed.len();
                self.listed.extend(self.lines_under(cell));
                self.rows.extend(
                    (first..self.listed.len()).map(|position| Row::Listed { cell, position }),
                );
            }
            previous = Some(cell);
        }
    }

    /// The whole table as lines of text.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (row, line) in self
            .rows
            .iter()
            .zip(self.lay_out(&self.rows).lines(self.room))
        {
            if matches!(row, Row::Stage(_)) && !lines.is_empty() {
                lines.push(String::new());
            }
            let indent = if matches!(row, Row::Stage(_) | Row::Caption(_)) {
                ""
            } else {
                "  "
            };
            lines.push(format!("{indent}{}", plain_text(&line)));
        }
        lines
    }
}
