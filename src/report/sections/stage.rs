//! The part of a report that has one stage's results: a table for each judged metric, and what else was measured.

use std::iter;

use indexmap::IndexMap;

use super::studies;
use crate::analysis::{Analysis, CellResult, Comparison, Measurement};
use crate::display::{Detail, outcome, shown_median, verdict_in_row};
use crate::model::{
    Better, COUNT, CPU, CellId, DUET_REFERENCE_CPU, Group, MetricInfo, PEAK_RSS, Plan, ROWS,
    STANDARD_METRICS, StageId, Status, WALL, capitalised, format_value, metric_words,
};
use crate::report::document::{Block, Field, Grid};
use crate::report::listings::{self, MOST_LISTED};

/// What the figures of one table are. Cases with other metrics get a table of their own, so that a column means one thing.
#[derive(PartialEq, Eq, Hash)]
struct TableKey<'a> {
    metric: &'a str,
    better: Better,
    /// The metric that is shown beside it.
    beside: Option<&'a str>,
}

/// A stage of which the profile includes nothing has no blocks.
pub fn blocks(analysis: &Analysis, id: StageId) -> Vec<Block> {
    let tables = result_tables(analysis, id);
    if tables.is_empty() {
        return Vec::new();
    }

    let plan = analysis.plan();
    let mut blocks = vec![
        Block::Subsection(heading(plan, id)),
        Block::text(&plan.stages[id].description),
    ];
    for (key, table) in tables {
        let metric = capitalised(&metric_words(key.metric));
        blocks.push(Block::Text(format!("{metric}; {} is better.", key.better)));
        blocks.push(table.into_block());
    }

    for cell in analysis.cells_in(id) {
        blocks.extend(listings::blocks(analysis, &cell, MOST_LISTED));
    }
    blocks.extend(studies::blocks(analysis, id));
    blocks.push(details(analysis, id).into_block());
    blocks
}

fn heading(plan: &Plan, id: StageId) -> String {
    let stage = &plan.stages[id];
    let mut heading = format!("Stage {}, {}", id.number(), stage.id);
    if !stage.title.is_empty() && stage.title != stage.id {
        heading += &format!(": {}", stage.title);
    }
    heading
}

fn result_tables<'a>(analysis: &Analysis<'a>, stage: StageId) -> IndexMap<TableKey<'a>, Grid> {
    let plan = analysis.plan();
    let mut tables = IndexMap::new();
    for group_id in analysis.groups_in(stage) {
        let group = &plan.groups[group_id];
        for planned in iter::once(&group.primary).chain(group.further_metrics()) {
            let metric = analysis.metric_of_group(group_id, planned);
            let beside = metric_beside(group, metric).map(|beside| beside.name.as_str());
            let key = TableKey {
                metric: &metric.name,
                better: metric.better,
                beside,
            };

            let table = tables
                .entry(key)
                .or_insert_with(|| empty_result_table(beside));
            add_result_rows(table, analysis, group, metric);
        }
    }
    tables
}

/// The metric that is shown beside this one. Only the primary one has any, and the rows have a column of their own.
fn metric_beside<'a>(group: &'a Group, metric: &MetricInfo) -> Option<&'a MetricInfo> {
    let beside = group.beside.as_ref()?;
    if metric.name != group.primary.name || beside.name == ROWS {
        return None;
    }
    Some(beside)
}

fn empty_result_table(beside: Option<&str>) -> Grid {
    let beside = capitalised(&metric_words(beside.unwrap_or_default()));
    Grid::new(&["Case", "Tool"])
        .then_figures(&["Rows", "Rounds", "Median", &beside, "p95", "Spread"])
        .then_figures(&["CPU time", "Largest process", "Ratio", "Interval"])
        .then_text(&["Verdict", "Limit"])
        .with_minor(&[
            "Rows",
            "Rounds",
            "p95",
            "Spread",
            "CPU time",
            "Largest process",
            "Ratio",
            "Interval",
        ])
}

fn add_result_rows(table: &mut Grid, analysis: &Analysis, group: &Group, metric: &MetricInfo) {
    let plan = analysis.plan();
    // The matrix has named the tools that this host lacks.
    let present = group
        .cells
        .iter()
        .filter(|cell| !plan.tool_of(**cell).availability.is_unsupported());

    for (index, id) in present.enumerate() {
        let cell = analysis.cell(*id);
        let mut row = name_fields(plan, *id, index == 0);
        row.push(cell.rows.map(|rows| format_value(rows, COUNT)).into());
        row.extend(figure_fields(group, &cell, metric).map(Field::from));
        row.extend(comparison_fields(analysis, &cell, metric));
        table.push(row);
    }
}

/// The columns that name a cell. What the row above has already said is left blank.
fn name_fields(plan: &Plan, cell: CellId, is_first_of_group: bool) -> Vec<Field> {
    let case = if is_first_of_group && plan.groups.len() > 1 {
        plan.group_label(plan.cells[cell].group)
    } else {
        String::new()
    };
    vec![case.into(), plan.cell_label(cell).into()]
}

/// The columns from the rounds to the largest process. A cell that has failed has none of these figures.
fn figure_fields(group: &Group, cell: &CellResult, metric: &MetricInfo) -> [Option<String>; 7] {
    if cell.status == Status::Error {
        return Default::default();
    }
    let Some(measurement) = cell.measurement(&metric.name) else {
        return Default::default();
    };

    let shown = |value: f64| format_value(value, &metric.unit);
    [
        Some(format_value(measurement.count as f64, COUNT)),
        Some(shown(measurement.median)),
        median_beside(group, cell, metric),
        measurement.telling_p95().map(shown),
        measurement
            .stddev
            .map(|stddev| format!("±{}", shown(stddev))),
        median_of_usage(cell, metric, CPU),
        median_of_usage(cell, metric, PEAK_RSS),
    ]
}

fn median_beside(group: &Group, cell: &CellResult, metric: &MetricInfo) -> Option<String> {
    let beside = metric_beside(group, metric)?;
    let median = cell.median(&beside.name)?;
    Some(format_value(median, &beside.unit))
}

/// Only a table of wall time shows what the runs have used, and only if the system has told their CPU time.
fn median_of_usage(cell: &CellResult, table_metric: &MetricInfo, usage: &str) -> Option<String> {
    let has_usage = cell.usage_metrics.iter().any(|name| name == CPU);
    if table_metric.name != WALL || !has_usage {
        return None;
    }
    shown_median(cell, usage)
}

/// The columns from the ratio to the limit.
fn comparison_fields(analysis: &Analysis, cell: &CellResult, metric: &MetricInfo) -> [Field; 4] {
    let is_primary = metric.name == cell.primary;
    let comparison = cell.comparison_of(&metric.name);
    let ratio = comparison.and_then(|comparison| comparison.ratio);

    let has_interval = comparison.and_then(Comparison::interval).is_some();
    let detail = if has_interval {
        Detail::Ratio
    } else {
        Detail::None
    };
    let verdict = match comparison {
        Some(comparison) if !is_primary && cell.backs_claim() => {
            verdict_in_row(analysis, comparison, detail)
        }
        _ => outcome(analysis, cell, detail),
    };

    // The row of the primary metric speaks for the whole cell.
    let limit = if is_primary {
        cell.limit
    } else {
        comparison.and_then(|comparison| comparison.limit)
    };

    [
        ratio.map(|ratio| ratio.digits_of(ratio.value)).into(),
        ratio.and_then(|ratio| ratio.as_range()).into(),
        verdict.into(),
        Field::of_limit(limit),
    ]
}

/// The suite's other metrics and facts, for the cells that have any.
fn details(analysis: &Analysis, stage: StageId) -> Grid {
    let plan = analysis.plan();
    let mut table = Grid::new(&["Case", "Tool", "Also measured (medians)"]);
    let mut group_above = None;
    for cell in analysis
        .cells_in(stage)
        .filter(|cell| cell.status == Status::Completed)
    {
        let details = details_of(&plan.groups[cell.group], &cell);
        if details.is_empty() {
            continue;
        }

        let is_first_of_group = group_above != Some(cell.group);
        group_above = Some(cell.group);
        let mut row = name_fields(plan, cell.id, is_first_of_group);
        row.push(details.join("; ").into());
        table.push(row);
    }
    table
}

fn details_of(group: &Group, cell: &CellResult) -> Vec<String> {
    let mut details = Vec::new();
    for measurement in &cell.measurements {
        if is_detail(group, cell, measurement) {
            let median = format_value(measurement.median, &measurement.unit);
            details.push(format!("{} {median}", metric_words(&measurement.name)));
        }
    }
    for (name, value) in &cell.facts {
        details.push(format!("{} {value}", metric_words(name)));
    }
    details
}

/// Whether it is one of the suite's own metrics, and has no column in the tables above.
fn is_detail(group: &Group, cell: &CellResult, measurement: &Measurement) -> bool {
    let name = measurement.name.as_str();
    let is_of_every_run = STANDARD_METRICS
        .iter()
        .any(|(standard, _)| *standard == name)
        || cell.usage_metrics.contains(&measurement.name);

    let mut tabulated = iter::once(&group.primary)
        .chain(&group.beside)
        .chain(group.further_metrics());
    let has_column = name == ROWS || tabulated.any(|metric| metric.name == name);

    !is_of_every_run && !has_column && name != DUET_REFERENCE_CPU
}
