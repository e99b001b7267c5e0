//! What benchgate remembers between runs, outside any bundle.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use etcetera::BaseStrategy;
use indexmap::IndexMap;
use serde::de::DeserializeOwned;

use super::os;
use crate::bundle::Bundle;
use crate::disk::{Ledger, Need, Outputs, OwnFolder, real_place, sync_folder};
use crate::model::{ChangeTime, StoredPath, sha256_of_stream, text_of};
use crate::runners::temporary_folder;

const STATE_VARIABLE: &str = "BENCHGATE_STATE_DIR";
const RECENT: &str = "recent.json";
const UNRESTORED: &str = "unrestored.json";
const PACES: &str = "paces.json";
const CLOSED: &str = "closed.json";
const DISPLACED: &str = "displaced";
const WRITTEN: &str = "written.json";
const SHARED: &str = "shared-by-sides.json";
const MOST_SHARED: usize = 1000;
const MOST_WRITTEN: usize = 1000;
const MOST_CLOSED: usize = 1000;
const MOST_RECENT: usize = 50;
const MOST_PACES: usize = 20_000;

/// The folder that a variable of the environment names.
fn folder_in_variable(name: &str) -> Option<PathBuf> {
    std::path::absolute(std::env::var_os(name)?).ok()
}

/// This user's state folder, which may not exist yet.
pub fn folder() -> Result<PathBuf> {
    if let Some(folder) = folder_in_variable(STATE_VARIABLE) {
        return Ok(folder);
    }
    let Ok(base) = etcetera::choose_base_strategy() else {
        bail!("there is no home folder to keep state in. Set BENCHGATE_STATE_DIR.");
    };
    let standard = base.state_dir().unwrap_or_else(|| base.cache_dir());
    Ok(standard.join("benchgate"))
}

fn cache() -> Result<PathBuf> {
    if let Some(cache) = folder_in_variable("BENCHGATE_CACHE_DIR") {
        return Ok(cache);
    }
    let Ok(base) = etcetera::choose_base_strategy() else {
        bail!("there is no home folder to keep downloads and builds in. Set BENCHGATE_CACHE_DIR.");
    };
    Ok(base.cache_dir().join("benchgate"))
}

/// Where `fetch-competitors` puts downloads.
pub fn download_cache() -> Result<PathBuf> {
    Ok(cache()?.join("tools"))
}

/// Where the builds of revisions are kept.
pub fn build_cache() -> Result<PathBuf> {
    Ok(cache()?.join("builds"))
}

/// The same folder, once it exists.
fn created(folder: PathBuf) -> Result<PathBuf> {
    OwnFolder::at(&folder).create().with_context(|| {
        format!(
            "cannot create {}. Set {STATE_VARIABLE} to a folder that you can write",
            folder.display()
        )
    })?;
    Ok(folder)
}

/// The name that the files of the machine-wide lock start with.
pub fn machine_lock_place() -> PathBuf {
    let folder = folder_in_variable(STATE_VARIABLE).unwrap_or_else(os::machine_folder);
    folder.join("benchgate")
}

/// The start of the names of the machine-wide lock, in a folder that exists.
pub fn machine_lock_stem() -> Result<PathBuf> {
    let stem = machine_lock_place();
    if let Some(folder) = stem.parent() {
        created(folder.to_owned())?;
    }
    Ok(stem)
}

/// This user's state folder, once it exists.
pub fn created_folder() -> Result<PathBuf> {
    created(folder()?)
}

/// What this user's file of that name is called. A folder may be shared, or have been used under
/// `sudo`, and the plain name be another's.
fn own_name(folder: &Path, name: &str) -> String {
    let tagged = format!("{}-{name}", os::user_tag());
    if folder.join(&tagged).exists() || os::is_anothers(&folder.join(name)) {
        tagged
    } else {
        name.to_owned()
    }
}

fn own_path(folder: &Path, name: &str) -> PathBuf {
    folder.join(own_name(folder, name))
}

/// Where displaced files are kept that a bundle must not or cannot hold.
pub fn displaced_shelf() -> Option<PathBuf> {
    Some(own_path(&folder().ok()?, DISPLACED))
}

/// Keeps outputs off the lists and the displaced files of the state folder.
pub fn protect(outputs: &mut Outputs) {
    let Ok(folder) = folder() else { return };
    for name in [
        RECENT, UNRESTORED, PACES, CLOSED, WRITTEN, SHARED, DISPLACED,
    ] {
        outputs.protect(&own_path(&folder, name), Need::State);
    }
}

/// Where the bundles of `time` go. Without a state folder that can be written, that is among the
/// temporary files.
pub fn time_shelf() -> PathBuf {
    if let Ok(folder) = folder() {
        let shelf = own_path(&folder, "time");
        if can_be_made(&shelf) {
            return shelf;
        }
    }
    temporary_shelf()
}

/// Whether a folder, or the nearest one above it that exists, can be written in.
fn can_be_made(folder: &Path) -> bool {
    let nearest = folder.ancestors().find(|above| above.exists());
    nearest.is_some_and(|nearest| OwnFolder::at(nearest).try_writing(0).is_ok())
}

fn temporary_shelf() -> PathBuf {
    temporary_folder().join(format!("benchgate-time-{}", os::user_tag()))
}

/// Makes a bundle's folder. Among the temporary files, where everybody looks, only this user can
/// reach it.
pub fn create_bundle(bundle: &Bundle) -> std::io::Result<()> {
    let shelf = temporary_shelf();
    if bundle.root().starts_with(&shelf) && !shelf.exists() {
        OwnFolder::at(shelf).create_private()?;
    }
    bundle.folder().create()
}

/// What a file of the state folder holds. These files are conveniences, so one that cannot be read
/// is as good as empty.
fn read<T: DeserializeOwned + Default>(name: &str) -> T {
    let Ok(folder) = folder() else {
        return T::default();
    };
    let Ok(bytes) = fs::read(own_path(&folder, name)) else {
        return T::default();
    };
    serde_json::from_slice(&bytes).unwrap_or_default()
}

fn write(name: &str, value: &impl serde::Serialize) -> Result<()> {
    let folder = created_folder()?;
    OwnFolder::at(&folder).write_json(own_name(&folder, name), value)
}

fn remove(name: &str) -> Result<()> {
    let folder = folder()?;
    OwnFolder::at(&folder).remove(own_name(&folder, name))
}

/// This user's bundles, newest first. Some may be gone.
pub fn remembered_bundles() -> Vec<Bundle> {
    let roots: Vec<StoredPath> = read(RECENT);
    roots.iter().map(|root| Bundle::at(&**root)).collect()
}

/// This user's bundles that still exist, newest first.
pub fn recent_bundles() -> Vec<Bundle> {
    let mut bundles = remembered_bundles();
    bundles.retain(Bundle::exists);
    bundles
}

/// Makes a bundle the newest of those that are remembered.
pub fn remember_bundle(root: &Path) -> Result<()> {
    let mut roots: Vec<StoredPath> = read(RECENT);
    roots.retain(|other| **other != *root);
    roots.insert(0, StoredPath::of(root));
    roots.truncate(MOST_RECENT);
    write(RECENT, &roots)
}

/// The bundle without a vault that last began to change the host, and is not known to have put it
/// back.
pub fn unrestored_bundle() -> Option<Bundle> {
    let root: Option<StoredPath> = read(UNRESTORED);
    root.map(|root| Bundle::at(&*root))
}

/// Notes how a bundle without a vault stands. Its own list has the last word, so a note that fails
/// is passed over.
pub fn note_standing(root: &Path, is_restored: bool) {
    let is_noted = unrestored_bundle().is_some_and(|bundle| bundle.root() == root);
    if is_restored && is_noted {
        let _ = remove(UNRESTORED);
    } else if !is_restored && !is_noted {
        let _ = write(UNRESTORED, &StoredPath::of(root));
    }
}

/// The names of the vaults whose runs have nothing left to undo, newest first.
pub fn closed_vaults() -> Vec<String> {
    read(CLOSED)
}

pub fn note_closed_vault(name: &str) -> Result<()> {
    let mut names = closed_vaults();
    names.insert(0, name.to_owned());
    names.truncate(MOST_CLOSED);
    write(CLOSED, &names)
}

/// Seconds for one run of a cell in earlier bundles, by a hash of what it runs.
pub fn paces() -> BTreeMap<String, f64> {
    read(PACES)
}

pub fn remember_paces(latest: BTreeMap<String, f64>) -> Result<()> {
    let room_for_earlier = MOST_PACES.saturating_sub(latest.len());
    let mut paces: BTreeMap<String, f64> = paces().into_iter().take(room_for_earlier).collect();
    paces.extend(latest);
    write(PACES, &paces)
}

/// The files outside the copies that one side wrote and another used, each with its latest change then.
pub fn files_shared_by_sides() -> IndexMap<String, ChangeTime> {
    read(SHARED)
}

/// A state folder that cannot be written is no reason to stop a run, so a failure is passed over.
pub fn note_files_shared_by_sides(mut latest: IndexMap<String, ChangeTime>) {
    if latest.is_empty() {
        return;
    }
    for (path, changed) in files_shared_by_sides() {
        latest.entry(path).or_insert(changed);
    }
    latest.truncate(MOST_SHARED);
    let _ = write(SHARED, &latest);
}

/// The exports and the output that benchgate has written for this user, by their real paths.
pub fn written_files() -> Ledger {
    read(WRITTEN)
}

/// Changes the ledger of written files. Without a note, a later run only takes a file for the
/// user's, so a failure is passed over.
fn change_written_files(change: impl FnOnce(&mut Ledger)) {
    let before = written_files();
    let mut ledger = before.clone();
    change(&mut ledger);
    if ledger != before {
        ledger.forget_missing_beyond(MOST_WRITTEN);
        let _ = write(WRITTEN, &ledger);
    }
}

/// Notes that benchgate has written what these files hold.
pub fn note_written_files(files: &[PathBuf]) {
    change_written_files(|ledger| {
        for file in files {
            ledger.note(&text_of(real_place(file)), file);
        }
    });
}

/// Notes that a run is about to write these files, in case it is killed before it can say what.
pub fn note_coming_outputs<'a>(files: impl Iterator<Item = &'a Path>) {
    change_written_files(|ledger| {
        for file in files {
            ledger.note_name(&text_of(real_place(file)));
        }
    });
}

/// Copies a file to where only this user can reach it, and says where. Equal bytes share a folder.
pub fn keep_copy(file: &Path) -> Result<PathBuf> {
    let shelf = created(own_path(&folder()?, DISPLACED))?;
    let hash = sha256_of_stream(fs::File::open(file)?)?;
    let keeping = OwnFolder::at(shelf.join(format!("output-{}", &hash[..16])));
    if !keeping.root().exists() {
        keeping.create_private()?;
        sync_folder(&shelf)?;
    }
    let name = file.file_name().context("it has no name")?;
    keeping.write_copy(name, file)?;
    Ok(keeping.path(name))
}
