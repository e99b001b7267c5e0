//! The layouts of a cell, as `benchmarks.json` has them.

use serde::Serialize;

use crate::analysis::{Analysis, CellResult, LayoutSummary, Spread, VariedLayouts};
use crate::display::fixed_finding;
use crate::model::Finding;

/// What has become of the layouts of a cell's group.
#[derive(Serialize)]
#[serde(untagged)]
pub enum LayoutRecord {
    Varied {
        #[serde(flatten)]
        of_group: VariedLayouts,
        /// Only the cell that was read again and again has one.
        #[serde(skip_serializing_if = "Option::is_none")]
        spread: Option<Spread>,
    },
    Fixed {
        /// The code of the cause.
        fixed: &'static str,
        #[serde(skip)]
        finding: Finding,
    },
}

impl LayoutRecord {
    pub fn of(analysis: &Analysis, cell: &CellResult) -> Option<Self> {
        let record = match analysis.layouts(cell.group)? {
            LayoutSummary::Varied(mut of_group) => {
                let own = of_group.spread.take().filter(|(read, _)| *read == cell.id);
                let spread = own.map(|(_, spread)| spread);
                Self::Varied { of_group, spread }
            }
            LayoutSummary::Fixed(fixed) => Self::Fixed {
                fixed: fixed.cause.into(),
                finding: fixed_finding(analysis.plan(), cell.group, &fixed),
            },
        };
        Some(record)
    }

    pub fn finding(&self) -> Option<Finding> {
        match self {
            Self::Varied { .. } => None,
            Self::Fixed { finding, .. } => Some(finding.clone()),
        }
    }
}
