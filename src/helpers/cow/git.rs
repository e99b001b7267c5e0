//! Runs Git, kept from the user's configuration, and the other programs that the suite needs.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::model::join_words;

pub const NO_FILE: &str = if cfg!(windows) { "NUL" } else { "/dev/null" };

pub fn git(folder: &Path, arguments: &[&str]) -> Command {
    git_from("git".as_ref(), folder, arguments)
}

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

/// Git, or a program that runs it, with none of the user's settings.
pub fn isolated(program: &OsStr) -> Command {
    let mut command = Command::new(program);
    // The suite hides these too, but by hand a stray GIT_DIR would aim these commands at the user's repository.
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

pub trait Finish {
    /// Runs to the end and gives stdout. A failure is an error that ends with stderr.
    fn finish(&mut self) -> Result<String>;
    fn start(&mut self) -> Result<Child>;
    /// Visits each record of an output that NUL divides, without holding the others.
    fn each_record(&mut self, visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()>;
}

impl Finish for Command {
    fn finish(&mut self) -> Result<String> {
        let output = self
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .start()?
            .wait_with_output()?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "`{}` failed: {}",
            shown(self),
            said.trim()
        );
        Ok(String::from_utf8_lossy(&output.stdout)
            .trim_end()
            .to_owned())
    }

    fn start(&mut self) -> Result<Child> {
        self.spawn()
            .with_context(|| format!("cannot start {}. Install it", self.get_program().display()))
    }

    fn each_record(&mut self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut child = self.stdout(Stdio::piped()).start()?;
        let records = BufReader::new(child.stdout.take().context("no pipe")?).split(0);
        let visited = records.into_iter().try_for_each(|record| visit(&record?));
        let status = child.wait()?;
        visited?;
        ensure!(status.success(), "`{}` failed", shown(self));
        Ok(())
    }
}

/// The program and its first arguments, which leaves room on a screen for the reason.
fn shown(command: &Command) -> String {
    let program = Path::new(command.get_program())
        .file_name()
        .unwrap_or_default();
    let folder = if command.get_args().next().is_some_and(|first| first == "-C") {
        2
    } else {
        0
    };
    let words = std::iter::once(program).chain(command.get_args().skip(folder).take(2));
    join_words(words.map(|word| word.to_string_lossy().into_owned()))
}
