//! Makes the private copy of a revision. It lies in the workspace, which is on the undo list.

use anyhow::anyhow;

use super::engine::Engine;
use super::error::{CellError, Mismatch, StageError, StageResult};
use super::planning::{left_out, revision_key};
use crate::host::git::{Cancelled, Git};
use crate::model::{Revision, ToolId};
use crate::runners::LauncherFailure;

pub fn make(engine: &mut Engine, tool: ToolId) -> StageResult {
    let resolver = engine.resolver();
    let planned = &resolver.plan.tools[tool];
    let Some((copy, revision)) = resolver.copies.get(&tool).zip(planned.revision.as_ref()) else {
        return Ok(());
    };
    engine.announce(format!("copying {}", planned.id))?;
    let left_out = left_out(
        &engine.state().request,
        &engine.bundle,
        &resolver,
        &copy.repository.root,
    );
    let mut git = Git::spooling_in(resolver.workspace(), &mut engine.launcher);
    let copied = git
        .source(&copy.repository, revision, &left_out)
        .and_then(|source| {
            git.copy(
                &source,
                &resolver.workspace_folder(),
                copy.top.strip_prefix(resolver.workspace())?,
            )?;
            source.edits_in(&copy.top)
        });
    let edits =
        copied.map_err(
            |error| match error.is::<Cancelled>() || error.is::<LauncherFailure>() {
                true => StageError::from(error),
                false => CellError::error(format!("it cannot be copied: {error:#}")).into(),
            },
        )?;
    if edits == revision.edits {
        return Ok(());
    }
    if engine.state().has_rounds_of(tool) {
        let why = "the work tree has changed since the bundle's rounds. Choose a new --bundle, or use --force.";
        return Err(anyhow!(Mismatch(why.to_owned())).into());
    }
    // It was edited since the plan was drawn. The record is of what is measured.
    let revision = Revision {
        edits,
        ..revision.clone()
    };
    let plan = engine.planner.plan_mut();
    plan.identity
        .insert(revision_key(&planned.id), revision.version());
    plan.tools[tool].revision = Some(revision);
    Ok(())
}
