//! `index.html`: what has moved, and a small chart for each figure, on one page with no script and no outside request.

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, context};
use serde::Serialize;

use super::moves::Move;
use super::series::{Series, SeriesKey, Trend, commit_of, day_of};
use super::text::UNPAIRED;
use crate::model::{counted, format_value, printable_lines, short_hash};

pub const PAGE: &str = "index.html";
const TEMPLATE: &str = include_str!("../../../assets/templates/trend.html");

const MOST_MOVES: usize = 50;
const MOST_CHARTS: usize = 1000;

/// The room for the line of a small chart, within its margin.
const WIDTH: f64 = 280.0;
const HEIGHT: f64 = 64.0;

/// A chart spans at least this share of its highest figure, so that a steady one looks steady.
const LEAST_SPAN: f64 = 0.2;

/// One move, as the page tells it.
#[derive(Serialize)]
struct Entry {
    name: String,
    change: String,
    occasion: String,
    is_worse: bool,
    search: Option<String>,
    /// The position of its figure's chart.
    chart: Option<usize>,
}

/// The chart of one figure.
#[derive(Serialize)]
struct SmallChart {
    name: String,
    latest: String,
    range: String,
    /// The points of its line, and those around its intervals, as SVG lists them.
    line: String,
    band: String,
    marks: Vec<Mark>,
}

/// A night that stands out in a chart: the latest, or that of a move.
#[derive(Serialize)]
struct Mark {
    x: String,
    y: String,
    class: &'static str,
}

impl Trend {
    pub(super) fn page(&self) -> Result<String> {
        let moves = self.moves();
        let keys = self.keys_by_moves(&moves);
        let entry_of = |step: &Move| Entry {
            name: step.key.title(),
            change: step.change(),
            occasion: step.occasion(self),
            is_worse: step.is_worse(),
            search: step.search(self),
            chart: keys
                .get_index_of(step.key)
                .filter(|position| *position < MOST_CHARTS),
        };
        let entries: Vec<Entry> = moves.iter().take(MOST_MOVES).map(entry_of).collect();
        let charts: Vec<SmallChart> = keys
            .iter()
            .take(MOST_CHARTS)
            .filter_map(|key| chart_of(key, &self.series[*key], &moves))
            .collect();

        let end_of = |run| {
            format!("{} {}", day_of(run), short_hash(commit_of(run)))
                .trim()
                .to_owned()
        };
        let values = context! {
            runs => counted(self.runs.len(), "run"),
            first => self.runs.first().map(end_of),
            last => self.runs.last().map(end_of),
            host => self.runs.last().and_then(|run| run.host.as_deref()),
            unpaired => UNPAIRED,
            moves => Serde(&entries),
            more_moves => moves.len().saturating_sub(MOST_MOVES),
            charts => Serde(&charts),
            more_charts => keys.len().saturating_sub(MOST_CHARTS),
        };
        // The name's extension is what makes the engine escape every value.
        let page = Environment::new().render_named_str(PAGE, TEMPLATE, values)?;
        Ok(printable_lines(&page) + "\n")
    }
}

fn chart_of(key: &SeriesKey, series: &Series, moves: &[Move]) -> Option<SmallChart> {
    let figures = || {
        series
            .figures
            .iter()
            .enumerate()
            .filter_map(|(run, figure)| Some((run, (*figure)?)))
    };
    let lowest = figures().map(|(_, figure)| figure.value).reduce(f64::min)?;
    let highest = figures().map(|(_, figure)| figure.value).reduce(f64::max)?;
    let (last_run, latest) = figures().next_back()?;

    let span = (highest - lowest)
        .max(LEAST_SPAN * highest.abs())
        .max(f64::MIN_POSITIVE);
    let x_of = |run: usize| {
        format!(
            "{:.1}",
            WIDTH * run as f64 / (series.figures.len() - 1).max(1) as f64
        )
    };
    let y_of = |value: f64| {
        format!(
            "{:.1}",
            HEIGHT * (0.5 - (value - lowest.midpoint(highest)) / span).clamp(-0.1, 1.1)
        )
    };
    let point = |run: usize, value: f64| format!("{},{} ", x_of(run), y_of(value));
    let mark = |run: usize, class| {
        Some(Mark {
            x: x_of(run),
            y: y_of(series.figures[run]?.value),
            class,
        })
    };

    let ends = || {
        figures()
            .map(|(run, figure)| (run, figure.interval.unwrap_or((figure.value, figure.value))))
    };
    let upper = ends().map(|(run, (_, high))| point(run, high));
    let lower = ends().rev().map(|(run, (low, _))| point(run, low));

    let mut marks = Vec::from_iter(mark(last_run, "latest"));
    for step in moves.iter().filter(|step| step.key == key) {
        marks.extend(mark(
            step.after,
            if step.is_worse() { "worse" } else { "better" },
        ));
    }

    let shown = |value| format_value(value, &series.unit);
    Some(SmallChart {
        name: key.title(),
        latest: shown(latest.value),
        range: format!("{} to {}", shown(lowest), shown(highest)),
        line: figures()
            .map(|(run, figure)| point(run, figure.value))
            .collect(),
        band: upper.chain(lower).collect(),
        marks,
    })
}
