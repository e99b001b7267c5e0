//! Tools that are made from a Git revision: which commit that is, and where its private copy goes.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use lazy_regex::regex_is_match;

use super::PlanInputs;
use super::resolver::Resolver;
use crate::bundle::Bundle;
use crate::host::git::{Git, REPOSITORY_VARIABLES, Repository};
use crate::model::{Request, Revision, Surroundings, ToolId, WORK_TREE, path_of, text_of};

const CARGO_FOLDERS: [&str; 3] = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];

#[derive(Clone)]
pub struct PrivateCopy {
    pub repository: Repository,
    /// The top of its work tree.
    pub top: PathBuf,
}

impl PrivateCopy {
    /// Every path has the same length, which can move a figure. What a build puts beside its tree is private too.
    pub(super) fn of(tool: ToolId, repository: Repository, workspace: &Path) -> Self {
        Self { repository, top: workspace.join(format!("{:04}", tool.0)).join("copy") }
    }

    /// Where its commands run.
    pub fn folder(&self) -> PathBuf {
        self.top.join(path_of(&self.repository.prefix)).components().collect()
    }
}

pub fn revision_key(tool: &str) -> String {
    format!("the revision of {tool}")
}

/// Whether Cargo is set to build every copy in one place.
fn cargo_shares_output(repository: &Repository) -> bool {
    let settings_in = |folder: PathBuf| {
        String::from_iter(["config.toml", "config"].map(|name| read_to_string(folder.join(name)).unwrap_or_default()))
    };
    let home = std::env::var_os("CARGO_HOME").map(PathBuf::from).or(std::env::home_dir().map(|it| it.join(".cargo")));
    let of_user = home.map(settings_in).unwrap_or_default();
    let folder = repository.root.join(path_of(&repository.prefix));
    let of_project = String::from_iter(folder.ancestors().map(|folder| settings_in(folder.join(".cargo"))));
    CARGO_FOLDERS.iter().any(|name| std::env::var_os(name).is_some())
        || regex_is_match!(r"(?m)^[^#\n]*\b(target|build)-dir\b", &of_user)
        || regex_is_match!(r#"(?m)^[^#\n]*\b(target|build)-dir *= *["'](/|[A-Za-z]:|\.\./\.\.)"#, &of_project)
}

/// What is no part of a work tree, though it may lie there.
pub fn left_out(request: &Request, bundle: &Bundle, resolver: &Resolver) -> Vec<PathBuf> {
    request.exports.iter().map(|path| path_of(path)).chain([bundle.root().to_owned(), resolver.workspace()]).collect()
}

/// The surroundings of a command that runs in a copy, before the suite's own settings.
pub fn surroundings_in(folder: &Path, shares_cargo_output: bool) -> Surroundings {
    let mut env = vec![("PWD".to_owned(), text_of(folder))];
    if shares_cargo_output {
        env.extend(CARGO_FOLDERS.map(|name| (name.to_owned(), text_of(folder.join("target")))));
    }
    Surroundings { cwd: text_of(folder), env, unset_env: REPOSITORY_VARIABLES.map(str::to_owned).into() }
}

/// Gives the revision of a tool that has one, and notes where its copy goes.
pub fn resolve(resolver: &mut Resolver, id: ToolId, given: &PlanInputs, git: &mut Git) -> Result<Option<Revision>> {
    let suite = resolver.suite.clone();
    let tool = &suite.tools[id];
    let Some(name) = &tool.revision else { return Ok(None) };
    let folder = tool.repository.as_ref().map(|folder| resolver.path(folder, &resolver.common));
    let folder = folder.unwrap_or(Some(resolver.folder.clone()));
    let repository = git.open(&folder.with_context(|| format!("the `repository` of {} lacks a value", tool.id))?)?;
    let earlier = given.earlier.and_then(|earlier| earlier.plan.tools.get(id)?.revision.as_ref());
    // A branch may have moved on since.
    let mut revision = match earlier.filter(|earlier| given.keeps_commits && earlier.name == *name) {
        Some(earlier) if name != WORK_TREE => earlier.clone(),
        _ => git.revision(&repository, name)?,
    };
    let left_out = left_out(given.request, given.bundle, resolver);
    revision.edits = git.source(&repository, &revision, &left_out)?.edits_in(&repository.root)?;
    resolver.shares_cargo_output |= cargo_shares_output(&repository);
    resolver.copies.insert(id, PrivateCopy::of(id, repository, &resolver.workspace()));
    Ok(Some(revision))
}
