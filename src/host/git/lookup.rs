//! Whether the copy of a revision will have a path, before there is a copy. Only the text of a file is fetched.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use super::call::Call;
use super::entries::{Entry, Mode};
use super::fetching::if_fetched;
use super::program::Git;
use super::repository::Repository;
use super::source::{found_at, is_repository_at};
use crate::model::{Revision, WORK_TREE, path_of, text_of};

/// The system itself follows no more links than this.
const MOST_LINKS: usize = 40;

/// What a revision has at a path.
pub(super) enum Found {
    Nothing,
    /// A file, or a link that is the last part of the path.
    File,
    Folder,
    /// A link lies on the way, and this is the path with that resolved.
    Elsewhere(PathBuf),
}

impl Found {
    /// The same, as it is seen from the repository that has this one at a path.
    fn within(self, path: &Path) -> Self {
        match self {
            Self::Elsewhere(inner) => Self::Elsewhere(path.join(inner)),
            other => other,
        }
    }

    fn through_link(link: &Path, target: &Path, rest: &Path) -> Self {
        Self::Elsewhere(link.with_file_name(target).join(rest))
    }
}

/// A relative path without `.` and `..`, unless it leads out of its folder.
fn within_top(path: &Path) -> Option<PathBuf> {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => plain.push(name),
            Component::CurDir => {}
            Component::ParentDir if plain.pop() => {}
            _ => return None,
        }
    }
    Some(plain)
}

/// Each folder on the way to a path and then the path itself, outermost first.
pub(super) fn way_to(path: &Path) -> Vec<&Path> {
    let mut way: Vec<&Path> = path.ancestors().collect();
    way.pop();
    way.reverse();
    way
}

/// A path as Git writes it, with slashes on every system.
pub(super) fn git_text(path: &Path) -> String {
    let names: Vec<String> = path.iter().map(text_of).collect();
    names.join("/")
}

impl Git<'_> {
    /// What a revision has at a path from its top.
    ///
    /// Where a partial clone has not fetched a commit's folders, the answer is that for `HEAD`.
    pub(super) fn look_up(
        &mut self,
        repository: &Repository,
        revision: &Revision,
        path: &Path,
    ) -> Result<Found> {
        let commit = Some(revision.commit.as_str()).filter(|_| revision.name != WORK_TREE);
        let mut found = if_fetched(self.follow(repository, commit, path))?;
        if found.is_none()
            && let Some(head) = self.find_commit(repository, "HEAD")?
        {
            found = if_fetched(self.follow(repository, Some(&head), path))?;
        }
        Ok(found.unwrap_or(Found::Nothing))
    }

    /// The text of a commit's file, with every link followed. It lacks a last line break.
    pub(super) fn text_at(
        &mut self,
        repository: &Repository,
        commit: &str,
        path: &Path,
    ) -> Result<Option<String>> {
        let mut path = path.to_owned();
        for _ in 0..MOST_LINKS {
            let Some(plain) = within_top(&path) else {
                break;
            };
            let Some(entry) = self.first_entry_towards(repository, commit, &plain)? else {
                break;
            };
            let rest = plain.strip_prefix(&entry.path)?;
            if entry.mode == Mode::Submodule
                && let Some(inner) = self.submodules_among(repository, commit, [&entry])?.pop()
            {
                return self.text_at(&inner.repository, &inner.commit, rest);
            }

            let is_file = rest.as_os_str().is_empty()
                && !matches!(entry.mode, Mode::Folder | Mode::Submodule);
            if !is_file && entry.mode != Mode::Link {
                break;
            }
            let text = self.run(
                Call::from(repository).fetching(),
                &["cat-file", "blob", &entry.object],
            )?;
            if entry.mode != Mode::Link {
                return Ok(Some(text));
            }
            path = entry.path.with_file_name(path_of(&text)).join(rest);
        }
        Ok(None)
    }

    /// Whether a commit has the folder at which the repository was opened, or may prove to have it
    /// when it is fetched.
    pub fn has_folder(&mut self, repository: &Repository, commit: &str) -> Result<bool> {
        let found = self.follow(repository, Some(commit), &path_of(&repository.prefix));
        Ok(matches!(if_fetched(found)?, None | Some(Found::Folder)))
    }

    /// What a commit, or else the work tree, has at a path, with the links on the way followed.
    fn follow(
        &mut self,
        repository: &Repository,
        commit: Option<&str>,
        path: &Path,
    ) -> Result<Found> {
        let mut path = path.to_owned();
        for _ in 0..MOST_LINKS {
            if path.is_absolute() {
                let is_file = path.symlink_metadata().is_ok_and(|found| !found.is_dir());
                return Ok(if is_file { Found::File } else { Found::Nothing });
            }
            let Some(plain) = within_top(&path) else {
                break;
            };
            let found = match commit {
                Some(commit) => self.find_in_commit(repository, commit, &plain)?,
                None => self.find_in_work_tree(repository, &plain)?,
            };
            match found {
                Found::Elsewhere(resolved) => path = resolved,
                settled => return Ok(settled),
            }
        }
        Ok(Found::Nothing)
    }

    fn find_in_commit(
        &mut self,
        repository: &Repository,
        commit: &str,
        path: &Path,
    ) -> Result<Found> {
        if path.as_os_str().is_empty() {
            return Ok(Found::Folder);
        }
        match self.first_entry_towards(repository, commit, path)? {
            Some(entry) => self.find_from(repository, commit, &entry, path),
            None => Ok(Found::Nothing),
        }
    }

    /// The entry at the path, or one on the way to it that is no folder.
    fn first_entry_towards(
        &mut self,
        repository: &Repository,
        commit: &str,
        path: &Path,
    ) -> Result<Option<Entry>> {
        let way: Vec<String> = way_to(path).into_iter().map(git_text).collect();
        let way: Vec<&str> = way.iter().map(String::as_str).collect();
        let entries = self.entries_at(repository, commit, &way)?;
        Ok(entries
            .into_iter()
            .find(|entry| path.starts_with(&entry.path)))
    }

    /// Goes on from a stored entry, which is at the path or on the way to it.
    fn find_from(
        &mut self,
        repository: &Repository,
        commit: &str,
        entry: &Entry,
        path: &Path,
    ) -> Result<Found> {
        let rest = path.strip_prefix(&entry.path)?;
        let is_last = rest.as_os_str().is_empty();
        match entry.mode {
            Mode::Folder | Mode::Submodule if is_last => Ok(Found::Folder),
            _ if is_last => Ok(Found::File),
            Mode::Link => {
                let target =
                    self.read_from(repository, commit, &["cat-file", "blob", &entry.object])?;
                Ok(Found::through_link(&entry.path, &path_of(&target), rest))
            }
            Mode::Submodule => {
                let Some(inner) = self.submodules_among(repository, commit, [entry])?.pop() else {
                    return Ok(Found::Nothing);
                };
                let found = self.find_in_commit(&inner.repository, &inner.commit, rest)?;
                Ok(found.within(&entry.path))
            }
            _ => Ok(Found::Nothing),
        }
    }

    fn find_in_work_tree(&mut self, repository: &Repository, path: &Path) -> Result<Found> {
        let root = &repository.root;
        let way = way_to(path);
        let Some(first) = way.first() else {
            return Ok(Found::Folder);
        };
        let index = self.index_of(repository, &[&text_of(first)])?;
        let staged = index
            .iter()
            .find(|staged| path.starts_with(&staged.entry.path));

        for step in way {
            let rest = path.strip_prefix(step)?;
            let is_tracked = staged.is_some_and(|staged| staged.entry.path == step);
            let Some(found) = found_at(root, step)? else {
                break;
            };
            let has_tracked_files = || {
                index
                    .iter()
                    .any(|staged| staged.entry.path.starts_with(step))
            };
            let is_repository =
                is_repository_at(root, step)? && (is_tracked || !has_tracked_files());
            if found.is_dir() && !is_repository {
                continue;
            }
            if !is_tracked && !self.is_untracked(repository, step)? {
                return Ok(Found::Nothing);
            }

            if is_repository {
                let inner = if is_tracked {
                    self.open_submodule(&root.join(step))?
                } else {
                    self.open(&root.join(step))?
                };
                return Ok(self.find_in_work_tree(&inner, rest)?.within(step));
            }
            if rest.as_os_str().is_empty() {
                return Ok(Found::File);
            }
            if found.is_symlink() {
                return Ok(Found::through_link(
                    step,
                    &fs::read_link(root.join(step))?,
                    rest,
                ));
            }
            return Ok(Found::Nothing);
        }

        // The copy also has what is outside a sparse checkout, or in a submodule that is only kept.
        if let Some(staged) = staged
            && (staged.is_skipped
                || staged.entry.mode == Mode::Submodule && root.join(&staged.entry.path).is_dir())
        {
            return self.find_from(repository, "HEAD", &staged.entry, path);
        }
        Ok(Found::Nothing)
    }

    /// Whether a path that is not in the index counts. One that Git ignores is no part of the work
    /// tree.
    fn is_untracked(&mut self, repository: &Repository, path: &Path) -> Result<bool> {
        let query = [
            "ls-files",
            "--others",
            "--exclude-standard",
            "--",
            &git_text(path),
        ];
        Ok(!self.run(repository, &query)?.is_empty())
    }
}
