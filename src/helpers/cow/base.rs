//! The immutable checkout that `reflink` clones and `overlay` mounts.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::git::{Finish, git};
use super::layout::{Checkout, Workshop, cannot, remove_folder};

pub struct Base {
    pub path: PathBuf,
    pub reused: bool,
}

impl Base {
    /// Finds the base or makes it. Of several workers, one makes it and the others wait.
    pub fn obtain(workshop: &Workshop, checkout: Checkout) -> Result<Self> {
        let _lock = lock(workshop)?;
        let path = workshop.base(checkout);
        let base = Self {
            reused: path.exists(),
            path,
        };
        if !base.reused {
            // It gets its name only when it is whole.
            let draft = base.path.with_extension("draft");
            let records = register(workshop, &draft, checkout)?;
            git(&draft, &["read-tree", "-mu", "HEAD"]).finish()?;
            fs::rename(records.join("index"), base.index())?;
            fs::remove_file(draft.join(".git"))?;
            remove_folder(&records)?;
            fs::rename(&draft, &base.path).with_context(cannot("make", &base.path))?;
        }
        Ok(base)
    }

    /// Git's index of the base, which knows what a sparse checkout leaves out.
    pub fn index(&self) -> PathBuf {
        self.path.with_extension("index")
    }

    /// Fills a folder with clones. A file that cannot be cloned is an error, never a copy.
    pub fn clone_into(&self, view: &Path) -> Result<()> {
        for entry in walkdir::WalkDir::new(&self.path).min_depth(1) {
            let entry = entry?;
            let clone = view.join(entry.path().strip_prefix(&self.path)?);
            let cloned = match entry.file_type() {
                kind if kind.is_dir() => fs::create_dir(&clone),
                #[cfg(unix)]
                kind if kind.is_symlink() => {
                    std::os::unix::fs::symlink(fs::read_link(entry.path())?, &clone)
                }
                _ => reflink_copy::reflink(entry.path(), &clone),
            };
            cloned.with_context(cannot("clone", entry.path()))?;
        }
        Ok(())
    }
}

/// Held while a tool's repository or bases change.
pub fn lock(workshop: &Workshop) -> Result<File> {
    let path = workshop.root().join("lock");
    let file = File::create(&path).with_context(cannot("write", &path))?;
    file.lock()?;
    Ok(file)
}

/// Makes an empty worktree, and gives the folder in which Git keeps its records.
pub fn register(workshop: &Workshop, folder: &Path, checkout: Checkout) -> Result<PathBuf> {
    git(
        &workshop.repository(),
        &["worktree", "add", "--detach", "--no-checkout"],
    )
    .arg(folder)
    .arg("HEAD")
    .finish()?;
    if let Some(sparse_dir) = workshop.work.sparse_dir(checkout)? {
        git(
            folder,
            &[
                "sparse-checkout",
                "set",
                "--cone",
                "--skip-checks",
                "--",
                &sparse_dir,
            ],
        )
        .finish()?;
    }
    let pointer = fs::read_to_string(folder.join(".git"))?;
    Ok(folder.join(
        pointer
            .trim_end()
            .strip_prefix("gitdir: ")
            .context("git wrote an unknown .git file")?,
    ))
}
