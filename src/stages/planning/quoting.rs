//! Refuses a run that has a command in which a shell could misread one of benchgate's values.
//!
//! Such a command is never started. If that came out only at its turn, the work before it would be
//! lost, and a cleanup or a restore would leave the host changed.

use std::collections::HashSet;
use std::path::is_separator;

use super::resolver::Resolver;
use super::resources::{self, PlacedResource};
use super::source::{CellSource, shared_steps};
use crate::host::{Fingerprint, Subject};
use crate::model::{
    CellId, Command, Invocation, Role, RunSettings, RunState, StageId, Step, ToolId, text_of,
};
use crate::stages::error::StageError;
use crate::stages::options::StageChoice;
use crate::suite::paths;

/// Stands for a state that has not been read yet. It needs no quotes, so only other values count.
const UNREAD_STATE: &str = "state";

/// A command of the plan that could never be started.
#[derive(Debug, thiserror::Error)]
#[error("the {role} command `{command}` cannot run: {why}")]
pub struct RefusedCommand {
    role: &'static str,
    command: String,
    why: String,
}

impl From<RefusedCommand> for StageError {
    fn from(refused: RefusedCommand) -> Self {
        Self::Internal(refused.into())
    }
}

type Checked = Result<(), RefusedCommand>;

/// The stages and cells that a session sets out to run. Only their commands can refuse it.
pub struct Workload(Vec<(StageId, Vec<CellId>)>);

impl Workload {
    pub fn of(state: &RunState, choice: &StageChoice) -> Self {
        let mut stages = Vec::new();
        for stage in state.plan.stages.keys() {
            let cells: Vec<CellId> = state.planned_cells_in(stage).collect();
            if choice.exclusion(stage).is_none() && !cells.is_empty() {
                stages.push((stage, cells));
            }
        }
        Self(stages)
    }

    pub fn leave_out(&mut self, stages: &HashSet<StageId>) {
        self.0.retain(|(stage, _)| !stages.contains(stage));
    }

    /// Checks every command, with the values that are known before anything has run.
    pub fn check_commands(&self, resolver: &Resolver) -> Checked {
        self.check_builds(resolver)?;

        let resolver = &as_if_built(resolver);
        for (stage, cells) in &self.0 {
            check_stage(resolver, *stage, cells)?;
            for cell in cells {
                check_cell(CellSource::of(resolver, *cell))?;
            }
        }
        Ok(())
    }

    /// Checks each command that would set a state back to what the fingerprint has found.
    pub fn check_restores(&self, resolver: &Resolver, found: &Fingerprint) -> Checked {
        for (stage, cells) in &self.0 {
            for placed in touched_resources(resolver, *stage, cells) {
                if let Some(state) = found.state_of(&placed.name) {
                    check_restore(resolver, &placed, state)?;
                }
            }
        }
        Ok(())
    }

    fn check_builds(&self, resolver: &Resolver) -> Checked {
        let cells = self.0.iter().flat_map(|(_, cells)| cells);
        let needed: indexmap::IndexSet<ToolId> = cells
            .flat_map(|cell| CellSource::of(resolver, *cell).needed_tools())
            .collect();

        for tool in needed {
            if !resolver.plan.tools[tool].availability.is_pending() {
                continue;
            }
            for step in &resolver.suite.tools[tool].build {
                check(resolver, "build", &resolver.tool_command(step, tool, None))?;
            }
        }
        Ok(())
    }
}

/// The plan has a binary that is still to be built as the suite names it. Commands will get its
/// whole path, which may need quotes.
fn as_if_built(resolver: &Resolver) -> Resolver {
    let mut built = resolver.clone();
    for (id, tool) in resolver.plan.tools.iter_enumerated() {
        let has_one_place = resolver.suite.tools[id].bin.len() == 1;
        if let Some(path) = &tool.path
            && tool.availability.is_pending()
            && has_one_place
            && path.contains(is_separator)
        {
            let whole_path = paths::resolve(path, &resolver.folder_of(id));
            built.plan_mut().tools[id].path = Some(text_of(whole_path));
        }
    }
    built
}

fn check_stage(resolver: &Resolver, id: StageId, cells: &[CellId]) -> Checked {
    for target in resolver.targets_of(cells).into_keys() {
        let Some(declared) = resolver.declared_target(target) else {
            continue;
        };
        for step in &declared.setup {
            check(
                resolver,
                Role::Setup,
                &resolver.target_command(step, target),
            )?;
        }
    }

    for placed in touched_resources(resolver, id, cells) {
        if let Subject::State(state) = &placed.subject {
            check(resolver, "state", &state.command)?;
        }
        check_restore(resolver, &placed, UNREAD_STATE)?;
    }

    let stage = &resolver.suite.stages[id];
    for (role, steps) in [
        (Role::Probe, &stage.requires),
        (Role::Setup, &stage.setup),
        (Role::Cleanup, &stage.cleanup),
    ] {
        check_shared(resolver, role, steps, &stage.settings, cells)?;
    }
    Ok(())
}

fn check_cell(source: CellSource) -> Checked {
    let CellSource { resolver, case, .. } = source;

    for target in resolver.members_of(source.target) {
        for step in &resolver.suite.tools[source.tool].supports {
            let command = resolver.tool_command(step, source.tool, Some(target));
            check(resolver, Role::Probe, &command)?;
        }
    }
    if let Some(service) = source.service() {
        for step in service.steps() {
            check(resolver, "service", &source.service_command(step))?;
        }
    }
    for (role, steps) in [(Role::Setup, &case.setup), (Role::Cleanup, &case.cleanup)] {
        check_shared(resolver, role, steps, &case.settings, &[source.cell])?;
    }

    let values = source.values();
    for (role, step) in source.steps_around() {
        check(resolver, role, &source.command(&step.command, &values))?;
    }
    let timed = source.command(source.timed_template(), &values);
    check(resolver, "timed", &timed)
}

fn check_shared(
    resolver: &Resolver,
    role: Role,
    steps: &[Step],
    settings: &RunSettings,
    cells: &[CellId],
) -> Checked {
    for step in shared_steps(resolver, steps, settings, cells) {
        check(resolver, role, &step.command)?;
    }
    Ok(())
}

/// The resources that a stage saves for these cells: those of their targets, and its own.
fn touched_resources(resolver: &Resolver, stage: StageId, cells: &[CellId]) -> Vec<PlacedResource> {
    let targets: Vec<_> = resolver.targets_of(cells).into_keys().collect();

    let mut placed = Vec::new();
    for target in &targets {
        if let Some(declared) = resolver.declared_target(*target) {
            placed.extend(resources::place(resolver, &declared.touches, &[*target]));
        }
    }
    let own = &resolver.suite.stages[stage].touches;
    placed.extend(resources::place(resolver, own, &targets));
    placed
}

fn check_restore(resolver: &Resolver, placed: &PlacedResource, state: &str) -> Checked {
    match placed.restore_command(resolver, state) {
        Some(restore) => check(resolver, Role::Restore, &restore.command),
        None => Ok(()),
    }
}

fn check(resolver: &Resolver, role: impl Into<&'static str>, command: &Command) -> Checked {
    let Invocation::Refused { source, why } = &command.invocation else {
        return Ok(());
    };
    // The reason quotes the value, and a state may hold a password.
    Err(RefusedCommand {
        role: role.into(),
        command: resolver.secrets.scrub(source).into_owned(),
        why: resolver.secrets.scrub(why).into_owned(),
    })
}
