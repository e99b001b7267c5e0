//! How the cells of a run have changed against those of an earlier one. The two are not paired.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::comparison::Comparison;
use super::figures::{
    FigureChange, Figures, figure, finite_ratio, first_subject, lack_of, other_changes,
    unpaired_subjects,
};
use super::samples::{Samples, Subject};
use crate::model::{
    Baseline, BaselineCell, BaselineReference, Better, CellId, CellKey, Estimate, Plan,
    PlannedTool, RunState, Status, Values, is_interpreter, params_text, value_text,
};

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
    /// That ratio got worse by more than the margin.
    pub fell_behind: bool,
    /// A change of host, version or vars that may explain it.
    pub notes: Vec<String>,
    /// Of its other judged metrics, and then of its named results from the largest change down.
    pub others: Vec<FigureChange>,
}

fn is_worse_by(quotient: f64, share: f64, better: Better) -> bool {
    if better == Better::Higher {
        quotient < 1.0 / (1.0 + share)
    } else {
        quotient > 1.0 + share
    }
}

/// Only cells that can back a claim are in it.
pub fn as_baseline(samples: &Samples, name: &str) -> Baseline {
    let whole = |cell: CellId| {
        let main = baseline_cell(samples, cell).ok()?;
        let is_other = |subject: &Subject| {
            subject.result.is_some() || Some(&subject.metric.name) != main.metric.as_ref()
        };
        let others = unpaired_subjects(samples, cell)
            .into_iter()
            .filter(is_other);
        Some(BaselineCell {
            others: others
                .filter_map(|subject| figure(samples, cell, subject))
                .collect(),
            ..main
        })
    };
    // The groups of a search repeat the keys of its ends.
    let is_own = |cell: &CellId| samples.run.plan.group_of(*cell).trial.is_none();
    Baseline {
        name: name.to_owned(),
        measured: Some(samples.run.started_at.clone()),
        host: Some(samples.run.environment.description()),
        vars: samples.run.plan.vars.clone(),
        cells: samples
            .run
            .included_cells()
            .filter(is_own)
            .filter_map(whole)
            .collect(),
        commit: samples.run.plan.main_commit().map(str::to_owned),
    }
}

/// With its first metric alone.
fn baseline_cell(samples: &Samples, cell: CellId) -> Result<BaselineCell, String> {
    let plan = &samples.run.plan;
    let group = plan.group_of(cell);
    samples.why_no_claim(cell).map_or(Ok(()), Err)?;
    let subject @ Subject { metric, .. } = first_subject(samples, cell);
    let alpha = samples.run.settings.alpha();
    let median = samples
        .median(cell, subject, alpha)
        .filter(|_| samples.run.status(cell) == Status::Completed);
    let median = median.ok_or("it has no result yet")?;
    let comparison = Comparison::of(samples, cell, subject, alpha);
    let reference = plan.tool_of(
        comparison
            .as_ref()
            .map_or(cell, |comparison| comparison.reference_cell),
    );
    let is_reference = comparison.is_none() && samples.pairing(plan.cells[cell].group).healthy > 1;
    let ratio = comparison.and_then(finite_ratio);
    // Under `compare_by` the reference is the tool under test itself, and would cancel its own slowdown.
    let has_yardstick = group.compare_by.is_none() && (is_reference || ratio.is_some());
    let CellKey {
        stage,
        benchmark_id,
        tool,
        target,
        parameters,
    } = plan.key(cell);
    Ok(BaselineCell {
        stage,
        benchmark_id,
        tool,
        target,
        parameters: Some(parameters),
        command: Some(plan.cells[cell].template.clone()),
        method: Some(plan.cells[cell].method.clone()),
        tool_version: plan.tool_of(cell).version.clone(),
        median: median.value,
        unit: metric.unit.clone(),
        reference: has_yardstick.then(|| BaselineReference {
            tool: reference.id.clone(),
            version: version_of(reference),
            ratio,
        }),
        rounds: Some(samples.run.cells[cell].rounds()),
        interval: median.interval,
        programs: telling_hashes(samples.run, cell),
        metric: Some(metric.name.clone()),
        others: Vec::new(),
        typed: None,
    })
}

fn version_of(tool: &PlannedTool) -> Option<String> {
    tool.version.clone().or(tool.sha256.clone())
}

/// The hashes of a cell's programs, unless its work is in a script or a server that they do not cover.
fn telling_hashes(run: &RunState, cell: CellId) -> BTreeSet<String> {
    let planned = &run.plan.cells[cell];
    let measured = &run.cells[cell];
    let tool = run.plan.tool_of(cell);
    let mut names = measured
        .programs
        .keys()
        .map(String::as_str)
        .chain(planned.command.split(' ').next());
    if planned.has_service || names.any(is_interpreter) {
        return BTreeSet::new();
    }
    measured
        .programs
        .values()
        .chain(&measured.program)
        .chain(&tool.sha256)
        .cloned()
        .collect()
}

/// Whether a cell is known to run what it ran in the baseline. A version alone does not show that.
pub fn is_unchanged(run: &RunState, cell: CellId, old: &BaselineCell) -> bool {
    let version = old
        .reference
        .as_ref()
        .and_then(|reference| reference.version.clone());
    let has_same_version = version.is_some() && version == version_of(run.plan.tool_of(cell));
    has_same_version && !old.programs.is_empty() && old.programs == telling_hashes(run, cell)
}

fn without_parameters(key: CellKey) -> CellKey {
    CellKey {
        parameters: Values::new(),
        ..key
    }
}

fn difference(old: Option<&String>, new: Option<&String>) -> Option<String> {
    old.zip(new)
        .filter(|(old, new)| old != new)
        .map(|(old, new)| format!("{old}, now {new}"))
}

/// A baseline whose cells can be found by their keys.
pub struct BaselineIndex<'a> {
    pub baseline: Cow<'a, Baseline>,
    cells: HashMap<CellKey, usize>,
    /// The first cell of each key, whatever its parameters.
    places: HashMap<CellKey, usize>,
    cases: HashSet<(String, String)>,
    /// The cells that are known only by a name or a command, under each of those.
    named: HashMap<String, Vec<usize>>,
}

impl<'a> BaselineIndex<'a> {
    pub fn of(baseline: Cow<'a, Baseline>) -> Self {
        let keys = || {
            baseline
                .cells
                .iter()
                .map(BaselineCell::key)
                .zip(0..baseline.cells.len())
                .rev()
        };
        let mut named: HashMap<String, Vec<usize>> = HashMap::new();
        for (position, cell) in baseline.cells.iter().enumerate() {
            let names = cell
                .typed
                .iter()
                .flat_map(|typed| BTreeSet::from([typed, &cell.tool]));
            names.for_each(|name| named.entry(name.clone()).or_default().push(position));
        }
        Self {
            named,
            cells: keys().collect(),
            places: keys()
                .map(|(key, position)| (without_parameters(key), position))
                .collect(),
            cases: keys()
                .map(|(key, _)| (key.stage, key.benchmark_id))
                .collect(),
            baseline,
        }
    }

    /// By its name, or else by its command. Where several have that, the parameters decide.
    fn namesake(&self, plan: &Plan, cell: CellId) -> Result<&BaselineCell, String> {
        let planned = &plan.cells[cell];
        let label = plan.cell_label(cell);
        let names = planned
            .naming
            .iter()
            .flat_map(|naming| [&naming.name].into_iter().chain(&naming.typed));
        let texts = |params: &Values| {
            BTreeSet::from_iter(
                params
                    .iter()
                    .map(|(name, value)| (name.clone(), value_text(value))),
            )
        };
        let fits = |old: &&BaselineCell| {
            old.parameters
                .as_ref()
                .is_none_or(|old| texts(old) == texts(&planned.params))
        };
        let only_one = |name: &String| {
            let found = self
                .named
                .get(name)?
                .iter()
                .map(|position| &self.baseline.cells[*position])
                .filter(fits);
            let found = Vec::from_iter(found);
            found
                .iter()
                .find(|old| old.tool == *name)
                .or(found.first().filter(|_| found.len() == 1))
                .copied()
        };
        names
            .chain([&label])
            .find_map(only_one)
            .ok_or_else(|| format!("the baseline has no result named {label}"))
    }

    fn counterpart(&self, plan: &Plan, cell: CellId) -> Result<&BaselineCell, String> {
        if !self.named.is_empty() {
            return self.namesake(plan, cell);
        }
        let key = &plan.key(cell);
        let CellKey {
            stage,
            benchmark_id,
            tool,
            target,
            parameters,
        } = key;
        let at = |position: &usize| &self.baseline.cells[*position];
        match (
            self.cells.get(key).map(at),
            self.places.get(&without_parameters(key.clone())).map(at),
        ) {
            (Some(old), _)
            | (
                _,
                Some(
                    old @ BaselineCell {
                        parameters: None, ..
                    },
                ),
            ) => Ok(old),
            (
                _,
                Some(BaselineCell {
                    parameters: Some(old),
                    ..
                }),
            ) => Err(format!(
                "the parameters differ: {}, now {}",
                params_text(old),
                params_text(parameters)
            )),
            _ if self.cases.contains(&(stage.clone(), benchmark_id.clone())) => Err(format!(
                "the baseline has no result for {tool} on the target {target}"
            )),
            _ => Err(format!(
                "the baseline has no result with the id {stage} / {benchmark_id}"
            )),
        }
    }

    /// The baseline's cells that the run does not have.
    pub fn dropped(&self, run: &RunState) -> Vec<CellKey> {
        let kept = run
            .included_cells()
            .filter_map(|cell| self.counterpart(&run.plan, cell).ok());
        let kept = HashSet::<_>::from_iter(kept.map(BaselineCell::key));
        self.baseline
            .cells
            .iter()
            .map(BaselineCell::key)
            .filter(|key| !kept.contains(key))
            .collect()
    }

    /// The baseline's cell that this one compares with, or why there is none.
    pub fn comparable(&self, run: &RunState, cell: CellId) -> Result<&BaselineCell, String> {
        let old = self.counterpart(&run.plan, cell)?;
        let planned = &run.plan.cells[cell];
        let tool = run.plan.tool_of(cell);
        let obstacles = [
            (
                "command",
                difference(old.command.as_ref(), Some(&planned.template)),
            ),
            (
                "method",
                difference(old.method.as_ref(), Some(&planned.method)),
            ),
            (
                "tool version",
                difference(old.tool_version.as_ref(), tool.version.as_ref())
                    .filter(|_| tool.instrument),
            ),
        ];
        let obstacle = obstacles
            .into_iter()
            .find_map(|(what, change)| Some(format!("the {what} differs: {}", change?)));
        obstacle.map_or(Ok(old), Err)
    }

    /// The cell's change, or why the two do not compare.
    pub fn change(&self, samples: &Samples, cell: CellId) -> Result<Change, String> {
        let run = samples.run;
        let new = baseline_cell(samples, cell)?;
        let old = self.comparable(run, cell)?;
        let metric = first_subject(samples, cell).metric;
        let figures = Figures::of(old, metric);
        let first = figures.get(None, metric).ok_or_else(|| lack_of(metric))?;
        let version_change = difference(old.tool_version.as_ref(), new.tool_version.as_ref());
        let host_change = difference(
            self.baseline.host.as_ref(),
            Some(&run.environment.description()),
        );
        let mut changes = vec![
            (new.tool.as_str(), version_change),
            ("the host", host_change),
        ];
        for (name, value) in &run.plan.vars {
            let old = self.baseline.vars.get(name).map(value_text);
            changes.push((name, difference(old.as_ref(), Some(&value_text(value)))));
        }
        let shared = old.reference.as_ref().zip(new.reference.as_ref());
        let shared = shared.filter(|(old, new)| {
            old.tool == new.tool && old.version.is_some() && old.version == new.version
        });
        let ratios = shared.and_then(|(_, new)| first.ratio.zip(new.ratio));
        let quotient = (first.median > 0.0 && new.median > 0.0).then(|| new.median / first.median);
        let is_judged = run.plan.group_of(cell).judged_metrics().next().is_some();
        let is_worse =
            |quotient| is_judged && is_worse_by(quotient, run.settings.margin, metric.better);
        Ok(Change {
            before: first.median,
            after: new.median,
            unit: new.unit.clone(),
            quotient,
            is_worse: quotient.is_some_and(is_worse),
            ratios,
            fell_behind: ratios.is_some_and(|(old, new)| is_worse(new.value / old.value)),
            notes: changes
                .into_iter()
                .filter_map(|(what, change)| Some(format!("{what} was {}", change?)))
                .collect(),
            others: other_changes(samples, cell, &figures),
        })
    }
}
