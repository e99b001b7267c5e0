//! The charts that set the tools of a stage side by side, with a bar for each median.

use anyhow::Result;
use indexmap::IndexMap;

use super::drawing::Drawing;
use crate::analysis::{Analysis, CellResult};
use crate::display::{Detail, outcome, verdict_in_row};
use crate::model::{
    GroupId, MetricInfo, ROWS, StageId, format_percent, format_value, metric_words,
};
use crate::report::charts::bars::{Axis, Bar, Cluster, Row};

/// The metrics of one chart, which has a panel for each. The verdicts are on the first.
type Panels<'a> = Vec<&'a MetricInfo>;

/// Adds one chart for each judged metric, with the groups that share it.
pub fn add(drawing: &mut Drawing, stage: StageId) -> Result<()> {
    let analysis = drawing.analysis;
    let mut charts: IndexMap<Panels, Vec<GroupId>> = IndexMap::new();
    for group in analysis.groups_in(stage) {
        for panels in charts_of_group(analysis, group) {
            charts.entry(panels).or_default().push(group);
        }
    }

    for (metrics, groups) in &charts {
        let clusters: Vec<Cluster> = groups
            .iter()
            .map(|group| cluster(drawing, *group, metrics))
            .collect();
        let axes: Vec<Axis> = metrics.iter().copied().map(Axis::of_metric).collect();

        let words: Vec<String> = metrics
            .iter()
            .map(|metric| metric_words(&metric.name))
            .collect();
        let subtitle = subtitle(analysis, groups, &clusters);
        let frame = drawing.frame_in_stage(stage, &words.join(" and "), subtitle);

        let mut name = format!("{} tools ", drawing.plan.stages[stage].id);
        if charts.len() > 1 {
            name += &metrics[0].name;
        }
        drawing.add_bars(&name, &frame, &axes, &clusters)?;
    }
    Ok(())
}

/// The charts that a group is in: that of its primary metric with the one beside it, and one for each further metric.
fn charts_of_group<'a>(analysis: &Analysis<'a>, id: GroupId) -> Vec<Panels<'a>> {
    let Some(cell) = analysis.planned_cells(id).find(|cell| cell.backs_claim()) else {
        return Vec::new();
    };
    let group = &analysis.plan().groups[id];

    let mut first = vec![analysis.metric(cell.id, &group.primary)];
    if let Some(beside) = &group.beside
        && beside.name != ROWS
    {
        first.push(analysis.metric(cell.id, beside));
    }

    let mut charts = vec![first];
    for metric in group.further_metrics() {
        charts.push(vec![analysis.metric(cell.id, metric)]);
    }
    charts
}

fn cluster(drawing: &Drawing, group: GroupId, metrics: &[&MetricInfo]) -> Cluster {
    let cells = drawing.analysis.planned_cells(group);
    Cluster {
        caption: drawing.caption(group),
        rows: cells.map(|cell| row(drawing, &cell, metrics)).collect(),
    }
}

fn row(drawing: &Drawing, cell: &CellResult, metrics: &[&MetricInfo]) -> Row {
    Row {
        label: drawing.plan.cell_label(cell.id),
        colour: drawing.colour_of(cell.id),
        bars: metrics.iter().map(|metric| bar(cell, metric)).collect(),
        note: note(drawing.analysis, cell, metrics[0]),
    }
}

fn bar(cell: &CellResult, metric: &MetricInfo) -> Option<Bar> {
    if !cell.backs_claim() {
        return None;
    }
    let estimate = cell.measurement(&metric.name)?.estimate();
    Some(Bar {
        estimate,
        text: format_value(estimate.value, &metric.unit),
    })
}

/// The cell's verdict in the metric, or why it has none. The only cell of a group needs no word.
fn note(analysis: &Analysis, cell: &CellResult, metric: &MetricInfo) -> String {
    if cell.backs_claim() && analysis.plan().groups[cell.group].cells.len() == 1 {
        return String::new();
    }
    let (_, words) = match cell.comparison_of(&metric.name) {
        Some(comparison) if cell.backs_claim() => {
            verdict_in_row(analysis, comparison, Detail::Interval)
        }
        _ => outcome(analysis, cell, Detail::Interval),
    };
    words
}

/// How to read the chart of these groups.
fn subtitle(analysis: &Analysis, groups: &[GroupId], clusters: &[Cluster]) -> String {
    let rounds: Vec<u32> = groups
        .iter()
        .map(|group| analysis.whole_rounds(*group))
        .collect();
    let mut subtitle = rounds_words(&rounds);

    let rows = clusters.iter().flat_map(|cluster| &cluster.rows);
    let mut bars = rows.flat_map(|row| row.bars.iter().flatten());
    if bars.any(|bar| bar.estimate.interval.is_some()) {
        let confidence = format_percent(analysis.terms().confidence);
        subtitle += &format!(", with {confidence} intervals.");
    } else {
        subtitle += ", too few for an interval.";
    }

    if clusters.iter().any(|cluster| cluster.rows.len() > 1) {
        subtitle += " On the right, the paired change against the reference.";
    }
    subtitle
}

/// What the bars are made of, given the rounds of each group.
fn rounds_words(rounds: &[u32]) -> String {
    let fewest = rounds.iter().copied().min().unwrap_or(0);
    let most = rounds.iter().copied().max().unwrap_or(0);
    if most == 1 {
        "One round".to_owned()
    } else if fewest == most {
        format!("Medians of {} rounds", format_value(most.into(), ""))
    } else {
        format!("Medians of {fewest} to {most} rounds")
    }
}
