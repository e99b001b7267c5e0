//! A repository, and the commits that names stand for in it.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::program::Git;
use crate::model::{Revision, WORK_TREE, path_of};

/// A Git repository, as it is seen from one folder of its work tree.
#[derive(Clone, Debug)]
pub struct Repository {
    /// The top of its work tree.
    pub root: PathBuf,
    /// The way from there to the folder at which it was opened: empty, or with a slash at its end.
    pub prefix: String,
    /// Where its objects are.
    pub(super) store: PathBuf,
}

impl Repository {
    /// What to fetch for a name that may be missing, if this is a shallow clone.
    pub fn advice_on(&self, name: &str) -> Option<String> {
        if !self.store.join("shallow").exists() {
            return None;
        }
        let fetch = "git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'";
        Some(format!(
            "This is a shallow clone, which may lack {name} or its history. Fetch that with `{fetch}`, or give \
             actions/checkout `fetch-depth: 0`."
        ))
    }

    /// The advice for a shallow clone, or else the usual one.
    pub(super) fn advice_or(&self, name: &str, usual: &str) -> String {
        self.advice_on(name).unwrap_or_else(|| usual.to_owned())
    }
}

/// One end of `A...B`, which may be left out.
fn end_or_head(end: &str) -> &str {
    if end.is_empty() { "HEAD" } else { end }
}

impl Git<'_> {
    /// The repository whose work tree has this folder.
    pub fn open(&mut self, folder: &Path) -> Result<Repository> {
        if !folder.is_dir() {
            bail!(
                "the repository {} is not a folder. Give the path of a Git work tree.",
                folder.display()
            );
        }
        let root = match self.attempt(folder, &["rev-parse", "--show-toplevel"])? {
            Ok(root) => root,
            Err(error) => bail!(
                "{} is not in the work tree of a Git repository ({}). Change to one.",
                folder.display(),
                error.to_string().trim_start_matches("fatal: ")
            ),
        };

        let prefix = self.run(folder, &["rev-parse", "--show-prefix"])?;
        let store_query = ["rev-parse", "--path-format=absolute", "--git-common-dir"];
        let store = self.run(folder, &store_query)?;
        Ok(Repository {
            root: path_of(&root),
            prefix,
            store: path_of(&store),
        })
    }

    /// The commit that Git knows by this name, if there is one.
    pub(super) fn find_commit(
        &mut self,
        repository: &Repository,
        name: &str,
    ) -> Result<Option<String>> {
        let commit = format!("{name}^{{commit}}");
        let query = ["rev-parse", "--verify", "--end-of-options", &commit];
        self.ask(&repository.root, &query)
    }

    /// The latest commit that two others have in common.
    pub fn merge_base(
        &mut self,
        repository: &Repository,
        one: &str,
        other: &str,
    ) -> Result<Option<String>> {
        self.ask(&repository.root, &["merge-base", one, other])
    }

    /// The commit that a name stands for. `A...B` is where those two parted, as it is for
    /// `git checkout`.
    pub fn commit_of(&mut self, repository: &Repository, name: &str) -> Result<String> {
        if let Some((one, other)) = name.split_once("...") {
            return self.parting_of(repository, end_or_head(one), end_or_head(other));
        }
        let name = if name == WORK_TREE { "HEAD" } else { name };
        if let Some(commit) = self.find_commit(repository, name)? {
            return Ok(commit);
        }

        let remote = format!("origin/{name}");
        let advice = if self.find_commit(repository, &remote)?.is_some() {
            format!("Did you mean `{remote}`?")
        } else if name == "HEAD" {
            "Make a first commit.".to_owned()
        } else {
            repository.advice_or(name, "Check its name, or fetch it.")
        };
        bail!(
            "unknown revision `{name}` in {}. {advice}",
            repository.root.display()
        )
    }

    /// The commit at which the revisions of these names parted.
    fn parting_of(&mut self, repository: &Repository, one: &str, other: &str) -> Result<String> {
        let one_commit = self.commit_of(repository, one)?;
        let other_commit = self.commit_of(repository, other)?;
        let Some(parting) = self.merge_base(repository, &one_commit, &other_commit)? else {
            let advice = repository.advice_or(one, "Name the base yourself.");
            bail!("{one} and {other} have no commit in common. {advice}");
        };
        Ok(parting)
    }

    /// The revision of this name. It says nothing yet of a work tree's edits.
    pub fn revision(&mut self, repository: &Repository, name: &str) -> Result<Revision> {
        let commit = self.commit_of(repository, name)?;
        let query = ["log", "-1", "--format=%cI %s", &commit, "--"];
        let facts = self.run(&repository.root, &query)?;
        let (date, subject) = facts.split_once(' ').unwrap_or_default();
        Ok(Revision {
            name: name.to_owned(),
            commit,
            subject: subject.to_owned(),
            date: date.to_owned(),
            edits: None,
        })
    }

    /// The hash of a commit's files, which is the same for commits that differ only in their history.
    pub fn tree_of(&mut self, repository: &Repository, commit: &str) -> Result<String> {
        let tree = format!("{commit}^{{tree}}");
        self.run(&repository.root, &["rev-parse", &tree])
    }

    /// Whether a revision has a file at this path from the repository's folder. A link counts as one.
    pub fn has_file(
        &mut self,
        repository: &Repository,
        revision: &Revision,
        path: &str,
    ) -> Result<bool> {
        let folder = repository.root.join(path_of(&repository.prefix));
        if revision.name != WORK_TREE {
            let object = format!("{}:./{path}", revision.commit);
            let kind = self.ask(&folder, &["cat-file", "-t", &object])?;
            return Ok(kind.as_deref() == Some("blob"));
        }

        let found = folder.join(path_of(path)).symlink_metadata();
        let is_there = found.is_ok_and(|found| !found.is_dir());
        if !is_there {
            return Ok(false);
        }
        // A file that Git ignores is no part of the work tree.
        let query = [
            "ls-files",
            "--cached",
            "--others",
            "--exclude-standard",
            "--",
            path,
        ];
        let listed = self.ask(&folder, &query)?;
        Ok(listed.is_some_and(|listed| !listed.is_empty()))
    }

    /// Whether a commit has the folder at which the repository was opened.
    pub fn has_folder(&mut self, repository: &Repository, commit: &str) -> Result<bool> {
        let folder = format!("{commit}:{}", repository.prefix);
        let answer = self.ask(&repository.root, &["cat-file", "-e", &folder])?;
        Ok(answer.is_some())
    }
}
