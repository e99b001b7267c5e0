//! A repository, and the commits that names stand for in it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

use super::Git;
use crate::model::{Revision, WORK_TREE, path_of};

#[derive(Clone, Debug)]
pub struct Repository {
    /// The top of its work tree.
    pub root: PathBuf,
    /// The way from there to the folder at which it was opened: empty, or with a slash at its end.
    pub prefix: String,
    /// Where its objects are.
    pub(super) store: PathBuf,
}

impl Git<'_> {
    pub fn open(&mut self, folder: &Path) -> Result<Repository> {
        if !folder.is_dir() {
            bail!(
                "the repository {} is not a folder. Give the path of a Git work tree.",
                folder.display()
            );
        }
        let root = self
            .attempt(folder, &["rev-parse", "--show-toplevel"])?
            .map_err(|said| {
                let said = said.trim_start_matches("fatal: ");
                anyhow!(
                    "{} is not in the work tree of a Git repository ({said}). Change to one.",
                    folder.display()
                )
            })?;
        Ok(Repository {
            root: path_of(&root),
            prefix: self.run(folder, &["rev-parse", "--show-prefix"])?,
            store: path_of(&self.run(
                folder,
                &["rev-parse", "--path-format=absolute", "--git-common-dir"],
            )?),
        })
    }

    pub(super) fn find_commit(
        &mut self,
        repository: &Repository,
        name: &str,
    ) -> Result<Option<String>> {
        self.ask(
            &repository.root,
            &[
                "rev-parse",
                "--verify",
                "--end-of-options",
                &format!("{name}^{{commit}}"),
            ],
        )
    }

    /// `A...B` is where those two parted, as it is for `git checkout`.
    pub fn commit_of(&mut self, repository: &Repository, name: &str) -> Result<String> {
        if let Some((one, other)) = name.split_once("...") {
            let [one, other] = [one, other].map(|end| if end.is_empty() { "HEAD" } else { end });
            let ends = [
                self.commit_of(repository, one)?,
                self.commit_of(repository, other)?,
            ];
            return self
                .merge_base(repository, &ends[0], &ends[1])?
                .with_context(|| {
                    let advice = repository
                        .advice_on(one)
                        .unwrap_or_else(|| "Name the base yourself.".to_owned());
                    format!("{one} and {other} have no commit in common. {advice}")
                });
        }
        let name = if name == WORK_TREE { "HEAD" } else { name };
        if let Some(commit) = self.find_commit(repository, name)? {
            return Ok(commit);
        }
        let remote = format!("origin/{name}");
        let advice = match self.find_commit(repository, &remote)? {
            Some(_) => format!("Did you mean `{remote}`?"),
            None if name == "HEAD" => "Make a first commit.".to_owned(),
            None => repository
                .advice_on(name)
                .unwrap_or_else(|| "Check its name, or fetch it.".to_owned()),
        };
        bail!(
            "unknown revision `{name}` in {}. {advice}",
            repository.root.display()
        )
    }

    /// It says nothing yet of a work tree's edits.
    pub fn revision(&mut self, repository: &Repository, name: &str) -> Result<Revision> {
        let commit = self.commit_of(repository, name)?;
        let facts = self.run(
            &repository.root,
            &["log", "-1", "--format=%cI %s", &commit, "--"],
        )?;
        let (date, subject) = facts.split_once(' ').unwrap_or_default();
        Ok(Revision {
            name: name.to_owned(),
            commit,
            subject: subject.to_owned(),
            date: date.to_owned(),
            edits: None,
        })
    }

    pub fn tree_of(&mut self, repository: &Repository, commit: &str) -> Result<String> {
        self.run(
            &repository.root,
            &["rev-parse", &format!("{commit}^{{tree}}")],
        )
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
            let kind = self.ask(
                &folder,
                &["cat-file", "-t", &format!("{}:./{path}", revision.commit)],
            )?;
            return Ok(kind.is_some_and(|kind| kind == "blob"));
        }
        let is_there = folder
            .join(path_of(path))
            .symlink_metadata()
            .is_ok_and(|found| !found.is_dir());
        let listing = [
            "ls-files",
            "--cached",
            "--others",
            "--exclude-standard",
            "--",
            path,
        ];
        Ok(is_there
            && self
                .ask(&folder, &listing)?
                .is_some_and(|listed| !listed.is_empty()))
    }

    /// Whether a commit has the folder at which the repository was opened.
    pub fn has_folder(&mut self, repository: &Repository, commit: &str) -> Result<bool> {
        let folder = format!("{commit}:{}", repository.prefix);
        Ok(self
            .ask(&repository.root, &["cat-file", "-e", &folder])?
            .is_some())
    }
}

impl Repository {
    /// What to fetch, if this is a shallow clone.
    pub fn advice_on(&self, name: &str) -> Option<String> {
        let fetch = "git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'";
        self.store.join("shallow").exists().then(|| {
            format!(
                "This is a shallow clone, which may lack {name} or its history. Fetch that with `{fetch}`, or give \
                 actions/checkout `fetch-depth: 0`."
            )
        })
    }
}
