//! A stage's own files: its CSV, its table as text, and a JSON file for each target.

use std::path::Path;

use anyhow::Result;
use indexmap::IndexSet;

use super::files::{Stems, stage_file_name};
use super::results::{self, unit_of};
use super::spreadsheet::{self, number, text};
use super::uffs;
use crate::bundle::write_text;
use crate::model::plan::{CellId, ROWS, StageId, TargetId, params_text};
use crate::model::state::RunState;
use crate::model::statistics::{median, summarize};
use crate::model::suite::Columns;
use crate::model::table::{Table, UNLIMITED_WIDTH};
use crate::model::text::file_stem;

const COLUMNS: &str = "stage,case,tool,tool_version,target,parameters,status,failed_check,metric,unit,better,rounds,\
                       median,p95,min,max,mean,stddev,rows,reference,ratio,low,high,verdict,reason";

pub struct Names {
    pub csv: String,
    pub text: String,
    pub per_target: Vec<(TargetId, String)>,
}

pub fn names(state: &RunState, id: StageId) -> Result<Names> {
    let stage = &state.plan.stages[id];
    let name = |given: &str, extension: &str| {
        stage_file_name(if given.is_empty() { format!("{}.{extension}", file_stem(&stage.id)) } else { given.into() })
    };
    let mut per_target = Vec::new();
    if let Some(prefix) = &stage.files.json_per_target {
        let mut stems = Stems::default();
        for target in IndexSet::<TargetId>::from_iter(state.groups_in(id).map(|group| state.plan.groups[group].target))
        {
            let stem = stems.take(&state.plan.targets[target].id);
            per_target.push((target, stage_file_name(format!("{prefix}-{stem}.json"))?));
        }
    }
    Ok(Names { csv: name(&stage.files.csv, "csv")?, text: name(&stage.files.text, "txt")?, per_target })
}

/// The stages that have files: those that were started.
pub fn started_stages(state: &RunState) -> impl Iterator<Item = StageId> {
    (0..state.stages.len()).filter(|stage| state.stages[*stage].started_at.is_some())
}

pub fn write_stage(state: &RunState, stage: StageId, folder: &Path) -> Result<()> {
    let names = names(state, stage)?;
    let cells: Vec<CellId> = state.cells_in(stage).collect();
    let rows = match state.plan.stages[stage].files.columns {
        Columns::Standard => standard_rows(state, &cells),
        Columns::UffsSummary => uffs::summary_rows(state, &cells),
        Columns::UffsFull => uffs::full_rows(state, &cells),
    };
    spreadsheet::write(&folder.join(names.csv), rows)?;
    let table = Table::new(state, &cells, UNLIMITED_WIDTH, true).lines();
    write_text(&folder.join(names.text), &(table.join("\n") + "\n"))?;
    for (target, name) in names.per_target {
        let own = cells.iter().copied().filter(|cell| state.plan.group_of(*cell).target == target);
        results::write(state, &Vec::from_iter(own), &folder.join(name))?;
    }
    Ok(())
}

/// One row a cell: its primary metric in full, then the median of every metric.
fn standard_rows(state: &RunState, cells: &[CellId]) -> Vec<Vec<String>> {
    let plan = &state.plan;
    let metrics_of = |cell: &CellId| {
        let group = plan.group_of(*cell);
        state.cells[*cell].all_series().map(move |(name, _)| (name, unit_of(group, name)))
    };
    let metrics: IndexSet<(&str, &str)> = cells.iter().flat_map(metrics_of).filter(|(name, _)| *name != ROWS).collect();
    let mut header = spreadsheet::header(COLUMNS);
    header.extend(metrics.iter().map(|(name, unit)| text(format!("{name} [{unit}]").trim_end_matches(" []"))));
    header.push("warnings".to_owned());
    let row = |cell: &CellId| {
        let (cell, group, measured) = (*cell, plan.group_of(*cell), &state.cells[*cell]);
        let (status, reason) = state.status_with_reason(cell);
        let summary = summarize(measured.series(&group.primary.name));
        let comparison = state.comparison(cell);
        let ratio = comparison.as_ref().and_then(|found| found.ratio);
        let interval = ratio.and_then(|ratio| ratio.interval);
        let mut row = Vec::from_iter(
            [
                plan.stage_of(cell).id.as_str(),
                &group.case,
                &plan.tool_of(cell).id,
                plan.tool_of(cell).version.as_deref().unwrap_or_default(),
                &plan.target_of(cell).id,
                &params_text(&plan.cells[cell].params),
                status.word(),
                measured.failed_check().map_or("", |check| &check.name),
                &group.primary.name,
                &group.primary.unit,
                super::better_word(group.primary.better),
            ]
            .map(text),
        );
        row.push(measured.rounds().to_string());
        let figures = summary.map(|found| [found.median, found.p95, found.min, found.max, found.mean].map(Some));
        row.extend(figures.unwrap_or_default().map(number));
        row.extend([summary.and_then(|summary| summary.stddev), state.row_count(cell)].map(number));
        row.push(text(&comparison.as_ref().map(|found| plan.cell_label(found.reference)).unwrap_or_default()));
        row.extend(
            [ratio.map(|ratio| ratio.value), interval.map(|ends| ends.0), interval.map(|ends| ends.1)].map(number),
        );
        row.push(comparison.as_ref().map_or("", |found| found.verdict.word()).to_owned());
        row.push(text(reason.or(comparison.as_ref().and_then(|found| found.reason.as_deref())).unwrap_or_default()));
        row.extend(
            metrics
                .iter()
                .map(|(name, unit)| number(median(measured.series(name)).filter(|_| unit_of(group, name) == *unit))),
        );
        row.push(text(&Vec::from_iter(state.caveats(cell).iter().map(|caveat| caveat.words(plan))).join("; ")));
        row
    };
    std::iter::once(header).chain(cells.iter().map(row)).collect()
}
