//! Paths as people type them.

use std::path::{Path, PathBuf};

/// Replaces a leading `~` with the home folder.
pub fn expand_home(text: &str) -> PathBuf {
    match (Path::new(text).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest).components().collect(),
        _ => PathBuf::from(text),
    }
}

/// The absolute form of a path that starts from `base`. Links are left as they are.
pub fn resolve(text: &str, base: &Path) -> PathBuf {
    base.join(expand_home(text)).components().collect()
}
