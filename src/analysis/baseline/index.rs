//! Finds the cell of a baseline that a cell of the run compares with.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::files::check_inputs;
use super::keeping::codes_of_failures;
use crate::analysis::reason::{Difference, Reason};
use crate::model::{
    Baseline, BaselineCell, CellId, CellKey, Conduct, DoubtKind, Plan, RunState, Values, value_text,
};

/// A baseline whose cells can be found by their keys. Each map gives positions among those cells.
pub struct BaselineIndex<'a> {
    pub baseline: Cow<'a, Baseline>,
    /// The first cell of each key.
    by_key: HashMap<CellKey, usize>,
    /// The first cell of each key, whatever its parameters.
    by_place: HashMap<CellKey, usize>,
    /// The cells that are known only by a name or a command, under each of those.
    by_name: HashMap<String, Vec<usize>>,
    /// The stage and the case of every cell.
    cases: HashSet<(String, String)>,
}

impl<'a> BaselineIndex<'a> {
    pub fn of(baseline: Cow<'a, Baseline>) -> Self {
        let mut by_key = HashMap::new();
        let mut by_place = HashMap::new();
        let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
        let mut cases = HashSet::new();

        for (position, cell) in baseline.cells.iter().enumerate() {
            by_key.entry(cell.key()).or_insert(position);
            by_place
                .entry(without_parameters(cell.key()))
                .or_insert(position);
            cases.insert((cell.stage.clone(), cell.benchmark_id.clone()));

            if let Some(typed) = &cell.typed {
                for name in BTreeSet::from([typed, &cell.tool]) {
                    by_name.entry(name.clone()).or_default().push(position);
                }
            }
        }
        Self {
            baseline,
            by_key,
            by_place,
            by_name,
            cases,
        }
    }

    /// The baseline's cell that this one compares with, or why there is none.
    pub fn comparable(&self, run: &RunState, cell: CellId) -> Result<&BaselineCell, Reason> {
        let old = self.measured_alike(run, cell)?;
        if !run.plan.allow.contains(&DoubtKind::ExitCode) {
            check_exit_codes(run, cell, old)?;
        }
        if !run.plan.allow.contains(&DoubtKind::InputDiffers) {
            check_inputs(run, cell, &self.baseline, old)?;
        }
        Ok(old)
    }

    /// The baseline's cell that was to do the same work, however that went.
    fn measured_alike(&self, run: &RunState, cell: CellId) -> Result<&BaselineCell, Reason> {
        let old = self.counterpart(&run.plan, cell)?;
        let planned = &run.plan.cells[cell];
        let tool = run.plan.tool_of(cell);

        if let Some(difference) =
            Difference::between(old.command.as_deref(), Some(&planned.template))
        {
            return Err(Reason::CommandDiffers(difference));
        }
        if let Some(difference) = Difference::between(old.method.as_deref(), Some(&planned.method))
        {
            return Err(Reason::MethodDiffers(difference));
        }
        if tool.instrument
            && let Some(difference) =
                Difference::between(old.tool_version.as_deref(), tool.version.as_deref())
        {
            return Err(Reason::VersionDiffers(difference));
        }
        Ok(old)
    }

    /// How each cell's runs went in the baseline, where that says so.
    pub fn conducts(&self, run: &RunState) -> HashMap<CellId, Conduct> {
        let conduct_of = |cell| Some((cell, self.measured_alike(run, cell).ok()?.conduct.clone()?));
        run.included_cells().filter_map(conduct_of).collect()
    }

    /// The baseline's cells that the run does not have.
    pub fn dropped(&self, run: &RunState) -> Vec<CellKey> {
        let kept: HashSet<CellKey> = run
            .included_cells()
            .filter_map(|cell| self.counterpart(&run.plan, cell).ok())
            .map(BaselineCell::key)
            .collect();
        let keys = self.baseline.cells.iter().map(BaselineCell::key);
        keys.filter(|key| !kept.contains(key)).collect()
    }

    fn counterpart(&self, plan: &Plan, cell: CellId) -> Result<&BaselineCell, Reason> {
        if !self.by_name.is_empty() {
            return self
                .namesake(plan, cell)
                .ok_or(Reason::NotInBaseline { cell });
        }

        let key = plan.key(cell);
        if let Some(position) = self.by_key.get(&key) {
            return Ok(&self.baseline.cells[*position]);
        }

        if let Some(position) = self.by_place.get(&without_parameters(key.clone())) {
            let old = &self.baseline.cells[*position];
            // Another program's file may not say what the parameters were.
            let Some(before) = old.parameters.clone() else {
                return Ok(old);
            };
            return Err(Reason::ParametersDiffer {
                before: Box::new(before),
                now: Box::new(key.parameters),
            });
        }

        if self
            .cases
            .contains(&(key.stage.clone(), key.benchmark_id.clone()))
        {
            return Err(Reason::ToolNotInBaseline {
                tool: key.tool,
                target: key.target,
            });
        }
        Err(Reason::CaseNotInBaseline {
            stage: key.stage,
            case: key.benchmark_id,
        })
    }

    /// The baseline's cell with this one's name, or else with its command, or else with its label.
    fn namesake(&self, plan: &Plan, cell: CellId) -> Option<&BaselineCell> {
        let planned = &plan.cells[cell];
        let mut names = Vec::new();
        if let Some(naming) = &planned.naming {
            names.push(naming.name.clone());
            names.extend(naming.typed.clone());
        }
        names.push(plan.cell_label(cell));

        names
            .iter()
            .find_map(|name| self.sole_cell_named(name, &planned.params))
    }

    /// Where several cells go by the name, the parameters decide, and then whether it is their own name.
    fn sole_cell_named(&self, name: &str, parameters: &Values) -> Option<&BaselineCell> {
        let has_same_parameters = |old: &&BaselineCell| {
            old.parameters
                .as_ref()
                .is_none_or(|old| as_texts(old) == as_texts(parameters))
        };
        let fitting: Vec<&BaselineCell> = self
            .by_name
            .get(name)?
            .iter()
            .map(|position| &self.baseline.cells[*position])
            .filter(has_same_parameters)
            .collect();

        if let [only] = fitting[..] {
            return Some(only);
        }
        fitting.into_iter().find(|old| old.tool == name)
    }
}

/// Fails if runs have failed on either side. Nothing is checked against a baseline that does not say.
fn check_exit_codes(run: &RunState, cell: CellId, old: &BaselineCell) -> Result<(), Reason> {
    // A harness tells which of its results have failed, and the others stand.
    let judges_whole_runs = run.plan.group_of(cell).judged_metrics().next().is_some();
    if !run.settings.must_earn_pass || !judges_whole_runs {
        return Ok(());
    }
    let Some(failed_with) = &old.failed_with else {
        return Ok(());
    };

    let listed = &run.plan.cells[cell].listed_codes;
    let codes = Vec::from_iter(failed_with - listed);
    if !codes.is_empty() {
        return Err(Reason::FailedInBaseline { codes });
    }
    let codes = Vec::from_iter(codes_of_failures(run, cell));
    if !codes.is_empty() {
        return Err(Reason::FailsSinceBaseline { codes });
    }
    Ok(())
}

fn without_parameters(key: CellKey) -> CellKey {
    CellKey {
        parameters: Values::new(),
        ..key
    }
}

/// Another program writes every parameter as text, a number too.
fn as_texts(parameters: &Values) -> BTreeSet<(&String, String)> {
    parameters
        .iter()
        .map(|(name, value)| (name, value_text(value)))
        .collect()
}
