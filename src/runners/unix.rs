//! The runner for Linux and macOS: process groups, pipes and `poll`.

mod children;
#[cfg(target_os = "linux")]
pub mod linux;
mod spawn;
mod survivors;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal};

use self::spawn::{Spawned, Spawner, spawn};
use self::survivors::Slots;
pub use self::survivors::end_recorded;
use super::capture::{self, Capture, Destination, Remains};
use super::protocol::{self, End, Job, Outcome, Reply, Request};
use crate::model::command::Command;

/// Between TERM and KILL.
const GRACE: Duration = Duration::from_secs(3);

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

pub struct Runner {
    requests: File,
    replies: File,
    null: File,
    spawner: Spawner,
    slots: Slots,
    services: HashMap<usize, (Pid, Option<End>)>,
    buffer: Vec<u8>,
    #[cfg(target_os = "linux")]
    meeting: Option<linux::Affinity>,
}

/// A pipe from a command. The write end stays open here, so that only data and the exit wake the clock.
struct Stream {
    reader: PipeReader,
    writer: Option<PipeWriter>,
}

struct Worker {
    process: Option<Spawned>,
    exited: bool,
    stdout: Option<Stream>,
    stdout_file: Option<File>,
    stderr: Stream,
    remains: Remains,
}

impl Stream {
    fn open() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        Ok(Self { reader, writer: Some(writer) })
    }
}

impl Worker {
    fn prepare(job: &Job, index: usize) -> io::Result<Self> {
        let (stdout, stdout_file, capture) = match Destination::of(job, index)? {
            Destination::Pipe(capture) => (Some(Stream::open()?), None, capture),
            Destination::File(file) => (None, Some(file), Capture::default()),
            Destination::Null => (None, None, Capture::default()),
        };
        let remains = Remains { stdout: capture, stderr: Capture::of_stderr(job), ..Remains::default() };
        Ok(Self { process: None, exited: false, stdout, stdout_file, stderr: Stream::open()?, remains })
    }

    fn outputs(&self) -> [Option<BorrowedFd<'_>>; 2] {
        let piped = self.stdout.as_ref().and_then(|stream| stream.writer.as_ref()).map(AsFd::as_fd);
        [piped.or(self.stdout_file.as_ref().map(AsFd::as_fd)), self.stderr.writer.as_ref().map(AsFd::as_fd)]
    }

    fn streams(&mut self) -> impl Iterator<Item = (&mut Stream, &mut Capture)> {
        let stdout = self.stdout.as_mut().map(|stream| (stream, &mut self.remains.stdout));
        stdout.into_iter().chain([(&mut self.stderr, &mut self.remains.stderr)])
    }
}

impl Runner {
    pub fn open() -> io::Result<Self> {
        children::become_launcher()?;
        let own = |stream: BorrowedFd| stream.try_clone_to_owned().map(File::from);
        let (requests, replies) = (own(io::stdin().as_fd())?, own(io::stdout().as_fd())?);
        // Children inherit these, which saves them a system call each.
        let null = File::options().read(true).write(true).open("/dev/null")?;
        rustix::stdio::dup2_stdin(&null)?;
        rustix::stdio::dup2_stdout(&null)?;
        let (spawner, slots, services) = (Spawner::new(), Slots::default(), HashMap::new());
        Ok(Self {
            requests,
            replies,
            null,
            spawner,
            slots,
            services,
            buffer: vec![0; capture::TAIL_BYTES],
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
        Slots::create(path).map(|slots| self.slots = slots)
    }

    pub fn start_service(&mut self, slot: usize, command: &Command, log: &Path) -> io::Result<()> {
        let log = File::create(log)?;
        let prepared = self.spawner.prepare(command, false)?;
        let (process, starting) = spawn(&prepared, [Some(log.as_fd()); 2], self.slots.claim(slot))?;
        starting.settle()?;
        self.services.insert(slot, (process.pid, None));
        Ok(())
    }

    pub fn service_end(&mut self, slot: usize) -> Option<End> {
        self.reap(&mut []);
        self.services.get(&slot)?.1.clone()
    }

    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub fn run(&mut self, job: &Job, thread: Option<i32>) -> Outcome {
        let outcome = self.try_run(job);
        (0..job.commands.len()).for_each(|slot| self.slots.release(slot));
        let outcome =
            outcome.unwrap_or_else(|error| Outcome::without_running(End::Failed(format!("could not start: {error}"))));
        // Only after a short, clean run: there it pays, and the thread's id cannot have passed to a stranger.
        #[cfg(target_os = "linux")]
        if outcome.wall < Duration::from_millis(50) && outcome.trouble().is_none() && !outcome.left_processes {
            self.meeting = thread.map(linux::meet);
        }
        outcome
    }

    fn try_run(&mut self, job: &Job) -> io::Result<Outcome> {
        let mut workers =
            (0..job.commands.len()).map(|index| Worker::prepare(job, index)).collect::<io::Result<Vec<_>>>()?;
        let prepare = |command| self.spawner.prepare(command, !job.may_leave_processes);
        let commands = job.commands.iter().map(prepare).collect::<io::Result<Vec<_>>>()?;
        let slots: Vec<_> = (0..commands.len()).map(|slot| self.slots.claim(slot)).collect();
        let (mut stopped, mut starts) = (None, Vec::with_capacity(commands.len()));
        let unstarted = |command: &spawn::Prepared, error: io::Error| {
            // The program itself was found before the job was sent.
            let hint = if error.kind() == io::ErrorKind::NotFound {
                ". Check the folder, and a script's #! line: it must name a program, and not end in CRLF"
            } else {
                ""
            };
            End::Failed(format!("could not start {}: {error}{hint}", command.describe()))
        };

        let start = Instant::now();
        for ((worker, command), slot) in workers.iter_mut().zip(&commands).zip(slots) {
            match spawn(command, worker.outputs(), slot) {
                Ok((process, starting)) => {
                    worker.process = Some(process);
                    starts.push(starting);
                }
                Err(error) => {
                    stopped = Some(unstarted(command, error));
                    break;
                }
            }
        }
        let mut hurry = false;
        stopped = stopped.or_else(|| self.watch(job, &mut workers, start + job.timeout, &mut hurry).err());
        let wall = start.elapsed();

        // From here on each has its process group, so it can be ended.
        for (starting, command) in starts.into_iter().zip(&commands) {
            stopped = stopped.or(starting.settle().err().map(|error| unstarted(command, error)));
        }
        let has_children = self.reap(&mut workers);
        let groups: Vec<Pid> = workers.iter().filter_map(|worker| Some(worker.process.as_ref()?.pid)).collect();
        let left_processes =
            stopped.is_none() && !job.may_leave_processes && has_children && children::any_alive(&groups);
        if stopped.is_some() || left_processes {
            self.end_all(&groups, &mut workers, hurry);
        }
        for (stream, capture) in workers.iter_mut().flat_map(Worker::streams) {
            stopped = stopped.or(self.empty(stream, capture).err());
        }
        let remains: Vec<Remains> = workers.into_iter().map(|worker| worker.remains).collect();
        Ok(capture::outcome(&remains, stopped, start, wall, left_processes))
    }

    /// Drains the output until every command has exited, or until there is a reason to end them.
    fn watch(&mut self, job: &Job, workers: &mut [Worker], deadline: Instant, hurry: &mut bool) -> Result<(), End> {
        let mut ready = Vec::with_capacity(1 + 3 * workers.len());
        while workers.iter().any(|worker| !worker.exited) {
            let left = deadline.checked_duration_since(Instant::now()).ok_or(End::TimedOut)?;
            let mut watched = Vec::with_capacity(ready.capacity());
            watched.push(PollFd::new(&self.requests, PollFlags::IN));
            for worker in workers.iter() {
                let exit = worker.process.iter().filter(|_| !worker.exited).map(|process| process.exit.as_fd());
                let pipes = worker.stdout.iter().chain([&worker.stderr]).map(|stream| stream.reader.as_fd());
                watched.extend(exit.chain(pipes).map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN)));
            }
            match poll(&mut watched, Timespec::try_from(left).ok().as_ref()) {
                Ok(_) | Err(Errno::INTR) => {}
                Err(error) => return Err(End::Failed(format!("could not wait for it: {error}"))),
            }
            ready.clear();
            ready.extend(watched.iter().map(|source| !source.revents().is_empty()));
            let mut ready = ready.iter().copied();
            let engine_spoke = ready.next() == Some(true);
            for worker in workers.iter_mut() {
                worker.exited = worker.exited || ready.next() == Some(true);
                for (stream, capture) in worker.streams() {
                    if ready.next() == Some(true) {
                        self.drain(stream, capture)?;
                    }
                }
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

    /// Takes what is in a pipe now. `None` means that it is empty but still open.
    fn drain(&mut self, stream: &mut Stream, capture: &mut Capture) -> Result<Option<usize>, End> {
        #[cfg(target_os = "linux")]
        if capture.keeps_nothing() {
            let flags = rustix::pipe::SpliceFlags::NONBLOCK;
            return Ok(rustix::pipe::splice(&stream.reader, None, &self.null, None, 1 << 20, flags).ok());
        }
        let count = stream.reader.read(&mut self.buffer).ok();
        capture.take(&self.buffer[..count.unwrap_or(0)])?;
        Ok(count)
    }

    /// Reads what an exited command left in a pipe.
    fn empty(&mut self, stream: &mut Stream, capture: &mut Capture) -> Result<(), End> {
        stream.writer = None;
        // Bounded, because a daemon may go on writing. No pipe holds more than this many reads.
        for _ in 0..32 {
            match self.drain(stream, capture)? {
                Some(0) => return Ok(()),
                Some(_) => {}
                None => break,
            }
        }
        // A daemon still holds the pipe, and would die of SIGPIPE once nobody read it. `cat` ends when it does.
        let _ = stream.reader.try_clone().and_then(|reader| {
            rustix::io::ioctl_fionbio(&reader, false)?;
            let sink = Stdio::from(self.null.try_clone()?);
            std::process::Command::new("/bin/cat").current_dir("/").stdin(OwnedFd::from(reader)).stdout(sink).spawn()
        });
        Ok(())
    }

    /// Collects every child that has ended, and says whether others may remain.
    fn reap(&mut self, workers: &mut [Worker]) -> bool {
        let mut note = |pid: Pid, end: End, usage, workers: &mut [Worker]| {
            let is_it = |worker: &&mut Worker| worker.process.as_ref().is_some_and(|process| process.pid == pid);
            if let Some(worker) = workers.iter_mut().find(is_it) {
                (worker.remains.end, worker.remains.usage) = (Some(end), usage);
            } else if let Some(service) = self.services.values_mut().find(|service| service.0 == pid) {
                service.1 = Some(end);
            }
        };
        for index in 0..workers.len() {
            let worker = &workers[index];
            let due = worker.process.as_ref().filter(|_| worker.exited && worker.remains.end.is_none());
            if let Some(Ok(Some((pid, end, usage)))) = due.map(|process| children::collect(Some(process.pid))) {
                note(pid, end, usage, workers);
            }
        }
        loop {
            match children::collect(None) {
                Ok(Some((pid, end, usage))) => note(pid, end, usage, workers),
                Ok(None) => return true,
                // Only on Linux do orphans become the launcher's children.
                Err(_) => return !cfg!(target_os = "linux"),
            }
        }
    }

    /// TERM, a grace period, then KILL, until nothing of these groups is left.
    fn end_all(&mut self, groups: &[Pid], workers: &mut [Worker], mut hurry: bool) {
        let start = Instant::now();
        children::signal(groups, Signal::TERM);
        children::signal(groups, Signal::CONT);
        // A process in uninterruptible sleep cannot be ended, and must not hang the run.
        while start.elapsed() < 4 * GRACE {
            self.reap(workers);
            if !children::any_alive(groups) {
                return;
            }
            if hurry || start.elapsed() > GRACE {
                children::signal(groups, Signal::KILL);
            }
            for (stream, capture) in workers.iter_mut().flat_map(Worker::streams) {
                // The job has its end already; this only keeps a dying command from blocking on its pipe.
                let _ = self.drain(stream, capture);
            }
            std::thread::sleep(Duration::from_millis(2));
            let mut engine = [PollFd::new(&self.requests, PollFlags::IN)];
            if poll(&mut engine, Some(&Timespec::default())).is_ok_and(|count| count > 0) {
                hurry |= matches!(self.receive(), Ok(Request::Hurry));
            }
        }
    }
}
