//! Whether each revision's copy has the files that its command names, and what to do if it has not.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::laid_in::{Cause, as_written};
use super::named_paths::NamedBy;
use super::resolver::Resolver;
use super::source::CellSource;
use crate::host::git::{Git, Presence};
use crate::model::{
    Group, Invocation, Purpose, Spelling, ToolId, Usage, dialect_after, has_ending_of_code,
    path_of, quote, text_of,
};

/// A file of its copy that one of a cell's commands names.
struct NamedFile {
    /// From the top of the copy.
    path: PathBuf,
    usage: Usage,
    by: NamedBy,
    /// The command has a script, which may well do without the file.
    is_in_script: bool,
}

/// A cell of a revision, with the files that its timed command cannot do without.
struct Side<'a> {
    source: CellSource<'a>,
    files: Vec<NamedFile>,
}

/// What Git has been asked already, since many groups have the same tools and files.
#[derive(Default)]
struct Asked {
    folders: HashSet<ToolId>,
    files: HashSet<(PathBuf, Vec<ToolId>)>,
}

/// Refuses what can be known to fail.
pub fn check(resolver: &Resolver, git: &mut Git) -> Result<()> {
    let mut asked = Asked::default();
    for group in &resolver.plan.groups {
        // A history goes on without a revision that lacks a file.
        if group.design.purpose != Purpose::History {
            check_files(&sides_of(resolver, group), &mut asked, git)?;
        }
    }
    Ok(())
}

/// Advice for a cell that has failed, if its command names a file that only the real work tree has.
pub fn advice_on_missing_file(source: CellSource) -> Option<String> {
    advice_on_first(source, |file| file.by == NamedBy::Timed)
        .or_else(|| advice_on_neighbours(source))
}

/// A script that was laid in by itself may need other new files of its folder.
fn advice_on_neighbours(source: CellSource) -> Option<String> {
    let copy = source.resolver.copies.get(&source.tool)?;
    let is_incomplete = |folder: &&Path| {
        let mut entries = fs::read_dir(copy.repository.root.join(folder))
            .into_iter()
            .flatten()
            .flatten();
        entries.any(|entry| !copy.top.join(folder).join(entry.file_name()).exists())
    };
    let scripts = source
        .resolver
        .laid_into(source.tool)
        .filter(|laid| laid.cause == Cause::LackingCode);
    let mut folders = scripts.filter_map(|laid| laid.path.parent());
    let folder = folders.find(|folder| !folder.as_os_str().is_empty() && is_incomplete(folder))?;

    let shown = as_written(&copy.repository, folder);
    Some(format!(
        "Its copy lacks some files of {shown}. If that folder holds only the benchmark, pass --same {shown}"
    ))
}

/// The same for a build or a setup, which has failed for a reason that names the file.
pub fn advice_on_missing_step_file(source: CellSource, reason: &str) -> Option<String> {
    advice_on_first(source, |file| {
        let name = text_of(file.path.file_name().unwrap_or_default());
        file.by != NamedBy::Timed && reason.contains(&name)
    })
}

fn advice_on_first(source: CellSource, is_suspect: impl Fn(&NamedFile) -> bool) -> Option<String> {
    let copy = source.resolver.copies.get(&source.tool)?;
    if !copy.folder().is_dir() {
        return None;
    }
    let is_left_behind = |file: &NamedFile| {
        copy.repository.root.join(&file.path).exists() && !copy.top.join(&file.path).exists()
    };
    let file = named_files(source)
        .into_iter()
        .find(|file| is_suspect(file) && is_left_behind(file))?;

    let shown = as_written(&copy.repository, &file.path);
    let same = format!("To give every side the work tree's, pass --same {shown}");
    if file.usage.is_code() || has_ending_of_code(&text_of(&file.path)) {
        return Some(format!(
            "Its copy lacks {shown}, which a build must make. {same}"
        ));
    }
    // Only data may be shared in place: a script there would load the work tree's code on every side.
    let in_place = quote(&format!("{{root}}/{}", text_of(&file.path)));
    Some(format!(
        "Its copy lacks {shown}. {same}, or for a large input write {in_place} ({{{{root}}}} in a suite)"
    ))
}

fn named_files(source: CellSource) -> Vec<NamedFile> {
    let top = &source.resolver.copies[&source.tool].top;
    let mut files = Vec::new();
    for own in source.all_commands() {
        let is_in_script = match &own.command.invocation {
            Invocation::Words(words) => {
                (1..words.len()).any(|end| dialect_after(&words[..end]).is_some())
            }
            Invocation::Shell(_) | Invocation::Refused { .. } => true,
        };
        for mention in own.mentions() {
            if mention.spelling == Spelling::Path
                && mention.usage != Usage::Tested
                && let Ok(path) = mention.path.strip_prefix(top)
            {
                files.push(NamedFile {
                    path: path.to_owned(),
                    usage: mention.usage,
                    by: own.by,
                    is_in_script,
                });
            }
        }
    }
    files
}

fn sides_of<'a>(resolver: &'a Resolver, group: &Group) -> Vec<Side<'a>> {
    let mut sides = Vec::new();
    for cell in group.cells.iter().copied() {
        if resolver.plan.tool_of(cell).revision.is_some() {
            let source = CellSource::of(resolver, cell);
            let mut files = named_files(source);
            files.retain(|file| {
                let is_needed = file.by == NamedBy::Timed
                    && !file.is_in_script
                    && file.usage != Usage::CodeFolder;
                is_needed && !resolver.has_settled(source.tool, &file.path)
            });
            sides.push(Side { source, files });
        }
    }
    sides
}

/// Fails if a side lacks the folder of the commands, or a file that another side has.
fn check_files(sides: &[Side], asked: &mut Asked, git: &mut Git) -> Result<()> {
    for side in sides {
        if asked.folders.insert(side.source.tool) {
            refuse_missing_folder(side.source, git)?;
        }

        for file in &side.files {
            let naming_it: Vec<CellSource> = sides
                .iter()
                .filter(|other| other.files.iter().any(|theirs| theirs.path == file.path))
                .map(|other| other.source)
                .collect();
            let tools = naming_it.iter().map(|source| source.tool).collect();
            if asked.files.insert((file.path.clone(), tools)) {
                refuse_one_sided(&naming_it, file, git)?;
            }
        }
    }
    Ok(())
}

fn refuse_missing_folder(source: CellSource, git: &mut Git) -> Result<()> {
    let tool = &source.resolver.plan.tools[source.tool];
    let repository = &source.resolver.copies[&source.tool].repository;
    let folder = path_of(&repository.prefix);
    let makes_folder = |path: &PathBuf| path.starts_with(&folder) || folder.starts_with(path);

    // A revision with edits is the work tree, which has the folder.
    if let Some(revision) = &tool.revision
        && revision.edits.is_none()
        && !source
            .resolver
            .same_paths(source.tool)
            .iter()
            .any(makes_folder)
        && !git.has_folder(repository, &revision.commit)?
    {
        bail!(
            "the folder {} is not in {} ({}). Run from a folder that it has. If this one is a build's, have --build make it from there. Only if it holds nothing but the benchmark, pass `--same .`.",
            repository.prefix,
            tool.id,
            revision.short()
        );
    }
    Ok(())
}

/// Fails if some of these cells have the file in their revisions, and others do not.
fn refuse_one_sided(sources: &[CellSource], file: &NamedFile, git: &mut Git) -> Result<()> {
    let mut last_having = None;
    let mut first_lacking = None;
    for source in sources.iter().copied() {
        let tool = &source.resolver.plan.tools[source.tool];
        let Some(revision) = &tool.revision else {
            continue;
        };
        let repository = &source.resolver.copies[&source.tool].repository;
        match git.presence(repository, revision, &file.path)? {
            Presence::File => last_having = Some(&tool.id),
            Presence::Nothing => {
                first_lacking.get_or_insert((&tool.id, revision.short(), repository));
            }
            Presence::Folder => {}
        }
    }
    let (Some(having), Some((lacking, commit, repository))) = (last_having, first_lacking) else {
        return Ok(());
    };

    let shown = as_written(repository, &file.path);
    let is_in_work_tree = repository.root.join(&file.path).exists();
    let advice = if !is_in_work_tree {
        format!(
            "Put it into the work tree and pass --same {shown} or, if the command makes it, pass --own {shown}"
        )
    } else if file.usage.is_code() {
        format!(
            "Choose a revision that has it or, if a build makes it, have Git ignore it. Only if it merely drives each \
             side's own code, pass --same {shown}"
        )
    } else {
        format!(
            "To give every side one version, pass --same {shown}. If the command makes it, pass --own {shown}"
        )
    };
    bail!("{shown} is in {having}, and is missing in {lacking} ({commit}). {advice}.")
}
