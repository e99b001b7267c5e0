//! The metric beside the primary one, so that a tool that is slower and saves space reads as just that.

use super::range::range_words;
use crate::analysis::{Analysis, Comparison};
use crate::model::{ROWS, format_value, metric_words};

/// The sentence that follows the verdict on these comparisons, with its leading space. They share that metric.
pub fn aside(analysis: &Analysis, comparisons: &[&Comparison]) -> Option<String> {
    let group = analysis.plan().group_of(comparisons.first()?.cell);
    let metric = group.beside.as_ref()?;
    // A metric that has a verdict of its own needs no aside.
    if metric.name == ROWS || group.also_judged.contains(metric) {
        return None;
    }

    let mut own_medians = Vec::new();
    let mut their_medians = Vec::new();
    for comparison in comparisons {
        if comparison.ratio.is_none() {
            continue;
        }
        let cell = analysis.cell(comparison.cell);
        let reference = analysis.cell(comparison.reference_cell);
        if let Some(own) = cell.median(&metric.name)
            && let Some(theirs) = reference.median(&metric.name)
        {
            own_medians.push(own);
            their_medians.push(theirs);
        }
    }

    let show = |value| format_value(value, &metric.unit);
    let own = range_words(&own_medians, show)?;
    let theirs = range_words(&their_medians, show)?;
    let name = metric_words(&metric.name);
    Some(format!(" Its {name} is {own} against {theirs}."))
}
