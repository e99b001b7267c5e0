//! A cell against its reference on one subject: the ratio, its interval and the verdict.

use super::alpha::Alpha;
use super::duets::check_equivalence;
use super::last_digit::is_one_last_digit;
use super::reach::is_unreached;
use super::reason::Reason;
use super::samples::Samples;

use super::subject::Subject;
use super::verdict::{LimitVerdict, Terms, Verdict};
use super::warning::Warning;
use crate::model::{Better, CellId, DUET_CPU, Estimate, MetricInfo, NamedResult, ResultId, Status};

/// How one cell stands against its reference, in one metric of the whole run, of a named result or of a function.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    pub cell: CellId,
    pub reference_cell: CellId,
    pub metric: MetricInfo,
    /// The name of the result or the function that it is about.
    pub result: Option<String>,
    pub result_id: Option<ResultId>,
    pub terms: Terms,
    /// The rounds that both sides have.
    pub pairs: usize,
    /// In how many layouts each side had those rounds, if its programs were linked anew.
    pub layouts: Option<usize>,
    /// The cell's figure over the reference's. A withheld verdict has none.
    pub ratio: Option<Estimate>,
    pub verdict: Verdict,
    /// Why the verdict is withheld or inconclusive, or does not rest on the figures.
    pub reason: Option<Reason>,
    pub warnings: Vec<Warning>,
    /// How it stands against the limit, if that judges it.
    pub limit: Option<LimitVerdict>,
}

/// What the rounds of two cells have shown, before there is a verdict on it.
pub(super) struct Showing {
    pub pairs: usize,
    /// The ratio, which is missing until the first round, or why no claim may be made.
    pub ratio: Result<Option<Estimate>, Reason>,
    /// The chance of error of the ratio's interval.
    pub alpha: Alpha,
}

impl Comparison {
    /// It has no warnings yet. There is none for a reference, or of a result that only one side has.
    pub(super) fn of(
        samples: &Samples,
        cell: CellId,
        subject: Subject,
        alpha: Alpha,
    ) -> Option<Self> {
        let reference = samples.reference_of(cell)?;
        let sides = [cell, reference];
        let is_shared = sides.iter().all(|side| samples.has(*side, subject));
        if !is_shared && !sides.iter().any(|side| samples.has_error(*side, subject)) {
            return None;
        }

        let alpha = samples.share_of(alpha, cell, subject);
        let showing = Showing {
            pairs: samples.sides(cell, reference, subject).rounds(),
            ratio: ratio_that_backs_a_claim(samples, cell, reference, subject, alpha),
            alpha,
        };

        let mut comparison = Self::from_showing(samples, sides, subject.metric, showing);
        comparison.result = samples.result_name(cell, subject).map(str::to_owned);
        comparison.result_id = subject.result;

        let is_of_duets = samples.has_duets(cell) && subject.metric.name == DUET_CPU;
        if is_of_duets
            && comparison.verdict == Verdict::Equivalent
            && let Err(reason) = check_equivalence(samples, cell, reference)
        {
            comparison.verdict = Verdict::Inconclusive;
            comparison.reason = Some(reason);
        }
        if comparison.verdict.has_moved()
            && subject.result.is_some()
            && let Some(gap) = samples.sides(cell, reference, subject).median_difference()
            && is_one_last_digit(samples, cell, subject, gap)
        {
            comparison.verdict = Verdict::Inconclusive;
            comparison.reason = Some(Reason::OneLastDigit);
        }

        if let Some(ratio) = comparison.ratio
            && is_unreached(samples.run, cell, reference, ratio)
        {
            comparison.verdict = Verdict::Equivalent;
            comparison.reason = Some(Reason::NotReached);
        }
        Some(comparison)
    }

    /// Whether the sides are equivalent because the change does not reach their command.
    pub fn is_unreached(&self) -> bool {
        self.reason == Some(Reason::NotReached)
    }

    /// Whether the duets are equivalent, and do not speak for the ordinary runs.
    pub fn is_equivalent_only_in_duets(&self) -> bool {
        matches!(
            self.reason,
            Some(Reason::DuetsSeeOneCpu | Reason::DuetsDisagree { .. })
        )
    }

    pub(super) fn from_showing(
        samples: &Samples,
        [cell, reference]: [CellId; 2],
        metric: &MetricInfo,
        showing: Showing,
    ) -> Self {
        let terms = Terms::of(&samples.run.settings);
        let mut comparison = Self {
            cell,
            reference_cell: reference,
            metric: metric.clone(),
            result: None,
            result_id: None,
            terms,
            pairs: showing.pairs,
            layouts: samples.run.layouts_in(cell, showing.pairs),
            ratio: None,
            verdict: Verdict::Withheld,
            reason: None,
            warnings: Vec::new(),
            limit: None,
        };

        match showing.ratio {
            Ok(ratio) => comparison.ratio = ratio,
            Err(reason) => {
                comparison.reason = Some(reason);
                return comparison;
            }
        }

        comparison.verdict = Verdict::of(comparison.interval(), terms.margin, metric.better);
        if comparison.verdict == Verdict::Inconclusive {
            comparison.reason = Some(match comparison.interval() {
                Some(_) => Reason::IntervalIncludesOne,
                None => Reason::TooFewRounds {
                    fewest: samples.fewest_rounds(cell, showing.alpha),
                },
            });
        }
        comparison
    }

    pub(super) fn subject(&self) -> Subject<'_> {
        Subject {
            metric: &self.metric,
            result: self.result_id,
        }
    }

    /// The label of the named result that it is about.
    pub fn label(&self) -> Option<String> {
        let result = NamedResult {
            name: self.result.clone()?,
            metric: self.metric.clone(),
        };
        Some(result.label())
    }

    pub fn interval(&self) -> Option<(f64, f64)> {
        self.ratio?.interval
    }

    /// The ratio so far, or why the verdict is withheld.
    pub(super) fn into_ratio(self) -> Result<Option<Estimate>, Reason> {
        match self.reason {
            Some(reason) if self.verdict == Verdict::Withheld => Err(reason),
            _ => Ok(self.ratio),
        }
    }
}

/// The ratio so far, or why the verdict is withheld.
fn ratio_that_backs_a_claim(
    samples: &Samples,
    cell: CellId,
    reference: CellId,
    subject: Subject,
    alpha: Alpha,
) -> Result<Option<Estimate>, Reason> {
    let run = samples.run;
    let name = &subject.metric.name;

    samples.check_cell(cell)?;
    samples.check_cell(reference)?;
    samples.check_result(cell, subject)?;
    samples.check_result(reference, subject)?;
    samples.check_method(cell)?;
    samples.check_namesakes(cell, &samples.namesakes(reference), subject)?;
    subject.check_direction()?;

    if subject.metric.better == Better::Unknown {
        return Err(Reason::UnknownDirection {
            metric: name.clone(),
        });
    }
    let partners = &run.cells[cell].duet_references;
    if name == DUET_CPU && partners.iter().any(|partner| *partner != reference) {
        return Err(Reason::OtherDuetReference);
    }
    if samples.is_at_memory_floor(cell, name) && samples.is_at_memory_floor(reference, name) {
        return Err(Reason::BothAtMemoryFloor {
            metric: name.clone(),
        });
    }

    if let Some(ratio) = samples.ratio(cell, reference, subject, alpha) {
        return Ok(Some(ratio));
    }
    let has_pairs = samples.sides(cell, reference, subject).rounds() > 0;
    if has_pairs || run.status(cell) == Status::Completed {
        return Err(Reason::UnusableValue {
            metric: name.clone(),
        });
    }
    Ok(None)
}
