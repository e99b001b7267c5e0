//! The interface of a meter.

use anyhow::Result;

use crate::disk::OwnFolder;
use crate::model::MetricInfo;
use crate::runners::{Interrupter, Job, Outcome};

pub struct Meter {
    /// The run setting that turns it on.
    pub key: &'static str,
    pub help: &'static str,
    pub form: Form,
    /// The names and units that are known before a run.
    pub metrics: &'static [(&'static str, &'static str)],
    /// Whether a comparison is warned of where only one side has it.
    pub may_move_figures: bool,
    /// Called before each timed run, whose job it may change. An error ends the cell.
    pub start: fn(Setup, &mut Job) -> Result<Finish>,
}

/// What a meter's key takes.
#[derive(Clone, Copy)]
pub enum Form {
    Switch,
    Text,
    Path,
}

pub struct Setup {
    /// The key's text, or its absolute path.
    pub value: String,
    /// A private folder.
    pub workspace: OwnFolder,
    pub interrupter: Interrupter,
}

/// Called after the run. A metric that the plan does not have joins the catalogue.
pub type Finish = Box<dyn FnOnce(&Outcome) -> Result<Vec<(MetricInfo, f64)>>>;

impl Meter {
    /// Values for the first of its `metrics`, in their order.
    pub(super) fn readings(&self, values: impl IntoIterator<Item = f64>) -> Vec<(MetricInfo, f64)> {
        self.metrics
            .iter()
            .map(|(name, unit)| MetricInfo::cost(name, unit))
            .zip(values)
            .collect()
    }
}
