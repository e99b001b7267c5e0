//! The interface of a meter.

use anyhow::Result;

use crate::disk::OwnFolder;
use crate::model::MetricInfo;
use crate::runners::{Interrupter, Job, Outcome};

/// Something that is measured before and after a timed command, when a run setting asks for it.
pub struct Meter {
    /// The run setting that turns the meter on.
    pub key: &'static str,
    pub help: &'static str,
    pub form: Form,
    /// The names and units that are known before a run.
    pub metrics: &'static [(&'static str, &'static str)],
    /// Whether a comparison is warned of where only one side has the meter.
    pub may_move_figures: bool,
    /// This is called before each timed run, whose job it may change. An error ends the cell.
    pub start: fn(Setup, &mut Job) -> Result<Finish>,
}

/// What a meter's key takes.
#[derive(Clone, Copy)]
pub enum Form {
    Switch,
    Text,
    Path,
}

/// What a meter is given before a run.
pub struct Setup {
    /// The key's text, or its absolute path.
    pub value: String,
    /// A private folder for the meter's files.
    pub workspace: OwnFolder,
    pub interrupter: Interrupter,
}

/// Reads a meter after the run. A metric that the plan does not have joins the catalogue.
pub type Finish = Box<dyn FnOnce(&Outcome) -> Result<Vec<(MetricInfo, f64)>>>;

impl Meter {
    /// Pairs these values with the meter's `metrics`, in their order, as far as the values last.
    pub(super) fn readings(&self, values: impl IntoIterator<Item = f64>) -> Vec<(MetricInfo, f64)> {
        self.metrics
            .iter()
            .map(|(name, unit)| MetricInfo::cost(name, unit))
            .zip(values)
            .collect()
    }
}
