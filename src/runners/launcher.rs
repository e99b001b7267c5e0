//! The engine's end of the launcher.

use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};

use super::limits::OutputLimit;
use super::log::LogFile;
use super::protocol::{self, COMMAND_SLOTS, End, Guard, Job, Outcome, Output, Reply, Request};
use super::server::ARGUMENT;
use crate::model::{Command, Invocation, StoredPath, os_string, path_of, text_of};

/// The launcher could not do its own part, which says nothing about the command.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LauncherFailure(String);

#[derive(Default)]
struct RequestPipe {
    requests: Option<ChildStdin>,
    interrupted: bool,
}

/// Lets another thread stop what the launcher is running.
#[derive(Clone, Default)]
pub struct Interrupter(Arc<Mutex<RequestPipe>>);

impl Interrupter {
    fn pipe(&self) -> MutexGuard<'_, RequestPipe> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Cancels the running job, and every later one that allows it, until [`Self::clear`].
    pub fn interrupt(&self, hurry: bool) {
        let mut pipe = self.pipe();
        pipe.interrupted = true;
        if let Some(requests) = &mut pipe.requests {
            // A dead launcher is found by the thread that waits for its reply.
            let _ = protocol::send(
                requests,
                if hurry {
                    &Request::Hurry
                } else {
                    &Request::Cancel
                },
            );
        }
    }

    /// For long reading in the engine itself, which must stop when a job would.
    pub fn check(&self) -> io::Result<()> {
        if self.pipe().interrupted {
            Err(io::Error::other("it was interrupted"))
        } else {
            Ok(())
        }
    }

    pub fn open(&self, path: &Path) -> io::Result<InterruptibleFile> {
        Ok(InterruptibleFile {
            file: std::fs::File::open(path)?,
            interrupter: self.clone(),
        })
    }

    pub fn clear(&self) {
        self.pipe().interrupted = false;
    }
}

pub struct InterruptibleFile {
    file: std::fs::File,
    interrupter: Interrupter,
}

impl Read for InterruptibleFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.interrupter.check()?;
        self.file.read(buffer)
    }
}

/// What commands get of benchgate's own terminal and output. As a rule they get neither.
#[derive(Clone, Copy, Default)]
pub struct Access {
    pub terminal: bool,
    pub output: bool,
    /// stdout is for another program, so all that is shown goes to stderr.
    pub spares_stdout: bool,
}

/// The process starts with the first request, and again after it has died.
#[derive(Default)]
pub struct Launcher {
    interrupter: Interrupter,
    process: Option<(Child, BufReader<ChildStdout>)>,
    guard: Option<Guard>,
    /// The file that names the running commands.
    record: Option<PathBuf>,
    /// How many jobs and services it was asked to start.
    pub starts: u64,
    access: Access,
    /// The output of untimed commands is shown, and not kept.
    pub shows_steps: bool,
}

/// A path that leads to this program, on Linux also after its file was replaced or removed.
pub fn own_program() -> io::Result<PathBuf> {
    match std::env::current_exe()? {
        path if cfg!(target_os = "linux") && !path.exists() => {
            Ok(format!("/proc/{}/exe", std::process::id()).into())
        }
        path => Ok(path),
    }
}

/// Where a command's program is, by the command's own `PATH` and folder.
pub fn locate(program: &str, command: &Command) -> Option<PathBuf> {
    let own_path = command
        .surroundings
        .env
        .iter()
        .rfind(|(name, _)| name == "PATH")
        .map(|(_, value)| os_string(value));
    let program = path_of(program);
    let in_home = program.strip_prefix("~").ok().zip(std::env::home_dir());
    let program = in_home.map_or(program.clone(), |(rest, home)| home.join(rest));
    which::which_in(
        program,
        own_path.or_else(|| std::env::var_os("PATH")),
        path_of(&command.surroundings.cwd),
    )
    .ok()
}

/// Makes the program's path absolute, so that no search happens on the clock or in a later environment.
pub fn with_located_program(command: &Command) -> Result<Command, String> {
    if let Invocation::Refused { why, .. } = &command.invocation {
        return Err(why.clone());
    }
    let mut located = command.clone();
    if let Invocation::Words(words) = &mut located.invocation
        && let Some(program) = words
            .first_mut()
            .filter(|program| !Path::new(program).is_absolute())
    {
        let path = locate(program, command)
            .ok_or_else(|| format!("`{program}` was not found, or is not executable"))?;
        *program = text_of(path);
    }
    Ok(located)
}

impl Launcher {
    pub fn with(interrupter: Interrupter, access: Access) -> Self {
        Self {
            interrupter,
            process: None,
            guard: None,
            record: None,
            starts: 0,
            access,
            shows_steps: false,
        }
    }

    fn spawn(&mut self) -> Result<()> {
        let mut command = std::process::Command::new(own_program()?);
        command
            .arg(ARGUMENT)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let Access {
            terminal,
            output,
            spares_stdout,
        } = self.access;
        match terminal {
            true => super::os::share_terminal(&mut command),
            false => super::os::detach(&mut command),
        }
        let _loan = output
            .then(|| super::os::lend_outputs(&mut command, spares_stdout))
            .transpose()?;
        let mut child = command
            .spawn()
            .map_err(|error| LauncherFailure(format!("cannot start the launcher: {error}")))?;
        let replies = BufReader::new(child.stdout.take().context("the launcher has no output")?);
        self.interrupter.pipe().requests = child.stdin.take();
        self.process = Some((child, replies));
        self.guard
            .clone()
            .map_or(Ok(()), |guard| self.command(&Request::Guard(guard)))?;
        self.record
            .clone()
            .map_or(Ok(()), |file| self.record_in(&file))
    }

    fn ask(&mut self, request: &Request) -> Result<Reply> {
        if self.process.is_none() {
            self.spawn()?;
        }
        let mut pipe = self.interrupter.pipe();
        // Under the same lock as `interrupt`, so that no cancel can slip in ahead of its job.
        if pipe.interrupted && matches!(request, Request::Run { job, .. } if job.interruptible) {
            return Ok(Reply::Ran(Outcome::without_running(End::Cancelled).into()));
        }
        let gone = || io::Error::from(io::ErrorKind::BrokenPipe);
        let sent = pipe
            .requests
            .as_mut()
            .ok_or_else(gone)
            .and_then(|requests| protocol::send(requests, request));
        drop(pipe);
        sent.and_then(|()| protocol::receive(&mut self.process.as_mut().ok_or_else(gone)?.1))
            .map_err(|_| {
                // Its command must not go on changing what is about to be put back. Teardown reports one that does.
                let _ = self
                    .record
                    .as_ref()
                    .map(|record| super::end_recorded(record, COMMAND_SLOTS));
                self.close();
                LauncherFailure("the launcher, which runs every command, has died".to_owned())
                    .into()
            })
    }

    fn command(&mut self, request: &Request) -> Result<()> {
        match self.ask(request)? {
            Reply::Done(result) => result.map_err(|why| anyhow!(why)),
            other => bail!("the launcher gave the wrong reply: {other:?}"),
        }
    }

    pub fn guard(&mut self, guard: Guard) -> Result<()> {
        self.guard = Some(guard.clone());
        if self.process.is_some() {
            self.command(&Request::Guard(guard))
        } else {
            Ok(())
        }
    }

    pub fn record_in(&mut self, file: &Path) -> Result<()> {
        self.command(&Request::RecordIn(StoredPath::of(file)))?;
        self.record = Some(file.to_owned());
        Ok(())
    }

    pub fn run(&mut self, mut job: Job) -> Result<Outcome> {
        match job.commands.iter().map(with_located_program).collect() {
            Ok(commands) => job.commands = commands,
            Err(why) => return Ok(Outcome::without_running(End::Failed(why))),
        }
        #[cfg(target_os = "linux")]
        let (thread, _kept) = (
            Some(super::os::linux::thread_id()),
            super::os::linux::Affinity::keep(),
        );
        #[cfg(not(target_os = "linux"))]
        let thread = None;
        if self.shows_steps && job.stdout == Output::Tail {
            job.stdout = Output::Shown;
        }
        let is_interruptible = job.interruptible;
        let request = Request::Run { job, thread };
        let outcome = self.outcome_of(&request)?;
        match outcome.shutdown {
            // However it ended, it may have been told to stop too.
            true if is_interruptible => Ok(Outcome::without_running(End::Cancelled)),
            // What has to finish, such as an undo, gets another try.
            true if outcome.failed_end().is_some() => self.outcome_of(&request),
            _ => Ok(outcome),
        }
    }

    fn outcome_of(&mut self, request: &Request) -> Result<Outcome> {
        self.starts += 1;
        match self.ask(request)? {
            Reply::Ran(outcome) => match outcome
                .ends
                .iter()
                .find(|end| matches!(end, End::LauncherFailed(_)))
            {
                Some(end) => bail!(LauncherFailure(end.describe(Duration::ZERO))),
                None => Ok(*outcome),
            },
            other => bail!("the launcher gave the wrong reply: {other:?}"),
        }
    }

    /// Runs an untimed command, which may start daemons, and keeps the end of its output.
    pub fn run_step(
        &mut self,
        command: &Command,
        timeout: Duration,
        interruptible: bool,
    ) -> Result<Outcome> {
        self.run(Job {
            interruptible,
            ..Job::step(command, timeout)
        })
    }

    /// Runs a job, and gives all of its stdout if it succeeds. Until then that waits in `folder`.
    pub fn run_for_answer(&mut self, job: Job, folder: &Path) -> Result<(Outcome, Vec<u8>)> {
        let stdout = Output::Held(StoredPath::of(folder));
        let outcome = self.run(Job {
            stdout,
            output_limit: OutputLimit::Answer,
            ..job
        })?;
        let mut answer = Vec::new();
        while outcome.failed_end().is_none() && (answer.len() as u64) < outcome.piped_bytes {
            match self.ask(&Request::ReadHeld)? {
                Reply::Piece(Ok(piece)) if !piece.is_empty() => answer.extend(piece),
                other => bail!(LauncherFailure(format!(
                    "a command's output was lost: {other:?}"
                ))),
            }
        }
        Ok((outcome, answer))
    }

    /// Starts a command that stays up. The inner error is the command's, and the outer one the launcher's.
    pub fn start_service(
        &mut self,
        slot: usize,
        command: &Command,
        log: LogFile,
    ) -> Result<Result<(), String>> {
        let command = match with_located_program(command) {
            Ok(command) => command,
            Err(why) => return Ok(Err(why)),
        };
        self.starts += 1;
        match self.ask(&Request::StartService { slot, command, log })? {
            Reply::Started(Err(End::LauncherFailed(why))) => bail!(LauncherFailure(why)),
            Reply::Started(result) => Ok(result.map_err(|end| end.describe(Duration::ZERO))),
            other => bail!("the launcher gave the wrong reply: {other:?}"),
        }
    }

    pub fn service_end(&mut self, slot: usize) -> Result<Option<End>> {
        match self.ask(&Request::InspectService { slot })? {
            Reply::Service(Some(End::LauncherFailed(why))) => bail!(LauncherFailure(why)),
            Reply::Service(end) => Ok(end),
            other => bail!("the launcher gave the wrong reply: {other:?}"),
        }
    }

    /// Says goodbye, and waits until the launcher has let go of its locks.
    pub fn close(&mut self) {
        let requests = self.interrupter.pipe().requests.take();
        if let (Some(mut requests), Some((mut child, mut replies))) =
            (requests, self.process.take())
        {
            // Each of these fails only if the launcher is gone already.
            let _ = protocol::send(&mut requests, &Request::Goodbye);
            // On Unix the launcher serves from a fork, so only its pipe tells its end. On Windows the console of a
            // daemon that it started may hold that pipe for good.
            if cfg!(unix) {
                let _ = replies.read_to_end(&mut Vec::new());
                // This is the first keeper, which a launcher that was killed could not dismiss.
                let _ = child.kill();
            }
            let _ = child.wait();
        }
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        self.close();
    }
}
