//! Whether each revision's copy has the files that its command names, and whether the command uses that copy at all.

use anyhow::{Result, bail};
use indexmap::IndexSet;

use super::resolver::Resolver;
use super::source::CellSource;
use crate::disk::with_real_parents;
use crate::host::git::Git;
use crate::model::{
    CellId, Invocation, Notice, Placeholder, Purpose, is_interpreter, path_of, quote,
};
use crate::runners::locate;

/// There are none under a shell.
fn words_of(source: CellSource) -> Vec<String> {
    if let Invocation::Words(words) = source.command_in_round(1).invocation {
        words
    } else {
        Vec::new()
    }
}

/// The words of a cell's command that may be files of its copy.
fn relative_paths(source: CellSource) -> Vec<String> {
    let is_path = |word: &String| {
        word.contains(['.', '/', '\\'])
            && !word.starts_with(['-', '~'])
            && path_of(word).is_relative()
    };
    words_of(source)
        .into_iter()
        .filter(|word| source.settings.cwd.is_none() && is_path(word))
        .collect()
}

fn from_root(source: CellSource, path: &str) -> String {
    let prefix = source
        .resolver
        .copies
        .get(&source.tool)
        .map_or("", |copy| &copy.repository.prefix);
    format!(
        "{{root}}/{prefix}{} ({{{{root}}}} in a suite)",
        path.trim_start_matches("./")
    )
}

/// Refuses what can be known to fail or to mislead, and gives warnings. A history goes on without a revision.
pub fn check(resolver: &Resolver, git: &mut Git) -> Result<IndexSet<Notice>> {
    let plan = &resolver.plan;
    let (mut seen, mut warnings) = (IndexSet::new(), IndexSet::new());
    for group in &plan.groups {
        let cells = group
            .cells
            .iter()
            .copied()
            .filter(|cell| plan.tool_of(*cell).revision.is_some());
        let sides = Vec::from_iter(
            cells.map(|cell| (cell, relative_paths(CellSource::of(resolver, cell)))),
        );
        for (cell, _) in &sides {
            warnings.extend(check_program(CellSource::of(resolver, *cell))?);
        }
        if group.design.purpose == Purpose::History {
            continue;
        }
        for (cell, paths) in &sides {
            let source = CellSource::of(resolver, *cell);
            if seen.insert((String::new(), vec![source.tool])) {
                refuse_missing_folder(source, git)?;
            }
            for path in paths {
                let cells = Vec::from_iter(
                    sides
                        .iter()
                        .filter(|(_, own)| own.contains(path))
                        .map(|(cell, _)| *cell),
                );
                if seen.insert((
                    path.clone(),
                    Vec::from_iter(cells.iter().map(|cell| plan.cells[*cell].tool)),
                )) {
                    refuse_one_sided(resolver, &cells, path, git)?;
                }
            }
        }
    }
    Ok(warnings)
}

/// A program in the real work tree is the same on every side. It may be a driver of theirs, or a mistake.
fn check_program(source: CellSource) -> Result<Option<Notice>> {
    let root = with_real_parents(&source.resolver.copies[&source.tool].repository.root);
    let Some(word) = words_of(source)
        .into_iter()
        .next()
        .filter(|word| !is_interpreter(word))
    else {
        return Ok(None);
    };
    let found = locate(&word, &source.command_in_round(1)).map(|path| with_real_parents(&path));
    let Some(path) = found
        .as_deref()
        .and_then(|path| path.strip_prefix(root).ok())
    else {
        return Ok(None);
    };
    if path_of(&word).is_absolute() && !source.timed_template().uses(&Placeholder::Root) {
        bail!(
            "{} is in the real work tree, so every side would run the same file. Give it a relative path.",
            quote(&word)
        );
    }
    Ok(Some(Notice::SharedProgram {
        path: path.to_owned(),
    }))
}

fn refuse_missing_folder(source: CellSource, git: &mut Git) -> Result<()> {
    let tool = &source.resolver.plan.tools[source.tool];
    let repository = &source.resolver.copies[&source.tool].repository;
    match tool
        .revision
        .as_ref()
        .filter(|revision| revision.edits.is_none())
    {
        Some(revision) if !git.has_folder(repository, &revision.commit)? => {
            let folder = &repository.prefix;
            bail!(
                "the folder {folder} is not in {} ({}). Run from a folder that it has.",
                tool.id,
                revision.short()
            )
        }
        _ => Ok(()),
    }
}

fn refuse_one_sided(
    resolver: &Resolver,
    cells: &[CellId],
    path: &str,
    git: &mut Git,
) -> Result<()> {
    let (mut having, mut lacking) = (None, None);
    for source in cells.iter().map(|cell| CellSource::of(resolver, *cell)) {
        let tool = &resolver.plan.tools[source.tool];
        let Some(revision) = &tool.revision else {
            continue;
        };
        match git.has_file(&resolver.copies[&source.tool].repository, revision, path)? {
            true => having = Some(&tool.id),
            false => lacking = lacking.or(Some((&tool.id, revision.short(), source))),
        }
    }
    let Some((having, (lacking, commit, source))) = having.zip(lacking) else {
        return Ok(());
    };
    let shared = from_root(source, path);
    let advice = match words_of(source)
        .first()
        .is_some_and(|program| program == path)
    {
        true => {
            format!(
                "Choose a revision that has it. Only if it merely drives each side's own files, write {shared}"
            )
        }
        false => format!(
            "To give every side the work tree's file, write {shared}. If the command makes it, remove it"
        ),
    };
    bail!(
        "{} is in {having}, and is missing in {lacking} ({commit}). {advice}.",
        quote(path)
    )
}

/// For a cell that has failed: a file that its command names, and that only the real work tree has.
pub fn advice_on_failure(source: CellSource) -> Option<String> {
    let copy = source
        .resolver
        .copies
        .get(&source.tool)
        .filter(|copy| copy.folder().is_dir())?;
    let real = copy.repository.root.join(path_of(&copy.repository.prefix));
    let is_left_behind = |path: &String| {
        real.join(path_of(path)).exists() && !copy.folder().join(path_of(path)).exists()
    };
    let path = relative_paths(source).into_iter().find(is_left_behind)?;
    Some(match words_of(source).first() == Some(&path) {
        true => format!("Its copy lacks {}, which a build must make", quote(&path)),
        false => {
            format!(
                "Its copy lacks {}. For the work tree's file, write {}",
                quote(&path),
                from_root(source, &path)
            )
        }
    })
}
