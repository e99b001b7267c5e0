//! Whether each revision's copy has the files that its command names, and whether the command uses
//! that copy at all.

use std::collections::HashSet;

use anyhow::{Result, bail};
use indexmap::IndexSet;

use super::resolver::Resolver;
use super::source::CellSource;
use crate::disk::with_real_parents;
use crate::host::git::Git;
use crate::model::{
    Group, Invocation, Notice, Placeholder, Purpose, ToolId, is_interpreter, path_of, quote,
};
use crate::runners::locate;

/// A cell of a revision, with the words of its command that may be files of its copy.
struct Side<'a> {
    source: CellSource<'a>,
    paths: Vec<String>,
}

/// What Git has been asked already, since many groups have the same tools and files.
#[derive(Default)]
struct Asked {
    folders: HashSet<ToolId>,
    files: HashSet<(String, Vec<ToolId>)>,
}

/// Refuses what can be known to fail or to mislead, and gives warnings.
pub fn check(resolver: &Resolver, git: &mut Git) -> Result<IndexSet<Notice>> {
    let mut asked = Asked::default();
    let mut warnings = IndexSet::new();
    for group in &resolver.plan.groups {
        let sides = sides_of(resolver, group);
        for side in &sides {
            warnings.extend(check_program(side.source)?);
        }

        // A history goes on without a revision that lacks a file.
        if group.design.purpose != Purpose::History {
            check_files(&sides, &mut asked, git)?;
        }
    }
    Ok(warnings)
}

/// Advice for a cell that has failed, if its command names a file that only the real work tree has.
pub fn advice_on_missing_file(source: CellSource) -> Option<String> {
    let copy = source.resolver.copies.get(&source.tool)?;
    let copied_folder = copy.folder();
    if !copied_folder.is_dir() {
        return None;
    }

    let real_folder = copy.repository.root.join(path_of(&copy.repository.prefix));
    let is_left_behind = |path: &String| {
        real_folder.join(path_of(path)).exists() && !copied_folder.join(path_of(path)).exists()
    };
    let path = relative_paths(source).into_iter().find(is_left_behind)?;

    let shown = quote(&path);
    if is_program(source, &path) {
        return Some(format!("Its copy lacks {shown}, which a build must make"));
    }
    let shared = from_root(source, &path);
    Some(format!(
        "Its copy lacks {shown}. For the work tree's file, write {shared}"
    ))
}

fn sides_of<'a>(resolver: &'a Resolver, group: &Group) -> Vec<Side<'a>> {
    let mut sides = Vec::new();
    for cell in group.cells.iter().copied() {
        if resolver.plan.tool_of(cell).revision.is_some() {
            let source = CellSource::of(resolver, cell);
            let paths = relative_paths(source);
            sides.push(Side { source, paths });
        }
    }
    sides
}

/// The words of a cell's command. There are none under a shell.
fn words_of(source: CellSource) -> Vec<String> {
    match source.command_in_round(1).invocation {
        Invocation::Words(words) => words,
        Invocation::Shell(_) | Invocation::Refused { .. } => Vec::new(),
    }
}

fn is_program(source: CellSource, path: &str) -> bool {
    words_of(source)
        .first()
        .is_some_and(|program| program == path)
}

/// The words of a cell's command that may be files of its copy.
fn relative_paths(source: CellSource) -> Vec<String> {
    if source.settings.cwd.is_some() {
        return Vec::new();
    }

    let mut words = words_of(source);
    words.retain(|word| {
        word.contains(['.', '/', '\\'])
            && !word.starts_with(['-', '~'])
            && path_of(word).is_relative()
    });
    words
}

/// How to write a path so that it names the file of the real work tree.
fn from_root(source: CellSource, path: &str) -> String {
    let prefix = match source.resolver.copies.get(&source.tool) {
        Some(copy) => copy.repository.prefix.as_str(),
        None => "",
    };
    let path = path.trim_start_matches("./");
    format!("{{root}}/{prefix}{path} ({{{{root}}}} in a suite)")
}

/// A program in the real work tree is the same on every side. It may be a driver of theirs, or a
/// mistake.
fn check_program(source: CellSource) -> Result<Option<Notice>> {
    let Some(word) = words_of(source).into_iter().next() else {
        return Ok(None);
    };
    if is_interpreter(&word) {
        return Ok(None);
    }
    let Some(program) = locate(&word, &source.command_in_round(1)) else {
        return Ok(None);
    };

    let root = with_real_parents(&source.resolver.copies[&source.tool].repository.root);
    let program = with_real_parents(&program);
    let Ok(path) = program.strip_prefix(root) else {
        return Ok(None);
    };

    if path_of(&word).is_absolute() && !source.timed_template().uses(&Placeholder::Root) {
        bail!(
            "{} is in the real work tree, so every side would run the same file. Give it a \
             relative path.",
            quote(&word)
        );
    }
    Ok(Some(Notice::SharedProgram {
        path: path.to_owned(),
    }))
}

/// Fails if a side lacks the folder of the commands, or a file that another side has.
fn check_files(sides: &[Side], asked: &mut Asked, git: &mut Git) -> Result<()> {
    for side in sides {
        if asked.folders.insert(side.source.tool) {
            refuse_missing_folder(side.source, git)?;
        }

        for path in &side.paths {
            let naming_it: Vec<CellSource> = sides
                .iter()
                .filter(|other| other.paths.contains(path))
                .map(|other| other.source)
                .collect();
            let tools = naming_it.iter().map(|source| source.tool).collect();
            if asked.files.insert((path.clone(), tools)) {
                refuse_one_sided(&naming_it, path, git)?;
            }
        }
    }
    Ok(())
}

fn refuse_missing_folder(source: CellSource, git: &mut Git) -> Result<()> {
    let tool = &source.resolver.plan.tools[source.tool];
    let repository = &source.resolver.copies[&source.tool].repository;

    // A revision with edits is the work tree, which has the folder.
    if let Some(revision) = &tool.revision
        && revision.edits.is_none()
        && !git.has_folder(repository, &revision.commit)?
    {
        bail!(
            "the folder {} is not in {} ({}). Run from a folder that it has.",
            repository.prefix,
            tool.id,
            revision.short()
        );
    }
    Ok(())
}

/// Fails if some of these cells have the file in their revisions, and others do not.
fn refuse_one_sided(sources: &[CellSource], path: &str, git: &mut Git) -> Result<()> {
    let mut last_having = None;
    let mut first_lacking = None;
    for source in sources.iter().copied() {
        let tool = &source.resolver.plan.tools[source.tool];
        let Some(revision) = &tool.revision else {
            continue;
        };
        let repository = &source.resolver.copies[&source.tool].repository;
        if git.has_file(repository, revision, path)? {
            last_having = Some(&tool.id);
        } else if first_lacking.is_none() {
            first_lacking = Some((&tool.id, revision.short(), source));
        }
    }
    let (Some(having), Some((lacking, commit, source))) = (last_having, first_lacking) else {
        return Ok(());
    };

    let shared = from_root(source, path);
    let advice = if is_program(source, path) {
        format!(
            "Choose a revision that has it. Only if it merely drives each side's own files, write \
             {shared}"
        )
    } else {
        format!(
            "To give every side the work tree's file, write {shared}. If the command makes it, \
             remove it"
        )
    };
    bail!(
        "{} is in {having}, and is missing in {lacking} ({commit}). {advice}.",
        quote(path)
    )
}
