//! The engine's end of the launcher.

use std::ffi::OsString;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};

pub use super::capture::TAIL_BYTES;
use super::protocol::{self, COMMAND_SLOTS, End, Guard, Job, Outcome, Output, Reply, Request};
use super::server::ARGUMENT;
use crate::model::command::{Command, Invocation};

#[derive(Default)]
struct Line {
    requests: Option<ChildStdin>,
    interrupted: bool,
}

/// Lets another thread stop what the launcher is running.
#[derive(Clone, Default)]
pub struct Interrupter(Arc<Mutex<Line>>);

impl Interrupter {
    fn line(&self) -> MutexGuard<'_, Line> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Cancels the running job, and every later one that allows it, until [`Self::clear`].
    pub fn interrupt(&self, hurry: bool) {
        let mut line = self.line();
        line.interrupted = true;
        if let Some(requests) = &mut line.requests {
            // A dead launcher is found by the thread that waits for its reply.
            let _ = protocol::send(requests, if hurry { &Request::Hurry } else { &Request::Cancel });
        }
    }

    pub fn clear(&self) {
        self.line().interrupted = false;
    }
}

/// The process starts with the first request, and again after it has died.
#[derive(Default)]
pub struct Launcher {
    interrupter: Interrupter,
    process: Option<(Child, BufReader<ChildStdout>)>,
    guard: Option<Guard>,
    /// The file that names the running commands.
    record: Option<PathBuf>,
}

/// Where a command's program is, by the command's own `PATH` and folder.
pub fn locate(program: &str, command: &Command) -> Option<PathBuf> {
    let own_path =
        command.surroundings.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, value)| OsString::from(value));
    let in_home = Path::new(program).strip_prefix("~").ok().zip(std::env::home_dir());
    let program = in_home.map_or(program.into(), |(rest, home)| home.join(rest));
    which::which_in(program, own_path.or_else(|| std::env::var_os("PATH")), &command.surroundings.cwd).ok()
}

/// Makes the program's path absolute, so that no search happens on the clock or in a later environment.
pub fn with_located_program(command: &Command) -> Result<Command, String> {
    let mut located = command.clone();
    if let Invocation::Words(words) = &mut located.invocation
        && let Some(program) = words.first_mut().filter(|program| !Path::new(program).is_absolute())
    {
        let path =
            locate(program, command).ok_or_else(|| format!("`{program}` was not found, or is not executable"))?;
        *program = path.to_string_lossy().into_owned();
    }
    Ok(located)
}

impl Launcher {
    pub fn with(interrupter: Interrupter) -> Self {
        Self { interrupter, process: None, guard: None, record: None }
    }

    fn spawn(&mut self) -> Result<()> {
        let mut command = std::process::Command::new(std::env::current_exe()?);
        command.arg(ARGUMENT).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        super::os::detach(&mut command);
        let mut child = command.spawn().context("cannot start the launcher")?;
        let replies = BufReader::new(child.stdout.take().context("the launcher has no output")?);
        self.interrupter.line().requests = child.stdin.take();
        self.process = Some((child, replies));
        self.guard.clone().map_or(Ok(()), |guard| self.command(&Request::Guard(guard)))
    }

    fn ask(&mut self, request: &Request) -> Result<Reply> {
        if self.process.is_none() {
            self.spawn()?;
        }
        let mut line = self.interrupter.line();
        // Under the same lock as `interrupt`, so that no cancel can slip in ahead of its job.
        if line.interrupted && matches!(request, Request::Run { job, .. } if job.interruptible) {
            return Ok(Reply::Ran(Outcome::without_running(End::Cancelled)));
        }
        let gone = || io::Error::from(io::ErrorKind::BrokenPipe);
        let sent = line.requests.as_mut().ok_or_else(gone).and_then(|requests| protocol::send(requests, request));
        drop(line);
        sent.and_then(|()| protocol::receive(&mut self.process.as_mut().ok_or_else(gone)?.1)).map_err(|_| {
            self.close();
            // Its command must not go on changing what is about to be put back. Teardown reports one that does.
            let _ = self.record.as_ref().map(|record| super::end_recorded(record, COMMAND_SLOTS));
            anyhow!("the launcher, which runs every command, has died")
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
        if self.process.is_some() { self.command(&Request::Guard(guard)) } else { Ok(()) }
    }

    pub fn record_in(&mut self, file: &Path) -> Result<()> {
        self.record = Some(file.to_owned());
        self.command(&Request::RecordIn(file.to_owned()))
    }

    pub fn run(&mut self, mut job: Job) -> Result<Outcome> {
        match job.commands.iter().map(with_located_program).collect() {
            Ok(commands) => job.commands = commands,
            Err(why) => return Ok(Outcome::without_running(End::Failed(why))),
        }
        #[cfg(target_os = "linux")]
        let (thread, _kept) = (Some(super::os::linux::thread_id()), super::os::linux::Affinity::keep());
        #[cfg(not(target_os = "linux"))]
        let thread = None;
        match self.ask(&Request::Run { job, thread })? {
            Reply::Ran(outcome) => Ok(outcome),
            other => bail!("the launcher gave the wrong reply: {other:?}"),
        }
    }

    /// Runs an untimed command, which may start daemons, and keeps the end of its output.
    pub fn run_step(&mut self, command: &Command, timeout: Duration, interruptible: bool) -> Result<Outcome> {
        let commands = vec![command.clone()];
        self.run(Job {
            commands,
            timeout,
            stdout: Output::Tail,
            may_leave_processes: true,
            interruptible,
            phase_prefix: None,
        })
    }

    /// Starts a command that stays up. The inner error is the command's, and the outer one the launcher's.
    pub fn start_service(&mut self, slot: usize, command: &Command, log: &Path) -> Result<Result<(), String>> {
        let command = match with_located_program(command) {
            Ok(command) => command,
            Err(why) => return Ok(Err(why)),
        };
        match self.ask(&Request::StartService { slot, command, log: log.to_owned() })? {
            Reply::Done(result) => Ok(result),
            other => bail!("the launcher gave the wrong reply: {other:?}"),
        }
    }

    pub fn service_end(&mut self, slot: usize) -> Result<Option<End>> {
        match self.ask(&Request::InspectService { slot })? {
            Reply::Service(end) => Ok(end),
            other => bail!("the launcher gave the wrong reply: {other:?}"),
        }
    }

    /// Says goodbye, and waits until the launcher has let go of its locks.
    pub fn close(&mut self) {
        let requests = self.interrupter.line().requests.take();
        if let (Some(mut requests), Some((mut child, mut replies))) = (requests, self.process.take()) {
            // Each of these fails only if the launcher is gone already.
            let _ = protocol::send(&mut requests, &Request::Goodbye);
            // On Unix the launcher serves from a fork, so only its pipe tells its end. On Windows the console of a
            // daemon that it started may hold that pipe for good.
            if cfg!(unix) {
                let _ = replies.read_to_end(&mut Vec::new());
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
