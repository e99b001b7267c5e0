//! Makes the private copy of a revision or of a work tree.
//!
//! A copy is a repository of its own that borrows the objects, so a build may ask Git for its version.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::program::Git;
use super::repository::Repository;
use super::source::{Source, found_at, settings_in};
use crate::disk::OwnFolder;
use crate::host::os;
use crate::model::{os_string, text_of};

/// The digits in the name of a commit, in a repository that uses SHA-1.
const SHA1_LENGTH: usize = 40;

impl Git<'_> {
    /// Makes the copy at `top` in this folder. Whatever links the revision has, nothing outside the
    /// copy is changed.
    pub fn copy(&mut self, source: &Source, outer: &OwnFolder, top: &Path) -> Result<()> {
        let copy = outer.make_way_for_folder(top)?;
        self.make_borrowing_repository(source, &copy)?;
        self.carry_tags(&source.repository, copy.root())?;
        self.carry_filters(&source.repository, copy.root())?;

        let commit = source.commit.as_str();
        let checkout = [
            "checkout",
            "--quiet",
            "--no-recurse-submodules",
            "--detach",
            commit,
        ];
        self.run(copy.root(), &checkout)?;

        // All removals come first, as a file may have taken a folder's place, or the other way round.
        for path in &source.edited {
            copy.remove(path)?;
        }
        for path in &source.edited {
            copy_file(&source.repository.root, &copy, path)
                .with_context(|| format!("cannot copy {}", path.display()))?;
        }

        for part in &source.parts {
            // The revision may have a link there, or files of its own, where the work tree has a
            // repository.
            copy.remove(&part.path)?;
            self.copy(&part.source, &copy, &part.path)?;
        }
        Ok(())
    }

    /// Makes an empty repository that reads the objects of the source's own.
    fn make_borrowing_repository(&mut self, source: &Source, copy: &OwnFolder) -> Result<()> {
        let format = if source.commit.len() > SHA1_LENGTH {
            "--object-format=sha256"
        } else {
            "--object-format=sha1"
        };
        self.run(copy.root(), &["init", "--quiet", "--template=", format])?;

        let store = &source.repository.store;
        let objects = os_string(&format!("{}/objects\n", text_of(store)));
        copy.put(".git/objects/info/alternates", objects.as_encoded_bytes())?;

        let shallow = store.join("shallow");
        if shallow.exists() {
            copy.put_copy(".git/shallow", &shallow)?;
        }
        Ok(())
    }

    /// Only `git describe` needs the tags, and most builds do without it, so this may fail.
    fn carry_tags(&mut self, repository: &Repository, copy: &Path) -> Result<()> {
        let store = text_of(&repository.store);
        let tags = "refs/tags/*:refs/tags/*";
        self.ask(
            copy,
            &["fetch", "--quiet", "--no-recurse-submodules", &store, tags],
        )?;
        Ok(())
    }

    /// Gives the copy the settings without which a file would differ between it and the work tree.
    fn carry_filters(&mut self, repository: &Repository, copy: &Path) -> Result<()> {
        let keys = r"^(filter\.|core\.(autocrlf|eol)$)";
        let query = ["config", "--local", "--null", "--get-regexp", keys];
        let listing = self.ask(&repository.store, &query)?.unwrap_or_default();
        for (key, value) in settings_in(&listing) {
            self.run(copy, &["config", "--", key, value])?;
        }
        Ok(())
    }
}

/// Copies what the work tree at `root` has at a path, if that is a file or a link.
fn copy_file(root: &Path, copy: &OwnFolder, path: &Path) -> Result<()> {
    let original = root.join(path);
    match found_at(root, path)? {
        Some(found) if found.is_symlink() => copy.put_link(path, |link| {
            os::create_link(&fs::read_link(original)?, link)
        }),
        Some(found) if found.is_file() => copy.put_copy(path, &original),
        _ => Ok(()),
    }
}
