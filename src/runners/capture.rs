//! Keeps what is wanted of a command's output, in bounded memory.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::limits::{OutputLimit, TAIL_BYTES};
use super::log::Log;
use super::protocol::{End, Job, Outcome, Output, Usage};

const MOST_PHASES: usize = 32;

#[derive(Default)]
pub struct Capture {
    tail: Option<Vec<u8>>,
    spool: Option<Spool>,
    log: Option<Log>,
    phases: Option<Phases>,
    pub bytes: u64,
}

struct Spool {
    file: Arc<File>,
    length: u64,
    limit: OutputLimit,
    is_read: bool,
    /// The file has no name, so it is handed on open.
    is_held: bool,
}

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
    /// With a place for its stderr too.
    Files([File; 2]),
    Null,
}

/// Opens a file that the suite names. What goes wrong with it is the suite's fault.
fn open_named(path: &Path, verb: &str, open: fn(&Path) -> io::Result<File>) -> io::Result<File> {
    let refusal = |why: String| {
        io::Error::new(
            io::ErrorKind::InvalidInput,
            format!("cannot {verb} {}: {why}", path.display()),
        )
    };
    // Opening a pipe would wait for its other end, and a second run would find it empty.
    if path
        .metadata()
        .is_ok_and(|found| found.is_dir() || super::os::is_pipe(&found))
    {
        return Err(refusal("it is a folder or a pipe. Name a file".to_owned()));
    }
    open(path).map_err(|error| refusal(error.to_string()))
}

/// The stdin of one of a job's commands, if it has any.
pub fn input(job: &Job, worker: usize) -> io::Result<Option<File>> {
    let path = job.inputs.get(worker).and_then(Option::as_ref);
    path.map(|path| open_named(path, "read", |path| File::open(path)))
        .transpose()
}

/// A new file and not an emptied one, which some file systems write to the disk during the next run.
fn create_anew(path: &Path) -> io::Result<File> {
    // If the old one stays, it is emptied after all.
    let _ = std::fs::remove_file(path);
    File::create(path).map_err(|error| {
        io::Error::new(
            error.kind(),
            format!("cannot write {}: {error}", path.display()),
        )
    })
}

fn create_unnamed(folder: &Path) -> io::Result<File> {
    tempfile::tempfile_in(folder).map_err(|error| {
        let advice = "Point TMPDIR (or TEMP) at a folder that you can write";
        io::Error::new(
            error.kind(),
            format!("cannot write in {}: {error}. {advice}", folder.display()),
        )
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

    fn held(&self) -> Option<Arc<File>> {
        (self.is_held && (&*self.file).rewind().is_ok()).then(|| self.file.clone())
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
    pub fn of(job: &Job, worker: usize) -> io::Result<Self> {
        Ok(match (&job.stdout, worker) {
            (Output::Null, _) => Self::Null,
            (Output::File(path), 0) => Self::File(create_anew(path)?),
            (Output::File(path), _) => {
                Self::File(create_anew(&path.with_extension(worker.to_string()))?)
            }
            (Output::NamedFile(path), 0) => {
                Self::File(open_named(path, "write", |path| File::create(path))?)
            }
            (Output::Shown, _) => Self::Files(super::os::borrowed_outputs()?),
            (Output::Log(log), _) => Self::SharedPipe(Capture {
                log: Some(Log::go_on(log)?),
                ..Capture::default()
            }),
            (Output::Spool(path) | Output::UnreadSpool(path), 0) => Self::Pipe(Capture {
                spool: Some(Spool::of(job, create_anew(path)?)),
                ..Capture::default()
            }),
            (Output::Held(folder), 0) => Self::Pipe(Capture {
                spool: Some(Spool::of(job, create_unnamed(folder)?)),
                ..Capture::default()
            }),
            (Output::Tail, 0) => Self::Pipe(Capture {
                tail: Some(Vec::new()),
                ..Capture::default()
            }),
            _ => Self::Pipe(Capture::default()),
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

    #[cfg(target_os = "linux")]
    pub fn keeps_nothing(&self) -> bool {
        self.tail.is_none() && self.spool.is_none() && self.log.is_none()
    }

    pub fn take(&mut self, bytes: &[u8]) -> Result<(), End> {
        self.bytes += bytes.len() as u64;
        if let Some(tail) = &mut self.tail {
            let bytes = &bytes[bytes.len().saturating_sub(TAIL_BYTES)..];
            tail.drain(..(tail.len() + bytes.len()).saturating_sub(TAIL_BYTES));
            tail.extend_from_slice(bytes);
        }
        if let Some(phases) = &mut self.phases {
            phases.take(bytes);
        }
        if let Some(log) = &mut self.log {
            log.take(bytes);
        }
        self.spool
            .as_mut()
            .map_or(Ok(()), |spool| spool.take(bytes))
    }

    /// No more output comes.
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
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let room = (self.prefix.len() + 64).saturating_sub(self.line.len());
            self.line.extend(piece.iter().take(room));
            if piece.ends_with(b"\n") {
                let name = self.line.strip_prefix(self.prefix.as_bytes());
                if let Some(name) = name.filter(|_| self.seen.len() < MOST_PHASES) {
                    self.seen.push((
                        String::from_utf8_lossy(name).trim().to_owned(),
                        Instant::now(),
                    ));
                }
                self.line.clear();
            }
        }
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

/// Sums up a job. `stopped` is why benchgate ended it, if it did.
pub fn outcome(
    workers: &[CommandResult],
    stopped: Option<End>,
    start: Instant,
    wall: Duration,
    left_processes: bool,
) -> Outcome {
    let mut usage = Usage::default();
    workers.iter().for_each(|worker| usage.add(&worker.usage));
    let speaker = workers
        .iter()
        .find(|worker| worker.end != Some(End::Exited(0)))
        .or(workers.first());
    let phases = workers
        .iter()
        .take(1)
        .flat_map(|worker| &worker.stderr.phases)
        .flat_map(|phases| &phases.seen);
    let end_of = |worker: &CommandResult| {
        worker
            .end
            .clone()
            .unwrap_or_else(|| End::LauncherFailed("an exit code was lost".into()))
    };
    Outcome {
        ends: stopped.map_or_else(|| workers.iter().map(end_of).collect(), |end| vec![end]),
        wall,
        usage,
        stdout: workers
            .first()
            .map(|worker| worker.stdout.text())
            .unwrap_or_default(),
        stderr: speaker
            .map(|worker| worker.stderr.text())
            .unwrap_or_default(),
        left_processes,
        piped_bytes: workers.iter().map(|worker| worker.stdout.bytes).sum(),
        phases: phases
            .map(|(name, arrival)| (name.clone(), arrival.saturating_duration_since(start)))
            .collect(),
        held: workers
            .first()
            .and_then(|worker| worker.stdout.spool.as_ref()?.held()),
        ..Outcome::default()
    }
}
