//! How wide the columns of the results table are, and which of them give way in a narrow terminal.

use std::iter;

use strum::IntoEnumIterator;

use super::columns::{ByHeading, Heading};
use super::titles::{MEMORY_TITLES, UsageColumns};
use crate::analysis::{Analysis, FEWEST_FOR_P95, Verdict};
use crate::display::text_table::{Column, GAP};
use crate::display::verdicts::verdict_words;
use crate::model::{CellId, Group, MetricInfo, Plan, Presentation, ROWS, SECONDS, width};

/// The room of `-1.2% [-4.1, +3.4]`, with the space before it.
const USUAL_RATIO: usize = 19;
/// The room of `inconclusive -1.2% [-4.1, +3.4]`, which is kept from the start so that no column jumps.
const USUAL_VERDICT: usize = "inconclusive".len() + USUAL_RATIO;
/// The room of a time such as `20.0 ms`.
const USUAL_TIME: usize = 7;
/// The room of any other figure with a short unit.
const USUAL_FIGURE: usize = 9;
const WIDEST_FIGURE: usize = 18;
const USUAL_ROW_COUNT: usize = 6;
const NARROWEST_ROUNDS: usize = 6;
const WIDEST_ROUNDS: usize = 30;
/// Names are cut to this width before the last figures go, and to the narrowest after that.
const SHORT_TOOL: usize = 14;
const NARROWEST_TOOL: usize = 8;
/// An odd number puts 1 in the middle.
const WHISKER_WIDTHS: [usize; 3] = [21, 11, 7];

/// What gives way first, in this order. Each step is a column and the most that it keeps.
const OPTIONAL_COLUMNS: [(Heading, usize); 6] = [
    (Heading::Rounds, 10),
    (Heading::Memory, USUAL_FIGURE),
    (Heading::Whisker, WHISKER_WIDTHS[1]),
    (Heading::P95, 0),
    (Heading::Memory, 0),
    (Heading::Cpu, 0),
];

/// Where a table is shown. Only a screen draws intervals, since text is also for pipes and screen readers.
#[derive(Clone, Copy, PartialEq)]
pub enum Medium {
    Screen,
    Text,
}

/// The width of each column of the results table. One that is left out has 0.
pub type Widths = ByHeading<usize>;

impl Widths {
    /// What the columns would take, from the plan and the counts of rounds alone. No cell is worked out for it.
    pub fn wanted(analysis: &Analysis, cells: &[CellId], room: usize, medium: Medium) -> Self {
        let plan = analysis.plan();
        let groups = || cells.iter().map(|cell| plan.group_of(*cell));
        let rounds = greatest(cells.iter().map(|cell| expected_rounds(analysis, *cell)));

        let mut widths = Self::default();
        widths[Heading::Case] = case_width(plan, cells);
        widths[Heading::Tool] = tool_width(analysis, cells, room);
        widths[Heading::Rounds] = rounds.clamp(NARROWEST_ROUNDS, WIDEST_ROUNDS);
        widths[Heading::Median] = median_width(analysis, cells);
        if rounds >= FEWEST_FOR_P95 {
            widths[Heading::P95] = widths[Heading::Median];
        }
        widths[Heading::Beside] = greatest(groups().map(beside_width));

        if groups().any(|group| UsageColumns::of(analysis, group).has_any()) {
            widths[Heading::Cpu] = USUAL_TIME;
            widths[Heading::Memory] = MEMORY_TITLES[0].len();
        }
        if analysis.baseline().is_some() {
            widths[Heading::Baseline] = "baseline".len();
        }
        if analysis.limit_terms().is_some() {
            widths[Heading::Limit] = "undecided".len();
        }

        let is_compared = groups().any(|group| group.cells.len() > 1);
        if is_compared && medium == Medium::Screen {
            widths[Heading::Whisker] = WHISKER_WIDTHS[0];
        }
        widths[Heading::Verdict] = if is_compared {
            verdict_width(analysis, cells)
        } else {
            "measured alone".len()
        };

        // Groups are named in captions before a name or a whisker is cut short.
        let mut lean = widths.clone();
        lean.drop_optional_columns(0);
        if lean.total() > room {
            widths[Heading::Case] = 0;
        }
        widths
    }

    /// Narrows the columns until they fit, from the least needed on. Says whether all that is left does fit.
    pub fn fit(&mut self, room: usize) -> bool {
        self.drop_optional_columns(room);
        self.give_way(Heading::Whisker, WHISKER_WIDTHS[2], room);
        self.give_way(Heading::Rounds, NARROWEST_ROUNDS, room);

        self.shorten_names(SHORT_TOOL, room);
        self.give_way(Heading::Beside, 0, room);
        self.give_way(Heading::Limit, 0, room);

        self.shorten_names(NARROWEST_TOOL, room);
        self.give_way(Heading::Rounds, 0, room);
        self.give_way(Heading::Whisker, 0, room);

        self.total() <= room
    }

    pub fn shown(&self) -> impl Iterator<Item = Heading> {
        Heading::iter().filter(|heading| self[*heading] > 0)
    }

    pub fn columns(&self) -> Vec<Column> {
        self.shown()
            .map(|heading| Column {
                width: self[heading],
                has_figures: heading.has_figures(),
            })
            .collect()
    }

    fn total(&self) -> usize {
        let with_gaps: usize = self.shown().map(|heading| self[heading] + GAP).sum();
        with_gaps.saturating_sub(GAP)
    }

    /// Narrows one column to `most`, unless the table fits already.
    fn give_way(&mut self, heading: Heading, most: usize, room: usize) {
        if self.total() > room {
            self[heading] = self[heading].min(most);
        }
    }

    fn drop_optional_columns(&mut self, room: usize) {
        for (heading, most) in OPTIONAL_COLUMNS {
            self.give_way(heading, most, room);
        }
    }

    /// Takes from the names what the table is too wide by, but leaves them `least`.
    fn shorten_names(&mut self, least: usize, room: usize) {
        let excess = self.total().saturating_sub(room);
        let most = self[Heading::Tool].saturating_sub(excess).max(least);
        self.give_way(Heading::Tool, most, room);
    }
}

fn greatest(values: impl Iterator<Item = usize>) -> usize {
    values.max().unwrap_or(0)
}

/// The rounds that a cell has, or those that it is sure to get.
fn expected_rounds(analysis: &Analysis, cell: CellId) -> usize {
    let progress = analysis.progress(cell);
    progress.rounds.max(progress.wanted_rounds)
}

/// The metrics in which a cell has a row. The primary one comes first.
fn metrics_with_rows<'a>(
    analysis: &Analysis<'a>,
    cell: CellId,
) -> impl Iterator<Item = &'a MetricInfo> {
    let group = analysis.plan().group_of(cell);
    let planned = iter::once(&group.primary).chain(group.further_metrics());
    planned.map(move |metric| analysis.metric(cell, metric))
}

fn case_width(plan: &Plan, cells: &[CellId]) -> usize {
    if plan.groups.len() <= 1 {
        return 0;
    }
    let labels = cells
        .iter()
        .map(|cell| plan.case_label(plan.cells[*cell].group));
    greatest(labels.map(|label| width(&label))).max("case".len())
}

/// The column has the labels of the cells, and under each of them the names of its further metrics.
fn tool_width(analysis: &Analysis, cells: &[CellId], room: usize) -> usize {
    let mut widest = 0;
    for cell in cells.iter().copied() {
        widest = widest.max(width(&analysis.plan().cell_label(cell)));
        for metric in metrics_with_rows(analysis, cell).skip(1) {
            widest = widest.max(GAP + width(&metric.name));
        }
    }
    let most = (room / 4).max(NARROWEST_TOOL);
    widest.clamp("tool".len(), most)
}

fn median_width(analysis: &Analysis, cells: &[CellId]) -> usize {
    let presentation = &analysis.plan().suite.presentation;
    let metrics = cells
        .iter()
        .flat_map(|cell| metrics_with_rows(analysis, *cell));
    greatest(metrics.map(|metric| figure_width(presentation, metric)))
}

fn figure_width(presentation: &Presentation, metric: &MetricInfo) -> usize {
    let has_fixed_multiple = presentation.multiple(&metric.name, &metric.unit).is_some();
    if metric.unit == SECONDS && !has_fixed_multiple {
        return USUAL_TIME;
    }
    ("123 ".len() + width(&metric.unit)).clamp(USUAL_FIGURE, WIDEST_FIGURE)
}

fn beside_width(group: &Group) -> usize {
    match &group.beside {
        Some(metric) if metric.name == ROWS => USUAL_ROW_COUNT,
        Some(_) => USUAL_FIGURE,
        None => 0,
    }
}

fn verdict_width(analysis: &Analysis, cells: &[CellId]) -> usize {
    let terms = analysis.terms();
    let metrics = cells
        .iter()
        .flat_map(|cell| metrics_with_rows(analysis, *cell));
    let words = metrics.map(|metric| verdict_words(terms, metric, Verdict::Slower));
    let widest = greatest(words.map(|words| width(&words)));
    USUAL_VERDICT.max(widest + USUAL_RATIO)
}
