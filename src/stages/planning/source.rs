//! The part of the suite that one cell came from, and the commands that it gives.

use std::iter::once;
use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;

use super::resolver::{Resolver, narrow};
use crate::meters;
use crate::model::{
    Bindings, COLD, COLD_OR_WARM, Case, CellId, Check, Command, CommandTemplate, Harness, Metric,
    Placeholder, Role, Run, RunSettings, Service, Step, Stream, TargetId, Template, ToolId, Values,
    text_of, value_text,
};

/// A cell of the plan, beside the case and the run of the suite that it came from.
#[derive(Clone, Copy)]
pub struct CellSource<'a> {
    pub resolver: &'a Resolver,
    pub cell: CellId,
    pub tool: ToolId,
    pub target: TargetId,
    pub params: &'a Values,
    pub case: &'a Case,
    pub run: &'a Run,
    /// The settings of its run.
    pub settings: &'a RunSettings,
}

/// One execution of a step, and the cells that it serves.
pub struct SharedStep {
    pub command: Command,
    pub timeout: Duration,
    pub cells: Vec<CellId>,
}

/// Each step once for every distinct value that it names: once in all, or for each target, tool or
/// parameter.
pub fn shared_steps(
    resolver: &Resolver,
    steps: &[Step],
    settings: &RunSettings,
    cells: &[CellId],
) -> Vec<SharedStep> {
    let mut shared = Vec::new();
    for step in steps {
        let mut served: IndexMap<Command, Vec<CellId>> = IndexMap::new();
        for cell in cells.iter().copied() {
            let source = CellSource::of(resolver, cell);
            if !step.is_for(&source.run.tool) {
                continue;
            }
            for command in source.shared_commands(step, settings) {
                served.entry(command).or_default().push(cell);
            }
        }

        for (command, cells) in served {
            shared.push(SharedStep {
                command,
                timeout: step.time_limit(),
                cells,
            });
        }
    }
    shared
}

/// Whether these parameters are those of the cold side of a case with `cold_rounds`.
pub(super) fn is_cold(case: &Case, params: &Values) -> bool {
    case.cold_rounds.is_some() && params.get(COLD_OR_WARM).is_some_and(|value| value == COLD)
}

impl<'a> CellSource<'a> {
    pub fn of(resolver: &'a Resolver, cell: CellId) -> Self {
        let planned = &resolver.plan.cells[cell];
        let group = resolver.plan.group_of(cell);
        let place = resolver.cell_sources[cell];
        let case = &resolver.suite.stages[group.stage].cases[place.case];
        let run = &case.runs[place.run];

        Self {
            resolver,
            cell,
            tool: planned.tool,
            target: group.target,
            params: &planned.params,
            case,
            run,
            settings: &run.settings,
        }
    }

    fn values_for(self, tool: Option<ToolId>, target: TargetId) -> Bindings {
        let mut values = self.resolver.values(tool, Some(target));
        values.set(Placeholder::Worker, 1);
        if self.case.harness.is_some() {
            values.set(Placeholder::Results, text_of(self.resolver.results_file()));
        }
        for (name, value) in self.params {
            values.set_param(name, value_text(value), &self.resolver.variables);
        }
        values
    }

    /// The values of the cell's placeholders, for its first worker and before its first round.
    pub fn values(self) -> Bindings {
        self.values_for(Some(self.tool), self.target)
    }

    /// The timed command, or a hook around it.
    pub fn command(self, template: &CommandTemplate, values: &Bindings) -> Command {
        Command::with_veil(values, |values| {
            let mut surroundings = self.resolver.surroundings(self.settings, values);
            if let Some(folder) = self.file(&self.settings.cwd, values) {
                surroundings.cwd = text_of(folder);
            }
            let command = template.fill(values, &surroundings);
            self.resolver.with_own_code(command, self.settings, values)
        })
    }

    /// The timed command as the suite has it for the cell's target.
    pub fn timed_template(self) -> &'a CommandTemplate {
        match &self.run.combined {
            Some(combined) if self.resolver.plan.targets[self.target].combined => combined,
            _ => &self.run.command,
        }
    }

    /// The timed command of the first worker.
    pub fn command_in_round(self, round: u32) -> Command {
        let values = self.values().with(Placeholder::Round, round);
        self.command(self.timed_template(), &values)
    }

    /// How many copies of the timed command run at once.
    pub fn workers(self) -> u32 {
        self.case.workers.unwrap_or(1)
    }

    /// An untimed step runs once, or for each worker if it names one.
    fn copies_of(self, step: &Step) -> u32 {
        if step.command.uses(&Placeholder::Worker) {
            self.workers()
        } else {
            1
        }
    }

    /// The command of each of this many workers.
    pub fn for_workers(
        self,
        workers: u32,
        template: &CommandTemplate,
        values: &Bindings,
    ) -> Vec<Command> {
        (1..=workers)
            .map(|worker| self.command(template, &values.with(Placeholder::Worker, worker)))
            .collect()
    }

    /// The commands of a step that comes with each run.
    pub fn step_commands(self, step: &Step, values: &Bindings) -> Vec<Command> {
        self.for_workers(self.copies_of(step), &step.command, values)
    }

    /// The commands of a step of the stage or the case. They have only the values that the step
    /// names, so that other cells get equal ones.
    pub(super) fn shared_commands(self, step: &Step, settings: &RunSettings) -> Vec<Command> {
        let tool = if self.is_of_own_tool(step) {
            Some(self.tool)
        } else {
            None
        };

        let mut commands = Vec::new();
        for target in self.resolver.members_of(self.target) {
            let mut values = self.values_for(tool, target);
            for worker in 1..=self.copies_of(step) {
                values.set(Placeholder::Worker, worker);
                narrow(&mut values, &step.command, settings, &[]);
                commands.push(self.resolver.command(&step.command, settings, &values));
            }
        }
        commands
    }

    /// Whether a step of the stage or the case names the cell's tool, or is to run in its copy.
    fn is_of_own_tool(self, step: &Step) -> bool {
        if !step.tools.is_empty() && self.resolver.copies.contains_key(&self.tool) {
            return true;
        }
        let of_tool = [
            Placeholder::Bin,
            Placeholder::Tool,
            Placeholder::Copy,
            Placeholder::Root,
        ];
        of_tool.iter().any(|name| step.command.uses(name))
    }

    pub fn service(self) -> Option<&'a Service> {
        self.resolver.suite.tools[self.tool].service.as_ref()
    }

    pub fn service_command(self, step: &Step) -> Command {
        self.resolver
            .tool_command(step, self.tool, Some(self.target))
    }

    /// Those of the case's own metrics that are read for this cell.
    pub fn metrics(self) -> impl Iterator<Item = &'a Metric> {
        let metrics = self.case.metrics.iter();
        metrics.filter(move |metric| metric.filter.admits(&self.run.tool, self.params))
    }

    /// Those of the case's checks that are made for this cell.
    pub fn checks(self) -> impl Iterator<Item = &'a Check> {
        let checks = self.case.checks.iter();
        checks.filter(move |check| check.filter.admits(&self.run.tool, self.params))
    }

    /// The streams that are scanned after every run.
    pub fn scanned_streams(self) -> impl Iterator<Item = Stream> {
        let of_metrics = self.metrics().filter_map(Metric::in_output);
        let of_checks = self.checks().filter_map(Check::in_output);
        let symptoms = self
            .settings
            .fail_when
            .iter()
            .chain(&self.settings.unsupported_when);
        let of_symptoms = symptoms.map(|symptom| &symptom.extractor);

        let extractors = of_metrics.chain(of_checks).chain(of_symptoms);
        let of_harness = self.case.harness.as_ref().map(Harness::stream);
        extractors.map(|extractor| extractor.from).chain(of_harness)
    }

    /// Whether anything is read from the stdout or the stderr of its runs.
    pub(super) fn reads_output(self) -> bool {
        self.scanned_streams().next().is_some()
            || self.settings.meters.contains_key(meters::PHASE_KEY)
    }

    /// The path that one of its settings names.
    pub fn file(self, setting: &Option<Template>, values: &Bindings) -> Option<PathBuf> {
        self.resolver.path(setting.as_ref()?, values)
    }

    /// Those of the steps that are for the cell's tool, each with this role.
    fn own_steps(
        self,
        role: Role,
        steps: &'a Option<Vec<Step>>,
    ) -> impl Iterator<Item = (Role, &'a Step)> {
        steps
            .iter()
            .flatten()
            .filter(move |step| step.is_for(&self.run.tool))
            .map(move |step| (role, step))
    }

    /// The hooks that come before each run, in order.
    pub fn steps_before(self) -> impl Iterator<Item = (Role, &'a Step)> {
        let settings = self.settings;
        let purge = if self.resolver.drop_os_cache {
            &settings.purge
        } else {
            &None
        };
        let reset = if is_cold(self.case, self.params) {
            &settings.reset
        } else {
            &None
        };

        self.own_steps(Role::Purge, purge)
            .chain(self.own_steps(Role::Reset, reset))
            .chain(self.own_steps(Role::Before, &settings.before))
    }

    /// The hooks that follow each run, in order.
    pub fn steps_after(self) -> impl Iterator<Item = (Role, &'a Step)> {
        self.own_steps(Role::After, &self.settings.after)
    }

    /// Every untimed step that comes with each run, in order.
    pub(super) fn steps_around(self) -> impl Iterator<Item = (Role, &'a Step)> {
        let of_metrics = self.metrics().filter_map(Metric::step);
        let of_checks = self.checks().filter_map(Check::step);

        self.steps_before()
            .chain(of_metrics.map(|step| (Role::Probe, step)))
            .chain(of_checks.map(|step| (Role::Check, step)))
            .chain(self.steps_after())
    }

    /// Whether anything that is run for the cell names this.
    pub fn uses(self, name: &Placeholder) -> bool {
        let tool = &self.resolver.suite.tools[self.tool];
        let stage = &self.resolver.suite.stages[self.resolver.plan.group_of(self.cell).stage];

        let of_stage = stage
            .requires
            .iter()
            .chain(&stage.setup)
            .chain(&stage.cleanup);
        let of_service = tool.service.iter().flat_map(Service::steps);
        let mut steps = of_stage
            .filter(|step| step.is_for(&tool.id))
            .chain(&tool.supports)
            .chain(of_service)
            .chain(self.case.steps(&tool.id));

        self.run.commands().any(|command| command.uses(name))
            || steps.any(|step| step.command.uses(name))
            || self
                .settings
                .templates()
                .any(|template| template.uses(name))
    }

    /// The cell's own tool, and those whose binaries its commands borrow.
    pub fn needed_tools(self) -> impl Iterator<Item = ToolId> {
        let suite = &self.resolver.suite;
        let borrowed = suite
            .borrowed_binaries
            .iter()
            .filter(move |id| self.uses(&Placeholder::BinOf((*id).clone())))
            .filter_map(|id| suite.tools.position(|tool| tool.id == *id));
        once(self.tool).chain(borrowed)
    }
}
