//! The figures behind the charts of a sweep.

use crate::analysis::{Analysis, Series, Sweep};
use crate::display::exponent_text;
use crate::model::{Estimate, StageId, capitalised, format_value, trimmed};
use crate::report::document::{Block, Grid};

pub fn blocks(analysis: &Analysis, stage: StageId) -> Vec<Block> {
    let mut blocks = Vec::new();
    for sweep in Sweep::all_in(analysis, stage) {
        let table = table(analysis, &sweep);
        if !table.is_empty() {
            blocks.push(Block::Text(format!(
                "{}, over {}:",
                sweep.caption, sweep.parameter
            )));
            blocks.push(table);
        }
    }
    blocks
}

fn table(analysis: &Analysis, sweep: &Sweep) -> Block {
    let parameter = capitalised(&sweep.parameter);
    let mut table = Grid::new(&["Tool"])
        .then_figures(&[&parameter, "Median", "An item", "Speed-up", "Exponent"]);
    for series in &sweep.series {
        add_rows(&mut table, analysis, sweep, series);
    }
    table.into_block()
}

/// Adds a row for each value of the parameter, unless it would have only the median that the stage's table has.
fn add_rows(table: &mut Grid, analysis: &Analysis, sweep: &Sweep, series: &Series) {
    let per_item = sweep.per_item(analysis, series);
    let speed_ups = sweep.speed_ups(analysis, series);
    if per_item.is_empty() && speed_ups.is_empty() {
        return;
    }

    let shown = |estimate: Estimate| format_value(estimate.value, &sweep.metric.unit);
    for (index, (value, median)) in sweep.medians(analysis, series).into_iter().enumerate() {
        // The first row has what is true of the whole series, and is what the others are faster than.
        let mut label = None;
        let mut exponent = None;
        let mut speed_up = None;
        if index == 0 {
            label = Some(series.label.clone());
            exponent = sweep.exponent(analysis, series);
        } else {
            speed_up = estimate_at(&speed_ups, value);
        }

        table.push([
            label,
            Some(trimmed(value)),
            Some(shown(median)),
            estimate_at(&per_item, value).map(shown),
            speed_up.map(|speed_up| speed_up.as_times().to_string()),
            exponent.map(exponent_text),
        ]);
    }
}

/// The estimate for one value of the parameter.
fn estimate_at(estimates: &[(f64, Estimate)], value: f64) -> Option<Estimate> {
    let (_, estimate) = estimates.iter().find(|(own, _)| *own == value)?;
    Some(*estimate)
}
