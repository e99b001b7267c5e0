//! The listing of every metric of a cell, beside its reference's.

use super::fields::{blank, figure, is_upper_bound, plain, shown_median, titles};
use crate::analysis::{Analysis, CellResult, Measurement};
use crate::display::listing::Listing;
use crate::display::tone::{Segments, Tone};
use crate::display::verdicts::{Detail, verdict, without_interval};
use crate::model::{DUET_CPU, DUET_REFERENCE_CPU, PEAK_RSS, Plan, quotient};

/// The medians of both sides, with the verdict where there is one, and then the spread of the cell's own.
pub fn of_metrics(analysis: &Analysis, cell: &CellResult) -> Listing {
    let plan = analysis.plan();
    let reference = cell.reference.map(|reference| analysis.cell(reference));

    let mut rows = Vec::new();
    for own in &cell.measurements {
        // The reference's time in the duets stands in the row of the cell's.
        if own.name == DUET_REFERENCE_CPU {
            continue;
        }
        let sides = Sides {
            cell,
            reference: reference.as_deref(),
            own,
        };
        rows.push(sides.row(plan));
    }

    Listing {
        titles: titles(plan, cell, "metric", &["", "p95", "min", "max"]),
        rows,
        notes: Vec::new(),
    }
}

/// A cell and its reference, in the metric of one of the cell's measurements.
struct Sides<'a> {
    cell: &'a CellResult,
    reference: Option<&'a CellResult>,
    own: &'a Measurement,
}

impl Sides<'_> {
    fn row(&self, plan: &Plan) -> Segments {
        let own = self.own;
        let name = if own.name == PEAK_RSS {
            format!("{PEAK_RSS}, largest process")
        } else {
            own.name.clone()
        };
        vec![
            (Tone::Quiet, name),
            self.shown_median_of_reference(),
            plain(shown_median(self.cell, &own.name).unwrap_or_default()),
            self.verdict_or_change(plan),
            figure(own.telling_p95(), &own.unit),
            figure(Some(own.min), &own.unit),
            figure(Some(own.max), &own.unit),
        ]
    }

    /// The reference's time in the duets is kept with the cell that it ran beside.
    fn reference_in_duets(&self) -> Option<&Measurement> {
        if self.own.name != DUET_CPU {
            return None;
        }
        self.cell.measurement(DUET_REFERENCE_CPU)
    }

    fn median_of_reference(&self) -> Option<f64> {
        let theirs = match self.reference_in_duets() {
            Some(in_duets) => in_duets,
            None => self.reference?.measurement(&self.own.name)?,
        };
        Some(theirs.median)
    }

    fn shown_median_of_reference(&self) -> (Tone, String) {
        if let Some(in_duets) = self.reference_in_duets() {
            return figure(Some(in_duets.median), &self.own.unit);
        }
        let Some(reference) = self.reference else {
            return blank();
        };
        plain(shown_median(reference, &self.own.name).unwrap_or_default())
    }

    fn verdict_or_change(&self, plan: &Plan) -> (Tone, String) {
        if let Some(comparison) = self.cell.comparison_of(&self.own.name)
            && comparison.interval().is_some()
        {
            return verdict(plan, comparison, Detail::Interval);
        }
        match self.quotient_of_medians() {
            Some(quotient) => (Tone::Quiet, without_interval(quotient).as_change().size),
            None => blank(),
        }
    }

    /// There is none where the medians are the same, or where one of them may mislead.
    fn quotient_of_medians(&self) -> Option<f64> {
        let is_sound =
            |side: &CellResult| side.backs_claim() && !is_upper_bound(side, &self.own.name);
        if !is_sound(self.cell) || !self.reference.is_none_or(is_sound) {
            return None;
        }

        let own = self.own.median;
        let theirs = self.median_of_reference()?;
        let are_amounts = own >= 0.0 && theirs >= 0.0;
        if !are_amounts || own == theirs {
            return None;
        }
        Some(quotient(own, theirs))
    }
}
