//! The user as whom this process acts, on Linux and macOS.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::process::geteuid;

pub fn is_elevated() -> bool {
    geteuid().is_root()
}

/// Whether something is at this path that another user owns.
pub fn is_anothers(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|metadata| metadata.uid() != geteuid().as_raw())
}

/// What tells this user's files from those of the others.
pub fn user_tag() -> String {
    geteuid().as_raw().to_string()
}
