//! The files of a revision or of a work tree, and private copies of them.
//!
//! A copy is a repository of its own that borrows the objects, so a build may ask Git for its version.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use lazy_regex::regex_captures;

use super::Git;
use super::repository::Repository;
use crate::disk::{OwnFolder, metadata_if_present, with_real_parents};
use crate::host::{digest, os};
use crate::model::{Revision, WORK_TREE, os_string, path_of, sha256_of, short_hash, text_of};

pub struct Source {
    repository: Repository,
    commit: String,
    /// What `git status` lists, with each folder before what it holds.
    edited: Vec<PathBuf>,
    /// Its submodules, and any repository that lies untracked in the work tree.
    parts: Vec<Part>,
}

struct Part {
    path: PathBuf,
    source: Source,
    is_edited: bool,
}

impl Git<'_> {
    /// Of a work tree, whatever is at or under a path of `left_out` does not count.
    pub fn source(
        &mut self,
        repository: &Repository,
        revision: &Revision,
        left_out: &[PathBuf],
    ) -> Result<Source> {
        match revision.name.as_str() {
            WORK_TREE => {
                let left_out =
                    Vec::from_iter(left_out.iter().map(|folder| with_real_parents(folder)));
                self.work_tree(repository, &revision.commit, &left_out)
            }
            _ => self.committed(repository, &revision.commit),
        }
    }

    fn committed(&mut self, repository: &Repository, commit: &str) -> Result<Source> {
        let listing = [
            "config",
            "--null",
            "--blob",
            &format!("{commit}:.gitmodules"),
            "--get-regexp",
            r"\.path$",
        ];
        let entries = self.ask(&repository.store, &listing)?.unwrap_or_default();
        let mut parts = Vec::new();
        for (key, path) in entries
            .split('\0')
            .filter_map(|entry| entry.split_once('\n'))
        {
            let name = key
                .trim_start_matches("submodule.")
                .trim_end_matches(".path");
            parts.extend(self.submodule(repository, commit, name, path)?);
        }
        Ok(Source {
            repository: repository.clone(),
            commit: commit.to_owned(),
            edited: Vec::new(),
            parts,
        })
    }

    /// One that the operator has never checked out stays empty, as it is in their work tree.
    fn submodule(
        &mut self,
        outer: &Repository,
        commit: &str,
        name: &str,
        path: &str,
    ) -> Result<Option<Part>> {
        let entry = self
            .ask(
                &outer.store,
                &["ls-tree", "--full-tree", commit, "--", path],
            )?
            .unwrap_or_default();
        let Some((wanted, _)) = entry
            .strip_prefix("160000 commit ")
            .and_then(|rest| rest.split_once('\t'))
        else {
            return Ok(None);
        };
        let root = outer.root.join(path_of(path));
        let kept = outer.store.join("modules").join(path_of(name));
        let repository = match root.join(".git").exists() {
            true => self.open(&root)?,
            false if kept.is_dir() => Repository {
                root,
                prefix: String::new(),
                store: kept,
            },
            false => return Ok(None),
        };
        if self
            .ask(&repository.store, &["cat-file", "-e", wanted])?
            .is_none()
        {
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

    fn work_tree(
        &mut self,
        repository: &Repository,
        head: &str,
        left_out: &[PathBuf],
    ) -> Result<Source> {
        let mut source = self.committed(repository, head)?;
        let listing = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            "--ignore-submodules=none",
        ];
        let entries = self.run(&repository.root, &listing)?;
        for path in entries
            .split('\0')
            .filter_map(|entry| entry.get(3..))
            .map(path_of)
        {
            let place = repository.root.join(&path);
            if left_out
                .iter()
                .any(|folder| with_real_parents(&place).starts_with(folder))
            {
                continue;
            }
            source.parts.retain(|part| part.path != path);
            if place.is_symlink() || !place.join(".git").exists() {
                source.edited.push(path);
                continue;
            }
            let inner = self.open(&place)?;
            if let Some(head) = self.find_commit(&inner, "HEAD")? {
                source.parts.push(Part {
                    path,
                    source: self.work_tree(&inner, &head, left_out)?,
                    is_edited: true,
                });
            }
        }
        source.edited.extend(self.hidden_edits(repository)?);
        source.edited.sort();
        source.edited.dedup();
        Ok(source)
    }

    /// Those of files that Git was told to assume unchanged, or to skip.
    fn hidden_edits(&mut self, repository: &Repository) -> Result<Vec<PathBuf>> {
        let index = self.run(&repository.root, &["ls-files", "-v", "--stage", "-z"])?;
        let marked = index
            .split('\0')
            .filter_map(|entry| regex_captures!(r"(?s)^[a-zS] 100\d+ (\w+) 0\t(.+)$", entry));
        let marked = Vec::from_iter(
            marked.filter(|(.., path)| repository.root.join(path_of(path)).is_file()),
        );
        let mut edited = Vec::new();
        for files in marked.chunks(100) {
            let hashing = Vec::from_iter(
                ["hash-object", "--"]
                    .into_iter()
                    .chain(files.iter().map(|(.., path)| *path)),
            );
            let hashes = self.run(&repository.root, &hashing)?;
            let changed = files
                .iter()
                .zip(hashes.lines())
                .filter(|((_, old, _), new)| old != new);
            edited.extend(changed.map(|((.., path), _)| path_of(path)));
        }
        Ok(edited)
    }

    /// Without these, a file would differ between a copy and the work tree.
    fn carry_filters(&mut self, repository: &Repository, copy: &Path) -> Result<()> {
        let listing = [
            "config",
            "--local",
            "--null",
            "--get-regexp",
            r"^(filter\.|core\.(autocrlf|eol)$)",
        ];
        let settings = self.ask(&repository.store, &listing)?.unwrap_or_default();
        let mut settings = settings
            .split('\0')
            .filter_map(|setting| setting.split_once('\n'));
        settings
            .try_for_each(|(key, value)| self.run(copy, &["config", "--", key, value]).map(drop))
    }

    /// Makes the copy at `top` in this folder. Whatever links the revision has, nothing outside the copy is changed.
    pub fn copy(&mut self, source: &Source, outer: &OwnFolder, top: &Path) -> Result<()> {
        let Source {
            repository, commit, ..
        } = source;
        let folder = outer.make_way_for_folder(top)?;
        let copy = folder.root();
        let format = if commit.len() > 40 {
            "--object-format=sha256"
        } else {
            "--object-format=sha1"
        };
        self.run(copy, &["init", "--quiet", "--template=", format])?;
        let objects = os_string(&format!("{}/objects\n", text_of(&repository.store)));
        folder.put(".git/objects/info/alternates", objects.as_encoded_bytes())?;
        let shallow = repository.store.join("shallow");
        if shallow.exists() {
            folder.put_copy(".git/shallow", &shallow)?;
        }
        // Only `git describe` needs the tags, and most builds do without it.
        let store = text_of(&repository.store);
        self.ask(
            copy,
            &[
                "fetch",
                "--quiet",
                "--no-recurse-submodules",
                &store,
                "refs/tags/*:refs/tags/*",
            ],
        )?;
        self.carry_filters(repository, copy)?;
        self.run(
            copy,
            &[
                "checkout",
                "--quiet",
                "--no-recurse-submodules",
                "--detach",
                commit,
            ],
        )?;
        source
            .edited
            .iter()
            .try_for_each(|path| folder.remove(path))?;
        for path in &source.edited {
            copy_file(&repository.root, &folder, path)
                .with_context(|| format!("cannot copy {}", path.display()))?;
        }
        for part in &source.parts {
            // The revision may have a link there, or files of its own, where the work tree has a repository.
            folder.remove(&part.path)?;
            self.copy(&part.source, &folder, &part.path)?;
        }
        Ok(())
    }
}

/// What is at a path, unless a link lies on the way there. For Git, such a file is gone.
fn found_at(root: &Path, path: &Path) -> std::io::Result<Option<fs::Metadata>> {
    let mut folders = path
        .ancestors()
        .skip(1)
        .filter(|folder| !folder.as_os_str().is_empty());
    if folders.any(|folder| root.join(folder).is_symlink()) {
        Ok(None)
    } else {
        metadata_if_present(&root.join(path))
    }
}

fn copy_file(root: &Path, copy: &OwnFolder, path: &Path) -> Result<()> {
    let Some(found) = found_at(root, path)?.filter(|found| found.is_file() || found.is_symlink())
    else {
        return Ok(());
    };
    let original = root.join(path);
    if found.is_symlink() {
        copy.put_link(path, |link| {
            os::create_link(&fs::read_link(original)?, link)
        })
    } else {
        copy.put_copy(path, &original)
    }
}

impl Source {
    /// A digest of all that is not committed, as it is in the work tree or in a copy of it.
    pub fn edits_in(&self, root: &Path) -> Result<Option<String>> {
        let mut lines = Vec::new();
        for path in &self.edited {
            let place = root.join(path);
            let content = match found_at(root, path)? {
                Some(found) if found.is_symlink() => text_of(fs::read_link(place)?),
                Some(found) if found.is_file() => digest::of_file(&place).with_context(|| {
                    format!(
                        "cannot read {}. Mend that, or have Git ignore it",
                        place.display()
                    )
                })?,
                _ => String::new(),
            };
            lines.push(format!("{}\0{content}", text_of(path)));
        }
        for Part { path, source, .. } in self.parts.iter().filter(|part| part.is_edited) {
            let edits = source.edits_in(&root.join(path))?.unwrap_or_default();
            lines.push(format!("{}\0{}{edits}", text_of(path), source.commit));
        }
        Ok((!lines.is_empty()).then(|| sha256_of(lines.join("\0"))))
    }
}
