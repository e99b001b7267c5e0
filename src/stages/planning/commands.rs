//! Fills a suite's commands with values. The cards and the runner both get their commands here.

use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;

use super::Blueprint;
use super::matrix::is_cold;
use crate::model::command::{Command, CommandTemplate, Surroundings};
use crate::model::os_text::text_of;
use crate::model::plan::{CellId, TargetId, ToolId};
use crate::model::suite::{Run, RunSettings, Step, Suite, value_text};
use crate::model::template::{Bindings, Placeholder, Template};
use crate::stages::error::timeout_of;
use crate::suite::paths;

/// One execution of a step, and the cells that it serves.
pub struct SharedStep {
    pub command: Command,
    pub timeout: Duration,
    pub cells: Vec<CellId>,
}

impl Blueprint {
    /// The values for a command of a tool, of a target, of both or of neither.
    pub fn values(&self, tool: Option<ToolId>, target: Option<TargetId>) -> Bindings {
        let mut values = self.common.clone();
        for other in self.plan.tools.iter().filter(|other| self.suite.borrowed_binaries.contains(&other.id)) {
            other.path.iter().for_each(|path| values.set(Placeholder::BinOf(other.id.clone()), path));
        }
        if let Some(tool) = tool.map(|tool| &self.plan.tools[tool]) {
            values.set(Placeholder::Tool, &tool.id);
            tool.path.iter().for_each(|path| values.set(Placeholder::Bin, path));
        }
        if let Some(target) = target.map(|target| &self.plan.targets[target]) {
            values.set_list(Placeholder::Target, target.paths.clone());
            values.set(Placeholder::TargetId, &target.id);
        }
        let open = self.usable_targets().filter(|target| tool.is_none_or(|tool| self.is_open_to(tool, *target)));
        values
            .set_list(Placeholder::Targets, open.flat_map(|target| self.plan.targets[target].paths.clone()).collect());
        values
    }

    pub fn cell_values(&self, cell: CellId) -> Bindings {
        let mut values = self.values(Some(self.plan.cells[cell].tool), Some(self.plan.group_of(cell).target));
        values.set(Placeholder::Worker, 1);
        for (name, value) in &self.plan.cells[cell].params {
            values.set(Placeholder::Param(name.clone()), value_text(value));
        }
        values
    }

    pub fn path(&self, template: &Template, values: &Bindings) -> Option<PathBuf> {
        Some(paths::resolve(&template.fill_whole(values)?, &self.folder))
    }

    /// Where and with which variables a command outside the runs is executed.
    fn surroundings(&self, settings: &RunSettings, values: &Bindings) -> Surroundings {
        let variable = |(name, value): (&String, &Template)| Some((name.clone(), value.fill_whole(values)?));
        Surroundings {
            cwd: text_of(&self.folder),
            env: settings.env.iter().filter_map(variable).collect(),
            unset_env: settings.unset_env.clone().unwrap_or_default(),
        }
    }

    /// A command outside the runs. `cwd` does not apply to it, as it may be what makes that folder.
    pub fn command(&self, template: &CommandTemplate, settings: &RunSettings, values: &Bindings) -> Command {
        template.fill(values, &self.surroundings(settings, values))
    }

    /// A timed command, or a hook around one.
    pub fn run_command(&self, template: &CommandTemplate, settings: &RunSettings, values: &Bindings) -> Command {
        let mut surroundings = self.surroundings(settings, values);
        if let Some(folder) = settings.cwd.as_ref().and_then(|cwd| self.path(cwd, values)) {
            surroundings.cwd = text_of(folder);
        }
        template.fill(values, &surroundings)
    }

    /// A command that belongs to a tool: a probe, a build or its service.
    pub fn tool_command(&self, step: &Step, tool: ToolId, target: Option<TargetId>) -> Command {
        let settings = self.suite.settings.clone().under(&self.suite.tools[tool].settings);
        let mut values = self.values(Some(tool), target);
        narrow(&mut values, &step.command, &settings, |name| matches!(name, Placeholder::Bin | Placeholder::Tool));
        self.command(&step.command, &settings, &values)
    }

    /// A command that probes or makes a target.
    pub fn target_command(&self, step: &Step, target: TargetId) -> Command {
        self.command(&step.command, &self.suite.settings, &self.values(None, Some(target)))
    }

    fn is_cold(&self, cell: CellId) -> bool {
        self.source(&self.suite, cell).case.cold_rounds.is_some() && is_cold(&self.plan.cells[cell].params)
    }

    /// The hooks that precede each run of a cell, in order, with their roles.
    pub fn steps_before<'a>(&self, suite: &'a Suite, cell: CellId) -> Vec<(&'static str, &'a Step)> {
        let run = self.source(suite, cell).run;
        let hooks = [
            ("purge", run.settings.purge.as_ref().filter(|_| self.drop_os_cache)),
            ("reset", run.settings.reset.as_ref().filter(|_| self.is_cold(cell))),
            ("before", run.settings.before.as_ref()),
        ];
        let steps =
            hooks.into_iter().flat_map(|(role, steps)| steps.into_iter().flatten().map(move |step| (role, step)));
        steps.filter(|(_, step)| step.is_for(&run.tool)).collect()
    }

    pub fn timed_template<'a>(&self, run: &'a Run, cell: CellId) -> &'a CommandTemplate {
        run.combined.as_ref().filter(|_| self.plan.target_of(cell).combined).unwrap_or(&run.command)
    }

    /// How many copies of the cell's command run at once.
    pub fn workers(&self, cell: CellId) -> u32 {
        self.source(&self.suite, cell).case.workers.unwrap_or(1)
    }

    /// Each step once for every distinct value that it names: once in all, or for each target, tool or parameter.
    pub fn shared_steps(&self, steps: &[Step], settings: &RunSettings, cells: &[CellId]) -> Vec<SharedStep> {
        let mut shared = Vec::new();
        for step in steps {
            let mut served: IndexMap<Command, Vec<CellId>> = IndexMap::new();
            for cell in cells.iter().copied().filter(|cell| step.is_for(&self.plan.tool_of(*cell).id)) {
                for command in self.shared_commands(step, settings, cell) {
                    served.entry(command).or_default().push(cell);
                }
            }
            let timeout = timeout_of(step);
            shared.extend(served.into_iter().map(|(command, cells)| SharedStep { command, timeout, cells }));
        }
        shared
    }

    pub(super) fn shared_commands(&self, step: &Step, settings: &RunSettings, cell: CellId) -> Vec<Command> {
        let names = |placeholder| step.command.uses(&placeholder);
        let tool = Some(self.plan.cells[cell].tool).filter(|_| names(Placeholder::Bin) || names(Placeholder::Tool));
        let workers = if names(Placeholder::Worker) { self.workers(cell) } else { 1 };
        let mut commands = Vec::new();
        for target in self.members_of(self.plan.group_of(cell).target) {
            let mut values = self.values(tool, Some(target));
            for (name, value) in &self.plan.cells[cell].params {
                values.set(Placeholder::Param(name.clone()), value_text(value));
            }
            for worker in 1..=workers {
                values.set(Placeholder::Worker, worker);
                narrow(&mut values, &step.command, settings, |_| false);
                commands.push(self.command(&step.command, settings, &values));
            }
        }
        commands
    }
}

/// Drops the values that differ from cell to cell and that the command does not name, so that like commands are equal.
fn narrow(values: &mut Bindings, command: &CommandTemplate, settings: &RunSettings, keep: fn(&Placeholder) -> bool) {
    use Placeholder as P;
    values.retain(|name| {
        !matches!(name, P::Bin | P::Tool | P::Target | P::TargetId | P::Targets | P::Param(_) | P::Worker)
            || keep(name)
            || command.uses(name)
            || settings.env.values().any(|value| value.uses(name))
    });
}
