//! Each figure of many runs over time: as text, as a chart, and in the forms that Otava and Bencher read.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::charts::canvas::{Frame, Palette};
use super::charts::gallery::{Gallery, PlacedGallery, axis_title};
use super::charts::lines::{self, Curve, MOST_PLOTS, Plot, Point};
use super::charts::scale::Scale;
use super::columns::lay_out;
use super::spreadsheet::{self, number, text};
use crate::disk::{Outputs, fill_with_json};
use crate::model::{
    Baseline, BaselineCell, BaselineFigure, DEFAULT_TARGET, Estimate, MetricInfo, RESULT_TIME,
    SECONDS, WALL, format_change, format_value, params_text, printable, quotient, short_hash,
};

/// Of the figures that the text lists.
const MOST_LISTED: usize = 20;

/// What is measured, and its metric.
type SeriesKey = (String, String);

struct Series {
    unit: String,
    /// The command and the method of its latest run. A run with others has no figure here.
    manner: [Option<String>; 2],
    /// One for each run.
    figures: Vec<Option<Estimate>>,
}

pub struct Trend {
    /// The oldest first.
    runs: Vec<Baseline>,
    series: IndexMap<SeriesKey, Series>,
}

/// It depends on that cell alone, so that a column keeps its name when a suite grows.
fn cell_name(cell: &BaselineCell) -> String {
    let parameters = cell
        .parameters
        .as_ref()
        .map(params_text)
        .unwrap_or_default();
    let target = if cell.target == DEFAULT_TARGET {
        ""
    } else {
        &cell.target
    };
    let parts = [
        cell.stage.as_str(),
        &cell.benchmark_id,
        &parameters,
        target,
        &cell.tool,
    ];
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(" / ")
}

fn figures_of(cell: &BaselineCell) -> impl Iterator<Item = BaselineFigure> {
    let BaselineCell {
        median, interval, ..
    } = *cell;
    let metric = cell
        .metric
        .clone()
        .unwrap_or_else(|| if cell.unit == SECONDS { WALL } else { "value" }.to_owned());
    let first = BaselineFigure {
        metric,
        unit: cell.unit.clone(),
        median,
        interval,
        ..BaselineFigure::default()
    };
    [first].into_iter().chain(cell.others.iter().cloned())
}

fn day(run: &Baseline) -> &str {
    run.measured
        .as_deref()
        .and_then(|time| time.get(..10))
        .unwrap_or_default()
}

fn commit(run: &Baseline) -> &str {
    run.commit.as_deref().unwrap_or_default()
}

impl Trend {
    pub fn of(mut runs: Vec<Baseline>) -> Self {
        runs.sort_by(|left, right| left.measured.cmp(&right.measured));
        let mut series = IndexMap::<SeriesKey, Series>::new();
        for (position, run) in runs.iter().enumerate().rev() {
            for (cell, figure) in run
                .cells
                .iter()
                .flat_map(|cell| figures_of(cell).map(move |it| (cell, it)))
            {
                let name = cell_name(cell)
                    + &figure
                        .result
                        .map(|name| format!(" / {name}"))
                        .unwrap_or_default();
                let manner = [cell.command.clone(), cell.method.clone()];
                let new = || Series {
                    unit: figure.unit.clone(),
                    manner: manner.clone(),
                    figures: vec![None; runs.len()],
                };
                let series = series.entry((name, figure.metric)).or_insert_with(new);
                let is_alike = series.manner == manner && series.unit == figure.unit;
                series.figures[position] = is_alike.then_some(Estimate {
                    value: figure.median,
                    interval: figure.interval,
                });
            }
        }
        Self { runs, series }
    }

    /// For each figure, a row for each run.
    pub fn text(&self) -> String {
        let mut lines = Vec::new();
        for ((name, metric), series) in self.series.iter().take(MOST_LISTED) {
            let first = series
                .figures
                .iter()
                .flatten()
                .next()
                .map_or(0.0, |first| first.value);
            let row = |(run, figure): (&Baseline, &Option<Estimate>)| {
                let value = figure.map_or("none".to_owned(), |figure| {
                    format_value(figure.value, &series.unit)
                });
                let change = figure
                    .map(|figure| format_change(quotient(figure.value, first)))
                    .unwrap_or_default();
                let date = run.measured.clone().unwrap_or_default();
                vec![
                    format!("  {}", run.name),
                    date,
                    short_hash(commit(run)).to_owned(),
                    value,
                    change,
                ]
            };
            let header = ["  bundle", "date", "commit", "median", "change"]
                .map(str::to_owned)
                .to_vec();
            lines.extend([String::new(), format!("{name} ({metric})")]);
            lines.extend(lay_out(&Vec::from_iter(
                [header]
                    .into_iter()
                    .chain(self.runs.iter().zip(&series.figures).map(row)),
            )));
        }
        let unlisted = self.series.len().saturating_sub(MOST_LISTED);
        lines.extend(
            (unlisted > 0)
                .then(|| format!("And {unlisted} more figures, which --export-csv writes.")),
        );
        lines.iter().map(|line| printable(line) + "\n").collect()
    }

    /// A row for each run and a column for each figure, in its base unit.
    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let titles = self
            .series
            .keys()
            .map(|(name, metric)| text(&format!("{name} / {metric}")));
        let header = spreadsheet::header("time,commit,bundle")
            .into_iter()
            .chain(titles)
            .collect();
        let row = |(position, run): (usize, &Baseline)| {
            let about = [
                run.measured.as_deref().unwrap_or_default(),
                commit(run),
                &run.name,
            ]
            .map(text);
            let values = self
                .series
                .values()
                .map(|series| number(series.figures[position].map(|it| it.value)));
            about.into_iter().chain(values).collect()
        };
        spreadsheet::write_to(
            out,
            [header]
                .into_iter()
                .chain(self.runs.iter().enumerate().map(row)),
        )
    }

    /// The latest run, in the Bencher Metric Format.
    pub fn write_bmf(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut benchmarks = IndexMap::<&String, IndexMap<&str, Value>>::new();
        for ((name, metric), series) in &self.series {
            let Some(Some(figure)) = series.figures.last() else {
                continue;
            };
            let is_latency =
                series.unit == SECONDS && [WALL, RESULT_TIME].contains(&metric.as_str());
            let (measure, scale) = if is_latency {
                ("latency", 1e9)
            } else {
                (metric.as_str(), 1.0)
            };
            let mut entry = json!({ "value": figure.value * scale });
            if let Some((low, high)) = figure.interval {
                (entry["lower_value"], entry["upper_value"]) =
                    (json!(low * scale), json!(high * scale));
            }
            benchmarks.entry(name).or_default().insert(measure, entry);
        }
        fill_with_json(out, &benchmarks)
    }

    fn plot(&self, ((name, metric), series): (&SeriesKey, &Series)) -> Plot {
        let point = |(number, figure): (u32, &Option<Estimate>)| {
            figure.map(|figure| Point {
                x: number.into(),
                y: figure.value,
                range: figure.interval,
                label: String::new(),
            })
        };
        let points = (1..).zip(&series.figures).filter_map(point).collect();
        let mut x_scale = Scale::of_rounds(self.runs.len());
        for (number, label) in &mut x_scale.ticks {
            let run = self.runs.get(*number as usize - 1);
            run.and_then(|run| day(run).get(5..))
                .unwrap_or_default()
                .clone_into(label);
        }
        let ends = [self.runs.first(), self.runs.last()].into_iter().flatten();
        let ends = ends.map(|run| {
            format!("{} {}", day(run), short_hash(commit(run)))
                .trim()
                .to_owned()
        });
        let metric = MetricInfo::cost(metric, &series.unit);
        Plot {
            caption: name.clone(),
            x_scale,
            x_title: Vec::from_iter(ends).join(" to "),
            y_title: axis_title(&metric),
            unit: metric.unit,
            // A baseline does not keep it.
            direction: String::new(),
            lines: vec![Curve {
                label: "median".to_owned(),
                colour: Palette::new(&[]).colour(0),
                points,
            }],
        }
    }

    /// Draws its charts, and finds them a place in the folder.
    pub fn charts_for(&self, folder: &Path, outputs: &mut Outputs) -> Result<PlacedGallery> {
        let subtitle = "A point for each run, shaded with its interval. Runs are not paired, so drift is part of it.";
        let host = self
            .runs
            .last()
            .and_then(|run| run.host.as_deref())
            .unwrap_or_default();
        let frame = Frame::new("Trend".to_owned(), subtitle.to_owned(), host);
        let plots = Vec::from_iter(self.series.iter().map(|series| self.plot(series)));
        let mut gallery = Gallery::default();
        gallery.add("trend", &frame, plots.chunks(MOST_PLOTS), lines::render)?;
        PlacedGallery::admit(gallery, folder, outputs)
    }
}
