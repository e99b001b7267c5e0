//! The scale that the rows of one metric in one group share, so that their bars and whiskers compare.

use std::rc::Rc;

use super::reading::Reading;
use crate::analysis::{Analysis, CellResult, Comparison};
use crate::display::text_table::TALLEST_BAR;
use crate::display::whisker::Ruler;
use crate::model::Better;

/// The height of the greatest median of a group, which leaves room above it for a slow round.
const HEIGHT_OF_MEDIAN: f64 = 5.0;
/// A group of up to this many cells is worked out whole, so its scale does not change as the table scrolls.
const SMALL_GROUP: usize = 12;

/// How high the bars of rounds are, and where the whiskers lie, in the rows of one metric in one group.
pub struct Scale {
    greatest_median: f64,
    pub ruler: Ruler,
}

impl Scale {
    /// `in_sight` has at least one reading, and all are of the same metric and group.
    pub fn of(analysis: &Analysis, in_sight: &[&Reading], whisker_width: usize) -> Self {
        let first = in_sight[0];
        let metric = &first.metric.name;
        let cells = cells_on_scale(analysis, in_sight);

        let greatest_median = cells
            .iter()
            .filter_map(|cell| cell.measurement(metric))
            .map(|measurement| measurement.median)
            .fold(f64::MIN_POSITIVE, f64::max);

        let comparisons: Vec<&Comparison> = cells
            .iter()
            .filter_map(|cell| cell.comparison_of(metric))
            .collect();
        let ruler = Ruler::around_one(
            comparisons.iter().filter_map(|comparison| comparison.ratio),
            2.0 * analysis.terms().margin,
            ratio_at_limit(analysis, first, &comparisons),
            whisker_width,
        );

        Self {
            greatest_median,
            ruler,
        }
    }

    /// The height of a bar, in eighths of a line. Only a round that was not measured has none.
    pub fn height_of(&self, value: f64) -> u64 {
        let height = value / self.greatest_median * HEIGHT_OF_MEDIAN;
        if height.is_nan() {
            return 0;
        }
        (height.round() as u64).clamp(1, TALLEST_BAR)
    }
}

fn cells_on_scale(analysis: &Analysis, in_sight: &[&Reading]) -> Vec<Rc<CellResult>> {
    let group = &analysis.plan().groups[in_sight[0].cell.group];
    if group.cells.len() <= SMALL_GROUP {
        return group
            .cells
            .iter()
            .map(|cell| analysis.cell(*cell))
            .collect();
    }
    in_sight
        .iter()
        .map(|reading| Rc::clone(&reading.cell))
        .collect()
}

/// Where the limit lies among the ratios of the reading's metric, if it judges those.
fn ratio_at_limit(
    analysis: &Analysis,
    reading: &Reading,
    comparisons: &[&Comparison],
) -> Option<f64> {
    let general = analysis.limit_terms()?.limit;
    // One line cannot stand for limits that differ.
    let judgements = reading.cell.standing.judgements();
    let limit = judgements
        .first()
        .map_or(general, |judgement| judgement.limit);
    if analysis.limits().is_some() && analysis.slowdowns()?.range_of_limits != Some((limit, limit))
    {
        return None;
    }
    // Against a baseline, the limit is not one on this ratio.
    if analysis.baseline().is_some() {
        return None;
    }
    let is_judged = |comparison: &&Comparison| comparison.limit.is_some();
    if !reading.is_primary && !comparisons.iter().any(is_judged) {
        return None;
    }

    if reading.metric.better == Better::Higher {
        return Some(1.0 / (1.0 + limit));
    }
    Some(1.0 + limit)
}
