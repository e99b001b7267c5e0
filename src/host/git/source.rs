//! Which files a revision or a work tree has.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use lazy_regex::regex_captures;

use super::program::Git;
use super::repository::Repository;
use crate::disk::{metadata_if_present, with_real_parents};
use crate::host::digest;
use crate::model::{Revision, WORK_TREE, path_of, sha256_of, short_hash, text_of};

/// So many paths fit on any system's command line.
const FILES_PER_COMMAND: usize = 100;

/// All that a copy of a revision is made from: a commit, the edits on top of it, and the
/// repositories within it.
pub struct Source {
    pub(super) repository: Repository,
    pub(super) commit: String,
    /// What `git status` lists, with each folder before what it holds.
    pub(super) edited: Vec<PathBuf>,
    /// Its submodules, and any repository that lies untracked in the work tree.
    pub(super) parts: Vec<Part>,
}

/// A repository within another.
pub(super) struct Part {
    pub path: PathBuf,
    pub source: Source,
    is_edited: bool,
}

/// A file that Git was told to assume unchanged, or to skip.
struct UnwatchedFile<'a> {
    path: &'a str,
    hash_in_index: &'a str,
}

/// The keys and the values in the output of `git config --null`.
pub(super) fn settings_in(listing: &str) -> impl Iterator<Item = (&str, &str)> {
    listing
        .split('\0')
        .filter_map(|entry| entry.split_once('\n'))
}

/// The commit of a submodule, if this output of `git ls-tree` is for one.
fn submodule_commit(tree_entry: &str) -> Option<&str> {
    let rest = tree_entry.strip_prefix("160000 commit ")?;
    let (commit, _) = rest.split_once('\t')?;
    Some(commit)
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

impl Git<'_> {
    /// The source of a revision. Of a work tree, whatever is at or under a path of `left_out` does
    /// not count.
    pub fn source(
        &mut self,
        repository: &Repository,
        revision: &Revision,
        left_out: &[PathBuf],
    ) -> Result<Source> {
        if revision.name != WORK_TREE {
            return self.committed(repository, &revision.commit);
        }
        let left_out: Vec<PathBuf> = left_out
            .iter()
            .map(|path| with_real_parents(path))
            .collect();
        self.work_tree(repository, &revision.commit, &left_out)
    }

    fn committed(&mut self, repository: &Repository, commit: &str) -> Result<Source> {
        let modules = format!("{commit}:.gitmodules");
        let query = [
            "config",
            "--null",
            "--blob",
            &modules,
            "--get-regexp",
            r"\.path$",
        ];
        let listing = self.ask(&repository.store, &query)?.unwrap_or_default();

        let mut parts = Vec::new();
        for (key, path) in settings_in(&listing) {
            let name = key
                .trim_start_matches("submodule.")
                .trim_end_matches(".path");
            if let Some(part) = self.submodule(repository, commit, name, path)? {
                parts.push(part);
            }
        }
        Ok(Source {
            repository: repository.clone(),
            commit: commit.to_owned(),
            edited: Vec::new(),
            parts,
        })
    }

    /// A submodule as a commit has it. One that the operator has never checked out stays empty, as
    /// it is in their work tree.
    fn submodule(
        &mut self,
        outer: &Repository,
        commit: &str,
        name: &str,
        path: &str,
    ) -> Result<Option<Part>> {
        let query = ["ls-tree", "--full-tree", commit, "--", path];
        let entry = self.ask(&outer.store, &query)?.unwrap_or_default();
        let Some(wanted) = submodule_commit(&entry) else {
            return Ok(None);
        };
        let Some(repository) = self.open_submodule(outer, name, path)? else {
            return Ok(None);
        };

        let found = self.ask(&repository.store, &["cat-file", "-e", wanted])?;
        if found.is_none() {
            bail!(
                "{} needs the commit {} of its submodule {path}, which is not here. Fetch it with `git submodule \
                 foreach --recursive git fetch`",
                short_hash(commit),
                short_hash(wanted)
            );
        }
        Ok(Some(Part {
            path: path_of(path),
            source: self.committed(&repository, wanted)?,
            is_edited: false,
        }))
    }

    /// A submodule's repository, from the work tree or else from what the outer one has kept of it.
    fn open_submodule(
        &mut self,
        outer: &Repository,
        name: &str,
        path: &str,
    ) -> Result<Option<Repository>> {
        let root = outer.root.join(path_of(path));
        if root.join(".git").exists() {
            return Ok(Some(self.open(&root)?));
        }
        let store = outer.store.join("modules").join(path_of(name));
        if !store.is_dir() {
            return Ok(None);
        }
        Ok(Some(Repository {
            root,
            prefix: String::new(),
            store,
        }))
    }

    fn work_tree(
        &mut self,
        repository: &Repository,
        head: &str,
        left_out: &[PathBuf],
    ) -> Result<Source> {
        let mut source = self.committed(repository, head)?;
        for path in self.paths_in_status(repository)? {
            let place = repository.root.join(&path);
            let holds_it = |folder: &PathBuf| with_real_parents(&place).starts_with(folder);
            if left_out.iter().any(holds_it) {
                continue;
            }

            source.parts.retain(|part| part.path != path);
            let is_repository = !place.is_symlink() && place.join(".git").exists();
            if !is_repository {
                source.edited.push(path);
                continue;
            }
            let inner = self.open(&place)?;
            if let Some(inner_head) = self.find_commit(&inner, "HEAD")? {
                source.parts.push(Part {
                    path,
                    source: self.work_tree(&inner, &inner_head, left_out)?,
                    is_edited: true,
                });
            }
        }

        source.edited.extend(self.hidden_edits(repository)?);
        source.edited.sort();
        source.edited.dedup();
        Ok(source)
    }

    fn paths_in_status(&mut self, repository: &Repository) -> Result<Vec<PathBuf>> {
        let query = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            "--ignore-submodules=none",
        ];
        let listing = self.run(&repository.root, &query)?;
        // Two letters and a space come before each path.
        let paths = listing.split('\0').filter_map(|entry| entry.get(3..));
        Ok(paths.map(path_of).collect())
    }

    /// The edited files that `git status` does not show.
    fn hidden_edits(&mut self, repository: &Repository) -> Result<Vec<PathBuf>> {
        let index = self.run(&repository.root, &["ls-files", "-v", "--stage", "-z"])?;
        let mut unwatched = Vec::new();
        for entry in index.split('\0') {
            if let Some((_, hash_in_index, path)) =
                regex_captures!(r"(?s)^[a-zS] 100\d+ (\w+) 0\t(.+)$", entry)
                && repository.root.join(path_of(path)).is_file()
            {
                unwatched.push(UnwatchedFile {
                    path,
                    hash_in_index,
                });
            }
        }

        let mut edited = Vec::new();
        for files in unwatched.chunks(FILES_PER_COMMAND) {
            let mut query = vec!["hash-object", "--"];
            query.extend(files.iter().map(|file| file.path));
            let hashes = self.run(&repository.root, &query)?;
            for (file, hash) in files.iter().zip(hashes.lines()) {
                if hash != file.hash_in_index {
                    edited.push(path_of(file.path));
                }
            }
        }
        Ok(edited)
    }
}

/// What tells one edit of a path from another: a link's target, a file's hash, or else nothing.
fn content_at(root: &Path, path: &Path) -> Result<String> {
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
    /// A digest of all that is not committed, as it is in the work tree or in a copy of it.
    pub fn edits_in(&self, root: &Path) -> Result<Option<String>> {
        let mut lines = Vec::new();
        for path in &self.edited {
            lines.push(format!("{}\0{}", text_of(path), content_at(root, path)?));
        }
        for part in &self.parts {
            if !part.is_edited {
                continue;
            }
            let edits = part.source.edits_in(&root.join(&part.path))?;
            let edits = edits.unwrap_or_default();
            lines.push(format!(
                "{}\0{}{edits}",
                text_of(&part.path),
                part.source.commit
            ));
        }

        if lines.is_empty() {
            return Ok(None);
        }
        Ok(Some(sha256_of(lines.join("\0"))))
    }
}
