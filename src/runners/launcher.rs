//! The engine's end of the launcher: it starts that process, sends it requests, and reads its
//! replies.

use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};

use super::inherited_outputs::pass_outputs_on;
use super::interrupter::Interrupter;
use super::limits::OutputLimit;
use super::log::LogFile;
use super::os;
use super::programs::{LocateError, own_program, with_located_program};
use super::protocol::{self, COMMAND_SLOTS, End, Guard, Job, Outcome, Output};
use super::requests::{Reply, Request};
use super::series::Series;
use super::server::ARGUMENT;
use crate::model::{Command, StoredPath};

/// The launcher could not do its own part, which says nothing about the command.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LauncherFailure(String);

/// Why a service did not start, where the fault lies with its command.
#[derive(Debug, thiserror::Error)]
pub enum ServiceError {
    #[error(transparent)]
    Unlocated(LocateError),
    #[error("{}", .0.describe(Duration::ZERO))]
    Unstarted(End),
}

/// What commands get of benchgate's own terminal and output. As a rule they get neither.
#[derive(Clone, Copy, Default)]
pub struct Access {
    /// Commands may ask on the operator's terminal.
    pub terminal: bool,
    /// Commands may inherit benchgate's stdout and stderr.
    pub output: bool,
    /// stdout is for another program, so all that is shown goes to stderr.
    pub spares_stdout: bool,
}

/// What an interruption does to an untimed command.
#[derive(Clone, Copy, PartialEq)]
pub enum OnInterrupt {
    Stop,
    Finish,
}

/// A launcher that has been started.
struct Process {
    child: Child,
    replies: BufReader<ChildStdout>,
    /// It has been told of the guard and the record.
    is_briefed: bool,
}

/// The engine's handle on the process that runs every command.
///
/// That process starts with the first request at the latest, and again after it has died.
#[derive(Default)]
pub struct Launcher {
    interrupter: Interrupter,
    process: Option<Process>,
    /// The first keepers of earlier processes, which have been killed and are yet to be collected.
    dismissed: Vec<Child>,
    guard: Option<Guard>,
    /// The file that names the running commands.
    record: Option<PathBuf>,
    has_died: bool,
    /// How many jobs and services the launcher was asked to start.
    pub starts: u64,
    access: Access,
    /// The output of untimed commands is shown, and not kept.
    pub shows_steps: bool,
    /// Where the launcher may make cgroups, while the host is quieted.
    pub cgroup: Option<PathBuf>,
}

fn wrong_reply(reply: &Reply) -> anyhow::Error {
    anyhow!("the launcher gave the wrong reply: {reply:?}")
}

fn unless_own_failure(outcome: Outcome) -> Result<Outcome> {
    for end in &outcome.ends {
        if let End::LauncherFailed(why) = end {
            bail!(LauncherFailure(why.clone()));
        }
    }
    Ok(outcome)
}

impl Launcher {
    pub fn with(interrupter: Interrupter, access: Access) -> Self {
        Self {
            interrupter,
            process: None,
            dismissed: Vec::new(),
            guard: None,
            record: None,
            has_died: false,
            starts: 0,
            access,
            shows_steps: false,
            cgroup: None,
        }
    }

    /// Starts the process without waiting for it, so that it gets ready beside other work.
    pub fn spawn(&mut self) -> Result<()> {
        let mut command = std::process::Command::new(own_program()?);
        command
            .arg(ARGUMENT)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());

        // These must stay open until the process has started.
        let _inherited_outputs = if self.access.output {
            Some(pass_outputs_on(&mut command, self.access.spares_stdout)?)
        } else {
            None
        };
        let mut child = os::start_launcher(&mut command, self.access.terminal)
            .map_err(|error| LauncherFailure(format!("cannot start the launcher: {error}")))?;
        let replies = BufReader::new(child.stdout.take().context("the launcher has no output")?);
        self.interrupter.pipe().requests = child.stdin.take();
        self.process = Some(Process {
            child,
            replies,
            is_briefed: false,
        });
        Ok(())
    }

    /// Tells a new process what an earlier one was told.
    fn brief(&mut self) -> Result<()> {
        if let Some(guard) = self.guard.clone() {
            self.instruct(&Request::Guard(guard))?;
        }
        if let Some(file) = self.record.clone() {
            self.record_in(&file)?;
        }
        Ok(())
    }

    fn ask(&mut self, request: &Request) -> Result<Reply> {
        if self.process.is_none() {
            self.spawn()?;
        }
        if let Some(process) = self.process.as_mut().filter(|process| !process.is_briefed) {
            process.is_briefed = true;
            self.brief()?;
        }

        // This is the lock of `interrupt` too, so that no cancel can slip in ahead of its job.
        let mut pipe = self.interrupter.pipe();
        if pipe.interrupted {
            let cancelled = Box::new(Outcome::without_running(End::Cancelled));
            match request {
                Request::Run { job, .. } if job.interruptible => return Ok(Reply::Ran(cancelled)),
                Request::Play(_) => return Ok(Reply::Played(Some(cancelled))),
                _ => {}
            }
        }
        let sent = pipe.send(request);
        drop(pipe);

        if sent.is_ok()
            && let Ok(reply) = self.receive()
        {
            return Ok(reply);
        }
        self.clean_up_after_death();
        bail!(LauncherFailure(
            "the launcher, which runs every command, has died".to_owned()
        ))
    }

    fn receive(&mut self) -> io::Result<Reply> {
        let Some(process) = &mut self.process else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        protocol::receive(&mut process.replies)
    }

    /// Whether one process has run every command of this record, and so has seen each to its end.
    pub fn has_served_all_of(&self, record: &Path) -> bool {
        self.record.as_deref() == Some(record) && !self.has_died
    }

    fn clean_up_after_death(&mut self) {
        self.has_died = true;
        // The launcher's command must not go on changing what is about to be put back. Teardown
        // reports one that does.
        if let Some(record) = &self.record {
            let _ = os::end_recorded(record, COMMAND_SLOTS);
        }
        self.close();
    }

    /// Sends a request whose reply only says whether it was carried out.
    fn instruct(&mut self, request: &Request) -> Result<()> {
        match self.ask(request)? {
            Reply::Done(result) => Ok(result?),
            other => Err(wrong_reply(&other)),
        }
    }

    /// Has the launcher hold these locks, and restore this bundle should the engine be killed.
    pub fn guard(&mut self, guard: Guard) -> Result<()> {
        self.guard = Some(guard.clone());
        if self.process.is_some() {
            self.instruct(&Request::Guard(guard))?;
        }
        Ok(())
    }

    /// Has the launcher note each process in this file, so that another process can end it.
    pub fn record_in(&mut self, file: &Path) -> Result<()> {
        self.instruct(&Request::RecordIn(StoredPath::of(file)))?;
        self.record = Some(file.to_owned());
        Ok(())
    }

    /// Runs a job to its end. A command's failure is in the outcome, and an error is the
    /// launcher's.
    pub fn run(&mut self, mut job: Job) -> Result<Outcome> {
        let located: Result<Vec<Command>, LocateError> =
            job.commands.iter().map(with_located_program).collect();
        job.commands = match located {
            Ok(commands) => commands,
            Err(error) => return Ok(Outcome::without_running(End::Failed(error.to_string()))),
        };

        #[cfg(target_os = "linux")]
        let thread = Some(os::linux::thread_id());
        #[cfg(not(target_os = "linux"))]
        let thread = None;
        // The launcher may pin this thread for its reply.
        #[cfg(target_os = "linux")]
        let _own_cpus = os::linux::Affinity::keep();

        if self.shows_steps && job.stdout == Output::Tail {
            job.stdout = Output::Shown;
        }
        job.cgroup = self.cgroup.as_ref().map(StoredPath::of);
        let is_interruptible = job.interruptible;
        let request = Request::Run { job, thread };
        let outcome = self.outcome_of(&request)?;
        if outcome.shutdown && is_interruptible {
            // However the command ended, it may have been told to stop too.
            return Ok(Outcome::without_running(End::Cancelled));
        }
        if outcome.shutdown && outcome.failed_end().is_some() {
            // What has to finish, such as an undo, gets another try.
            return self.outcome_of(&request);
        }
        Ok(outcome)
    }

    fn outcome_of(&mut self, request: &Request) -> Result<Outcome> {
        self.starts += 1;
        match self.ask(request)? {
            Reply::Ran(outcome) => unless_own_failure(*outcome),
            other => Err(wrong_reply(&other)),
        }
    }

    /// Plays a series whose programs have been located, and gives its last run if that is not in the journal.
    pub fn play(&mut self, mut series: Series) -> Result<Option<Outcome>> {
        for cell in &mut series.cells {
            cell.job.cgroup = self.cgroup.as_ref().map(StoredPath::of);
        }
        self.starts += 1;
        match self.ask(&Request::Play(Box::new(series)))? {
            Reply::Played(None) => Ok(None),
            Reply::Played(Some(last)) if last.shutdown => {
                Ok(Some(Outcome::without_running(End::Cancelled)))
            }
            Reply::Played(Some(last)) => unless_own_failure(*last).map(Some),
            other => Err(wrong_reply(&other)),
        }
    }

    /// Runs an untimed command, which may start daemons, and keeps the end of its output.
    pub fn run_step(
        &mut self,
        command: &Command,
        timeout: Duration,
        on_interrupt: OnInterrupt,
    ) -> Result<Outcome> {
        self.run(Job {
            interruptible: on_interrupt == OnInterrupt::Stop,
            ..Job::step(command, timeout)
        })
    }

    /// Runs a job, and gives all of its stdout if it succeeds. Until then that waits in `folder`.
    pub fn run_for_answer(&mut self, job: Job, folder: &Path) -> Result<(Outcome, Vec<u8>)> {
        let outcome = self.run(Job {
            stdout: Output::Held(StoredPath::of(folder)),
            output_limit: OutputLimit::Answer,
            ..job
        })?;
        if outcome.failed_end().is_some() {
            return Ok((outcome, Vec::new()));
        }
        let mut answer = Vec::new();
        while (answer.len() as u64) < outcome.piped_bytes {
            match self.ask(&Request::ReadHeld)? {
                Reply::Piece(Ok(piece)) if !piece.is_empty() => answer.extend(piece),
                other => bail!(LauncherFailure(format!(
                    "a command's output was lost: {other:?}"
                ))),
            }
        }
        Ok((outcome, answer))
    }

    /// Starts a command that stays up. The inner error is the command's, and the outer one the
    /// launcher's.
    pub fn start_service(
        &mut self,
        slot: usize,
        command: &Command,
        log: LogFile,
    ) -> Result<Result<(), ServiceError>> {
        let command = match with_located_program(command) {
            Ok(command) => command,
            Err(error) => return Ok(Err(ServiceError::Unlocated(error))),
        };
        self.starts += 1;
        match self.ask(&Request::StartService { slot, command, log })? {
            Reply::Started(Err(End::LauncherFailed(why))) => bail!(LauncherFailure(why)),
            Reply::Started(result) => Ok(result.map_err(ServiceError::Unstarted)),
            other => Err(wrong_reply(&other)),
        }
    }

    /// How the service in this slot ended, if it has.
    pub fn service_end(&mut self, slot: usize) -> Result<Option<End>> {
        match self.ask(&Request::InspectService { slot })? {
            Reply::Service(Some(End::LauncherFailed(why))) => bail!(LauncherFailure(why)),
            Reply::Service(end) => Ok(end),
            other => Err(wrong_reply(&other)),
        }
    }

    /// The ids of the processes that the service in this slot has now.
    pub fn service_processes(&mut self, slot: usize) -> Result<Vec<i32>> {
        match self.ask(&Request::ListService { slot })? {
            Reply::Processes(ids) => Ok(ids),
            other => Err(wrong_reply(&other)),
        }
    }

    /// The process from which the next command will start.
    pub fn process_id(&mut self) -> Result<i32> {
        match self.ask(&Request::Identify)? {
            Reply::Processes(ids) if ids.len() == 1 => Ok(ids[0]),
            other => Err(wrong_reply(&other)),
        }
    }

    /// Says goodbye, and waits until the launcher has let go of its locks.
    pub fn close(&mut self) {
        let requests = self.interrupter.pipe().requests.take();
        let Some(mut process) = self.process.take() else {
            return;
        };
        let Some(mut requests) = requests else {
            return;
        };
        // Each of these fails only if the launcher is gone already.
        let _ = protocol::send(&mut requests, &Request::Goodbye);
        // On Unix the launcher serves from a fork, so only its pipe tells its end. On Windows the
        // console of a daemon that it started may hold that pipe for good.
        if cfg!(unix) {
            let _ = process.replies.read_to_end(&mut Vec::new());
            // This is the first keeper, which a launcher that was killed could not dismiss.
            let _ = process.child.kill();
            // It holds no lock, so it can take its time to die.
            self.dismissed.push(process.child);
        } else {
            let _ = process.child.wait();
        }
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        self.close();
        for keeper in &mut self.dismissed {
            let _ = keeper.wait();
        }
    }
}
