//! What the views say of a group's layouts.

use serde::Serialize;

use super::spread::Spread;
use crate::analysis::samples::Samples;
use crate::analysis::statistics::percentile;
use crate::model::{CellId, FixedLayout, GroupId, Layouts};

/// The middle half of a normal distribution is this many standard deviations wide.
const DEVIATIONS_BETWEEN_QUARTILES: f64 = 1.349;

/// Fewer rounds tell nothing of their spread.
const FEWEST_ROUNDS: usize = 8;

/// Whether a group's verdicts are about its code or about its files.
pub enum LayoutSummary {
    Varied(VariedLayouts),
    Fixed(FixedLayout),
}

/// The layouts of a group whose programs were linked anew.
#[derive(Serialize)]
pub struct VariedLayouts {
    /// How many each side had.
    pub count: usize,
    pub link_seconds: f64,
    /// The standard deviation of one side from round to round, by layout and noise together, as a share of its time.
    pub deviation_with_noise: Option<f64>,
    /// The cell whose layouts were read again and again, and what that has shown.
    #[serde(skip)]
    pub spread: Option<(CellId, Spread)>,
}

impl LayoutSummary {
    pub(in crate::analysis) fn of(samples: &Samples, group: GroupId) -> Option<Self> {
        let run = samples.run;
        let progress = &run.groups[group];
        let spacing = match progress.layouts.as_ref()? {
            Layouts::Varied { spacing, .. } => spacing,
            Layouts::Fixed(fixed) => return Some(Self::Fixed(fixed.clone())),
            Layouts::Unknown(_) => return None,
        };

        let spread_of = |cell: CellId| {
            let readings = run.cells[cell].layout_readings.as_ref()?;
            Some((cell, Spread::of(readings)?))
        };
        let last_cell = run.healthy_cells(group).last();
        Some(Self::Varied(VariedLayouts {
            count: spacing.layouts_in(run.whole_rounds(group) as usize),
            link_seconds: progress.link_ms as f64 / 1e3,
            deviation_with_noise: last_cell.and_then(|cell| deviation_in_rounds(samples, cell)),
            spread: run.healthy_cells(group).find_map(spread_of),
        }))
    }
}

/// A round's ratio has the layouts and the noise of two sides in it, and none of the machine's drift.
fn deviation_in_rounds(samples: &Samples, cell: CellId) -> Option<f64> {
    let subject = samples.judged_metrics(cell).next()?;
    let sides = samples.sides(cell, samples.reference_of(cell)?, subject);
    let mut logarithms: Vec<f64> = sides
        .pairs()
        .map(|(own, theirs)| (own / theirs).ln())
        .collect();
    logarithms.retain(|logarithm| logarithm.is_finite());
    if !subject.metric.is_duration() || logarithms.len() < FEWEST_ROUNDS {
        return None;
    }
    let width = percentile(&mut logarithms, 75)? - percentile(&mut logarithms, 25)?;
    Some(width / DEVIATIONS_BETWEEN_QUARTILES / std::f64::consts::SQRT_2)
}
