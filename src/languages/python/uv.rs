//! uv, which builds a project again whenever its files are newer than its install.

use std::fs::read;
use std::path::Path;
use std::time::SystemTime;

use serde_json::json;

use super::distribution::Distribution;
use crate::host::{creation_time, stamp};
use crate::languages::lookup::json_in;
use crate::languages::place::Place;
use crate::languages::variables::Variables;

/// The file in a `.dist-info` with the times that the project's files had when it was built.
pub const RECORD_OF_SOURCES: &str = "uv_cache.json";

/// The files whose times those are, unless the project names others.
const MANIFESTS: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];

/// A build may start with `uv venv`, which refuses to replace the environment that the side is lent.
pub fn set_variables(variables: &mut Variables) {
    variables.set("UV_VENV_CLEAR", "1");
}

/// When the last of a project's manifests was changed.
fn time_of_manifests(project: &Path) -> Option<SystemTime> {
    let found = MANIFESTS
        .iter()
        .filter_map(|name| project.join(name).metadata().ok());
    found.map(|found| stamp(&found).changed).max()
}

/// The record with the copy's times, if the user's install is as good for the copy as a new one.
///
/// To build the project again, `uv run` would fetch its build backend. If uv does not accept this
/// record, it only does that.
pub fn own_record(file: &Path, place: &Place) -> Option<String> {
    let distribution = Distribution::at(file.parent()?.to_owned())?;
    let project = distribution.origin()?;
    let own_project = place.in_copy(&project)?;
    let mut record = json_in(file)?;

    let is_alike = |name: &&str| read(project.join(name)).ok() == read(own_project.join(name)).ok();
    let is_current = record["timestamp"] == json!(time_of_manifests(&project)?);
    if !is_current || !MANIFESTS.iter().all(is_alike) || !distribution.code().is_empty() {
        return None;
    }

    record["timestamp"] = json!(time_of_manifests(&own_project)?);
    let folders = record
        .get_mut("directories")
        .and_then(|folders| folders.as_object_mut());
    for (name, mark) in folders.into_iter().flatten() {
        *mark = json!(mark_of(&own_project.join(name)));
    }
    Some(record.to_string())
}

/// What uv knows a folder by: when it was made or, where that is not kept, its number.
fn mark_of(folder: &Path) -> Option<serde_json::Value> {
    match creation_time(folder) {
        Some(time) => Some(json!(time)),
        None => Some(json!(stamp(&folder.metadata().ok()?).identity)),
    }
}
