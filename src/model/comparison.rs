//! A cell against its reference: the ratio, the interval, and the verdict in words.

use super::event::FailureKind;
use super::plan::{CellId, GroupId, WALL};
use super::state::RunState;
use super::statistics::{Estimate, estimate_ratio, fewest_rounds};
use super::status::Status;
use super::suite::Better;
use super::units::{format_percent, format_ratio};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Faster,
    Slower,
    Equivalent,
    Inconclusive,
    Withheld,
}

impl Verdict {
    pub fn word(self) -> &'static str {
        match self {
            Self::Faster => "faster",
            Self::Slower => "slower",
            Self::Equivalent => "equivalent",
            Self::Inconclusive => "inconclusive",
            Self::Withheld => "withheld",
        }
    }

    pub fn of(interval: Option<(f64, f64)>, margin: f64, better: Better) -> Self {
        match (interval, better) {
            (Some((low, high)), _) if low >= 1.0 / (1.0 + margin) && high <= 1.0 + margin => Self::Equivalent,
            (Some((_, high)), Better::Lower) if high < 1.0 => Self::Faster,
            (Some((_, high)), Better::Higher) if high < 1.0 => Self::Slower,
            (Some((low, _)), Better::Lower) if low > 1.0 => Self::Slower,
            (Some((low, _)), Better::Higher) if low > 1.0 => Self::Faster,
            _ => Self::Inconclusive,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    pub cell: CellId,
    pub reference: CellId,
    pub pairs: usize,
    /// The cell's primary metric over the reference's. A withheld verdict has none.
    pub ratio: Option<Estimate>,
    pub verdict: Verdict,
    pub reason: Option<String>,
}

/// `0.56 [0.49, 0.61]`.
pub fn format_estimated_ratio(ratio: &Estimate) -> String {
    match ratio.interval {
        Some((low, high)) => format!("{} [{}, {}]", format_ratio(ratio.value), format_ratio(low), format_ratio(high)),
        None => format_ratio(ratio.value),
    }
}

impl Comparison {
    /// The verdict as a table shows it.
    pub fn brief(&self) -> String {
        match &self.ratio {
            Some(ratio) if ratio.interval.is_some() => {
                format!("{} {}", self.verdict.word(), format_estimated_ratio(ratio))
            }
            Some(ratio) => format!("{}, too few rounds", format_ratio(ratio.value)),
            None if self.verdict == Verdict::Withheld => {
                format!("withheld: {}", self.reason.as_deref().unwrap_or_default())
            }
            None => String::new(),
        }
    }

    /// The verdict in full sentences.
    pub fn sentence(&self, state: &RunState) -> String {
        let has_caveat = self.ratio.is_some() && !state.caveats(self.cell).is_empty();
        self.finding(state) + if has_caveat { " Mind the warning." } else { "" }
    }

    fn finding(&self, state: &RunState) -> String {
        let (tool, reference) = (state.plan.cell_label(self.cell), state.plan.cell_label(self.reference));
        let reason = self.reason.as_deref().unwrap_or_default();
        let Some((ratio, (low, high))) = self.ratio.and_then(|ratio| Some((ratio.value, ratio.interval?))) else {
            return format!("No verdict on {tool} against {reference}: {reason}.");
        };
        let metric = &state.plan.group_of(self.cell).primary.name;
        let (ratio, low, high) = (format_ratio(ratio), format_ratio(low), format_ratio(high));
        let size = if metric == WALL {
            format!("takes {ratio} times as long")
        } else {
            format!("has {ratio} times the {metric}")
        };
        let figure = format!("{size} ({low} to {high}, with {} confidence)", format_percent(state.settings.confidence));
        match self.verdict {
            Verdict::Faster | Verdict::Slower => {
                format!("{tool} is {} than {reference}: it {figure}.", self.verdict.word())
            }
            Verdict::Equivalent => {
                format!("{tool} and {reference} are within {}: {tool} {figure}.", format_percent(state.settings.margin))
            }
            _ => {
                format!("Either of {tool} and {reference} may be the faster: {tool} {figure}. Add rounds to find out.")
            }
        }
    }
}

impl RunState {
    fn can_be_reference(&self, cell: CellId) -> bool {
        self.is_planned(cell)
            && self.cells[cell].failure.as_ref().is_none_or(|failure| failure.kind != FailureKind::Unsupported)
    }

    /// The cell with which the others of its group are compared.
    pub fn group_reference(&self, group: GroupId) -> Option<CellId> {
        let group = &self.plan.groups[group];
        let mut candidates = group.cells.iter().copied().filter(|cell| self.can_be_reference(*cell));
        let declared = self.plan.stages[group.stage].reference;
        candidates.clone().find(|cell| Some(self.plan.cells[*cell].tool) == declared).or_else(|| candidates.next())
    }

    /// The cell's reference, unless it is one. Where the reference tool has the same interface, like meets like.
    pub fn reference_of(&self, cell: CellId) -> Option<CellId> {
        let (cells, group) = (&self.plan.cells, self.plan.group_of(cell));
        let first = self.group_reference(cells[cell].group)?;
        let alike = |other: &CellId| {
            cells[*other].tool == cells[first].tool
                && cells[*other].tool != cells[cell].tool
                && cells[*other].variant == cells[cell].variant
                && self.can_be_reference(*other)
        };
        Some(group.cells.iter().copied().find(alike).unwrap_or(first)).filter(|reference| *reference != cell)
    }

    pub fn comparison(&self, cell: CellId) -> Option<Comparison> {
        self.comparison_at(cell, 1.0 - self.settings.confidence)
    }

    pub fn comparison_at(&self, cell: CellId, alpha: f64) -> Option<Comparison> {
        let reference = self.reference_of(cell)?;
        let metric = &self.plan.group_of(cell).primary;
        let series = |cell: CellId| self.cells[cell].series(&metric.name);
        let pairs = series(cell).len().min(series(reference).len());
        let conclude = |ratio, verdict, reason| Some(Comparison { cell, reference, pairs, ratio, verdict, reason });
        if let Some(reason) = self.why_no_claim(cell).or_else(|| self.why_no_claim(reference)) {
            return conclude(None, Verdict::Withheld, Some(reason));
        }
        if self.is_at_memory_floor(cell) && self.is_at_memory_floor(reference) {
            return conclude(
                None,
                Verdict::Withheld,
                Some(format!("both are at the launcher's floor for {}", metric.name)),
            );
        }
        let ratio = estimate_ratio(series(cell), series(reference), alpha);
        if ratio.is_none() && (pairs > 0 || self.status(cell) == Status::Completed) {
            let reason = format!("{} was missing, zero or negative in a round", metric.name);
            return conclude(None, Verdict::Withheld, Some(reason));
        }
        let interval = ratio.and_then(|ratio| ratio.interval);
        let verdict = Verdict::of(interval, self.settings.margin, metric.better);
        let reason = match (verdict, interval) {
            (Verdict::Inconclusive, None) => Some(format!("too few rounds; it takes {} or more", fewest_rounds(alpha))),
            (Verdict::Inconclusive, Some(_)) => Some("the interval includes 1; add rounds".to_owned()),
            _ => None,
        };
        conclude(ratio, verdict, reason)
    }

    /// Why a cell's samples may not back a claim.
    pub fn why_no_claim(&self, cell: CellId) -> Option<String> {
        let label = || self.plan.cell_label(cell);
        match self.status(cell) {
            Status::Completed | Status::Running | Status::Waiting | Status::Pending => {
                self.cells[cell].failed_check().map(|check| format!("{} failed the check \"{}\"", label(), check.name))
            }
            status => Some(format!("{} is {}", label(), status.word())),
        }
    }

    /// Whether `--until-decided` has reason to run another round of the group.
    pub fn wants_verdict(&self, group: GroupId) -> bool {
        let undecided = |cell| self.comparison(cell).is_some_and(|found| found.verdict == Verdict::Inconclusive);
        self.settings.until_decided
            && self.whole_rounds(group) < self.settings.max_rounds
            && self.healthy_cells(group).any(undecided)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::sample_run::SampleRun;

    #[test]
    fn verdicts_follow_the_interval_and_the_direction() {
        let verdict = |low, high, better| Verdict::of(Some((low, high)), 0.02, better);
        assert_eq!(verdict(1.001, 1.019, Better::Lower), Verdict::Equivalent);
        assert_eq!(verdict(0.5, 0.99, Better::Lower), Verdict::Faster);
        assert_eq!(verdict(0.5, 0.99, Better::Higher), Verdict::Slower);
        assert_eq!(verdict(0.9, 1.01, Better::Lower), Verdict::Inconclusive);
        assert_eq!(Verdict::of(None, 0.02, Better::Lower), Verdict::Inconclusive);
    }

    #[test]
    fn partial_samples_back_no_claim() {
        let mut run = SampleRun::new(&["a", "b"], 20);
        run.begin();
        for _ in 0..10 {
            run.round(&[2.0, 1.0]);
        }
        assert_eq!(run.state.comparison(1).unwrap().verdict, Verdict::Faster);
        run.state.cut_short();
        let comparison = run.state.comparison(1).unwrap();
        assert_eq!((comparison.verdict, comparison.ratio), (Verdict::Withheld, None));
    }

    #[test]
    fn a_value_of_zero_withholds_the_verdict() {
        let mut run = SampleRun::new(&["a", "b"], 1);
        run.begin().round(&[1.0, 0.0]).finish();
        assert_eq!(run.state.comparison(1).unwrap().verdict, Verdict::Withheld);
    }
}
