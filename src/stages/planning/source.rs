//! The part of the suite that one cell came from, and the commands that it gives.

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

#[derive(Clone, Copy)]
pub struct CellSource<'a> {
    pub resolver: &'a Resolver,
    pub cell: CellId,
    pub tool: ToolId,
    pub target: TargetId,
    pub params: &'a Values,
    pub case: &'a Case,
    pub run: &'a Run,
    pub settings: &'a RunSettings,
}

/// One execution of a step, and the cells that it serves.
pub struct SharedStep {
    pub command: Command,
    pub timeout: Duration,
    pub cells: Vec<CellId>,
}

/// Each step once for every distinct value that it names: once in all, or for each target, tool or parameter.
pub fn shared_steps(
    resolver: &Resolver,
    steps: &[Step],
    settings: &RunSettings,
    cells: &[CellId],
) -> Vec<SharedStep> {
    let mut shared = Vec::new();
    for step in steps {
        let mut served: IndexMap<Command, Vec<CellId>> = IndexMap::new();
        for cell in cells
            .iter()
            .copied()
            .filter(|cell| step.is_for(&CellSource::of(resolver, *cell).run.tool))
        {
            for command in CellSource::of(resolver, cell).shared_commands(step, settings) {
                served.entry(command).or_default().push(cell);
            }
        }
        let timeout = step.time_limit();
        shared.extend(served.into_iter().map(|(command, cells)| SharedStep {
            command,
            timeout,
            cells,
        }));
    }
    shared
}

impl<'a> CellSource<'a> {
    pub fn of(resolver: &'a Resolver, cell: CellId) -> Self {
        let planned = &resolver.plan.cells[cell];
        let group = resolver.plan.group_of(cell);
        let (case, run) = resolver.cell_sources[cell];
        let case = &resolver.suite.stages[group.stage].cases[case];
        let run = &case.runs[run];
        let settings = &run.settings;
        Self {
            resolver,
            cell,
            tool: planned.tool,
            target: group.target,
            params: &planned.params,
            case,
            run,
            settings,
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

    pub fn values(self) -> Bindings {
        self.values_for(Some(self.tool), self.target)
    }

    /// The timed command, or a hook around it.
    pub fn command(self, template: &CommandTemplate, values: &Bindings) -> Command {
        Command::with_veil(values, |values| {
            let mut surroundings = self.resolver.surroundings(self.settings, values);
            if let Some(folder) = self
                .settings
                .cwd
                .as_ref()
                .and_then(|cwd| self.resolver.path(cwd, values))
            {
                surroundings.cwd = text_of(folder);
            }
            template.fill(values, &surroundings)
        })
    }

    pub fn timed_template(self) -> &'a CommandTemplate {
        let is_combined = self.resolver.plan.targets[self.target].combined;
        self.run
            .combined
            .as_ref()
            .filter(|_| is_combined)
            .unwrap_or(&self.run.command)
    }

    /// The timed command of the first worker.
    pub fn command_in_round(self, round: u32) -> Command {
        self.command(
            self.timed_template(),
            &self.values().with(Placeholder::Round, round),
        )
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

    pub fn step_commands(self, step: &Step, values: &Bindings) -> Vec<Command> {
        self.for_workers(self.copies_of(step), &step.command, values)
    }

    pub(super) fn shared_commands(self, step: &Step, settings: &RunSettings) -> Vec<Command> {
        let own_values = [
            Placeholder::Bin,
            Placeholder::Tool,
            Placeholder::Copy,
            Placeholder::Root,
        ];
        let is_for_copy = !step.tools.is_empty() && self.resolver.copies.contains_key(&self.tool);
        let names_tool = is_for_copy || own_values.iter().any(|name| step.command.uses(name));
        let mut commands = Vec::new();
        for target in self.resolver.members_of(self.target) {
            let mut values = self.values_for(names_tool.then_some(self.tool), target);
            for worker in 1..=self.copies_of(step) {
                values.set(Placeholder::Worker, worker);
                narrow(&mut values, &step.command, settings, |_| false);
                commands.push(self.resolver.command(&step.command, settings, &values));
            }
        }
        commands
    }

    pub fn service(self) -> Option<&'a Service> {
        self.resolver.suite.tools[self.tool].service.as_ref()
    }

    pub fn service_command(self, step: &Step) -> Command {
        self.resolver
            .tool_command(step, self.tool, Some(self.target))
    }

    pub fn metrics(self) -> impl Iterator<Item = &'a Metric> {
        self.case
            .metrics
            .iter()
            .filter(move |metric| metric.filter.admits(&self.run.tool, self.params))
    }

    pub fn checks(self) -> impl Iterator<Item = &'a Check> {
        self.case
            .checks
            .iter()
            .filter(move |check| check.filter.admits(&self.run.tool, self.params))
    }

    /// The streams that are searched after every run.
    pub fn searched_streams(self) -> impl Iterator<Item = Stream> {
        let symptoms = self
            .settings
            .fail_when
            .iter()
            .chain(&self.settings.unsupported_when);
        let of_run = self
            .metrics()
            .filter_map(Metric::in_output)
            .chain(self.checks().filter_map(Check::in_output));
        let streams = of_run
            .chain(symptoms.map(|symptom| &symptom.extractor))
            .map(|extractor| extractor.from);
        streams.chain(self.case.harness.iter().map(Harness::stream))
    }

    pub(super) fn reads_output(self) -> bool {
        self.searched_streams().next().is_some()
            || self.settings.meters.contains_key(meters::PHASE_KEY)
    }

    /// The file that one of its settings names.
    pub fn file(self, setting: &Option<Template>, values: &Bindings) -> Option<PathBuf> {
        self.resolver.path(setting.as_ref()?, values)
    }

    fn own(
        self,
        role: Role,
        steps: Option<&'a Vec<Step>>,
    ) -> impl Iterator<Item = (Role, &'a Step)> {
        steps
            .into_iter()
            .flatten()
            .filter(move |step| step.is_for(&self.run.tool))
            .map(move |step| (role, step))
    }

    pub fn steps_before(self) -> impl Iterator<Item = (Role, &'a Step)> {
        let is_cold = self.case.cold_rounds.is_some()
            && self.params.get(COLD_OR_WARM).is_some_and(|it| it == COLD);
        let purge = self.own(
            Role::Purge,
            self.settings
                .purge
                .as_ref()
                .filter(|_| self.resolver.drop_os_cache),
        );
        let reset = self.own(
            Role::Reset,
            self.settings.reset.as_ref().filter(|_| is_cold),
        );
        purge
            .chain(reset)
            .chain(self.own(Role::Before, self.settings.before.as_ref()))
    }

    pub fn steps_after(self) -> impl Iterator<Item = (Role, &'a Step)> {
        self.own(Role::After, self.settings.after.as_ref())
    }

    /// Every untimed step that comes with each run, in order.
    pub(super) fn steps_around(self) -> impl Iterator<Item = (Role, &'a Step)> {
        let probes = self
            .metrics()
            .filter_map(Metric::step)
            .map(|step| (Role::Probe, step));
        let checks = self
            .checks()
            .filter_map(Check::step)
            .map(|step| (Role::Check, step));
        self.steps_before()
            .chain(probes)
            .chain(checks)
            .chain(self.steps_after())
    }

    /// Whether anything that is run for the cell names this.
    pub(super) fn uses(self, name: &Placeholder) -> bool {
        let tool = &self.resolver.suite.tools[self.tool];
        let stage = &self.resolver.suite.stages[self.resolver.plan.group_of(self.cell).stage];
        let of_stage = stage
            .requires
            .iter()
            .chain(&stage.setup)
            .chain(&stage.cleanup);
        let of_tool = tool
            .supports
            .iter()
            .chain(tool.service.iter().flat_map(Service::steps));
        let steps = of_stage
            .filter(|step| step.is_for(&tool.id))
            .chain(of_tool)
            .chain(self.case.steps(&tool.id));
        self.run
            .commands()
            .chain(steps.map(|step| &step.command))
            .any(|command| command.uses(name))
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
            .filter(move |id| self.uses(&Placeholder::BinOf((*id).clone())));
        [self.tool]
            .into_iter()
            .chain(borrowed.filter_map(|id| suite.tools.position(|tool| tool.id == *id)))
    }
}
