//! The charts of a sweep over a parameter, and of a trade-off between two metrics.

use plotters::style::RGBColor;

use super::canvas::Palette;
use super::gallery::axis_title;
use super::lines::{Curve, MOST_LINES, Plot, Point};
use super::scale::Scale;
use crate::analysis::{Analysis, Series, Sweep, TradeOff};
use crate::display::exponent_text;
use crate::model::{Better, CellId, Estimate, MetricInfo, Plan, ToolId, metric_words, value_text};

/// What follows the label of a line, and its points.
type Trace = (String, Vec<(f64, Estimate)>);

/// A tool keeps its colour in every chart, unless lines of the same tool must be told apart.
pub fn colours(plan: &Plan, palette: &Palette, cells: &[CellId]) -> Vec<RGBColor> {
    let tools = Vec::from_iter(
        cells
            .iter()
            .map(|cell| usize::from(plan.cells[*cell].tool) % MOST_LINES),
    );
    let differ = indexmap::IndexSet::<&usize>::from_iter(&tools).len() == tools.len();
    tools
        .iter()
        .enumerate()
        .map(|(index, tool)| palette.colour(if differ { *tool } else { index }))
        .collect()
}

pub fn direction(better: Better) -> String {
    format!("{better} is better")
}

/// The medians, and beside them the cost of an item or the speed-up, where the parameter counts such things.
pub fn of_sweep(analysis: &Analysis, sweep: &Sweep, palette: &Palette) -> Vec<Plot> {
    let Sweep {
        metric, parameter, ..
    } = sweep;
    let mut plots = Vec::new();
    for series in sweep.series.chunks(MOST_LINES) {
        let colours = colours(
            analysis.plan(),
            palette,
            &Vec::from_iter(series.iter().map(|it| it.cells[0].1)),
        );
        let values = Vec::from_iter(series.iter().flat_map(|it| &it.cells).map(|(x, _)| *x));
        let plot =
            |y_title: String, unit: &str, better: Better, curve: &dyn Fn(&Series) -> Trace| {
                let line = |(series, colour): (&Series, &RGBColor)| {
                    let (aside, points) = curve(series);
                    let point = |(x, y): (f64, Estimate)| Point {
                        x,
                        y: y.value,
                        range: y.interval,
                        label: String::new(),
                    };
                    Curve {
                        label: format!("{}{aside}", series.label),
                        colour: *colour,
                        points: points.into_iter().map(point).collect(),
                    }
                };
                Plot {
                    caption: sweep.caption.clone(),
                    x_scale: Scale::of_parameter(&values),
                    x_title: parameter.clone(),
                    y_title,
                    unit: unit.to_owned(),
                    direction: direction(better),
                    lines: series.iter().zip(&colours).map(line).collect(),
                }
            };
        let with_exponent = |series: &Series| {
            let exponent = sweep
                .exponent(analysis, series)
                .map(|it| format!(", exponent {}", exponent_text(it)));
            (
                exponent.unwrap_or_default(),
                sweep.medians(analysis, series),
            )
        };
        let each = format!("{} an item", axis_title(metric));
        let all = [
            plot(
                axis_title(metric),
                &metric.unit,
                metric.better,
                &with_exponent,
            ),
            plot(each, &metric.unit, metric.better, &|series| {
                (String::new(), sweep.per_item(analysis, series))
            }),
            plot("speed-up".to_owned(), "", Better::Higher, &|series| {
                (String::new(), sweep.speed_ups(analysis, series))
            }),
        ];
        plots.extend(
            all.into_iter()
                .filter(|plot| plot.lines.iter().any(|line| !line.points.is_empty())),
        );
    }
    plots
}

/// The first metric upwards and `across` to the right, with a line for each tool through its settings.
pub fn of_trade_off(
    analysis: &Analysis,
    study: &TradeOff,
    across: &MetricInfo,
    palette: &Palette,
) -> Plot {
    let (plan, up) = (analysis.plan(), &study.metrics[0]);
    let point = |id: &CellId| {
        let cell = analysis.cell(*id);
        let label = Vec::from_iter(plan.cells[*id].variant.values().map(value_text)).join(", ");
        Some(Point {
            x: cell.median(&across.name)?,
            y: cell.median(&up.name)?,
            range: None,
            label,
        })
    };
    let line = |(tool, cells): (&ToolId, &Vec<CellId>)| Curve {
        label: plan.tools[*tool].title().to_owned(),
        colour: palette.colour((*tool).into()),
        points: cells.iter().filter_map(point).collect(),
    };
    let lines = Vec::from_iter(study.tools.iter().map(line));
    let values = Vec::from_iter(
        lines
            .iter()
            .flat_map(|line| &line.points)
            .map(|point| point.x),
    );
    let vertical = if up.better == Better::Higher {
        "top"
    } else {
        "bottom"
    };
    let horizontal = if across.better == Better::Higher {
        "right"
    } else {
        "left"
    };
    Plot {
        caption: if plan.groups.len() == 1 {
            String::new()
        } else {
            plan.group_label(study.group)
        },
        x_scale: Scale::around(&values, &across.unit),
        x_title: axis_title(across),
        y_title: axis_title(up),
        unit: up.unit.clone(),
        direction: format!("{vertical} {horizontal} is better"),
        lines,
    }
}

/// `wall time against output bytes`.
pub fn topic_of(study: &TradeOff, across: &MetricInfo) -> String {
    format!(
        "{} against {}",
        metric_words(&study.metrics[0].name),
        metric_words(&across.name)
    )
}
