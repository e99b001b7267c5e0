//! The functions and the waits that have moved. Each is judged by its own time, never by its share, which moves with the others.

use serde::Serialize;

use super::charges::{Charges, Way};
use super::times::{Times, difference};
use super::tree::Tree;
use super::waits::{Kind, Tally};
use crate::analysis::alpha::Alpha;
use crate::analysis::comparison::{Comparison, Showing};
use crate::analysis::samples::Samples;
use crate::analysis::statistics::median;
use crate::analysis::verdict::Verdict;
use crate::model::{Better, CellId, Frame, MetricInfo, SECONDS, SELF_TIME, WaitObject};

/// The seconds of a function or a wait: the two medians, and the median difference of a round with its interval.
#[derive(Clone, Copy, Serialize)]
pub struct TimeChange {
    pub before: f64,
    pub after: f64,
    pub difference: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

/// A function whose time has moved. That includes the time in the libraries which it calls.
#[derive(Serialize)]
pub struct MovedFunction {
    pub name: String,
    #[serde(flatten)]
    pub change: TimeChange,
    /// Its file and line, unless it is native.
    pub place: Option<String>,
    pub is_edited: bool,
    /// The project's functions through which most of the change is reached, from the outermost on.
    pub callers: Vec<Frame>,
    /// The way from it down to where most of the change is spent.
    pub callees: Vec<Frame>,
}

/// A kind of system call for which the command stands still longer, or less long.
#[derive(Serialize)]
pub struct MovedWait {
    pub call: String,
    pub object: WaitObject,
    #[serde(flatten)]
    pub change: TimeChange,
    pub calls_before: f64,
    pub calls_after: f64,
}

/// What the rounds have shown of one function or one kind of wait.
pub(super) struct Judged {
    pub change: TimeChange,
    pub comparison: Comparison,
    /// It has no verdict yet, but looks as if it has moved.
    pub is_promising: bool,
}

/// The terms on which all functions and waits of one cell are judged.
pub(super) struct Judge<'a> {
    pub samples: &'a Samples<'a>,
    /// The cell, and its reference.
    pub sides: [CellId; 2],
    pub alpha: Alpha,
}

impl Judged {
    pub fn size(&self) -> f64 {
        self.change.difference.abs()
    }

    pub fn has_moved(&self) -> bool {
        self.comparison.verdict.has_moved()
    }
}

impl Judge<'_> {
    pub fn judge(&self, name: &str, times: &Times) -> Judged {
        let Self {
            samples,
            sides,
            alpha,
        } = *self;
        let [cell, _] = sides;
        let spacing = samples.run.spacing_of(cell);
        let showing = Showing {
            pairs: times.sides().rounds(),
            ratio: samples
                .check_method(cell)
                .map(|()| times.ratio(spacing, alpha)),
            alpha,
        };
        let metric = MetricInfo::tally(SELF_TIME, SECONDS);
        let mut comparison = Comparison::from_showing(samples, sides, &metric, showing);
        comparison.result = Some(name.to_owned());

        let lax_interval = times
            .ratio(spacing, Alpha::PROMISING)
            .and_then(|ratio| ratio.interval);
        let lax_verdict = Verdict::of(lax_interval, comparison.terms.margin, Better::Lower);
        let is_promising = comparison.verdict == Verdict::Inconclusive && lax_verdict.has_moved();

        let difference = difference(times.sides(), spacing, alpha);
        let (low, high) = difference
            .and_then(|difference| difference.interval)
            .unzip();
        let change = TimeChange {
            before: median(&times.theirs).unwrap_or_default(),
            after: median(&times.own).unwrap_or_default(),
            difference: difference.map_or(0.0, |difference| difference.value),
            low,
            high,
        };
        Judged {
            change,
            comparison,
            is_promising,
        }
    }
}

impl MovedFunction {
    /// One of which no stack is known.
    pub(super) fn of(function: &Frame, change: TimeChange) -> Self {
        Self {
            name: function.name.clone(),
            change,
            place: function.place(),
            is_edited: function.is_edited,
            callers: Vec::new(),
            callees: Vec::new(),
        }
    }

    pub(super) fn find_way(&mut self, tree: &Tree, charges: &Charges, function: usize) {
        let Way { callers, callees } = charges.way_of(function);
        let frames = |numbers: Vec<usize>| {
            numbers
                .into_iter()
                .map(|number| tree.functions[number].clone())
                .collect()
        };
        self.callers = frames(callers);
        self.callees = frames(callees);
    }
}

impl MovedWait {
    pub(super) fn of((call, object): Kind, tally: &Tally, change: TimeChange) -> Self {
        Self {
            call: call.to_owned(),
            object: object.clone(),
            change,
            calls_before: median(&tally.counts.theirs).unwrap_or_default(),
            calls_after: median(&tally.counts.own).unwrap_or_default(),
        }
    }
}
