//! `--detach`: the same command again, in the background, with its words in the bundle's logs.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};

use super::print;
use crate::bundle::{Bundle, LOGS};
use crate::disk::OwnFolder;
use crate::model::{Exit, text_of};
use crate::runners;

/// The first argument of the copy that runs in the background.
const ARGUMENT: &str = "--internal-detached";

static DETACHED: AtomicBool = AtomicBool::new(false);

/// Takes that argument off the line, if it is there.
pub fn recognize(arguments: &mut Vec<OsString>) {
    if arguments.get(1).is_some_and(|first| first == ARGUMENT) {
        arguments.remove(1);
        DETACHED.store(true, Ordering::Relaxed);
    }
}

pub fn is_detached() -> bool {
    DETACHED.load(Ordering::Relaxed)
}

/// Starts the copy, and waits only until it has opened its bundle or been refused.
pub fn start() -> Result<Exit> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(ARGUMENT).args(std::env::args_os().skip(1));
    runners::detach(
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped()),
    );
    let (mut child, mut bundle) = (
        command
            .spawn()
            .context("cannot start the run in the background")?,
        String::new(),
    );
    BufReader::new(child.stdout.take().context("the run has no output")?).read_line(&mut bundle)?;
    if !bundle.is_empty() {
        print(&bundle);
        let advice = "It runs in the background. `benchgate replay latest` follows it, and `benchgate stop` ends it.";
        let _ = writeln!(io::stderr(), "{advice}");
        return Ok(Exit::Done);
    }
    let refusal = child.wait_with_output()?;
    let _ = io::stderr().write_all(&refusal.stderr);
    let early_exits = [Exit::Refused, Exit::HostChanged, Exit::Aborted];
    let known = early_exits
        .into_iter()
        .find(|exit| refusal.status.code() == Some(*exit as i32));
    Ok(known.unwrap_or(Exit::OwnFailure))
}

/// Lets the waiting command return.
pub fn report_start(bundle: &Bundle) {
    if is_detached() {
        print(&format!("{}\n", text_of(bundle.root())));
    }
}

/// A file that is opened with the first words, as the bundle does not exist before them.
pub struct Log(OwnFolder);

impl Log {
    pub fn of(bundle: &Bundle) -> Self {
        Self(bundle.folder())
    }
}

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0
            .append_to(Path::new(LOGS).join("detached.log"))
            .map_err(io::Error::other)?
            .write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
