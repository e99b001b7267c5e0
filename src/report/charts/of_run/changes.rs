//! The chart of how each median has changed since the baseline.

use anyhow::Result;

use super::drawing::Drawing;
use crate::analysis::CellResult;
use crate::model::{GroupId, format_change, format_value};
use crate::report::charts::bars::{Axis, Bar, Cluster, Row};

/// Adds the chart, if the run has a baseline and any cell compares with it.
pub fn add(drawing: &mut Drawing) -> Result<()> {
    let analysis = drawing.analysis;
    let Some(baseline) = analysis.baseline() else {
        return Ok(());
    };

    let mut clusters = Vec::new();
    for group in analysis.groups() {
        let cells = analysis.planned_cells(group);
        let rows: Vec<Row> = cells.filter_map(|cell| row(drawing, &cell)).collect();
        if !rows.is_empty() {
            clusters.push(Cluster {
                caption: caption(drawing, group),
                rows,
            });
        }
    }

    let mut subtitle = format!(
        "Medians since {}. Unpaired: drift between the two runs is part of it.",
        baseline.name
    );
    if let Some(hosts) = analysis.other_host() {
        subtitle = format!(
            "The baseline is from another host: {}. {subtitle}",
            hosts.before
        );
    }
    let frame = drawing.frame("Change against the baseline".to_owned(), subtitle);
    let axis = Axis::Change {
        title: "change in the median".to_owned(),
    };
    drawing.add_bars("vs-baseline", &frame, &[axis], &clusters)
}

/// This chart has the groups of all stages, so it names the stage where there are several.
fn caption(drawing: &Drawing, group: GroupId) -> String {
    let plan = drawing.plan;
    let caption = drawing.caption(group);
    if plan.stages.len() == 1 {
        return caption;
    }
    let stage = &plan.stages[plan.groups[group].stage];
    format!("{} / {caption}", stage.id)
}

fn row(drawing: &Drawing, cell: &CellResult) -> Option<Row> {
    let change = cell.change()?;
    let quotient = change.quotient?;

    let before = format_value(change.before, &change.unit);
    let after = format_value(change.after, &change.unit);
    let mut note = format!("{before} to {after}");
    if change.is_worse {
        note += ", worse";
    }
    Some(Row {
        label: drawing.plan.cell_label(cell.id),
        colour: drawing.colour_of(cell.id),
        bars: Bar::alone(quotient, format_change(quotient)),
        note,
    })
}
