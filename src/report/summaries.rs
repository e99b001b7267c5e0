//! Charts from summary CSVs alone. Those hold no samples, so these show no interval and give no verdict.

use std::hash::Hash;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use indexmap::{IndexMap, IndexSet};

use super::charts::bars::{self, Axis, Bar, Cluster};
use super::charts::canvas::{Frame, Palette};
use super::charts::gallery::{Gallery, PlacedGallery, axis_title};
use super::files::read_text;
use super::sheet::{Figures, Key, Layout, Row, Sheet, Summaries, Summary};
use super::uffs;
use crate::disk::{Need, Outputs};
use crate::model::Status::{
    Cancelled, Completed, Error, Pending, Running, Skipped, Unsupported, Waiting,
};
use crate::model::{Better, MetricInfo, counted, format_value, metric_words};

/// That of a stage's own CSV.
const LAYOUT: Layout = &[
    "stage", "case", "tool", "target", "status", "metric", "unit", "median",
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Setting {
    stage: String,
    parameters: String,
}

fn read_row(row: &Row) -> Result<Summary<Setting>> {
    let key = Key {
        tool: row.needed("tool")?,
        case: row.needed("case")?,
        target: row.field("target").to_owned(),
        setting: Setting {
            stage: row.needed("stage")?,
            parameters: row.field("parameters").to_owned(),
        },
    };
    let others = [
        Skipped,
        Cancelled,
        Error,
        Unsupported,
        Pending,
        Waiting,
        Running,
    ]
    .map(|status| status.word());
    let better = if row.field("better").eq_ignore_ascii_case("higher") {
        Better::Higher
    } else {
        Better::Lower
    };
    let metric = MetricInfo {
        better,
        ..MetricInfo::cost(row.field("metric"), row.field("unit"))
    };
    let has_passed = row.has_passed("status", &[Completed.word()], &others)?;
    Ok((
        key,
        has_passed
            .then(|| row.figures("median", metric))
            .transpose()?,
    ))
}

/// Adds a file's rows to the others, and says what it held.
fn merge<S: Hash + Eq>(all: &mut Summaries<S>, rows: Summaries<S>) -> String {
    let failed = rows.values().filter(|figures| figures.is_none()).count();
    let repeated = rows.keys().filter(|key| all.contains_key(*key)).count();
    let mut line = counted(rows.len(), "row");
    for (count, fate) in [
        (failed, "left out for not passing"),
        (repeated, "in place of an earlier file's"),
    ] {
        line.extend((count > 0).then(|| format!(", {count} {fate}")));
    }
    all.extend(rows);
    line
}

/// Draws the charts into a folder, and says what it found and wrote. `labels` pairs a tool with the text to show.
pub fn write_summary_charts(
    files: &[PathBuf],
    labels: &[(String, String)],
    folder: &Path,
) -> Result<Vec<String>> {
    let mut own = Summaries::new();
    let mut searches = Summaries::new();
    let mut lines = Vec::new();
    for file in files {
        let text = read_text(file)?;
        let held = Sheet::find(&text, &[uffs::summaries::LAYOUT, LAYOUT]).and_then(|sheet| {
            match sheet.layout {
                LAYOUT => Ok(merge(
                    &mut own,
                    sheet.read(&["rows", "median", "p95", "mean"], read_row)?,
                )),
                _ => Ok(merge(&mut searches, uffs::summaries::read(sheet)?)),
            }
        });
        let held = held.with_context(|| format!("cannot chart {}", file.display()))?;
        lines.push(format!("{}: {held}", file.display()));
    }
    let mut gallery = uffs::charts::draw(&searches, labels)?;
    draw_stages(&own, labels, &mut gallery)?;
    lines.append(&mut gallery.remarks);
    let tools = Vec::from_iter(
        own.keys()
            .map(|key| &key.tool)
            .chain(searches.keys().map(|key| &key.tool)),
    );
    for (name, _) in labels {
        if !uffs::charts::knows(name) && !tools.iter().any(|tool| tool.eq_ignore_ascii_case(name)) {
            lines.push(format!(
                "The label for `{name}` is not used: no row has that tool."
            ));
        }
    }
    if gallery.charts.is_empty() {
        let other = uffs::summaries::CHARTABLE;
        bail!(
            "there is nothing to chart. It takes a COMPLETED row of a stage, or {other}.\n{}",
            lines.join("\n")
        );
    }
    let mut outputs = Outputs::default();
    for file in files {
        outputs.protect(file, Need::Source);
    }
    lines.extend(PlacedGallery::admit(gallery, folder, &mut outputs)?.write()?);
    Ok(lines)
}

/// A chart for each stage and metric.
fn draw_stages(
    summaries: &Summaries<Setting>,
    labels: &[(String, String)],
    gallery: &mut Gallery,
) -> Result<()> {
    let tools = IndexSet::<_>::from_iter(summaries.keys().map(|key| &key.tool));
    let has_several_targets =
        IndexSet::<_>::from_iter(summaries.keys().map(|key| &key.target)).len() > 1;
    let palette = Palette::new(&[]);
    let mut charts: IndexMap<_, (_, IndexMap<String, Vec<bars::Row>>)> = IndexMap::new();
    for (key, figures) in summaries {
        let Some(Figures { metric, median, .. }) = figures else {
            continue;
        };
        let Setting { stage, parameters } = &key.setting;
        let target = if has_several_targets {
            format!("on {}", key.target)
        } else {
            String::new()
        };
        let caption = [key.case.as_str(), parameters, &target]
            .into_iter()
            .filter(|part| !part.is_empty());
        let label = labels
            .iter()
            .rfind(|(tool, _)| tool.eq_ignore_ascii_case(&key.tool));
        let chart = (
            stage.to_lowercase(),
            metric.name.to_lowercase(),
            &metric.unit,
        );
        let (_, clusters) = charts
            .entry(chart)
            .or_insert(((stage, metric), IndexMap::new()));
        clusters
            .entry(Vec::from_iter(caption).join(" "))
            .or_default()
            .push(bars::Row {
                label: label.map_or(&key.tool, |(_, label)| label).clone(),
                colour: palette.colour(tools.get_index_of(&key.tool).unwrap_or(0)),
                bars: Bar::alone(*median, format_value(*median, &metric.unit)),
                note: String::new(),
            });
    }
    for ((stage, metric), clusters) in charts.into_values() {
        let title = format!("{stage}: {}", metric_words(&metric.name));
        let frame = Frame::of_summary(title, "Medians.".to_owned());
        let axes = [Axis::Amount {
            title: axis_title(metric),
            unit: metric.unit.clone(),
            better: metric.better,
        }];
        let pages = bars::pages(
            clusters
                .into_iter()
                .map(|(caption, rows)| Cluster { caption, rows })
                .collect(),
        );
        let name = format!("{stage} {}", metric.name);
        gallery.add(&name, &frame, pages, |frame, page| {
            bars::render(frame, &axes, &page)
        })?;
    }
    Ok(())
}
