//! One metric or result of one cell, against the limit.

use super::reservation::Reservation;
use crate::analysis::alpha::Alpha;
use crate::analysis::duets::{CpuSource, WallParts};
use crate::analysis::paired::Paired;
use crate::analysis::samples::Samples;
use crate::analysis::slow_runs::{TOLERATED_EXCESS, rules_out};
use crate::analysis::statistics::{milestones, rounds_to_exclude};
use crate::analysis::subject::Subject;
use crate::analysis::tail::Tail;
use crate::analysis::verdict::LimitVerdict;
use crate::model::{Better, CellId, Estimate, MetricInfo, ResultId, quotient};

/// A ratio of exactly the limit is within it, whatever its logarithm has done to the last digit.
const ROUNDING: f64 = 1e-12;

/// What a judgement sets against what.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Basis {
    /// The cell's ratio to this reference, against 1.
    Reference(CellId),
    /// The cell's ratio to this unchanged tool, against the same ratio in the baseline.
    Yardstick(CellId),
    /// The cell's median, against that in the baseline.
    Medians,
    /// The cell's median, against a baseline that gives a figure and nothing of its noise.
    BareFigure,
}

/// Which figure stands for wall time in a judgement beside duets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WallTime {
    /// The CPU time and the blocked time, without the wait for a CPU.
    Rebuilt(CpuSource),
    /// The time on the clock, as the duets cannot help.
    ByItself,
}

/// The slowdown of one subject of one cell, with the limit that it is held to.
#[derive(Clone, Debug, PartialEq)]
pub struct Judgement {
    pub cell: CellId,
    pub metric: MetricInfo,
    pub result: Option<ResultId>,
    pub basis: Basis,
    pub now: Estimate,
    pub before: Estimate,
    /// The chance of error of the interval of `now`.
    pub alpha: Alpha,
    /// A share: 0.05 is 5%.
    pub limit: f64,
    /// The slowdown that must be ruled out before its cell can pass. It is more than the limit only for wall time beside
    /// a duet, in a run that did not have to earn its pass.
    pub tolerated: f64,
    /// In the order in which they were found.
    pub reservations: Vec<Reservation>,
    /// There is no reservation yet, but it looks as if more rounds would bring one.
    pub is_suspect: bool,
    /// The change does not reach the cell's command, which passes it whatever the noise.
    pub is_unreached: bool,
    /// It is set for wall time beside duets.
    pub wall_time: Option<WallTime>,
    /// The rounds in which the cell was far worse, and far better. They are kept where a pass must be earned.
    pub slow_runs: Option<Tail>,
    /// It is of a result that gets no further rounds.
    pub is_closed: bool,
}

/// The figures that the interval of `now` must clear, when more is worse.
struct Thresholds {
    /// It passes if it stays under this.
    passing: f64,
    /// It fails if it stays over this.
    failing: f64,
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

    /// By what factor the cell is worse.
    pub fn slowdown(&self) -> Estimate {
        self.over_before(self.as_worsening(self.now))
    }

    /// How it stands against the limit itself. That is only shown: what counts for its cell is [`Self::allows`].
    pub fn shown_verdict(&self) -> LimitVerdict {
        self.verdict_tolerating(self.limit)
    }

    /// The best verdict that it leaves to its cell.
    pub fn allows(&self) -> LimitVerdict {
        self.verdict_tolerating(self.tolerated)
    }

    fn verdict_tolerating(&self, tolerated: f64) -> LimitVerdict {
        if self.is_void() {
            return LimitVerdict::Undecided;
        }
        if self.is_unreached && self.reservations.is_empty() {
            return LimitVerdict::Pass;
        }
        let Some((low, high)) = self.slowdown().interval else {
            return LimitVerdict::Undecided;
        };
        if is_past(low, self.limit) {
            return LimitVerdict::Fail;
        }
        if is_past(high, tolerated) || !self.reservations.is_empty() {
            return LimitVerdict::Undecided;
        }
        LimitVerdict::Pass
    }

    fn is_void(&self) -> bool {
        self.reservations
            .iter()
            .any(|reservation| reservation.voids_the_interval())
    }

    /// The reservation that is told: the first that voids the interval, or else the first.
    pub fn weightiest_reservation(&self) -> Option<Reservation> {
        let voiding = self
            .reservations
            .iter()
            .find(|reservation| reservation.voids_the_interval());
        voiding.or(self.reservations.first()).copied()
    }

    /// Whether the estimate is past the limit, whatever its interval.
    pub(super) fn looks_too_slow(&self) -> bool {
        is_past(self.slowdown().value, self.limit)
    }

    /// Whether nothing but its estimate speaks for a pass.
    pub(super) fn rests_on_its_estimate(&self) -> bool {
        let is_open = self.allows() == LimitVerdict::Undecided && self.reservations.is_empty();
        is_open && !self.looks_too_slow()
    }

    /// Whether it has changed by more than the limit, for better or worse.
    pub(super) fn has_moved(&self) -> bool {
        let Some((low, high)) = self.slowdown().interval else {
            return false;
        };
        is_past(low.max(1.0 / high), self.limit)
    }

    pub(super) fn wants_more_rounds(&self) -> bool {
        let Some(thresholds) = self.thresholds() else {
            return false;
        };
        if self.is_void() || self.is_closed {
            return false;
        }

        match self.allows() {
            LimitVerdict::Fail => false,
            LimitVerdict::Pass => self.is_suspect,
            LimitVerdict::Undecided => {
                let slowdown = self.slowdown().interval;
                let is_held_only_by_reservation =
                    slowdown.is_some_and(|(_, high)| !is_past(high, self.tolerated));

                // No number of new rounds narrows the baseline's own interval.
                let now = self.as_worsening(self.now).interval;
                let is_hopeless = now.is_some_and(|(low, high)| {
                    thresholds.passing < low && high < thresholds.failing
                });

                !is_held_only_by_reservation && !is_hopeless
            }
        }
    }

    /// Whether it passes, and yet too many of the runs may be slow.
    pub(in crate::analysis) fn may_hide_slow_runs(&self, alpha: Alpha) -> bool {
        let is_open = |tail: Tail| !rules_out(tail, TOLERATED_EXCESS, alpha);
        self.allows() == LimitVerdict::Pass && self.slow_runs.is_some_and(is_open)
    }

    /// After how many rounds its interval was first within the limit, if it had to be.
    pub(in crate::analysis) fn round_of_pass(&self, samples: &Samples) -> Option<usize> {
        if self.is_unreached {
            return None;
        }
        let passing = self.thresholds()?.passing;
        let paired = self.worsening_by_layout(samples);
        let layouts = paired.rounds_until_within(passing, self.alpha)?;
        Some(samples.run.spacing_of(self.cell).rounds_of(layouts))
    }

    /// About how many more rounds would decide it, if they fell on each side of the limit as those so far have.
    pub(in crate::analysis) fn rounds_to_decide(&self, samples: &Samples) -> Option<usize> {
        let thresholds = self.thresholds()?;
        let paired = self.worsening_by_layout(samples);
        let rounds = paired.rounds();

        let against_passing = paired.rounds_above(thresholds.passing);
        let against_failing = rounds - paired.rounds_above(thresholds.failing);
        let share = against_passing.min(against_failing) as f64 / rounds as f64;

        let more = rounds_to_exclude(share, rounds, self.alpha)? - rounds;
        Some(samples.run.spacing_of(self.cell).rounds_of(more))
    }

    /// The slowdown as it stood after some of the rounds.
    pub(in crate::analysis) fn narrowing(
        &self,
        samples: &Samples,
        steps: usize,
    ) -> Vec<(usize, Estimate)> {
        let paired = self.worsening_by_round(samples);
        let spacing = samples.run.spacing_of(self.cell);
        let mut slowdowns = Vec::new();
        for rounds in milestones(paired.rounds(), steps, self.alpha) {
            if rounds == paired.rounds() {
                slowdowns.push((rounds, self.slowdown()));
            } else if let Some(then) = paired.first(rounds).by_layout(spacing).ratio(self.alpha) {
                slowdowns.push((rounds, self.over_before(then)));
            }
        }
        slowdowns
    }

    /// Turned so that more is worse. An interval that reaches zero bounds no ratio, unless zero is a figure.
    fn as_worsening(&self, estimate: Estimate) -> Estimate {
        let is_bound =
            |(low, _): &(f64, f64)| *low > 0.0 || (*low == 0.0 && self.metric.may_be_zero);
        let estimate = Estimate {
            value: estimate.value,
            interval: estimate.interval.filter(is_bound),
        };
        if self.metric.better == Better::Higher {
            estimate.inverse()
        } else {
            estimate
        }
    }

    /// The interval runs from the best that `now` may be against the worst that `before` may be, to the reverse.
    fn over_before(&self, now: Estimate) -> Estimate {
        let before = self.as_worsening(self.before);
        let interval = match (now.interval, before.interval) {
            (Some((now_low, now_high)), Some((before_low, before_high))) => Some((
                quotient(now_low, before_high),
                quotient(now_high, before_low),
            )),
            _ => None,
        };
        Estimate {
            value: quotient(now.value, before.value),
            interval,
        }
    }

    fn thresholds(&self) -> Option<Thresholds> {
        let (low, high) = self.as_worsening(self.before).interval?;
        Some(Thresholds {
            passing: low * (1.0 + self.tolerated),
            failing: high * (1.0 + self.limit),
        })
    }

    /// The figures that `now` is the median of, when more is worse.
    fn worsening_by_layout(&self, samples: &Samples) -> Paired {
        let spacing = samples.run.spacing_of(self.cell);
        self.worsening_by_round(samples).by_layout(spacing)
    }
    fn worsening_by_round(&self, samples: &Samples) -> Paired {
        if let Some(WallTime::Rebuilt(source)) = self.wall_time
            && let Basis::Reference(reference) = self.basis
            && let Some(parts) = WallParts::of(samples, self.cell, reference)
        {
            return parts.by_round(source);
        }

        let may_be_zero = self.metric.may_be_zero;
        let paired = match self.basis {
            Basis::Reference(reference) | Basis::Yardstick(reference) => {
                let sides = samples.sides(self.cell, reference, self.subject());
                Paired::of_usable(sides.pairs(), may_be_zero)
            }
            Basis::Medians | Basis::BareFigure => {
                let series = samples.series(self.cell, self.subject());
                Paired::of_usable(series.iter().map(|own| (*own, 1.0)), may_be_zero)
            }
        };
        paired.as_worsening(self.metric.better)
    }
}
