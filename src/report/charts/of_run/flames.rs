//! The flame graph of each cell that has been profiled beside its reference.

use anyhow::Result;

use super::drawing::Drawing;
use crate::model::Measure;

/// A limit on these keeps the report small, however large the run.
const MOST_FLAMES: usize = 8;

pub fn add(drawing: &mut Drawing) -> Result<()> {
    let (analysis, plan) = (drawing.analysis, drawing.plan);
    let asked = plan
        .cells
        .keys()
        .filter(|cell| plan.design_of(*cell).has(Measure::Functions));
    let cells = asked.map(|cell| analysis.cell(cell));
    let profiled = cells.filter(|cell| {
        cell.why
            .as_ref()
            .is_some_and(|why| !why.tree.calls.is_empty())
    });

    for cell in profiled.take(MOST_FLAMES) {
        let Some(why) = &cell.why else {
            continue;
        };
        let subject = match &why.result {
            Some(result) => result.label(),
            None => plan.cell_name(cell.id),
        };
        let legend = "Each call lies under its caller, and is as wide as its CPU time on the side that takes longer. \
                      Orange has become slower and blue faster. Grey has no verdict.";
        let frame = drawing.frame(
            format!("{subject}: where the time has moved"),
            legend.to_owned(),
        );
        drawing.add_flame(&frame, &why.tree)?;
    }
    Ok(())
}
