//! Where in a work tree the code lies that a command names, and what is known of it if Git ignores it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::host::git::Repository;
use crate::languages::holds_dependencies;
use crate::model::ToolId;

/// The code that the commands name in a work tree, and that Git ignores there. Each path is absolute.
#[derive(Clone, Default)]
pub struct IgnoredCode {
    pub(super) makers: BTreeMap<PathBuf, Maker>,
    /// What a tool's copy has turned out to lack after its build.
    pub(super) unmade: BTreeSet<(ToolId, PathBuf)>,
}

/// What may put an ignored file into a copy.
#[derive(Clone, Copy)]
pub(super) enum Maker {
    /// It lies in a folder of dependencies, which every copy is given.
    Dependencies,
    Build,
    /// The build itself starts with it.
    Nothing,
}

/// A path from the top of the work tree, if it lies there. It may get there by way of a link, as
/// `$PWD` may.
pub(super) fn within_work_tree(repository: &Repository, path: &Path) -> Option<PathBuf> {
    let root = &repository.root;
    if let Ok(within) = path.strip_prefix(root) {
        return Some(within.to_owned());
    }
    if path.is_relative() {
        return None;
    }
    if path.canonicalize().is_ok_and(|real| real == *root) {
        return Some(PathBuf::new());
    }
    let entry = path
        .ancestors()
        .skip(1)
        .filter(|folder| {
            folder
                .canonicalize()
                .is_ok_and(|real| real.starts_with(root))
        })
        .last()?;
    let rest = path.strip_prefix(entry).ok()?;
    let real_entry = entry.canonicalize().ok()?;
    Some(real_entry.strip_prefix(root).ok()?.join(rest))
}

pub(super) fn is_among_dependencies(place: &Path) -> bool {
    place.ancestors().any(holds_dependencies)
}
