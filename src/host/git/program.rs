//! Runs one Git command, with settings under which a look changes nothing.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};

use crate::model::{Command, Invocation, Surroundings, text_of, text_of_bytes};
use crate::runners::{End, Job, Launcher, OnInterrupt, temporary_folder};

/// Git sets these for its hooks. They would lead every command back to the operator's repository.
pub const REPOSITORY_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
];

const TIME_LIMIT: Duration = Duration::from_secs(3600);
/// The limit for a question whose answer a run can do without.
const BRIEF_TIME_LIMIT: Duration = Duration::from_secs(10);
/// No hook runs, and nothing stays behind in the background.
const SETTINGS: [&str; 5] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "log.showSignature=false",
];
/// Without these, a mere look may refresh the index, fetch a missing object, or wait for a password.
const VARIABLES: [(&str, &str); 3] = [
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

/// The operator has stopped the run while a Git command was under way.
#[derive(Debug, thiserror::Error)]
#[error("it was interrupted")]
pub struct Cancelled;

/// How a Git command that was started has failed.
#[derive(Debug, thiserror::Error)]
pub enum GitError {
    /// It has said why, and this is the first line of that.
    #[error("{line}")]
    Explained { line: String },
    #[error("{}", end.describe(TIME_LIMIT))]
    Silent { end: End },
}

/// The way to ask Git about a repository, and to make copies of it.
pub struct Git<'a> {
    launcher: &'a mut Launcher,
    /// Where its output is kept until it is read.
    spool_folder: PathBuf,
}

fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut words = vec!["git", "--literal-pathspecs"];
    for setting in SETTINGS {
        words.extend(["-c", setting]);
    }
    words.extend(arguments);
    let words = words.into_iter().map(str::to_owned).collect();

    let variables = VARIABLES.map(|(name, value)| (name.to_owned(), value.to_owned()));
    let surroundings = Surroundings {
        cwd: text_of(folder),
        env: variables.into(),
        unset_env: REPOSITORY_VARIABLES.map(str::to_owned).into(),
    };
    Command::new(Invocation::Words(words), surroundings)
}

/// The commit that is checked out at a folder, if it is in a repository and Git is there to tell.
pub fn checked_out(folder: &Path, launcher: &mut Launcher) -> Option<String> {
    let is_in_repository = folder.ancestors().any(|above| above.join(".git").exists());
    if !is_in_repository {
        return None;
    }

    let command = command(folder, &["rev-parse", "--verify", "HEAD"]);
    let outcome = launcher
        .run_step(&command, BRIEF_TIME_LIMIT, OnInterrupt::Stop)
        .ok()?;
    if outcome.failed_end().is_some() {
        return None;
    }
    Some(outcome.stdout.trim().to_owned())
}

impl<'a> Git<'a> {
    pub fn new(launcher: &'a mut Launcher) -> Self {
        Self::spooling_in(temporary_folder(), launcher)
    }

    pub fn spooling_in(spool_folder: PathBuf, launcher: &'a mut Launcher) -> Self {
        Self {
            launcher,
            spool_folder,
        }
    }

    /// Runs a command, and gives its output without the last line break, or else how it has failed.
    ///
    /// The outer error is for a command that could not be run to its end.
    pub(super) fn attempt(
        &mut self,
        folder: &Path,
        arguments: &[&str],
    ) -> Result<Result<String, GitError>> {
        let job = Job {
            interruptible: true,
            ..Job::step(&command(folder, arguments), TIME_LIMIT)
        };
        let (outcome, answer) = self.launcher.run_for_answer(job, &self.spool_folder)?;
        let Some(end) = outcome.failed_end() else {
            let text = text_of_bytes(&answer);
            return Ok(Ok(text.strip_suffix('\n').unwrap_or(&text).to_owned()));
        };

        match end {
            End::Cancelled => return Err(Cancelled.into()),
            End::Failed(why) if outcome.piped_bytes > 0 => {
                bail!("`git {}` failed: {why}", arguments[0])
            }
            End::Failed(why) => bail!("{why}. A revision needs Git 2.31 or later, on PATH."),
            _ => {}
        }
        let error = match outcome.stderr.lines().next() {
            Some(line) => GitError::Explained {
                line: line.to_owned(),
            },
            None => GitError::Silent { end: end.clone() },
        };
        Ok(Err(error))
    }

    /// The output of a command that must succeed.
    pub(super) fn run(&mut self, folder: &Path, arguments: &[&str]) -> Result<String> {
        match self.attempt(folder, arguments)? {
            Ok(output) => Ok(output),
            Err(error) => bail!("`git {}` failed: {error}", arguments[0]),
        }
    }

    /// The output of a command whose failure only means no.
    pub(super) fn ask(&mut self, folder: &Path, arguments: &[&str]) -> Result<Option<String>> {
        Ok(self.attempt(folder, arguments)?.ok())
    }
}
