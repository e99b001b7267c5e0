//! Carries out the launcher's requests: it starts commands, times them, and ends what they leave.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::windows::io::{AsHandle, AsRawHandle};
use std::path::Path;
use std::process::Child;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::time::{Duration, Instant};

use super::jobs::{Escape, JobObject};
use super::pipes::Bell;
use super::spawn;
use super::survivors::{Record, STEP_SLOTS};
use super::worker::{Worker, end_of};
use crate::model::{Command, Gauge};
use crate::runners::capture;
use crate::runners::limits::FileWatch;
use crate::runners::log::{Log, LogFile, Pump};
use crate::runners::protocol::{self, End, Job, Leftovers, Outcome};
use crate::runners::requests::{Reply, Request};

/// The launcher's state between requests.
pub struct Runner {
    requests: Receiver<Request>,
    replies: File,
    /// The bell rings for a request, for the engine's death, and for output that cannot be kept.
    bell: Bell,
    record: Record,
    services: HashMap<usize, Service>,
    /// The jobs of steps that left processes, by slot. A job has its name only while a handle to it
    /// is open.
    steps: HashMap<usize, JobObject>,
}

struct Service {
    process: Child,
    job_object: JobObject,
    pump: Pump,
    end: Option<End>,
}

/// Passes the engine's requests on until its pipe closes, and rings for each and for the end.
fn listen(mut input: File, requests: Sender<Request>, bell: Bell) {
    while let Ok(request) = protocol::receive(&mut input) {
        if requests.send(request).is_err() {
            break;
        }
        bell.ring();
    }
    drop(requests);
    bell.ring();
}

/// Starts one command after the other, on the clock.
fn start_all(workers: &mut [Worker]) -> Result<(), End> {
    for worker in workers {
        worker.start()?;
    }
    Ok(())
}

/// The sum of the commands' peaks, if each is known.
fn tree_memory(workers: &[Worker]) -> Option<f64> {
    let mut sum = 0.0;
    for worker in workers {
        sum += worker.job_object.peak_memory()? as f64;
    }
    Some(sum)
}

impl Runner {
    /// Sets this process up as a launcher.
    pub fn open() -> io::Result<Self> {
        spawn::keep_standard_handles_private();
        let input = File::from(io::stdin().as_handle().try_clone_to_owned()?);
        let replies = File::from(io::stdout().as_handle().try_clone_to_owned()?);
        let bell = Bell::new()?;
        let (sender, requests) = mpsc::channel();
        let listeners_bell = bell.clone();
        // An anonymous pipe cannot be waited on together with a process.
        std::thread::Builder::new().spawn(move || listen(input, sender, listeners_bell))?;
        Ok(Self {
            requests,
            replies,
            bell,
            record: Record::new(),
            services: HashMap::new(),
            steps: HashMap::new(),
        })
    }

    /// Waits for the engine's next request.
    pub fn receive(&mut self) -> io::Result<Request> {
        self.requests.recv().map_err(io::Error::other)
    }

    pub fn reply(&mut self, reply: &Reply) -> io::Result<()> {
        protocol::send(&mut self.replies, reply)
    }

    /// Notes in this file how another process can find this launcher's jobs.
    pub fn record_in(&mut self, path: &Path) -> io::Result<()> {
        self.record.add_to(path)
    }

    /// Starts a command that stays up, in place of any earlier one in its slot.
    pub fn start_service(
        &mut self,
        slot: usize,
        command: &Command,
        log: &LogFile,
    ) -> Result<(), End> {
        self.services.remove(&slot);
        let unprepared = |error| End::unprepared(&error);
        let (reader, writer) = io::pipe().map_err(unprepared)?;
        let log = Log::begin(log).map_err(unprepared)?;
        let pump = log.pump(reader).map_err(unprepared)?;
        let mut prepared = spawn::prepare(command).map_err(unprepared)?;
        prepared.stdout(writer.try_clone().map_err(unprepared)?);
        prepared.stderr(writer);
        let name = self.record.job_name(slot);
        let job_object = JobObject::create(Some(name), Escape::Allowed).map_err(unprepared)?;

        let process = spawn::start(&mut prepared, &job_object)
            .map_err(|error| End::unstarted("it", &error))?;
        let service = Service {
            process,
            job_object,
            pump,
            end: None,
        };
        self.services.insert(slot, service);
        Ok(())
    }

    /// Only a profiler asks for them, and there is none here.
    pub fn service_processes(&self, _slot: usize) -> Vec<i32> {
        Vec::new()
    }

    /// How the service in this slot ended, if it has.
    pub fn service_end(&mut self, slot: usize) -> Option<End> {
        let service = self.services.get_mut(&slot)?;
        if service.end.is_none() {
            service.end = Some(end_of(&mut service.process)?);
            service.pump.catch_up();
        }
        service.end.clone()
    }

    /// Runs a job to its end.
    pub fn run(&mut self, job: &Job, _thread: Option<i32>) -> Outcome {
        match self.try_run(job) {
            Ok(outcome) => outcome,
            Err(error) => Outcome::without_running(End::unprepared(&error)),
        }
    }

    /// A free slot for each command whose leftovers are to be named, as far as the slots last.
    fn step_slots(&self, job: &Job) -> Vec<usize> {
        if job.leftovers != Leftovers::Named {
            return Vec::new();
        }
        let free = STEP_SLOTS.filter(|slot| !self.steps.contains_key(slot));
        free.take(job.commands.len()).collect()
    }

    fn try_run(&mut self, job: &Job) -> io::Result<Outcome> {
        self.steps.retain(|_, job_object| !job_object.is_empty());
        let slots = self.step_slots(job);
        let mut workers = Vec::with_capacity(job.commands.len());
        for index in 0..job.commands.len() {
            let name = slots.get(index).map(|slot| self.record.job_name(*slot));
            workers.push(Worker::prepare(job, index, name, &self.bell)?);
        }
        let server_before = self.server_time(job);

        // All from here to `wall` is on the clock.
        let start = Instant::now();
        let mut stopped = match start_all(&mut workers) {
            Ok(()) => self.watch(job, &workers, start + job.timeout).err(),
            Err(end) => Some(end),
        };
        let wall = start.elapsed();

        let gauged = self.gauged(job, &workers, server_before);
        let left_processes = stopped.is_none()
            && job.leftovers == Leftovers::Ended
            && workers.iter().any(|worker| worker.job_object.lingers());
        for worker in &workers {
            if stopped.is_some() || left_processes {
                // A process that is stuck in a driver cannot be ended, and must not hang the run.
                let _ = worker.job_object.end();
            } else if job.leftovers != Leftovers::Ended {
                worker.job_object.release()?;
            }
        }

        let mut results = Vec::with_capacity(workers.len());
        let mut job_objects = Vec::with_capacity(workers.len());
        for worker in workers {
            let (result, job_object) = worker.finish(&mut stopped);
            results.push(result);
            job_objects.push(job_object);
        }
        self.steps.extend(slots.into_iter().zip(job_objects));
        let mut outcome = capture::outcome(&results, stopped, start, wall, left_processes);
        outcome.gauged = gauged;
        Ok(outcome)
    }

    /// The Job Object of the service that the job's gauges are about.
    fn server(&self, job: &Job) -> Option<&JobObject> {
        let service = self.services.get(&job.service?)?;
        Some(&service.job_object)
    }

    fn server_time(&self, job: &Job) -> Option<Duration> {
        let usage = self.server(job)?.usage();
        Some(usage.user? + usage.system?)
    }

    /// The seconds of CPU time that the server has used since it had used `before`.
    fn server_work(&self, job: &Job, before: Option<Duration>) -> Option<f64> {
        let work = self.server_time(job)?.checked_sub(before?)?;
        Some(work.as_secs_f64())
    }

    /// The value of each of the job's gauges that can be read.
    fn gauged(
        &self,
        job: &Job,
        workers: &[Worker],
        server_before: Option<Duration>,
    ) -> Vec<(Gauge, f64)> {
        let mut values = Vec::new();
        for &gauge in &job.gauges {
            let value = match gauge {
                Gauge::TreeMemory => tree_memory(workers),
                Gauge::ServiceMemory => {
                    let peak = self.server(job).and_then(JobObject::peak_memory);
                    peak.map(|bytes| bytes as f64)
                }
                Gauge::ServiceCpu => self.server_work(job, server_before),
                _ => None,
            };
            if let Some(value) = value {
                values.push((gauge, value));
            }
        }
        values
    }

    /// Waits until every command has exited, or until there is a reason to end them.
    fn watch(&self, job: &Job, workers: &[Worker], deadline: Instant) -> Result<(), End> {
        let mut files = FileWatch::begin(&job.watched_files, job.output_limit);
        for process in workers.iter().filter_map(|worker| worker.process.as_ref()) {
            while !self.wait_for_exit(process, deadline, &mut files)? {
                if let Some(failure) = workers.iter().find_map(Worker::failure) {
                    return Err(failure);
                }
                if self.is_cancelled(job) {
                    return Err(End::Cancelled);
                }
            }
        }
        Ok(())
    }

    /// Whether the process exited before the bell rang, or before the files are due for a look.
    fn wait_for_exit(
        &self,
        process: &Child,
        deadline: Instant,
        files: &mut FileWatch,
    ) -> Result<bool, End> {
        let Some(until_deadline) = deadline.checked_duration_since(Instant::now()) else {
            return Err(End::TimedOut);
        };
        let wait = files
            .shorten(until_deadline)
            .map_err(|passed| End::Failed(passed.to_string()))?;
        self.bell
            .wait_for(process.as_raw_handle(), wait)
            .map_err(|error| End::LauncherFailed(format!("cannot wait for a command: {error}")))
    }

    /// Takes the requests that came during a job, and says whether they or the engine's death end
    /// it.
    fn is_cancelled(&self, job: &Job) -> bool {
        loop {
            match self.requests.try_recv() {
                Err(TryRecvError::Empty) => return false,
                Err(TryRecvError::Disconnected) => return true,
                Ok(_request) => {
                    if job.interruptible {
                        return true;
                    }
                }
            }
        }
    }
}
