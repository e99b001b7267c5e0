//! Paths as people type them.

use std::path::{Path, PathBuf};

use crate::model::path_of;

/// Replaces a leading `~` with the home folder.
pub fn expand_home(text: &str) -> PathBuf {
    let path = path_of(text);
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest).components().collect(),
        _ => path,
    }
}

/// The absolute form of a path that starts from `base`. Links are left as they are.
pub fn resolve(text: &str, base: &Path) -> PathBuf {
    base.join(expand_home(text)).components().collect()
}
