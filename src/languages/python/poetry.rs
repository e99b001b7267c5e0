//! Poetry, which keeps a project's environment in a folder of its own, under a hash of the path.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use sha2::{Digest, Sha256};

use crate::languages::lookup::{
    cache_folders, entries_of, name_of, path_in, settings_folder, text_in, toml_setting, toml_value,
};
use crate::languages::place::Place;
use crate::languages::variables::Variables;
use crate::model::{path_of, text_of};

const SHELF_VARIABLE: &str = "POETRY_VIRTUALENVS_PATH";

/// A setting of the project's or, failing that, of the user's.
fn setting(project: &Path, keys: &[&str]) -> Option<String> {
    let users = path_in("POETRY_CONFIG_DIR").or_else(|| settings_folder("pypoetry"));
    toml_setting(&project.join("poetry.toml"), keys)
        .or_else(|| toml_setting(&users?.join("config.toml"), keys))
}

/// The folder in which Poetry keeps its environments.
fn shelf(project: &Path) -> Option<PathBuf> {
    if let Some(shelf) = path_in(SHELF_VARIABLE) {
        return Some(shelf);
    }
    let usual_cache = || {
        let name = if cfg!(windows) {
            "pypoetry/Cache"
        } else {
            "pypoetry"
        };
        cache_folders(name).into_iter().next()
    };
    let cache = path_in("POETRY_CACHE_DIR")
        .or_else(|| setting(project, &["cache-dir"]).map(PathBuf::from))
        .or_else(usual_cache)?;
    match setting(project, &["virtualenvs", "path"]) {
        Some(path) => Some(path_of(&path.replace("{cache-dir}", &text_of(cache)))),
        None => Some(cache.join("virtualenvs")),
    }
}

/// The part of an environment's name that stands for the project's path.
fn hash_of(project: &Path) -> String {
    let mut path = text_of(project);
    if cfg!(windows) {
        path = path.to_lowercase();
    }
    URL_SAFE.encode(Sha256::digest(path))[..8].to_owned()
}

/// The environment that `poetry run` would use for a project, if that lies outside it.
pub fn environment_of(project: &Path) -> Option<PathBuf> {
    let shelf = shelf(project)?;
    let mark = format!("-{}-py", hash_of(project));
    let mut candidates = entries_of(&shelf);
    candidates.retain(|folder| name_of(folder).contains(&mark));

    // There is one for each version of Python, of which `poetry env use` may have chosen one.
    let choices = text_in(&shelf.join("envs.toml")).unwrap_or_default();
    let is_chosen = |folder: &PathBuf| {
        let name = name_of(folder);
        let (stem, version) = name.rsplit_once("-py").unwrap_or_default();
        toml_value(&choices, &[stem, "minor"])
            .is_some_and(|chosen| chosen.as_str() == Some(version))
    };
    let made = |folder: &PathBuf| folder.metadata().and_then(|found| found.modified()).ok();
    let best = candidates
        .into_iter()
        .max_by_key(|folder| (is_chosen(folder), made(folder)))?;

    // One in the project comes first.
    (!project.join(".venv").is_dir()).then_some(best)
}

/// An environment that Poetry makes for a copy is to go with that, and not stay among the user's.
pub fn set_variables(place: &Place, variables: &mut Variables) {
    variables.set(SHELF_VARIABLE, place.annex("python/poetry"));
}
