//! The folder and the variables that keep a command to its copy.

use std::env::var_os;
use std::path::{Path, PathBuf};
use std::sync::PoisonError;

use super::place::Place;
use super::relocation::Relocation;
use super::variables::Variables;
use super::{LANGUAGES, go};
use crate::host::git::REPOSITORY_VARIABLES;
use crate::model::{Surroundings, os_string, sha256_of, text_of};

const MARK_LENGTH: usize = 16;

/// The variables that name the folder for temporary files.
const TEMPORARY_FOLDER: &[&str] = if cfg!(windows) {
    &["TEMP", "TMP"]
} else {
    &["TMPDIR"]
};

/// The surroundings of a command that runs in a copy, before the suite's own settings. The disk is
/// looked at only once for each place.
pub fn surroundings(place: &Place, temporary_folder: &Path) -> Surroundings {
    let known = place.work_tree.variables.lock();
    let mut known = known.unwrap_or_else(PoisonError::into_inner);
    let mut env = known
        .entry(place.top.clone())
        .or_insert_with(|| variables_of(place).into_pairs())
        .clone();

    go::keep_apart_in_cache(place, &side_mark(temporary_folder), &mut env);
    for name in TEMPORARY_FOLDER {
        env.push((name.to_string(), text_of(temporary_folder)));
    }
    Surroundings {
        cwd: text_of(place.folder()),
        env,
        unset_env: REPOSITORY_VARIABLES.map(str::to_owned).into(),
    }
}

/// A word that no other side has, in this run or in another.
pub fn side_mark(temporary_folder: &Path) -> String {
    sha256_of(text_of(temporary_folder))[..MARK_LENGTH].to_owned()
}

fn variables_of(place: &Place) -> Variables {
    let mut variables = Variables::default();
    variables.set("PWD", place.folder());

    for language in &LANGUAGES {
        for name in language.search_paths {
            variables.set_entries(name, search_path_in(place, variables.entries(name)));
        }
        for name in language.flag_variables {
            if let Some(flags) = flags_in(place, name) {
                variables.set(name, os_string(&flags));
            }
        }
    }

    for language in &LANGUAGES {
        if let Some(installer) = &language.installer
            && place
                .work_tree
                .files()
                .any(|file| (language.is_manifest)(file))
        {
            installer.redirect(place, &mut variables);
        }
        (language.set_variables)(place, &mut variables);
    }
    variables
}

/// A search path whose entries lead into the copy in place of the work tree.
fn search_path_in(place: &Place, entries: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut own = Vec::new();
    for entry in entries {
        let Some(way) = place.work_tree.way_to(&entry) else {
            own.push(entry);
            continue;
        };
        own.push(place.at(&way));
        // No build may make an ignored folder, such as one with a toolchain, so it stays in reach.
        if place.work_tree.is_ignored(&way) && entry.is_dir() {
            own.push(entry);
        }
    }
    own
}

/// The flags in a variable with the copy in place of the work tree, if they name that.
fn flags_in(place: &Place, variable: &str) -> Option<String> {
    let flags = text_of(var_os(variable)?);
    let own = Relocation::of_sources(place).apply(&flags);
    (own != flags).then_some(own)
}
