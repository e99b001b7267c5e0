//! What a tool gains in one metric for what it loses in another, over its settings.

use indexmap::IndexMap;

use super::samples::Samples;
use crate::model::{Better, CellId, GroupId, MetricInfo, ROWS, Status, ToolId, value_text};

/// A group with several judged metrics, in which a tool runs at several settings.
pub struct TradeOff {
    pub group: GroupId,
    pub metrics: Vec<MetricInfo>,
    /// Each tool's cells that back a claim, in the order of the suite.
    pub tools: IndexMap<ToolId, Vec<CellId>>,
    /// For each metric, the cell with the best median. A mere upper bound is not known to be that.
    pub best: Vec<Option<CellId>>,
}

/// The value of a parameter, if it is a number or reads as one.
pub(super) fn number_of(value: &serde_json::Value) -> Option<f64> {
    let number: f64 = value_text(value).parse().ok()?;
    number.is_finite().then_some(number)
}

impl TradeOff {
    pub(super) fn of(samples: &Samples, id: GroupId) -> Option<Self> {
        let run = samples.run;
        let group = &run.plan.groups[id];

        let has_setting = |cell: &CellId| {
            run.plan.cells[*cell]
                .variant
                .values()
                .any(|value| number_of(value).is_some())
        };
        let has_further_metric = group.further_metrics().next().is_some();
        if !has_further_metric || group.cells.len() <= 2 || !group.cells.iter().any(has_setting) {
            return None;
        }

        let catalogue = &run.groups[id].metrics;
        let metrics: Vec<MetricInfo> = group
            .unpaired_metrics()
            .map(|metric| catalogue.settled(metric).clone())
            .collect();

        let mut tools: IndexMap<ToolId, Vec<CellId>> = IndexMap::new();
        for cell in run.planned_cells(id) {
            if run.status(cell) == Status::Completed && samples.check_cell(cell).is_ok() {
                tools
                    .entry(run.plan.cells[cell].tool)
                    .or_default()
                    .push(cell);
            }
        }
        if metrics.len() < 2 || tools.values().all(|cells| cells.len() < 2) {
            return None;
        }

        let cells: Vec<CellId> = tools.values().flatten().copied().collect();
        let best = metrics
            .iter()
            .map(|metric| best_in(samples, &cells, metric))
            .collect();
        Some(Self {
            group: id,
            metrics,
            tools,
            best,
        })
    }
}

fn best_in(samples: &Samples, cells: &[CellId], metric: &MetricInfo) -> Option<CellId> {
    let name = metric.name.as_str();
    let with_cost = |cell: &CellId| {
        let median = if name == ROWS {
            samples.row_count(*cell)?
        } else {
            samples.typical(*cell, name)?
        };
        let cost = if metric.better == Better::Higher {
            -median
        } else {
            median
        };
        Some((*cell, cost))
    };
    let (best, _) = cells
        .iter()
        .filter_map(with_cost)
        .min_by(|(_, left), (_, right)| left.total_cmp(right))?;

    if samples.is_at_memory_floor(best, name) {
        return None;
    }
    Some(best)
}
