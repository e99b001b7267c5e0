//! Cells of an earlier run, and how the cells of this one have changed against them. The two are not paired.

use serde::{Deserialize, Serialize};

use super::plan::{CellId, params_text};
use super::state::RunState;
use super::statistics::{Estimate, median};
use super::status::Status;
use super::suite::{Better, Values, value_text};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Baseline {
    pub name: String,
    pub measured: Option<String>,
    pub host: Option<String>,
    pub vars: Values,
    pub cells: Vec<BaselineCell>,
}

/// What another program's file does not say is `None`, and then matches anything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BaselineCell {
    pub stage: String,
    pub benchmark_id: String,
    pub tool: String,
    pub target: String,
    pub parameters: Option<Values>,
    pub command: Option<String>,
    pub method: Option<String>,
    pub tool_version: Option<String>,
    pub median: f64,
    pub unit: String,
    pub reference: Option<BaselineReference>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BaselineReference {
    pub tool: String,
    /// Its version, or the hash of its binary if it states none.
    pub version: Option<String>,
    /// `None` on the reference's own cell.
    pub ratio: Option<Estimate>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub before: f64,
    pub after: f64,
    /// The ratio to the same reference tool at the same version, before and after. It cancels drift.
    pub ratios: Option<(Estimate, Estimate)>,
    /// The cell is that reference, so its own change is the drift.
    pub is_yardstick: bool,
    /// A change of host, version or vars that may explain it.
    pub notes: Vec<String>,
}

impl Change {
    /// After over before, if both are above zero.
    pub fn quotient(&self) -> Option<f64> {
        (self.before > 0.0 && self.after > 0.0).then(|| self.after / self.before)
    }

    /// Whether the median got worse by more than this share.
    pub fn is_worse_by(&self, share: f64, better: Better) -> bool {
        self.quotient().is_some_and(|quotient| match better {
            Better::Lower => quotient > 1.0 + share,
            Better::Higher => quotient < 1.0 / (1.0 + share),
        })
    }
}

impl RunState {
    fn host_description(&self) -> String {
        format!("{} ({})", self.environment.host_name, self.environment.headline())
    }

    /// This run as a baseline for later ones. Only cells that can back a claim are in it.
    pub fn as_baseline(&self, name: &str) -> Baseline {
        Baseline {
            name: name.to_owned(),
            measured: Some(self.started_at.clone()),
            host: Some(self.host_description()),
            vars: self.plan.vars.clone(),
            cells: self.included_cells().filter_map(|cell| self.baseline_cell(cell).ok()).collect(),
        }
    }

    fn baseline_cell(&self, cell: CellId) -> Result<BaselineCell, String> {
        let (plan, group) = (&self.plan, self.plan.group_of(cell));
        if let Some(reason) = self.why_no_claim(cell) {
            return Err(reason);
        }
        let median =
            median(self.cells[cell].series(&group.primary.name)).filter(|_| self.status(cell) == Status::Completed);
        let median = median.ok_or("it has no result yet")?;
        let comparison = self.comparison(cell);
        let reference = plan.tool_of(comparison.as_ref().map_or(cell, |comparison| comparison.reference));
        let is_reference = comparison.is_none() && self.healthy_cells(plan.cells[cell].group).count() > 1;
        let ratio = comparison.and_then(|comparison| comparison.ratio);
        // Under `compare_by` the reference is the tool under test itself, and would cancel its own slowdown.
        let has_yardstick = group.compare_by.is_none() && (is_reference || ratio.is_some());
        Ok(BaselineCell {
            stage: plan.stage_of(cell).id.clone(),
            benchmark_id: group.case.clone(),
            tool: plan.tool_of(cell).id.clone(),
            target: plan.target_of(cell).id.clone(),
            parameters: Some(plan.cells[cell].params.clone()),
            command: Some(plan.cells[cell].template.clone()),
            method: Some(plan.cells[cell].method.clone()),
            tool_version: plan.tool_of(cell).version.clone(),
            median,
            unit: group.primary.unit.clone(),
            reference: has_yardstick.then(|| BaselineReference {
                tool: reference.id.clone(),
                version: reference.version.clone().or(reference.sha256.clone()),
                ratio,
            }),
        })
    }

    /// The cell's change against a baseline, or why the two do not compare.
    pub fn change_against(&self, baseline: &Baseline, cell: CellId) -> Result<Change, String> {
        let new = self.baseline_cell(cell)?;
        let old = counterpart(baseline, &new)?;
        let differs = |old: &Option<String>, new: &Option<String>| match (old, new) {
            (Some(old), Some(new)) if old != new => Some(format!("{old}, now {new}")),
            _ => None,
        };
        let version_change = differs(&old.tool_version, &new.tool_version);
        if let Some(change) = differs(&old.command, &new.command) {
            return Err(format!("the command differs: {change}"));
        }
        if let Some(change) = differs(&old.method, &new.method) {
            return Err(format!("the method differs: {change}"));
        }
        if let Some(change) = version_change.as_ref().filter(|_| self.plan.tool_of(cell).instrument) {
            return Err(format!("the tool version differs: {change}"));
        }
        let mut notes: Vec<String> =
            version_change.map(|change| format!("{} was {change}", new.tool)).into_iter().collect();
        notes.extend(
            differs(&baseline.host, &Some(self.host_description())).map(|change| format!("the host was {change}")),
        );
        for (name, value) in &self.plan.vars {
            let change = differs(&baseline.vars.get(name).map(value_text), &Some(value_text(value)));
            notes.extend(change.map(|change| format!("{name} was {change}")));
        }
        let shared = old.reference.as_ref().zip(new.reference.as_ref());
        let shared =
            shared.filter(|(old, new)| old.tool == new.tool && old.version.is_some() && old.version == new.version);
        Ok(Change {
            before: old.median,
            after: new.median,
            ratios: shared.and_then(|(old, new)| old.ratio.zip(new.ratio)),
            is_yardstick: shared.is_some_and(|(_, new)| new.ratio.is_none()),
            notes,
        })
    }
}

fn counterpart<'a>(baseline: &'a Baseline, new: &BaselineCell) -> Result<&'a BaselineCell, String> {
    let same_id: Vec<&BaselineCell> =
        baseline.cells.iter().filter(|old| old.stage == new.stage && old.benchmark_id == new.benchmark_id).collect();
    if same_id.is_empty() {
        return Err(format!("the baseline has no result with the id {} / {}", new.stage, new.benchmark_id));
    }
    let mut same_place = same_id.into_iter().filter(|old| old.tool == new.tool && old.target == new.target);
    let Some(first) = same_place.clone().next() else {
        return Err(format!("the baseline has no result for {} on the target {}", new.tool, new.target));
    };
    same_place.find(|old| old.parameters.is_none() || old.parameters == new.parameters).ok_or_else(|| {
        let text = |cell: &BaselineCell| params_text(cell.parameters.iter().flatten());
        format!("the parameters differ: {}, now {}", text(first), text(new))
    })
}
