//! The charts of a run: its studies, tools side by side, every round, and the change against the baseline.

use anyhow::Result;
use indexmap::IndexMap;
use plotters::style::RGBColor;

use super::bars::{self, Axis, Bar, Cluster, Row};
use super::canvas::{Frame, Palette};
use super::gallery::{Gallery, axis_title};
use super::lines::{self, Curve, MOST_LINES, MOST_PLOTS, Plot, Point};
use super::scale::Scale;
use super::studies::{self, colours, direction};
use crate::analysis::{Analysis, Sweep};
use crate::display::{
    CommitRow, Detail, Tone, histories, history_legend, history_rows, outcome, search_rows,
    verdict_in_row,
};
use crate::model::{
    CellId, Estimate, GroupId, MetricInfo, ROWS, RunState, StageId, Status, clip, format_change,
    format_percent, format_value, metric_words,
};

/// More rounds than this are drawn as the medians and ranges of so many runs of them.
const MOST_POINTS: usize = 100;

struct Drawing<'a> {
    analysis: &'a Analysis<'a>,
    state: &'a RunState,
    palette: Palette,
    footnote: String,
    gallery: Gallery,
}

/// Adds them to the gallery. The first is the one that shows the answer best.
pub fn of_run(state: &RunState, analysis: &Analysis, gallery: Gallery) -> Result<Gallery> {
    let date: String = state.started_at.chars().take(10).collect();
    let caveats = [
        (!state.is_complete(), "Incomplete run. "),
        (!state.environment.noise.is_empty(), "Noisy host. "),
    ];
    let caveats: String = caveats
        .iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, text)| *text)
        .collect();
    let footnote = format!("{caveats}{} · {date}", state.environment.headline());
    let palette = Palette::new(&state.plan.suite.palette);
    let mut drawing = Drawing {
        analysis,
        state,
        palette,
        footnote,
        gallery,
    };
    drawing.commits()?;
    for stage in state.stages.keys() {
        drawing.trade_offs(stage)?;
        drawing.sweeps(stage)?;
        drawing.side_by_side(stage)?;
    }
    drawing.changes()?;
    for stage in state.stages.keys() {
        drawing.rounds(stage)?;
    }
    Ok(drawing.gallery)
}

impl Drawing<'_> {
    fn frame(&self, stage: StageId, topic: &str, subtitle: String) -> Frame {
        let stage = &self.state.plan.stages[stage];
        let name = if stage.title.is_empty() {
            &stage.id
        } else {
            &stage.title
        };
        Frame::new(format!("{name}: {topic}"), subtitle, &self.footnote)
    }

    fn caption(&self, group: GroupId) -> String {
        if self.state.plan.groups.len() == 1 {
            String::new()
        } else {
            self.state.plan.group_label(group)
        }
    }

    fn backs_claim(&self, cell: CellId) -> bool {
        self.analysis.cell(cell).backs_claim()
    }

    fn median(&self, cell: CellId, metric: &MetricInfo) -> Option<Estimate> {
        Some(
            self.analysis
                .cell(cell)
                .measurement(&metric.name)?
                .estimate(),
        )
        .filter(|_| self.backs_claim(cell))
    }

    fn row(&self, cell: CellId, metrics: &[&MetricInfo]) -> Row {
        let bar = |metric: &&MetricInfo| {
            let estimate = self.median(cell, metric)?;
            Some(Bar {
                estimate,
                text: format_value(estimate.value, &metric.unit),
            })
        };
        let is_alone = self.backs_claim(cell) && self.state.plan.group_of(cell).cells.len() == 1;
        let result = self.analysis.cell(cell);
        let (_, verdict) = match result
            .comparison_of(&metrics[0].name)
            .filter(|_| result.backs_claim())
        {
            Some(comparison) => verdict_in_row(self.analysis, comparison, Detail::Interval),
            None => outcome(self.analysis, &result, Detail::Interval),
        };
        Row {
            label: self.state.plan.cell_label(cell),
            colour: self.palette.colour(self.state.plan.cells[cell].tool.into()),
            bars: metrics.iter().map(bar).collect(),
            note: if is_alone { String::new() } else { verdict },
        }
    }

    /// One chart for each judged metric, with the groups that share it. The first has the metric beside it in a panel.
    fn side_by_side(&mut self, stage: StageId) -> Result<()> {
        let (state, plan) = (self.state, &self.state.plan);
        let mut alike: IndexMap<Vec<&MetricInfo>, Vec<GroupId>> = IndexMap::new();
        for id in state
            .groups_in(stage)
            .filter(|id| state.planned_cells(*id).any(|cell| self.backs_claim(cell)))
        {
            let group = &plan.groups[id];
            let beside = group.beside.iter().filter(|metric| metric.name != ROWS);
            let settled = |metric| state.groups[id].metrics.settled(metric);
            let first = [&group.primary]
                .into_iter()
                .chain(beside)
                .map(settled)
                .collect();
            for metrics in [first]
                .into_iter()
                .chain(group.further_metrics().map(|metric| vec![settled(metric)]))
            {
                alike.entry(metrics).or_default().push(id);
            }
        }
        for (metrics, groups) in &alike {
            let cluster = |group: &GroupId| Cluster {
                caption: self.caption(*group),
                rows: state
                    .planned_cells(*group)
                    .map(|cell| self.row(cell, metrics))
                    .collect(),
            };
            let clusters: Vec<Cluster> = groups.iter().map(cluster).collect();
            let axes = metrics.iter().map(|metric| Axis::Amount {
                title: axis_title(metric),
                unit: metric.unit.clone(),
                better: metric.better,
            });
            let axes: Vec<Axis> = axes.collect();
            let words = Vec::from_iter(metrics.iter().map(|metric| metric_words(&metric.name)));
            let frame = self.frame(
                stage,
                &words.join(" and "),
                self.explanation(groups, &clusters),
            );
            let metric = if alike.len() > 1 {
                metrics[0].name.as_str()
            } else {
                ""
            };
            let name = format!("{} tools {metric}", plan.stages[stage].id);
            self.gallery
                .add(&name, &frame, bars::pages(clusters), |frame, page| {
                    bars::render(frame, &axes, &page)
                })?;
        }
        Ok(())
    }

    fn explanation(&self, groups: &[GroupId], clusters: &[Cluster]) -> String {
        let rounds = || groups.iter().map(|group| self.state.whole_rounds(*group));
        let rounds = match (rounds().min().unwrap_or(0), rounds().max().unwrap_or(0)) {
            (_, 1) => "One round".to_owned(),
            (fewest, most) if fewest == most => {
                format!("Medians of {} rounds", format_value(most.into(), ""))
            }
            (fewest, most) => format!("Medians of {fewest} to {most} rounds"),
        };
        let mut bars = clusters
            .iter()
            .flat_map(|cluster| &cluster.rows)
            .flat_map(|row| row.bars.iter().flatten());
        let intervals = match bars.any(|bar| bar.estimate.interval.is_some()) {
            true => format!(
                ", with {} intervals",
                format_percent(self.state.settings.confidence)
            ),
            false => ", too few for an interval".to_owned(),
        };
        let is_compared = clusters.iter().any(|cluster| cluster.rows.len() > 1);
        let ratios = if is_compared {
            " On the right, the paired change against the reference."
        } else {
            ""
        };
        format!("{rounds}{intervals}.{ratios}")
    }

    fn plot(
        &self,
        caption: String,
        metric: &MetricInfo,
        x: (Scale, &str),
        lines: Vec<Curve>,
    ) -> Plot {
        let (y_title, unit) = (axis_title(metric), metric.unit.clone());
        Plot {
            caption,
            x_scale: x.0,
            x_title: x.1.to_owned(),
            y_title,
            unit,
            direction: direction(metric.better),
            lines,
        }
    }

    fn add_plots(&mut self, name: &str, frame: &Frame, plots: &[Plot]) -> Result<()> {
        self.gallery
            .add(name, frame, plots.chunks(MOST_PLOTS), lines::render)
    }

    fn round_line(&self, id: CellId, colour: RGBColor) -> Curve {
        let cell = self.analysis.cell(id);
        let stretches = cell
            .primary()
            .map(|primary| primary.condensed(MOST_POINTS))
            .unwrap_or_default();
        let points = stretches
            .into_iter()
            .filter(|stretch| !stretch.median.is_nan())
            .map(|stretch| Point {
                x: (stretch.rounds.start + 1 + stretch.rounds.end) as f64 / 2.0,
                y: stretch.median,
                range: (cell.rounds > MOST_POINTS).then_some(stretch.extent),
                label: String::new(),
            });
        let label = self.state.plan.cell_label(id);
        let label = match cell.status {
            Status::Completed if cell.backs_claim() => label,
            Status::Completed => format!("{label} (check failed)"),
            status => format!("{label} ({})", status.word()),
        };
        Curve {
            label,
            colour,
            points: points.collect(),
        }
    }

    fn rounds(&mut self, stage: StageId) -> Result<()> {
        let state = self.state;
        let (mut plots, mut most_rounds) = (Vec::new(), 0);
        for group in state.groups_in(stage) {
            let cells: Vec<CellId> = state
                .planned_cells(group)
                .filter(|cell| state.cells[*cell].rounds() > 0)
                .collect();
            let rounds = cells
                .iter()
                .map(|cell| state.cells[*cell].rounds())
                .max()
                .unwrap_or(0);
            most_rounds = most_rounds.max(rounds);
            for cells in cells.chunks(MOST_LINES).filter(|_| rounds > 1) {
                let lines = cells
                    .iter()
                    .zip(colours(&state.plan, &self.palette, cells))
                    .map(|(cell, colour)| self.round_line(*cell, colour));
                let (metric, x) = (
                    state.settled(cells[0], &state.plan.groups[group].primary),
                    (Scale::of_rounds(rounds), "round"),
                );
                plots.push(self.plot(self.caption(group), metric, x, lines.collect()));
            }
        }
        let subtitle = match most_rounds > MOST_POINTS {
            true => {
                "In time order. Each point is the median of a run of rounds, shaded from their least to their greatest."
            }
            false => "In time order. No round is left out.",
        };
        let frame = self.frame(stage, "every round", subtitle.to_owned());
        self.add_plots(
            &format!("{} rounds", state.plan.stages[stage].id),
            &frame,
            &plots,
        )
    }

    fn trade_offs(&mut self, stage: StageId) -> Result<()> {
        let Self {
            analysis, state, ..
        } = *self;
        let mut alike: IndexMap<_, Vec<Plot>> = IndexMap::new();
        for study in state
            .groups_in(stage)
            .filter_map(|group| analysis.trade_off(group))
        {
            for across in &study.metrics[1..] {
                let plot = studies::of_trade_off(analysis, &study, across, &self.palette);
                alike
                    .entry((studies::topic_of(&study, across), across.name.clone()))
                    .or_default()
                    .push(plot);
            }
        }
        for ((topic, across), plots) in alike {
            let frame = self.frame(
                stage,
                &topic,
                "Medians. Each point is marked with its setting.".to_owned(),
            );
            self.add_plots(
                &format!("{} trade-off {across}", state.plan.stages[stage].id),
                &frame,
                &plots,
            )?;
        }
        Ok(())
    }

    fn sweeps(&mut self, stage: StageId) -> Result<()> {
        let (state, plan) = (self.state, &self.state.plan);
        let sweeps = Sweep::all_in(self.analysis, stage);
        let plots = Vec::from_iter(
            sweeps
                .iter()
                .flat_map(|it| studies::of_sweep(self.analysis, it, &self.palette)),
        );
        let confidence = format_percent(state.settings.confidence);
        let subtitle = format!(
            "Medians, shaded with their {confidence} intervals where there were rounds enough."
        );
        let frame = self.frame(stage, "parameter sweep", subtitle);
        self.add_plots(&format!("{} sweep", plan.stages[stage].id), &frame, &plots)
    }

    /// The ratios of a search, or of each history.
    fn commits(&mut self) -> Result<()> {
        let Self {
            analysis, state, ..
        } = *self;
        let mut sets = Vec::from_iter(histories(analysis).map(|group| {
            (
                "history",
                group,
                history_legend(analysis, group),
                history_rows(analysis, group),
            )
        }));
        if let Some(found) = analysis.bisection()
            && let Some(gap) = &found.gap
        {
            let legend =
                "The two ends, and then each probe in its turn, as ratios to the good end.";
            sets.push((
                "search",
                gap.group,
                legend.to_owned(),
                search_rows(&state.plan, &found),
            ));
        }
        for (topic, group, subtitle, rows) in sets {
            let row = |CommitRow {
                           name,
                           subject,
                           ratio,
                           words: (tone, note),
                       }| Row {
                label: format!("{name} {}", clip(&subject, 28)),
                colour: self
                    .palette
                    .colour(usize::from(matches!(tone, Tone::Caution | Tone::Bad))),
                bars: vec![ratio.map(|estimate| Bar {
                    estimate,
                    text: format_change(estimate.value),
                })],
                note,
            };
            let clusters = vec![Cluster {
                caption: String::new(),
                rows: rows.into_iter().map(row).collect(),
            }];
            let title = format!("{}: {topic}", state.plan.group_label(group));
            let frame = Frame::new(title, subtitle, &self.footnote);
            let axes = [Axis::Change {
                title: "change since the first revision".to_owned(),
            }];
            self.gallery
                .add(topic, &frame, bars::pages(clusters), |frame, page| {
                    bars::render(frame, &axes, &page)
                })?;
        }
        Ok(())
    }

    fn changes(&mut self) -> Result<()> {
        let (state, plan) = (self.state, &self.state.plan);
        let Some(baseline) = &state.baseline else {
            return Ok(());
        };
        let row = |cell: CellId| {
            let change = self.analysis.cell(cell).change()?.clone();
            let unit = &change.unit;
            let [before, after] =
                [change.before, change.after].map(|value| format_value(value, unit));
            Some(Row {
                label: plan.cell_label(cell),
                colour: self.palette.colour(plan.cells[cell].tool.into()),
                bars: Bar::alone(change.quotient?, format_change(change.quotient?)),
                note: format!(
                    "{before} to {after}{}",
                    if change.is_worse { ", worse" } else { "" }
                ),
            })
        };
        let cluster = |group: GroupId| Cluster {
            caption: match plan.stages.len() {
                1 => self.caption(group),
                _ => format!(
                    "{} / {}",
                    plan.stages[plan.groups[group].stage].id,
                    self.caption(group)
                ),
            },
            rows: state.planned_cells(group).filter_map(row).collect(),
        };
        let clusters = state
            .included_groups()
            .map(cluster)
            .filter(|cluster| !cluster.rows.is_empty())
            .collect();
        let subtitle = format!(
            "Medians since {}. Unpaired: drift between the two runs is part of it.",
            baseline.name
        );
        let frame = Frame::new(
            "Change against the baseline".to_owned(),
            subtitle,
            &self.footnote,
        );
        let axes = [Axis::Change {
            title: "change in the median".to_owned(),
        }];
        self.gallery.add(
            "vs-baseline",
            &frame,
            bars::pages(clusters),
            |frame, page| bars::render(frame, &axes, &page),
        )
    }
}
