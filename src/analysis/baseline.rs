//! How the cells of a run have changed against those of an earlier one. The two are not paired.

use std::collections::{HashMap, HashSet};

use super::comparison::Comparison;
use super::samples::Samples;
use crate::model::{
    Baseline, BaselineCell, BaselineReference, Better, CellId, CellKey, Estimate, RunState, Status, Values,
    params_text, value_text,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub before: f64,
    pub after: f64,
    /// After over before, if both are above zero.
    pub quotient: Option<f64>,
    /// The median got worse by more than the margin.
    pub is_worse: bool,
    /// The ratio to the same reference tool at the same version, before and after. It cancels drift.
    pub ratios: Option<(Estimate, Estimate)>,
    /// That ratio got worse by more than the margin.
    pub fell_behind: bool,
    /// The cell is that reference, so its own change is the drift.
    pub is_yardstick: bool,
    /// A change of host, version or vars that may explain it.
    pub notes: Vec<String>,
}

pub fn is_worse_by(quotient: f64, share: f64, better: Better) -> bool {
    if better == Better::Higher { quotient < 1.0 / (1.0 + share) } else { quotient > 1.0 + share }
}

/// Only cells that can back a claim are in it.
pub fn as_baseline(samples: &Samples, name: &str) -> Baseline {
    Baseline {
        name: name.to_owned(),
        measured: Some(samples.run.started_at.clone()),
        host: Some(samples.run.environment.description()),
        vars: samples.run.plan.vars.clone(),
        cells: samples.run.included_cells().filter_map(|cell| baseline_cell(samples, cell).ok()).collect(),
    }
}

fn baseline_cell(samples: &Samples, cell: CellId) -> Result<BaselineCell, String> {
    let plan = &samples.run.plan;
    let group = plan.group_of(cell);
    samples.why_no_claim(cell).map_or(Ok(()), Err)?;
    let median = samples.typical(cell, &group.primary.name).filter(|_| samples.run.status(cell) == Status::Completed);
    let comparison = Comparison::of(samples, cell, &group.primary, samples.run.settings.alpha());
    let reference = plan.tool_of(comparison.as_ref().map_or(cell, |comparison| comparison.reference_cell));
    let is_reference = comparison.is_none() && samples.pairing(plan.cells[cell].group).healthy > 1;
    let ratio = comparison.and_then(|comparison| comparison.estimate());
    // Under `compare_by` the reference is the tool under test itself, and would cancel its own slowdown.
    let has_yardstick = group.compare_by.is_none() && (is_reference || ratio.is_some());
    let CellKey { stage, benchmark_id, tool, target, parameters } = plan.key(cell);
    Ok(BaselineCell {
        stage,
        benchmark_id,
        tool,
        target,
        parameters: Some(parameters),
        command: Some(plan.cells[cell].template.clone()),
        method: Some(plan.cells[cell].method.clone()),
        tool_version: plan.tool_of(cell).version.clone(),
        median: median.ok_or("it has no result yet")?,
        unit: group.primary.unit.clone(),
        reference: has_yardstick.then(|| BaselineReference {
            tool: reference.id.clone(),
            version: reference.version.clone().or(reference.sha256.clone()),
            ratio,
        }),
    })
}

fn without_parameters(key: CellKey) -> CellKey {
    CellKey { parameters: Values::new(), ..key }
}

fn difference(old: Option<&String>, new: Option<&String>) -> Option<String> {
    old.zip(new).filter(|(old, new)| old != new).map(|(old, new)| format!("{old}, now {new}"))
}

/// A baseline whose cells can be found by their keys.
pub struct BaselineIndex<'a> {
    pub baseline: &'a Baseline,
    cells: HashMap<CellKey, &'a BaselineCell>,
    /// The first cell of each key, whatever its parameters.
    places: HashMap<CellKey, &'a BaselineCell>,
    cases: HashSet<(&'a str, &'a str)>,
}

impl<'a> BaselineIndex<'a> {
    pub fn of(baseline: &'a Baseline) -> Self {
        let cells = || baseline.cells.iter().rev();
        Self {
            baseline,
            cells: cells().map(|cell| (cell.key(), cell)).collect(),
            places: cells().map(|cell| (without_parameters(cell.key()), cell)).collect(),
            cases: cells().map(|cell| (cell.stage.as_str(), cell.benchmark_id.as_str())).collect(),
        }
    }

    fn counterpart(&self, key: &CellKey) -> Result<&'a BaselineCell, String> {
        let CellKey { stage, benchmark_id, tool, target, parameters } = key;
        match (self.cells.get(key), self.places.get(&without_parameters(key.clone()))) {
            (Some(old), _) | (_, Some(old @ BaselineCell { parameters: None, .. })) => Ok(old),
            (_, Some(BaselineCell { parameters: Some(old), .. })) => {
                Err(format!("the parameters differ: {}, now {}", params_text(old), params_text(parameters)))
            }
            _ if self.cases.contains(&(stage, benchmark_id)) => {
                Err(format!("the baseline has no result for {tool} on the target {target}"))
            }
            _ => Err(format!("the baseline has no result with the id {stage} / {benchmark_id}")),
        }
    }

    /// The baseline's cells that the run does not have.
    pub fn dropped(&self, run: &RunState) -> Vec<CellKey> {
        let kept = run.included_cells().filter_map(|cell| self.counterpart(&run.plan.key(cell)).ok());
        let kept = HashSet::<_>::from_iter(kept.map(BaselineCell::key));
        self.baseline.cells.iter().map(BaselineCell::key).filter(|key| !kept.contains(key)).collect()
    }

    /// The cell's change, or why the two do not compare.
    pub fn change(&self, samples: &Samples, cell: CellId) -> Result<Change, String> {
        let run = samples.run;
        let new = baseline_cell(samples, cell)?;
        let old = self.counterpart(&new.key())?;
        let version_change = difference(old.tool_version.as_ref(), new.tool_version.as_ref());
        let obstacles = [
            ("command", difference(old.command.as_ref(), new.command.as_ref())),
            ("method", difference(old.method.as_ref(), new.method.as_ref())),
            ("tool version", version_change.clone().filter(|_| run.plan.tool_of(cell).instrument)),
        ];
        if let Some((what, Some(change))) = obstacles.iter().find(|(_, change)| change.is_some()) {
            return Err(format!("the {what} differs: {change}"));
        }
        let host_change = difference(self.baseline.host.as_ref(), Some(&run.environment.description()));
        let mut changes = vec![(new.tool.as_str(), version_change), ("the host", host_change)];
        for (name, value) in &run.plan.vars {
            let old = self.baseline.vars.get(name).map(value_text);
            changes.push((name, difference(old.as_ref(), Some(&value_text(value)))));
        }
        let shared = old.reference.as_ref().zip(new.reference.as_ref());
        let shared =
            shared.filter(|(old, new)| old.tool == new.tool && old.version.is_some() && old.version == new.version);
        let ratios = shared.and_then(|(old, new)| old.ratio.zip(new.ratio));
        let quotient = (old.median > 0.0 && new.median > 0.0).then(|| new.median / old.median);
        let is_worse = |quotient| is_worse_by(quotient, run.settings.margin, run.plan.group_of(cell).primary.better);
        Ok(Change {
            before: old.median,
            after: new.median,
            quotient,
            is_worse: quotient.is_some_and(is_worse),
            ratios,
            fell_behind: ratios.is_some_and(|(old, new)| is_worse(new.value / old.value)),
            is_yardstick: shared.is_some_and(|(_, new)| new.ratio.is_none()),
            notes: changes.into_iter().filter_map(|(what, change)| Some(format!("{what} was {}", change?))).collect(),
        })
    }
}
