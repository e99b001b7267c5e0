//! Removes what a build has made, which may be read-only or have something mounted in it.

use std::path::Path;

use anyhow::{Context, Result};

use crate::host::tree;

/// Removes a file, a link or a whole folder of the cache, if it is there.
pub fn remove_tree(path: &Path) -> Result<()> {
    // Reading the list of mounts for each of many files would take long.
    if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        return tree::remove(path);
    }
    tree::remove_unmounted(path).with_context(|| format!("cannot remove {}", path.display()))
}
