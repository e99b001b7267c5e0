//! Writes into the plan what the gate cards show: each command, what a stage touches, and how long it may take.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};

use super::resolver::Resolver;
use super::resources::{self, PlacedResource};
use super::source::{CellSource, shared_steps};
use super::{conditions, identity};
use crate::host::Subject;
use crate::meters::profiler;
use crate::model::{
    Bindings, Cell, CellId, Command, Gauge, Hook, Placeholder, Plan, Role, Stage, StageId, Touch,
    sha256_of,
};

/// What a cell's pace is remembered by, from one bundle to the next.
pub fn pace_key(plan: &Plan, cell: CellId) -> String {
    let planned = &plan.cells[cell];
    let paths = plan
        .target_of(cell)
        .paths
        .join("\n")
        .replace(&plan.workspace, "");
    let key = serde_json::json!([
        plan.suite.name,
        plan.cell_name(cell),
        planned.template,
        planned.method,
        paths,
        plan.vars
    ]);
    let measures = plan.design_of(cell).measures.iter();
    let kinds: String = measures.map(|measure| measure.word_in_pace_key()).collect();
    sha256_of(key.to_string() + &kinds)[..16].to_owned()
}

/// The cells for which each command runs in each role.
#[derive(Default)]
struct Hooks(IndexMap<(Role, String), Vec<CellId>>);

impl Hooks {
    fn add(&mut self, role: Role, command: &Command, cells: &[CellId]) {
        self.0
            .entry((role, command.display()))
            .or_default()
            .extend(cells);
    }
}

/// `paces` are the seconds for one run, from earlier bundles.
pub fn describe(resolver: &mut Resolver, paces: &BTreeMap<String, f64>) {
    for cell in resolver.plan.cells.keys() {
        resolver.plan_mut().cells[cell] = described(CellSource::of(resolver, cell));
    }
    let suite = resolver.suite.clone();
    for (id, stage) in suite.stages.iter_enumerated() {
        let plan = &resolver.plan;
        let cells = plan
            .groups_in(id)
            .flat_map(|group| plan.groups[group].cells.iter().copied());
        let cells =
            Vec::from_iter(cells.filter(|cell| !plan.cells[*cell].availability.is_unsupported()));
        estimate(resolver, id, &cells, paces);
        resolver.plan_mut().stages[id].hooks = hooks(resolver, stage, &cells);
        resolver.plan_mut().stages[id].touches = touches(resolver, stage, &cells);
    }
}

fn described(source: CellSource) -> Cell {
    let purges = source
        .settings
        .purge
        .iter()
        .flatten()
        .any(|step| step.is_for(&source.run.tool));
    Cell {
        command: source
            .command(source.timed_template(), &shown_values(source))
            .display(),
        template: source.timed_template().source(),
        method: identity::method(source),
        conditions: conditions::of(source),
        has_service: source.service().is_some(),
        purged: purges.then_some(source.resolver.drop_os_cache),
        ..source.resolver.plan.cells[source.cell].clone()
    }
}

/// The builds and downloads that follow the approval of the plan.
pub fn preparation(resolver: &Resolver) -> Vec<String> {
    let mut lines = Vec::new();
    let tools = resolver.suite.tools.iter_enumerated();
    for (id, tool) in tools.filter(|(id, _)| resolver.plan.tools[*id].availability.is_pending()) {
        let download = tool.download.iter().filter(|_| !tool.is_made());
        let revision = resolver.plan.tools[id].revision.iter();
        lines.extend(revision.map(|revision| {
            format!(
                "copy {}: {} {}",
                tool.id,
                revision.version(),
                revision.subject
            )
        }));
        lines.extend(download.map(|download| format!("download {}: {}", tool.id, download.url)));
        let builds = tool
            .build
            .iter()
            .map(|step| resolver.tool_command(step, id, None));
        lines.extend(builds.map(|command| format!("build {}: {}", tool.id, command.display())));
    }
    lines
}

/// What changes from run to run is shown by its name.
fn shown_values(source: CellSource) -> Bindings {
    let mut values = source.values();
    values.retain(|name| {
        *name != Placeholder::Round && !(source.workers() > 1 && *name == Placeholder::Worker)
    });
    values
}

fn estimate(
    resolver: &mut Resolver,
    stage: StageId,
    cells: &[CellId],
    paces: &BTreeMap<String, f64>,
) {
    let groups = cells.iter().map(|cell| resolver.plan.group_of(*cell));
    let runs: f64 = groups
        .map(|group| f64::from(group.design.rounds.wanted) + f64::from(group.warmup))
        .sum();
    let share = resolver.suite.stages[stage]
        .estimate
        .map(|whole| whole.as_secs_f64() / runs);
    for cell in cells.iter().copied() {
        let declared = CellSource::of(resolver, cell)
            .case
            .estimate
            .map(|estimate| estimate.as_secs_f64());
        let runs_a_round = resolver.plan.design_of(cell).runs_in_a_round() as f64;
        let expected = declared.or(share).map(|seconds| seconds * runs_a_round);
        let remembered = paces.get(&pace_key(&resolver.plan, cell)).copied();
        resolver.plan_mut().cells[cell].estimate = remembered.or(expected);
    }
}

fn placed_for(resolver: &Resolver, stage: &Stage, cells: &[CellId]) -> Vec<PlacedResource> {
    let targets = Vec::from_iter(resolver.targets_of(cells).into_keys());
    let declared = targets
        .iter()
        .filter_map(|target| resolver.declared_target(*target));
    let ids = IndexSet::<_>::from_iter(
        declared
            .flat_map(|target| &target.touches)
            .chain(&stage.touches)
            .cloned(),
    );
    resources::place(resolver, &Vec::from_iter(ids), &targets)
}

fn touches(resolver: &Resolver, stage: &Stage, cells: &[CellId]) -> Vec<Touch> {
    let when = if stage.isolated {
        "after the stage"
    } else {
        "at teardown"
    };
    let name = |placed: PlacedResource| match (placed.description, placed.subject) {
        (Some(description), Subject::Path(path)) if placed.target.is_none() => {
            format!("{description} ({})", path.display())
        }
        (Some(description), _) => description,
        (None, Subject::Path(path)) => path
            .strip_prefix(&resolver.folder)
            .unwrap_or(&path)
            .display()
            .to_string(),
        (None, Subject::State(_)) => placed.name,
    };
    let saved = IndexSet::<_>::from_iter(placed_for(resolver, stage, cells).into_iter().map(name))
        .into_iter();
    let lost = stage.cannot_restore.iter().map(|what| Touch {
        what: what.clone(),
        fate: "cannot be put back".into(),
    });
    let sources = cells.iter().map(|cell| CellSource::of(resolver, *cell));
    let sinks = sources.filter_map(|source| {
        let values = shown_values(source);
        Some(
            source
                .settings
                .sink_file
                .as_ref()?
                .fill(&values.with_variables_veiled().unwrap_or(values)),
        )
    });
    let written = IndexSet::<_>::from_iter(
        sinks.chain(resolver.suite.exports.iter().map(|(_, path)| path.clone())),
    );
    let written = written.into_iter().map(|what| Touch {
        what,
        fate: "overwritten with results".into(),
    });
    let saved = saved.map(|what| Touch {
        what,
        fate: format!("saved first; any edit is undone {when}"),
    });
    saved.chain(lost).chain(written).collect()
}

fn hooks(resolver: &Resolver, stage: &Stage, cells: &[CellId]) -> Vec<Hook> {
    let mut hooks = Hooks::default();
    for (target, cells) in resolver.targets_of(cells) {
        for step in resolver
            .declared_target(target)
            .iter()
            .flat_map(|declared| &declared.setup)
        {
            hooks.add(Role::Setup, &resolver.target_command(step, target), &cells);
        }
    }
    for step in shared_steps(resolver, &stage.setup, &stage.settings, cells) {
        hooks.add(Role::Setup, &step.command, &step.cells);
    }
    cells
        .iter()
        .for_each(|cell| add_cell_hooks(CellSource::of(resolver, *cell), &mut hooks));
    for step in shared_steps(resolver, &stage.cleanup, &stage.settings, cells) {
        hooks.add(Role::Cleanup, &step.command, &step.cells);
    }
    for restore in placed_for(resolver, stage, cells)
        .iter()
        .filter_map(|it| it.restore_command(resolver, "<state>"))
    {
        hooks.add(Role::Restore, &restore.command, &[]);
    }
    hooks
        .0
        .into_iter()
        .map(|((role, command), cells)| Hook {
            role,
            command,
            cells,
        })
        .collect()
}

fn add_cell_hooks(source: CellSource, hooks: &mut Hooks) {
    let CellSource {
        resolver,
        case,
        cell,
        ..
    } = source;
    if let Some(service) = source.service() {
        let start = service
            .setup
            .iter()
            .chain([&service.start])
            .map(|step| (Role::Start, step));
        let ready = service.ready.iter().map(|step| (Role::Ready, step));
        for (role, step) in start
            .chain(ready)
            .chain(service.stop.iter().map(|step| (Role::Stop, step)))
        {
            hooks.add(role, &source.service_command(step), &[cell]);
        }
    }
    for (role, steps) in [(Role::Setup, &case.setup), (Role::Cleanup, &case.cleanup)] {
        for step in shared_steps(resolver, steps, &case.settings, &[cell]) {
            hooks.add(role, &step.command, &[cell]);
        }
    }
    for (role, step) in source.steps_around() {
        hooks.add(
            role,
            &source.command(&step.command, &shown_values(source)),
            &[cell],
        );
    }
    let timed = || source.command(source.timed_template(), &shown_values(source));
    if case.gauges().into_iter().any(Gauge::is_sampled) {
        hooks.add(Role::Memory, &timed(), &[cell]);
    }
    if case.why {
        hooks.add(Role::Functions, &profiler::shown(timed()), &[cell]);
    }
}
