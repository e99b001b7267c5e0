//! The immutable checkout that `reflink` clones and `overlay` mounts.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::git::{RunCommand, git, sparse_checkout_arguments};
use super::layout::{Checkout, ToolFolder, cannot, remove_folder};

/// A base is one checkout of the tree, whose files all the views of a tool share.
pub struct Base {
    pub path: PathBuf,
    /// Whether the base was there already.
    pub reused: bool,
}

impl Base {
    /// Finds the base or makes it. Of several workers, one makes it and the others wait.
    pub fn obtain(tool_folder: &ToolFolder, checkout: Checkout) -> Result<Self> {
        let _lock = lock(tool_folder)?;
        let path = tool_folder.base(checkout);
        let base = Self {
            reused: path.exists(),
            path,
        };
        if !base.reused {
            base.make(tool_folder, checkout)?;
        }
        Ok(base)
    }

    fn make(&self, tool_folder: &ToolFolder, checkout: Checkout) -> Result<()> {
        // The base gets its name only when it is whole.
        let draft = self.path.with_extension("draft");
        let records = register(tool_folder, &draft, checkout)?;
        git(&draft, &["read-tree", "-mu", "HEAD"]).run_to_end()?;
        fs::rename(records.join("index"), self.index())?;
        fs::remove_file(draft.join(".git"))?;
        remove_folder(&records)?;
        fs::rename(&draft, &self.path).with_context(cannot("make", &self.path))
    }

    /// Names Git's index of the base, which knows what a sparse checkout leaves out.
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

/// Takes the lock that is held while a tool's repository or bases change. Closing the file frees
/// it.
pub fn lock(tool_folder: &ToolFolder) -> Result<File> {
    let path = tool_folder.root().join("lock");
    let file = File::create(&path).with_context(cannot("write", &path))?;
    file.lock()?;
    Ok(file)
}

/// Makes an empty worktree, and gives the folder in which Git keeps its records.
pub fn register(tool_folder: &ToolFolder, folder: &Path, checkout: Checkout) -> Result<PathBuf> {
    let repository = tool_folder.repository();
    let mut add = git(
        &repository,
        &["worktree", "add", "--detach", "--no-checkout"],
    );
    add.arg(folder).arg("HEAD").run_to_end()?;
    if let Some(sparse_dir) = tool_folder.work.sparse_dir(checkout)? {
        git(folder, &sparse_checkout_arguments(&sparse_dir)).run_to_end()?;
    }
    let pointer = fs::read_to_string(folder.join(".git"))?;
    let records = pointer
        .trim_end()
        .strip_prefix("gitdir: ")
        .context("git wrote an unknown .git file")?;
    Ok(folder.join(records))
}
