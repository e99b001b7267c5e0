//! Keeps what is wanted of a command's output, in bounded memory.

use std::fs::File;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use super::protocol::{End, Job, Outcome, Output, Usage};

/// How much of the end of a stream is kept.
pub const TAIL_BYTES: usize = 64 << 10;
const LARGEST_SPOOL: u64 = 2 << 30;
const MOST_PHASES: usize = 32;

#[derive(Default)]
pub struct Capture {
    tail: Option<Vec<u8>>,
    spool: Option<(File, u64)>,
    phases: Option<Phases>,
}

struct Phases {
    prefix: String,
    line: Vec<u8>,
    seen: Vec<(String, Instant)>,
}

/// Where a command's stdout goes.
pub enum Destination {
    Pipe(Capture),
    File(File),
    Null,
}

impl Destination {
    pub fn of(job: &Job, worker: usize) -> io::Result<Self> {
        Ok(match (&job.stdout, worker) {
            (Output::Null, _) => Self::Null,
            (Output::File(path), 0) => Self::File(File::create(path)?),
            (Output::File(path), _) => Self::File(File::create(path.with_extension(worker.to_string()))?),
            (Output::Spool(path), 0) => {
                Self::Pipe(Capture { spool: Some((File::create(path)?, 0)), ..Capture::default() })
            }
            (Output::Tail, 0) => Self::Pipe(Capture { tail: Some(Vec::new()), ..Capture::default() }),
            _ => Self::Pipe(Capture::default()),
        })
    }
}

impl Capture {
    pub fn of_stderr(job: &Job) -> Self {
        let phases = job.phase_prefix.clone().map(|prefix| Phases { prefix, line: Vec::new(), seen: Vec::new() });
        Self { tail: Some(Vec::new()), spool: None, phases }
    }

    #[cfg(target_os = "linux")]
    pub fn keeps_nothing(&self) -> bool {
        self.tail.is_none() && self.spool.is_none()
    }

    pub fn take(&mut self, bytes: &[u8]) -> Result<(), End> {
        if let Some(tail) = &mut self.tail {
            let bytes = &bytes[bytes.len().saturating_sub(TAIL_BYTES)..];
            tail.drain(..(tail.len() + bytes.len()).saturating_sub(TAIL_BYTES));
            tail.extend_from_slice(bytes);
        }
        if let Some(phases) = &mut self.phases {
            phases.take(bytes);
        }
        if let Some((file, written)) = &mut self.spool {
            *written += bytes.len() as u64;
            if *written > LARGEST_SPOOL {
                return Err(End::Failed("its output passed the limit of 2 GiB for output that is read".to_owned()));
            }
            file.write_all(bytes).map_err(|error| End::Failed(format!("its output could not be kept: {error}")))?;
        }
        Ok(())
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
                if let Some(name) =
                    self.line.strip_prefix(self.prefix.as_bytes()).filter(|_| self.seen.len() < MOST_PHASES)
                {
                    self.seen.push((String::from_utf8_lossy(name).trim().to_owned(), Instant::now()));
                }
                self.line.clear();
            }
        }
    }
}

/// What one command of a job left behind.
#[derive(Default)]
pub struct Remains {
    pub end: Option<End>,
    pub usage: Usage,
    pub stdout: Capture,
    pub stderr: Capture,
}

/// Sums up a job. `stopped` is why benchgate ended it, if it did.
pub fn outcome(
    workers: &[Remains],
    stopped: Option<End>,
    start: Instant,
    wall: Duration,
    left_processes: bool,
) -> Outcome {
    let mut usage = Usage::default();
    workers.iter().for_each(|worker| usage.add(&worker.usage));
    let speaker = workers.iter().find(|worker| worker.end != Some(End::Exited(0))).or(workers.first());
    let phases = workers.iter().take(1).flat_map(|worker| &worker.stderr.phases).flat_map(|phases| &phases.seen);
    let end_of = |worker: &Remains| worker.end.clone().unwrap_or_else(|| End::Failed("its exit code was lost".into()));
    Outcome {
        ends: stopped.map_or_else(|| workers.iter().map(end_of).collect(), |end| vec![end]),
        wall,
        usage,
        stdout: workers.first().map(|worker| worker.stdout.text()).unwrap_or_default(),
        stderr: speaker.map(|worker| worker.stderr.text()).unwrap_or_default(),
        left_processes,
        phases: phases.map(|(name, arrival)| (name.clone(), arrival.saturating_duration_since(start))).collect(),
    }
}
