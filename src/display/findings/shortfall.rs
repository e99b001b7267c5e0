//! Each thing that did not pass the limit, as a sentence. One that is undecided never reads as a pass.

use super::change::unmatched_words;
use super::reason::reason_text;
use crate::analysis::{
    Analysis, Basis, FAR, Judgement, Obstacle, Outcome, Reservation, Shortfall, WallTime,
};
use crate::model::{
    Better, CellId, Finding, counted, format_change, format_percent, grouped, is_time,
    metric_words, quotient,
};

pub(super) const TOO_SLOW: &str = "too_slow";
pub(super) const UNDECIDED: &str = "undecided";
pub(super) const UNJUDGED: &str = "unjudged";

/// The words for a change in either direction.
#[derive(Clone, Copy)]
pub(super) struct Comparatives {
    worse: &'static str,
    better: &'static str,
}

impl Comparatives {
    pub const OF_SPEED: Self = Self {
        worse: "slower",
        better: "faster",
    };
    const OF_AMOUNT: Self = Self {
        worse: "worse",
        better: "better",
    };

    /// `3.1% slower`. `round` decides the last digit.
    pub fn gap(self, slowdown: f64, round: fn(f64) -> f64) -> String {
        let tenths_of_percent = round((slowdown - 1.0) * 1e3 - 1e-9);
        let direction = if tenths_of_percent < 0.0 {
            self.better
        } else {
            self.worse
        };
        if !tenths_of_percent.is_finite() {
            return format!("any amount {direction}");
        }
        format!("{:.1}% {direction}", tenths_of_percent.abs() / 10.0)
    }
}

pub fn shortfall_finding(analysis: &Analysis, shortfall: &Shortfall) -> Finding {
    match shortfall {
        Shortfall::NothingToJudge => Finding::new(UNJUDGED, "--max-slowdown had no cell to judge"),
        Shortfall::Unmatched(unmatched) => {
            Finding::new(UNJUDGED, unmatched_words(analysis, unmatched))
        }
        Shortfall::Unjudged { cell, obstacle } => {
            Finding::new(UNJUDGED, unjudged(analysis, *cell, obstacle))
        }
        Shortfall::Judged { judgement, outcome } => {
            let sentence = Sentence {
                analysis,
                judgement,
            };
            if *outcome == Outcome::Fail {
                return Finding::new(TOO_SLOW, sentence.too_slow());
            }
            let code = judgement
                .weightiest_reservation()
                .map_or(UNDECIDED, Into::into);
            Finding::new(code, sentence.undecided())
        }
    }
}

/// What sets the limit, as the start of a sentence.
fn name_of_limit(analysis: &Analysis) -> &'static str {
    match analysis.limits() {
        Some(_) => "The limit",
        None => "--max-slowdown",
    }
}

fn unjudged(analysis: &Analysis, cell: CellId, obstacle: &Obstacle) -> String {
    let plan = analysis.plan();
    let start = format!(
        "{} could not judge {}",
        name_of_limit(analysis),
        plan.cell_name(cell)
    );
    let reason = reason_text(plan, &obstacle.reason);
    match &obstacle.result {
        Some(result) => format!("{start}: {result}: {reason}"),
        None => format!("{start}: {reason}"),
    }
}

/// The parts of a sentence on one judgement.
struct Sentence<'a> {
    analysis: &'a Analysis<'a>,
    judgement: &'a Judgement,
}

impl Sentence<'_> {
    fn too_slow(&self) -> String {
        let Judgement {
            now,
            before,
            basis,
            metric,
            ..
        } = self.judgement;
        let figure = match basis {
            Basis::Reference(_) => format!("{} of the reference", now.as_ratio()),
            Basis::Yardstick(_) => format!(
                "its ratio to the reference went from {} to {}",
                before.as_ratio(),
                now.as_ratio()
            ),
            Basis::Medians | Basis::BareFigure => {
                let change = format_change(quotient(now.value, before.value));
                format!("its median changed by {change} (unpaired)")
            }
        };
        let direction = if metric.better == Better::Higher {
            ", where higher is better"
        } else {
            ""
        };

        format!(
            "{} is more than {} {}: {figure}{}{direction}",
            self.name(),
            format_percent(self.judgement.limit),
            self.comparatives().worse,
            self.in_metric()
        )
    }

    fn undecided(&self) -> String {
        let finding = match self.judgement.weightiest_reservation() {
            Some(reservation) => self.reservation(reservation),
            None => format!(
                "{}, and may be {}. {}{}",
                self.looks(),
                self.worst_case(),
                self.limit_within_reach(),
                self.remedy()
            ),
        };
        let limit = format_percent(self.judgement.limit);
        let joint = self.analysis.limits().map_or("", |_| " of");
        format!(
            "{}{joint} {limit} is undecided for {}: {finding}.",
            name_of_limit(self.analysis),
            self.name()
        )
    }

    fn reservation(&self, reservation: Reservation) -> String {
        match reservation {
            Reservation::Lopsided(tail) => format!(
                "{} in the typical round, but was over {FAR} times worse in {} of {}, and as far the other way in {}",
                self.looks(),
                tail.above,
                counted(tail.rounds, "round"),
                tail.below
            ),
            Reservation::SlowRuns(tail) => format!(
                "{} in the typical round, but in {} of {} it was over {FAR} times worse than the slow rounds of the \
                 baseline. If it had such rounds before, give the baseline more rounds",
                self.looks(),
                tail.above,
                counted(tail.rounds, "round")
            ),
            Reservation::MoreCpuTime(factor) => format!(
                "{}, but may be {}, and its CPU time has changed by {}. Give it more rounds, or a quieter machine",
                self.looks(),
                self.worst_case(),
                format_change(factor)
            ),
            Reservation::YardstickMoved(factor) => format!(
                "its reference has the same programs as in the baseline, and yet moved by {}. \
                 The host or an input has changed: measure the baseline again",
                format_change(factor)
            ),
        }
    }

    fn looks(&self) -> String {
        let gap = self
            .comparatives()
            .gap(self.judgement.slowdown().value, f64::round);
        format!("it looks {gap}{}", self.in_metric())
    }

    fn worst_case(&self) -> String {
        let words = self.comparatives();
        match self.judgement.slowdown().interval {
            Some((_, high)) => format!("up to {}", words.gap(high, f64::ceil)),
            None => format!("any amount {}", words.worse),
        }
    }

    /// Where duets do not make wall time as fine as CPU time: the limit that it could have passed, as a sentence.
    fn limit_within_reach(&self) -> String {
        let (Some(wall_time), Some((_, high))) =
            (self.judgement.wall_time, self.judgement.slowdown().interval)
        else {
            return String::new();
        };
        let limit = format_percent(((high - 1.0) * 1e3 - 1e-9).ceil() / 1e3);
        match wall_time {
            WallTime::Rebuilt(_) => format!("These rounds would pass a limit of {limit}. "),
            WallTime::ByItself => format!(
                "Duets help wall time only where one thread does the same work in them as by itself. \
                 These rounds would pass a limit of {limit}. "
            ),
        }
    }

    fn remedy(&self) -> String {
        match (
            self.analysis.rounds_to_decide(self.judgement),
            self.judgement.basis,
        ) {
            (Some(1), _) => "About 1 more round would settle it".to_owned(),
            (Some(rounds), _) => {
                // The count is good for two digits at best.
                let step = 10_usize.pow(rounds.ilog10().saturating_sub(1));
                let rounds = grouped(rounds.next_multiple_of(step) as f64);
                format!("About {rounds} more rounds would settle it")
            }
            (None, Basis::Reference(_) | Basis::BareFigure) => {
                "It is so near the limit that no number of more rounds is sure to settle it"
                    .to_owned()
            }
            (None, Basis::Yardstick(_) | Basis::Medians) => {
                "To settle it, the baseline needs more rounds".to_owned()
            }
        }
    }

    fn name(&self) -> String {
        let cell = self.judgement.cell;
        let name = self.analysis.plan().cell_name(cell);
        match self.judgement.result {
            Some(id) => format!("{name} / {}", self.analysis.named_result(cell, id).label()),
            None => name,
        }
    }

    /// Whether less of the metric is no gain in speed, as with memory.
    fn is_amount(&self) -> bool {
        let metric = &self.judgement.metric;
        let may_be_time = metric.unit.is_empty() || is_time(&metric.unit);
        let has_other_unit = metric.may_be_zero || !may_be_time;
        has_other_unit
            && metric.better == Better::Lower
            && !self.analysis.terms().has_rules_of_release_1
    }

    fn comparatives(&self) -> Comparatives {
        if self.is_amount() {
            Comparatives::OF_AMOUNT
        } else {
            Comparatives::OF_SPEED
        }
    }

    /// ` in wall time`, where the reader could not be sure of that.
    fn in_metric(&self) -> String {
        let group = self.analysis.plan().group_of(self.judgement.cell);
        let is_unclear = !group.also_judged.is_empty() || self.is_amount();
        if self.judgement.result.is_some() || !is_unclear {
            return String::new();
        }
        let words = metric_words(&self.judgement.metric.name);
        if matches!(self.judgement.wall_time, Some(WallTime::Rebuilt(_))) {
            return format!(" in {words} (less the wait for a CPU)");
        }
        format!(" in {words}")
    }
}
