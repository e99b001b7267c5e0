//! Gathers the figures of many runs into a series for each thing that they have measured.

use std::collections::HashMap;

use indexmap::IndexMap;

use crate::model::{
    Baseline, BaselineCell, BaselineFigure, Better, CellKey, DEFAULT_TARGET, Estimate, SECONDS,
    WALL, params_text,
};

/// The figures of many runs, in the order of their dates.
pub struct Trend {
    /// The oldest comes first.
    pub(super) runs: Vec<Baseline>,
    pub(super) series: IndexMap<SeriesKey, Series>,
    /// The arguments with which `bisect` would measure what a cell does, as far as those are known.
    pub search_arguments: HashMap<CellKey, Vec<String>>,
}

/// What a series is of.
#[derive(PartialEq, Eq, Hash)]
pub struct SeriesKey {
    /// The name of the cell, and then that of any named result.
    pub name: String,
    pub metric: String,
}

/// One figure over all the runs. A run with another unit, command or method than the latest has no figure here.
pub struct Series {
    pub cell: CellKey,
    pub unit: String,
    pub better: Option<Better>,
    command: Option<String>,
    method: Option<String>,
    /// It has a place for each run.
    pub figures: Vec<Option<Estimate>>,
}

impl Trend {
    pub fn of(mut runs: Vec<Baseline>) -> Self {
        // Runs that do not all tell their dates stay in the order in which they were named.
        if runs.iter().all(|run| run.measured.is_some()) {
            runs.sort_by(|left, right| left.measured.cmp(&right.measured));
        }

        // The latest run comes first, because it says what each series is.
        let mut all_series = IndexMap::new();
        for (position, run) in runs.iter().enumerate().rev() {
            for cell in &run.cells {
                for figure in figures_of(cell) {
                    let series = all_series
                        .entry(SeriesKey::of(cell, &figure))
                        .or_insert_with(|| Series::like(cell, &figure, runs.len()));
                    series.figures[position] = series.comparable_estimate(cell, &figure);
                }
            }
        }
        Self {
            runs,
            series: all_series,
            search_arguments: HashMap::new(),
        }
    }
}

impl SeriesKey {
    pub fn title(&self) -> String {
        format!("{} ({})", self.name, self.metric)
    }
    /// The name depends on that cell alone, so that a column keeps its name when a suite grows.
    fn of(cell: &BaselineCell, figure: &BaselineFigure) -> Self {
        let parameters = cell
            .parameters
            .as_ref()
            .map(params_text)
            .unwrap_or_default();
        let target = if cell.target == DEFAULT_TARGET {
            ""
        } else {
            &cell.target
        };

        let mut parts = vec![
            cell.stage.as_str(),
            &cell.benchmark_id,
            &parameters,
            target,
            &cell.tool,
        ];
        parts.retain(|part| !part.is_empty());
        let mut name = parts.join(" / ");
        if let Some(result) = &figure.result {
            name += &format!(" / {result}");
        }
        Self {
            name,
            metric: figure.metric.clone(),
        }
    }
}

impl Series {
    /// An empty series for figures that were measured as this one was.
    fn like(cell: &BaselineCell, figure: &BaselineFigure, runs: usize) -> Self {
        Self {
            cell: cell.key(),
            unit: figure.unit.clone(),
            better: figure.better,
            command: cell.command.clone(),
            method: cell.method.clone(),
            figures: vec![None; runs],
        }
    }

    fn comparable_estimate(
        &self,
        cell: &BaselineCell,
        figure: &BaselineFigure,
    ) -> Option<Estimate> {
        // Another program's file does not say how its commands were measured.
        let differ = |one: &Option<String>, other: &Option<String>| {
            one.is_some() && other.is_some() && one != other
        };
        if differ(&cell.command, &self.command)
            || differ(&cell.method, &self.method)
            || figure.unit != self.unit
        {
            return None;
        }
        // A harness tells which of its results have failed, and the others stand.
        let has_failed_runs = cell
            .failed_with
            .as_ref()
            .is_some_and(|codes| !codes.is_empty());
        if has_failed_runs && figure.result.is_none() {
            return None;
        }
        Some(Estimate {
            value: figure.median,
            interval: figure.interval,
        })
    }
}

/// The cell's first figure, and then its others.
fn figures_of(cell: &BaselineCell) -> Vec<BaselineFigure> {
    // An older file does not name its metric.
    let metric = match &cell.metric {
        Some(metric) => metric.as_str(),
        None if cell.unit == SECONDS => WALL,
        None => "value",
    };

    let mut figures = vec![BaselineFigure {
        metric: metric.to_owned(),
        unit: cell.unit.clone(),
        median: cell.median,
        interval: cell.interval,
        better: cell.better,
        ..BaselineFigure::default()
    }];
    figures.extend_from_slice(&cell.others);
    figures
}

/// The day on which a run was made. It is empty if that is not known.
pub fn day_of(run: &Baseline) -> &str {
    let time = run.measured.as_deref().unwrap_or_default();
    time.get(.."YYYY-MM-DD".len()).unwrap_or_default()
}

/// The commit that a run was about. It is empty if that is not known.
pub fn commit_of(run: &Baseline) -> &str {
    run.commit.as_deref().unwrap_or_default()
}
