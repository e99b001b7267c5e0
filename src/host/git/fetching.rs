//! What a partial clone lacks of a commit, and how that is fetched.
//!
//! The objects go into the operator's own store, as they do in a checkout, so each is fetched once.

use anyhow::{Result, bail};

use super::call::Call;
use super::entries::{Entry, tree_entries};
use super::program::{Git, GitError};
use super::repository::Repository;
use super::settings::{Settings, is_true};
use crate::disk::OwnFolder;
use crate::model::short_hash;

/// Git knows the tree without entries by these names, for SHA-1 and for SHA-256.
const EMPTY_TREES: [&str; 2] = [
    "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
];
const WANTED_OBJECTS: &str = ".git/wanted-objects";

/// A question has no answer until a partial clone has fetched more of a commit.
#[derive(Debug, thiserror::Error)]
#[error("this partial clone has not fetched all of {}", short_hash(.commit))]
pub(super) struct Unfetched {
    commit: String,
}

/// The answer, unless it must wait for a fetch.
pub(super) fn if_fetched<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Ok(answer) => Ok(Some(answer)),
        Err(error) if error.is::<Unfetched>() => Ok(None),
        Err(error) => Err(error),
    }
}

/// A command that makes Git fetch every file of a commit at once, and changes nothing else.
fn fetching_command(repository: &Repository, commit: &str) -> String {
    let nothing = EMPTY_TREES[usize::from(commit.len() > EMPTY_TREES[0].len())];
    format!(
        "{} diff --shortstat {nothing} {commit}",
        repository.command_line()
    )
}

impl Git<'_> {
    /// The output of a command that reads files or folders of a commit. The error is [`Unfetched`]
    /// if a fetch may mend it.
    pub(super) fn read_from(
        &mut self,
        repository: &Repository,
        commit: &str,
        arguments: &[&str],
    ) -> Result<String> {
        let error = match self.attempt(repository, arguments)? {
            Ok(output) => return Ok(output),
            Err(error) => error,
        };
        let is_partial = !self.settings_of(repository)?.promising_remotes().is_empty();
        if is_partial && !self.missing_objects(repository, commit)?.is_empty() {
            bail!(Unfetched {
                commit: commit.to_owned()
            });
        }
        bail!(
            "Git cannot read {} in {}: {error}",
            short_hash(commit),
            repository.root.display()
        )
    }

    /// Every file, link and submodule of a commit.
    pub(super) fn entries_of(
        &mut self,
        repository: &Repository,
        commit: &str,
    ) -> Result<Vec<Entry>> {
        let query = ["ls-tree", "-r", "-z", "--full-tree", commit];
        tree_entries(&self.read_from(repository, commit, &query)?)
    }

    /// The entries of a commit at these paths. Others that lie beside them may be among them.
    pub(super) fn entries_at(
        &mut self,
        repository: &Repository,
        commit: &str,
        paths: &[&str],
    ) -> Result<Vec<Entry>> {
        let query = [&["ls-tree", "-z", "--full-tree", commit, "--"], paths].concat();
        tree_entries(&self.read_from(repository, commit, &query)?)
    }

    /// The objects of a commit that are not here. A missing tree hides those under it.
    fn missing_objects(&mut self, repository: &Repository, commit: &str) -> Result<Vec<String>> {
        let query = [
            "rev-list",
            "--objects",
            "--no-object-names",
            "--no-walk",
            "--missing=print",
            commit,
            "--",
        ];
        let listing = self.run(repository, &query)?;
        let missing = listing.lines().filter_map(|line| line.strip_prefix('?'));
        Ok(missing.map(str::to_owned).collect())
    }

    /// Gets all that a partial clone lacks of a commit. The copy holds the list meanwhile.
    pub(super) fn fetch_missing(
        &mut self,
        repository: &Repository,
        settings: &Settings,
        commit: &str,
        copy: &OwnFolder,
    ) -> Result<()> {
        let remotes = settings.promising_remotes();
        if remotes.is_empty() {
            return Ok(());
        }
        let mut missing = self.missing_objects(repository, commit)?;
        if missing.is_empty() {
            return Ok(());
        }
        let short = short_hash(commit);
        if std::env::var("GIT_NO_LAZY_FETCH").is_ok_and(|value| is_true(&value)) {
            bail!(
                "this partial clone lacks files of {short}, and GIT_NO_LAZY_FETCH forbids a fetch. Unset that, or \
                 fetch them without it: `{}`",
                fetching_command(repository, commit)
            );
        }

        let mut cause = "the remote did not send them".to_owned();
        for remote in remotes {
            // The trees come first, and show which files are missing.
            loop {
                if let Err(error) = self.fetch_objects(repository, remote, &missing, copy)? {
                    cause = error.to_string();
                }
                let still_missing = self.missing_objects(repository, commit)?;
                if still_missing.is_empty() {
                    return Ok(());
                }
                if still_missing == missing {
                    break;
                }
                missing = still_missing;
            }
        }
        bail!(
            "this partial clone lacks files of {short}. Fetch them with `{}`. Git could not do so by itself: {cause}",
            fetching_command(repository, commit)
        )
    }

    /// Asks for objects by their hashes, as Git does when it misses one. That moves no ref.
    fn fetch_objects(
        &mut self,
        repository: &Repository,
        remote: &str,
        objects: &[String],
        copy: &OwnFolder,
    ) -> Result<Result<(), GitError>> {
        copy.put(WANTED_OBJECTS, (objects.join("\n") + "\n").as_bytes())?;
        let call = Call::from(repository)
            .fetching()
            .with_setting("fetch.negotiationAlgorithm", "noop")
            .with_setting("fetch.writeCommitGraph", "false")
            .with_input(copy.path(WANTED_OBJECTS));
        let fetch = [
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-prune",
            "--no-write-fetch-head",
            "--recurse-submodules=no",
            "--filter=blob:none",
            "--stdin",
            "--",
            remote,
        ];
        let fetched = self.attempt(call, &fetch)?;
        copy.remove(WANTED_OBJECTS)?;
        Ok(fetched.map(drop))
    }
}
