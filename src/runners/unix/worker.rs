//! One command of a job, with the pipes of its output.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;

use rustix::process::Pid;

use super::signals;
use super::spawn::Running;
use crate::runners::capture::{self, Capture, CommandResult, Destination};
use crate::runners::limits::TAIL_BYTES;
use crate::runners::protocol::{End, Job, Usage};

/// A pipe from a command. The write end stays open here, so that only data and the exit wake the
/// clock.
pub struct Stream {
    pub reader: PipeReader,
    writer: Option<PipeWriter>,
}

/// Those of a command's standard streams that are files.
#[derive(Default)]
struct Files {
    stdin: Option<File>,
    stdout: Option<File>,
    stderr: Option<File>,
}

/// One command of a job, from its preparation until its result is taken.
pub struct Worker {
    /// The command's process, from its start until it is collected.
    pub process: Option<Running>,
    pub exited: bool,
    pub stdout: Option<Stream>,
    files: Files,
    pub stderr: Stream,
    /// The command's stderr goes into the pipe of its stdout.
    shares_pipe: bool,
    pub result: CommandResult,
}

/// What the launcher needs to empty pipes: a buffer, and the null device.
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

    fn write_end(&self) -> Option<BorrowedFd<'_>> {
        self.writer.as_ref().map(AsFd::as_fd)
    }
}

impl Worker {
    /// Opens the files and pipes for the job's command at this index.
    pub fn prepare(job: &Job, index: usize) -> io::Result<Self> {
        let destination = Destination::of(job, index)?;
        let shares_pipe = matches!(destination, Destination::SharedPipe(_));
        let mut stdout = None;
        let mut files = Files::default();
        let mut result = CommandResult {
            stderr: Capture::of_stderr(job),
            ..CommandResult::default()
        };
        match destination {
            Destination::Pipe(capture) | Destination::SharedPipe(capture) => {
                stdout = Some(Stream::open()?);
                result.stdout = capture;
            }
            Destination::File(file) => files.stdout = Some(file),
            Destination::Files { stdout, stderr } => {
                files.stdout = Some(stdout);
                files.stderr = Some(stderr);
            }
            Destination::Null => {}
        }
        files.stdin = capture::input(job, index)?;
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

    /// The id of the command's process, until that is collected.
    pub fn pid(&self) -> Option<Pid> {
        self.process.as_ref().map(Running::pid)
    }

    /// The command's process, unless its exit has been seen.
    pub fn running(&self) -> Option<&Running> {
        if self.exited {
            return None;
        }
        self.process.as_ref()
    }

    /// The command's stdin, stdout and stderr. Where there is none, it inherits the null device.
    pub fn descriptors(&self) -> [Option<BorrowedFd<'_>>; 3] {
        let stdin = self.files.stdin.as_ref().map(AsFd::as_fd);
        let stdout = match &self.stdout {
            Some(pipe) => pipe.write_end(),
            None => self.files.stdout.as_ref().map(AsFd::as_fd),
        };
        let stderr = if self.shares_pipe {
            stdout
        } else if let Some(file) = &self.files.stderr {
            Some(file.as_fd())
        } else {
            self.stderr.write_end()
        };
        [stdin, stdout, stderr]
    }

    /// Each pipe from the command, with what is kept of it. That of stdout comes first.
    pub fn streams(&mut self) -> impl Iterator<Item = (&mut Stream, &mut Capture)> {
        let stdout = self
            .stdout
            .as_mut()
            .map(|stream| (stream, &mut self.result.stdout));
        let stderr = (&mut self.stderr, &mut self.result.stderr);
        stdout.into_iter().chain([stderr])
    }

    /// Notes the result, once the process has been collected.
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
        let _ = self.leave_to_cat(stream);
        Ok(())
    }

    /// Has `cat` read a pipe that a daemon still holds, which would die of SIGPIPE once nobody read
    /// it. `cat` ends when the daemon does.
    fn leave_to_cat(&self, stream: &Stream) -> io::Result<()> {
        let reader = stream.reader.try_clone()?;
        rustix::io::ioctl_fionbio(&reader, false)?;
        let mut cat = std::process::Command::new("/bin/cat");
        cat.current_dir("/")
            .stdin(OwnedFd::from(reader))
            .stdout(self.null.try_clone()?);
        // SAFETY: the function is async-signal-safe.
        unsafe { cat.pre_exec(signals::let_through) };
        cat.spawn()?;
        Ok(())
    }
}
