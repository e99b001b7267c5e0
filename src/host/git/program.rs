//! Runs one Git command, and tells an answer from a refusal.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use indexmap::IndexSet;
use lazy_regex::{regex_is_match, regex_replace_all};

use super::call::Call;
use crate::model::{StoredPath, text_of_bytes};
use crate::runners::{End, Job, Launcher, locate, temporary_folder};

/// What is said of a Git that is missing or too old.
pub(super) const GIT_NEEDED: &str = "A revision needs Git 2.31 or later, on PATH.";

const TIME_LIMIT: Duration = Duration::from_secs(3600);

/// A message quotes so many lines of Git's. It often says the same of file after file.
const MOST_QUOTED_LINES: usize = 4;

/// The operator has stopped the run while a Git command was under way.
#[derive(Debug, thiserror::Error)]
#[error("it was interrupted")]
pub struct Cancelled;

/// How a Git command that was started has failed.
#[derive(Debug, thiserror::Error)]
pub struct GitError {
    end: End,
    stderr: String,
}

/// The way to ask Git about a repository, and to make copies of it.
pub struct Git<'a> {
    launcher: &'a mut Launcher,
    /// Where its output is kept until it is read.
    spool_folder: PathBuf,
}

/// What a Git command that has exited with 0 has printed.
struct Printed {
    stdout: String,
    stderr: String,
}

impl GitError {
    /// The lines that may give a cause, without advice, warnings and traces.
    fn complaints(&self) -> impl Iterator<Item = &str> {
        let lines = self.stderr.lines().map(str::trim);
        lines.filter(|line| {
            !regex_is_match!(r"^($|hint:|warning:|\d\d:\d\d:\d\d\.)", line)
                // An old Git says this when it is kept from fetching.
                && !regex_is_match!(r"^fatal: transport '\w+' not allowed", line)
        })
    }

    /// Whether Git has reported an error of its own that it could go on after.
    pub(super) fn has_error_line(&self) -> bool {
        self.complaints().any(|line| line.starts_with("error: "))
    }

    /// Whether this is how Git says no to a question: with the exit code 1, and no error.
    pub(super) fn is_no(&self) -> bool {
        self.end == End::Exited(1) && !self.has_error_line()
    }

    /// Whether Git has exited by itself, and given no cause.
    pub(super) fn is_silent(&self) -> bool {
        matches!(self.end, End::Exited(_)) && self.complaints().next().is_none()
    }

    pub(super) fn mentions(&self, words: &str) -> bool {
        self.stderr.contains(words)
    }
}

impl fmt::Display for GitError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let lines: IndexSet<&str> = self.complaints().collect();
        if lines.is_empty() || !matches!(self.end, End::Exited(_)) {
            return formatter.write_str(&self.end.describe(TIME_LIMIT));
        }

        let quoted: Vec<&str> = lines
            .into_iter()
            .take(MOST_QUOTED_LINES)
            .map(|line| line.trim_start_matches("fatal: "))
            .map(|line| line.trim_end_matches(['.', ':']))
            .collect();
        let text = quoted.join("; ");
        // The address of a remote may hold a token.
        formatter.write_str(&regex_replace_all!(r"://[^/\s]+@", &text, "://"))
    }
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

    fn launch(&mut self, call: Call, arguments: &[&str]) -> Result<Result<Printed, GitError>> {
        let command = call.command(arguments);
        let job = Job {
            inputs: vec![call.input.map(StoredPath::of)],
            interruptible: true,

            ..Job::step(&command, TIME_LIMIT)
        };
        let (outcome, answer) = self.launcher.run_for_answer(job, &self.spool_folder)?;
        let stderr = outcome.stderr.clone();
        match outcome.failed_end() {
            None => {
                let text = text_of_bytes(&answer);
                let stdout = text.strip_suffix('\n').unwrap_or(&text).to_owned();
                Ok(Ok(Printed { stdout, stderr }))
            }
            Some(End::Cancelled) => Err(Cancelled.into()),
            Some(End::Failed(why)) if locate("git", &command).is_none() => {
                bail!("{why}. {GIT_NEEDED}")
            }
            Some(end) => {
                let end = end.clone();
                Ok(Err(GitError { end, stderr }))
            }
        }
    }

    /// Runs a command, and gives its output without the last line break, or else how it has failed.
    ///
    /// The outer error is for a Git that is missing, and for a run that is stopped.
    pub(super) fn attempt(
        &mut self,
        call: impl Into<Call>,
        arguments: &[&str],
    ) -> Result<Result<String, GitError>> {
        let printed = self.launch(call.into(), arguments)?;
        Ok(printed.map(|printed| printed.stdout))
    }

    /// Runs a command that writes files. Git exits with 0 after an error in one of them, such as
    /// that of a filter, so what it says counts too.
    pub(super) fn attempt_writing(
        &mut self,
        call: impl Into<Call>,
        arguments: &[&str],
    ) -> Result<Result<(), GitError>> {
        let stderr = match self.launch(call.into(), arguments)? {
            Ok(printed) => printed.stderr,
            Err(error) => return Ok(Err(error)),
        };
        let end = End::Exited(0);
        let error = GitError { end, stderr };
        if error.has_error_line() {
            return Ok(Err(error));
        }
        Ok(Ok(()))
    }

    /// The output of a command that must succeed.
    pub(super) fn run(&mut self, call: impl Into<Call>, arguments: &[&str]) -> Result<String> {
        match self.attempt(call, arguments)? {
            Ok(output) => Ok(output),
            Err(error) => bail!("`git {}` failed: {error}", arguments[0]),
        }
    }

    /// The output of a command that says no with the exit code 1. Any other failure is an error.
    pub(super) fn ask(
        &mut self,
        call: impl Into<Call>,
        arguments: &[&str],
    ) -> Result<Option<String>> {
        match self.attempt(call, arguments)? {
            Ok(output) => Ok(Some(output)),
            Err(error) if error.is_no() => Ok(None),
            Err(error) => bail!("`git {}` failed: {error}", arguments[0]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(code: i32, stderr: &str) -> GitError {
        GitError {
            end: End::Exited(code),
            stderr: stderr.to_owned(),
        }
    }

    #[test]
    fn only_the_exit_code_one_without_an_error_is_a_no() {
        assert!(failure(1, "").is_no());
        assert!(failure(1, "warning: refname 'a' is ambiguous.\n").is_no());
        assert!(!failure(1, "error: unable to open loose object\n").is_no());
        assert!(!failure(128, "fatal: detected dubious ownership\n").is_no());
    }

    #[test]
    fn a_message_has_the_causes_and_no_token() {
        let stderr = "warning: slow\nfatal: no access to 'https://me:token@host/a'.\n\nerror: gone\nerror: gone\n";
        assert_eq!(
            failure(128, stderr).to_string(),
            "no access to 'https://host/a'; error: gone"
        );
        assert_eq!(failure(3, "hint: try\n").to_string(), "exit 3");
    }
}
