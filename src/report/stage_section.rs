//! The part of a report that has one stage's results: a table for each judged metric, and what else was measured.

use super::document::{Block, Field, Grid};
use super::listings::{self, MOST_LISTED};
use super::studies;
use crate::analysis::{Analysis, CellResult, Measurement};
use crate::display::{Detail, limit_tone, outcome, shown_median, verdict_in_row};
use crate::model::{
    COUNT, CPU, CellId, DUET_REFERENCE_CPU, MetricInfo, PEAK_RSS, Plan, ROWS, STANDARD_METRICS,
    StageId, Status, WALL, capitalised, format_value, metric_words,
};

/// The columns that name a cell. What the row above has already said is left blank.
fn names(plan: &Plan, cell: CellId, is_first_of_group: bool) -> [Field; 2] {
    let is_named = is_first_of_group && plan.groups.len() > 1;
    [
        if is_named {
            plan.group_label(plan.cells[cell].group)
        } else {
            String::new()
        },
        plan.cell_label(cell),
    ]
    .map(Field::from)
}

fn has_usage(analysis: &Analysis, cell: CellId) -> bool {
    analysis.run.cells[cell]
        .usage_series()
        .any(|(name, _)| name == CPU)
}

fn result_row(
    analysis: &Analysis,
    cell: &CellResult,
    metric: &MetricInfo,
) -> impl Iterator<Item = Field> + use<> {
    let group = analysis.plan().group_of(cell.id);
    let is_primary = metric.name == group.primary.name;
    let primary = cell
        .measurement(&metric.name)
        .filter(|_| cell.status != Status::Error);
    let shown = |value: Option<f64>| value.map(|value| format_value(value, &metric.unit));
    let beside = group
        .beside
        .as_ref()
        .filter(|metric| metric.name != ROWS && primary.is_some() && is_primary);
    let has_usage = metric.name == WALL && primary.is_some() && has_usage(analysis, cell.id);
    let usage = |name| shown_median(cell, name).filter(|_| has_usage);
    let comparison = cell.comparison_of(&metric.name);
    let ratio = comparison.and_then(|comparison| comparison.ratio);
    let figures = [
        cell.rows.map(|rows| format_value(rows, COUNT)),
        primary.map(|primary| format_value(primary.count as f64, COUNT)),
        shown(primary.map(|primary| primary.median)),
        beside.and_then(|metric| Some(format_value(cell.median(&metric.name)?, &metric.unit))),
        shown(primary.and_then(Measurement::telling_p95)),
        shown(primary.and_then(|primary| primary.stddev)).map(|stddev| format!("±{stddev}")),
        usage(CPU),
        usage(PEAK_RSS),
        ratio.map(|ratio| ratio.digits_of(ratio.value)),
        ratio.and_then(|ratio| ratio.as_range()),
    ];
    let further = comparison.filter(|_| !is_primary && cell.backs_claim());
    let detail = if ratio.is_some_and(|ratio| ratio.interval.is_some()) {
        Detail::Ratio
    } else {
        Detail::None
    };
    let verdict = further.map_or_else(
        || outcome(analysis, cell, detail),
        |it| verdict_in_row(analysis, it, detail),
    );
    let gate = if is_primary {
        cell.limit
    } else {
        comparison.and_then(|found| found.limit)
    };
    let gate = gate
        .map(|outcome| (limit_tone(outcome), outcome.to_string()))
        .unwrap_or_default();
    figures
        .into_iter()
        .map(|figure| figure.unwrap_or_default().into())
        .chain([verdict.into(), gate.into()])
}

fn result_table(beside: Option<&str>) -> Grid {
    let beside = capitalised(&metric_words(beside.unwrap_or_default()));
    let figures = [
        "Rows",
        "Rounds",
        "Median",
        &beside,
        "p95",
        "Spread",
        "CPU time",
        "Largest process",
        "Ratio",
        "Interval",
    ];
    let table = Grid::new(&["Case", "Tool"])
        .then_figures(&figures)
        .then_text(&["Verdict", "Limit"]);
    table.with_minor(&[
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

pub fn stage(analysis: &Analysis, id: StageId) -> Vec<Block> {
    let plan = analysis.plan();
    let stage = &plan.stages[id];
    // Cases with other metrics get a table of their own, so that a column means one thing.
    let mut tables = indexmap::IndexMap::new();
    for group_id in analysis.run.groups_in(id) {
        let group = &plan.groups[group_id];
        for metric in [&group.primary].into_iter().chain(group.further_metrics()) {
            let metric = analysis.run.groups[group_id].metrics.settled(metric);
            let beside = group
                .beside
                .as_ref()
                .filter(|it| it.name != ROWS && metric.name == group.primary.name);
            let beside = beside.map(|metric| metric.name.as_str());
            let table = tables
                .entry((&metric.name, metric.better, beside))
                .or_insert_with(|| result_table(beside));
            // The matrix has named the tools that this host lacks.
            let present = group
                .cells
                .iter()
                .filter(|cell| !plan.tool_of(**cell).availability.is_unsupported());
            for (index, cell) in present.enumerate() {
                let figures = result_row(analysis, &analysis.cell(*cell), metric);
                table.push(names(plan, *cell, index == 0).into_iter().chain(figures));
            }
        }
    }
    if tables.is_empty() {
        return Vec::new();
    }
    let title = if stage.title.is_empty() || stage.title == stage.id {
        String::new()
    } else {
        format!(": {}", stage.title)
    };
    let mut blocks = vec![
        Block::Subsection(format!("Stage {}, {}{title}", id.number(), stage.id)),
        Block::text(&stage.description),
    ];
    for ((metric, better, _), table) in tables {
        blocks.push(Block::Text(format!(
            "{}; {better} is better.",
            capitalised(&metric_words(metric))
        )));
        blocks.push(table.into_block());
    }
    blocks.extend(
        analysis
            .run
            .cells_in(id)
            .flat_map(|cell| listings::blocks(analysis, &analysis.cell(cell), MOST_LISTED)),
    );
    blocks.extend(studies::blocks(analysis, id));
    blocks.push(details(analysis, id).into_block());
    blocks
}

/// The suite's other metrics and facts, for the cells that have any.
fn details(analysis: &Analysis, stage: StageId) -> Grid {
    let plan = analysis.plan();
    let mut table = Grid::new(&["Case", "Tool", "Also measured (medians)"]);
    let mut previous = None;
    for cell in analysis
        .run
        .cells_in(stage)
        .map(|id| analysis.cell(id))
        .filter(|cell| cell.status == Status::Completed)
    {
        let group = plan.cells[cell.id].group;
        let mut shown = Vec::from(STANDARD_METRICS.map(|(name, _)| name));
        shown.extend([ROWS, DUET_REFERENCE_CPU, &cell.primary]);
        shown.extend(
            plan.groups[group]
                .beside
                .iter()
                .map(|metric| metric.name.as_str()),
        );
        shown.extend(
            plan.groups[group]
                .further_metrics()
                .map(|metric| metric.name.as_str()),
        );
        shown.extend(
            analysis.run.cells[cell.id]
                .usage_series()
                .map(|(name, _)| name),
        );
        let metrics = cell
            .measurements
            .iter()
            .filter(|found| !shown.contains(&found.name.as_str()));
        let metrics = metrics.map(|found| (&found.name, format_value(found.median, &found.unit)));
        let others = metrics.chain(cell.facts.iter().map(|(name, value)| (name, value.clone())));
        let others =
            Vec::from_iter(others.map(|(name, value)| format!("{} {value}", metric_words(name))))
                .join("; ");
        if !others.is_empty() {
            let is_first = previous.replace(group) != Some(group);
            table.push(
                names(plan, cell.id, is_first)
                    .into_iter()
                    .chain([others.into()]),
            );
        }
    }
    table
}
