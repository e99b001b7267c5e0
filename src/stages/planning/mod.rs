//! Stage 0: turns a suite and a request into a plan. It changes nothing on the host.

mod cards;
mod commands;
mod conditions;
mod identity;
mod matrix;
mod negotiation;
mod programs;
mod resources;
mod targets;
mod tools;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};

pub use self::cards::pace_key;
pub use self::commands::SharedStep;
pub use self::identity::binary_key;
pub use self::programs::{Program, changed_program, programs_of};
pub use self::resources::PlacedResource;
use self::targets::TargetSource;
use super::error::StageResult;
use crate::bundle::Bundle;
use crate::host::tree::is_in_memory;
use crate::host::user_state;
use crate::model::command::Command;
use crate::model::environment::Environment;
use crate::model::os_text::{path_of, text_of};
use crate::model::plan::{Availability, CellId, Plan, Request, TargetId, ToolId};
use crate::model::state::RunState;
use crate::model::suite::{Case, Run, Suite, value_text};
use crate::model::template::{Bindings, Placeholder};
use crate::model::units::{BYTES, format_value};
use crate::runners::launcher::Launcher;
use crate::runners::{free_bytes, temporary_folder};
use crate::suite::{self, is_this_system};

/// A plan, with all that it takes to settle it and to turn its cells into commands.
pub struct Blueprint {
    /// Its tools are those of the plan, in the same order.
    pub suite: Arc<Suite>,
    pub plan: Plan,
    /// Where commands run.
    folder: PathBuf,
    /// The values that are the same for every command.
    common: Bindings,
    drop_os_cache: bool,
    target_sources: Vec<TargetSource>,
    /// For each cell, the positions of its case and its run in the suite.
    cell_sources: Vec<(usize, usize)>,
    /// What each probe said, so that none runs twice.
    answers: HashMap<Command, Availability>,
    unsupported_pairs: HashSet<(ToolId, TargetId)>,
    /// Seconds for one run, from earlier bundles.
    paces: BTreeMap<String, f64>,
}

pub struct PlanInputs<'a> {
    pub request: &'a Request,
    pub environment: &'a Environment,
    pub bundle: &'a Bundle,
    pub drop_os_cache: bool,
    /// The bundle's earlier sessions.
    pub earlier: Option<&'a RunState>,
    /// Let new probes overrule those of the earlier sessions.
    pub redo: bool,
}

/// The run of a cell, from a suite that the caller holds apart from the blueprint.
pub struct Source<'a> {
    pub case: &'a Case,
    pub run: &'a Run,
}

impl Blueprint {
    pub fn draw(mut suite: Suite, given: &PlanInputs, launcher: &mut Launcher) -> StageResult<Self> {
        if !suite.host.platforms.is_empty() && !suite.host.platforms.iter().any(|name| is_this_system(name)) {
            let platforms = suite.host.platforms.join(" and ");
            return Err(anyhow!("the suite `{}` works only on {platforms}. Run it there.", suite.about.name).into());
        }
        let choices = tools::choose(&mut suite, given.request)?;
        let workspace = workspace(given.earlier);
        let plan = Plan {
            suite: suite.about.clone(),
            vars: suite::var_values(&suite.vars),
            profiles: suite.profiles.clone(),
            workspace: text_of(&workspace),
            warnings: host_warnings(&suite, given),
            ..Plan::default()
        };
        let mut blueprint = Self {
            common: common_values(&suite, &workspace)?,
            suite: Arc::new(suite),
            plan,
            folder: suite::folder(given.request),
            drop_os_cache: given.drop_os_cache,
            target_sources: Vec::new(),
            cell_sources: Vec::new(),
            answers: HashMap::new(),
            unsupported_pairs: HashSet::new(),
            paces: user_state::paces(),
        };
        blueprint.find_tools(&choices, given.bundle, launcher)?;
        blueprint.check_requirements(launcher)?;
        blueprint.choose_targets(given.request, launcher)?;
        blueprint.lay_out(&choices, launcher)?;
        blueprint.refuse_dangerous_resources(given.bundle)?;
        given.earlier.iter().for_each(|earlier| blueprint.keep_binaries(&earlier.plan));
        blueprint.plan.identity = blueprint.identity();
        if let Some(earlier) = given.earlier {
            identity::refuse_changes(&earlier.plan, &blueprint.plan)?;
            blueprint.refuse_changed_programs(earlier)?;
            blueprint.refuse_new_versions(earlier, launcher)?;
            blueprint.keep_sizes(&earlier.plan);
        }
        let mut named = (0..blueprint.plan.cells.len()).filter(|cell| choices[blueprint.plan.cells[*cell].tool].named);
        if let Some(reason) = named.find_map(|cell| blueprint.missing_program(cell)) {
            return Err(anyhow!(reason).into());
        }
        blueprint.negotiate(launcher)?;
        if let Some(earlier) = given.earlier {
            blueprint.keep_answers(earlier, given.redo);
        }
        blueprint.plan.preparation = blueprint.preparation();
        blueprint.describe();
        Ok(blueprint)
    }

    pub fn source<'a>(&self, suite: &'a Suite, cell: CellId) -> Source<'a> {
        let (case, run) = self.cell_sources[cell];
        let case = &suite.stages[self.plan.group_of(cell).stage].cases[case];
        Source { case, run: &case.runs[run] }
    }

    pub fn workspace(&self) -> PathBuf {
        path_of(&self.plan.workspace)
    }

    pub fn scratch(&self) -> PathBuf {
        self.workspace().join(SCRATCH)
    }
}

const SCRATCH: &str = "scratch";

/// The same folder in every session where that can be, so that commands and builds stay the same.
fn workspace(earlier: Option<&RunState>) -> PathBuf {
    let temporary = temporary_folder();
    let former = earlier.map(|state| path_of(&state.plan.workspace));
    former.filter(|path| path.parent() == Some(&temporary) && path.symlink_metadata().is_err()).unwrap_or_else(|| {
        temporary.join(format!("benchgate-{}", String::from_iter((0..10).map(|_| fastrand::digit(36)))))
    })
}

fn common_values(suite: &Suite, workspace: &Path) -> Result<Bindings> {
    let mut values = Bindings::default();
    values.set(Placeholder::Benchgate, text_of(std::env::current_exe().context("cannot find this program's path")?));
    values.set(Placeholder::Scratch, text_of(workspace.join(SCRATCH)));
    values.set(Placeholder::Round, 0);
    for (name, var) in suite.vars.iter().filter(|(_, var)| !var.value.is_null()) {
        values.set(Placeholder::Var(name.clone()), value_text(&var.value));
    }
    for name in &suite.env_names {
        if let Some(value) = std::env::var_os(name) {
            values.set(Placeholder::Env(name.clone()), text_of(value));
        }
    }
    Ok(values)
}

fn host_warnings(suite: &Suite, given: &PlanInputs) -> Vec<String> {
    let (needs, root) = (&suite.host, given.bundle.root());
    let short_of = |what: &str, found: Option<u64>, wanted: Option<u64>| {
        let (found, wanted) = found.zip(wanted).filter(|(found, wanted)| found < wanted)?;
        let [found, wanted] = [found, wanted].map(|bytes| format_value(bytes as f64, BYTES));
        Some(format!("This machine has {found} of {what}, and the suite asks for {wanted}."))
    };
    let free = needs.free_disk.and_then(|_| root.ancestors().find_map(|folder| free_bytes(folder, false).ok()));
    let in_memory = || is_in_memory(root) && user_state::folder().map_or(true, |folder| is_in_memory(&folder));
    let warnings = [
        (needs.elevated && !given.environment.elevated)
            .then(|| "This shell is not elevated, and the suite needs that. Run it as administrator or root.".into()),
        short_of("memory", given.environment.memory_total_bytes, needs.memory),
        short_of("free disk", free, needs.free_disk),
        (!suite.resources.is_empty() && in_memory())
            .then(|| "The backups would sit on a tmpfs, which a power loss empties. Put --bundle on a disk.".into()),
    ];
    warnings.into_iter().flatten().collect()
}
