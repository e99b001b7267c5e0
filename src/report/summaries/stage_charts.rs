//! The charts of the rows of stages: one for each stage and metric, with a bar for each median.

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};

use super::stage_rows::Setting;
use crate::model::{MetricInfo, format_value, metric_words};
use crate::report::charts::bars::{self, Axis, Bar, Cluster, Row};
use crate::report::charts::canvas::{Frame, Palette};
use crate::report::charts::gallery::Gallery;
use crate::report::sheet::{Key, Summaries};

/// What the rows of one chart have in common. A spreadsheet may have changed the case of a name.
#[derive(PartialEq, Eq, Hash)]
struct Topic<'a> {
    stage_in_lower_case: String,
    metric_in_lower_case: String,
    unit: &'a str,
}

/// The rows of one chart, by their captions. Its stage and its metric are spelled as its first row has them.
struct StageChart<'a> {
    stage: &'a str,
    metric: &'a MetricInfo,
    rows: IndexMap<String, Vec<Row>>,
}

/// Adds the charts to the gallery. `labels` pairs a tool with the text to show for it.
pub fn add(
    gallery: &mut Gallery,
    summaries: &Summaries<Setting>,
    labels: &[(String, String)],
) -> Result<()> {
    let tools: IndexSet<&String> = summaries.keys().map(|key| &key.tool).collect();
    let targets: IndexSet<&String> = summaries.keys().map(|key| &key.target).collect();
    let palette = Palette::new(&[]);

    let mut charts: IndexMap<Topic, StageChart> = IndexMap::new();
    for (key, figures) in summaries {
        let Some(figures) = figures else {
            continue;
        };
        let stage = &key.setting.stage;
        let metric = &figures.metric;
        let topic = Topic {
            stage_in_lower_case: stage.to_lowercase(),
            metric_in_lower_case: metric.name.to_lowercase(),
            unit: &metric.unit,
        };
        let chart = charts.entry(topic).or_insert_with(|| StageChart {
            stage,
            metric,
            rows: IndexMap::new(),
        });

        let row = Row {
            label: label_of(&key.tool, labels).to_owned(),
            colour: palette.colour(tools.get_index_of(&key.tool).unwrap_or(0)),
            bars: Bar::alone(figures.median, format_value(figures.median, &metric.unit)),
            note: String::new(),
        };
        let caption = caption_of(key, targets.len() > 1);
        chart.rows.entry(caption).or_default().push(row);
    }

    for chart in charts.into_values() {
        chart.add_to(gallery)?;
    }
    Ok(())
}

/// Of several labels for one tool, the last is used.
fn label_of<'a>(tool: &'a str, labels: &'a [(String, String)]) -> &'a str {
    let mut labels = labels.iter();
    match labels.rfind(|(name, _)| name.eq_ignore_ascii_case(tool)) {
        Some((_, label)) => label,
        None => tool,
    }
}

fn caption_of(key: &Key<Setting>, names_target: bool) -> String {
    let mut caption = key.case.clone();
    if !key.setting.parameters.is_empty() {
        caption += &format!(" {}", key.setting.parameters);
    }
    if names_target {
        caption += &format!(" on {}", key.target);
    }
    caption
}

impl StageChart<'_> {
    fn add_to(self, gallery: &mut Gallery) -> Result<()> {
        let name = format!("{} {}", self.stage, self.metric.name);
        let title = format!("{}: {}", self.stage, metric_words(&self.metric.name));
        let frame = Frame::of_summary(title, "Medians.".to_owned());
        let axis = Axis::of_metric(self.metric);

        let clusters: Vec<Cluster> = self
            .rows
            .into_iter()
            .map(|(caption, rows)| Cluster { caption, rows })
            .collect();
        bars::add_in_pages(gallery, &name, &frame, &[axis], &clusters)
    }
}
