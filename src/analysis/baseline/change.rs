//! How one cell has changed since the baseline, and what else has changed that may explain it.

use super::figures::{Figures, first_subject, unpaired_subjects};
use super::index::BaselineIndex;
use super::keeping::with_first_figure;
use crate::analysis::reason::{Difference, Reason};
use crate::analysis::samples::Samples;
use crate::model::{
    Baseline, BaselineCell, Better, CellId, Estimate, RunState, quotient, value_text,
};

/// The first figure of a cell, in the baseline and now.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub before: f64,
    pub after: f64,
    pub unit: String,
    /// After over before, if both are above zero.
    pub quotient: Option<f64>,
    /// The median got worse by more than the margin.
    pub is_worse: bool,
    /// The ratio to the same reference tool at the same version, before and after. It cancels drift.
    pub ratios: Option<(Estimate, Estimate)>,
    /// The ratio to the reference got worse by more than the margin.
    pub fell_behind: bool,
    pub notes: Vec<ChangeNote>,
    /// Its other judged metrics, and then its named results from the largest change down.
    pub others: Vec<FigureChange>,
}

/// Something that has changed since the baseline, and that may explain a change in a figure.
#[derive(Clone, Debug, PartialEq)]
pub enum ChangeNote {
    ToolVersion {
        tool: String,
        difference: Difference,
    },
    Host(Difference),
    Var {
        name: String,
        difference: Difference,
    },
}

/// The median of a further metric or of a named result, in the baseline and now.
#[derive(Clone, Debug, PartialEq)]
pub struct FigureChange {
    pub label: String,
    pub unit: String,
    pub before: f64,
    pub after: f64,
}

impl FigureChange {
    pub fn quotient(&self) -> f64 {
        quotient(self.after, self.before)
    }
}

impl Change {
    /// The cell's change, or why the two do not compare.
    pub(in crate::analysis) fn of(
        samples: &Samples,
        index: &BaselineIndex,
        cell: CellId,
    ) -> Result<Self, Reason> {
        let run = samples.run;
        let new = with_first_figure(samples, cell)?;
        let old = index.comparable(run, cell)?;

        let subject = first_subject(samples, cell);
        let figures = Figures::of(samples, cell, old);
        let before = figures.require(subject)?;

        let are_positive = before.median > 0.0 && new.median > 0.0;
        let quotient = are_positive.then_some(new.median / before.median);
        let ratios = before.ratio.zip(ratio_to_same_reference(old, &new));

        let is_judged = samples.judged_metrics(cell).next().is_some();
        let is_worse = |factor: f64| {
            is_judged && is_worse_by(factor, run.settings.margin, subject.metric.better)
        };

        Ok(Self {
            before: before.median,
            after: new.median,
            unit: new.unit.clone(),
            quotient,
            is_worse: quotient.is_some_and(is_worse),
            ratios,
            fell_behind: ratios.is_some_and(|(before, after)| is_worse(after.value / before.value)),
            notes: notes_on(run, &index.baseline, old, &new),
            others: other_changes(samples, cell, &figures),
        })
    }
}

fn is_worse_by(factor: f64, share: f64, better: Better) -> bool {
    match better {
        Better::Higher => factor < 1.0 / (1.0 + share),
        Better::Lower | Better::Unknown => factor > 1.0 + share,
        Better::Unstated => false,
    }
}

/// The new cell's ratio, if its reference is known to be the old one's, at the same version.
fn ratio_to_same_reference(old: &BaselineCell, new: &BaselineCell) -> Option<Estimate> {
    let old = old.reference.as_ref()?;
    let new = new.reference.as_ref()?;
    if old.tool != new.tool || old.version.is_none() || old.version != new.version {
        return None;
    }
    new.ratio
}

fn notes_on(
    run: &RunState,
    baseline: &Baseline,
    old: &BaselineCell,
    new: &BaselineCell,
) -> Vec<ChangeNote> {
    let mut notes = Vec::new();

    if let Some(difference) =
        Difference::between(old.tool_version.as_deref(), new.tool_version.as_deref())
    {
        notes.push(ChangeNote::ToolVersion {
            tool: new.tool.clone(),
            difference,
        });
    }
    let host = run.environment.description();
    if let Some(difference) = Difference::between(baseline.host.as_deref(), Some(&host)) {
        notes.push(ChangeNote::Host(difference));
    }
    for (name, value) in &run.plan.vars {
        let before = baseline.vars.get(name).map(value_text);
        if let Some(difference) = Difference::between(before.as_deref(), Some(&value_text(value))) {
            notes.push(ChangeNote::Var {
                name: name.clone(),
                difference,
            });
        }
    }
    notes
}

fn other_changes<'a>(
    samples: &Samples<'a>,
    cell: CellId,
    figures: &Figures<'a>,
) -> Vec<FigureChange> {
    let first = first_subject(samples, cell).metric;
    let mut of_metrics = Vec::new();
    let mut of_results = Vec::new();

    for subject in unpaired_subjects(samples, cell) {
        let is_first = subject.result.is_none() && subject.metric == first;
        if is_first || samples.check_result(cell, subject).is_err() {
            continue;
        }
        let (Some(before), Some(after)) = (figures.get(subject), samples.typical(cell, subject))
        else {
            continue;
        };

        let change = |label: String| FigureChange {
            label,
            unit: subject.metric.unit.clone(),
            before: before.median,
            after,
        };
        match samples.named_result(cell, subject) {
            Some(result) => of_results.push(change(result.label())),
            None => of_metrics.push(change(subject.metric.name.clone())),
        }
    }

    let size = |change: &FigureChange| change.quotient().ln().abs();
    of_results.sort_by(|left, right| size(right).total_cmp(&size(left)));
    of_metrics.extend(of_results);
    of_metrics
}
