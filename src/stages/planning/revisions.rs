//! Tools that are made from a Git revision: which commit that is, and what is not committed.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::PlanInputs;
use super::file_uses::named_files_outside_copies;
use super::private_copy::{PrivateCopy, cargo_shares_output};
use super::resolver::Resolver;
use crate::bundle::Bundle;
use crate::host::git::Git;
use crate::model::{Request, Revision, ToolId, WORK_TREE, path_of};

pub fn revision_key(tool: &str) -> String {
    format!("the revision of {tool}")
}

/// What is no part of a work tree, though it may lie there.
pub fn left_out(
    request: &Request,
    bundle: &Bundle,
    resolver: &Resolver,
    root: &Path,
) -> Vec<PathBuf> {
    let mut paths = vec![bundle.root().to_owned(), resolver.workspace()];
    paths.extend(request.exports.iter().map(|path| path_of(path)));
    paths.extend(named_files_outside_copies(resolver, root));
    paths
}

/// Gives the revision of a tool that has one, and notes where its copy goes.
pub fn resolve(
    resolver: &mut Resolver,
    id: ToolId,
    given: &PlanInputs,
    git: &mut Git,
) -> Result<Option<Revision>> {
    let suite = resolver.suite.clone();
    let tool = &suite.tools[id];
    let Some(name) = &tool.revision else {
        return Ok(None);
    };
    let folder = tool
        .repository
        .as_ref()
        .map(|folder| resolver.path(folder, &resolver.common));
    let folder = folder.unwrap_or(Some(resolver.folder.clone()));
    let repository = git
        .open(&folder.with_context(|| format!("the `repository` of {} lacks a value", tool.id))?)?;
    let earlier = given
        .earlier
        .and_then(|earlier| earlier.plan.tools.get(id)?.revision.as_ref());
    // A branch may have moved on since.
    let mut revision = match earlier.filter(|earlier| given.keeps_commits && earlier.name == *name)
    {
        Some(earlier) if name != WORK_TREE => earlier.clone(),
        _ => git.revision(&repository, name)?,
    };
    let left_out = left_out(given.request, given.bundle, resolver, &repository.root);
    revision.edits = git
        .source(&repository, &revision, &left_out)?
        .edits_in(&repository.root)?;
    resolver.shares_cargo_output |= cargo_shares_output(&repository);
    resolver
        .copies
        .insert(id, PrivateCopy::of(id, repository, &resolver.workspace()));
    Ok(Some(revision))
}
