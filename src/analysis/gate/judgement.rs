//! One metric or result of one cell, against the limit.

use crate::analysis::comparison::GateOutcome;
use crate::analysis::samples::{Samples, Subject};
use crate::analysis::statistics::{
    estimate_median, from_logarithms, log_ratio, milestones, rounds_to_exclude,
};
use crate::analysis::tail::Tail;
use crate::model::{Better, CellId, Estimate, MetricInfo, ResultId, quotient};

/// A ratio of exactly the limit is within it, whatever its logarithm has done to the last digit.
const ROUNDING: f64 = 1e-12;

/// What is set against what.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Basis {
    /// Its ratio to this reference, against 1.
    Reference(CellId),
    /// Its ratio to this unchanged tool, against the same ratio in the baseline.
    Yardstick(CellId),
    /// Its median, against that in the baseline.
    Medians,
    /// Its median, against a baseline that gives a figure and nothing of its noise.
    BareFigure,
}

/// A reason not to take the interval at its word.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    /// The far rounds lean against the cell.
    Lopsided(Tail),
    /// By this factor, since the baseline.
    YardstickMoved(f64),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Judgement {
    pub cell: CellId,
    pub metric: MetricInfo,
    pub result: Option<ResultId>,
    pub basis: Basis,
    pub now: Estimate,
    pub before: Estimate,
    pub alpha: f64,
    pub limit: f64,
    /// The slowdown that must be ruled out before its cell can pass. Only for wall time beside a duet is it more than
    /// the limit.
    pub tolerated: f64,
    pub doubt: Option<Doubt>,
    /// The far rounds do not lean against the cell yet, but look as if they will.
    pub is_suspect: bool,
}

fn is_past(factor: f64, share: f64) -> bool {
    factor > (1.0 + share) * (1.0 + ROUNDING)
}

impl Judgement {
    pub(super) fn subject(&self) -> Subject<'_> {
        Subject {
            metric: &self.metric,
            result: self.result,
        }
    }

    /// So that more is worse. An interval that reaches zero bounds no ratio, unless zero is a figure.
    fn oriented(&self, estimate: Estimate) -> Estimate {
        let is_bound =
            |(low, _): &(f64, f64)| *low > 0.0 || (*low == 0.0 && self.metric.may_be_zero);
        let estimate = Estimate {
            interval: estimate.interval.filter(is_bound),
            ..estimate
        };
        if self.metric.better == Better::Higher {
            estimate.inverse()
        } else {
            estimate
        }
    }

    fn over_before(&self, now: Estimate) -> Estimate {
        let before = self.oriented(self.before);
        let interval = now
            .interval
            .zip(before.interval)
            .map(|(now, before)| (quotient(now.0, before.1), quotient(now.1, before.0)));
        Estimate {
            value: quotient(now.value, before.value),
            interval,
        }
    }

    /// By what factor the cell is worse.
    pub fn slowdown(&self) -> Estimate {
        self.over_before(self.oriented(self.now))
    }

    fn outcome_at(&self, tolerated: f64) -> GateOutcome {
        match (self.slowdown().interval, self.doubt) {
            (_, Some(Doubt::YardstickMoved(_))) => GateOutcome::Undecided,
            (Some((low, _)), _) if is_past(low, self.limit) => GateOutcome::Fail,
            (Some((_, high)), None) if !is_past(high, tolerated) => GateOutcome::Pass,
            _ => GateOutcome::Undecided,
        }
    }

    pub fn outcome(&self) -> GateOutcome {
        self.outcome_at(self.limit)
    }

    /// The best outcome that it leaves to its cell.
    pub fn allows(&self) -> GateOutcome {
        self.outcome_at(self.tolerated)
    }

    pub fn looks_too_slow(&self) -> bool {
        is_past(self.slowdown().value, self.limit)
    }

    /// Whether it has changed by more than the limit, for better or worse.
    pub fn has_moved(&self) -> bool {
        self.slowdown()
            .interval
            .is_some_and(|(low, high)| is_past(low.max(1.0 / high), self.limit))
    }

    /// What the interval of `now` must stay under to pass, and over to fail, when more is worse.
    fn thresholds(&self) -> Option<(f64, f64)> {
        let (low, high) = self.oriented(self.before).interval?;
        Some((low * (1.0 + self.tolerated), high * (1.0 + self.limit)))
    }

    pub fn wants_more_rounds(&self) -> bool {
        let Some((passing, failing)) = self.thresholds() else {
            return false;
        };
        // No number of new rounds narrows the baseline's own interval.
        let is_hopeless = self
            .oriented(self.now)
            .interval
            .is_some_and(|(low, high)| passing < low && high < failing);
        let is_within = self
            .slowdown()
            .interval
            .is_some_and(|(_, high)| !is_past(high, self.tolerated));
        match (self.allows(), self.doubt) {
            (GateOutcome::Fail, _) | (_, Some(Doubt::YardstickMoved(_))) => false,
            (GateOutcome::Pass, _) => self.is_suspect,
            (GateOutcome::Undecided, _) => !is_within && !is_hopeless,
        }
    }

    /// The logarithm of each round's figure, when more is worse.
    fn logarithms(&self, samples: &Samples) -> Vec<f64> {
        let sign = if self.metric.better == Better::Higher {
            -1.0
        } else {
            1.0
        };
        let logarithm = |pair| Some(sign * log_ratio(pair, self.metric.may_be_zero)?);
        match self.basis {
            Basis::Reference(reference) | Basis::Yardstick(reference) => {
                let [own, theirs] = samples.sides(self.cell, reference, self.subject());
                own.iter().zip(theirs).filter_map(logarithm).collect()
            }
            Basis::Medians | Basis::BareFigure => samples
                .series(self.cell, self.subject())
                .iter()
                .filter_map(|own| logarithm((own, &1.0)))
                .collect(),
        }
    }

    /// About how many more rounds would decide it, if they fell on each side of the limit as those so far have.
    pub fn rounds_to_decide(&self, samples: &Samples) -> Option<usize> {
        let (passing, failing) = self.thresholds()?;
        let logarithms = self.logarithms(samples);
        let above_passing = logarithms
            .iter()
            .filter(|figure| **figure > passing.ln())
            .count();
        let below_failing = logarithms
            .iter()
            .filter(|figure| **figure <= failing.ln())
            .count();
        let rounds = logarithms.len();
        let share = above_passing.min(below_failing) as f64 / rounds as f64;
        Some(rounds_to_exclude(share, rounds, self.alpha)? - rounds)
    }

    /// The slowdown as it stood after some of the rounds.
    pub fn narrowing(&self, samples: &Samples, steps: usize) -> Vec<(usize, Estimate)> {
        let logarithms = self.logarithms(samples);
        let after = |count: usize| {
            let logs = || estimate_median(&mut logarithms[..count].to_vec(), self.alpha);
            let earlier = || Some(from_logarithms(logs()?, self.metric.may_be_zero));
            let now = if count == logarithms.len() {
                self.oriented(self.now)
            } else {
                earlier()?
            };
            Some((count, self.over_before(now)))
        };
        milestones(logarithms.len(), steps, self.alpha)
            .into_iter()
            .filter_map(after)
            .collect()
    }
}
