//! One command of a job, with its Job Object and the pipes of its output.

use std::io;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::jobs::{Escape, JobObject};
use super::pipes::{Bell, Drain};
use super::spawn;
use crate::runners::capture::{self, Capture, CommandResult, Destination};
use crate::runners::protocol::{End, Job, Leftovers};

/// One command of a job, from its preparation until its result is taken.
pub struct Worker {
    /// The command holds the write ends of the pipes.
    command: Command,
    pub job_object: JobObject,
    pub process: Option<Child>,
    stdout: Option<Drain>,
    stderr: Drain,
}

/// How a process ended, if it has.
pub fn end_of(process: &mut Child) -> Option<End> {
    let Ok(Some(status)) = process.try_wait() else {
        return None;
    };
    status.code().map(End::Exited)
}

/// What a drain has kept. Its failure goes into `stopped`, unless that holds an earlier reason.
fn finish_drain(drain: Drain, stopped: &mut Option<End>) -> Capture {
    let (capture, failure) = drain.finish();
    if stopped.is_none() {
        *stopped = failure;
    }
    capture
}

impl Worker {
    /// Opens the files and pipes for the job's command at this index. `name` is for its Job Object.
    pub fn prepare(job: &Job, index: usize, name: Option<String>, bell: &Bell) -> io::Result<Self> {
        let mut command = spawn::prepare(&job.commands[index])?;
        if let Some(input) = capture::input(job, index)? {
            command.stdin(input);
        }

        let mut stdout = None;
        let mut other_stderr: Option<Stdio> = None;
        let stdout_sink: Stdio = match Destination::of(job, index)? {
            Destination::Pipe(capture) => {
                let (drain, sink) = Drain::open(capture, bell)?;
                stdout = Some(drain);
                sink.into()
            }
            Destination::SharedPipe(capture) => {
                let (drain, sink) = Drain::open(capture, bell)?;
                stdout = Some(drain);
                other_stderr = Some(sink.try_clone()?.into());
                sink.into()
            }
            Destination::File(file) => file.into(),
            Destination::Files { stdout, stderr } => {
                other_stderr = Some(stderr.into());
                stdout.into()
            }
            Destination::Null => Stdio::null(),
        };
        let (stderr, stderr_sink) = Drain::open(Capture::of_stderr(job), bell)?;
        command.stdout(stdout_sink);
        command.stderr(other_stderr.unwrap_or(stderr_sink.into()));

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

    pub fn start(&mut self) -> Result<(), End> {
        let process = spawn::start(&mut self.command, &self.job_object)
            .map_err(|error| End::unstarted(&self.describe(), &error))?;
        self.process = Some(process);
        Ok(())
    }

    fn describe(&self) -> String {
        let program = self.command.get_program();
        let folder = self.command.get_current_dir().unwrap_or(Path::new("."));
        format!("{} in {}", program.display(), folder.display())
    }

    /// Why the command's output could not be kept, if it could not.
    pub fn failure(&self) -> Option<End> {
        let of_stdout = self.stdout.as_ref().and_then(Drain::failure);
        of_stdout.or_else(|| self.stderr.failure())
    }

    /// Takes the result of a command that has ended. Output that could not be kept sets `stopped`.
    pub fn finish(mut self, stopped: &mut Option<End>) -> (CommandResult, JobObject) {
        drop(self.command);
        let end = self.process.as_mut().and_then(end_of);
        let usage = self.job_object.usage();
        let stdout = match self.stdout {
            Some(drain) => finish_drain(drain, stopped),
            None => Capture::default(),
        };
        let stderr = finish_drain(self.stderr, stopped);
        let result = CommandResult {
            end,
            usage,
            stdout,
            stderr,
        };
        (result, self.job_object)
    }
}
