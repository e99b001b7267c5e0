//! Carries out the launcher's requests: it starts commands, times them, and ends what they leave.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, PipeReader};
use std::os::fd::AsFd;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::Pid;

use super::gauges::Gauges;
use super::keepers::{Keepers, ServiceOutput, Watched};
use super::processes::{self, Process};
use super::slots::Slots;
use super::spawn::{Inherited, Prepared, Ready, Running};
use super::survivors::Origin;
use super::terminal::{LOOKING_INTERVAL, Terminal};
use super::termination::Termination;
use super::worker::{Drain, Worker};
use super::{children, signals};
#[cfg(target_os = "linux")]
use super::{enclosure::Enclosure, linux, pinning};
use crate::model::{Command, Gauge};
use crate::runners::capture::{self, CommandResult};
use crate::runners::inherited_outputs;
use crate::runners::limits::FileWatch;
use crate::runners::log::{Log, LogFile};
use crate::runners::protocol::{self, End, Job, Leftovers, Outcome};
use crate::runners::requests::{Reply, Request};
use crate::runners::temporary_folder;

/// The launcher's state between requests.
pub struct Runner {
    requests: File,
    replies: File,
    inherited: Inherited,
    slots: Slots,
    keepers: Keepers,
    services: HashMap<usize, Service>,
    drain: Drain,
    terminal: Option<Terminal>,
    /// It lasts while the launcher shares a CPU with the engine: see [`linux::meet`].
    #[cfg(target_os = "linux")]
    meeting: Option<linux::Meeting>,
}

struct Service {
    /// The service's keeper writes here how it ended.
    report: PipeReader,
    end: Option<End>,
}

/// Whether a read would return at once.
fn has_news(source: impl AsFd) -> bool {
    let mut sources = [PollFd::new(&source, PollFlags::IN)];
    let no_wait = Timespec::default();
    poll(&mut sources, Some(&no_wait)).is_ok_and(|count| count > 0)
}

fn cannot(what: &str, error: impl std::fmt::Display) -> End {
    End::LauncherFailed(format!("cannot {what}: {error}"))
}

fn all_exited(workers: &[Worker]) -> bool {
    workers.iter().all(|worker| worker.exited)
}

/// The process of a job that has only one command, once that has exited and until it is collected.
fn sole_ended_command(workers: &[Worker]) -> Option<Pid> {
    match workers {
        [worker] if worker.exited => worker.pid(),
        _ => None,
    }
}

/// Starts one command after the other, on the clock.
fn start_all(workers: &mut [Worker], commands: Vec<Ready>) -> Result<(), End> {
    for (worker, command) in workers.iter_mut().zip(commands) {
        let started = command.start(worker.descriptors());
        worker.process = Some(started.map_err(|error| cannot("start a process", error))?);
    }
    Ok(())
}

/// When the first of the commands was executed. The making of its process, and the wait for that
/// one's first turn on a CPU, are no time of the command's.
fn first_exec(workers: &[Worker]) -> Option<Instant> {
    let processes = workers.iter().filter_map(|worker| worker.process.as_ref());
    processes.filter_map(Running::executed_at).min()
}

/// Collects every child that has ended, and says whether others remain.
fn reap(workers: &mut [Worker]) -> bool {
    for worker in workers.iter_mut() {
        if worker.exited
            && let Some(pid) = worker.pid()
            && let Ok(Some(child)) = children::collect(pid)
        {
            worker.finish(child.end, child.usage);
        }
    }
    loop {
        let child = match children::collect_ended() {
            Ok(Some(child)) => child,
            Ok(None) => return true,
            Err(_) => return false,
        };
        let is_its_worker = |worker: &&mut Worker| worker.pid() == Some(child.pid);
        if let Some(worker) = workers.iter_mut().find(is_its_worker) {
            worker.finish(child.end, child.usage);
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

/// Whether a command ended by Ctrl-C, directly or as a shell reports it.
fn is_ctrl_c(end: &End) -> bool {
    *end == End::Signalled(libc::SIGINT) || *end == End::Exited(128 + libc::SIGINT)
}

/// Takes into account the peak memory that the commands may have only inherited from the launcher.
fn apply_memory_floor(outcome: &mut Outcome) {
    let Some(floor) = children::memory_floor() else {
        return;
    };
    let largest_process = outcome.usage.peak_rss.unwrap_or(0);
    if largest_process <= floor {
        outcome.memory_floor = Some(floor);
    }
    // The kernel's own peak for the largest process catches a spike between two samples.
    let above_floor = largest_process.saturating_sub(floor) as f64;
    for (gauge, peak) in &mut outcome.gauged {
        if *gauge == Gauge::TreeMemory {
            *peak = peak.max(above_floor);
        }
    }
}

impl Runner {
    /// Sets this process up as a launcher. It returns in a fork: see [`Keepers::begin`].
    pub fn open() -> io::Result<Self> {
        // This is refused to one that is to share the terminal, as that leads a process group.
        let _ = rustix::process::setsid();
        signals::hold()?;
        inherited_outputs::accept()?;
        let terminal = Terminal::open();

        // The launcher's folder must not keep a volume under test from being unmounted.
        if std::env::set_current_dir(temporary_folder()).is_err() {
            std::env::set_current_dir("/")?;
        }
        let keepers = Keepers::begin()?;
        let requests = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let replies = File::from(io::stdout().as_fd().try_clone_to_owned()?);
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

    /// Waits for the engine's next request.
    pub fn receive(&mut self) -> io::Result<Request> {
        #[cfg(target_os = "linux")]
        let _ends_with_the_request = self.meeting.take();
        protocol::receive(&mut self.requests)
    }

    pub fn reply(&mut self, reply: &Reply) -> io::Result<()> {
        let sent = protocol::send(&mut self.replies, reply);
        // No request follows a reply that failed, and the undo's commands must have every CPU.
        #[cfg(target_os = "linux")]
        if sent.is_err() {
            self.meeting = None;
        }
        sent
    }

    /// Notes each later process in this file, so that another process can end it.
    pub fn record_in(&mut self, path: &Path) -> io::Result<()> {
        self.slots = Slots::open(path)?;
        self.keepers.record_in(path)
    }

    fn ready(&self, command: &Command, slot: usize) -> io::Result<Ready> {
        let prepared = Prepared::new(command, &self.inherited)?;
        Ready::new(prepared, self.slots.claim(slot))
    }

    /// Starts a command that stays up, and leaves it to a keeper.
    pub fn start_service(
        &mut self,
        slot: usize,
        command: &Command,
        log: &LogFile,
    ) -> Result<(), End> {
        let unwritable = |error| cannot(&format!("write {}", log.path.display()), error);
        let unprepared = |error| End::unprepared(&error);
        let log = Log::begin(log).map_err(unwritable)?;
        let (output_reader, output_writer) = io::pipe().map_err(unprepared)?;
        let (report_reader, report_writer) = io::pipe().map_err(unprepared)?;
        let ready = self.ready(command, slot).map_err(unprepared)?;

        let sink = Some(output_writer.as_fd());
        let service = ready
            .start([None, sink, sink])
            .map_err(|error| cannot("start a process", error))?;
        drop(output_writer);
        let pid = service.pid();
        // The child does the same, but may not have got that far when it is first looked for. After
        // its exec this fails.
        let _ = rustix::process::setpgid(Some(pid), Some(pid));

        let watched = Watched {
            service,
            report: report_writer,
        };
        let output = ServiceOutput {
            pipe: output_reader,
            log,
        };
        if let Err(error) = self
            .keepers
            .hand_over(Origin::Service(slot), Some((watched, output)))
        {
            self.end_all(&[pid], &mut [], Termination::begin());
            return Err(cannot("keep track of a service", error));
        }
        let service = Service {
            report: report_reader,
            end: None,
        };
        self.services.insert(slot, service);
        Ok(())
    }

    pub fn service_processes(&self, slot: usize) -> Vec<i32> {
        let Some(keeper) = self.keepers.of_service(slot) else {
            return Vec::new();
        };
        let kept =
            processes::with_descendants(&processes::list(), |process| process.is_kept_by(&keeper));
        let living = kept.into_iter().filter(|process| !process.is_dead);
        living.map(|process| process.identity.pid).collect()
    }

    /// How the service in this slot ended, if it has.
    pub fn service_end(&mut self, slot: usize) -> Option<End> {
        let service = self.services.get_mut(&slot)?;
        if service.end.is_none() && has_news(&service.report) {
            let end = match protocol::receive(&mut service.report) {
                Ok(end) => end,
                Err(_) => End::LauncherFailed(
                    "the process that watches over a service has died".to_owned(),
                ),
            };
            service.end = Some(end);
        }
        service.end.clone()
    }

    /// Runs a job to its end. `thread` is the engine's thread that waits for the reply.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub fn run(&mut self, job: &Job, thread: Option<i32>) -> Outcome {
        let mut outcome = match self.try_run(job) {
            Ok(outcome) => outcome,
            Err(error) => Outcome::without_running(End::unprepared(&error)),
        };
        for slot in 0..job.commands.len() {
            self.slots.release(slot);
        }
        // Ctrl-C at a prompt reaches only the command, and is meant for the run.
        let had_terminal = self.terminal.as_mut().is_some_and(Terminal::take_back);
        if had_terminal && outcome.ends.iter().any(is_ctrl_c) {
            outcome.shutdown = true;
        }
        apply_memory_floor(&mut outcome);
        // Only after a short, clean run: there it pays, and the thread's id cannot have passed to a
        // stranger.
        #[cfg(target_os = "linux")]
        if outcome.wall < Duration::from_millis(50)
            && outcome.failed_end().is_none()
            && !outcome.left_processes
        {
            self.meeting = thread.and_then(linux::meet);
        }
        outcome
    }

    fn try_run(&mut self, job: &Job) -> io::Result<Outcome> {
        let mut workers = Vec::with_capacity(job.commands.len());
        for index in 0..job.commands.len() {
            workers.push(Worker::prepare(job, index)?);
        }
        let mut commands = Vec::with_capacity(job.commands.len());
        for (slot, command) in job.commands.iter().enumerate() {
            commands.push(self.ready(command, slot)?);
        }
        #[cfg(target_os = "linux")]
        let enclosure = Enclosure::open(job)?;
        #[cfg(target_os = "linux")]
        if let Some(enclosure) = &enclosure {
            for command in &mut commands {
                command.start_in(enclosure.descriptor());
            }
        }
        let mut hurry = false;
        let server = job.service.and_then(|slot| self.keepers.of_service(slot));
        let mut gauges = Gauges::begin(job, server)?;
        #[cfg(target_os = "linux")]
        let pin = job.one_cpu.map(pinning::Pin::to).transpose()?;

        // All from here to `end` may be on the clock.
        let launched_at = Instant::now();
        let started = start_all(&mut workers, commands);
        #[cfg(target_os = "linux")]
        drop(pin);
        let deadline = launched_at + job.timeout;
        let mut stopped = match started {
            Ok(()) => self
                .watch(job, &mut workers, &mut gauges, deadline, &mut hurry)
                .err(),
            Err(end) => Some(end),
        };
        let end = Instant::now();

        // A run that was stopped has had all the time that its timeout counts.
        let executed_at = first_exec(&workers).filter(|_| stopped.is_none());
        let start = executed_at.unwrap_or(launched_at);
        let wall = end - start;
        let gauged = gauges.finish(sole_ended_command(&workers), start - launched_at, wall);
        let were_in_time: Vec<bool> = workers.iter().map(|worker| worker.exited).collect();
        let groups: Vec<Pid> = workers.iter().filter_map(Worker::pid).collect();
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
            if let Err(end) = self.drain.finish(stream, capture) {
                stopped.get_or_insert(end);
            }
            capture.finish();
        }

        let results: Vec<CommandResult> = workers.into_iter().map(|worker| worker.result).collect();
        let left_processes = stopped.is_none() && must_end && !left.is_empty();
        let sum_up =
            |results, stopped| capture::outcome(results, stopped, start, wall, left_processes);
        let mut outcome = sum_up(&results, stopped.clone());
        outcome.gauged = gauged;
        #[cfg(target_os = "linux")]
        outcome.gauged.extend(enclosure.and_then(Enclosure::close));
        if job.one_cpu.is_some() {
            for (result, was_in_time) in results.iter().zip(were_in_time) {
                // A timeout is only that of the commands that were still running.
                let own_stop = match &stopped {
                    Some(End::TimedOut) if was_in_time => None,
                    other => other.clone(),
                };
                outcome
                    .parts
                    .push(sum_up(std::slice::from_ref(result), own_stop));
            }
        }
        // This comes before any fork, which would leave a pending signal behind.
        outcome.shutdown = signals::is_shutdown(&outcome.ends);
        if !must_end && !left.is_empty() {
            self.let_stay(job.leftovers, &left)?;
        }
        Ok(outcome)
    }

    /// Keeps track of the processes that a step may leave running.
    fn let_stay(&mut self, leftovers: Leftovers, left: &[Process]) -> io::Result<()> {
        let origin = if leftovers == Leftovers::Wanted {
            Origin::Restore
        } else {
            Origin::Step
        };
        if cfg!(target_os = "linux") {
            self.keepers.hand_over(origin, None)
        } else {
            self.keepers.note_unkept(origin, left)
        }
    }

    /// Drains the output until every command has exited, or until there is a reason to end them.
    ///
    /// `hurry` is set if the engine asks to skip the grace period.
    fn watch(
        &mut self,
        job: &Job,
        workers: &mut [Worker],
        gauges: &mut Gauges,
        deadline: Instant,
        hurry: &mut bool,
    ) -> Result<(), End> {
        // The requests, and each command's exit, stdout and stderr.
        let mut readable = Vec::with_capacity(1 + 3 * workers.len());
        let mut files = FileWatch::begin(&job.watched_files, job.output_limit);
        while !all_exited(workers) {
            let wait = self.longest_wait(deadline, &mut files, gauges)?;
            self.wait_for_news(workers, wait, &mut readable)?;
            let engine_spoke = readable[0];
            self.take_news(workers, &readable[1..])?;
            if let Some(terminal) = &mut self.terminal {
                for process in workers.iter().filter_map(Worker::running) {
                    terminal.serve(job, process.pid())?;
                }
            }
            if engine_spoke && !all_exited(workers) {
                let request = self.receive();
                *hurry = matches!(request, Ok(Request::Hurry));
                if job.interruptible || request.is_err() {
                    return Err(End::Cancelled);
                }
            }
        }
        Ok(())
    }

    /// Takes the looks and samples that are due, and says how long it is until the next.
    fn longest_wait(
        &self,
        deadline: Instant,
        files: &mut FileWatch,
        gauges: &mut Gauges,
    ) -> Result<Duration, End> {
        let Some(until_deadline) = deadline.checked_duration_since(Instant::now()) else {
            return Err(End::TimedOut);
        };
        let mut wait = files
            .shorten(until_deadline)
            .map_err(|passed| End::Failed(passed.to_string()))?;
        if let Some(until_sample) = gauges.sample() {
            wait = wait.min(until_sample);
        }
        if self.terminal.is_some() {
            wait = wait.min(LOOKING_INTERVAL);
        }
        Ok(wait)
    }

    /// Waits for a request, an exit or output, and notes in `readable` which sources have news.
    ///
    /// The requests come first. Then come each worker's exit while it runs, its stdout if that is a
    /// pipe, and its stderr.
    fn wait_for_news(
        &self,
        workers: &[Worker],
        wait: Duration,
        readable: &mut Vec<bool>,
    ) -> Result<(), End> {
        let mut sources = Vec::with_capacity(readable.capacity());
        sources.push(PollFd::new(&self.requests, PollFlags::IN));
        for worker in workers {
            if let Some(process) = worker.running() {
                sources.push(PollFd::from_borrowed_fd(process.wakeup(), PollFlags::IN));
            }
            if let Some(stdout) = &worker.stdout {
                sources.push(PollFd::new(&stdout.reader, PollFlags::IN));
            }
            sources.push(PollFd::new(&worker.stderr.reader, PollFlags::IN));
        }

        let timeout = Timespec::try_from(wait).ok();
        match poll(&mut sources, timeout.as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(cannot("wait for a command", error)),
        }

        readable.clear();
        for source in &sources {
            let events = source.revents();
            // Taken for an exit, this would pass the time of the start for that of the command.
            if events.intersects(PollFlags::NVAL | PollFlags::ERR) {
                return Err(cannot(
                    "wait for a command",
                    "the system refuses to watch it",
                ));
            }
            readable.push(!events.is_empty());
        }
        Ok(())
    }

    /// Notes exits and drains pipes. `readable` has the workers' sources in the order of
    /// [`Self::wait_for_news`].
    fn take_news(&mut self, workers: &mut [Worker], readable: &[bool]) -> Result<(), End> {
        let mut readable = readable.iter();
        let mut next_has_news = || readable.next() == Some(&true);
        for worker in workers {
            if !worker.exited
                && let Some(process) = &mut worker.process
            {
                worker.exited = next_has_news() && process.confirm_exit();
            }
            for (stream, capture) in worker.streams() {
                if next_has_news() {
                    self.drain.take(stream, capture)?;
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
                // The job has its end already; this only keeps a dying command from blocking on its
                // pipe.
                let _ = self.drain.take(stream, capture);
            }
            std::thread::sleep(Duration::from_millis(2));
            if has_news(&self.requests) && matches!(self.receive(), Ok(Request::Hurry)) {
                termination.skip_grace();
            }
        }
    }
}
