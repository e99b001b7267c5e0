//! Decides for each cell whether this host can run it, and if not, why.

use std::time::Duration;

use anyhow::anyhow;

use super::Blueprint;
use crate::model::command::{Command, CommandTemplate};
use crate::model::plan::{Availability, CellId, StageId, TargetId, ToolId};
use crate::model::state::RunState;
use crate::model::suite::{Step, Suite};
use crate::model::template::Placeholder;
use crate::runners::launcher::Launcher;
use crate::stages::error::{StageError, StageResult, timeout_of};

impl Availability {
    /// The worse of the two, or the first if they are alike.
    fn and(self, other: Self) -> Self {
        if self == Self::Ready || (self.is_pending() && other.is_unsupported()) { other } else { self }
    }
}

impl Blueprint {
    /// Runs a probe, or repeats what it said before.
    pub(super) fn ask(
        &mut self,
        command: Command,
        timeout: Duration,
        launcher: &mut Launcher,
    ) -> StageResult<Availability> {
        if let Some(answer) = self.answers.get(&command) {
            return Ok(answer.clone());
        }
        let outcome = launcher.run_step(&command, timeout, true)?;
        let answer = match (outcome.failed_end(), outcome.last_words(3).replace('\n', " ")) {
            _ if outcome.was_cancelled() => return Err(StageError::Interrupted),
            (None, _) => Availability::Ready,
            (Some(end), said) if said.is_empty() => {
                Availability::Unsupported(format!("`{}` failed: {}", command.display(), end.describe(timeout)))
            }
            (_, said) => Availability::Unsupported(said),
        };
        self.answers.insert(command, answer.clone());
        Ok(answer)
    }

    pub(super) fn check_requirements(&mut self, launcher: &mut Launcher) -> StageResult {
        let suite = self.suite.clone();
        for step in &suite.requires {
            let command = self.command(&step.command, &suite.settings, &self.values(None, None));
            if let Availability::Unsupported(why) = self.ask(command, timeout_of(step), launcher)? {
                return Err(anyhow!("the suite `{}` cannot run here: {why}", suite.about.name).into());
            }
        }
        Ok(())
    }

    pub(super) fn negotiate(&mut self, launcher: &mut Launcher) -> StageResult {
        // Budgets and `{{targets}}` depend on every pair, so those are probed before any cell is judged.
        for cell in 0..self.plan.cells.len() {
            self.pair_availability(self.plan.cells[cell].tool, self.plan.group_of(cell).target, false, launcher)?;
        }
        self.count_records(launcher)?;
        for cell in 0..self.plan.cells.len() {
            self.plan.cells[cell].availability = self.cell_availability(cell, false, launcher)?;
        }
        Ok(())
    }

    /// Judges the pending cells again: those of a stage that has begun, or else all of them.
    pub fn settle(&mut self, stage: Option<StageId>, launcher: &mut Launcher) -> StageResult {
        for cell in 0..self.plan.cells.len() {
            let is_due = stage.is_none_or(|stage| self.plan.group_of(cell).stage == stage);
            if is_due && self.plan.cells[cell].availability.is_pending() {
                self.plan.cells[cell].availability = self.cell_availability(cell, stage.is_some(), launcher)?;
            }
        }
        self.describe();
        Ok(())
    }

    /// What an earlier session settled stands, so that its comparisons stay whole.
    pub(super) fn keep_answers(&mut self, earlier: &RunState, redo: bool) {
        for ((new, old), measured) in self.plan.cells.iter_mut().zip(&earlier.plan.cells).zip(&earlier.cells) {
            if !old.availability.is_pending() && (!redo || measured.rounds() > 0) {
                new.availability = old.availability.clone();
            }
        }
    }

    /// The cell's own tool, and those whose binaries its commands borrow.
    pub fn needed_tools(&self, cell: CellId) -> Vec<ToolId> {
        let is_needed = |tool: &ToolId| {
            let id = &self.plan.tools[*tool].id;
            *tool == self.plan.cells[cell].tool
                || (self.suite.borrowed_binaries.contains(id) && self.uses(cell, &Placeholder::BinOf(id.clone())))
        };
        (0..self.plan.tools.len()).filter(is_needed).collect()
    }

    fn commands_of<'a>(&'a self, suite: &'a Suite, cell: CellId) -> impl Iterator<Item = &'a CommandTemplate> {
        let (source, tool) = (self.source(suite, cell), &suite.tools[self.plan.cells[cell].tool]);
        let stage = &suite.stages[self.plan.group_of(cell).stage];
        let of_stage = stage.requires.iter().chain(&stage.setup).chain(&stage.cleanup);
        let of_tool = tool.supports.iter().chain(tool.service.iter().flat_map(|service| service.steps()));
        let steps = of_stage.filter(|step| step.is_for(&tool.id)).chain(of_tool).chain(source.case.steps(&tool.id));
        source.run.commands().chain(steps.map(|step| &step.command))
    }

    fn uses(&self, cell: CellId, name: &Placeholder) -> bool {
        self.commands_of(&self.suite, cell).any(|command| command.uses(name))
            || self.source(&self.suite, cell).run.settings.templates().any(|template| template.uses(name))
    }

    /// Why a value that the cell needs is missing.
    fn missing_value(&mut self, cell: CellId) -> Option<String> {
        let suite = self.suite.clone();
        let mut unset = suite.vars.iter().filter(|(_, var)| var.value.is_null());
        if let Some((name, var)) = unset.find(|(name, _)| self.uses(cell, &Placeholder::Var((*name).clone()))) {
            self.plan.groups[self.plan.cells[cell].group].lacks_var = true;
            let fix = if var.help.is_empty() { format!("Pass --set {name}=VALUE") } else { var.help.clone() };
            return Some(format!("{fix} (the var `{name}` has no value)"));
        }
        let is_missing = |name: &&String| {
            let placeholder = Placeholder::Env((*name).clone());
            self.common.get(&placeholder).is_none() && self.uses(cell, &placeholder)
        };
        suite.env_names.iter().find(is_missing).map(|name| format!("the variable {name} is not set. Set it."))
    }

    fn cell_availability(
        &mut self,
        cell: CellId,
        in_stage: bool,
        launcher: &mut Launcher,
    ) -> StageResult<Availability> {
        let (suite, tool, target) = (self.suite.clone(), self.plan.cells[cell].tool, self.plan.group_of(cell).target);
        let tools = self.needed_tools(cell).into_iter().map(|tool| self.plan.tools[tool].availability.clone());
        let mut found = tools.fold(Availability::Ready, Availability::and);
        if let Some(reason) = self.missing_value(cell).or_else(|| self.missing_program(cell)) {
            return Ok(Availability::Unsupported(reason));
        }
        if !found.is_unsupported() {
            found = found.and(self.pair_availability(tool, target, in_stage, launcher)?);
        }
        let stage = &suite.stages[self.plan.group_of(cell).stage];
        for step in stage.requires.iter().filter(|step| step.is_for(&suite.tools[tool].id)) {
            for command in self.shared_commands(step, &stage.settings, cell) {
                if !found.is_unsupported() {
                    found = found.and(self.probe(step, command, (tool, target), in_stage, launcher)?);
                }
            }
        }
        Ok(found.and(self.room_for(tool, target)))
    }

    /// Whether the target fits the tool's budget, and whether a combined one has enough members.
    fn room_for(&self, tool: ToolId, target: TargetId) -> Availability {
        let is_combined = self.plan.targets[target].combined;
        if self.lacks_sizes() && (is_combined || self.suite.tools[tool].budget.is_some()) {
            Availability::Pending("the size of each target is not known yet".to_owned())
        } else if is_combined && self.members_of(target).len() < 2 {
            Availability::Unsupported("fewer than two targets can be measured together".to_owned())
        } else {
            self.over_budget(tool, target).map_or(Availability::Ready, Availability::Unsupported)
        }
    }

    pub(super) fn pair_availability(
        &mut self,
        tool: ToolId,
        target: TargetId,
        in_stage: bool,
        launcher: &mut Launcher,
    ) -> StageResult<Availability> {
        let (suite, mut found) = (self.suite.clone(), self.plan.tools[tool].availability.clone());
        for member in self.members_of(target) {
            let problem = self.target_sources[member].problem.clone();
            let absent = self.missing_path(member).map(|path| format!("{path} does not exist yet"));
            let mut own =
                problem.map(Availability::Unsupported).or(absent.map(Availability::Pending)).unwrap_or_default();
            for step in &suite.tools[tool].supports {
                if !own.is_unsupported() && !found.is_unsupported() {
                    let command = self.tool_command(step, tool, Some(member));
                    own = own.and(self.probe(step, command, (tool, member), in_stage, launcher)?);
                }
            }
            if own.is_unsupported() {
                self.unsupported_pairs.insert((tool, member));
            }
            found = found.and(own);
        }
        Ok(found)
    }

    /// Runs a probe, unless it names something that is not there yet.
    fn probe(
        &mut self,
        step: &Step,
        command: Command,
        (tool, target): (ToolId, TargetId),
        in_stage: bool,
        launcher: &mut Launcher,
    ) -> StageResult<Availability> {
        let names = |placeholder| step.command.uses(&placeholder);
        let lacks_binary = self.plan.tools.iter().enumerate().any(|(other, planned)| {
            planned.availability != Availability::Ready
                && (names(Placeholder::BinOf(planned.id.clone())) || (other == tool && names(Placeholder::Bin)))
        });
        let lacks_target = names(Placeholder::Target) && self.missing_path(target).is_some();
        if lacks_binary || lacks_target || (names(Placeholder::Scratch) && !in_stage) {
            return Ok(Availability::Pending("it is probed once its stage has begun".to_owned()));
        }
        self.ask(command, timeout_of(step), launcher)
    }
}
