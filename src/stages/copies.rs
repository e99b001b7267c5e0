//! Makes the private copy of a revision. It lies in the workspace, which is on the undo list.

use anyhow::Result;

use super::engine::Engine;
use super::error::{CellError, Mismatch, StageError, StageResult};
use super::planning::{PrivateCopy, left_out, revision_key};
use crate::host::git::{Cancelled, Git};
use crate::languages;
use crate::model::{Revision, ToolId};
use crate::runners::LauncherFailure;

/// Copies the tool's revision, if it has one.
pub fn make(engine: &mut Engine, tool: ToolId) -> StageResult {
    let resolver = engine.resolver();
    let planned = &resolver.plan.tools[tool];
    let (Some(copy), Some(revision)) = (resolver.copies.get(&tool), &planned.revision) else {
        return Ok(());
    };

    engine.announce(format!("copying {}", planned.id))?;
    let edits = fill(engine, copy, revision).map_err(sort_error)?;
    if edits == revision.edits {
        return Ok(());
    }
    if engine.state().has_rounds_of(tool) {
        return Err(Mismatch::WorkTreeChanged.into());
    }

    // The work tree was edited since the plan was drawn. The record is of what is measured.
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

/// Puts the revision's files into the copy, and gives the hash of any edits among them.
fn fill(engine: &mut Engine, copy: &PrivateCopy, revision: &Revision) -> Result<Option<String>> {
    let resolver = engine.resolver();
    let request = &engine.state().request;
    let left_out = left_out(request, &engine.bundle, &resolver, &copy.repository.root);

    let mut git = Git::spooling_in(resolver.workspace(), &mut engine.launcher);
    let source = git.source(&copy.repository, revision, &left_out)?;
    let place = copy.top.strip_prefix(resolver.workspace())?;
    git.copy(&source, &resolver.workspace_folder(), place)?;
    let edits = source.edits_in(&copy.top)?;

    let temporary_folder = copy.temporary_folder.strip_prefix(resolver.workspace())?;
    resolver
        .workspace_folder()
        .make_way_for_folder(temporary_folder)?;
    languages::furnish(&copy.place(), &mut engine.launcher)?;
    Ok(edits)
}

/// A copy that cannot be made ends only its tool's cells, unless the fault is benchgate's own.
fn sort_error(error: anyhow::Error) -> StageError {
    if error.is::<Cancelled>() || error.is::<LauncherFailure>() {
        return error.into();
    }
    CellError::error(format!("it cannot be copied: {error:#}")).into()
}
