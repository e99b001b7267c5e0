//! The plan beside the suite that it came from. The cards and the runner both get their commands
//! here.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexMap;

use super::laid_in::LaidIn;
use super::private_copy::PrivateCopy;
use super::work_tree_code::IgnoredCode;
use crate::disk::{Output, Outputs, OwnFolder, Right};
use crate::display::cgroup_memory_obstacle;
use crate::display::notice_finding;
use crate::model::{
    BYTES, Bindings, Cell, CellId, Command, CommandTemplate, Gauge, List, Notice, Placeholder,
    Plan, QuietHost, RunSettings, Secrets, Step, Suite, Surroundings, Target, TargetId, Template,
    ToolId, format_value, grouped, path_of, text_of,
};
use crate::runners::gauge_obstacle;
use crate::suite::paths;

/// The name of the folder in the workspace that `{{scratch}}` stands for.
pub const SCRATCH: &str = "scratch";

/// A plan, with all that is needed to turn the templates of its suite into commands and paths.
#[derive(Clone)]
pub struct Resolver {
    /// The suite, whose tools are those of the plan, in the same order.
    pub suite: Arc<Suite>,
    /// The plan, which the run's state shares.
    pub plan: Arc<Plan>,
    /// Where commands run.
    pub folder: PathBuf,
    /// The values that are the same for every command.
    pub(super) common: Bindings,
    /// The values of the `{{env.NAME}}` that the suite has.
    pub variables: Secrets,
    /// The suite's variables, and those of the environment that are named like secrets.
    pub secrets: Secrets,
    /// The `purge` steps are to run.
    pub(super) drop_os_cache: bool,
    /// How the host would be quieted, if that is asked for.
    pub(super) quiet_host: Option<QuietHost>,
    pub(super) target_sources: List<TargetId, TargetSource>,
    pub(super) cell_sources: List<CellId, PlaceInSuite>,
    /// Each tool with a single target that it is known not to run on.
    pub(super) unsupported_pairs: HashSet<(ToolId, TargetId)>,
    /// The copy of each tool that has a revision.
    pub copies: HashMap<ToolId, PrivateCopy>,

    /// The paths of which every copy gets one version.
    pub laid_in: Vec<LaidIn>,
    pub(super) ignored_code: IgnoredCode,
    /// For each gauge that was tried: why this host cannot read it.
    pub(super) gauge_obstacles: RefCell<HashMap<Gauge, Option<String>>>,
}

/// Where a target of the plan came from, and whether it can be used.
#[derive(Clone, Default)]
pub struct TargetSource {
    /// Its position in the suite, unless the operator gave its path.
    pub declared: Option<usize>,
    /// Why no tool can use it.
    pub problem: Option<String>,
}

/// Where in its stage of the suite a cell came from.
#[derive(Clone, Copy)]
pub struct PlaceInSuite {
    /// The position of its case in the stage.
    pub case: usize,
    /// The position of its run in the case.
    pub run: usize,
}

/// The folder of the private copy that these values are for.
fn copy_in(values: &Bindings) -> Option<PathBuf> {
    let folder = values.get(&Placeholder::Copy)?;
    Some(path_of(&folder.concat()))
}

impl Resolver {
    pub(super) fn plan_mut(&mut self) -> &mut Plan {
        Arc::make_mut(&mut self.plan)
    }

    /// Puts the notices into the plan, in words.
    pub(super) fn warn(&mut self, notices: impl IntoIterator<Item = Notice>) {
        for notice in notices {
            self.plan_mut().warnings.push(notice_finding(&notice));
        }
    }

    pub(super) fn add_cell(&mut self, cell: Cell, place: PlaceInSuite) -> CellId {
        self.cell_sources.push(place);
        self.plan_mut().cells.push_and_get_key(cell)
    }

    /// Why this host cannot read a gauge. Each is tried only once.
    pub(super) fn gauge_obstacle(&self, gauge: Gauge) -> Option<String> {
        if gauge == Gauge::CgroupMemory {
            return cgroup_memory_obstacle(self.quiet_host.as_ref());
        }
        let mut tried = self.gauge_obstacles.borrow_mut();
        tried
            .entry(gauge)
            .or_insert_with(|| gauge_obstacle(gauge))
            .clone()
    }

    /// The private folder of the run, which holds the scratch folder and the copies.
    pub fn workspace(&self) -> PathBuf {
        path_of(&self.plan.workspace)
    }

    /// The way to write in the workspace.
    pub fn workspace_folder(&self) -> OwnFolder {
        OwnFolder::at(self.workspace())
    }

    /// Finds out whether the volume of the workspace takes so many bytes. A session may have done without that folder.
    pub fn try_writing_temporary_file(&self, bytes: usize) -> std::io::Result<()> {
        let workspace = self.workspace();
        let nearest = workspace.ancestors().find(|folder| folder.exists());
        OwnFolder::at(nearest.unwrap_or(&workspace)).try_writing(bytes)
    }

    /// Where the home of the tool's copy lay while it was built, if that was not where it runs.
    pub fn building_place(&self, tool: ToolId) -> Option<PathBuf> {
        self.copies.get(&tool)?.building_place.clone()
    }

    pub fn remove_from_workspace(&self, path: &Path) -> Result<()> {
        let name = path.strip_prefix(self.workspace())?;
        self.workspace_folder().remove(name)
    }

    /// A file that the suite names for a command's output. The preflight has ruled out all but a
    /// link in a copy.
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
        for other in &self.plan.tools {
            if self.suite.borrowed_binaries.contains(&other.id)
                && let Some(path) = &other.path
            {
                values.set(Placeholder::BinOf(other.id.clone()), path);
            }
        }

        if let Some(tool) = tool {
            self.set_values_of_tool(&mut values, tool);
        }
        if let Some(target) = target {
            let target = &self.plan.targets[target];
            values.set_list(Placeholder::Target, target.paths.clone());
            values.set(Placeholder::TargetId, &target.id);
        }

        let mut open_paths = Vec::new();
        for target in self.usable_targets() {
            if tool.is_none_or(|tool| self.is_open_to(tool, target)) {
                open_paths.extend_from_slice(&self.plan.targets[target].paths);
            }
        }
        values.set_list(Placeholder::Targets, open_paths);
        values
    }

    fn set_values_of_tool(&self, values: &mut Bindings, tool: ToolId) {
        if let Some(copy) = self.copies.get(&tool) {
            values.set(Placeholder::Copy, text_of(copy.folder()));
            values.set(Placeholder::Root, text_of(&copy.repository.root));
        }

        let planned = &self.plan.tools[tool];
        values.set(Placeholder::Tool, &planned.id);
        if let Some(path) = &planned.path {
            values.set(Placeholder::Bin, path);
        }
    }

    /// The whole path that a template gives. There is none if it names a value that is missing.
    pub fn path(&self, template: &Template, values: &Bindings) -> Option<PathBuf> {
        let text = template.fill_whole(values)?;
        let copy = copy_in(values);
        let folder = copy.as_ref().unwrap_or(&self.folder);
        Some(paths::resolve(&text, folder))
    }

    /// Where a tool's commands run.
    pub(super) fn folder_of(&self, tool: ToolId) -> PathBuf {
        match self.copies.get(&tool) {
            Some(copy) => copy.folder(),
            None => self.folder.clone(),
        }
    }

    /// The folder and the variables of a command, but for the setting `cwd`.
    pub(super) fn surroundings(&self, settings: &RunSettings, values: &Bindings) -> Surroundings {
        let copy = copy_in(values)
            .and_then(|folder| self.copies.values().find(|copy| copy.folder() == folder));
        let mut surroundings = match copy {
            Some(copy) => copy.surroundings(),
            None => Surroundings {
                cwd: text_of(&self.folder),
                ..Surroundings::default()
            },
        };

        surroundings
            .env
            .retain(|(name, _)| !settings.env.contains_key(name));
        for (name, template) in &settings.env {
            if let Some(value) = template.fill_whole(values) {
                surroundings.env.push((name.clone(), value));
            }
        }
        if let Some(names) = &settings.unset_env {
            surroundings.unset_env.extend_from_slice(names);
        }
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
            let command = template.fill(values, &self.surroundings(settings, values));
            self.with_own_code(command, settings, values)
        })
    }

    /// A command that belongs to a tool: a probe, a build or its service.
    pub fn tool_command(&self, step: &Step, tool: ToolId, target: Option<TargetId>) -> Command {
        let own_settings = &self.suite.tools[tool].settings;
        let settings = self.suite.settings.clone().under(own_settings);

        let mut values = self.values(Some(tool), target);
        let of_tool = [Placeholder::Bin, Placeholder::Tool];
        narrow(&mut values, &step.command, &settings, &of_tool);
        self.command(&step.command, &settings, &values)
    }

    /// A command that probes or makes a target.
    pub fn target_command(&self, step: &Step, target: TargetId) -> Command {
        let values = self.values(None, Some(target));
        self.command(&step.command, &self.suite.settings, &values)
    }

    /// What the suite says of a target, unless the operator gave its path.
    pub fn declared_target(&self, target: TargetId) -> Option<&Target> {
        let position = self.target_sources[target].declared?;
        Some(&self.suite.targets[position])
    }

    /// The first of a target's paths at which there is nothing now.
    pub fn missing_path(&self, target: TargetId) -> Option<&String> {
        let paths = &self.plan.targets[target].paths;
        paths.iter().find(|path| !path_of(path).exists())
    }

    /// The single targets that some tool may be able to use.
    pub(super) fn usable_targets(&self) -> impl Iterator<Item = TargetId> {
        self.plan
            .targets
            .keys()
            .filter(|target| !self.plan.targets[*target].combined)
            .filter(|target| self.target_sources[*target].problem.is_none())
    }

    /// The target itself, or for the combined one, those that every budget admits.
    pub fn members_of(&self, target: TargetId) -> Vec<TargetId> {
        if !self.plan.targets[target].combined {
            return vec![target];
        }
        self.usable_targets()
            .filter(|member| {
                self.budgeted_tools()
                    .all(|tool| self.is_open_to(tool, *member))
            })
            .collect()
    }

    /// The single targets that these cells use, each with its cells.
    pub fn targets_of(&self, cells: &[CellId]) -> IndexMap<TargetId, Vec<CellId>> {
        let mut targets: IndexMap<TargetId, Vec<CellId>> = IndexMap::new();
        for cell in cells {
            for member in self.members_of(self.plan.group_of(*cell).target) {
                targets.entry(member).or_default().push(*cell);
            }
        }
        targets
    }

    /// The tools that have a budget, and that this host may be able to run.
    fn budgeted_tools(&self) -> impl Iterator<Item = ToolId> {
        self.plan
            .tools
            .keys()
            .filter(|tool| self.suite.tools[*tool].budget.is_some())
            .filter(|tool| !self.plan.tools[*tool].availability.is_unsupported())
    }

    /// Whether a budget waits for the size of a target.
    pub fn lacks_sizes(&self) -> bool {
        let is_uncounted = |target: TargetId| self.plan.targets[target].records.is_none();
        self.suite.records.is_some()
            && self.budgeted_tools().next().is_some()
            && self.usable_targets().any(is_uncounted)
    }

    fn is_open_to(&self, tool: ToolId, target: TargetId) -> bool {
        !self.unsupported_pairs.contains(&(tool, target))
            && self.over_budget(tool, target).is_none()
    }

    /// Why a target does not fit a tool's budget.
    ///
    /// Targets are admitted in order while they fit. One that does not is passed over, and later
    /// ones are still tried.
    pub(super) fn over_budget(&self, tool: ToolId, wanted: TargetId) -> Option<String> {
        let budget = self.suite.tools[tool].budget?;
        let mut left = budget.memory;

        for target in self.usable_targets() {
            if self.unsupported_pairs.contains(&(tool, target)) {
                continue;
            }
            let records = self.plan.targets[target].records.unwrap_or(0);
            let needed = records.saturating_mul(budget.per_record);

            if needed <= left {
                left -= needed;
            } else if target == wanted {
                let size = |bytes: u64| format_value(bytes as f64, BYTES);
                return Some(format!(
                    "over budget: its {} records need {}, and {} of {} is left",
                    grouped(records as f64),
                    size(needed),
                    size(left),
                    size(budget.memory)
                ));
            }
        }
        None
    }
}

/// Drops the values that differ from cell to cell and that the command does not name, so that like
/// commands are equal. Those in `kept` stay in any case.
pub(super) fn narrow(
    values: &mut Bindings,
    command: &CommandTemplate,
    settings: &RunSettings,
    kept: &[Placeholder],
) {
    values.retain(|name| {
        !differs_by_cell(name)
            || kept.contains(name)
            || command.uses(name)
            || settings.env.values().any(|value| value.uses(name))
    });
}

fn differs_by_cell(placeholder: &Placeholder) -> bool {
    matches!(
        placeholder,
        Placeholder::Bin
            | Placeholder::Tool
            | Placeholder::Target
            | Placeholder::TargetId
            | Placeholder::Targets
            | Placeholder::Param(_)
            | Placeholder::Worker
    )
}
