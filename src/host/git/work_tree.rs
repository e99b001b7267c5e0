//! Reads the source of a revision: for a work tree, how it differs from its commit. Nothing here
//! fetches or writes.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::entries::{Entry, IndexEntry, Mode, Reach};
use super::fetching::if_fetched;
use super::program::Git;
use super::repository::Repository;
use super::source::{Index, Part, Source, found_at, is_repository_at};
use crate::disk::with_real_parents;
use crate::host::os;
use crate::model::{Revision, WORK_TREE, text_of};

/// So many paths fit on any system's command line.
const FILES_PER_COMMAND: usize = 100;

pub(super) fn is_left_out(root: &Path, path: &Path, left_out: &[PathBuf]) -> bool {
    let place = with_real_parents(&root.join(path));
    left_out.iter().any(|folder| place.starts_with(folder))
}

/// Whether the index alone has this entry, though the operator has not deleted it.
fn is_unseen(root: &Path, staged: &IndexEntry) -> Result<bool> {
    Ok(match found_at(root, &staged.entry.path)? {
        None => staged.is_skipped,
        Some(found) => staged.stage == 0 && staged.entry.mode == Mode::Submodule && found.is_dir(),
    })
}

impl Git<'_> {
    /// The source of a revision. Of a work tree, whatever is at or under a path of `left_out` does
    /// not count.
    pub fn source(
        &mut self,
        repository: &Repository,
        revision: &Revision,
        left_out: &[PathBuf],
    ) -> Result<Source> {
        let commit = &revision.commit;
        if revision.name == WORK_TREE {
            let left_out: Vec<PathBuf> = left_out
                .iter()
                .map(|path| with_real_parents(path))
                .collect();
            return self.work_tree(repository, Some(commit.clone()), &left_out);
        }

        // What a partial clone has not fetched is checked when it is copied.
        if let Some(entries) = if_fetched(self.entries_of(repository, commit))? {
            if_fetched(self.check_submodules(repository, commit, &entries))?;
        }
        Ok(Source::of_commit(repository, commit))
    }

    fn work_tree(
        &mut self,
        repository: &Repository,
        head: Option<String>,
        left_out: &[PathBuf],
    ) -> Result<Source> {
        let root = &repository.root;
        let entries = self.index_of(repository, &[])?;
        let staged_at: HashMap<&Path, &IndexEntry> = entries
            .iter()
            .map(|staged| (staged.entry.path.as_path(), staged))
            .collect();

        let mut index = Index::default();
        let mut edited = self.hidden_edits(repository, &entries)?;
        let mut parts: Vec<Part> = Vec::new();
        for change in self.changes_in(repository, Reach::Everything)? {
            let path = change.path;
            let staged = staged_at.get(path.as_path());
            if is_left_out(root, &path, left_out) {
                index.left_out.extend(staged.map(|_| path));
                continue;
            }
            if is_repository_at(root, &path)? {
                let is_submodule =
                    staged.is_some_and(|staged| staged.entry.mode == Mode::Submodule);
                let inner = if is_submodule {
                    self.open_submodule(&root.join(&path))?
                } else {
                    self.open(&root.join(&path))?
                };
                let source = self.inner_work_tree(&inner, left_out)?;
                // One that is no longer tracked is listed twice.
                parts.retain(|part| part.path != path);
                parts.push(Part {
                    path,
                    source,
                    is_edited: true,
                });
            } else if let Some(staged) = staged
                && is_unseen(root, staged)?
            {
                index.unseen.push(staged.entry.clone());
            } else {
                index
                    .intended
                    .extend(change.is_intended.then(|| path.clone()));
                edited.push(path);
            }
        }
        edited.sort();
        edited.dedup();

        index.entries = entries;
        let mut source = Source {
            repository: repository.clone(),
            commit: head,
            edited,
            parts,
            index: Some(index),
        };
        self.add_unlisted_submodules(&mut source, left_out)?;
        if let Some(commit) = &source.commit {
            if_fetched(self.check_submodules(repository, commit, source.stored_entries(&[])))?;
        }
        Ok(source)
    }

    fn inner_work_tree(&mut self, inner: &Repository, left_out: &[PathBuf]) -> Result<Source> {
        let head = self.find_commit(inner, "HEAD")?;
        self.work_tree(inner, head, left_out)
    }

    /// A submodule that `git status` does not list has an index and times too, and its own settings
    /// may hide an edit.
    fn add_unlisted_submodules(&mut self, source: &mut Source, left_out: &[PathBuf]) -> Result<()> {
        let root = &source.repository.root;
        let mut parts = Vec::new();
        for entry in source.stored_entries(&[]) {
            let path = &entry.path;
            if entry.mode != Mode::Submodule
                || !is_repository_at(root, path)?
                || is_left_out(root, path, left_out)
            {
                continue;
            }
            let inner = self.open_submodule(&root.join(path))?;
            let inner = self.inner_work_tree(&inner, left_out)?;
            parts.push(Part {
                path: path.clone(),
                is_edited: inner.has_edits() || inner.commit.as_ref() != Some(&entry.object),
                source: inner,
            });
        }
        source.parts.extend(parts);
        Ok(())
    }

    /// The edits that `git status` does not show, as Git was told to assume none or to skip the file.
    fn hidden_edits(
        &mut self,
        repository: &Repository,
        index: &[IndexEntry],
    ) -> Result<Vec<PathBuf>> {
        let unwatched: Vec<&IndexEntry> = index
            .iter()
            .filter(|staged| staged.is_unwatched() && staged.entry.mode != Mode::Submodule)
            .collect();
        if unwatched.is_empty() {
            return Ok(Vec::new());
        }

        let settings = self.settings_of(repository)?;
        let mut edited = Vec::new();
        let mut files = Vec::new();
        for staged in unwatched {
            let entry = &staged.entry;
            let is_edited = match found_at(&repository.root, &entry.path)? {
                None => !staged.is_skipped,
                Some(found) if found.is_symlink() => !self.is_same_link(repository, entry)?,
                Some(found) if found.is_file() => {
                    files.push(entry);
                    let is_executable =
                        os::is_executable(&found).filter(|_| settings.trusts_modes());
                    match entry.mode {
                        Mode::Link => settings.makes_links(),
                        mode => is_executable.is_some_and(|is| is != (mode == Mode::Executable)),
                    }
                }
                Some(_) => true,
            };
            if is_edited {
                edited.push(entry.path.clone());
            }
        }
        edited.extend(self.with_other_content(repository, &files)?);
        Ok(edited)
    }

    /// Whether the link in the work tree is what this entry has.
    fn is_same_link(&mut self, repository: &Repository, entry: &Entry) -> Result<bool> {
        if entry.mode != Mode::Link {
            return Ok(false);
        }
        let target = self.run(repository, &["cat-file", "blob", &entry.object])?;
        Ok(target == text_of(fs::read_link(repository.root.join(&entry.path))?))
    }

    /// The paths of those files that have another hash in the work tree.
    fn with_other_content(
        &mut self,
        repository: &Repository,
        files: &[&Entry],
    ) -> Result<Vec<PathBuf>> {
        let mut differing = Vec::new();
        for files in files.chunks(FILES_PER_COMMAND) {
            let paths: Vec<String> = files.iter().map(|file| text_of(&file.path)).collect();
            let mut query = vec!["hash-object", "--"];
            query.extend(paths.iter().map(String::as_str));
            let hashes = self.run(repository, &query)?;
            for (file, hash) in files.iter().zip(hashes.lines()) {
                if hash != file.object {
                    differing.push(file.path.clone());
                }
            }
        }
        Ok(differing)
    }
}
