//! The figures behind the charts of a sweep.

use super::document::{Block, Grid};
use crate::analysis::{Analysis, Sweep};
use crate::display::exponent_text;
use crate::model::{Estimate, StageId, capitalised, format_value, trimmed};

fn table(analysis: &Analysis, sweep: &Sweep) -> Block {
    let figures = [
        &capitalised(&sweep.parameter),
        "Median",
        "An item",
        "Speed-up",
        "Exponent",
    ];
    let mut table = Grid::new(&["Tool"]).then_figures(&figures);
    for series in &sweep.series {
        let (per_item, speed_ups) = (
            sweep.per_item(analysis, series),
            sweep.speed_ups(analysis, series),
        );
        let mut first = Some([
            series.label.clone(),
            sweep
                .exponent(analysis, series)
                .map(exponent_text)
                .unwrap_or_default(),
        ]);
        for (x, median) in sweep
            .medians(analysis, series)
            .into_iter()
            .filter(|_| per_item.len() + speed_ups.len() > 0)
        {
            let at = |points: &[(f64, Estimate)]| {
                points
                    .iter()
                    .find(|(own, _)| *own == x)
                    .map(|(_, found)| *found)
            };
            let shown = |found: Estimate| format_value(found.value, &sweep.metric.unit);
            let gain = at(&speed_ups)
                .filter(|_| first.is_none())
                .map(|gain| gain.as_times().to_string());
            let [label, exponent] = first.take().unwrap_or_default();
            table.push([
                label,
                trimmed(x),
                shown(median),
                at(&per_item).map(shown).unwrap_or_default(),
                gain.unwrap_or_default(),
                exponent,
            ]);
        }
    }
    table.into_block()
}

pub fn blocks(analysis: &Analysis, stage: StageId) -> Vec<Block> {
    let of_sweep = |sweep: Sweep| {
        let table = Some(table(analysis, &sweep)).filter(|table| !table.is_empty())?;
        Some([
            Block::Text(format!("{}, over {}:", sweep.caption, sweep.parameter)),
            table,
        ])
    };
    Sweep::all_in(analysis, stage)
        .into_iter()
        .filter_map(of_sweep)
        .flatten()
        .collect()
}
