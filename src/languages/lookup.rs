//! Looks up the user's folders and files. What is not there, or cannot be read, is no error.

use std::env::var_os;
use std::path::{Path, PathBuf};

use etcetera::base_strategy::{BaseStrategy, choose_base_strategy, choose_native_strategy};

use crate::model::{text_of, text_of_bytes};

/// The path in one of benchgate's own variables, unless that is unset or empty.
pub fn path_in(variable: &str) -> Option<PathBuf> {
    let value = var_os(variable).filter(|value| !value.is_empty())?;
    Some(value.into())
}

/// A path in the user's home folder.
pub fn in_home(name: &str) -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(name))
}

/// The paths that these variables hold.
pub fn paths_in(variables: &[&str]) -> Vec<PathBuf> {
    variables.iter().filter_map(|name| path_in(name)).collect()
}

/// Where a tool of this name may keep its cache. On macOS some follow the system, and some XDG.
pub fn cache_folders(name: &str) -> Vec<PathBuf> {
    let native = choose_native_strategy().map(|folders| folders.cache_dir());
    let common = choose_base_strategy().map(|folders| folders.cache_dir());
    let folders = native.into_iter().chain(common);
    folders.map(|folder| folder.join(name)).collect()
}

/// Where a tool of this name keeps its settings, by the system's own custom.
pub fn settings_folder(name: &str) -> Option<PathBuf> {
    let folders = choose_native_strategy().ok()?;
    if cfg!(target_os = "macos") {
        return Some(folders.data_dir().join(name));
    }
    Some(folders.config_dir().join(name))
}

/// The paths of what a folder holds, in order. One that cannot be read holds nothing.
pub fn entries_of(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The text of a file, with every byte of it kept.
pub fn text_in(file: &Path) -> Option<String> {
    Some(text_of_bytes(&std::fs::read(file).ok()?))
}

pub fn json_in(file: &Path) -> Option<serde_json::Value> {
    serde_json::from_str(&text_in(file)?).ok()
}

/// What a TOML text has under these keys, one within the other.
pub fn toml_value(text: &str, keys: &[&str]) -> Option<toml::Value> {
    let document = toml::Value::Table(text.parse().ok()?);
    let found = keys.iter().try_fold(&document, |table, key| table.get(key));
    found.cloned()
}

/// The text that a TOML file has under these keys.
pub fn toml_setting(file: &Path, keys: &[&str]) -> Option<String> {
    let value = toml_value(&text_in(file)?, keys)?;
    value.as_str().map(str::to_owned)
}

/// The last part of a path, as text.
pub fn name_of(path: &Path) -> String {
    text_of(path.file_name().unwrap_or_default())
}
