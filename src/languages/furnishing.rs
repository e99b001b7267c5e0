//! Gives a copy what its revision lacks and its commands need.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::LANGUAGES;
use super::language::{Language, is_named};
use super::lender::Lender;
use super::lookup::{entries_of, text_in};
use super::place::Place;
use crate::model::{normalised, path_of};
use crate::runners::Launcher;

/// Gives a new copy its shared dependencies, once its sources and its index are in place.
pub fn furnish(place: &Place, launcher: &mut Launcher) -> Result<()> {
    let mut lender = Lender::to(place, launcher)?;
    for language in &LANGUAGES {
        lend_local_files(&mut lender, language)?;
        (language.furnish)(&mut lender)?;
        link_neighbours(&mut lender, language)?;
    }
    lender.finish()
}

/// Whether a folder is one of installed dependencies, which every copy is lent.
pub fn holds_dependencies(folder: &Path) -> bool {
    LANGUAGES
        .iter()
        .any(|language| (language.holds_dependencies)(folder))
}

/// Whether every copy is lent what the work tree has at this path from its top.
pub fn is_lent(place: &Place, way: &Path) -> bool {
    let original = place.root().join(way);
    if !place.work_tree.is_ignored(way) || !original.exists() {
        return false;
    }
    let is_file_of = |language: &Language| {
        is_named(way, language.lock_files) || is_named(way, language.local_settings)
    };
    holds_dependencies(&original) || LANGUAGES.iter().any(is_file_of)
}

fn lend_local_files(lender: &mut Lender, language: &Language) -> Result<()> {
    let place = lender.place;
    for way in local_files(place, language) {
        let original = place.root().join(&way);
        let path = place.lent_at(&way);
        if let Ok(found) = original.metadata()
            && found.is_file()
            && place
                .at(&way)
                .parent()
                .is_some_and(|folder| is_wanted_in(place, folder))
            && lender.claim(&path)?
        {
            lender.copy(&original, &found, &path)?;
        }
    }
    Ok(())
}

/// Whether the copy has a folder, or one above it that lacks only an ignored folder of settings.
fn is_wanted_in(place: &Place, folder: &Path) -> bool {
    let way = folder.strip_prefix(&place.top).unwrap_or(folder);
    folder.is_dir() || place.work_tree.is_ignored(way) && folder.parent().is_some_and(Path::is_dir)
}

/// The paths from the top at which the work tree may have a lock file or settings to lend.
fn local_files(place: &Place, language: &Language) -> Vec<PathBuf> {
    let work_tree = &place.work_tree;
    let uncommitted = work_tree.ignored.iter().chain(&work_tree.untracked);
    let lock_files = uncommitted.filter(|file| is_named(file, language.lock_files));
    let mut files: Vec<PathBuf> = lock_files.cloned().collect();

    for entry in &work_tree.ignored {
        if is_named(entry, language.local_settings) {
            files.push(entry.clone());
        }
        // A name such as `.cargo/config.toml` may lie in a folder that is ignored as a whole.
        for name in language.local_settings {
            if let Some((folder, file)) = name.split_once('/')
                && entry.ends_with(folder)
            {
                files.push(entry.join(file));
            }
        }
    }
    files
}

/// Has the path dependencies that lie beside the repository lie beside the copy too, with those
/// that they have in turn.
fn link_neighbours(lender: &mut Lender, language: &Language) -> Result<()> {
    let place = lender.place;
    let (Some(beside_root), Some(own_name)) = (place.root().parent(), place.root().file_name())
    else {
        return Ok(());
    };

    let files = lender.tracked.iter().chain(&place.work_tree.untracked);
    let mut waiting: Vec<PathBuf> = files
        .chain(&place.work_tree.ignored)
        .filter(|file| (language.is_manifest)(file))
        .map(|file| place.at(file))
        .collect();
    let mut seen = Vec::new();

    while let Some(manifest) = waiting.pop() {
        for dependency in dependencies_of(&manifest, language) {
            let Some(name) = neighbour_name(place, &dependency) else {
                continue;
            };
            let target = if name == own_name {
                place.top.clone()
            } else {
                beside_root.join(name)
            };
            let link = place.home().join(name);
            if !target.is_dir() || seen.contains(&dependency) || !lender.claim(&link)? {
                continue;
            }
            lender.link(&link, &target)?;

            let entries = entries_of(&dependency).into_iter();
            waiting.extend(entries.filter(|file| (language.is_manifest)(file)));
            seen.push(dependency);
        }
    }
    Ok(())
}

/// The folders that a manifest names, as its tool works them out: without a look at any link.
fn dependencies_of(manifest: &Path, language: &Language) -> Vec<PathBuf> {
    let text = text_in(manifest).unwrap_or_default();
    let paths = (language.path_dependencies)(&text).into_iter();
    paths
        .map(|path| normalised(&manifest.with_file_name(path_of(path))))
        .collect()
}

/// The name of the folder beside the copy in which a path lies.
fn neighbour_name<'a>(place: &Place, path: &'a Path) -> Option<&'a std::ffi::OsStr> {
    if path.starts_with(&place.top) || path.starts_with(place.annex("")) {
        return None;
    }
    path.strip_prefix(place.home()).ok()?.iter().next()
}
