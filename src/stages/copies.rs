//! Makes the private copy of a revision. It lies in the workspace, which is on the undo list, or
//! among the kept builds.

use anyhow::Result;

use super::engine::Engine;
use super::error::{CellError, Mismatch, StageError, StageResult};
use super::planning::{PrivateCopy, left_out, revision_key};
use super::{kept_builds, laying_in};
use crate::host::git::{Cancelled, Git};
use crate::languages;
use crate::model::{Revision, ToolId};
use crate::runners::LauncherFailure;

/// Copies the tool's revision, if it has one.
pub fn make(engine: &mut Engine, tool: ToolId) -> StageResult {
    if !engine.resolver().copies.contains_key(&tool) {
        return Ok(());
    }

    kept_builds::place_copy(engine, tool);
    match make_again(engine, tool) {
        Err(StageError::Cell(_)) if kept_builds::lies_in_full_cache(engine, tool) => {
            kept_builds::move_to_workspace(engine, tool);
            make_again(engine, tool)
        }
        outcome => outcome,
    }
}

/// Makes a pristine copy at the tool's present place, whatever is there.
pub fn make_again(engine: &mut Engine, tool: ToolId) -> StageResult {
    let resolver = engine.resolver();
    let planned = &resolver.plan.tools[tool];
    let (Some(copy), Some(revision)) = (resolver.copies.get(&tool), &planned.revision) else {
        return Ok(());
    };

    engine.announce(format!("copying {}", planned.id))?;
    let edits = fill(engine, tool, copy, revision).map_err(sort_error)?;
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
fn fill(
    engine: &mut Engine,
    tool: ToolId,
    copy: &PrivateCopy,
    revision: &Revision,
) -> Result<Option<String>> {
    let resolver = engine.resolver();
    let request = &engine.state().request;
    let left_out = left_out(request, &engine.bundle, &resolver, &copy.repository.root);

    let outer = kept_builds::folder_around(engine, tool);
    outer.remove(copy.home().strip_prefix(outer.root())?)?;

    let mut git = Git::spooling_in(resolver.workspace(), &mut engine.launcher);
    let source = git.source(&copy.repository, revision, &left_out)?;
    let place = copy.top.strip_prefix(outer.root())?;
    git.copy(&source, &outer, place)?;
    let edits = source.edits_in(&copy.top)?;

    // A folder that is laid in is replaced whole, so the dependencies in it are furnished after.
    laying_in::lay_in(engine, tool, &outer.subfolder(place)?)?;
    empty_temporary_folder(engine, copy)?;
    languages::furnish(&copy.place(), &mut engine.launcher)?;
    Ok(edits)
}

pub fn empty_temporary_folder(engine: &Engine, copy: &PrivateCopy) -> Result<()> {
    let workspace = engine.resolver().workspace_folder();
    let name = copy.temporary_folder.strip_prefix(workspace.root())?;
    workspace.remove(name)?;
    workspace.make_way_for_folder(name)?;
    Ok(())
}

/// A copy that cannot be made ends only its tool's cells, unless the fault is benchgate's own.
fn sort_error(error: anyhow::Error) -> StageError {
    if error.is::<Cancelled>() || error.is::<LauncherFailure>() || error.is::<Mismatch>() {
        return error.into();
    }
    CellError::error(format!("it cannot be copied: {error:#}")).into()
}
