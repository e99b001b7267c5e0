//! What benchgate remembers between runs, outside any bundle.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;
use serde::de::DeserializeOwned;

use crate::bundle::{Bundle, Durability, write_json};

const STATE_VARIABLE: &str = "BENCHGATE_STATE_DIR";
const RECENT: &str = "recent.json";
const UNRESTORED: &str = "unrestored.json";
const PACES: &str = "paces.json";
const MOST_RECENT: usize = 50;
const MOST_PACES: usize = 20_000;

fn variable(name: &str) -> Option<PathBuf> {
    std::path::absolute(std::env::var_os(name)?).ok()
}

pub fn folder() -> Result<PathBuf> {
    let standard = || {
        let base = etcetera::choose_base_strategy().ok()?;
        Some(base.state_dir().unwrap_or_else(|| base.cache_dir()).join("benchgate"))
    };
    variable(STATE_VARIABLE)
        .or_else(standard)
        .context("there is no home folder to keep state in. Set BENCHGATE_STATE_DIR.")
}

/// Where `fetch-competitors` puts downloads.
pub fn download_cache() -> Result<PathBuf> {
    let standard = || Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("benchgate"));
    let cache = variable("BENCHGATE_CACHE_DIR").or_else(standard);
    Ok(cache.context("there is no home folder to keep downloads in. Set BENCHGATE_CACHE_DIR.")?.join("tools"))
}

fn created(folder: PathBuf) -> Result<PathBuf> {
    fs::create_dir_all(&folder).with_context(|| {
        format!("cannot create {}. Set {STATE_VARIABLE} to a folder that you can write", folder.display())
    })?;
    Ok(folder)
}

/// The name that the files of the machine-wide lock start with.
pub fn machine_lock_stem() -> Result<PathBuf> {
    Ok(created(variable(STATE_VARIABLE).unwrap_or_else(super::os::machine_folder))?.join("benchgate"))
}

/// These files are conveniences, so one that cannot be read is as good as empty.
fn read<T: DeserializeOwned + Default>(name: &str) -> T {
    let bytes = folder().ok().and_then(|folder| fs::read(folder.join(name)).ok());
    bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

/// This user's bundles that still exist, newest first.
pub fn recent_bundles() -> Vec<Bundle> {
    read::<Vec<PathBuf>>(RECENT).into_iter().map(Bundle::at).filter(Bundle::exists).collect()
}

pub fn remember_bundle(root: &Path) -> Result<()> {
    let others = read::<Vec<PathBuf>>(RECENT).into_iter().filter(|other| other != root);
    let recent: Vec<PathBuf> = std::iter::once(root.to_owned()).chain(others).take(MOST_RECENT).collect();
    write_json(&created(folder()?)?.join(RECENT), Durability::Derived, &recent)
}

/// The bundle that last began to change the host and is not known to have put it back.
pub fn unrestored_bundle() -> Option<Bundle> {
    read::<Option<PathBuf>>(UNRESTORED).map(Bundle::at)
}

pub fn note_unrestored(root: &Path) -> Result<()> {
    write_json(&created(folder()?)?.join(UNRESTORED), Durability::Synced, &root)
}

pub fn note_restored(root: &Path) {
    if let Some(folder) = folder().ok().filter(|_| unrestored_bundle().is_some_and(|bundle| bundle.root() == root)) {
        // A note that stays is harmless: the bundle's own manifest has the last word.
        let _ = fs::remove_file(folder.join(UNRESTORED));
    }
}

/// Seconds for one run of a cell in earlier bundles, by a hash of what it runs.
pub fn paces() -> BTreeMap<String, f64> {
    read(PACES)
}

pub fn remember_paces(latest: BTreeMap<String, f64>) -> Result<()> {
    let mut paces: BTreeMap<String, f64> = paces().into_iter().take(MOST_PACES.saturating_sub(latest.len())).collect();
    paces.extend(latest);
    write_json(&created(folder()?)?.join(PACES), Durability::Derived, &paces)
}
