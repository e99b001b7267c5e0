//! Runs Git, kept from the user's configuration, and the other programs that the suite needs.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::model::join_words;

/// The path that reads as an empty file.
pub const NO_FILE: &str = if cfg!(windows) { "NUL" } else { "/dev/null" };

/// Prepares the Git on the PATH to run in a folder.
pub fn git(folder: &Path, arguments: &[&str]) -> Command {
    git_from("git".as_ref(), folder, arguments)
}

/// Prepares a particular Git to run in a folder.
pub fn git_from(program: &OsStr, folder: &Path, arguments: &[&str]) -> Command {
    let mut command = isolated(program);
    command.env("GIT_OPTIONAL_LOCKS", "0");
    // A partial clone would otherwise download objects into the source.
    command
        .env("GIT_NO_REPLACE_OBJECTS", "1")
        .env("GIT_NO_LAZY_FETCH", "1");
    command.arg("-C").arg(folder).args(arguments);
    command
}

/// Prepares Git, or a program that runs it, with none of the user's settings.
pub fn isolated(program: &OsStr) -> Command {
    let mut command = Command::new(program);
    // The suite hides these too, but by hand a stray GIT_DIR would aim these commands at the user's
    // repository.
    for (name, _) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"GIT_") && name != "GIT_TRACE2_EVENT" {
            command.env_remove(name);
        }
    }
    command
        .env("GIT_CONFIG_GLOBAL", NO_FILE)
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("GIT_ATTR_NOSYSTEM", "1");
    // Git looks there for the user's attributes and ignore rules.
    command.env("XDG_CONFIG_HOME", NO_FILE);
    command
}

/// Returns the arguments with which Git narrows a worktree to one folder.
pub fn sparse_checkout_arguments(folder: &str) -> [&str; 6] {
    [
        "sparse-checkout",
        "set",
        "--cone",
        "--skip-checks",
        "--",
        folder,
    ]
}

/// Tells whether the tree at a repository's HEAD has a `.gitattributes` file.
pub fn has_attributes(repository: &Path) -> Result<bool> {
    let mut found = false;
    git(repository, &["ls-tree", "-r", "-z", "--name-only", "HEAD"]).each_record(|path| {
        found |= path.ends_with(b".gitattributes");
        Ok(())
    })?;
    Ok(found)
}

/// These ways of running a command give errors that name it.
pub trait RunCommand {
    /// Runs to the end and gives stdout. A failure is an error that ends with stderr.
    fn run_to_end(&mut self) -> Result<String>;
    /// Starts the command, and leaves the waiting to the caller.
    fn start(&mut self) -> Result<Child>;
    /// Visits each record of an output that NUL divides, without holding the others.
    fn each_record(&mut self, visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()>;
}

impl RunCommand for Command {
    fn run_to_end(&mut self) -> Result<String> {
        let child = self.stdout(Stdio::piped()).stderr(Stdio::piped()).start()?;
        let output = child.wait_with_output()?;
        let stderr = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "`{}` failed: {}",
            shown(self),
            stderr.trim()
        );
        let stdout = String::from_utf8_lossy(&output.stdout);
        Ok(stdout.trim_end().to_owned())
    }

    fn start(&mut self) -> Result<Child> {
        self.spawn()
            .with_context(|| format!("cannot start {}. Install it", self.get_program().display()))
    }

    fn each_record(&mut self, visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut child = self.stdout(Stdio::piped()).start()?;
        let stdout = child.stdout.take().context("no pipe")?;
        let visited = visit_records(stdout, visit);
        let status = child.wait()?;
        visited?;
        ensure!(status.success(), "`{}` failed", shown(self));
        Ok(())
    }
}

/// Visits records until one fails. The pipe is then closed, so that its writer ends too.
fn visit_records(stdout: ChildStdout, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    for record in BufReader::new(stdout).split(0) {
        visit(&record?)?;
    }
    Ok(())
}

/// Names a command by its program and its first arguments, which leaves room on a screen for the
/// reason.
fn shown(command: &Command) -> String {
    let program = Path::new(command.get_program())
        .file_name()
        .unwrap_or_default();
    let starts_with_folder = command.get_args().next().is_some_and(|first| first == "-C");
    let skipped = if starts_with_folder { 2 } else { 0 };
    let arguments = command.get_args().skip(skipped).take(2);
    let words = std::iter::once(program).chain(arguments);
    join_words(words.map(|word| word.to_string_lossy().into_owned()))
}
