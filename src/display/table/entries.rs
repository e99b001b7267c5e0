//! What stands in the rows of the results table.

use std::collections::HashMap;
use std::rc::Rc;

use super::columns::{ByHeading, Heading, MEMORY_TITLES, Widths};
use super::{Row, Table, usage_of};
use crate::analysis::{CellResult, Comparison, Measurement};
use crate::display::findings::limit_tone;
use crate::display::listings::shown_median;
use crate::display::text_table::{Entry, TALLEST_BAR, TextTable};
use crate::display::tone::{Tone, colour_of};
use crate::display::verdicts::{Detail, outcome, verdict};
use crate::display::whisker::Ruler;
use crate::model::{
    Better, CellId, GroupId, Measure, MetricInfo, PEAK_RSS, Status, WALL, clip_middle,
    format_change, printable, width,
};

/// The height of the greatest median of a group, which leaves room above it for a slow round.
const HEIGHT_OF_MEDIAN: f64 = 5.0;
const SMALL_GROUP: usize = 12;

/// One metric of one cell, which is one row.
struct Reading<'a> {
    cell: Rc<CellResult>,
    group: GroupId,
    metric: &'a MetricInfo,
    is_primary: bool,
    figures: ByHeading<Entry>,
}

impl Reading<'_> {
    fn measurement(&self) -> Option<&Measurement> {
        self.cell.measurement(&self.metric.name)
    }

    fn comparison(&self) -> Option<&Comparison> {
        self.cell.comparison_of(&self.metric.name)
    }

    /// One without gives their columns to its reason.
    fn has_figures(&self) -> bool {
        [Heading::Median, Heading::Beside]
            .iter()
            .any(|heading| self.figures[*heading].width() > 0)
    }
}

/// What the rows of one metric in one group share, so that their bars and whiskers compare.
struct Scale {
    greatest_median: f64,
    ruler: Ruler,
}

impl<'a> Table<'a> {
    /// Those that depend on the case.
    pub(super) fn titles(&self, cell: CellId) -> [String; 5] {
        let plan = self.analysis.plan();
        let group = plan.group_of(cell);
        let beside = group.beside.as_ref().map_or("", |metric| {
            metric.name.rsplit('_').next().unwrap_or_default()
        });
        let reference = self
            .analysis
            .pairing(plan.cells[cell].group)
            .leader
            .filter(|_| group.cells.len() > 1);
        // Where one tool is set against itself, the title need not change with the tool.
        let is_one_tool = group
            .cells
            .iter()
            .all(|other| plan.cells[*other].tool == plan.cells[cell].tool);
        let name = |reference| {
            if is_one_tool {
                plan.variant_label(reference)
            } else {
                plan.cell_label(reference)
            }
        };
        let against = |leader| format!("against {}", name(leader));
        let median = match group.judged_metrics().next() {
            None => WALL,
            Some(_) if group.design.has(Measure::Duets) => "duet",
            Some(_) => "median",
        };
        let [cpu, memory] = usage_of(self.analysis, cell).map(Option::unwrap_or_default);
        [
            median,
            beside,
            cpu,
            memory,
            &reference.map(against).unwrap_or_default(),
        ]
        .map(str::to_owned)
    }

    fn reading(&self, row: Row) -> Option<Reading<'a>> {
        let plan = self.analysis.plan();
        let (id, metric) = match row {
            Row::Cell { cell, .. } => (cell, &plan.group_of(cell).primary),
            Row::Metric { cell, position } => {
                (cell, plan.group_of(cell).further_metrics().nth(position)?)
            }
            _ => return None,
        };
        let (cell, group) = (self.analysis.cell(id), plan.cells[id].group);
        let is_primary = matches!(row, Row::Cell { .. });
        let mut reading = Reading {
            cell,
            group,
            metric: self.analysis.metric(id, metric),
            is_primary,
            figures: ByHeading::default(),
        };
        reading.figures = self.figures(&reading);
        Some(reading)
    }

    fn figures(&self, reading: &Reading) -> ByHeading<Entry> {
        let Reading { cell, metric, .. } = reading;
        let plan = self.analysis.plan();
        let group = plan.group_of(cell.id);
        let tone = if matches!(cell.status, Status::Completed | Status::Running) {
            Tone::Plain
        } else {
            Tone::Quiet
        };
        let text = |text: Option<String>| Entry::new(tone, text.unwrap_or_default());
        let shown = |value: Option<f64>, metric: &MetricInfo| {
            text(value.map(|value| {
                plan.suite
                    .presentation
                    .figure(value, &metric.name, &metric.unit)
            }))
        };
        let found = reading
            .measurement()
            .filter(|_| cell.status != Status::Error);
        let mut figures = ByHeading::default();
        figures[Heading::Median] = shown(found.map(|found| found.median), metric);
        if metric.name == PEAK_RSS && cell.is_at_memory_floor && found.is_some() {
            figures[Heading::Median] = text(shown_median(cell, PEAK_RSS));
        }
        figures[Heading::P95] = shown(found.and_then(Measurement::telling_p95), metric);
        let limit = if reading.is_primary {
            cell.limit
        } else {
            reading.comparison().and_then(|found| found.limit)
        };
        figures[Heading::Limit] = limit
            .map(|it| Entry::new(limit_tone(it), it.to_string()))
            .unwrap_or_default();
        if !reading.is_primary {
            let change = cell.change().and_then(|change| {
                change
                    .others
                    .iter()
                    .find(|other| other.label == metric.name)
            });
            figures[Heading::Baseline] =
                text(change.map(|change| format_change(change.quotient())));
            return figures;
        }
        if let Some((change, quotient)) = cell
            .change()
            .and_then(|change| Some((change, change.quotient?)))
        {
            let tone = if change.is_worse { Tone::Caution } else { tone };
            figures[Heading::Baseline] = Entry::new(tone, format_change(quotient));
        }
        // A cell that has lost its partner has no duets, but still has its other figures.
        if found.is_some() || (group.design.has(Measure::Duets) && cell.status == Status::Completed)
        {
            figures[Heading::Beside] = group
                .beside
                .as_ref()
                .map(|it| shown(cell.median(&it.name), it))
                .unwrap_or_default();
            let usage = usage_of(self.analysis, cell.id)
                .map(|name| text(name.and_then(|name| shown_median(cell, name))));
            [figures[Heading::Cpu], figures[Heading::Memory]] = usage;
        }
        figures
    }

    fn words(&self, reading: &Reading, detail: Detail) -> (Tone, String) {
        match reading.cell.status {
            _ if !reading.is_primary => reading
                .comparison()
                .map(|it| verdict(self.analysis.plan(), it, detail))
                .unwrap_or_default(),
            Status::Waiting | Status::Running if reading.measurement().is_none() => {
                Default::default()
            }
            _ => outcome(self.analysis, &reading.cell, detail),
        }
    }

    /// That of a small group does not change as the table scrolls.
    fn scale(&self, alike: &[&Reading], columns: usize) -> Scale {
        let plan = self.analysis.plan();
        let name = &alike[0].metric.name;
        let cells: Vec<Rc<CellResult>> = match &plan.groups[alike[0].group].cells {
            all if all.len() <= SMALL_GROUP => {
                all.iter().map(|cell| self.analysis.cell(*cell)).collect()
            }
            _ => alike.iter().map(|reading| reading.cell.clone()).collect(),
        };
        let comparisons = || cells.iter().filter_map(|cell| cell.comparison_of(name));
        // Against a baseline, the limit is not one on this ratio.
        let terms = self
            .analysis
            .limit_terms()
            .filter(|_| self.analysis.baseline().is_none());
        let is_judged = alike[0].is_primary || comparisons().any(|found| found.limit.is_some());
        let limit = terms.filter(|_| is_judged).map(|terms| 1.0 + terms.limit);
        let limit = limit.map(|limit| {
            if alike[0].metric.better == Better::Higher {
                1.0 / limit
            } else {
                limit
            }
        });
        let ruler = Ruler::around_one(
            comparisons().filter_map(|comparison| comparison.ratio),
            2.0 * self.analysis.terms().margin,
            limit,
            columns,
        );
        let medians = cells
            .iter()
            .filter_map(|cell| cell.measurement(name))
            .map(|found| found.median);
        Scale {
            greatest_median: medians.fold(f64::MIN_POSITIVE, f64::max),
            ruler,
        }
    }

    fn header(&self, cell: CellId, widths: &Widths) -> Vec<Entry> {
        let [median, beside, cpu, memory, against] = self.titles(cell);
        let memory_title = MEMORY_TITLES
            .into_iter()
            .find(|it| !memory.is_empty() && it.len() <= widths[Heading::Memory]);
        let title = |heading: Heading| match heading {
            Heading::Case => "case",
            Heading::Tool => "tool",
            Heading::Rounds => "rounds",
            Heading::Median => &median,
            Heading::P95 => "p95",
            Heading::Beside => &beside,
            Heading::Cpu => &cpu,
            Heading::Memory => memory_title.unwrap_or_default(),
            Heading::Baseline => "baseline",
            Heading::Limit => "limit",
            Heading::Whisker => "",
            Heading::Verdict => &against,
        };
        widths
            .shown()
            .map(|heading| Entry::new(Tone::Quiet, title(heading)))
            .collect()
    }

    fn entries(
        &self,
        row: Row,
        reading: &Reading,
        scale: &Scale,
        widths: &Widths,
        detail: Detail,
    ) -> Vec<Entry> {
        let Reading { cell, metric, .. } = reading;
        let plan = self.analysis.plan();
        let has_run = matches!(
            cell.status,
            Status::Completed | Status::Running | Status::Error
        );
        let colour = if has_run {
            colour_of(plan, cell.id)
        } else {
            Tone::Quiet
        };
        let has_failed = cell.status == Status::Error;
        let rounds = |columns: usize| {
            let stretches = reading
                .measurement()
                .map(|found| found.condensed(columns - usize::from(has_failed)));
            let height = |median: f64| match median / scale.greatest_median * HEIGHT_OF_MEDIAN {
                height if height.is_nan() => 0,
                height => (height.round() as u64).clamp(1, TALLEST_BAR),
            };
            let heights = stretches
                .iter()
                .flatten()
                .map(|stretch| height(stretch.median))
                .collect();
            Entry::Rounds {
                tone: colour,
                heights,
                has_failed,
            }
        };
        let entry = |heading: Heading| match heading {
            Heading::Case
                if matches!(
                    row,
                    Row::Cell {
                        first_of_group: true,
                        ..
                    }
                ) =>
            {
                Entry::new(Tone::Plain, plan.case_label(reading.group))
            }
            Heading::Tool if reading.is_primary => Entry::new(
                colour,
                clip_middle(&printable(&plan.cell_label(cell.id)), widths[heading]),
            ),
            Heading::Tool => Entry::new(Tone::Quiet, format!("  {}", metric.name)),
            Heading::Rounds => rounds(widths[heading]),
            Heading::Whisker if self.analysis.pairing(reading.group).planned > 1 => {
                scale.ruler.whisker(
                    reading
                        .comparison()
                        .and_then(|comparison| comparison.ratio)
                        .as_ref(),
                    colour,
                )
            }
            Heading::Verdict => self.words(reading, detail).into(),
            _ => reading.figures[heading].clone(),
        };
        let is_kept = |heading: &Heading| {
            reading.has_figures() || !(heading.has_figures() || *heading == Heading::Whisker)
        };
        widths.shown().filter(is_kept).map(entry).collect()
    }

    /// Only these rows are worked out, because each costs time in proportion to its rounds. Every one of them has
    /// its interval, or in a very narrow terminal none has.
    pub fn lay_out(&self, rows: &[Row]) -> TextTable {
        let plan = self.analysis.plan();
        let readings = Vec::from_iter(rows.iter().map(|row| self.reading(*row)));
        let mut widths = self.wanted.clone();
        let mut alike: HashMap<_, Vec<&Reading>> = HashMap::new();
        for reading in readings.iter().flatten() {
            alike
                .entry((reading.group, &reading.metric.name))
                .or_default()
                .push(reading);
            for heading in self.wanted.shown() {
                widths[heading] = widths[heading].max(reading.figures[heading].width());
            }
            if reading
                .comparison()
                .is_some_and(|found| found.interval().is_some())
            {
                widths[Heading::Verdict] =
                    widths[Heading::Verdict].max(width(&self.words(reading, Detail::Interval).1));
            }
        }
        let detail = if widths.fit(self.room) {
            Detail::Interval
        } else {
            Detail::Ratio
        };
        let scales = alike
            .into_iter()
            .map(|(key, alike)| (key, self.scale(&alike, widths[Heading::Whisker])));
        let scales = HashMap::<_, _>::from_iter(scales);
        let entries = |(row, reading): (&Row, &Option<Reading>)| match (*row, reading) {
            (_, Some(it)) => self.entries(
                *row,
                it,
                &scales[&(it.group, &it.metric.name)],
                &widths,
                detail,
            ),
            (Row::Header(cell), _) => self.header(cell, &widths),
            (Row::Stage(id), _) => {
                let stage = &plan.stages[id];
                let title = if stage.title == stage.id {
                    String::new()
                } else {
                    format!(": {}", stage.title)
                };
                vec![Entry::new(
                    Tone::Focus,
                    format!("{} {}{title}", id.number(), stage.id),
                )]
            }
            (Row::Caption(cell), _) if widths[Heading::Case] == 0 => {
                vec![Entry::new(
                    Tone::Strong,
                    plan.group_label(plan.cells[cell].group),
                )]
            }
            (Row::Caption(cell), _) => vec![Entry::new(
                Tone::Strong,
                format!("on {}", plan.target_of(cell).id),
            )],
            (Row::Listed { position, .. }, _) => vec![Entry::Words(self.listed[position].clone())],
            (Row::Cell { .. } | Row::Metric { .. }, None) => Vec::new(),
        };
        TextTable {
            columns: widths.columns(),
            rows: rows.iter().zip(&readings).map(entries).collect(),
        }
    }
}
