//! A repository, and the commits that names stand for in it.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::call::Call;
use super::program::{GIT_NEEDED, Git, GitError};
use crate::model::{Revision, WORK_TREE, path_of, quote_path};

/// A Git repository, as it is seen from one folder of its work tree.
#[derive(Clone, Debug)]
pub struct Repository {
    /// The top of its work tree.
    pub root: PathBuf,
    /// The way from there to the folder at which it was opened: empty, or with a slash at its end.
    pub prefix: String,
    /// Where its objects and refs are.
    pub(super) store: PathBuf,
    /// Where its index is. Only for a linked work tree is that not the store.
    pub(super) git_folder: PathBuf,
    /// A submodule that is not checked out has none. Its root is its store.
    pub(super) has_work_tree: bool,
}

/// Git has checked the owner of the outermost repository when it found that. It names those of
/// submodules, as this does, and so `safe.directory` need not list them.
impl From<&Repository> for Call {
    fn from(repository: &Repository) -> Self {
        // A conditional include may match only the short name, by way of a link in `PWD`.
        let usual = Path::new(".git");
        let git_folder = if repository.root.join(usual) == repository.git_folder {
            usual
        } else {
            &repository.git_folder
        };
        Call::from(&repository.root)
            .with_git_folder(git_folder)
            .with_work_tree(&repository.root)
    }
}

impl Repository {
    /// What an outer repository has kept of a submodule that is not checked out.
    pub(super) fn kept_at(store: PathBuf) -> Self {
        Self {
            root: store.clone(),
            prefix: String::new(),
            git_folder: store.clone(),
            store,
            has_work_tree: false,
        }
    }

    /// How the operator starts a Git command in this repository, from any folder.
    pub(super) fn command_line(&self) -> String {
        let root = quote_path(&self.root);
        if self.has_work_tree {
            return format!("git -C {root}");
        }
        // Its settings name a work tree that may be gone.
        format!("git -C {root} --git-dir=. --work-tree=.")
    }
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
        self.open_by(folder.into(), folder)
    }

    /// The repository of a submodule that is checked out at this folder.
    pub(super) fn open_submodule(&mut self, folder: &Path) -> Result<Repository> {
        let call = Call::from(folder)
            .with_git_folder(Path::new(".git"))
            .with_work_tree(folder);
        self.open_by(call, folder)
    }

    fn open_by(&mut self, call: Call, folder: &Path) -> Result<Repository> {
        const ABSOLUTE: &str = "--path-format=absolute";
        const QUESTIONS: [&str; 4] = [
            "--show-toplevel",
            "--show-prefix",
            "--git-common-dir",
            "--git-dir",
        ];
        let query = [["rev-parse", ABSOLUTE].as_slice(), &QUESTIONS].concat();
        let folder = folder.display();
        let lines = match self.attempt(&call, &query)? {
            Ok(lines) => lines,
            Err(error)
                if error.mentions("not a git repository (or any")
                    || error.mentions("must be run in a work tree") =>
            {
                bail!(
                    "{folder} is not in the work tree of a Git repository ({error}). Change to one."
                )
            }
            Err(error) => bail!("Git refuses to open {folder}: {error}"),
        };
        // An option that it does not know comes back as it is.
        if lines.starts_with(ABSOLUTE) {
            bail!("this Git is too old. {GIT_NEEDED}");
        }

        let mut answers: Vec<String> = lines.split('\n').map(str::to_owned).collect();
        let has_line_break_in_path = answers.len() != QUESTIONS.len();
        if has_line_break_in_path {
            answers.clear();
            for question in QUESTIONS {
                answers.push(self.run(&call, &["rev-parse", ABSOLUTE, question])?);
            }
        }
        Ok(Repository {
            root: path_of(&answers[0]),
            prefix: answers[1].clone(),
            store: path_of(&answers[2]),
            git_folder: path_of(&answers[3]),
            has_work_tree: true,
        })
    }

    /// The commit that Git knows by this name, if there is one.
    pub(super) fn find_commit(
        &mut self,
        repository: &Repository,
        name: &str,
    ) -> Result<Option<String>> {
        let commit = format!("{name}^{{commit}}");
        let query = [
            "rev-parse",
            "--quiet",
            "--verify",
            "--end-of-options",
            &commit,
        ];
        match self.attempt(repository, &query)? {
            Ok(commit) => Ok(Some(commit)),
            // It is silent, with another exit code, about an entry that a reflog lacks.
            Err(error) if error.is_no() || error.is_silent() => Ok(None),
            Err(error) => bail!(
                "Git cannot read the revision `{name}` in {}: {error}",
                repository.root.display()
            ),
        }
    }

    /// Why Git does not take a name, if it says more than that: several hashes may start with it, or
    /// a branch may have no upstream.
    fn objection_to(&mut self, repository: &Repository, name: &str) -> Result<Option<GitError>> {
        let query = ["rev-parse", "--verify", "--end-of-options", name];
        let error = self.attempt(repository, &query)?.err();
        Ok(error
            .filter(|error| error.has_error_line() || !error.mentions("Needed a single revision")))
    }

    /// The latest commit that two others have in common.
    pub fn merge_base(
        &mut self,
        repository: &Repository,
        one: &str,
        other: &str,
    ) -> Result<Option<String>> {
        self.ask(repository, &["merge-base", one, other])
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
        } else if let Some(objection) = self.objection_to(repository, name)? {
            format!("Git says: {objection}.")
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
        let query = [
            "log",
            "-1",
            "--encoding=UTF-8",
            "--format=%cI %s",
            &commit,
            "--",
        ];
        let facts = self.run(repository, &query)?;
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
        // This reads the commit alone, and a partial clone may lack the tree.
        self.run(repository, &["log", "-1", "--format=%T", commit, "--"])
    }
}
