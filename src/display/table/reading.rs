//! The figures and the verdict of one metric of one cell, which make one row of the results table.

use std::rc::Rc;

use super::columns::{ByHeading, Heading};
use super::rows::Row;
use super::titles::UsageColumns;
use crate::analysis::{Analysis, CellResult, Comparison, LimitVerdict, Measurement};
use crate::display::findings::limit_tone;
use crate::display::listings::shown_median;
use crate::display::text_table::Entry;
use crate::display::tone::Tone;
use crate::display::verdicts::{Detail, outcome, verdict};
use crate::model::{CPU, Measure, MetricInfo, PEAK_RSS, Presentation, Status, format_change};

/// One metric of one cell, with the figures that its row shows.
pub struct Reading<'a> {
    pub cell: Rc<CellResult>,
    pub metric: &'a MetricInfo,
    pub is_primary: bool,
    /// The columns that have no figures are left empty here.
    pub figures: ByHeading<Entry>,
}

impl<'a> Reading<'a> {
    /// Works out the cell of the row. Only the rows of cells and of their further metrics have a reading.
    pub fn of(analysis: &Analysis<'a>, row: Row) -> Option<Self> {
        let cell = row.cell()?;
        let group = analysis.plan().group_of(cell);
        let planned_metric = match row {
            Row::Cell { .. } => &group.primary,
            Row::Metric { position, .. } => group.further_metrics().nth(position)?,
            _ => return None,
        };

        let mut reading = Self {
            cell: analysis.cell(cell),
            metric: analysis.metric(cell, planned_metric),
            is_primary: matches!(row, Row::Cell { .. }),
            figures: ByHeading::default(),
        };
        reading.fill_in_own_figures(&analysis.plan().suite.presentation);
        if reading.is_primary {
            reading.fill_in_other_metrics(analysis);
        }
        Some(reading)
    }

    pub fn measurement(&self) -> Option<&Measurement> {
        self.cell.measurement(&self.metric.name)
    }

    pub fn comparison(&self) -> Option<&Comparison> {
        self.cell.comparison_of(&self.metric.name)
    }

    /// A row without figures gives their columns to its reason.
    pub fn has_figures(&self) -> bool {
        self.figures[Heading::Median].width() > 0 || self.figures[Heading::Beside].width() > 0
    }

    /// What stands in the last column: a verdict, a status, or nothing yet.
    pub fn words(&self, analysis: &Analysis, detail: Detail) -> (Tone, String) {
        let nothing = (Tone::Plain, String::new());
        if !self.is_primary {
            return match self.comparison() {
                Some(comparison) => verdict(analysis.plan(), comparison, detail),
                None => nothing,
            };
        }

        let is_under_way = matches!(self.cell.status, Status::Waiting | Status::Running);
        if is_under_way && self.measurement().is_none() {
            return nothing;
        }
        outcome(analysis, &self.cell, detail)
    }

    /// The rounds that a cell had before it failed are drawn, but they get no figures.
    fn shown_measurement(&self) -> Option<&Measurement> {
        if self.cell.status == Status::Error {
            return None;
        }
        self.measurement()
    }

    fn fill_in_own_figures(&mut self, presentation: &Presentation) {
        let p95 = self.shown_measurement().and_then(Measurement::telling_p95);

        self.figures[Heading::Median] = self.median(presentation);
        self.figures[Heading::P95] = self.figure(presentation, p95, self.metric);
        self.figures[Heading::Baseline] = self.change_since_baseline().unwrap_or_default();
        if let Some(limit) = self.limit_verdict() {
            self.figures[Heading::Limit] = Entry::new(limit_tone(limit), limit.to_string());
        }
    }

    /// Fills in the metrics that have columns and no rows: the one beside the primary, CPU time and memory.
    fn fill_in_other_metrics(&mut self, analysis: &Analysis) {
        let plan = analysis.plan();
        let group = plan.group_of(self.cell.id);
        // A cell that has lost its partner has no duets, but still has its other figures.
        let has_run_for_duets =
            group.design.has(Measure::Duets) && self.cell.status == Status::Completed;
        if self.shown_measurement().is_none() && !has_run_for_duets {
            return;
        }

        if let Some(beside) = &group.beside {
            let median = self.cell.median(&beside.name);
            self.figures[Heading::Beside] = self.figure(&plan.suite.presentation, median, beside);
        }
        let usage = UsageColumns::of(analysis, group);
        if usage.has_cpu {
            self.figures[Heading::Cpu] = self.text(shown_median(&self.cell, CPU));
        }
        if usage.has_memory {
            self.figures[Heading::Memory] = self.text(shown_median(&self.cell, PEAK_RSS));
        }
    }

    fn median(&self, presentation: &Presentation) -> Entry {
        let Some(measurement) = self.shown_measurement() else {
            return self.text(None);
        };
        if self.metric.name == PEAK_RSS && self.cell.is_at_memory_floor {
            return self.text(shown_median(&self.cell, PEAK_RSS));
        }
        self.figure(presentation, Some(measurement.median), self.metric)
    }

    fn change_since_baseline(&self) -> Option<Entry> {
        let change = self.cell.change()?;
        if !self.is_primary {
            let mut others = change.others.iter();
            let own = others.find(|other| other.label == self.metric.name)?;
            return Some(Entry::new(self.tone(), format_change(own.quotient())));
        }

        let tone = if change.is_worse {
            Tone::Caution
        } else {
            self.tone()
        };
        Some(Entry::new(tone, format_change(change.quotient?)))
    }

    /// The first row of a cell answers for all that the limit judges in it.
    fn limit_verdict(&self) -> Option<LimitVerdict> {
        if self.is_primary {
            return self.cell.limit;
        }
        self.comparison()?.limit
    }

    fn tone(&self) -> Tone {
        match self.cell.status {
            Status::Completed | Status::Running => Tone::Plain,
            _ => Tone::Quiet,
        }
    }

    fn text(&self, text: Option<String>) -> Entry {
        Entry::new(self.tone(), text.unwrap_or_default())
    }

    fn figure(
        &self,
        presentation: &Presentation,
        value: Option<f64>,
        metric: &MetricInfo,
    ) -> Entry {
        self.text(value.map(|value| presentation.figure(value, &metric.name, &metric.unit)))
    }
}
