//! The runner for Linux and macOS: process groups, pipes and `poll`.

mod children;
#[cfg_attr(not(target_os = "linux"), path = "unix/no_gauges.rs")]
mod gauges;
mod keepers;
#[cfg(target_os = "linux")]
pub mod linux;
mod loan;
#[cfg(target_os = "linux")]
mod pinning;
mod processes;
mod signals;
mod slots;
mod spawn;
mod survivors;
mod terminal;
mod termination;
mod worker;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, PipeReader};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::Pid;

use self::gauges::Gauges;
pub use self::gauges::gauge_obstacle;
use self::keepers::{Keepers, ServiceOutput, Watched};
pub use self::loan::{borrowed_outputs, lend_outputs};
use self::processes::Process;
use self::slots::Slots;
use self::spawn::{Inherited, Prepared, Ready, Running};
use self::survivors::Origin;
pub use self::survivors::{end_recorded, left_running};
pub use self::terminal::share_terminal;
use self::terminal::{LOOKING_INTERVAL, Terminal};
use self::termination::Termination;
use self::worker::{Drain, Worker};
use super::capture::{self, CommandResult};
use super::limits::FileWatch;
use super::log::{Log, LogFile};
use super::protocol::{self, End, Job, Leftovers, Outcome, Reply, Request};
use crate::model::{Command, Gauge};

/// Makes a process the leader of a session of its own, out of reach of the terminal.
pub fn detach(command: &mut std::process::Command) {
    // SAFETY: `setsid` is async-signal-safe, and nothing else runs between the fork and the exec.
    unsafe { command.pre_exec(|| rustix::process::setsid().map(drop).map_err(io::Error::from)) };
}

/// The free bytes of the volume that holds a path. With `flush`, what was written to it is counted first.
pub fn free_bytes(path: &Path, flush: bool) -> io::Result<u64> {
    if flush {
        #[cfg(target_os = "linux")]
        rustix::fs::syncfs(File::open(path)?)?;
        #[cfg(not(target_os = "linux"))]
        rustix::fs::sync();
    }
    // Not `f_bavail`: on Btrfs that misses metadata.
    let volume = rustix::fs::statvfs(path)?;
    Ok(volume.f_bfree * volume.f_frsize)
}

pub fn accounted_bytes(metadata: &std::fs::Metadata) -> Option<u64> {
    Some(metadata.blocks() * 512)
}

pub fn is_pipe(metadata: &std::fs::Metadata) -> bool {
    metadata.file_type().is_fifo()
}

pub struct Runner {
    requests: File,
    replies: File,
    inherited: Inherited,
    slots: Slots,
    keepers: Keepers,
    services: HashMap<usize, Service>,
    drain: Drain,
    terminal: Option<Terminal>,
    #[cfg(target_os = "linux")]
    meeting: Option<linux::Affinity>,
}

struct Service {
    /// Its keeper writes here how it ended.
    report: PipeReader,
    end: Option<End>,
}

fn has_news(source: impl AsFd) -> bool {
    poll(
        &mut [PollFd::new(&source, PollFlags::IN)],
        Some(&Timespec::default()),
    )
    .is_ok_and(|count| count > 0)
}

fn cannot(what: &str, error: impl std::fmt::Display) -> End {
    End::LauncherFailed(format!("cannot {what}: {error}"))
}

/// Collects every child that has ended, and says whether others remain.
fn reap(workers: &mut [Worker]) -> bool {
    for worker in workers.iter_mut().filter(|worker| worker.exited) {
        let collected = worker
            .process
            .as_ref()
            .map(|process| children::collect(Some(process.pid())));
        if let Some(Ok(Some((_, end, usage)))) = collected {
            worker.finish(end, usage);
        }
    }
    loop {
        let (pid, end, usage) = match children::collect(None) {
            Ok(Some(collected)) => collected,
            Ok(None) => return true,
            Err(_) => return false,
        };
        if let Some(worker) = workers
            .iter_mut()
            .find(|worker| worker.process.as_ref().map(Running::pid) == Some(pid))
        {
            worker.finish(end, usage);
        }
    }
}

/// What is left of the commands that led these groups, once the ended ones are collected.
fn left_of(groups: &[Pid], workers: &mut [Worker]) -> Vec<Process> {
    if reap(workers) || children::groups_remain(groups) {
        children::left_of(groups)
    } else {
        Vec::new()
    }
}

impl Runner {
    pub fn open() -> io::Result<Self> {
        signals::hold()?;
        loan::accept()?;
        let terminal = Terminal::open();
        #[cfg(target_os = "linux")]
        linux::limit_mapped_code();
        // Its folder must not keep a volume under test from being unmounted.
        std::env::set_current_dir(super::temporary_folder())
            .or_else(|_| std::env::set_current_dir("/"))?;
        let keepers = Keepers::begin()?;
        let own = |stream: BorrowedFd| stream.try_clone_to_owned().map(File::from);
        let (requests, replies) = (own(io::stdin().as_fd())?, own(io::stdout().as_fd())?);
        // Children inherit these, which saves them a system call each.
        let null = File::options().read(true).write(true).open("/dev/null")?;
        rustix::stdio::dup2_stdin(&null)?;
        rustix::stdio::dup2_stdout(&null)?;
        Ok(Self {
            requests,
            replies,
            inherited: Inherited::read(),
            slots: Slots::default(),
            keepers,
            services: HashMap::new(),
            drain: Drain::new(null),
            terminal,
            #[cfg(target_os = "linux")]
            meeting: None,
        })
    }

    pub fn receive(&mut self) -> io::Result<Request> {
        #[cfg(target_os = "linux")]
        let _ends_with_the_request = self.meeting.take();
        protocol::receive(&mut self.requests)
    }

    pub fn reply(&mut self, reply: &Reply) -> io::Result<()> {
        let sent = protocol::send(&mut self.replies, reply);
        // No request follows a reply that failed, and the undo's commands must have every CPU.
        #[cfg(target_os = "linux")]
        self.meeting.take_if(|_| sent.is_err());
        sent
    }

    pub fn record_in(&mut self, path: &Path) -> io::Result<()> {
        self.slots = Slots::open(path)?;
        self.keepers.record_in(path)
    }

    fn ready(&self, command: &Command, slot: usize) -> io::Result<Ready> {
        Ready::new(
            Prepared::new(command, &self.inherited)?,
            self.slots.claim(slot),
        )
    }

    pub fn start_service(
        &mut self,
        slot: usize,
        command: &Command,
        log: &LogFile,
    ) -> Result<(), End> {
        let log = Log::begin(log)
            .map_err(|error| cannot(&format!("write {}", log.path.display()), error))?;
        let (pipe, writer) = io::pipe().map_err(|error| End::unprepared(&error))?;
        let (reader, report) = io::pipe().map_err(|error| End::unprepared(&error))?;
        let ready = self
            .ready(command, slot)
            .map_err(|error| End::unprepared(&error))?;
        let service = ready
            .start([None, Some(writer.as_fd()), Some(writer.as_fd())])
            .map_err(|error| cannot("start a process", error))?;
        drop(writer);
        let groups = [service.pid()];
        // It does the same, but may not have got that far when it is first looked for. After its exec this fails.
        let _ = rustix::process::setpgid(Some(service.pid()), Some(service.pid()));
        let watched = (Watched { service, report }, ServiceOutput { pipe, log });
        if let Err(error) = self.keepers.hand_over(Origin::Service(slot), Some(watched)) {
            self.end_all(&groups, &mut [], Termination::begin());
            return Err(cannot("keep track of a service", error));
        }
        self.services.insert(
            slot,
            Service {
                report: reader,
                end: None,
            },
        );
        Ok(())
    }

    pub fn service_end(&mut self, slot: usize) -> Option<End> {
        let service = self.services.get_mut(&slot)?;
        if service.end.is_none() && has_news(&service.report) {
            let unwatched = |_| {
                End::LauncherFailed("the process that watches over a service has died".to_owned())
            };
            service.end = Some(protocol::receive(&mut service.report).unwrap_or_else(unwatched));
        }
        service.end.clone()
    }

    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub fn run(&mut self, job: &Job, thread: Option<i32>) -> Outcome {
        let mut outcome = self
            .try_run(job)
            .unwrap_or_else(|error| Outcome::without_running(End::unprepared(&error)));
        (0..job.commands.len()).for_each(|slot| self.slots.release(slot));
        // Ctrl-C at a prompt reaches only the command, and is meant for the run.
        let interruptions = [
            End::Signalled(libc::SIGINT),
            End::Exited(128 + libc::SIGINT),
        ];
        if self.terminal.as_mut().is_some_and(Terminal::take_back) {
            outcome.shutdown |= outcome.ends.iter().any(|end| interruptions.contains(end));
        }
        let floor = children::memory_floor();
        outcome.memory_floor = floor.filter(|floor| outcome.usage.peak_rss <= Some(*floor));
        // The kernel's own peak for the largest process catches a spike between two samples.
        let largest = outcome
            .usage
            .peak_rss
            .zip(floor)
            .map_or(0, |(peak, floor)| peak.saturating_sub(floor));
        for (_, peak) in outcome
            .gauged
            .iter_mut()
            .filter(|(gauge, _)| *gauge == Gauge::TreeMemory)
        {
            *peak = peak.max(largest as f64);
        }
        // Only after a short, clean run: there it pays, and the thread's id cannot have passed to a stranger.
        #[cfg(target_os = "linux")]
        if outcome.wall < Duration::from_millis(50)
            && outcome.failed_end().is_none()
            && !outcome.left_processes
        {
            self.meeting = thread.map(linux::meet);
        }
        outcome
    }

    fn try_run(&mut self, job: &Job) -> io::Result<Outcome> {
        let workers = (0..job.commands.len()).map(|index| Worker::prepare(job, index));
        let mut workers = workers.collect::<io::Result<Vec<_>>>()?;
        let commands = job
            .commands
            .iter()
            .enumerate()
            .map(|(slot, command)| self.ready(command, slot));
        let commands = commands.collect::<io::Result<Vec<_>>>()?;
        let mut hurry = false;
        let mut gauges = Gauges::begin(
            job,
            job.service.and_then(|slot| self.keepers.of_service(slot)),
        )?;
        #[cfg(target_os = "linux")]
        let pin = job.one_cpu.map(pinning::Pin::to).transpose()?;

        let start = Instant::now();
        let started = workers
            .iter_mut()
            .zip(commands)
            .try_for_each(|(worker, command)| {
                worker.process = Some(
                    command
                        .start(worker.descriptors())
                        .map_err(|error| cannot("start a process", error))?,
                );
                Ok(())
            });
        #[cfg(target_os = "linux")]
        drop(pin);
        let deadline = start + job.timeout;
        let mut stopped = started
            .and_then(|()| self.watch(job, &mut workers, &mut gauges, deadline, &mut hurry))
            .err();
        let wall = start.elapsed();
        let gauged = gauges.finish();
        let were_in_time = Vec::from_iter(workers.iter().map(|worker| worker.exited));

        let groups = Vec::from_iter(
            workers
                .iter()
                .flat_map(|worker| &worker.process)
                .map(Running::pid),
        );
        let left = left_of(&groups, &mut workers);
        let must_end = stopped.is_some() || job.leftovers == Leftovers::Ended;
        if must_end && !left.is_empty() {
            let mut termination = Termination::begin();
            if hurry {
                termination.skip_grace();
            }
            self.end_all(&groups, &mut workers, termination);
        }
        for (stream, capture) in workers.iter_mut().flat_map(Worker::streams) {
            stopped = stopped.or(self.drain.finish(stream, capture).err());
            capture.finish();
        }
        let results: Vec<CommandResult> = workers.into_iter().map(|worker| worker.result).collect();
        let left_processes = stopped.is_none() && must_end && !left.is_empty();
        let mut outcome = capture::outcome(&results, stopped.clone(), start, wall, left_processes);
        outcome.gauged = gauged;
        for (result, was_in_time) in results
            .chunks(1)
            .zip(were_in_time)
            .filter(|_| job.one_cpu.is_some())
        {
            let stopped = stopped
                .clone()
                .filter(|end| !(was_in_time && *end == End::TimedOut));
            outcome.parts.push(capture::outcome(
                result,
                stopped,
                start,
                wall,
                left_processes,
            ));
        }
        // Before any fork, which would leave a pending signal behind.
        outcome.shutdown = signals::is_shutdown(&outcome.ends);
        if !must_end && !left.is_empty() {
            self.let_stay(job.leftovers, &left)?;
        }
        Ok(outcome)
    }

    fn let_stay(&mut self, leftovers: Leftovers, left: &[Process]) -> io::Result<()> {
        let origin = if leftovers == Leftovers::Wanted {
            Origin::Restore
        } else {
            Origin::Step
        };
        let keepers = &mut self.keepers;
        if cfg!(target_os = "linux") {
            keepers.hand_over(origin, None)
        } else {
            keepers.note_unkept(origin, left)
        }
    }

    /// Drains the output until every command has exited, or until there is a reason to end them.
    fn watch(
        &mut self,
        job: &Job,
        workers: &mut [Worker],
        gauges: &mut Gauges,
        deadline: Instant,
        hurry: &mut bool,
    ) -> Result<(), End> {
        let mut ready = Vec::with_capacity(1 + 3 * workers.len());
        let mut files = FileWatch::begin(&job.watched_files, job.output_limit);
        while workers.iter().any(|worker| !worker.exited) {
            let left = deadline
                .checked_duration_since(Instant::now())
                .ok_or(End::TimedOut)?;
            let left = files.shorten(left).map_err(End::Failed)?;
            let left = gauges
                .sample()
                .map_or(left, |until_next| until_next.min(left));
            let left = if self.terminal.is_some() {
                left.min(LOOKING_INTERVAL)
            } else {
                left
            };
            let mut watched = Vec::with_capacity(ready.capacity());
            watched.push(PollFd::new(&self.requests, PollFlags::IN));
            for worker in workers.iter() {
                let exit = worker
                    .process
                    .iter()
                    .filter(|_| !worker.exited)
                    .map(Running::wakeup);
                let pipes = worker
                    .stdout
                    .iter()
                    .chain([&worker.stderr])
                    .map(|stream| stream.reader.as_fd());
                watched.extend(
                    exit.chain(pipes)
                        .map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN)),
                );
            }
            match poll(&mut watched, Timespec::try_from(left).ok().as_ref()) {
                Ok(_) | Err(Errno::INTR) => {}
                Err(error) => return Err(cannot("wait for a command", error)),
            }
            // Taken for an exit, this would pass the time of the start for that of the command.
            if watched.iter().any(|source| {
                source
                    .revents()
                    .intersects(PollFlags::NVAL | PollFlags::ERR)
            }) {
                return Err(cannot(
                    "wait for a command",
                    "the system refuses to watch it",
                ));
            }
            ready.clear();
            ready.extend(watched.iter().map(|source| !source.revents().is_empty()));
            let mut ready = ready.iter().copied();
            let engine_spoke = ready.next() == Some(true);
            for worker in workers.iter_mut() {
                if let Some(process) = worker.process.as_mut().filter(|_| !worker.exited) {
                    worker.exited = ready.next() == Some(true) && process.confirm_exit();
                }
                for (stream, capture) in worker.streams() {
                    if ready.next() == Some(true) {
                        self.drain.take(stream, capture)?;
                    }
                }
            }
            if let Some(terminal) = &mut self.terminal {
                let mut running = workers
                    .iter()
                    .filter(|worker| !worker.exited)
                    .flat_map(|worker| &worker.process);
                running.try_for_each(|process| terminal.serve(job, process.pid()))?;
            }
            if engine_spoke && workers.iter().any(|worker| !worker.exited) {
                let request = self.receive();
                *hurry = matches!(request, Ok(Request::Hurry));
                if job.interruptible || request.is_err() {
                    return Err(End::Cancelled);
                }
            }
        }
        Ok(())
    }

    /// Goes on until nothing is left of the commands that led these groups.
    fn end_all(&mut self, groups: &[Pid], workers: &mut [Worker], mut termination: Termination) {
        loop {
            let left = left_of(groups, workers);
            if left.is_empty() || termination.is_hopeless() {
                return;
            }
            if termination.is_past_grace() {
                children::kill_groups(&left);
            }
            termination.signal(&left);
            for (stream, capture) in workers.iter_mut().flat_map(Worker::streams) {
                // The job has its end already; this only keeps a dying command from blocking on its pipe.
                let _ = self.drain.take(stream, capture);
            }
            std::thread::sleep(Duration::from_millis(2));
            if has_news(&self.requests) && matches!(self.receive(), Ok(Request::Hurry)) {
                termination.skip_grace();
            }
        }
    }
}
