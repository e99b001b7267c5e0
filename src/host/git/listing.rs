//! What a work tree holds, by what Git makes of it. Every path is from its top.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::program::Git;
use crate::model::{normalised, path_of};

impl Git<'_> {
    /// The files in the index, with those of the submodules that are checked out.
    pub fn tracked_files(&mut self, root: &Path) -> Result<BTreeSet<PathBuf>> {
        let mut files = self.list_files(root, &["--cached"])?;
        if !files.contains(Path::new(".gitmodules")) {
            return Ok(files);
        }
        files.extend(self.list_files(root, &["--cached", "--recurse-submodules"])?);
        Ok(files)
    }

    /// The files that are neither in the index nor ignored.
    pub fn untracked_files(&mut self, root: &Path) -> Result<BTreeSet<PathBuf>> {
        self.list_files(root, &["--others", "--exclude-standard"])
    }

    /// The ignored files, and in place of theirs the folders that hold nothing else.
    pub fn ignored_entries(&mut self, root: &Path) -> Result<BTreeSet<PathBuf>> {
        self.list_files(
            root,
            &["--others", "--ignored", "--exclude-standard", "--directory"],
        )
    }

    fn list_files(&mut self, root: &Path, flags: &[&str]) -> Result<BTreeSet<PathBuf>> {
        let listing = self.run(root, &[&["ls-files", "-z"], flags].concat())?;
        Ok(paths_in(&listing).collect())
    }
}

fn paths_in(listing: &str) -> impl Iterator<Item = PathBuf> {
    listing
        .split_terminator('\0')
        .map(|path| normalised(&path_of(path)))
}
