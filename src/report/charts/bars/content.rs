//! What a chart of bars shows.

use plotters::style::RGBColor;

use crate::model::{Better, Estimate, MetricInfo};
use crate::report::charts::gallery::axis_title;

/// What the bars of one panel measure.
#[derive(Clone)]
pub enum Axis {
    /// Figures, which are drawn from 0.
    Amount {
        title: String,
        unit: String,
        better: Better,
    },
    /// Quotients, which are drawn from 1.
    Change { title: String },
}

impl Axis {
    pub fn of_metric(metric: &MetricInfo) -> Self {
        Self::Amount {
            title: axis_title(metric),
            unit: metric.unit.clone(),
            better: metric.better,
        }
    }
}

/// One figure with any interval that it has, and the text that is written at its end.
#[derive(Clone)]
pub struct Bar {
    pub estimate: Estimate,
    pub text: String,
}

impl Bar {
    /// The bars of a row that has one, without an interval.
    pub fn alone(value: f64, text: String) -> Vec<Option<Self>> {
        let estimate = Estimate {
            value,
            interval: None,
        };
        vec![Some(Self { estimate, text })]
    }
}

/// One line of a chart of bars: a label, its bars, and a note to their right.
#[derive(Clone)]
pub struct Row {
    pub label: String,
    pub colour: RGBColor,
    /// One for each axis. A row without a first bar shows its note in that place.
    pub bars: Vec<Option<Bar>>,
    pub note: String,
}

impl Row {
    pub(super) fn has_first_bar(&self) -> bool {
        self.bars[0].is_some()
    }
}

/// Rows that stand together under one caption, such as the cells of a group.
#[derive(Clone)]
pub struct Cluster {
    pub caption: String,
    pub rows: Vec<Row>,
}
