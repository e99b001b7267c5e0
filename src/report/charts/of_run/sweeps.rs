//! The chart of a stage's sweeps: how the figures grow over the values of a parameter.

use anyhow::Result;
use plotters::style::RGBColor;

use super::drawing::{Drawing, direction};
use crate::analysis::{Analysis, Series, Sweep};
use crate::display::exponent_text;
use crate::model::{Better, Estimate, StageId, format_percent};
use crate::report::charts::gallery::axis_title;
use crate::report::charts::lines::{Curve, MOST_LINES, Plot, Point};
use crate::report::charts::scale::Scale;

/// What a plot of a sweep has on its upright axis.
#[derive(Clone, Copy, PartialEq)]
enum Quantity {
    Median,
    /// It has points only where the parameter counts items.
    CostOfItem,
    /// It has points only where the parameter counts threads.
    SpeedUp,
}

/// Adds the chart of a stage, with a plot for each quantity that a sweep has.
pub fn add(drawing: &mut Drawing, stage: StageId) -> Result<()> {
    let mut plots = Vec::new();
    for sweep in Sweep::all_in(drawing.analysis, stage) {
        for in_one_plot in sweep.series.chunks(MOST_LINES) {
            for quantity in [Quantity::Median, Quantity::CostOfItem, Quantity::SpeedUp] {
                plots.extend(plot(drawing, &sweep, in_one_plot, quantity));
            }
        }
    }

    let confidence = format_percent(drawing.analysis.terms().confidence);
    let subtitle = format!(
        "Medians, shaded with their {confidence} intervals where there were rounds enough."
    );
    let frame = drawing.frame_in_stage(stage, "parameter sweep", subtitle);
    let name = format!("{} sweep", drawing.plan.stages[stage].id);
    drawing.add_plots(&name, &frame, &plots)
}

/// There is no plot unless one of the series has a point in it.
fn plot(drawing: &Drawing, sweep: &Sweep, series: &[Series], quantity: Quantity) -> Option<Plot> {
    let first_cells = series.iter().map(|series| series.cells[0].1);
    let lines: Vec<Curve> = series
        .iter()
        .zip(drawing.line_colours(first_cells))
        .map(|(series, colour)| line(drawing.analysis, sweep, series, quantity, colour))
        .collect();
    if lines.iter().all(|line| line.points.is_empty()) {
        return None;
    }

    let cells = series.iter().flat_map(|series| &series.cells);
    let values: Vec<f64> = cells.map(|(value, _)| *value).collect();
    let mut plot = Plot {
        caption: sweep.caption.clone(),
        x_scale: Scale::of_parameter(&values),
        x_title: sweep.parameter.clone(),
        y_title: axis_title(&sweep.metric),
        unit: sweep.metric.unit.clone(),
        direction: direction(sweep.metric.better),
        lines,
    };

    match quantity {
        Quantity::Median => {}
        Quantity::CostOfItem => plot.y_title += " an item",
        Quantity::SpeedUp => {
            plot.y_title = "speed-up".to_owned();
            plot.unit = String::new();
            plot.direction = direction(Better::Higher);
        }
    }
    Some(plot)
}

fn line(
    analysis: &Analysis,
    sweep: &Sweep,
    series: &Series,
    quantity: Quantity,
    colour: RGBColor,
) -> Curve {
    let mut label = series.label.clone();
    if quantity == Quantity::Median
        && let Some(exponent) = sweep.exponent(analysis, series)
    {
        label += &format!(", exponent {}", exponent_text(exponent));
    }

    let figures = match quantity {
        Quantity::Median => sweep.medians(analysis, series),
        Quantity::CostOfItem => sweep.per_item(analysis, series),
        Quantity::SpeedUp => sweep.speed_ups(analysis, series),
    };
    Curve {
        label,
        colour,
        points: figures.into_iter().map(point).collect(),
    }
}

fn point((parameter, figure): (f64, Estimate)) -> Point {
    Point {
        x: parameter,
        y: figure.value,
        range: figure.interval,
        label: String::new(),
    }
}
