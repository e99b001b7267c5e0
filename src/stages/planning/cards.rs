//! Writes into the plan what the gate cards show: each command, what a stage touches, and how long
//! it may take.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};

use super::build_cache::intended_cache;
use super::resolver::Resolver;
use super::resources::{self, PlacedResource};
use super::source::{CellSource, shared_steps};
use super::{conditions, method, same};
use crate::host::Subject;
use crate::meters::profiler::perf;
use crate::model::{
    Bindings, Cell, CellId, Command, Gauge, Hook, Measure, OkCodes, Placeholder, Plan, Role,
    Service, Stage, StageId, TargetId, Touch, sha256_of,
};

use crate::runners::HAS_TRACER;

/// How many digits of a hash a pace key has.
const PACE_KEY_DIGITS: usize = 16;

/// What a cell's pace is remembered by, from one bundle to the next.
pub fn pace_key(plan: &Plan, cell: CellId) -> String {
    let planned = &plan.cells[cell];
    let paths = plan.target_of(cell).paths.join("\n");
    let paths = paths.replace(&plan.workspace, "");
    let facts = serde_json::json!([
        plan.suite.name,
        plan.cell_name(cell),
        planned.template,
        planned.method,
        paths,
        plan.vars
    ]);

    let mut key = facts.to_string();
    for measure in &plan.design_of(cell).measures {
        key.push_str(measure.word_in_pace_key());
    }
    sha256_of(key)[..PACE_KEY_DIGITS].to_owned()
}

/// Describes every cell and every stage. `paces` are the seconds for one run, from earlier bundles.
pub fn describe(resolver: &mut Resolver, paces: &BTreeMap<String, f64>) {
    for cell in resolver.plan.cells.keys() {
        resolver.plan_mut().cells[cell] = described(CellSource::of(resolver, cell));
    }

    let suite = resolver.suite.clone();
    for (id, stage) in suite.stages.iter_enumerated() {
        let cells = possible_cells(&resolver.plan, id);
        estimate(resolver, id, &cells, paces);
        resolver.plan_mut().stages[id].hooks = hooks(resolver, stage, &cells);
        resolver.plan_mut().stages[id].touches = touches(resolver, stage, &cells);
    }
}

/// The builds and downloads that follow the approval of the plan.
pub fn preparation(resolver: &Resolver, is_fresh: bool) -> Vec<String> {
    let mut lines: Vec<String> = same::card_lines(resolver).collect();
    for (id, tool) in resolver.suite.tools.iter_enumerated() {
        let planned = &resolver.plan.tools[id];
        if !planned.availability.is_pending() {
            continue;
        }

        if let Some(revision) = &planned.revision {
            let version = revision.version();
            lines.push(format!("copy {}: {version} {}", tool.id, revision.subject));
        }
        if let Some(download) = &tool.download
            && !tool.is_made()
        {
            lines.push(format!("download {}: {}", tool.id, download.url));
        }
        for step in &tool.build {
            let command = resolver.tool_command(step, id, None);
            lines.push(format!("build {}: {}", tool.id, command.display()));
        }
    }
    if let Ok(cache) = intended_cache(resolver, is_fresh) {
        lines.push(format!("keep the builds in {}", cache.root().display()));
    }
    lines
}

/// The cells of a stage that are not known to be unsupported.
fn possible_cells(plan: &Plan, stage: StageId) -> Vec<CellId> {
    plan.groups_in(stage)
        .flat_map(|group| plan.groups[group].cells.iter().copied())
        .filter(|cell| !plan.cells[*cell].availability.is_unsupported())
        .collect()
}

fn described(source: CellSource) -> Cell {
    let mut purge_steps = source.settings.purge.iter().flatten();
    let has_purge = purge_steps.any(|step| step.is_for(&source.run.tool));

    let listed_codes = match &source.settings.ok_codes {
        Some(OkCodes::Only(codes)) => codes.iter().copied().collect(),
        Some(OkCodes::Any) | None => Default::default(),
    };

    Cell {
        listed_codes,
        command: shown_timed_command(source).display(),
        template: source.timed_template().source(),
        method: method::of(source),
        conditions: conditions::of(source),
        has_service: source.service().is_some(),
        accepts_any_code: source.settings.ok_codes == Some(OkCodes::Any),
        purged: has_purge.then_some(source.resolver.drop_os_cache),
        ..source.resolver.plan.cells[source.cell].clone()
    }
}

/// The cell's values, without those that change from run to run, which are shown by their names.
fn shown_values(source: CellSource) -> Bindings {
    let mut values = source.values();
    values.retain(|name| match name {
        Placeholder::Round => false,
        Placeholder::Worker => source.workers() <= 1,
        _ => true,
    });
    values
}

fn shown_timed_command(source: CellSource) -> Command {
    source.command(source.timed_template(), &shown_values(source))
}

/// Gives each cell the time that a round of it took before, or else the time that the suite
/// expects.
fn estimate(
    resolver: &mut Resolver,
    stage: StageId,
    cells: &[CellId],
    paces: &BTreeMap<String, f64>,
) {
    let runs_in_stage: f64 = cells
        .iter()
        .map(|cell| resolver.plan.group_of(*cell))
        .map(|group| f64::from(group.design.rounds.wanted) + f64::from(group.warmup))
        .sum();
    let of_stage = resolver.suite.stages[stage].estimate;
    let share_of_stage = of_stage.map(|whole| whole.as_secs_f64() / runs_in_stage);

    for cell in cells.iter().copied() {
        let of_case = CellSource::of(resolver, cell).case.estimate;
        let of_one_run = of_case.map(|time| time.as_secs_f64()).or(share_of_stage);
        let runs_in_a_round = resolver.plan.design_of(cell).runs_in_a_round() as f64;
        let expected = of_one_run.map(|seconds| seconds * runs_in_a_round);

        let remembered = paces.get(&pace_key(&resolver.plan, cell)).copied();
        resolver.plan_mut().cells[cell].estimate = remembered.or(expected);
    }
}

/// The resources of the cells' targets, and then those of the stage, each once.
fn touched_resources(resolver: &Resolver, stage: &Stage, cells: &[CellId]) -> Vec<PlacedResource> {
    let targets: Vec<TargetId> = resolver.targets_of(cells).into_keys().collect();

    let mut ids = IndexSet::new();
    for target in &targets {
        if let Some(declared) = resolver.declared_target(*target) {
            ids.extend(&declared.touches);
        }
    }
    ids.extend(&stage.touches);

    let ids: Vec<String> = ids.into_iter().cloned().collect();
    resources::place(resolver, &ids, &targets)
}

/// All that a stage changes on the host, with what becomes of each.
fn touches(resolver: &Resolver, stage: &Stage, cells: &[CellId]) -> Vec<Touch> {
    let mut touches = Vec::new();

    let when = if stage.isolated {
        "after the stage"
    } else {
        "at teardown"
    };
    let saved: IndexSet<String> = touched_resources(resolver, stage, cells)
        .into_iter()
        .map(|placed| shown_name(resolver, placed))
        .collect();
    for what in saved {
        let fate = format!("saved first; any edit is undone {when}");
        touches.push(Touch { what, fate });
    }

    for what in stage.cannot_restore.iter().cloned() {
        let fate = "cannot be put back".to_owned();
        touches.push(Touch { what, fate });
    }
    for what in written_files(resolver, cells) {
        let fate = "overwritten with results".to_owned();
        touches.push(Touch { what, fate });
    }
    touches
}

fn shown_name(resolver: &Resolver, placed: PlacedResource) -> String {
    match (placed.description, placed.subject) {
        (Some(description), Subject::Path(path)) if placed.target.is_none() => {
            format!("{description} ({})", path.display())
        }
        (Some(description), _) => description,
        (None, Subject::Path(path)) => {
            let shortest = path.strip_prefix(&resolver.folder).unwrap_or(&path);
            shortest.display().to_string()
        }
        (None, Subject::State(_)) => placed.name,
    }
}

/// The files that take the cells' stdout, and the suite's exports.
fn written_files(resolver: &Resolver, cells: &[CellId]) -> IndexSet<String> {
    let mut files = IndexSet::new();
    for cell in cells {
        let source = CellSource::of(resolver, *cell);
        if let Some(file) = &source.settings.sink_file {
            let values = shown_values(source);
            let veiled = values.with_variables_veiled().unwrap_or(values);
            files.insert(file.fill(&veiled));
        }
    }
    for (_, path) in &resolver.suite.exports {
        files.insert(path.clone());
    }
    files
}

/// The untimed commands of a stage, in the order in which they first run.
fn hooks(resolver: &Resolver, stage: &Stage, cells: &[CellId]) -> Vec<Hook> {
    let mut hooks = Hooks::default();

    for (target, cells) in resolver.targets_of(cells) {
        let Some(declared) = resolver.declared_target(target) else {
            continue;
        };
        for step in &declared.setup {
            hooks.add(Role::Setup, &resolver.target_command(step, target), &cells);
        }
    }
    for step in shared_steps(resolver, &stage.setup, &stage.settings, cells) {
        hooks.add(Role::Setup, &step.command, &step.cells);
    }

    for cell in cells {
        hooks.add_for_cell(CellSource::of(resolver, *cell));
    }

    for step in shared_steps(resolver, &stage.cleanup, &stage.settings, cells) {
        hooks.add(Role::Cleanup, &step.command, &step.cells);
    }
    for placed in touched_resources(resolver, stage, cells) {
        if let Some(restore) = placed.restore_command(resolver, "<state>") {
            hooks.add(Role::Restore, &restore.command, &[]);
        }
    }
    hooks.into_list()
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

    fn add_for_cell(&mut self, source: CellSource) {
        let CellSource { resolver, case, .. } = source;
        let cells = &[source.cell];

        if let Some(service) = source.service() {
            self.add_for_service(source, service);
        }
        for (role, steps) in [(Role::Setup, &case.setup), (Role::Cleanup, &case.cleanup)] {
            for step in shared_steps(resolver, steps, &case.settings, cells) {
                self.add(role, &step.command, cells);
            }
        }
        for (role, step) in source.steps_around() {
            self.add(
                role,
                &source.command(&step.command, &shown_values(source)),
                cells,
            );
        }

        if case.gauges().into_iter().any(Gauge::is_sampled) {
            self.add(Role::Memory, &shown_timed_command(source), cells);
        }
        let is_traced_revision = HAS_TRACER && resolver.copies.contains_key(&source.tool);
        if is_traced_revision || resolver.plan.cells[source.cell].is_watched {
            self.add(Role::Proof, &shown_timed_command(source), cells);
        }
        let is_built = !resolver.suite.tools[source.tool].build.is_empty();
        if is_built && resolver.plan.design_of(source.cell).has(Measure::Layouts) {
            self.add(Role::Layouts, &shown_timed_command(source), cells);
        }
        if case.why {
            let under_profiler = perf::shown(shown_timed_command(source));
            self.add(Role::Functions, &under_profiler, cells);
        }
    }

    fn add_for_service(&mut self, source: CellSource, service: &Service) {
        let cells = &[source.cell];
        for step in &service.setup {
            self.add(Role::Start, &source.service_command(step), cells);
        }
        self.add(Role::Start, &source.service_command(&service.start), cells);
        if let Some(step) = &service.ready {
            self.add(Role::Ready, &source.service_command(step), cells);
        }
        if let Some(step) = &service.stop {
            self.add(Role::Stop, &source.service_command(step), cells);
        }
    }

    fn into_list(self) -> Vec<Hook> {
        self.0
            .into_iter()
            .map(|((role, command), cells)| Hook {
                role,
                command,
                cells,
            })
            .collect()
    }
}
