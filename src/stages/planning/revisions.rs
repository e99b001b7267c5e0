//! Tools that are made from a Git revision: which commit that is, and what is not committed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::file_uses::named_files_outside_copies;
use super::inputs::PlanInputs;
use super::private_copy::PrivateCopy;
use super::resolver::Resolver;
use crate::bundle::Bundle;
use crate::host::git::{Git, Repository};
use crate::languages::WorkTree;
use crate::model::{Request, Revision, Tool, ToolId, WORK_TREE, path_of};

/// What is no part of the work tree with this root, though it may lie there.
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
    let tool = &resolver.suite.tools[id];
    let Some(name) = &tool.revision else {
        return Ok(None);
    };
    let repository = git.open(&folder_in_repository(resolver, tool)?)?;

    let mut revision = match kept_revision(given, id, name) {
        Some(kept) => kept.clone(),
        None => git.revision(&repository, name)?,
    };
    let left_out = left_out(given.request, given.bundle, resolver, &repository.root);
    let source = git.source(&repository, &revision, &left_out)?;
    revision.edits = source.edits_in(&repository.root)?;

    let work_tree = work_tree_of(&repository, resolver, git)?;
    let copy = PrivateCopy::of(id, repository, work_tree, &resolver.workspace());
    resolver.copies.insert(id, copy);
    Ok(Some(revision))
}

/// What the repository's work tree holds. The tools that share one get the same answer.
fn work_tree_of(
    repository: &Repository,
    resolver: &Resolver,
    git: &mut Git,
) -> Result<Arc<WorkTree>> {
    let is_alike = |copy: &&PrivateCopy| {
        copy.repository.root == repository.root && copy.repository.prefix == repository.prefix
    };
    match resolver.copies.values().find(is_alike) {
        Some(copy) => Ok(Arc::clone(&copy.work_tree)),
        None => WorkTree::survey(repository, git).map(Arc::new),
    }
}

fn folder_in_repository(resolver: &Resolver, tool: &Tool) -> Result<PathBuf> {
    let Some(template) = &tool.repository else {
        return Ok(resolver.folder.clone());
    };
    resolver
        .path(template, &resolver.common)
        .with_context(|| format!("the `repository` of {} lacks a value", tool.id))
}

/// What the name stood for in the earlier sessions, if that is to be kept. A branch may have moved
/// on since.
fn kept_revision<'a>(given: &PlanInputs<'a>, tool: ToolId, name: &str) -> Option<&'a Revision> {
    if !given.keeps_commits || name == WORK_TREE {
        return None;
    }
    let earlier = given.earlier?.plan.tools.get(tool)?;
    earlier
        .revision
        .as_ref()
        .filter(|revision| revision.name == name)
}
