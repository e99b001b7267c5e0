//! Stage 0: turns a suite and a request into a plan. It changes nothing on the host.

mod cards;
mod conditions;
mod copied_files;
mod design;
mod duets;
pub mod file_uses;
mod identity;
mod judged;
mod matrix;
mod naming;
mod negotiation;
mod private_copy;
mod prober;
pub mod programs;
pub mod quoting;
mod resolver;
pub mod resources;
mod revisions;
mod source;
mod targets;
mod tools;
mod trials;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};

use crate::host::git::{Git, checked_out};

pub use self::cards::pace_key;
pub use self::copied_files::advice_on_failure;
pub use self::identity::binary_key;
use self::negotiation::Negotiation;
use self::prober::Prober;
pub use self::resolver::{Resolver, SCRATCH};
pub use self::revisions::{left_out, revision_key};
pub use self::source::{CellSource, SharedStep, shared_steps};
pub use self::tools::search;
use super::error::StageResult;
use crate::bundle::Bundle;
use crate::host::tree::is_in_memory;
use crate::host::{secrets_in_environment, user_state};
use crate::model::{
    Availability, Bindings, CellId, Command, Environment, GroupId, Notice, Placeholder, Plan,
    Purpose, Request, Revision, RunState, Secrets, Suite, ToolId, path_of, text_of, value_text,
};
use crate::runners::{Launcher, free_bytes, temporary_folder};
use crate::suite::{self, is_this_system};

/// Draws the plan, and settles what was pending in it. Nothing else changes a plan.
pub struct Planner {
    /// Whoever holds a copy keeps the plan as it was then.
    pub resolver: Rc<Resolver>,
    answers: HashMap<Command, Availability>,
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
    /// A revision stays the commit that it was in the earlier sessions.
    pub keeps_commits: bool,
}

impl Planner {
    pub fn draw(
        mut suite: Suite,
        given: &PlanInputs,
        launcher: &mut Launcher,
    ) -> StageResult<Self> {
        if !suite.host.platforms.is_empty()
            && !suite.host.platforms.iter().any(|name| is_this_system(name))
        {
            let platforms = suite.host.platforms.join(" and ");
            return Err(anyhow!(
                "the suite `{}` works only on {platforms}. Run it there.",
                suite.about.name
            )
            .into());
        }
        judged::apply(&mut suite, given.request)?;
        let choices = tools::choose(&mut suite, given.request)?;
        let notices = host_notices(&suite, given);
        let mut resolver = without_cells(suite, given)?;
        resolver.warn(notices);
        let mut answers = HashMap::new();
        let prober = &mut Prober {
            launcher,
            answers: &mut answers,
        };
        tools::find(&mut resolver, &choices, given, prober.launcher)?;
        check_requirements(&resolver, prober)?;
        targets::choose(&mut resolver, given.request, prober)?;
        matrix::lay_out(&mut resolver, &choices, prober)?;
        naming::name_cells(&mut resolver);
        resources::refuse_dangerous(&resolver, given.bundle)?;
        let git = &mut Git::new(prober.launcher);
        trials::arrange(&mut resolver, git)?;
        design::assign_purposes(resolver.plan_mut());
        let notices = copied_files::check(&resolver, git)?;
        resolver.warn(notices);
        resolver.plan_mut().commit = match given.earlier {
            Some(earlier) => earlier.plan.commit.clone(),
            None => checked_out(&resolver.folder, prober.launcher),
        };
        given
            .earlier
            .iter()
            .for_each(|earlier| identity::keep_binaries(resolver.plan_mut(), &earlier.plan));
        resolver.plan_mut().identity = identity::of(&resolver);
        if let Some(earlier) = given.earlier {
            identity::refuse_changes(&earlier.plan, &resolver)?;
            programs::refuse_changes(&resolver, earlier)?;
            tools::refuse_new_versions(&resolver, earlier, prober.launcher)?;
            // Sizes creep, and a target that came or went would not compare with the earlier rounds.
            let targets = resolver
                .plan_mut()
                .targets
                .iter_mut()
                .zip(&earlier.plan.targets);
            targets.for_each(|(new, old)| new.records = old.records);
        }
        let sources = resolver
            .plan
            .cells
            .keys()
            .map(|cell| CellSource::of(&resolver, cell));
        if let Some(reason) = sources
            .filter(|source| choices[source.tool].named)
            .find_map(programs::missing_program)
        {
            return Err(anyhow!(reason).into());
        }
        negotiate(&mut resolver, prober)?;
        given
            .earlier
            .iter()
            .for_each(|earlier| keep_answers(resolver.plan_mut(), earlier, given.redo));
        duets::arrange(&mut resolver, given.request)?;
        resolver.plan_mut().preparation = cards::preparation(&resolver);
        given.earlier.map_or(Ok(()), |earlier| {
            trials::restore(&mut resolver, &earlier.plan)
        })?;
        let mut planner = Self {
            resolver: Rc::new(resolver),
            answers,
            paces: user_state::paces(),
        };
        planner.describe();
        Ok(planner)
    }

    pub fn plan_mut(&mut self) -> &mut Plan {
        Rc::make_mut(&mut self.resolver).plan_mut()
    }

    pub fn warn(&mut self, notices: impl IntoIterator<Item = Notice>) {
        Rc::make_mut(&mut self.resolver).warn(notices);
    }

    /// Brings the cards up to date.
    pub fn describe(&mut self) {
        cards::describe(Rc::make_mut(&mut self.resolver), &self.paces);
    }

    /// Judges those of the cells again that are pending.
    pub fn settle(
        &mut self,
        cells: Vec<CellId>,
        is_in_stage: bool,
        launcher: &mut Launcher,
    ) -> StageResult {
        let prober = &mut Prober {
            launcher,
            answers: &mut self.answers,
        };
        for cell in cells {
            if self.resolver.plan.cells[cell].availability.is_pending() {
                let mut negotiation = Negotiation::new(Rc::make_mut(&mut self.resolver), prober);
                negotiation.is_in_stage = is_in_stage;
                negotiation.judge(cell)?;
            }
        }
        Ok(())
    }

    pub fn count_records(&mut self, launcher: &mut Launcher) -> StageResult {
        targets::count_records(Rc::make_mut(&mut self.resolver), launcher)
    }

    pub fn add_tool(&mut self, revision: Revision) -> Result<ToolId> {
        trials::add_tool(Rc::make_mut(&mut self.resolver), revision)
    }

    /// Adds a group of a search, for these tools. The first is the reference.
    pub fn add_group(&mut self, purpose: Purpose, tools: &[ToolId]) -> Result<GroupId> {
        trials::add_group(Rc::make_mut(&mut self.resolver), purpose, tools)
    }

    /// Takes a binary that was built or downloaded into the plan.
    pub fn adopt(
        &mut self,
        tool: ToolId,
        path: Option<PathBuf>,
        launcher: &mut Launcher,
    ) -> StageResult {
        let planned = &mut self.plan_mut().tools[tool];
        planned.path = path.map(text_of);
        planned.availability = Availability::Ready;
        tools::identify(Rc::make_mut(&mut self.resolver), tool, launcher)?;
        let Plan {
            tools, identity, ..
        } = self.plan_mut();
        let hash = identity::fixed_hash(&tools[tool]);
        identity.extend(hash.map(|hash| (binary_key(&tools[tool].id), hash)));
        Ok(())
    }
}

fn without_cells(suite: Suite, given: &PlanInputs) -> Result<Resolver> {
    let workspace = workspace(given.earlier);
    let mut secrets = secrets_in_environment(&suite.env_names);
    secrets.extend(&given.request.secrets);
    if let Some(earlier) = given.earlier
        && let Some(name) = earlier.request.traces.changed_in(&secrets)
    {
        return Err(anyhow!(
            "the variable {name} has another value, and its old one was part of what you typed, so \
             the rounds would not compare. Set it as it was, choose a new --bundle, or start over with --force."
        ));
    }
    let named = suite
        .env_names
        .iter()
        .filter_map(|name| Some((name.clone(), secrets.get(name)?.to_owned())));
    let variables = Secrets::from_iter(named);
    Ok(Resolver {
        plan: Arc::new(Plan {
            suite: suite.about.clone(),
            vars: suite::var_values(&suite.vars),
            profiles: suite.profiles.clone(),
            workspace: text_of(&workspace),

            ..Plan::default()
        }),
        common: common_values(&suite, &workspace, &variables)?,
        variables,
        secrets,
        suite: Arc::new(suite),
        folder: suite::folder(given.request),
        drop_os_cache: given.drop_os_cache,
        target_sources: Default::default(),
        cell_sources: Default::default(),
        gauge_obstacles: Default::default(),
        copies: Default::default(),
        shares_cargo_output: false,
        unsupported_pairs: Default::default(),
    })
}

fn check_requirements(resolver: &Resolver, prober: &mut Prober) -> StageResult {
    let suite = &resolver.suite;
    for step in &suite.requires {
        let command =
            resolver.command(&step.command, &suite.settings, &resolver.values(None, None));
        if let Availability::Unsupported(why) = prober.ask(step, command)? {
            return Err(anyhow!("the suite `{}` cannot run here: {why}", suite.about.name).into());
        }
    }
    Ok(())
}

fn negotiate(resolver: &mut Resolver, prober: &mut Prober) -> StageResult {
    // Budgets and `{{targets}}` depend on every pair, so those are probed before any cell is judged.
    for cell in resolver.plan.cells.keys() {
        let CellSource { tool, target, .. } = CellSource::of(resolver, cell);
        Negotiation::new(resolver, prober).pair_availability(tool, target)?;
    }
    targets::count_records(resolver, prober.launcher)?;
    resolver
        .plan
        .cells
        .keys()
        .try_for_each(|cell| Negotiation::new(resolver, prober).judge(cell))
}

/// What an earlier session settled stands, so that its comparisons stay whole.
fn keep_answers(plan: &mut Plan, earlier: &RunState, redo: bool) {
    for ((new, old), measured) in plan
        .cells
        .iter_mut()
        .zip(&earlier.plan.cells)
        .zip(&earlier.cells)
    {
        if !old.availability.is_pending() && (!redo || measured.rounds() > 0) {
            new.availability = old.availability.clone();
        }
    }
}

/// The same folder in every session where that can be, so that commands and builds stay the same.
fn workspace(earlier: Option<&RunState>) -> PathBuf {
    let temporary = temporary_folder();
    let former = earlier.map(|state| path_of(&state.plan.workspace));
    former
        .filter(|path| path.parent() == Some(&temporary) && path.symlink_metadata().is_err())
        .unwrap_or_else(|| {
            temporary.join(format!(
                "benchgate-{}",
                String::from_iter((0..10).map(|_| fastrand::digit(36)))
            ))
        })
}

fn common_values(suite: &Suite, workspace: &Path, variables: &Secrets) -> Result<Bindings> {
    let path_vars = suite
        .vars
        .iter()
        .filter(|(_, var)| var.is_path)
        .map(|(name, _)| name.clone());
    let mut values = Bindings::with_path_vars(path_vars.collect());
    values.set(
        Placeholder::Benchgate,
        text_of(std::env::current_exe().context("cannot find this program's path")?),
    );
    values.set(Placeholder::Scratch, text_of(workspace.join(SCRATCH)));
    values.set(Placeholder::Round, 0);
    for (name, var) in suite.vars.iter().filter(|(_, var)| !var.value.is_null()) {
        values.set(Placeholder::Var(name.clone()), value_text(&var.value));
    }
    for (name, value) in variables.iter() {
        values.set(Placeholder::Env(name.clone()), value);
    }
    Ok(values)
}

/// What this host lacks of all that the suite asks for.
fn host_notices(suite: &Suite, given: &PlanInputs) -> Vec<Notice> {
    let needs = &suite.host;
    let root = given.bundle.root();
    let mut notices = Vec::new();

    if needs.elevated && !given.environment.elevated {
        notices.push(Notice::NotElevated);
    }
    if let Some(wanted) = needs.memory
        && let Some(found) = given.environment.memory_total_bytes
        && found < wanted
    {
        notices.push(Notice::LittleMemory { found, wanted });
    }
    if let Some(wanted) = needs.free_disk
        && let Some(found) = root.ancestors().find_map(|folder| free_bytes(folder).ok())
        && found < wanted
    {
        notices.push(Notice::LittleDisk { found, wanted });
    }

    let has_vault_on_disk = || user_state::folder().is_ok_and(|folder| !is_in_memory(&folder));
    if !suite.resources.is_empty() && is_in_memory(root) && !has_vault_on_disk() {
        notices.push(Notice::BackupsInMemory);
    }

    notices.extend(judged::profiler_notice(suite));
    notices
}
