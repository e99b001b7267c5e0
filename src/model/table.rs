//! The results table, laid out once for the dashboard, plain text and the text files.

use std::ops::Range;

use super::comparison::Verdict;
use super::findings::Tone;
use super::plan::{CellId, ROWS, StageId};
use super::state::RunState;
use super::statistics::{median, summarize};
use super::status::Status;
use super::text::{clip, clip_middle, pad, pad_left, printable, width};
use super::units::{format_change, format_percent, format_value};

/// Wide enough that nothing is cut in a file or a pipe.
pub const UNLIMITED_WIDTH: usize = 400;
pub const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const FAILED_ROUND: char = '×';
const VERDICT_WIDTH: usize = 25;

pub type Segments = Vec<(Tone, String)>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Row {
    Stage(StageId),
    /// The column titles for the cells that follow.
    Header(CellId),
    /// A group whose label is too long for a column, or a change of target.
    Caption(CellId),
    Cell {
        cell: CellId,
        first_of_group: bool,
    },
}

pub struct Table<'a> {
    state: &'a RunState,
    pub rows: Vec<Row>,
    columns: usize,
    /// 0 when groups are named in captions.
    case: usize,
    tool: usize,
    rounds: usize,
    value: usize,
    show_p95: bool,
    beside: usize,
    change: usize,
}

/// Splits a series into at most `count` runs of rounds, as even as can be.
pub fn buckets(length: usize, count: usize) -> impl Iterator<Item = Range<usize>> {
    let count = count.min(length);
    (0..count).map(move |index| index * length / count..(index + 1) * length / count)
}

/// A bar for each round, or for each run of rounds when they do not fit.
pub fn sparkline(series: &[f64], columns: usize) -> String {
    let heights: Vec<Option<f64>> = buckets(series.len(), columns).map(|rounds| median(&series[rounds])).collect();
    let low = heights.iter().flatten().copied().fold(f64::INFINITY, f64::min);
    let high = heights.iter().flatten().copied().fold(f64::NEG_INFINITY, f64::max);
    // The scale spans a fifth of the value at least, so that a steady tool looks steady.
    let span = (high - low).max(high.abs() / 5.0).max(f64::MIN_POSITIVE);
    // Never a full block, which would run into the row above.
    let bar = |height: f64| BARS[((1.0 + (height - low) / span * 5.0).round() as usize).min(6)];
    heights.into_iter().map(|height| height.map_or(' ', bar)).collect()
}

impl RunState {
    /// The value of the metric that stands beside the primary one.
    pub fn beside_value(&self, cell: CellId) -> Option<f64> {
        let metric = self.plan.group_of(cell).beside.as_ref()?;
        if metric.name == ROWS { self.row_count(cell) } else { median(self.cells[cell].series(&metric.name)) }
    }

    /// The rows of a cell's output, as counted or as it reported them.
    pub fn row_count(&self, cell: CellId) -> Option<f64> {
        median(self.cells[cell].series(ROWS)).or(self.cells[cell].rows.map(|rows| rows as f64))
    }

    /// The last column of the table: a verdict, or else a status.
    pub fn outcome(&self, cell: CellId) -> (Tone, String) {
        let (status, reason) = self.status_with_reason(cell);
        let described = || format!("{}  {}", status.word(), reason.unwrap_or_default());
        match (status, self.cells[cell].failed_check()) {
            (Status::Error, _) => return (Tone::Bad, described()),
            (Status::Cancelled, _) => return (Tone::Caution, described()),
            (Status::Skipped | Status::Unsupported | Status::Pending, _) => return (Tone::Quiet, described()),
            (_, Some(check)) => return (Tone::Bad, format!("withheld: failed \"{}\"", check.name)),
            _ => {}
        }
        let Some(comparison) = self.comparison(cell) else {
            let alone = self.planned_cells(self.plan.cells[cell].group).count() == 1;
            return (Tone::Quiet, if alone { "measured alone" } else { "reference" }.to_owned());
        };
        let tone = match comparison.verdict {
            Verdict::Faster => Tone::Good,
            Verdict::Slower | Verdict::Withheld => Tone::Caution,
            Verdict::Equivalent | Verdict::Inconclusive => Tone::Plain,
        };
        (tone, if comparison.ratio.is_some() { self.marked(cell, comparison.brief()) } else { comparison.brief() })
    }

    /// How to read the last column.
    pub fn legend(&self) -> String {
        format!(
            "A ratio such as 0.50 [0.45, 0.55] is half the reference's figure: from 0.45 to 0.55, with {} confidence.",
            format_percent(self.settings.confidence)
        )
    }
}

impl<'a> Table<'a> {
    pub fn new(state: &'a RunState, cells: &[CellId], columns: usize, name_stages: bool) -> Self {
        let plan = &state.plan;
        let widest = |measure: &dyn Fn(CellId) -> usize| cells.iter().map(|cell| measure(*cell)).max().unwrap_or(0);
        let case = widest(&|cell| width(&plan.case_label(plan.cells[cell].group))).max(4);
        let tool = widest(&|cell| width(&plan.cell_label(cell))).clamp(4, (columns / 4).max(8));
        let value = widest(&|cell| match plan.group_of(cell).primary.unit.as_str() {
            "s" => 7,
            unit => (width(unit) + 7).clamp(11, 18),
        });
        let beside = widest(&|cell| {
            plan.group_of(cell).beside.as_ref().map_or(0, |metric| if metric.name == ROWS { 7 } else { 9 })
        });
        let change = if state.baseline.is_some() { 8 } else { 0 };
        let mut table =
            Self { state, rows: Vec::new(), columns, case, tool, rounds: 10, value, show_p95: true, beside, change };
        let lone_group = plan.groups.len() == 1;
        if lone_group {
            table.case = 0;
        }
        let most_rounds =
            widest(&|cell| state.cells[cell].rounds().max(state.wanted_rounds(plan.cells[cell].group) as usize));
        let verdict = if cells.iter().any(|cell| plan.group_of(*cell).cells.len() > 1) { VERDICT_WIDTH } else { 14 };
        table.rounds = (most_rounds + 1).clamp(6, 10);
        // What gives way first, when the terminal is narrow.
        if table.fixed_width() + verdict > columns && case > 10 {
            table.case = 0;
        }
        table.show_p95 = table.fixed_width() + verdict <= columns;
        if table.fixed_width() + verdict > columns {
            table.case = 0;
        }
        let spare = columns.saturating_sub(table.fixed_width() + verdict + 8);
        table.rounds = table.rounds.max((table.rounds + spare).min(most_rounds).min(30));
        table.rows = table.arrange(cells, name_stages, lone_group);
        table
    }

    fn fixed_width(&self) -> usize {
        let p95 = if self.show_p95 { self.value } else { 0 };
        let widths = [self.case, self.tool, self.rounds, self.value, p95, self.beside, self.change];
        widths.iter().filter(|width| **width > 0).map(|width| width + 2).sum()
    }

    fn arrange(&self, cells: &[CellId], name_stages: bool, lone_group: bool) -> Vec<Row> {
        let plan = &self.state.plan;
        let mut rows = Vec::new();
        let mut previous: Option<CellId> = None;
        for cell in cells.iter().copied() {
            let changed = |same: &dyn Fn(CellId) -> bool| previous.is_none_or(|previous| !same(previous));
            let group = plan.group_of(cell);
            let new_stage = changed(&|other| plan.group_of(other).stage == group.stage);
            let new_target = plan.has_several_targets()
                && (new_stage || changed(&|other| plan.group_of(other).target == group.target));
            let first_of_group = changed(&|other| plan.cells[other].group == plan.cells[cell].group);
            if new_stage && name_stages {
                rows.push(Row::Stage(group.stage));
            }
            if new_stage || (first_of_group && changed(&|other| self.titles(other) == self.titles(cell))) {
                rows.push(Row::Header(cell));
            }
            if !lone_group && (new_target || (first_of_group && self.case == 0)) {
                rows.push(Row::Caption(cell));
            }
            rows.push(Row::Cell { cell, first_of_group });
            previous = Some(cell);
        }
        rows
    }

    /// The titles of the columns that depend on the case.
    fn titles(&self, cell: CellId) -> (&str, String) {
        let (plan, group) = (&self.state.plan, self.state.plan.group_of(cell));
        let beside = group.beside.as_ref().map_or("", |metric| metric.name.rsplit('_').next().unwrap_or_default());
        let reference = self.state.group_reference(plan.cells[cell].group).filter(|_| group.cells.len() > 1);
        // Where one tool is set against itself, the title need not change with the tool.
        let is_one_tool = group.cells.iter().all(|other| plan.cells[*other].tool == plan.cells[cell].tool);
        let name = |reference| if is_one_tool { plan.variant_label(reference) } else { plan.cell_label(reference) };
        (beside, reference.map(|reference| format!("against {}", name(reference))).unwrap_or_default())
    }

    pub fn render(&self, row: Row) -> Segments {
        let plan = &self.state.plan;
        let whole = |tone, text: String| vec![(tone, clip(&printable(&text), self.columns))];
        match row {
            Row::Stage(id) => {
                let stage = &plan.stages[id];
                let title = if stage.title == stage.id { String::new() } else { format!(": {}", stage.title) };
                whole(Tone::Plain, format!("{} {}{title}", id + 1, stage.id))
            }
            Row::Caption(cell) if self.case == 0 => whole(Tone::Plain, plan.group_label(plan.cells[cell].group)),
            Row::Caption(cell) => whole(Tone::Plain, format!("on {}", plan.target_of(cell).id)),
            Row::Header(cell) => {
                let (beside, against) = self.titles(cell);
                let titles = ["case", "tool", "rounds", "median", "p95", beside, "baseline", &against];
                self.lay_out(titles.map(|title| (Tone::Quiet, title.to_owned())))
            }
            Row::Cell { cell, first_of_group } => self.lay_out(self.fields(cell, first_of_group)),
        }
    }

    fn fields(&self, cell: CellId, first_of_group: bool) -> [(Tone, String); 8] {
        let (state, plan) = (self.state, &self.state.plan);
        let group = plan.group_of(cell);
        let status = state.status(cell);
        let series = state.cells[cell].series(&group.primary.name);
        let summary = summarize(series).filter(|_| status != Status::Error);
        let tone = if matches!(status, Status::Completed | Status::Running | Status::Error) {
            Tone::Plain
        } else {
            Tone::Quiet
        };
        let shown =
            |value: Option<f64>, unit: &str| (tone, value.map(|value| format_value(value, unit)).unwrap_or_default());
        let rounds = match status {
            Status::Error => (Tone::Bad, format!("{}{FAILED_ROUND}", sparkline(series, self.rounds - 1))),
            _ => (tone, sparkline(series, self.rounds)),
        };
        let change = state.baseline.as_ref().and_then(|baseline| state.change_against(baseline, cell).ok());
        let worse =
            change.as_ref().is_some_and(|change| change.is_worse_by(state.settings.margin, group.primary.better));
        [
            (Tone::Plain, if first_of_group { plan.case_label(plan.cells[cell].group) } else { String::new() }),
            (tone, clip_middle(&printable(&plan.cell_label(cell)), self.tool)),
            rounds,
            shown(summary.map(|summary| summary.median), &group.primary.unit),
            shown(summary.map(|summary| summary.p95), &group.primary.unit),
            shown(summary.and(state.beside_value(cell)), group.beside.as_ref().map_or("", |metric| &metric.unit)),
            (
                if worse { Tone::Caution } else { tone },
                change.and_then(|change| change.quotient()).map(format_change).unwrap_or_default(),
            ),
            if matches!(status, Status::Waiting | Status::Running) && series.is_empty() {
                (Tone::Quiet, String::new())
            } else {
                state.outcome(cell)
            },
        ]
    }

    fn lay_out(&self, fields: [(Tone, String); 8]) -> Segments {
        let p95 = if self.show_p95 { self.value } else { 0 };
        let widths = [self.case, self.tool, self.rounds, self.value, p95, self.beside, self.change];
        // A cell without figures gives their columns to its reason.
        let filled = if fields[3..7].iter().all(|(_, text)| text.is_empty()) { 3 } else { widths.len() };
        let mut segments = Segments::new();
        let mut used = 0;
        for (index, columns) in widths.into_iter().enumerate().take(filled).filter(|(_, columns)| *columns > 0) {
            let (tone, text) = &fields[index];
            // A figure is never cut: a wrong number is worse than a ragged column.
            let text = if index < 3 { pad(text, columns) } else { pad_left(text, columns.max(width(text))) };
            used += width(&text) + 2;
            segments.push((*tone, text + "  "));
        }
        let (tone, text) = &fields[7];
        let room = self.columns.saturating_sub(used);
        // An interval is left out whole. The details have it.
        let text = text.rsplit_once(" [").filter(|_| width(text) > room).map_or(text.as_str(), |(verdict, _)| verdict);
        segments.push((*tone, clip(&printable(text), room)));
        segments
    }

    /// The whole table as lines of text.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for row in &self.rows {
            if matches!(row, Row::Stage(_)) && !lines.is_empty() {
                lines.push(String::new());
            }
            let text: String = self.render(*row).into_iter().map(|(_, text)| text).collect();
            let indent = if matches!(row, Row::Stage(_) | Row::Caption(_)) { "" } else { "  " };
            lines.push(format!("{indent}{}", text.trim_end()));
        }
        lines
    }
}

impl RunState {
    /// The results as they stay in the scrollback, and as `benchmarks.txt` has them.
    pub fn results_text(&self, columns: usize) -> String {
        let cells: Vec<CellId> = self.tabulated_cells().collect();
        let mut lines = vec![format!("benchgate · {} · RESULTS", printable(&self.plan.suite.name)), String::new()];
        lines.extend(Table::new(self, &cells, columns.saturating_sub(2), self.plan.stages.len() > 1).lines());
        lines.push(String::new());
        let mut say = |mark: &str, text: &str| {
            for (index, line) in super::text::wrap(text, columns.saturating_sub(2).max(20)).into_iter().enumerate() {
                lines.push(format!("{} {line}", if index == 0 { mark } else { " " }));
            }
        };
        let comparisons: Vec<_> =
            cells.iter().filter_map(|cell| self.comparison(*cell)).filter(|found| found.ratio.is_some()).collect();
        match self.plan.groups.len() {
            1 => comparisons.iter().for_each(|comparison| say(" ", &comparison.sentence(self))),
            _ if comparisons.iter().any(|found| found.ratio.is_some_and(|ratio| ratio.interval.is_some())) => {
                say(" ", &self.legend())
            }
            _ => {}
        }
        if let Some(baseline) = &self.baseline {
            say(" ", &format!("The baseline column is the unpaired change in the median since {}.", baseline.name));
        }
        let warnings = [self.absent_tools(), self.environment.noise.clone(), self.warnings()];
        warnings.iter().flatten().for_each(|warning| say("!", warning));
        self.statements().iter().for_each(|(tone, text)| say(tone.mark(), text));
        lines.join("\n") + "\n"
    }
}

impl Tone {
    /// A sign that carries the tone where there is no colour.
    pub fn mark(self) -> &'static str {
        match self {
            Self::Good => "✓",
            Self::Bad => "✗",
            Self::Caution => "!",
            Self::Plain | Self::Quiet => " ",
        }
    }
}
