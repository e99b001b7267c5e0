//! The chart of every round in time order, which shows drift and outliers.

use std::rc::Rc;

use anyhow::Result;

use super::drawing::{Drawing, direction};
use crate::analysis::CellResult;
use crate::model::{Plan, StageId, Status};
use crate::report::charts::gallery::axis_title;
use crate::report::charts::lines::{Curve, MOST_LINES, Plot, Point};
use crate::report::charts::scale::Scale;

/// More rounds than this are drawn as the medians and ranges of so many runs of them.
const MOST_POINTS: usize = 100;

/// Adds the chart of a stage, with a plot for each group that has more than one round.
pub fn add(drawing: &mut Drawing, stage: StageId) -> Result<()> {
    let analysis = drawing.analysis;
    let mut plots = Vec::new();
    let mut is_condensed = false;

    for group in analysis.groups_in(stage) {
        let cells: Vec<Rc<CellResult>> = analysis
            .planned_cells(group)
            .filter(|cell| cell.rounds > 0)
            .collect();
        let rounds = cells.iter().map(|cell| cell.rounds).max().unwrap_or(0);
        if rounds <= 1 {
            continue;
        }

        is_condensed |= rounds > MOST_POINTS;
        for in_one_plot in cells.chunks(MOST_LINES) {
            plots.push(plot(drawing, in_one_plot, rounds));
        }
    }

    let subtitle = if is_condensed {
        "In time order. Each point is the median of a run of rounds, shaded from their least to their greatest."
    } else {
        "In time order. No round is left out."
    };
    let frame = drawing.frame_in_stage(stage, "every round", subtitle.to_owned());
    let name = format!("{} rounds", drawing.plan.stages[stage].id);
    drawing.add_plots(&name, &frame, &plots)
}

/// The plot of one or more cells of a group, whose longest has this many rounds.
fn plot(drawing: &Drawing, cells: &[Rc<CellResult>], rounds: usize) -> Plot {
    let first = &cells[0];
    let primary = &drawing.plan.groups[first.group].primary;
    let metric = drawing.analysis.metric(first.id, primary);

    let colours = drawing.line_colours(cells.iter().map(|cell| cell.id));
    let lines = cells.iter().zip(colours).map(|(cell, colour)| Curve {
        label: label(drawing.plan, cell),
        colour,
        points: points(cell),
    });
    Plot {
        caption: drawing.caption(first.group),
        x_scale: Scale::of_rounds(rounds),
        x_title: "round".to_owned(),
        y_title: axis_title(metric),
        unit: metric.unit.clone(),
        direction: direction(metric.better),
        lines: lines.collect(),
    }
}

/// The rounds of a cell that backs no claim are drawn too, so its label says what is wrong with it.
fn label(plan: &Plan, cell: &CellResult) -> String {
    let label = plan.cell_label(cell.id);
    match cell.status {
        Status::Completed if cell.backs_claim() => label,
        Status::Completed => format!("{label} (check failed)"),
        status => format!("{label} ({})", status.word()),
    }
}

fn points(cell: &CellResult) -> Vec<Point> {
    let Some(primary) = cell.primary() else {
        return Vec::new();
    };

    let mut points = Vec::new();
    for stretch in primary.condensed(MOST_POINTS) {
        if stretch.median.is_nan() {
            continue;
        }
        // The axis counts the rounds from 1.
        let first_round = stretch.rounds.start + 1;
        let last_round = stretch.rounds.end;
        let range = if cell.rounds > MOST_POINTS {
            Some(stretch.extent)
        } else {
            None
        };
        points.push(Point {
            x: (first_round + last_round) as f64 / 2.0,
            y: stretch.median,
            range,
            label: String::new(),
        });
    }
    points
}
