//! Watches the files that commands name, and those that their traced runs use, so that old rounds are never shown for new files.
//!
//! A file that a session has changed is the run's own output, or was made by its setup, and is not watched.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use indexmap::IndexMap;

use super::engine::Engine;
use super::error::StageResult;
use super::planning::{CellSource, NamedBy, NamedPath, PathRole};
use super::used_files::is_of_system;
use crate::disk::real_place;
use crate::host::digest::change_time;
use crate::model::{
    ChangeTime, Event, FileMark, FilePart, GroupId, NamedFile, path_of, sha256_of, text_of,
};

/// A wildcard may name a whole disk.
const MOST_FILES: usize = 1000;

/// No more than this is read for one group, as even the quickest comparison waits for it.
const MOST_BYTES_HASHED: u64 = 16 << 20;

/// Records the files that the group's commands name or use. A round has been played, so its outputs are known as such.
pub fn note(engine: &mut Engine, group: GroupId, sources: &[CellSource]) -> StageResult {
    let mut paths = named_paths(engine, sources);
    for (path, part) in used_paths(engine, sources) {
        paths.entry(path).or_insert(part);
    }
    add(engine, group, paths, None)
}

/// Records the files of a first traced run that comes after the group's rounds. No mark tells what they were for
/// those, so one that has been touched since counts as changed.
pub fn note_late(engine: &mut Engine, group: GroupId, sources: &[CellSource]) -> StageResult {
    let first_noted = engine.state().groups[group].files_noted_at;
    add(engine, group, used_paths(engine, sources), first_noted)?;

    let known = &engine.state().groups[group];
    let mut files = known.changed_files.clone();
    for (name, file) in &known.named_files {
        if file.mark == FileMark::Lost && !files.contains(name) {
            files.push(name.clone());
        }
    }
    if files == known.changed_files {
        return Ok(());
    }
    engine.emit(Event::FilesChanged { group, files })
}

/// Marks the paths that the group does not know yet. One that has changed after `lost_after` is lost.
fn add(
    engine: &mut Engine,
    group: GroupId,
    paths: IndexMap<PathBuf, FilePart>,
    lost_after: Option<ChangeTime>,
) -> StageResult {
    if !engine.state().settings.must_earn_pass {
        return Ok(());
    }
    let resolver = engine.resolver();
    let mut files = engine.state().groups[group].named_files.clone();
    let known = files.len();
    let mut bytes_left = MOST_BYTES_HASHED;

    for (path, part) in paths {
        let name = resolver.variables.veil(&text_of(&path)).into_owned();
        let holds_secret = resolver.secrets.scrub(&name) != name;
        if holds_secret || files.contains_key(&name) || files.len() == MOST_FILES {
            continue;
        }
        let mark = match lost_after {
            Some(time) if last_change(&path) > Some(time) => Some(FileMark::Lost),
            _ => new_mark(engine, &path, &mut bytes_left),
        };
        if let Some(mark) = mark {
            files.insert(name, NamedFile { part, mark });
        }
    }

    if files.len() == known {
        return Ok(());
    }
    let noted_at = Some(SystemTime::now().into());
    engine.emit(Event::FilesNamed {
        group,
        files,
        noted_at,
    })
}

/// Records which files are no longer those of the rounds of earlier sessions.
pub fn check(engine: &mut Engine) -> StageResult {
    for group in engine.state().groups.keys() {
        let mut files = Vec::new();
        for (name, file) in engine.state().groups[group].named_files.clone() {
            if !is_unchanged(engine, &name, &file) {
                files.push(name);
            }
        }
        if files != engine.state().groups[group].changed_files {
            engine.emit(Event::FilesChanged { group, files })?;
        }
    }
    Ok(())
}

/// Stops watching the data that this session has changed after all, as a cleanup or a later stage may.
pub fn forget_outputs(engine: &mut Engine) -> Result<()> {
    // A session that has run nothing may not have looked at the files either.
    if !engine.state().has_new_samples {
        return Ok(());
    }
    for group in engine.state().groups.keys() {
        let named_files = engine.state().groups[group].named_files.clone();
        let changed_before = engine.state().groups[group].changed_files.clone();
        let mut files = BTreeMap::new();
        for (name, file) in &named_files {
            let is_old = is_older_than_session(engine, &path_named(engine, name));
            let may_be_output =
                file.part != FilePart::Code && !is_old && !changed_before.contains(name);
            if !may_be_output || is_unchanged(engine, name, file) {
                files.insert(name.clone(), file.clone());
            }
        }
        if files.len() < named_files.len() {
            engine.recorder.emit(Event::FilesNamed {
                group,
                files,
                noted_at: None,
            })?;
        }
    }
    Ok(())
}

/// A revision is known by its source, and the kernel's files have no versions.
fn unwatched_folders(engine: &Engine) -> Vec<PathBuf> {
    let resolver = engine.resolver();
    let mut folders = vec![resolver.workspace(), engine.bundle.root().to_owned()];
    folders.extend(resolver.copies.values().map(|copy| copy.top.clone()));
    folders.extend(["/proc", "/sys"].map(PathBuf::from));
    folders
}

/// What the traced runs have used and is older than this session, but for the files that are named.
fn used_paths(engine: &Engine, sources: &[CellSource]) -> IndexMap<PathBuf, FilePart> {
    let mut unwatched: Vec<PathBuf> = unwatched_folders(engine)
        .iter()
        .map(|folder| real_place(folder))
        .collect();
    // Each side's home holds what is made for it anew in every session.
    unwatched.extend(
        engine
            .resolver()
            .copies
            .values()
            .map(|copy| real_place(copy.place().home())),
    );
    let named: HashSet<PathBuf> = named_paths(engine, sources)
        .keys()
        .map(|path| real_place(path))
        .collect();

    let mut paths = IndexMap::new();
    let of_cells = sources
        .iter()
        .filter_map(|source| engine.used_files.get(&source.cell));
    for used in of_cells.flatten() {
        let is_unwatched = unwatched.iter().any(|folder| used.path.starts_with(folder));
        if !is_unwatched && !named.contains(&used.path) && is_older_than_session(engine, &used.path)
        {
            paths.entry(used.path.clone()).or_insert(used.part);
        }
    }
    paths.sort_by_key(|path, _| is_of_system(path));
    paths
}

/// Each named file that is older than this session, with its part. The code comes first.
fn named_paths(engine: &Engine, sources: &[CellSource]) -> IndexMap<PathBuf, FilePart> {
    let resolver = engine.resolver();
    let unwatched = unwatched_folders(engine);

    let mut paths: IndexMap<PathBuf, FilePart> = IndexMap::new();
    for NamedPath { path, role, by } in sources.iter().flat_map(|source| source.named_paths()) {
        let is_tool_of_hook = role == PathRole::Program
            && by != NamedBy::Timed
            && !path.starts_with(&resolver.folder);
        if !is_tool_of_hook {
            let part = part_of(role, by);
            let known = paths.entry(path).or_insert(part);
            *known = part.min(*known);
        }
    }

    paths.retain(|path, _| {
        let is_unwatched = unwatched.iter().any(|folder| path.starts_with(folder));
        !is_unwatched && path.is_file() && is_older_than_session(engine, path)
    });
    paths.sort_by_key(|_, part| *part);
    paths
}

fn part_of(role: PathRole, by: NamedBy) -> FilePart {
    match (role, by) {
        (PathRole::Data, NamedBy::Timed) => FilePart::Input,
        (PathRole::Data, _) => FilePart::OfStep,
        _ => FilePart::Code,
    }
}

fn is_older_than_session(engine: &Engine, path: &Path) -> bool {
    change_time(path).is_some_and(|changed| changed < engine.opened_at)
}

fn path_named(engine: &Engine, name: &str) -> PathBuf {
    path_of(&engine.resolver().variables.unveil(name))
}

/// A package's files keep their time of modification from one container to the next.
fn last_change(path: &Path) -> Option<ChangeTime> {
    if !is_of_system(path) {
        return change_time(path);
    }
    Some(path.metadata().ok()?.modified().ok()?.into())
}

fn names_in(folder: &Path) -> Option<FileMark> {
    let entries = folder.read_dir().ok()?.flatten();
    let mut names: Vec<String> = entries.map(|entry| text_of(entry.file_name())).collect();
    names.sort();
    Some(FileMark::Names(sha256_of(names.join("/"))))
}

fn new_mark(engine: &mut Engine, path: &Path, bytes_left: &mut u64) -> Option<FileMark> {
    if path.is_dir() {
        return names_in(path);
    }
    // Every command loads megabytes of libraries, which only an upgrade touches.
    if is_of_system(path) {
        return attributes_of(path);
    }
    let Some(rest) = bytes_left.checked_sub(path.metadata().ok()?.len()) else {
        return attributes_of(path);
    };
    *bytes_left = rest;
    engine.hashes.of(path).map(FileMark::Sha256)
}

fn attributes_of(path: &Path) -> Option<FileMark> {
    let file = path.metadata().ok()?;
    let since_epoch = file.modified().ok()?.duration_since(UNIX_EPOCH);
    Some(FileMark::Attributes {
        length: file.len(),
        modified: since_epoch.unwrap_or_default().as_millis() as u64,
    })
}

fn is_unchanged(engine: &mut Engine, name: &str, file: &NamedFile) -> bool {
    let path = path_named(engine, name);
    // A step may name a lock or a marker, whose removal is what lets the run go on.
    if file.part == FilePart::OfStep && !path.exists() {
        return true;
    }
    let present_mark = match file.mark {
        FileMark::Sha256(_) => engine.hashes.of(&path).map(FileMark::Sha256),
        FileMark::Attributes { .. } => attributes_of(&path),
        FileMark::Names(_) => names_in(&path),
        FileMark::Lost => return false,
        FileMark::Unknown(_) => return true,
    };
    present_mark.as_ref() == Some(&file.mark)
}
