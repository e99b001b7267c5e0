//! The folders above a saved tree, which a run may have made or removed along with it.

use std::fs;
use std::io;
use std::path::Path;

use anyhow::{Context, Result};

use super::saved_tree::SavedTree;
use crate::host::item::Attributes;
use crate::host::os;
use crate::host::snapshot::Snapshot;
use crate::model::StoredPath;

/// A folder above the tree, with the attributes that it had.
type Parent = (StoredPath, Attributes);

fn unmade(folder: &Path) -> String {
    let folder = folder.display();
    format!("cannot make the folder {folder} above it as it was")
}

/// Makes the folders above the tree that are gone, and gives them, outermost first.
///
/// One that is there is not the resource's, and stays as it is.
pub fn make_missing<'a>(saved: &SavedTree<'a>) -> Result<Vec<&'a Parent>> {
    if saved.inventory.is_empty() {
        return Ok(Vec::new());
    }
    let Some(innermost) = saved.root().parent() else {
        return Ok(Vec::new());
    };

    let parents = saved.snapshot.parents.iter();
    let missing = parents.filter(|(folder, _)| !folder.exists()).collect();
    fs::create_dir_all(innermost).with_context(|| unmade(innermost))?;
    Ok(missing)
}

/// Gives each folder its owner and its mode, innermost first, and fails with the first that it
/// cannot.
pub fn set_attributes(parents: &[&Parent]) -> Result<()> {
    let mut outcome = Ok(());
    for (folder, attributes) in parents.iter().rev() {
        let set = set_attributes_of(folder, attributes).with_context(|| unmade(folder));
        outcome = outcome.and(set);
    }
    outcome
}

fn set_attributes_of(folder: &Path, attributes: &Attributes) -> io::Result<()> {
    let metadata = fs::symlink_metadata(folder)?;
    os::set_attributes(folder, &metadata, attributes)
}

/// Removes the folders above the tree that were not there when it was saved.
pub fn remove_new(snapshot: &Snapshot) {
    for parent in &snapshot.absent_parents {
        // One that holds anything else is somebody's work, and stays.
        let _ = fs::remove_dir(parent);
    }
}
