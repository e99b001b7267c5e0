//! The `git` program, run through the launcher. Nothing here writes to the operator's repository.

mod history;
mod repository;
mod source;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};

pub use self::repository::Repository;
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

#[derive(Debug, thiserror::Error)]
#[error("it was interrupted")]
pub struct Cancelled;

pub struct Git<'a> {
    launcher: &'a mut Launcher,
    /// Where its output is kept until it is read.
    spool_folder: PathBuf,
}

fn command(folder: &Path, arguments: &[&str]) -> Command {
    let settings = SETTINGS.into_iter().flat_map(|setting| ["-c", setting]);
    let words = ["git", "--literal-pathspecs"]
        .into_iter()
        .chain(settings)
        .chain(arguments.iter().copied());
    let surroundings = Surroundings {
        cwd: text_of(folder),
        env: VARIABLES
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .into(),
        unset_env: REPOSITORY_VARIABLES.map(str::to_owned).into(),
    };
    Command::new(
        Invocation::Words(words.map(str::to_owned).collect()),
        surroundings,
    )
}

/// The commit that is checked out at a folder, if it is in a repository and Git is there to tell.
pub fn checked_out(folder: &Path, launcher: &mut Launcher) -> Option<String> {
    folder
        .ancestors()
        .find(|folder| folder.join(".git").exists())?;
    let command = command(folder, &["rev-parse", "--verify", "HEAD"]);
    let outcome = launcher
        .run_step(&command, Duration::from_secs(10), OnInterrupt::Stop)
        .ok()?;
    outcome
        .failed_end()
        .is_none()
        .then(|| outcome.stdout.trim().to_owned())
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

    /// Its output without the last line break, or else the first thing that it said.
    fn attempt(&mut self, folder: &Path, arguments: &[&str]) -> Result<Result<String, String>> {
        let job = Job {
            interruptible: true,
            ..Job::step(&command(folder, arguments), TIME_LIMIT)
        };
        let (outcome, answer) = self.launcher.run_for_answer(job, &self.spool_folder)?;
        match outcome.failed_end() {
            None => {
                let text = text_of_bytes(&answer);
                Ok(Ok(text.strip_suffix('\n').unwrap_or(&text).to_owned()))
            }
            Some(End::Cancelled) => bail!(Cancelled),
            Some(End::Failed(why)) if outcome.piped_bytes > 0 => {
                bail!("`git {}` failed: {why}", arguments[0])
            }
            Some(End::Failed(why)) => bail!("{why}. A revision needs Git 2.31 or later, on PATH."),
            Some(end) => Ok(Err(outcome
                .stderr
                .lines()
                .next()
                .map_or(end.describe(TIME_LIMIT), str::to_owned))),
        }
    }

    fn run(&mut self, folder: &Path, arguments: &[&str]) -> Result<String> {
        self.attempt(folder, arguments)?
            .map_err(|said| anyhow!("`git {}` failed: {said}", arguments[0]))
    }

    /// For a question whose answer may be no.
    fn ask(&mut self, folder: &Path, arguments: &[&str]) -> Result<Option<String>> {
        Ok(self.attempt(folder, arguments)?.ok())
    }
}
