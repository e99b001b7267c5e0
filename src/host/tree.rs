//! Paths and mounts, and the removal of trees: never through a link, and never across a mount point.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::os;
use crate::disk::{metadata_if_present, with_real_parents};
use crate::model::StoredPath;

/// Joins without adding a separator for the root's empty path, which would turn a file into a missing folder.
pub fn within(root: &Path, relative: &Path) -> PathBuf {
    if relative.as_os_str().is_empty() {
        root.to_owned()
    } else {
        root.join(relative)
    }
}

/// A path, and if it is a link, each path that it leads through.
pub fn link_chain(path: &Path) -> Vec<PathBuf> {
    let follow = |link: &PathBuf| {
        Some(with_real_parents(
            &link.parent()?.join(fs::read_link(link).ok()?),
        ))
    };
    std::iter::successors(Some(with_real_parents(path)), follow)
        .take(40)
        .collect()
}

pub fn mount_points_under(root: &Path) -> io::Result<Vec<PathBuf>> {
    let root = with_real_parents(root);
    Ok(os::mounts()?
        .into_iter()
        .map(|(point, _)| point)
        .filter(|point| point.starts_with(&root))
        .collect())
}

/// Where the volume that holds a path is mounted, once for each mount that is stacked there.
pub fn mounted_at(path: &Path) -> io::Result<Vec<StoredPath>> {
    let holders = Vec::from_iter(
        os::mounts()?
            .into_iter()
            .map(|(point, _)| point)
            .filter(|point| path.starts_with(point)),
    );
    let innermost = holders.iter().max_by_key(|point| point.as_os_str().len());
    Ok(holders
        .iter()
        .filter(|point| Some(*point) == innermost)
        .map(StoredPath::of)
        .collect())
}

/// Whether a power loss would empty it.
pub fn is_in_memory(path: &Path) -> bool {
    os::filesystem_of(path).is_some_and(|name| ["tmpfs", "ramfs"].contains(&name.as_str()))
}

/// After a failed unmount, going on would destroy the mounted data.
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

/// For a path that is known to hold no mount point. What cannot be removed keeps nothing beside it.
pub fn remove_unmounted(root: &Path) -> io::Result<()> {
    let Some(metadata) = metadata_if_present(root)? else {
        return Ok(());
    };
    let remove = || match metadata.is_dir() || (cfg!(windows) && root.is_dir()) {
        true => fs::remove_dir_all(root),
        false => fs::remove_file(root),
    };
    remove().or_else(|_| {
        // On Unix a file's own mode is no obstacle, and it may be shared with a hard link elsewhere.
        if metadata.is_dir() || cfg!(windows) {
            let _ = os::unlock(root);
        }
        if metadata.is_dir() {
            let removed =
                Vec::from_iter(fs::read_dir(root)?.map(|entry| remove_unmounted(&entry?.path())));
            removed.into_iter().collect::<io::Result<()>>()?;
        }
        remove()
    })
}
