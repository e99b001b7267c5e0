//! A stage's own files: its CSV, its table as text, its named results, and a JSON file for each target.

use std::collections::HashMap;

use anyhow::Result;
use indexmap::IndexSet;

use super::files::{Stems, stage_file_name};
use super::results_file::ResultsFile;
use super::spreadsheet::{self, number, text};
use super::uffs;
use crate::analysis::{Analysis, median};
use crate::disk::Batch;
use crate::display::{Medium, Table, UNLIMITED_WIDTH, reason_text, warning_finding};
use crate::model::{
    CellId, Columns, NamedResult, ROWS, RunState, StageId, TargetId, USAGE_METRICS, file_stem,
    params_text,
};

const COLUMNS: &str = "stage,case,tool,tool_version,target,parameters,status,failed_check,metric,unit,better,rounds,\
                       median,p95,min,max,mean,stddev,rows,reference,ratio,low,high,verdict,reason";

const RESULT_COLUMNS: &str = "stage,case,tool,target,parameters,status,result,metric,unit,better,rounds,median,reference,\
                              ratio,low,high,verdict,reason,gate";

pub struct Names {
    pub csv: String,
    pub text: String,
    /// For a stage with a harness.
    pub named_results: Option<String>,
    pub per_target: Vec<(TargetId, String)>,
}

impl Names {
    pub fn all(self) -> impl Iterator<Item = String> {
        let of_targets = self.per_target.into_iter().map(|(_, name)| name);
        [self.csv, self.text]
            .into_iter()
            .chain(self.named_results)
            .chain(of_targets)
    }
}

pub fn names(state: &RunState, id: StageId) -> Result<Names> {
    let stage = &state.plan.stages[id];
    let name = |given: &str, extension: &str| {
        stage_file_name(if given.is_empty() {
            format!("{}.{extension}", file_stem(&stage.id))
        } else {
            given.into()
        })
    };
    let mut per_target = Vec::new();
    if let Some(prefix) = &stage.files.json_per_target {
        let mut stems = Stems::default();
        for target in IndexSet::<_>::from_iter(
            state
                .groups_in(id)
                .map(|group| state.plan.groups[group].target),
        ) {
            let stem = stems.take(&state.plan.targets[target].id);
            per_target.push((target, stage_file_name(format!("{prefix}-{stem}.json"))?));
        }
    }
    let csv = name(&stage.files.csv, "csv")?;
    let has_harness = state
        .groups_in(id)
        .any(|group| state.plan.groups[group].harness.is_some());
    let named_results =
        has_harness.then(|| format!("{}.results.csv", csv.trim_end_matches(".csv")));
    Ok(Names {
        csv,
        text: name(&stage.files.text, "txt")?,
        named_results,
        per_target,
    })
}

/// The stages that have files: those that were started.
pub fn started_stages(state: &RunState) -> impl Iterator<Item = StageId> {
    state
        .stages
        .keys()
        .filter(|stage| state.stages[*stage].started_at.is_some())
}

pub fn write_stage(analysis: &Analysis, stage: StageId, batch: &mut Batch) -> Result<()> {
    let state = analysis.run;
    let names = names(state, stage)?;
    let cells: Vec<CellId> = state.cells_in(stage).collect();
    let rows = match state.plan.stages[stage].files.columns {
        Columns::Standard => standard_rows(analysis, &cells),
        Columns::UffsSummary => uffs::stage_csv::summary_rows(analysis, &cells),
        Columns::UffsFull => uffs::stage_csv::full_rows(analysis, &cells),
    };
    spreadsheet::write(batch, &names.csv, rows)?;
    if let Some(name) = names.named_results {
        spreadsheet::write(batch, &name, result_rows(analysis, &cells))?;
    }
    let table = Table::new(analysis, &cells, UNLIMITED_WIDTH, Medium::Text, true).lines();
    batch.write_text(names.text, &(table.join("\n") + "\n"))?;
    for (target, name) in names.per_target {
        let own: Vec<_> = analysis
            .cells_in(stage)
            .filter(|cell| state.plan.groups[cell.group].target == target)
            .collect();
        batch.write_json(name, &ResultsFile::of(state, analysis, &own))?;
    }
    Ok(())
}

/// One row a cell: its primary metric in full, then the median of every metric.
fn standard_rows(analysis: &Analysis, cells: &[CellId]) -> Vec<Vec<String>> {
    let RunState { plan, groups, .. } = analysis.run;
    let metrics_of = |cell: &CellId| {
        let catalogue = &groups[plan.cells[*cell].group].metrics;
        analysis.run.cells[*cell]
            .main_series()
            .map(|(name, _)| (name, catalogue.get(name).unit))
    };
    let metrics = IndexSet::<_>::from_iter(
        cells
            .iter()
            .flat_map(metrics_of)
            .filter(|(name, _)| *name != ROWS),
    );
    let mut header = spreadsheet::header(COLUMNS);
    header.extend(
        metrics
            .iter()
            .map(|(name, unit)| text(format!("{name} [{unit}]").trim_end_matches(" []"))),
    );
    header.extend(["warnings", "gate"].map(str::to_owned));
    let others = cells
        .iter()
        .flat_map(|cell| &plan.group_of(*cell).also_judged);
    let others = IndexSet::<_>::from_iter(others.map(|metric| metric.name.as_str()));
    header.extend(
        others
            .iter()
            .flat_map(|metric| spreadsheet::comparison_header(metric)),
    );
    let usage_of = |cell: &CellId| {
        analysis.run.cells[*cell]
            .usage_series()
            .map(|(name, _)| name)
    };
    let measured = IndexSet::<_>::from_iter(cells.iter().flat_map(usage_of));
    let usage = Vec::from_iter(
        USAGE_METRICS
            .into_iter()
            .filter(|(name, _)| measured.contains(name)),
    );
    // A suite's own metric may have the same name and unit.
    let usage = Vec::from_iter(
        usage
            .into_iter()
            .filter(|(name, unit)| !metrics.contains(&(*name, (*unit).to_owned()))),
    );
    header.extend(usage.iter().map(|(name, unit)| format!("{name} [{unit}]")));
    let has_labels = cells
        .iter()
        .any(|cell| analysis.cell(*cell).label.is_some());
    header.extend(has_labels.then(|| "label".to_owned()));
    let row = |id: &CellId| {
        let cell = analysis.cell(*id);
        let metric = analysis.metric(*id, &plan.group_of(*id).primary);
        let comparison = cell.comparison();
        let words = [
            cell.stage.as_str(),
            cell.benchmark_id.as_str(),
            &cell.tool,
            cell.tool_version.as_deref().unwrap_or_default(),
            &cell.target,
            &params_text(&cell.parameters),
            cell.status.word(),
            cell.failed_check().map_or("", |check| &check.name),
            &metric.name,
            &metric.unit,
            &metric.better.to_string(),
        ];
        let mut row = Vec::from(words.map(text));
        row.push(cell.rounds.to_string());
        let figures = cell
            .primary()
            .map(|found| [found.median, found.p95, found.min, found.max, found.mean].map(Some));
        row.extend(figures.unwrap_or_default().map(number));
        row.extend([cell.primary().and_then(|found| found.stddev), cell.rows].map(number));
        row.push(
            comparison
                .map(|found| text(&plan.cell_label(found.reference_cell)))
                .unwrap_or_default(),
        );
        row.extend(spreadsheet::comparison_fields(comparison));
        let reason = comparison
            .and_then(|found| found.reason.as_ref())
            .map(|reason| reason_text(plan, reason));
        row.push(text(&cell.error.clone().or(reason).unwrap_or_default()));
        let median = |name, unit: &str| {
            number(
                cell.measurement(name)
                    .filter(|it| it.unit == unit)
                    .map(|it| it.median),
            )
        };
        row.extend(metrics.iter().map(|(name, unit)| median(name, unit)));
        let warnings = comparison.iter().flat_map(|found| &found.warnings);
        let warnings: Vec<String> = warnings
            .map(|warning| warning_finding(plan, warning).text)
            .collect();
        row.push(text(&warnings.join("; ")));
        row.push(
            cell.limit
                .map(|outcome| outcome.to_string())
                .unwrap_or_default(),
        );
        row.extend(
            others
                .iter()
                .flat_map(|metric| spreadsheet::comparison_fields(cell.comparison_of(metric))),
        );
        row.extend(usage.iter().map(|(name, unit)| median(name, unit)));
        row.extend(has_labels.then(|| text(&plan.cell_label(*id))));
        row
    };
    std::iter::once(header)
        .chain(cells.iter().map(row))
        .collect()
}

/// One row for each named result that a cell has, or has lost.
fn result_rows(analysis: &Analysis, cells: &[CellId]) -> Vec<Vec<String>> {
    let run = analysis.run;
    let mut rows = vec![spreadsheet::header(RESULT_COLUMNS)];
    for cell in cells.iter().map(|id| analysis.cell(*id)) {
        let Some(results) = &cell.harness else {
            continue;
        };
        let parameters = params_text(&cell.parameters);
        let comparisons = HashMap::<_, _>::from_iter(
            results
                .comparisons
                .iter()
                .map(|found| (found.result_id, found)),
        );
        let changes = [(&results.added, "added"), (&results.removed, "removed")];
        let changes = HashMap::<_, _>::from_iter(
            changes
                .iter()
                .flat_map(|(labels, word)| labels.iter().map(move |it| (it, *word))),
        );
        for (id, result @ NamedResult { name, metric }) in run.results_of(cell.id) {
            let series = run.cells[cell.id].result(id);
            let comparison = comparisons.get(&Some(id)).copied();
            let reason = comparison
                .and_then(|found| found.reason.as_ref())
                .map(|reason| reason_text(&run.plan, reason))
                .or(changes.get(&result.label()).copied().map(str::to_owned));
            if series.is_none() && reason.is_none() {
                continue;
            }
            let place = [
                &cell.stage,
                &cell.benchmark_id,
                &cell.tool,
                &cell.target,
                &parameters,
            ]
            .map(String::as_str);
            let subject = [
                cell.status.word(),
                name,
                &metric.name,
                &metric.unit,
                &metric.better.to_string(),
            ]
            .map(text);
            let mut row = Vec::from_iter(place.map(text).into_iter().chain(subject));
            row.push(series.map_or(0, |series| series.count).to_string());
            row.push(number(series.and_then(|series| median(&series.values))));
            row.push(
                comparison
                    .map(|found| text(&run.plan.cell_label(found.reference_cell)))
                    .unwrap_or_default(),
            );
            row.extend(spreadsheet::comparison_fields(comparison));
            row.push(text(&reason.unwrap_or_default()));
            row.push(
                comparison
                    .and_then(|found| found.limit)
                    .map(|outcome| outcome.to_string())
                    .unwrap_or_default(),
            );
            rows.push(row);
        }
    }
    rows
}
