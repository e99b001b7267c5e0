//! Runs uffs.exe or es.exe, and keeps what it says.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::model::{join_words, last_lines};

/// How long a server may take to end once it has been told to.
pub const STOPPING: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(100);

/// An answer is how a command ended, and what it printed.
pub struct Answer {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    command: String,
}

fn text_of(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(decode(&bytes))
}

/// Decodes text as its byte order mark says, and as UTF-8 if it has none.
pub fn decode(bytes: &[u8]) -> String {
    let (text, _encoding, _had_errors) = encoding_rs::UTF_8.decode(bytes);
    text.into_owned()
}

/// Runs a command to its end. The output goes to files, because a daemon that inherited a pipe
/// would hold it open.
pub fn ask(command: &mut Command) -> Result<Answer> {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let shown = join_words(words.map(|word| word.to_string_lossy().into_owned()));
    let stdout = tempfile::tempfile()?;
    let stderr = tempfile::tempfile()?;
    command
        .stdin(Stdio::null())
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?);
    let status = command
        .status()
        .with_context(|| format!("cannot run `{shown}`"))?;
    Ok(Answer {
        status,
        stdout: text_of(stdout)?,
        stderr: text_of(stderr)?,
        command: shown,
    })
}

/// Looks again and again, and returns the first value that is wanted, or the last one when the time
/// is up.
pub fn poll<T>(
    limit: Duration,
    look: impl Fn() -> Result<T>,
    is_wanted: impl Fn(&T) -> bool,
) -> Result<T> {
    let start = Instant::now();
    loop {
        let seen = look()?;
        if is_wanted(&seen) || start.elapsed() >= limit {
            return Ok(seen);
        }
        std::thread::sleep(PAUSE);
    }
}

impl Answer {
    /// Returns the command's stdout if it succeeded, and else fails with its last line.
    pub fn success(self) -> Result<String> {
        if !self.status.success() {
            let said = last_lines(&format!("{}\n{}", self.stdout, self.stderr), 1);
            bail!("`{}` failed ({}): {said}", self.command, self.status);
        }
        Ok(self.stdout)
    }
}
