//! The charts of trade-offs: one metric against another, with a line for each tool through its settings.

use anyhow::Result;
use indexmap::IndexMap;

use super::drawing::Drawing;
use crate::analysis::{CellResult, TradeOff};
use crate::model::{Better, MetricInfo, Plan, StageId, metric_words, value_text};
use crate::report::charts::gallery::axis_title;
use crate::report::charts::lines::{Curve, Plot, Point};
use crate::report::charts::scale::Scale;

/// The metrics on the two axes of a plot.
#[derive(Clone, Copy)]
struct Axes<'a> {
    upwards: &'a MetricInfo,
    across: &'a MetricInfo,
}

/// What the plots of one chart have in common.
#[derive(PartialEq, Eq, Hash)]
struct Topic {
    /// `wall time against output bytes`.
    words: String,
    metric_across: String,
}

impl Axes<'_> {
    fn topic(self) -> Topic {
        let upwards = metric_words(&self.upwards.name);
        let across = metric_words(&self.across.name);
        Topic {
            words: format!("{upwards} against {across}"),
            metric_across: self.across.name.clone(),
        }
    }

    /// Which corner is better, in words.
    fn direction(self) -> String {
        let vertical = match self.upwards.better {
            Better::Higher => "top",
            Better::Lower | Better::Unstated | Better::Unknown => "bottom",
        };
        let horizontal = match self.across.better {
            Better::Higher => "right",
            Better::Lower | Better::Unstated | Better::Unknown => "left",
        };
        format!("{vertical} {horizontal} is better")
    }
}

/// Adds a chart for each metric that a study of the stage sets against its first one.
pub fn add(drawing: &mut Drawing, stage: StageId) -> Result<()> {
    let analysis = drawing.analysis;
    let mut charts: IndexMap<Topic, Vec<Plot>> = IndexMap::new();
    for group in analysis.groups_in(stage) {
        let Some(study) = analysis.trade_off(group) else {
            continue;
        };
        for across in &study.metrics[1..] {
            let axes = Axes {
                upwards: &study.metrics[0],
                across,
            };
            let plots = charts.entry(axes.topic()).or_default();
            plots.push(plot(drawing, &study, axes));
        }
    }

    for (topic, plots) in charts {
        let subtitle = "Medians. Each point is marked with its setting.".to_owned();
        let frame = drawing.frame_in_stage(stage, &topic.words, subtitle);
        let stage_name = &drawing.plan.stages[stage].id;
        let name = format!("{stage_name} trade-off {}", topic.metric_across);
        drawing.add_plots(&name, &frame, &plots)?;
    }
    Ok(())
}

fn plot(drawing: &Drawing, study: &TradeOff, axes: Axes) -> Plot {
    let plan = drawing.plan;
    let mut lines = Vec::new();
    for (tool, cells) in &study.tools {
        let points = cells
            .iter()
            .filter_map(|cell| point(plan, &drawing.analysis.cell(*cell), axes));
        lines.push(Curve {
            label: plan.tools[*tool].title().to_owned(),
            colour: drawing.palette.colour((*tool).into()),
            points: points.collect(),
        });
    }

    let points = lines.iter().flat_map(|line| &line.points);
    let values_across: Vec<f64> = points.map(|point| point.x).collect();
    Plot {
        caption: drawing.caption(study.group),
        x_scale: Scale::around(&values_across, &axes.across.unit),
        x_title: axis_title(axes.across),
        y_title: axis_title(axes.upwards),
        unit: axes.upwards.unit.clone(),
        direction: axes.direction(),
        lines,
    }
}

/// The two medians of a cell, marked with its setting.
fn point(plan: &Plan, cell: &CellResult, axes: Axes) -> Option<Point> {
    let variant = &plan.cells[cell.id].variant;
    let settings: Vec<_> = variant.values().map(value_text).collect();
    Some(Point {
        x: cell.median(&axes.across.name)?,
        y: cell.median(&axes.upwards.name)?,
        range: None,
        label: settings.join(", "),
    })
}
