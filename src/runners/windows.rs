//! The runner for Windows: Job Objects, and a thread for each pipe.

mod jobs;
mod loan;
mod pipes;
mod spawn;

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsHandle, AsRawHandle};
use std::path::Path;
use std::process::{Child, Stdio};
use std::ptr::null_mut;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::{Duration, Instant};

use windows_sys::Win32::Storage::FileSystem::GetDiskFreeSpaceExW;

use self::jobs::{Escape, JobObject, Record, STEP_SLOTS};
pub use self::jobs::{end_recorded, left_running};
pub use self::loan::{borrowed_outputs, lend_outputs};
use self::pipes::{Bell, Drain};
// A launcher on the operator's console would die with it, so none is shared.
pub use self::spawn::{detach, detach as share_terminal};
use super::capture::{self, Capture, CommandResult, Destination};
use super::limits::FileWatch;
use super::log::{Log, LogFile, Pump};
use super::protocol::{self, End, Job, Leftovers, Outcome, Reply, Request};
use crate::model::{Command, Gauge};

/// Turns the result of a Windows call into Rust's.
fn checked(result: i32) -> io::Result<()> {
    if result == 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}

fn wide(text: impl AsRef<std::ffi::OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// The free bytes of the volume that holds a path. NTFS allocates as a file grows, so there is nothing to flush.
pub fn free_bytes(path: &Path, _flush: bool) -> io::Result<u64> {
    let folder = if path.is_file() {
        path.parent().unwrap_or(path)
    } else {
        path
    };
    let (folder, mut free) = (wide(std::path::absolute(folder)?.join("")), 0);
    // SAFETY: the name ends in a null, and the outputs are valid or null.
    checked(unsafe { GetDiskFreeSpaceExW(folder.as_ptr(), null_mut(), null_mut(), &mut free) })?;
    Ok(free)
}

/// A file's metadata on Windows does not say how much of the disk it takes.
pub fn accounted_bytes(_metadata: &std::fs::Metadata) -> Option<u64> {
    None
}

/// A named pipe does not wait for its other end here.
pub fn is_pipe(_metadata: &std::fs::Metadata) -> bool {
    false
}

/// Why this system cannot read it.
pub fn gauge_obstacle(gauge: Gauge) -> Option<String> {
    (!gauge.is_memory() && !gauge.is_of_service()).then(|| "counters need Linux".to_owned())
}

pub struct Runner {
    requests: Receiver<Request>,
    replies: File,
    /// Rings for a request, for the engine's death, and for output that cannot be kept.
    bell: Bell,
    record: Record,
    services: HashMap<usize, Service>,
    /// The jobs of steps that left processes, by slot. A job has its name only while a handle to it is open.
    steps: HashMap<usize, JobObject>,
}

struct Service {
    process: Child,
    job_object: JobObject,
    pump: Pump,
    end: Option<End>,
}

struct Worker {
    /// It holds the write ends of the pipes.
    command: std::process::Command,
    job_object: JobObject,
    process: Option<Child>,
    stdout: Option<Drain>,
    stderr: Drain,
}

fn end_of(process: &mut Child) -> Option<End> {
    process.try_wait().ok()??.code().map(End::Exited)
}

impl Worker {
    fn prepare(job: &Job, index: usize, name: Option<String>, bell: &Bell) -> io::Result<Self> {
        let mut command = spawn::prepare(&job.commands[index])?;
        if let Some(input) = capture::input(job, index)? {
            command.stdin(input);
        }
        let (stdout, sink, error_file) = match Destination::of(job, index)? {
            Destination::Pipe(capture) => {
                let (drain, sink) = Drain::open(capture, bell)?;
                (Some(drain), Stdio::from(sink), None)
            }
            Destination::SharedPipe(capture) => {
                let (drain, sink) = Drain::open(capture, bell)?;
                (
                    Some(drain),
                    sink.try_clone()?.into(),
                    Some(Stdio::from(sink)),
                )
            }
            Destination::File(file) => (None, file.into(), None),
            Destination::Files([output, errors]) => (None, output.into(), Some(errors.into())),
            Destination::Null => (None, Stdio::null(), None),
        };
        let (stderr, error_sink) = Drain::open(Capture::of_stderr(job), bell)?;
        command
            .stdout(sink)
            .stderr(error_file.unwrap_or(error_sink.into()));
        let escape = if job.leftovers == Leftovers::Ended {
            Escape::Forbidden
        } else {
            Escape::Allowed
        };
        Ok(Self {
            command,
            job_object: JobObject::create(name, escape)?,
            process: None,
            stdout,
            stderr,
        })
    }

    fn start(&mut self) -> Result<(), End> {
        let process = spawn::start(&mut self.command, &self.job_object).map_err(|error| {
            let folder = self
                .command
                .get_current_dir()
                .unwrap_or(Path::new("."))
                .display();
            End::unstarted(
                &format!("{} in {folder}", self.command.get_program().display()),
                &error,
            )
        })?;
        self.process = Some(process);
        Ok(())
    }

    fn failure(&self) -> Option<End> {
        self.stdout
            .iter()
            .chain([&self.stderr])
            .find_map(Drain::failure)
    }

    fn finish(mut self, stopped: &mut Option<End>) -> (CommandResult, JobObject) {
        drop(self.command);
        let mut finish = |drain: Drain| {
            let (capture, failure) = drain.finish();
            *stopped = stopped.take().or(failure);
            capture
        };
        let result = CommandResult {
            end: self.process.as_mut().and_then(end_of),
            usage: self.job_object.usage(),
            stdout: self.stdout.map(&mut finish).unwrap_or_default(),
            stderr: finish(self.stderr),
        };
        (result, self.job_object)
    }
}

impl Runner {
    pub fn open() -> io::Result<Self> {
        spawn::keep_standard_handles_private();
        let mut input = File::from(io::stdin().as_handle().try_clone_to_owned()?);
        let replies = File::from(io::stdout().as_handle().try_clone_to_owned()?);
        let (bell, (sender, requests)) = (Bell::new()?, mpsc::channel());
        let listeners_bell = bell.clone();
        // An anonymous pipe cannot be waited on together with a process.
        std::thread::Builder::new().spawn(move || {
            while protocol::receive(&mut input).is_ok_and(|request| sender.send(request).is_ok()) {
                listeners_bell.ring();
            }
            drop(sender);
            listeners_bell.ring();
        })?;
        Ok(Self {
            requests,
            replies,
            bell,
            record: Record::new(),
            services: HashMap::new(),
            steps: HashMap::new(),
        })
    }

    pub fn receive(&mut self) -> io::Result<Request> {
        self.requests.recv().map_err(io::Error::other)
    }

    pub fn reply(&mut self, reply: &Reply) -> io::Result<()> {
        protocol::send(&mut self.replies, reply)
    }

    pub fn record_in(&mut self, path: &Path) -> io::Result<()> {
        self.record.add_to(path)
    }

    pub fn start_service(
        &mut self,
        slot: usize,
        command: &Command,
        log: &LogFile,
    ) -> Result<(), End> {
        self.services.remove(&slot);
        let prepare = || {
            let (pipe, writer) = io::pipe()?;
            let pump = Log::begin(log)?.pump(pipe)?;
            let mut prepared = spawn::prepare(command)?;
            prepared.stdout(writer.try_clone()?).stderr(writer);
            Ok((
                prepared,
                pump,
                JobObject::create(Some(self.record.job_name(slot)), Escape::Allowed)?,
            ))
        };
        let (mut prepared, pump, job_object) =
            prepare().map_err(|error| End::unprepared(&error))?;
        let process = spawn::start(&mut prepared, &job_object)
            .map_err(|error| End::unstarted("it", &error))?;
        self.services.insert(
            slot,
            Service {
                process,
                job_object,
                pump,
                end: None,
            },
        );
        Ok(())
    }

    pub fn service_end(&mut self, slot: usize) -> Option<End> {
        let service = self.services.get_mut(&slot)?;
        if service.end.is_none() {
            service.end = Some(end_of(&mut service.process)?);
            service.pump.catch_up();
        }
        service.end.clone()
    }

    pub fn run(&mut self, job: &Job, _thread: Option<i32>) -> Outcome {
        self.try_run(job)
            .unwrap_or_else(|error| Outcome::without_running(End::unprepared(&error)))
    }

    fn try_run(&mut self, job: &Job) -> io::Result<Outcome> {
        self.steps.retain(|_, job_object| !job_object.is_empty());
        let free = STEP_SLOTS
            .filter(|slot| job.leftovers == Leftovers::Named && !self.steps.contains_key(slot));
        let slots = Vec::from_iter(free.take(job.commands.len()));
        let name = |index: usize| slots.get(index).map(|slot| self.record.job_name(*slot));
        let prepare = |index| Worker::prepare(job, index, name(index), &self.bell);
        let mut workers = (0..job.commands.len())
            .map(prepare)
            .collect::<io::Result<Vec<_>>>()?;
        let server_before = self.server_time(job);

        let start = Instant::now();
        let started = workers.iter_mut().try_for_each(Worker::start);
        let mut stopped = started
            .and_then(|()| self.watch(job, &workers, start + job.timeout))
            .err();
        let wall = start.elapsed();
        let gauged = self.gauged(job, &workers, server_before);

        let job_objects = || workers.iter().map(|worker| &worker.job_object);
        let left_processes = stopped.is_none()
            && job.leftovers == Leftovers::Ended
            && job_objects().any(JobObject::lingers);
        for job_object in job_objects() {
            if stopped.is_some() || left_processes {
                // A process that is stuck in a driver cannot be ended, and must not hang the run.
                let _ = job_object.end();
            } else if job.leftovers != Leftovers::Ended {
                job_object.release()?;
            }
        }
        let (results, job_objects): (Vec<_>, Vec<_>) = workers
            .into_iter()
            .map(|worker| worker.finish(&mut stopped))
            .unzip();
        self.steps.extend(slots.into_iter().zip(job_objects));
        Ok(Outcome {
            gauged,
            ..capture::outcome(&results, stopped, start, wall, left_processes)
        })
    }

    fn server(&self, job: &Job) -> Option<&JobObject> {
        self.services
            .get(&job.service?)
            .map(|service| &service.job_object)
    }

    fn server_time(&self, job: &Job) -> Option<Duration> {
        let usage = self.server(job)?.usage();
        Some(usage.user? + usage.system?)
    }

    fn gauged(
        &self,
        job: &Job,
        workers: &[Worker],
        server_before: Option<Duration>,
    ) -> Vec<(Gauge, f64)> {
        let read = |gauge: Gauge| match gauge {
            Gauge::TreeMemory => workers
                .iter()
                .map(|worker| Some(worker.job_object.peak_memory()? as f64))
                .sum(),
            Gauge::ServiceMemory => Some(self.server(job)?.peak_memory()? as f64),
            Gauge::ServiceCpu => Some(
                self.server_time(job)?
                    .checked_sub(server_before?)?
                    .as_secs_f64(),
            ),
            _ => None,
        };
        job.gauges
            .iter()
            .filter_map(|gauge| Some((*gauge, read(*gauge)?)))
            .collect()
    }

    /// Waits until every command has exited, or until there is a reason to end them.
    fn watch(&self, job: &Job, workers: &[Worker], deadline: Instant) -> Result<(), End> {
        let mut files = FileWatch::begin(&job.watched_files, job.output_limit);
        for process in workers.iter().flat_map(|worker| &worker.process) {
            loop {
                let left = deadline
                    .checked_duration_since(Instant::now())
                    .ok_or(End::TimedOut)?;
                let left = files.shorten(left).map_err(End::Failed)?;
                match self.bell.wait_for(process.as_raw_handle(), left) {
                    Ok(true) => break,
                    Ok(false) => {}
                    Err(error) => {
                        return Err(End::LauncherFailed(format!(
                            "cannot wait for a command: {error}"
                        )));
                    }
                }
                workers
                    .iter()
                    .find_map(Worker::failure)
                    .map_or(Ok(()), Err)?;
                loop {
                    match self.requests.try_recv() {
                        Err(TryRecvError::Empty) => break,
                        Ok(_) if !job.interruptible => {}
                        Ok(_) | Err(TryRecvError::Disconnected) => return Err(End::Cancelled),
                    }
                }
            }
        }
        Ok(())
    }
}
