//! One command of a job, with the pipes of its output.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;

use super::signals;
use super::spawn::Running;
use crate::runners::capture::{self, Capture, CommandResult, Destination};
use crate::runners::limits::TAIL_BYTES;
use crate::runners::protocol::{End, Job, Usage};

/// A pipe from a command. The write end stays open here, so that only data and the exit wake the clock.
pub struct Stream {
    pub reader: PipeReader,
    writer: Option<PipeWriter>,
}

pub struct Worker {
    /// From its start until it is collected.
    pub process: Option<Running>,
    pub exited: bool,
    pub stdout: Option<Stream>,
    /// Those of its stdin, stdout and stderr that are files.
    files: [Option<File>; 3],
    pub stderr: Stream,
    /// Its stderr goes into the pipe of its stdout.
    shares_pipe: bool,
    pub result: CommandResult,
}

/// Empties pipes.
pub struct Drain {
    null: File,
    buffer: Vec<u8>,
}

impl Stream {
    fn open() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        Ok(Self {
            reader,
            writer: Some(writer),
        })
    }
}

impl Worker {
    pub fn prepare(job: &Job, index: usize) -> io::Result<Self> {
        let destination = Destination::of(job, index)?;
        let shares_pipe = matches!(destination, Destination::SharedPipe(_));
        let (stdout, [stdout_file, stderr_file], capture) = match destination {
            Destination::Pipe(capture) | Destination::SharedPipe(capture) => {
                (Some(Stream::open()?), [None, None], capture)
            }
            Destination::File(file) => (None, [Some(file), None], Capture::default()),
            Destination::Files(files) => (None, files.map(Some), Capture::default()),
            Destination::Null => (None, [None, None], Capture::default()),
        };
        let result = CommandResult {
            stdout: capture,
            stderr: Capture::of_stderr(job),
            ..CommandResult::default()
        };
        let files = [capture::input(job, index)?, stdout_file, stderr_file];
        Ok(Self {
            process: None,
            exited: false,
            stdout,
            files,
            stderr: Stream::open()?,
            shares_pipe,
            result,
        })
    }

    /// Its stdin, stdout and stderr.
    pub fn descriptors(&self) -> [Option<BorrowedFd<'_>>; 3] {
        let [input, output, errors] = self
            .files
            .each_ref()
            .map(|file| file.as_ref().map(AsFd::as_fd));
        let piped = self
            .stdout
            .as_ref()
            .and_then(|stream| stream.writer.as_ref())
            .map(AsFd::as_fd);
        let errors = if self.shares_pipe { piped } else { errors };
        [
            input,
            piped.or(output),
            errors.or(self.stderr.writer.as_ref().map(AsFd::as_fd)),
        ]
    }

    pub fn streams(&mut self) -> impl Iterator<Item = (&mut Stream, &mut Capture)> {
        let stdout = self
            .stdout
            .as_mut()
            .map(|stream| (stream, &mut self.result.stdout));
        stdout
            .into_iter()
            .chain([(&mut self.stderr, &mut self.result.stderr)])
    }

    /// Its process has been collected.
    pub fn finish(&mut self, end: End, usage: Usage) {
        self.result.end = self.process.take().map(|process| process.finish(end));
        self.result.usage = usage;
    }
}

impl Drain {
    pub fn new(null: File) -> Self {
        Self {
            null,
            buffer: vec![0; TAIL_BYTES],
        }
    }

    /// Takes what is in a pipe now. `None` means that it is empty but still open.
    pub fn take(
        &mut self,
        stream: &mut Stream,
        capture: &mut Capture,
    ) -> Result<Option<usize>, End> {
        #[cfg(target_os = "linux")]
        if capture.keeps_nothing() {
            let flags = rustix::pipe::SpliceFlags::NONBLOCK;
            let count =
                rustix::pipe::splice(&stream.reader, None, &self.null, None, 1 << 20, flags).ok();
            capture.bytes += count.unwrap_or(0) as u64;
            return Ok(count);
        }
        let count = stream.reader.read(&mut self.buffer).ok();
        capture.take(&self.buffer[..count.unwrap_or(0)])?;
        Ok(count)
    }

    /// Reads what an exited command left in a pipe.
    pub fn finish(&mut self, stream: &mut Stream, capture: &mut Capture) -> Result<(), End> {
        stream.writer = None;
        // Bounded, because a daemon may go on writing. No pipe holds more than this many reads.
        for _ in 0..32 {
            match self.take(stream, capture)? {
                Some(0) => return Ok(()),
                Some(_) => {}
                None => break,
            }
        }
        // A daemon still holds the pipe, and would die of SIGPIPE once nobody read it. `cat` ends when it does.
        let _ = stream.reader.try_clone().and_then(|reader| {
            rustix::io::ioctl_fionbio(&reader, false)?;
            let mut cat = std::process::Command::new("/bin/cat");
            cat.current_dir("/")
                .stdin(OwnedFd::from(reader))
                .stdout(self.null.try_clone()?);
            // SAFETY: the function is async-signal-safe.
            unsafe { cat.pre_exec(signals::let_through) }.spawn()
        });
        Ok(())
    }
}
