//! A trend as charts: for each figure, a line with a point for each run.

use std::path::Path;

use anyhow::Result;

use super::page::PAGE;
use super::series::{Series, SeriesKey, Trend, commit_of, day_of};
use crate::disk::Outputs;
use crate::model::{Baseline, MetricInfo, short_hash};
use crate::report::charts::canvas::{Frame, Palette};
use crate::report::charts::gallery::{Gallery, PlacedGallery, axis_title};
use crate::report::charts::lines::{self, Curve, MOST_PLOTS, Plot, Point};
use crate::report::charts::scale::Scale;

const SUBTITLE: &str =
    "A point for each run, shaded with its interval. Runs are not paired, so drift is part of it.";

impl Trend {
    /// Draws its charts and its page, and finds them a place in the folder.
    pub fn charts_for(&self, folder: &Path, outputs: &mut Outputs) -> Result<PlacedGallery> {
        let host = self.runs.last().and_then(|run| run.host.as_deref());
        let frame = Frame::new(
            "Trend".to_owned(),
            SUBTITLE.to_owned(),
            host.unwrap_or_default(),
        );
        let keys = self.keys_by_moves(&self.moves());
        let plots: Vec<Plot> = keys
            .into_iter()
            .map(|key| plot_of(&self.runs, key, &self.series[key]))
            .collect();

        let mut gallery = Gallery::default();
        gallery.add("trend", &frame, plots.chunks(MOST_PLOTS), lines::render)?;
        gallery.pages.push((PAGE, self.page()?));
        PlacedGallery::admit(gallery, folder, outputs)
    }
}

fn plot_of(runs: &[Baseline], key: &SeriesKey, series: &Series) -> Plot {
    let metric = MetricInfo::cost(&key.metric, &series.unit);
    let curve = Curve {
        label: "median".to_owned(),
        colour: Palette::new(&[]).colour(0),
        points: points_of(series),
    };
    Plot {
        caption: key.name.clone(),
        x_scale: scale_of_days(runs),
        x_title: span_of(runs),
        y_title: axis_title(&metric),
        unit: metric.unit,
        // A baseline does not keep which direction is better.
        direction: String::new(),
        lines: vec![curve],
    }
}

fn points_of(series: &Series) -> Vec<Point> {
    let mut points = Vec::new();
    for (number, figure) in (1_u32..).zip(&series.figures) {
        if let Some(figure) = figure {
            points.push(Point {
                x: number.into(),
                y: figure.value,
                range: figure.interval,
                label: String::new(),
            });
        }
    }
    points
}

/// The runs stand at even steps, and each mark has the month and the day of its run.
fn scale_of_days(runs: &[Baseline]) -> Scale {
    let mut scale = Scale::of_rounds(runs.len());
    for (number, label) in &mut scale.ticks {
        let run = runs.get(*number as usize - 1);
        let month_and_day = run.and_then(|run| day_of(run).get("YYYY-".len()..));
        *label = month_and_day.unwrap_or_default().to_owned();
    }
    scale
}

/// The day and the commit of the first run, and those of the last.
fn span_of(runs: &[Baseline]) -> String {
    let (Some(first), Some(last)) = (runs.first(), runs.last()) else {
        return String::new();
    };
    format!("{} to {}", day_and_commit(first), day_and_commit(last))
}

fn day_and_commit(run: &Baseline) -> String {
    let text = format!("{} {}", day_of(run), short_hash(commit_of(run)));
    text.trim().to_owned()
}
