//! The plan beside the suite that it came from. The cards and the runner both get their commands here.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::private_copy::{PrivateCopy, surroundings_in};
use crate::disk::{Output, Outputs, OwnFolder, Right};
use crate::display::notice_finding;
use crate::model::{
    BYTES, Bindings, CellId, Command, CommandTemplate, Gauge, List, Notice, Placeholder, Plan,
    RunSettings, Secrets, Step, Suite, Surroundings, Target, TargetId, Template, ToolId,
    format_value, grouped, path_of, text_of,
};
use crate::suite::paths;

pub const SCRATCH: &str = "scratch";

#[derive(Clone)]
pub struct Resolver {
    /// Its tools are those of the plan, in the same order.
    pub suite: Arc<Suite>,
    /// The run's state shares it.
    pub plan: Arc<Plan>,
    /// Where commands run.
    pub(super) folder: PathBuf,
    /// The values that are the same for every command.
    pub(super) common: Bindings,
    /// The values of the `{{env.NAME}}` that the suite has.
    pub variables: Secrets,
    /// Those, and the variables of the environment that are named like secrets.
    pub secrets: Secrets,
    pub(super) drop_os_cache: bool,
    pub(super) target_sources: List<TargetId, TargetSource>,
    /// For each cell, the positions of its case and its run in the suite.
    pub(super) cell_sources: List<CellId, (usize, usize)>,
    pub(super) unsupported_pairs: HashSet<(ToolId, TargetId)>,
    /// Of the tools that have a revision.
    pub copies: HashMap<ToolId, PrivateCopy>,
    pub(super) shares_cargo_output: bool,
    /// For each gauge that was tried: why this host cannot read it.
    pub(super) gauge_obstacles: RefCell<HashMap<Gauge, Option<String>>>,
}

#[derive(Clone, Default)]
pub struct TargetSource {
    /// Its position in the suite, unless the operator gave its path.
    pub declared: Option<usize>,
    /// Why no tool can use it.
    pub problem: Option<String>,
}

/// The folder of the private copy that these values are for.
fn copy_in(values: &Bindings) -> Option<PathBuf> {
    values
        .get(&Placeholder::Copy)
        .map(|folder| path_of(&folder.concat()))
}

impl Resolver {
    /// Puts the notices into the plan, in words.
    pub(super) fn warn(&mut self, notices: impl IntoIterator<Item = Notice>) {
        for notice in notices {
            self.plan_mut().warnings.push(notice_finding(&notice));
        }
    }

    pub(super) fn plan_mut(&mut self) -> &mut Plan {
        Arc::make_mut(&mut self.plan)
    }

    pub fn workspace(&self) -> PathBuf {
        path_of(&self.plan.workspace)
    }

    /// The way to write in the workspace.
    pub fn workspace_folder(&self) -> OwnFolder {
        OwnFolder::at(self.workspace())
    }

    pub fn remove_from_workspace(&self, path: &Path) -> Result<()> {
        self.workspace_folder()
            .remove(path.strip_prefix(self.workspace())?)
    }

    /// A file that the suite names for a command's output. The preflight has ruled out all but a link in a copy.
    pub fn named_output(&self, path: &Path) -> Result<Output> {
        let mut outputs = Outputs::default();
        for copy in self.copies.values() {
            outputs.fence(&copy.top);
        }
        outputs.admit(path, Right::Named)
    }

    /// Where a harness writes its results.
    pub fn results_file(&self) -> PathBuf {
        self.workspace().join("results.json")
    }

    /// The values for a command of a tool, of a target, of both or of neither.
    pub(super) fn values(&self, tool: Option<ToolId>, target: Option<TargetId>) -> Bindings {
        let mut values = self.common.clone();
        for other in self
            .plan
            .tools
            .iter()
            .filter(|other| self.suite.borrowed_binaries.contains(&other.id))
        {
            other
                .path
                .iter()
                .for_each(|path| values.set(Placeholder::BinOf(other.id.clone()), path));
        }
        if let Some(copy) = tool.and_then(|tool| self.copies.get(&tool)) {
            values.set(Placeholder::Copy, text_of(copy.folder()));
            values.set(Placeholder::Root, text_of(&copy.repository.root));
        }
        if let Some(tool) = tool.map(|tool| &self.plan.tools[tool]) {
            values.set(Placeholder::Tool, &tool.id);
            tool.path
                .iter()
                .for_each(|path| values.set(Placeholder::Bin, path));
        }
        if let Some(target) = target.map(|target| &self.plan.targets[target]) {
            values.set_list(Placeholder::Target, target.paths.clone());
            values.set(Placeholder::TargetId, &target.id);
        }
        let open = self
            .usable_targets()
            .filter(|target| tool.is_none_or(|tool| self.is_open_to(tool, *target)));
        let paths = open.flat_map(|target| self.plan.targets[target].paths.clone());
        values.set_list(Placeholder::Targets, paths.collect());
        values
    }

    pub fn path(&self, template: &Template, values: &Bindings) -> Option<PathBuf> {
        Some(paths::resolve(
            &template.fill_whole(values)?,
            copy_in(values).as_ref().unwrap_or(&self.folder),
        ))
    }

    /// Where a tool's commands run.
    pub(super) fn folder_of(&self, tool: ToolId) -> PathBuf {
        self.copies
            .get(&tool)
            .map_or_else(|| self.folder.clone(), PrivateCopy::folder)
    }

    pub(super) fn surroundings(&self, settings: &RunSettings, values: &Bindings) -> Surroundings {
        let variable =
            |(name, value): (&String, &Template)| Some((name.clone(), value.fill_whole(values)?));
        let mut surroundings = match copy_in(values) {
            Some(folder) => surroundings_in(&folder, self.shares_cargo_output),
            None => Surroundings {
                cwd: text_of(&self.folder),
                ..Surroundings::default()
            },
        };
        surroundings
            .env
            .retain(|(name, _)| !settings.env.contains_key(name));
        surroundings
            .env
            .extend(settings.env.iter().filter_map(variable));
        surroundings
            .unset_env
            .extend(settings.unset_env.iter().flatten().cloned());
        surroundings
    }

    /// A command outside the runs. `cwd` does not apply to it, as it may be what makes that folder.
    pub(super) fn command(
        &self,
        template: &CommandTemplate,
        settings: &RunSettings,
        values: &Bindings,
    ) -> Command {
        Command::with_veil(values, |values| {
            template.fill(values, &self.surroundings(settings, values))
        })
    }

    /// A command that belongs to a tool: a probe, a build or its service.
    pub fn tool_command(&self, step: &Step, tool: ToolId, target: Option<TargetId>) -> Command {
        let settings = self
            .suite
            .settings
            .clone()
            .under(&self.suite.tools[tool].settings);
        let mut values = self.values(Some(tool), target);
        narrow(&mut values, &step.command, &settings, |name| {
            matches!(name, Placeholder::Bin | Placeholder::Tool)
        });
        self.command(&step.command, &settings, &values)
    }

    /// A command that probes or makes a target.
    pub fn target_command(&self, step: &Step, target: TargetId) -> Command {
        self.command(
            &step.command,
            &self.suite.settings,
            &self.values(None, Some(target)),
        )
    }

    pub fn declared_target(&self, target: TargetId) -> Option<&Target> {
        self.target_sources[target]
            .declared
            .map(|position| &self.suite.targets[position])
    }

    pub fn missing_path(&self, target: TargetId) -> Option<&String> {
        self.plan.targets[target]
            .paths
            .iter()
            .find(|path| !path_of(path).exists())
    }

    /// The single targets that some tool may be able to use.
    pub(super) fn usable_targets(&self) -> impl Iterator<Item = TargetId> {
        let is_usable = |target: &TargetId| self.target_sources[*target].problem.is_none();
        self.plan
            .targets
            .keys()
            .filter(|target| !self.plan.targets[*target].combined)
            .filter(is_usable)
    }

    /// The target itself, or for the combined one, those that every budget admits.
    pub fn members_of(&self, target: TargetId) -> Vec<TargetId> {
        let fits_all = |target: &TargetId| {
            self.budgeted_tools()
                .all(|tool| self.is_open_to(tool, *target))
        };
        if self.plan.targets[target].combined {
            self.usable_targets().filter(fits_all).collect()
        } else {
            vec![target]
        }
    }

    /// The single targets that these cells use, each with its cells.
    pub fn targets_of(&self, cells: &[CellId]) -> indexmap::IndexMap<TargetId, Vec<CellId>> {
        let mut targets = indexmap::IndexMap::<_, Vec<_>>::new();
        for cell in cells {
            for member in self.members_of(self.plan.group_of(*cell).target) {
                targets.entry(member).or_default().push(*cell);
            }
        }
        targets
    }

    fn budgeted_tools(&self) -> impl Iterator<Item = ToolId> {
        let is_here = |tool: &ToolId| !self.plan.tools[*tool].availability.is_unsupported();
        self.plan
            .tools
            .keys()
            .filter(|tool| self.suite.tools[*tool].budget.is_some())
            .filter(is_here)
    }

    /// Whether a budget waits for the size of a target.
    pub fn lacks_sizes(&self) -> bool {
        self.suite.records.is_some()
            && self.budgeted_tools().next().is_some()
            && self
                .usable_targets()
                .any(|target| self.plan.targets[target].records.is_none())
    }

    fn is_open_to(&self, tool: ToolId, target: TargetId) -> bool {
        !self.unsupported_pairs.contains(&(tool, target))
            && self.over_budget(tool, target).is_none()
    }

    /// Targets are admitted in order while they fit. One that does not is passed over, and later ones are still tried.
    pub(super) fn over_budget(&self, tool: ToolId, wanted: TargetId) -> Option<String> {
        let budget = self.suite.tools[tool].budget?;
        let mut left = budget.memory;
        for target in self
            .usable_targets()
            .filter(|target| !self.unsupported_pairs.contains(&(tool, *target)))
        {
            let records = self.plan.targets[target].records.unwrap_or(0);
            let needed = records.saturating_mul(budget.per_record);
            if needed > left && target == wanted {
                let [needed, left, whole] =
                    [needed, left, budget.memory].map(|it| format_value(it as f64, BYTES));
                let records = grouped(records as f64);
                return Some(format!(
                    "over budget: its {records} records need {needed}, and {left} of {whole} is left"
                ));
            }
            left = left.checked_sub(needed).unwrap_or(left);
        }
        None
    }
}

/// Drops the values that differ from cell to cell and that the command does not name, so that like commands are equal.
pub(super) fn narrow(
    values: &mut Bindings,
    command: &CommandTemplate,
    settings: &RunSettings,
    keep: fn(&Placeholder) -> bool,
) {
    use Placeholder as P;
    values.retain(|name| {
        !matches!(
            name,
            P::Bin | P::Tool | P::Target | P::TargetId | P::Targets | P::Param(_) | P::Worker
        ) || keep(name)
            || command.uses(name)
            || settings.env.values().any(|value| value.uses(name))
    });
}
