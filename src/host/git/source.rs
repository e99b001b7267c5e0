//! What a copy is made from, and the digest of what is not committed.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::entries::{Entry, IndexEntry};
use super::repository::Repository;
use crate::disk::metadata_if_present;
use crate::host::digest;
use crate::model::{sha256_of, text_of};

/// All that a copy of a revision is made from: a commit, the edits on top of it, and the
/// repositories within it.
pub struct Source {
    pub(super) repository: Repository,
    /// A repository in a work tree may have no commit yet.
    pub(super) commit: Option<String>,
    /// The paths that are taken from the work tree, sorted, so each folder is before what it holds.
    pub(super) edited: Vec<PathBuf>,
    /// The repositories that are checked out in a work tree, as submodules or untracked.
    pub(super) parts: Vec<Part>,
    /// Only a work tree has one.
    pub(super) index: Option<Index>,
}

/// A repository within a work tree.
pub(super) struct Part {
    pub path: PathBuf,
    pub source: Source,
    /// It is not just what the outer commit names.
    pub is_edited: bool,
}

/// What is staged in a work tree.
#[derive(Default)]
pub(super) struct Index {
    pub entries: Vec<IndexEntry>,
    /// The paths that `git add --intent-to-add` has announced.
    pub intended: Vec<PathBuf>,
    /// Staged changes that the work tree does not show: of a file outside a sparse checkout, or of
    /// a submodule that is not checked out.
    pub unseen: Vec<Entry>,
    /// The tracked paths whose changes do not count, as the run itself writes them.
    pub left_out: Vec<PathBuf>,
}

/// What is at a path, unless a link lies on the way there. For Git, such a file is gone.
pub(super) fn found_at(root: &Path, path: &Path) -> io::Result<Option<Metadata>> {
    for folder in path.ancestors().skip(1) {
        let is_root = folder.as_os_str().is_empty();
        if !is_root && root.join(folder).is_symlink() {
            return Ok(None);
        }
    }
    metadata_if_present(&root.join(path))
}

/// Whether a repository is checked out at a path, with no link on the way there.
pub(super) fn is_repository_at(root: &Path, path: &Path) -> io::Result<bool> {
    Ok(found_at(root, &path.join(".git"))?.is_some())
}

/// What tells one edit of a path from another: a link's target, a file's hash, or else nothing.
pub(super) fn content_at(root: &Path, path: &Path) -> Result<String> {
    let place = root.join(path);
    match found_at(root, path)? {
        Some(found) if found.is_symlink() => Ok(text_of(fs::read_link(place)?)),
        Some(found) if found.is_file() => digest::of_file(&place).with_context(|| {
            let place = place.display();
            format!("cannot read {place}. Mend that, or have Git ignore it")
        }),
        _ => Ok(String::new()),
    }
}

impl Source {
    pub(super) fn of_commit(repository: &Repository, commit: &str) -> Self {
        Self {
            repository: repository.clone(),
            commit: Some(commit.to_owned()),
            edited: Vec::new(),
            parts: Vec::new(),
            index: None,
        }
    }

    pub(super) fn is_edited_at(&self, path: &Path) -> bool {
        self.edited
            .binary_search_by(|edited| edited.as_path().cmp(path))
            .is_ok()
    }

    /// Whether anything in it is not committed.
    pub(super) fn has_edits(&self) -> bool {
        !self.edited.is_empty()
            || !self.unseen().is_empty()
            || self.parts.iter().any(|part| part.is_edited)
    }

    pub(super) fn unseen(&self) -> &[Entry] {
        self.index.as_ref().map_or(&[], |index| &index.unseen)
    }

    /// The entries whose content comes from Git's objects: those of the index, or else of this tree.
    pub(super) fn stored_entries<'a>(&'a self, tree: &'a [Entry]) -> Vec<&'a Entry> {
        let Some(index) = &self.index else {
            return tree.iter().collect();
        };
        let is_a_part = |path: &Path| self.parts.iter().any(|part| part.path == path);
        let entries = index.entries.iter().filter(|staged| staged.stage == 0);
        entries
            .map(|staged| &staged.entry)
            .filter(|entry| !self.is_edited_at(&entry.path) && !is_a_part(&entry.path))
            .filter(|entry| !index.left_out.contains(&entry.path))
            .collect()
    }

    /// A digest of all that is not committed, as it is in the work tree or in a copy of it.
    pub fn edits_in(&self, root: &Path) -> Result<Option<String>> {
        let mut lines = Vec::new();
        for path in &self.edited {
            lines.push(format!("{}\0{}", text_of(path), content_at(root, path)?));
        }
        for entry in self.unseen() {
            lines.push(format!("{}\0{}", text_of(&entry.path), entry.object));
        }
        for part in &self.parts {
            if !part.is_edited {
                continue;
            }
            let edits = part.source.edits_in(&root.join(&part.path))?;
            let edits = edits.unwrap_or_default();
            let commit = part.source.commit.as_deref().unwrap_or_default();
            lines.push(format!("{}\0{commit}{edits}", text_of(&part.path)));
        }

        if lines.is_empty() {
            return Ok(None);
        }
        Ok(Some(sha256_of(lines.join("\0"))))
    }
}
