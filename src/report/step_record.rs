//! A step of a history, as `benchmarks.json` has it.

use serde::Serialize;

use crate::analysis::{Analysis, CellResult, HistoryStep};
use crate::display::WideStep;

/// How a revision stands against the one before it, and how to find the commit if several lie between.
#[derive(Serialize)]
pub struct StepRecord<'a> {
    #[serde(flatten)]
    step: &'a HistoryStep,
    #[serde(skip_serializing_if = "Option::is_none")]
    find_with: Option<String>,
}

impl<'a> StepRecord<'a> {
    pub fn of(analysis: &Analysis, cell: &'a CellResult) -> Option<Self> {
        Some(Self {
            step: cell.step.as_ref()?,
            find_with: WideStep::of(analysis, cell).map(|step| step.command),
        })
    }
}
