//! The rows of a stage's CSV files in benchgate's own layout: one for each cell, and one for each named result.

use std::collections::HashMap;
use std::rc::Rc;

use indexmap::IndexSet;

use super::spreadsheet::{self, comparison_fields, comparison_header, limit_field, number, text};
use crate::analysis::{Analysis, CellResult, Comparison, Measurement, NamedResults};
use crate::display::{reason_text, warning_finding};
use crate::model::{MetricInfo, Plan, ROWS, ResultId, USAGE_METRICS, params_text};

const COLUMNS: &str = "stage,case,tool,tool_version,target,parameters,status,failed_check,metric,unit,better,rounds,\
                       median,p95,min,max,mean,stddev,rows,reference,ratio,low,high,verdict,reason";
const RESULT_COLUMNS: &str = "stage,case,tool,target,parameters,status,result,metric,unit,better,rounds,median,reference,\
                              ratio,low,high,verdict,reason,gate";

/// A column with the median of one metric. The same name with another unit is another column.
#[derive(PartialEq, Eq, Hash)]
struct MedianColumn {
    metric: String,
    unit: String,
}

/// The columns that follow [`COLUMNS`] and depend on the stage, in their order.
struct Layout<'a> {
    main_medians: IndexSet<MedianColumn>,
    also_judged: IndexSet<&'a str>,
    usage_medians: Vec<MedianColumn>,
    has_labels: bool,
}

/// The header, and one row a cell: its primary metric in full, then the median of every metric.
pub fn standard_rows(analysis: &Analysis, cells: &[Rc<CellResult>]) -> Vec<Vec<String>> {
    let layout = Layout::of(analysis, cells);
    let mut rows = vec![layout.header()];
    for cell in cells {
        let mut row = fixed_fields(analysis, cell);
        row.extend(layout.fields(analysis.plan(), cell));
        rows.push(row);
    }
    rows
}

/// The fields under [`COLUMNS`].
fn fixed_fields(analysis: &Analysis, cell: &CellResult) -> Vec<String> {
    let plan = analysis.plan();
    let failed_check = cell.objection().unwrap_or_default();
    let mut row = vec![
        text(&cell.stage),
        text(&cell.benchmark_id),
        text(&cell.tool),
        text(cell.tool_version.as_deref().unwrap_or_default()),
        text(&cell.target),
        text(&params_text(&cell.parameters)),
        text(cell.status.word()),
        text(failed_check),
    ];

    let primary = analysis.metric(cell.id, &plan.groups[cell.group].primary);
    row.extend(metric_fields(primary));
    row.push(cell.rounds.to_string());
    row.extend(figure_fields(cell.primary()));
    row.push(number(cell.rows));

    let comparison = cell.comparison();
    let reason = cell.error.clone().or_else(|| reason_of(plan, comparison));
    row.push(reference_field(plan, comparison));
    row.extend(comparison_fields(comparison));
    row.push(text(&reason.unwrap_or_default()));
    row
}

fn metric_fields(metric: &MetricInfo) -> [String; 3] {
    [
        text(&metric.name),
        text(&metric.unit),
        text(&metric.better.to_string()),
    ]
}

fn figure_fields(measurement: Option<&Measurement>) -> [String; 6] {
    let Some(measurement) = measurement else {
        return Default::default();
    };
    [
        number(Some(measurement.median)),
        number(Some(measurement.p95)),
        number(Some(measurement.min)),
        number(Some(measurement.max)),
        number(Some(measurement.mean)),
        number(measurement.stddev),
    ]
}

fn reference_field(plan: &Plan, comparison: Option<&Comparison>) -> String {
    match comparison {
        Some(comparison) => text(&plan.cell_label(comparison.reference_cell)),
        None => String::new(),
    }
}

fn reason_of(plan: &Plan, comparison: Option<&Comparison>) -> Option<String> {
    let reason = comparison?.reason.as_ref()?;
    Some(reason_text(plan, reason))
}

fn warnings_field(plan: &Plan, comparison: Option<&Comparison>) -> String {
    let Some(comparison) = comparison else {
        return String::new();
    };
    let warnings: Vec<String> = comparison
        .warnings
        .iter()
        .map(|warning| warning_finding(plan, warning).text)
        .collect();
    text(&warnings.join("; "))
}

impl MedianColumn {
    fn title(&self) -> String {
        let with_unit = format!("{} [{}]", self.metric, self.unit);
        text(with_unit.trim_end_matches(" []"))
    }

    fn field(&self, cell: &CellResult) -> String {
        match cell.measurement(&self.metric) {
            Some(measurement) if measurement.unit == self.unit => number(Some(measurement.median)),
            _ => String::new(),
        }
    }
}

impl<'a> Layout<'a> {
    fn of(analysis: &Analysis<'a>, cells: &[Rc<CellResult>]) -> Self {
        let plan = analysis.plan();
        let mut main_medians = IndexSet::new();
        let mut also_judged = IndexSet::new();
        for cell in cells {
            for metric in analysis.main_metrics(cell.id) {
                // The rows have a place among the fixed columns.
                if metric.name != ROWS {
                    main_medians.insert(MedianColumn {
                        metric: metric.name,
                        unit: metric.unit,
                    });
                }
            }
            for metric in &plan.groups[cell.group].also_judged {
                also_judged.insert(metric.name.as_str());
            }
        }

        let mut usage_medians = usage_columns(cells);
        // A suite's own metric may have the same name and unit.
        usage_medians.retain(|column| !main_medians.contains(column));

        let has_labels = cells.iter().any(|cell| cell.label.is_some());
        Self {
            main_medians,
            also_judged,
            usage_medians,
            has_labels,
        }
    }

    fn header(&self) -> Vec<String> {
        let mut header = spreadsheet::header(COLUMNS);
        header.extend(self.main_medians.iter().map(MedianColumn::title));
        header.push("warnings".to_owned());
        header.push("gate".to_owned());
        for metric in &self.also_judged {
            header.extend(comparison_header(metric));
        }
        header.extend(self.usage_medians.iter().map(MedianColumn::title));
        if self.has_labels {
            header.push("label".to_owned());
        }
        header
    }

    fn fields(&self, plan: &Plan, cell: &CellResult) -> Vec<String> {
        let mut fields = Vec::new();
        for column in &self.main_medians {
            fields.push(column.field(cell));
        }
        fields.push(warnings_field(plan, cell.comparison()));
        fields.push(limit_field(cell.limit));
        for metric in &self.also_judged {
            fields.extend(comparison_fields(cell.comparison_of(metric)));
        }
        for column in &self.usage_medians {
            fields.push(column.field(cell));
        }
        if self.has_labels {
            fields.push(text(&plan.cell_label(cell.id)));
        }
        fields
    }
}

/// A column for each metric that the system has told of any of the cells.
fn usage_columns(cells: &[Rc<CellResult>]) -> Vec<MedianColumn> {
    let mut columns = Vec::new();
    for (metric, unit) in USAGE_METRICS {
        let mut measured = cells.iter().flat_map(|cell| &cell.usage_metrics);
        if measured.any(|name| name == metric) {
            columns.push(MedianColumn {
                metric: metric.to_owned(),
                unit: unit.to_owned(),
            });
        }
    }
    columns
}

/// The header, and one row for each named result that a cell has, or has lost.
pub fn result_rows(analysis: &Analysis, cells: &[Rc<CellResult>]) -> Vec<Vec<String>> {
    let mut rows = vec![spreadsheet::header(RESULT_COLUMNS)];
    for cell in cells {
        if let Some(results) = &cell.harness {
            rows.extend(result_rows_of_cell(analysis, cell, results));
        }
    }
    rows
}

fn result_rows_of_cell(
    analysis: &Analysis,
    cell: &CellResult,
    results: &NamedResults,
) -> Vec<Vec<String>> {
    let plan = analysis.plan();
    let parameters = params_text(&cell.parameters);
    let one_sided = one_sided_results(results);
    let comparisons: HashMap<Option<ResultId>, &Comparison> = results
        .comparisons
        .iter()
        .map(|comparison| (comparison.result_id, comparison))
        .collect();

    let mut rows = Vec::new();
    for (id, result) in analysis.named_results(cell.id) {
        let rounds = analysis.rounds_of_result(cell.id, id);
        let comparison = comparisons.get(&Some(id)).copied();
        let change = one_sided.get(result.label().as_str()).copied();
        let reason = reason_of(plan, comparison).or(change.map(str::to_owned));
        if rounds == 0 && reason.is_none() {
            continue;
        }

        let mut row = vec![
            text(&cell.stage),
            text(&cell.benchmark_id),
            text(&cell.tool),
            text(&cell.target),
            text(&parameters),
            text(cell.status.word()),
            text(&result.name),
        ];
        row.extend(metric_fields(&result.metric));
        row.push(rounds.to_string());
        row.push(number(analysis.median_of_result(cell.id, id)));
        row.push(reference_field(plan, comparison));
        row.extend(comparison_fields(comparison));
        row.push(text(&reason.unwrap_or_default()));
        row.push(limit_field(
            comparison.and_then(|comparison| comparison.limit),
        ));
        rows.push(row);
    }
    rows
}

/// The word for each result that only the cell or only its reference has, by the result's label.
fn one_sided_results(results: &NamedResults) -> HashMap<&str, &'static str> {
    let mut words = HashMap::new();
    for label in &results.added {
        words.insert(label.as_str(), "added");
    }
    for label in &results.removed {
        words.insert(label.as_str(), "removed");
    }
    words
}
