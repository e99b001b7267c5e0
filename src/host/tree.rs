//! Paths and mounts, and the removal of trees: never through a link, and never across a mount point.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::os;
use crate::disk::{metadata_if_present, with_real_parents};
use crate::model::StoredPath;

/// Links may form a loop, so a chain of them is cut off where Linux gives up too.
const LONGEST_LINK_CHAIN: usize = 40;

/// The whole path of an entry in a tree.
///
/// It adds no separator for the root's empty path, which would turn a file into a missing folder.
pub fn within(root: &Path, relative: &Path) -> PathBuf {
    if relative.as_os_str().is_empty() {
        root.to_owned()
    } else {
        root.join(relative)
    }
}

/// Where a path leads in one step, if it is a link.
fn link_target(link: &Path) -> Option<PathBuf> {
    let folder = link.parent()?;
    let target = fs::read_link(link).ok()?;
    Some(with_real_parents(&folder.join(target)))
}

/// A path, and if it is a link, each path that it leads through.
pub fn link_chain(path: &Path) -> Vec<PathBuf> {
    let first = with_real_parents(path);
    std::iter::successors(Some(first), |link| link_target(link))
        .take(LONGEST_LINK_CHAIN)
        .collect()
}

fn mount_points() -> io::Result<Vec<PathBuf>> {
    let mounts = os::mounts()?;
    Ok(mounts.into_iter().map(|(point, _)| point).collect())
}

/// The mount points at or under a path, in the order of mounting.
pub fn mount_points_under(root: &Path) -> io::Result<Vec<PathBuf>> {
    let root = with_real_parents(root);
    let mut points = mount_points()?;
    points.retain(|point| point.starts_with(&root));
    Ok(points)
}

/// Where the volume that holds a path is mounted, once for each mount that is stacked there.
pub fn mounted_at(path: &Path) -> io::Result<Vec<StoredPath>> {
    let mut holders = mount_points()?;
    holders.retain(|point| path.starts_with(point));

    let innermost = holders.iter().max_by_key(|point| point.as_os_str().len());
    let stacked = holders.iter().filter(|point| Some(*point) == innermost);
    Ok(stacked.map(StoredPath::of).collect())
}

/// Whether a power loss would empty the volume that holds a path.
pub fn is_in_memory(path: &Path) -> bool {
    matches!(os::filesystem_of(path).as_deref(), Some("tmpfs" | "ramfs"))
}

/// Fails if anything is mounted in a tree. After a failed unmount, a removal would destroy the
/// mounted data.
fn refuse_mounted(root: &Path) -> Result<()> {
    if let Some(point) = mount_points_under(root)?.last() {
        bail!(
            "{} is still mounted, so nothing was removed. Unmount it",
            point.display()
        );
    }
    Ok(())
}

/// Removes a file, a link or a whole folder, if it is there.
pub fn remove(root: &Path) -> Result<()> {
    if metadata_if_present(root)?.is_some() {
        refuse_mounted(root)?;
    }
    remove_unmounted(root).with_context(|| format!("cannot remove {}", root.display()))
}

/// Removes a path that is known to hold no mount point. What cannot be removed keeps nothing
/// beside it.
pub fn remove_unmounted(root: &Path) -> io::Result<()> {
    let Some(metadata) = metadata_if_present(root)? else {
        return Ok(());
    };
    if remove_at_once(root, &metadata).is_ok() {
        return Ok(());
    }

    // On Unix a file's own mode is no obstacle, and it may be shared with a hard link elsewhere.
    if metadata.is_dir() || cfg!(windows) {
        let _ = os::unlock(root);
    }
    if metadata.is_dir() {
        remove_entries(root)?;
    }
    remove_at_once(root, &metadata)
}

fn remove_at_once(path: &Path, metadata: &Metadata) -> io::Result<()> {
    // Windows takes a link to a folder for a folder.
    if metadata.is_dir() || (cfg!(windows) && path.is_dir()) {
        fs::remove_dir_all(path)
    } else {
        fs::remove_file(path)
    }
}

/// Removes every entry of a folder that it can, and fails with the first that it cannot.
fn remove_entries(folder: &Path) -> io::Result<()> {
    let mut outcome = Ok(());
    for entry in fs::read_dir(folder)? {
        let removed = entry.and_then(|entry| remove_unmounted(&entry.path()));
        outcome = outcome.and(removed);
    }
    outcome
}
