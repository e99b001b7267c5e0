//! Tools that are made from a Git revision: which commit that is, and where its private copy goes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use indexmap::IndexSet;

use super::PlanInputs;
use super::resolver::Resolver;
use super::source::CellSource;
use crate::host::git::{Git, REPOSITORY_VARIABLES, Repository};
use crate::model::{CellId, Invocation, Revision, Surroundings, ToolId, WORK_TREE, path_of, quote, text_of};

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

/// Whether the operator has Cargo build every project in one place.
pub fn cargo_shares_output() -> bool {
    let home =
        std::env::var_os("CARGO_HOME").map(PathBuf::from).or(std::env::home_dir().map(|home| home.join(".cargo")));
    let files = home.iter().flat_map(|home| ["config.toml", "config"].map(|name| home.join(name)));
    let mut texts = files.filter_map(|file| std::fs::read_to_string(file).ok());
    CARGO_FOLDERS.iter().any(|name| std::env::var_os(name).is_some())
        || texts.any(|text| lazy_regex::regex_is_match!(r"(?m)^[^#]*\b(target|build)-dir\b", &text))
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
    let left_out = [given.bundle.root().to_owned(), resolver.workspace()];
    revision.edits = git.source(&repository, &revision, &left_out)?.edits_in(&repository.root)?;
    if name != WORK_TREE && !git.has_folder(&repository, &revision.commit)? {
        let folder = &repository.prefix;
        bail!("the folder {folder} is not in {} ({}). Run from a folder that it has.", tool.id, revision.short());
    }
    resolver.shares_cargo_output = cargo_shares_output();
    resolver.copies.insert(id, PrivateCopy::of(id, repository, &resolver.workspace()));
    Ok(Some(revision))
}

/// The words of a cell's command that may be files of its copy.
fn relative_paths(source: CellSource) -> Vec<String> {
    let Invocation::Words(words) = source.command_in_round(1).invocation else { return Vec::new() };
    let is_path =
        |word: &String| word.contains(['.', '/', '\\']) && !word.starts_with(['-', '~']) && path_of(word).is_relative();
    words.into_iter().filter(|word| source.settings.cwd.is_none() && is_path(word)).collect()
}

/// Finds the files that the same command would have on one side and lack on another.
pub fn refuse_one_sided_files(resolver: &Resolver, git: &mut Git) -> Result<()> {
    let plan = &resolver.plan;
    let mut seen = IndexSet::new();
    for group in &plan.groups {
        let sides = group.cells.iter().filter(|cell| plan.tool_of(**cell).revision.is_some());
        let sides = Vec::from_iter(sides.map(|cell| (*cell, relative_paths(CellSource::of(resolver, *cell)))));
        for path in sides.iter().flat_map(|(_, paths)| paths) {
            let cells = Vec::from_iter(sides.iter().filter(|(_, own)| own.contains(path)).map(|(cell, _)| *cell));
            if seen.insert((path.clone(), Vec::from_iter(cells.iter().map(|cell| plan.cells[*cell].tool)))) {
                refuse_one_sided(resolver, &cells, path, git)?;
            }
        }
    }
    Ok(())
}

fn refuse_one_sided(resolver: &Resolver, cells: &[CellId], path: &str, git: &mut Git) -> Result<()> {
    let (mut having, mut lacking) = (None, None);
    for id in cells.iter().map(|cell| resolver.plan.cells[*cell].tool) {
        let tool = &resolver.plan.tools[id];
        let Some(revision) = &tool.revision else { continue };
        let repository = &resolver.copies[&id].repository;
        match git.has_file(repository, revision, path)? {
            true => having = Some(&tool.id),
            false => lacking = lacking.or(Some((&tool.id, revision.short(), &repository.prefix))),
        }
    }
    let Some((having, (lacking, commit, prefix))) = having.zip(lacking) else { return Ok(()) };
    let commit = if lacking.starts_with(commit) { String::new() } else { format!(" ({commit})") };
    bail!(
        "{} is in {having}, and is missing in {lacking}{commit}. To give every side the work tree's file, write \
         {{root}}/{prefix}{} ({{{{root}}}} in a suite). If the command makes it, remove it.",
        quote(path),
        path.trim_start_matches("./")
    )
}
