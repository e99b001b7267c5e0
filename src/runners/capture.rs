//! Keeps what is wanted of a command's output, in bounded memory.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::inherited_outputs::inherited_outputs;
use super::limits::{OutputLimit, TAIL_BYTES};
use super::log::Log;
use super::protocol::{End, Job, Outcome, Output, Usage};

const MOST_PHASES: usize = 32;
const LONGEST_PHASE_NAME: usize = 64;

/// What is kept of one stream of a command while it flows.
#[derive(Default)]
pub struct Capture {
    tail: Option<Vec<u8>>,
    spool: Option<Spool>,
    log: Option<Log>,
    phases: Option<Phases>,
    /// How much has passed through, whether or not it was kept.
    pub bytes: u64,
}

/// A file to which a stream is copied, up to a limit.
struct Spool {
    file: Arc<File>,
    length: u64,
    limit: OutputLimit,
    /// Somebody will read the file, so output past the limit is an error.
    is_read: bool,
    /// The file has no name, so it is handed on open.
    is_held: bool,
}

/// The lines of stderr that announce a phase, each with the moment of its arrival.
struct Phases {
    prefix: String,
    line: Vec<u8>,
    seen: Vec<(String, Instant)>,
}

/// Where a command's stdout goes.
pub enum Destination {
    Pipe(Capture),
    /// One pipe for its stderr too, so that their lines stay in order.
    SharedPipe(Capture),
    File(File),
    /// One file for its stdout, and one for its stderr.
    Files {
        stdout: File,
        stderr: File,
    },
    Null,
}

#[cfg(unix)]
fn is_pipe(metadata: &std::fs::Metadata) -> bool {
    std::os::unix::fs::FileTypeExt::is_fifo(&metadata.file_type())
}

/// A named pipe of Windows does not wait for its other end, and so may be opened like a file.
#[cfg(windows)]
fn is_pipe(_metadata: &std::fs::Metadata) -> bool {
    false
}

/// Opens a file that the suite names. What goes wrong with it is the suite's fault.
fn open_named(path: &Path, verb: &str, open: fn(&Path) -> io::Result<File>) -> io::Result<File> {
    let refusal = |why: &str| {
        let message = format!("cannot {verb} {}: {why}", path.display());
        io::Error::new(io::ErrorKind::InvalidInput, message)
    };
    // Opening a pipe would wait for its other end, and a second run would find it empty.
    if let Ok(found) = path.metadata()
        && (found.is_dir() || is_pipe(&found))
    {
        return Err(refusal("it is a folder or a pipe. Name a file"));
    }
    open(path).map_err(|error| refusal(&error.to_string()))
}

/// The stdin of one of a job's commands, if it has any.
pub fn input(job: &Job, worker: usize) -> io::Result<Option<File>> {
    let Some(Some(path)) = job.inputs.get(worker) else {
        return Ok(None);
    };
    let file = open_named(path, "read", |path| File::open(path))?;
    Ok(Some(file))
}

/// Makes a new file. Some file systems write an emptied one to the disk during the next run.
fn create_anew(path: &Path) -> io::Result<File> {
    // If the old one stays, it is emptied after all.
    let _ = std::fs::remove_file(path);
    File::create(path).map_err(|error| {
        let message = format!("cannot write {}: {error}", path.display());
        io::Error::new(error.kind(), message)
    })
}

fn create_unnamed(folder: &Path) -> io::Result<File> {
    tempfile::tempfile_in(folder).map_err(|error| {
        let advice = "Point TMPDIR (or TEMP) at a folder that you can write";
        let message = format!("cannot write in {}: {error}. {advice}", folder.display());
        io::Error::new(error.kind(), message)
    })
}

impl Spool {
    fn of(job: &Job, file: File) -> Self {
        let is_read = !matches!(job.stdout, Output::UnreadSpool(_));
        let is_held = matches!(job.stdout, Output::Held(_));
        Self {
            file: Arc::new(file),
            length: 0,
            limit: job.output_limit,
            is_read,
            is_held,
        }
    }

    /// The file, ready to be read from its start, if the launcher is to hold it.
    fn held(&self) -> Option<Arc<File>> {
        if !self.is_held {
            return None;
        }
        self.file.as_ref().rewind().ok()?;
        Some(Arc::clone(&self.file))
    }

    fn take(&mut self, bytes: &[u8]) -> Result<(), End> {
        let unkept = |error| {
            End::LauncherFailed(format!(
                "cannot keep a command's output: {error}. Make room in TMPDIR (or TEMP)"
            ))
        };
        self.length += bytes.len() as u64;
        if self.length > self.limit.bytes() {
            if self.is_read {
                return Err(End::Failed(self.limit.refusal()));
            }
            self.file.rewind().map_err(unkept)?;
            self.length = 0;
        }
        self.file.write_all(bytes).map_err(unkept)
    }
}

impl Destination {
    /// Opens the destination for one of a job's commands.
    pub fn of(job: &Job, worker: usize) -> io::Result<Self> {
        let is_first = worker == 0;
        let destination = match &job.stdout {
            Output::Null => Self::Null,
            Output::File(path) if is_first => Self::File(create_anew(path)?),
            Output::File(path) => {
                let own_path = path.with_extension(worker.to_string());
                Self::File(create_anew(&own_path)?)
            }
            Output::NamedFile(path) if is_first => {
                Self::File(open_named(path, "write", |path| File::create(path))?)
            }
            Output::Shown => {
                let (stdout, stderr) = inherited_outputs()?;
                Self::Files { stdout, stderr }
            }
            Output::Log(log) => Self::SharedPipe(Capture {
                log: Some(Log::go_on(log)?),
                ..Capture::default()
            }),
            Output::Spool(path) | Output::UnreadSpool(path) if is_first => {
                Self::spooled(job, create_anew(path)?)
            }
            Output::Held(folder) if is_first => Self::spooled(job, create_unnamed(folder)?),
            Output::Tail if is_first => Self::Pipe(Capture {
                tail: Some(Vec::new()),
                ..Capture::default()
            }),
            _ => Self::Pipe(Capture::default()),
        };
        Ok(destination)
    }

    fn spooled(job: &Job, file: File) -> Self {
        Self::Pipe(Capture {
            spool: Some(Spool::of(job, file)),
            ..Capture::default()
        })
    }
}

impl Capture {
    pub fn of_stderr(job: &Job) -> Self {
        let phases = job.phase_prefix.clone().map(|prefix| Phases {
            prefix,
            line: Vec::new(),
            seen: Vec::new(),
        });
        Self {
            tail: Some(Vec::new()),
            phases,
            ..Self::default()
        }
    }

    /// Whether the output may be thrown away unread.
    #[cfg(target_os = "linux")]
    pub fn keeps_nothing(&self) -> bool {
        self.tail.is_none() && self.spool.is_none() && self.log.is_none()
    }

    /// Takes the next bytes of the stream. An error is a reason to end the command.
    pub fn take(&mut self, bytes: &[u8]) -> Result<(), End> {
        self.bytes += bytes.len() as u64;
        if let Some(tail) = &mut self.tail {
            let newest = &bytes[bytes.len().saturating_sub(TAIL_BYTES)..];
            let excess = (tail.len() + newest.len()).saturating_sub(TAIL_BYTES);
            tail.drain(..excess);
            tail.extend_from_slice(newest);
        }
        if let Some(phases) = &mut self.phases {
            phases.take(bytes);
        }
        if let Some(log) = &mut self.log {
            log.take(bytes);
        }
        if let Some(spool) = &mut self.spool {
            spool.take(bytes)?;
        }
        Ok(())
    }

    /// Writes out what was held back, once no more output can come.
    pub fn finish(&mut self) {
        if let Some(log) = &mut self.log {
            log.finish_line();
        }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(self.tail.as_deref().unwrap_or_default()).into_owned()
    }
}

impl Phases {
    fn take(&mut self, bytes: &[u8]) {
        let longest_line = self.prefix.len() + LONGEST_PHASE_NAME;
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let room = longest_line.saturating_sub(self.line.len());
            self.line.extend(piece.iter().take(room));
            if piece.ends_with(b"\n") {
                self.finish_line();
            }
        }
    }

    fn finish_line(&mut self) {
        if let Some(name) = self.line.strip_prefix(self.prefix.as_bytes())
            && self.seen.len() < MOST_PHASES
        {
            let name = String::from_utf8_lossy(name).trim().to_owned();
            self.seen.push((name, Instant::now()));
        }
        self.line.clear();
    }

    /// Each phase, with the time from the job's start to its arrival.
    fn since(&self, start: Instant) -> Vec<(String, Duration)> {
        self.seen
            .iter()
            .map(|(name, arrival)| (name.clone(), arrival.saturating_duration_since(start)))
            .collect()
    }
}

/// What one command of a job left behind.
#[derive(Default)]
pub struct CommandResult {
    pub end: Option<End>,
    pub usage: Usage,
    pub stdout: Capture,
    pub stderr: Capture,
}

impl CommandResult {
    fn known_end(&self) -> End {
        match &self.end {
            Some(end) => end.clone(),
            None => End::LauncherFailed("an exit code was lost".into()),
        }
    }
}

/// Sums up a job. `stopped` is why benchgate ended it, if it did.
pub fn outcome(
    results: &[CommandResult],
    stopped: Option<End>,
    start: Instant,
    wall: Duration,
    left_processes: bool,
) -> Outcome {
    let ends = match stopped {
        Some(end) => vec![end],
        None => results.iter().map(CommandResult::known_end).collect(),
    };
    let mut outcome = Outcome {
        ends,
        wall,
        left_processes,
        ..Outcome::default()
    };
    for result in results {
        outcome.usage.add(&result.usage);
        outcome.piped_bytes += result.stdout.bytes;
    }

    let Some(first) = results.first() else {
        return outcome;
    };
    let first_failed = results
        .iter()
        .find(|result| result.end != Some(End::Exited(0)));
    outcome.stdout = first.stdout.text();
    outcome.stderr = first_failed.unwrap_or(first).stderr.text();
    if let Some(phases) = &first.stderr.phases {
        outcome.phases = phases.since(start);
    }
    outcome.held = first.stdout.spool.as_ref().and_then(Spool::held);
    outcome
}
