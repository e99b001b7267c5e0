//! Watches the scripts and the data that commands name, so that old rounds are never shown for new files.
//!
//! A file that a session has changed is the run's own output, or was made by its setup, and is not watched.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::Result;
use indexmap::IndexMap;

use super::engine::Engine;
use super::error::StageResult;
use super::planning::{CellSource, NamedBy, NamedPath, PathRole};
use crate::host::digest::change_time;
use crate::model::{Event, FileMark, FilePart, GroupId, NamedFile, path_of, text_of};

/// A wildcard may name a whole disk.
const MOST_FILES: usize = 1000;

/// No more than this is read for one group, as even the quickest comparison waits for it.
const MOST_BYTES_HASHED: u64 = 16 << 20;

/// Records the files that the group's commands name. A round has been played, so its outputs are known as such.
pub fn note(engine: &mut Engine, group: GroupId, sources: &[CellSource]) -> StageResult {
    if !engine.state().settings.must_earn_pass {
        return Ok(());
    }
    let resolver = engine.resolver();
    let mut files = engine.state().groups[group].named_files.clone();
    let known = files.len();
    let mut bytes_left = MOST_BYTES_HASHED;

    for (path, part) in watched_paths(engine, sources) {
        let name = resolver.variables.veil(&text_of(&path)).into_owned();
        let holds_secret = resolver.secrets.scrub(&name) != name;
        if holds_secret || files.contains_key(&name) || files.len() == MOST_FILES {
            continue;
        }
        if let Some(mark) = new_mark(engine, &path, &mut bytes_left) {
            files.insert(name, NamedFile { part, mark });
        }
    }

    if files.len() == known {
        return Ok(());
    }
    engine.emit(Event::FilesNamed { group, files })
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
            engine.recorder.emit(Event::FilesNamed { group, files })?;
        }
    }
    Ok(())
}

/// Each file that is older than this session, with its part. The code comes first.
fn watched_paths(engine: &Engine, sources: &[CellSource]) -> IndexMap<PathBuf, FilePart> {
    let resolver = engine.resolver();
    // A revision is known by its source, and the kernel's files have no versions.
    let mut unwatched = vec![resolver.workspace(), engine.bundle.root().to_owned()];
    unwatched.extend(resolver.copies.values().map(|copy| copy.top.clone()));
    unwatched.extend(["/proc", "/sys"].map(PathBuf::from));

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

fn new_mark(engine: &mut Engine, path: &Path, bytes_left: &mut u64) -> Option<FileMark> {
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
        FileMark::Unknown(_) => return true,
    };
    present_mark.as_ref() == Some(&file.mark)
}
