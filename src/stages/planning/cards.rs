//! Writes into the plan what the gate cards show: each command, what a stage touches, and how long it may take.

use indexmap::{IndexMap, IndexSet};

use super::{Blueprint, PlacedResource};
use crate::host::digest;
use crate::host::fingerprint::Subject;
use crate::model::command::Command;
use crate::model::plan::{CellId, Hook, Plan, StageId, TargetId, Touch};
use crate::model::suite::{CheckTest, MetricSource, Stage, Step};
use crate::model::template::{Bindings, Placeholder};

/// What a cell's pace is remembered by, from one bundle to the next.
pub fn pace_key(plan: &Plan, cell: CellId) -> String {
    let (planned, paths) = (&plan.cells[cell], plan.target_of(cell).paths.join("\n").replace(&plan.workspace, ""));
    let key =
        serde_json::json!([plan.suite.name, plan.cell_name(cell), planned.template, planned.method, paths, plan.vars]);
    digest::of_bytes(key.to_string())[..16].to_owned()
}

/// The cells for which each command runs in each role.
#[derive(Default)]
struct Hooks(IndexMap<(&'static str, String), Vec<CellId>>);

impl Hooks {
    fn add(&mut self, role: &'static str, command: &Command, cells: &[CellId]) {
        self.0.entry((role, command.display())).or_default().extend(cells);
    }
}

impl Blueprint {
    pub(super) fn describe(&mut self) {
        let suite = self.suite.clone();
        for cell in 0..self.plan.cells.len() {
            let run = self.source(&suite, cell).run;
            let template = self.timed_template(run, cell);
            let command = self.run_command(template, &run.settings, &self.shown_values(cell)).display();
            let method = self.method(cell);
            self.plan.cells[cell].conditions = self.conditions(cell);
            let purges = run.settings.purge.iter().flatten().any(|step| step.is_for(&run.tool));
            let planned = &mut self.plan.cells[cell];
            (planned.command, planned.template, planned.method) = (command, template.source(), method);
            planned.purged = purges.then_some(self.drop_os_cache);
        }
        for (id, stage) in suite.stages.iter().enumerate() {
            let groups = self.plan.groups.iter().filter(|group| group.stage == id);
            let cells = groups.flat_map(|group| group.cells.iter().copied());
            let cells = Vec::from_iter(cells.filter(|cell| !self.plan.cells[*cell].availability.is_unsupported()));
            self.estimate(id, &cells);
            (self.plan.stages[id].hooks, self.plan.stages[id].touches) =
                (self.hooks(stage, &cells), self.touches(stage, &cells));
        }
    }

    /// The builds and downloads that follow the approval of the plan.
    pub(super) fn preparation(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (id, tool) in
            self.suite.tools.iter().enumerate().filter(|(id, _)| self.plan.tools[*id].availability.is_pending())
        {
            let download = tool.download.iter().filter(|_| tool.build.is_empty());
            lines.extend(download.map(|download| format!("download {}: {}", tool.id, download.url)));
            lines.extend(
                tool.build
                    .iter()
                    .map(|step| format!("build {}: {}", tool.id, self.tool_command(step, id, None).display())),
            );
        }
        lines
    }

    /// What changes from run to run is shown by its name.
    fn shown_values(&self, cell: CellId) -> Bindings {
        let (mut values, is_batch) = (self.cell_values(cell), self.workers(cell) > 1);
        values.retain(|name| *name != Placeholder::Round && !(is_batch && *name == Placeholder::Worker));
        values
    }

    fn estimate(&mut self, stage: StageId, cells: &[CellId]) {
        let runs =
            |cell: &CellId| f64::from(self.plan.group_of(*cell).rounds) + f64::from(self.plan.group_of(*cell).warmup);
        let share =
            self.suite.stages[stage].estimate.map(|whole| whole.as_secs_f64() / cells.iter().map(runs).sum::<f64>());
        for cell in cells {
            let declared = self.source(&self.suite, *cell).case.estimate.map(|estimate| estimate.as_secs_f64());
            self.plan.cells[*cell].estimate =
                self.paces.get(&pace_key(&self.plan, *cell)).copied().or(declared).or(share);
        }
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

    fn placed_for(&self, stage: &Stage, cells: &[CellId]) -> Vec<PlacedResource> {
        let targets = Vec::from_iter(self.targets_of(cells).into_keys());
        let declared = targets.iter().filter_map(|target| self.declared_target(&self.suite, *target));
        let ids = IndexSet::<_>::from_iter(declared.flat_map(|target| &target.touches).chain(&stage.touches).cloned());
        self.place(&Vec::from_iter(ids), &targets)
    }

    fn touches(&self, stage: &Stage, cells: &[CellId]) -> Vec<Touch> {
        let when = if stage.isolated { "after the stage" } else { "at teardown" };
        let saved =
            self.placed_for(stage, cells).into_iter().map(|placed| match (placed.description, placed.subject) {
                (Some(description), Subject::Path(path)) if placed.target.is_none() => {
                    format!("{description} ({})", path.display())
                }
                (Some(description), _) => description,
                (None, Subject::Path(path)) => path.strip_prefix(&self.folder).unwrap_or(&path).display().to_string(),
                (None, Subject::State(_)) => placed.name,
            });
        let saved = IndexSet::<_>::from_iter(saved).into_iter();
        let lost =
            stage.cannot_restore.iter().map(|what| Touch { what: what.clone(), fate: "cannot be put back".to_owned() });
        saved.map(|what| Touch { what, fate: format!("saved first; any edit is undone {when}") }).chain(lost).collect()
    }

    fn hooks(&self, stage: &Stage, cells: &[CellId]) -> Vec<Hook> {
        let (suite, mut hooks) = (&self.suite, Hooks::default());
        for (target, cells) in self.targets_of(cells) {
            for step in self.declared_target(suite, target).iter().flat_map(|declared| &declared.setup) {
                hooks.add("setup", &self.target_command(step, target), &cells);
            }
        }
        for step in self.shared_steps(&stage.setup, &stage.settings, cells) {
            hooks.add("setup", &step.command, &step.cells);
        }
        for cell in cells {
            self.add_cell_hooks(*cell, &mut hooks);
        }
        for step in self.shared_steps(&stage.cleanup, &stage.settings, cells) {
            hooks.add("cleanup", &step.command, &step.cells);
        }
        for restore in self.placed_for(stage, cells).iter().filter_map(|placed| self.restore_command(placed, "<state>"))
        {
            hooks.add("restore", &restore.command, &[]);
        }
        hooks.0.into_iter().map(|((role, command), cells)| Hook { role: role.to_owned(), command, cells }).collect()
    }

    fn add_cell_hooks(&self, cell: CellId, hooks: &mut Hooks) {
        let (source, tool) = (self.source(&self.suite, cell), self.plan.cells[cell].tool);
        let (case, settings, id) = (source.case, &source.run.settings, &source.run.tool);
        if let Some(service) = &self.suite.tools[tool].service {
            let starting = service.setup.iter().chain([&service.start]).map(|step| ("start", step));
            let later =
                service.ready.iter().map(|step| ("ready", step)).chain(service.stop.iter().map(|step| ("stop", step)));
            for (role, step) in starting.chain(later) {
                hooks.add(role, &self.tool_command(step, tool, Some(self.plan.group_of(cell).target)), &[cell]);
            }
        }
        for (role, steps) in [("setup", &case.setup), ("cleanup", &case.cleanup)] {
            self.shared_steps(steps, &case.settings, &[cell])
                .iter()
                .for_each(|step| hooks.add(role, &step.command, &[cell]));
        }
        let params = &self.plan.cells[cell].params;
        let mut steps: Vec<(&'static str, &Step)> = self.steps_before(&self.suite, cell);
        steps.extend(case.metrics.iter().filter_map(|metric| match &metric.source {
            MetricSource::Command { step, .. } if metric.filter.admits(id, params) => Some(("probe", step)),
            _ => None,
        }));
        steps.extend(case.checks.iter().filter_map(|check| match &check.test {
            CheckTest::Command(step) if check.filter.admits(id, params) => Some(("check", step)),
            _ => None,
        }));
        steps.extend(settings.after.iter().flatten().filter(|step| step.is_for(id)).map(|step| ("after", step)));
        let values = self.shown_values(cell);
        for (role, step) in steps {
            hooks.add(role, &self.run_command(&step.command, settings, &values), &[cell]);
        }
    }
}
