//! What Git knows of a path whose one version is to be laid into every copy.

use std::collections::HashSet;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::entries::Mode;
use super::lookup::{Found, git_text, way_to};
use super::program::Git;
use super::repository::Repository;
use super::source::{content_at, found_at, is_repository_at};
use super::work_tree::is_left_out;
use crate::disk::with_real_parents;
use crate::host::os;
use crate::model::{Revision, WORK_TREE, path_of, sha256_of, text_of};

/// A new file is compared with so many deleted ones at most.
const MOST_DELETED_FILES: usize = 200;

/// What a revision has at a path.
#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    Nothing,
    /// A file or a link.
    File,
    Folder,
}

/// The files and links at or under one path, each from the top of its tree.
#[derive(Default, PartialEq)]
pub struct Listing {
    pub files: Vec<PathBuf>,
    /// What a copy of the work tree has there and the disk has not, each with its object: the files
    /// outside a sparse checkout, and submodules that are not checked out.
    pub unseen: Vec<(PathBuf, String)>,
}

impl Listing {
    /// All that is on the disk at a path, but for Git's own folders. No link is followed.
    pub fn of_disk(top: &Path, path: &Path) -> Result<Self> {
        let mut listing = Self::default();
        if found_at(top, path)?.is_none() {
            return Ok(listing);
        }
        let walk = WalkDir::new(top.join(path))
            .follow_root_links(false)
            .sort_by_file_name();
        for entry in walk
            .into_iter()
            .filter_entry(|entry| entry.file_name() != ".git")
        {
            let entry = entry?;
            if entry.file_type().is_file() || entry.file_type().is_symlink() {
                listing
                    .files
                    .push(entry.path().strip_prefix(top)?.to_owned());
            }
        }
        Ok(listing)
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.unseen.is_empty()
    }

    /// Whether the files have the same kinds, modes and contents under both tops.
    pub fn is_alike_under(&self, one_top: &Path, other_top: &Path) -> Result<bool> {
        for file in &self.files {
            let one = one_top.join(file).symlink_metadata()?;
            let other = other_top.join(file).symlink_metadata()?;
            if one.file_type() != other.file_type()
                || os::is_executable(&one) != os::is_executable(&other)
            {
                return Ok(false);
            }
        }
        Ok(self.digest(one_top)? == self.digest(other_top)?)
    }

    /// A digest of the names and of what they hold under this top.
    pub fn digest(&self, top: &Path) -> Result<String> {
        let mut parts = Vec::new();
        for path in &self.files {
            parts.extend([text_of(path), content_at(top, path)?]);
        }
        for (path, object) in &self.unseen {
            parts.extend([text_of(path), object.clone()]);
        }
        Ok(sha256_of(parts.join("\0")))
    }
}

impl Git<'_> {
    /// What a revision has at a path from its top.
    pub fn presence(
        &mut self,
        repository: &Repository,
        revision: &Revision,
        path: &Path,
    ) -> Result<Presence> {
        let is_work_tree = revision.name == WORK_TREE;
        Ok(match self.look_up(repository, revision, path)? {
            Found::File => Presence::File,
            Found::Folder => Presence::Folder,
            // The work tree has a folder only by the files in it.
            _ if is_work_tree && !self.unignored_files(repository, path)?.is_empty() => {
                Presence::Folder
            }
            Found::Nothing | Found::Elsewhere(_) => Presence::Nothing,
        })
    }

    /// The work tree's files at a path, without those that are at or under one of `left_out`. Files
    /// that Git ignores count only if there are no others.
    pub fn work_tree_files(
        &mut self,
        repository: &Repository,
        path: &Path,
        left_out: &[PathBuf],
    ) -> Result<Listing> {
        let root = &repository.root;
        let mut listing = self.unignored_files(repository, path)?;
        if listing.is_empty() {
            listing = Listing::of_disk(root, path)?;
        }

        let left_out: Vec<PathBuf> = left_out
            .iter()
            .map(|path| with_real_parents(path))
            .collect();
        listing
            .files
            .retain(|file| !is_left_out(root, file, &left_out));
        listing.files.sort();
        listing.files.dedup();
        Ok(listing)
    }

    fn unignored_files(&mut self, repository: &Repository, path: &Path) -> Result<Listing> {
        let root = &repository.root;
        // Git lists a repository within its own as one entry, and nothing of what that holds.
        let is_repository = |step: &&Path| is_repository_at(root, step).unwrap_or(false);
        let start = git_text(way_to(path).into_iter().find(is_repository).unwrap_or(path));
        let start = if start.is_empty() { "." } else { &start };

        let mut listing = Listing::default();
        for staged in self.index_of(repository, &[start])? {
            let entry = staged.entry;
            let is_submodule = entry.mode == Mode::Submodule;
            if is_submodule && is_repository_at(root, &entry.path)? {
                let inner = self.open_submodule(&root.join(&entry.path))?;
                self.add_inner_files(&mut listing, &inner, &entry.path, path)?;
            } else if entry.path.starts_with(path) {
                match found_at(root, &entry.path)? {
                    Some(found) if !found.is_dir() => listing.files.push(entry.path),
                    _ if is_submodule || staged.is_skipped => {
                        listing.unseen.push((entry.path, entry.object))
                    }
                    _ => {}
                }
            }
        }

        let query = [
            "ls-files",
            "--others",
            "--exclude-standard",
            "-z",
            "--",
            start,
        ];
        for name in self.run(repository, &query)?.split_terminator('\0') {
            let untracked = path_of(name.trim_end_matches('/'));
            if is_repository_at(root, &untracked)? {
                let inner = self.open(&root.join(&untracked))?;
                self.add_inner_files(&mut listing, &inner, &untracked, path)?;
            } else if untracked.starts_with(path) {
                listing.files.push(untracked);
            }
        }
        Ok(listing)
    }

    /// Adds the files of the repository at `place` that are under a path of the outer one.
    fn add_inner_files(
        &mut self,
        listing: &mut Listing,
        inner: &Repository,
        place: &Path,
        path: &Path,
    ) -> Result<()> {
        let rest = match path.strip_prefix(place) {
            Ok(rest) => rest,
            Err(_) if place.starts_with(path) => Path::new(""),
            Err(_) => return Ok(()),
        };
        let found = self.unignored_files(inner, rest)?;
        listing
            .files
            .extend(found.files.iter().map(|file| place.join(file)));
        listing.unseen.extend(
            found
                .unseen
                .into_iter()
                .map(|(file, object)| (place.join(file), object)),
        );
        Ok(())
    }

    /// Whether the history up to a commit may have more than one version of a path.
    pub fn has_several_versions(
        &mut self,
        repository: &Repository,
        commit: &str,
        path: &Path,
    ) -> Result<bool> {
        let query = ["rev-list", "--max-count=2", commit, "--", &git_text(path)];
        let commits = self.attempt(repository, &query)?;
        Ok(!commits.is_ok_and(|commits| commits.lines().count() <= 1))
    }

    /// Whether a file of `newer` is one of the older commit under a new name, as far as Git can tell.
    pub fn is_renamed(
        &mut self,
        repository: &Repository,
        older: &str,
        newer: &Revision,
        path: &Path,
    ) -> Result<bool> {
        let mut query = if newer.name == WORK_TREE {
            vec!["diff-index", "--cached", older]
        } else {
            vec!["diff-tree", "-r", older, &newer.commit]
        };
        query.extend([
            "--find-renames",
            "--diff-filter=R",
            "--name-only",
            "-z",
            "--",
        ]);
        let names = self.attempt(repository, &query)?.unwrap_or_default();
        if names
            .split_terminator('\0')
            .any(|name| path_of(name) == path)
        {
            return Ok(true);
        }
        Ok(newer.name == WORK_TREE && self.is_like_deleted_file(repository, older, path)?)
    }

    /// Git pairs no untracked file with a deleted one, so after a plain `mv` that is done here.
    fn is_like_deleted_file(
        &mut self,
        repository: &Repository,
        older: &str,
        path: &Path,
    ) -> Result<bool> {
        let Ok(text) = fs::read_to_string(repository.root.join(path)) else {
            return Ok(false);
        };
        let query = [
            "diff-index",
            "--diff-filter=D",
            "--name-only",
            "-z",
            older,
            "--",
        ];
        let deleted = self.attempt(repository, &query)?.unwrap_or_default();
        let of_its_kind = deleted
            .split_terminator('\0')
            .filter(|name| path_of(name).extension() == path.extension());
        for name in of_its_kind.take(MOST_DELETED_FILES) {
            let old_text = self.attempt(
                repository,
                &["cat-file", "blob", &format!("{older}:{name}")],
            )?;
            if old_text.is_ok_and(|old_text| share_most_lines(&old_text, &text)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Whether half of the longer text's lines are in the other, which is about where Git sees a rename.
fn share_most_lines(one: &str, other: &str) -> bool {
    let one: HashSet<&str> = one.lines().collect();
    let other: HashSet<&str> = other.lines().collect();
    one.intersection(&other).count() * 2 >= one.len().max(other.len())
}

/// Whether a file of the work tree is a program that was compiled, and no script.
pub fn is_compiled(path: &Path) -> Result<bool> {
    if !path.is_file() {
        return Ok(false);
    }
    let mut start = Vec::new();
    fs::File::open(path)
        .and_then(|file| file.take(512).read_to_end(&mut start))
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(!start.starts_with(b"#!") && start.contains(&0))
}
