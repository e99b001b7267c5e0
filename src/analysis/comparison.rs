//! A cell against its reference on one metric: the ratio, the interval and the verdict.

use serde::{Deserialize, Serialize};

use super::samples::{Samples, Subject};
use super::statistics::fewest_rounds;
use crate::model::{
    Better, CellId, DUET_CPU, Estimate, MetricInfo, NamedResult, ResultId, RunState, Status, Values,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Faster,
    Slower,
    Equivalent,
    Inconclusive,
    #[default]
    #[serde(other)]
    Withheld,
}

impl Verdict {
    pub fn has_moved(self) -> bool {
        matches!(self, Self::Faster | Self::Slower)
    }

    pub fn of(interval: Option<(f64, f64)>, margin: f64, better: Better) -> Self {
        match (interval, better) {
            (Some((low, high)), _) if low >= 1.0 / (1.0 + margin) && high <= 1.0 + margin => {
                Self::Equivalent
            }
            (Some((_, high)), Better::Lower) if high < 1.0 => Self::Faster,
            (Some((_, high)), Better::Higher) if high < 1.0 => Self::Slower,
            (Some((low, _)), Better::Lower) if low > 1.0 => Self::Slower,
            (Some((low, _)), Better::Higher) if low > 1.0 => Self::Faster,
            _ => Self::Inconclusive,
        }
    }
}

/// Against the limit of `--max-slowdown`. The worst of several is the greatest.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum GateOutcome {
    Pass,
    Undecided,
    Fail,
}

/// It is keyed by its cell, its `metric` and its `result`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Comparison {
    pub stage: String,
    pub benchmark_id: String,
    pub target: String,
    pub parameters: Values,
    pub tool: String,
    pub reference: String,
    pub reference_parameters: Values,
    pub metric: String,
    pub confidence: f64,
    pub margin: f64,
    pub pairs: usize,
    /// The cell's figure over the reference's. A withheld verdict has none, and JSON has no infinite one.
    pub ratio: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub verdict: Verdict,
    pub reason: Option<String>,
    pub warnings: Vec<String>,
    /// Which of a command's named results it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
    /// Against `--max-slowdown`, if that judges it.
    pub gate: Option<GateOutcome>,
    #[serde(skip)]
    pub cell: CellId,
    #[serde(skip)]
    pub reference_cell: CellId,
    #[serde(skip)]
    pub info: MetricInfo,
    #[serde(skip)]
    pub result_id: Option<ResultId>,
}

impl Comparison {
    /// It has no warnings yet. There is none of a result that only one side has.
    pub(super) fn of(
        samples: &Samples,
        cell: CellId,
        subject: Subject,
        alpha: f64,
    ) -> Option<Self> {
        let run = samples.run;
        let reference = samples.reference_of(cell)?;
        let sides = [cell, reference];
        let has_error = || sides.iter().any(|side| samples.has_error(*side, subject));
        if !sides.iter().all(|side| samples.has(*side, subject)) && !has_error() {
            return None;
        }
        let [own, theirs] = samples.sides(cell, reference, subject);
        let pairs = own.len().min(theirs.len());
        let alpha = samples.alpha_for(cell, subject, alpha);
        let ratio = sound_ratio(samples, sides, subject, pairs, alpha);
        let result = subject.result.map(|id| run.result(cell, id).name.clone());
        Some(Self {
            result,
            result_id: subject.result,
            ..Self::with_ratio(run, sides, subject.metric, pairs, ratio, alpha)
        })
    }

    /// `ratio` is that so far, or why the verdict is withheld.
    pub(super) fn with_ratio(
        run: &RunState,
        [cell, reference]: [CellId; 2],
        metric: &MetricInfo,
        pairs: usize,
        ratio: Result<Option<Estimate>, String>,
        alpha: f64,
    ) -> Self {
        let estimate = ratio.clone().ok().flatten();
        let interval = estimate.and_then(|ratio| ratio.interval);
        let (verdict, reason) = match (
            ratio,
            Verdict::of(interval, run.settings.margin, metric.better),
        ) {
            (Err(reason), _) => (Verdict::Withheld, Some(reason)),
            (_, verdict) if verdict != Verdict::Inconclusive => (verdict, None),
            (_, open) if interval.is_some() => {
                (open, Some("the interval includes 1; add rounds".to_owned()))
            }
            (_, open) => (
                open,
                Some(format!(
                    "too few rounds; it takes {} or more",
                    fewest_rounds(alpha)
                )),
            ),
        };
        let key = run.plan.key(cell);
        Self {
            stage: key.stage,
            benchmark_id: key.benchmark_id,
            target: key.target,
            parameters: key.parameters,
            tool: key.tool,
            reference: run.plan.tool_of(reference).id.clone(),
            reference_parameters: run.plan.cells[reference].params.clone(),
            metric: metric.name.clone(),
            confidence: run.settings.confidence,
            margin: run.settings.margin,
            pairs,
            ratio: estimate.map(|ratio| ratio.value),
            low: interval.map(|(low, _)| low),
            high: interval.map(|(_, high)| high),
            verdict,
            reason,
            cell,
            reference_cell: reference,
            info: metric.clone(),
            ..Self::default()
        }
    }

    pub(super) fn subject(&self) -> Subject<'_> {
        Subject {
            metric: &self.info,
            result: self.result_id,
        }
    }

    /// That of its named result.
    pub fn label(&self) -> Option<String> {
        Some(
            NamedResult {
                name: self.result.clone()?,
                metric: self.info.clone(),
            }
            .label(),
        )
    }

    pub fn interval(&self) -> Option<(f64, f64)> {
        self.low.zip(self.high)
    }

    pub fn estimate(&self) -> Option<Estimate> {
        self.ratio.map(|value| Estimate {
            value,
            interval: self.interval(),
        })
    }

    /// The ratio so far, or why the verdict is withheld.
    pub(super) fn sound_estimate(&self) -> Result<Option<Estimate>, String> {
        self.reason
            .clone()
            .filter(|_| self.verdict == Verdict::Withheld)
            .map_or(Ok(self.estimate()), Err)
    }
}

/// The ratio so far, or why the verdict is withheld.
fn sound_ratio(
    samples: &Samples,
    [cell, reference]: [CellId; 2],
    subject: Subject,
    pairs: usize,
    alpha: f64,
) -> Result<Option<Estimate>, String> {
    let MetricInfo { name, better, .. } = subject.metric;
    let no_claim = samples
        .why_no_claim(cell)
        .or_else(|| samples.why_no_claim(reference));
    let no_claim = no_claim
        .or_else(|| samples.flaw_of(cell, subject))
        .or_else(|| samples.flaw_of(reference, subject));
    if let Some(reason) = no_claim.or_else(|| samples.run.settings.unknown_method()) {
        return Err(reason);
    }
    if *better == Better::Unknown {
        return Err(format!(
            "it takes a newer benchgate to tell what is better in {name}"
        ));
    }
    if name == DUET_CPU
        && samples.run.cells[cell]
            .duet_references
            .iter()
            .any(|other| *other != reference)
    {
        return Err("some of its duets were with another reference".to_owned());
    }
    if samples.is_at_memory_floor(cell, name) && samples.is_at_memory_floor(reference, name) {
        return Err(format!("both are at the launcher's floor for {name}"));
    }
    match samples.ratio(cell, reference, subject, alpha) {
        None if pairs > 0 || samples.run.status(cell) == Status::Completed => {
            Err(format!("{name} was missing, zero or negative in a round"))
        }
        ratio => Ok(ratio),
    }
}
