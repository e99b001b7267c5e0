//! The results table, laid out once for the dashboard, plain text and the text files.

use super::gate::gate_tone;
use super::listings::{of_functions, of_metrics, of_results, shown_median};
use super::tone::{Segments, Tone};
use super::verdicts::{Detail, outcome, verdict, verdict_words};
use crate::analysis::{Analysis, Measurement, Verdict};
use crate::model::{
    CPU, CellId, MetricInfo, PEAK_RSS, Presentation, ROWS, SECONDS, StageId, Status, WALL, clip, clip_middle,
    format_change, pad, pad_left, printable, width,
};

/// Wide enough that nothing is cut in a file or a pipe.
pub const UNLIMITED_WIDTH: usize = 400;
pub const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const FAILED_ROUND: char = '×';
const VERDICT_WIDTH: usize = 25;
/// By leaving out its interval.
const SHORT_VERDICT_SAVES: usize = 7;
/// For each cell: of its named results, and of its functions.
const MOST_LISTED: usize = 10;
const COLUMNS: usize = 10;
/// The title of `peak_rss`, where there is room and where there is not.
const MEMORY_TITLES: [&str; 2] = ["largest process", "max RSS"];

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
            Self::Cell { cell, .. } | Self::Metric { cell, .. } | Self::Listed { cell, .. } => Some(cell),
            Self::Stage(_) | Self::Header(_) | Self::Caption(_) => None,
        }
    }
}

pub struct Table<'a> {
    analysis: &'a Analysis<'a>,
    pub rows: Vec<Row>,
    listed: Vec<Segments>,
    columns: usize,
    /// 0 when groups are named in captions.
    case: usize,
    tool: usize,
    rounds: usize,
    value: usize,
    show_p95: bool,
    beside: usize,
    cpu: usize,
    memory: usize,
    change: usize,
    gate: usize,
}

/// A bar for each round, or for each run of rounds when they do not fit.
fn sparkline(measurement: Option<&Measurement>, columns: usize) -> String {
    let stretches = measurement.map(|measurement| measurement.condensed(columns)).unwrap_or_default();
    let heights = stretches.iter().map(|stretch| stretch.median);
    let low = heights.clone().fold(f64::INFINITY, f64::min);
    let high = heights.clone().fold(f64::NEG_INFINITY, f64::max);
    // The scale spans a fifth of the value at least, so that a steady tool looks steady.
    let span = (high - low).max(high.abs() / 5.0).max(f64::MIN_POSITIVE);
    // Never a full block, which would run into the row above.
    let bar = |height: f64| BARS[((1.0 + (height - low) / span * 5.0).round() as usize).min(6)];
    heights.map(|height| if height.is_nan() { ' ' } else { bar(height) }).collect()
}

fn value_width(presentation: &Presentation, metric: &MetricInfo) -> usize {
    let is_scaled = presentation.multiple(&metric.name, &metric.unit).is_none();
    if metric.unit == SECONDS && is_scaled { 7 } else { (width(&metric.unit) + 7).clamp(11, 18) }
}

impl<'a> Table<'a> {
    pub fn new(analysis: &'a Analysis, cells: &[CellId], columns: usize, name_stages: bool) -> Self {
        let state = analysis.run;
        let plan = &state.plan;
        let widest = |measure: &dyn Fn(CellId) -> usize| cells.iter().map(|cell| measure(*cell)).max().unwrap_or(0);
        let case = widest(&|cell| width(&plan.case_label(plan.cells[cell].group))).max(4);
        let metrics = |cell: CellId| {
            let group = plan.group_of(cell);
            [&group.primary].into_iter().chain(group.further_metrics()).map(move |metric| state.settled(cell, metric))
        };
        let of_metrics = |cell: CellId, skipped: usize, measure: &dyn Fn(&MetricInfo) -> usize| {
            metrics(cell).skip(skipped).map(measure).max().unwrap_or(0)
        };
        let tool = widest(&|cell| width(&plan.cell_label(cell)).max(of_metrics(cell, 1, &|it| width(&it.name) + 2)));
        let tool = tool.clamp(4, (columns / 4).max(8));
        let value = widest(&|cell| of_metrics(cell, 0, &|metric| value_width(&plan.suite.presentation, metric)));
        let beside = widest(&|cell| {
            plan.group_of(cell).beside.as_ref().map_or(0, |metric| if metric.name == ROWS { 7 } else { 9 })
        });
        let change = if state.baseline.is_some() { 8 } else { 0 };
        let gate = if analysis.gate_terms.is_some() { "undecided".len() } else { 0 };
        let mut table = Self {
            analysis,
            rows: Vec::new(),
            listed: Vec::new(),
            columns,
            case,
            tool,
            rounds: 10,
            value,
            show_p95: true,
            beside,
            cpu: 0,
            memory: 0,
            change,
            gate,
        };
        let lone_group = plan.groups.len() == 1;
        if lone_group {
            table.case = 0;
        }
        let most_rounds =
            widest(&|cell| state.cells[cell].rounds().max(state.wanted_rounds(plan.cells[cell].group) as usize));
        let words = |metric: &MetricInfo| width(&verdict_words(state, metric, Verdict::Slower));
        let verdict = widest(&|cell| match plan.group_of(cell).cells.len() {
            1 => 14,
            _ => VERDICT_WIDTH - "slower".len() + of_metrics(cell, 0, &words),
        });
        table.rounds = (most_rounds + 1).clamp(6, 10);
        // What gives way first, when the terminal is narrow.
        if table.fixed_width() + verdict > columns && case > 10 {
            table.case = 0;
        }
        table.show_p95 = table.fixed_width() + verdict <= columns;
        if table.fixed_width() + verdict > columns {
            table.case = 0;
        }
        if table.fixed_width() + verdict > columns + SHORT_VERDICT_SAVES {
            table.gate = 0;
        }
        if cells.iter().any(|cell| table.usage_of(*cell) != [None; 2]) {
            table.make_room_for_usage(verdict);
        }
        let spare = columns.saturating_sub(table.fixed_width() + verdict + 8);
        table.rounds = table.rounds.max((table.rounds + spare).min(most_rounds).min(30));
        table.arrange(cells, name_stages, lone_group);
        table
    }

    /// CPU time and memory, where they stand beside wall time and have no other place.
    fn usage_of(&self, cell: CellId) -> [Option<&'static str>; 2] {
        let run = self.analysis.run;
        let group = run.plan.group_of(cell);
        let is_of_wall = group.primary.name == WALL && group.harness.is_none() && group.beside.is_none();
        let has_usage = || group.cells.iter().any(|cell| run.cells[*cell].usage_series().any(|(name, _)| name == CPU));
        [CPU, PEAK_RSS].map(|name| {
            (is_of_wall && group.also_judged.iter().all(|it| it.name != name) && has_usage()).then_some(name)
        })
    }

    /// They go before p95, and come together or not at all.
    fn make_room_for_usage(&mut self, verdict: usize) {
        let had_p95 = self.show_p95;
        let [long, short] = MEMORY_TITLES.map(|title| title.len().max(9));
        for (memory, show_p95) in [(long, had_p95), (short, had_p95), (short, false)] {
            (self.cpu, self.memory, self.show_p95) = (7, memory, show_p95);
            if self.fixed_width() + verdict <= self.columns {
                return;
            }
        }
        (self.cpu, self.memory, self.show_p95) = (0, 0, had_p95);
    }

    fn widths(&self) -> [usize; COLUMNS] {
        let p95 = if self.show_p95 { self.value } else { 0 };
        [self.case, self.tool, self.rounds, self.value, p95, self.beside, self.cpu, self.memory, self.change, self.gate]
    }

    fn fixed_width(&self) -> usize {
        self.widths().iter().filter(|width| **width > 0).map(|width| width + 2).sum()
    }

    fn lines_under(&self, id: CellId) -> Vec<Segments> {
        let cell = &self.analysis.cell(id);
        let mut listings =
            vec![of_results(self.analysis, cell, MOST_LISTED), of_functions(self.analysis, cell, MOST_LISTED)];
        if cell.why.is_some() && cell.status == Status::Completed {
            listings.push(of_metrics(self.analysis, cell).without_spread());
        }
        let lines = listings.iter().flat_map(|listing| listing.lines(self.columns.saturating_sub(2)));
        lines.map(|line| [vec![(Tone::Plain, "  ".to_owned())], line].concat()).collect()
    }

    fn arrange(&mut self, cells: &[CellId], name_stages: bool, lone_group: bool) {
        let plan = &self.analysis.run.plan;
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
            if self.analysis.run.cells[cell].rounds() > 0 && self.analysis.run.status(cell) != Status::Error {
                rows.extend((0..group.further_metrics().count()).map(|position| Row::Metric { cell, position }));
            }
            if group.harness.is_some() || group.why {
                let first = self.listed.len();
                self.listed.extend(self.lines_under(cell));
                rows.extend((first..self.listed.len()).map(|position| Row::Listed { cell, position }));
            }
            previous = Some(cell);
        }
        self.rows = rows;
    }

    /// The titles of the columns that depend on the case.
    fn titles(&self, cell: CellId) -> (&str, &str, [&str; 2], String) {
        let plan = &self.analysis.run.plan;
        let group = plan.group_of(cell);
        let beside = group.beside.as_ref().map_or("", |metric| metric.name.rsplit('_').next().unwrap_or_default());
        let reference = self.analysis.pairing(plan.cells[cell].group).leader.filter(|_| group.cells.len() > 1);
        // Where one tool is set against itself, the title need not change with the tool.
        let is_one_tool = group.cells.iter().all(|other| plan.cells[*other].tool == plan.cells[cell].tool);
        let name = |reference| if is_one_tool { plan.variant_label(reference) } else { plan.cell_label(reference) };
        let median = match group.judged_metrics().next() {
            None => WALL,
            Some(_) if group.has_duets() => "duet",
            Some(_) => "median",
        };
        let [cpu, memory] = self.usage_of(cell);
        let memory = memory.and(MEMORY_TITLES.into_iter().find(|title| title.len() <= self.memory));
        let usage = [cpu, memory].map(Option::unwrap_or_default);
        (median, beside, usage, reference.map(|reference| format!("against {}", name(reference))).unwrap_or_default())
    }

    pub fn render(&self, row: Row) -> Segments {
        let plan = &self.analysis.run.plan;
        let whole = |tone, text: String| vec![(tone, clip(&printable(&text), self.columns))];
        match row {
            Row::Stage(id) => {
                let stage = &plan.stages[id];
                let title = if stage.title == stage.id { String::new() } else { format!(": {}", stage.title) };
                whole(Tone::Plain, format!("{} {}{title}", id.number(), stage.id))
            }
            Row::Caption(cell) if self.case == 0 => whole(Tone::Plain, plan.group_label(plan.cells[cell].group)),
            Row::Caption(cell) => whole(Tone::Plain, format!("on {}", plan.target_of(cell).id)),
            Row::Header(cell) => {
                let (median, beside, [cpu, memory], against) = self.titles(cell);
                let titles = ["case", "tool", "rounds", median, "p95", beside, cpu, memory, "baseline", "gate"];
                self.lay_out(titles.map(|title| (Tone::Quiet, title.to_owned())), |_| (Tone::Quiet, against.clone()))
            }
            Row::Cell { cell, first_of_group } => self.render_cell(cell, first_of_group),
            Row::Metric { cell, position } => self.render_metric(cell, position),
            Row::Listed { position, .. } => self.listed[position].clone(),
        }
    }

    fn render_cell(&self, id: CellId, first_of_group: bool) -> Segments {
        let plan = &self.analysis.run.plan;
        let group = plan.group_of(id);
        let cell = self.analysis.cell(id);
        let primary = cell.primary().filter(|_| cell.status != Status::Error);
        let has_run = matches!(cell.status, Status::Completed | Status::Running | Status::Error);
        let tone = if has_run { Tone::Plain } else { Tone::Quiet };
        let shown = |value: Option<f64>, metric: &MetricInfo| {
            value.map(|value| plan.suite.presentation.figure(value, &metric.name, &metric.unit)).unwrap_or_default()
        };
        let rounds = match cell.status {
            Status::Error => (Tone::Bad, format!("{}{FAILED_ROUND}", sparkline(cell.primary(), self.rounds - 1))),
            _ => (tone, sparkline(primary, self.rounds)),
        };
        // A cell that has lost its partner has no duets, but still has its other figures.
        let has_figures = primary.is_some() || (group.has_duets() && cell.status == Status::Completed);
        let beside = group.beside.as_ref().filter(|_| has_figures);
        let beside = beside.map(|metric| shown(cell.median(&metric.name), metric));
        let is_worse = cell.change().is_some_and(|change| change.is_worse);
        let change = cell.change().and_then(|change| change.quotient).map(format_change);
        let metric = self.analysis.run.settled(id, &group.primary);
        let usage = self.usage_of(id).map(|name| shown_median(&cell, name.filter(|_| has_figures)?));
        let [cpu, memory] = usage.map(Option::unwrap_or_default);
        let fields = [
            (Tone::Plain, if first_of_group { plan.case_label(plan.cells[id].group) } else { String::new() }),
            (tone, clip_middle(&printable(&plan.cell_label(id)), self.tool)),
            rounds,
            (tone, shown(primary.map(|primary| primary.median), metric)),
            (tone, shown(primary.map(|primary| primary.p95), metric)),
            (tone, beside.unwrap_or_default()),
            (tone, cpu),
            (tone, memory),
            (if is_worse { Tone::Caution } else { tone }, change.unwrap_or_default()),
            cell.gate.map(|outcome| (gate_tone(outcome), outcome.to_string())).unwrap_or_default(),
        ];
        self.lay_out(fields, |detail| match cell.status {
            Status::Waiting | Status::Running if primary.is_none() => (Tone::Quiet, String::new()),
            _ => outcome(self.analysis, &cell, detail),
        })
    }

    fn render_metric(&self, id: CellId, position: usize) -> Segments {
        let cell = self.analysis.cell(id);
        let metric = self.analysis.run.plan.group_of(id).further_metrics().nth(position).map_or("", |it| &it.name);
        let measurement = cell.measurement(metric);
        let comparison = cell.comparison_of(metric);
        let presentation = &self.analysis.run.plan.suite.presentation;
        let shown =
            |figure: fn(&Measurement) -> f64| measurement.map(|it| presentation.figure(figure(it), &it.name, &it.unit));
        let change = cell.change().and_then(|change| change.others.iter().find(|other| other.label == metric));
        let [_, name, rounds, median, p95, .., baseline, gate] = std::array::from_fn::<_, COLUMNS, _>(|index| index);
        let mut fields: [(Tone, String); COLUMNS] = Default::default();
        fields[name] = (Tone::Quiet, format!("  {metric}"));
        fields[rounds].1 = sparkline(measurement, self.rounds);
        fields[median].1 = shown(|it| it.median).unwrap_or_default();
        fields[p95].1 = shown(|it| it.p95).unwrap_or_default();
        fields[baseline].1 = change.map(|change| format_change(change.quotient())).unwrap_or_default();
        fields[gate] = comparison.and_then(|it| it.gate).map(|it| (gate_tone(it), it.to_string())).unwrap_or_default();
        self.lay_out(fields, |detail| comparison.map(|it| verdict(self.analysis.run, it, detail)).unwrap_or_default())
    }

    fn lay_out(&self, fields: [(Tone, String); COLUMNS], last: impl Fn(Detail) -> (Tone, String)) -> Segments {
        let widths = self.widths();
        // A cell without figures gives their columns to its reason.
        let filled = if fields[3..].iter().all(|(_, text)| text.is_empty()) { 3 } else { widths.len() };
        let mut segments = Segments::new();
        let mut used = 0;
        for (index, columns) in widths.into_iter().enumerate().take(filled).filter(|(_, columns)| *columns > 0) {
            let (tone, text) = &fields[index];
            // A figure is never cut: a wrong number is worse than a ragged column.
            let text = if index < 3 { pad(text, columns) } else { pad_left(text, columns.max(width(text))) };
            used += width(&text) + 2;
            segments.push((*tone, text + "  "));
        }
        let room = self.columns.saturating_sub(used);
        // An interval is left out whole. The details have it.
        let detail = if width(&last(Detail::Interval).1) > room { Detail::Ratio } else { Detail::Interval };
        let (tone, text) = last(detail);
        segments.push((tone, clip(&printable(&text), room)));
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
