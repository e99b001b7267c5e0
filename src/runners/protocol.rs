//! What the engine and the launcher say to each other. Both are the same binary, so it needs no version.

use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::limits::{OutputLimit, TAIL_BYTES};
use super::log::LogFile;
use crate::model::{
    Command, Gauge, MOST_WORKERS, Secrets, StoredPath, last_lines, without_identifiers,
};

/// Each running command has a slot in a file, from which a late restore learns what to end.
pub const COMMAND_SLOTS: Range<usize> = 0..MOST_WORKERS as usize;
pub const SERVICE_SLOTS: Range<usize> = COMMAND_SLOTS.end..2 * COMMAND_SLOTS.end;

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// It replaces any earlier one.
    Guard(Guard),
    /// From now on, note each process in this file before it starts.
    RecordIn(StoredPath),
    /// `thread` is the engine's that waits for the reply. Only Linux has a use for it.
    Run { job: Job, thread: Option<i32> },
    /// It stays up, and writes to its log.
    StartService {
        slot: usize,
        command: Command,
        log: LogFile,
    },
    /// Asks for the next piece of the output that is held from the last job.
    ReadHeld,
    /// Asks whether it has ended.
    InspectService { slot: usize },
    /// Ends the running job, if it allows that. It has no reply.
    Cancel,
    /// Skips the grace period. It has no reply.
    Hurry,
    /// The engine is done, and has not died.
    Goodbye,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Done(Result<(), String>),
    /// Why a service did not start, if that is known at once.
    Started(Result<(), End>),
    Ran(Box<Outcome>),
    /// How the service ended, if it has.
    Service(Option<End>),
    /// It is empty at the end of the output.
    Piece(Result<Vec<u8>, String>),
}

/// The locks to hold, and the bundle to restore should the engine be killed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Guard {
    pub locks: Vec<StoredPath>,
    pub bundle: Option<StoredPath>,
    pub vault: Option<StoredPath>,
    /// Those of the run, which a restore must keep out of the bundle too.
    pub secrets: Secrets,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    /// More than one is a batch, timed from the first start to the last exit.
    pub commands: Vec<Command>,
    /// The stdin of each. Where there is none, it is empty.
    pub inputs: Vec<Option<StoredPath>>,
    pub timeout: Duration,
    /// For the first command. The output of a batch's others is drained.
    pub stdout: Output,
    /// It holds for output that is kept in a spool, and for `watched_files`.
    pub output_limit: OutputLimit,
    /// Files that the commands write by themselves, and that are read afterwards.
    pub watched_files: Vec<StoredPath>,
    pub leftovers: Leftovers,
    pub interruptible: bool,
    /// It is off the clock, so it may wait for an answer on the terminal.
    pub may_ask: bool,
    pub phase_prefix: Option<String>,
    /// The commands share one of the launcher's CPUs, which this number chooses. Only Linux can do that.
    pub one_cpu: Option<u32>,
    pub gauges: Vec<Gauge>,
    /// The slot of the server that some gauges are about.
    pub service: Option<usize>,
}

/// What becomes of the processes that a command leaves running.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Leftovers {
    Ended,
    /// They stay, and the run's ending names those that are still there.
    #[default]
    Named,
    /// They stay, as part of a state that is being put back.
    Wanted,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Output {
    Drain,
    Null,
    /// The command writes straight to this file.
    File(StoredPath),
    /// The same for a file of the operator's, which is emptied and never removed.
    NamedFile(StoredPath),
    /// Its stdout and its stderr are benchgate's own.
    Shown,
    /// A log that takes its stderr too, after what the log holds.
    Log(LogFile),
    /// The launcher holds it until the next job, in this folder, in a file without a name that no kill can leave behind.
    Held(StoredPath),
    /// The command writes to a pipe, which is copied to this file.
    Spool(StoredPath),
    /// The same work for output that nobody reads, so that it costs the same. At the limit it starts over.
    UnreadSpool(StoredPath),
    /// The end of it comes back in the outcome.
    #[default]
    Tail,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum End {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    Cancelled,
    /// It cannot be started as it is written, or its output passed a limit.
    Failed(String),
    /// benchgate could not do its own part, which says nothing about the command.
    LauncherFailed(String),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    pub user: Option<Duration>,
    pub system: Option<Duration>,
    pub peak_rss: Option<u64>,
    pub page_faults: Option<u64>,
    pub context_switches: Option<u64>,
    pub read_bytes: Option<u64>,
    pub written_bytes: Option<u64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// One for each command, or a single one for the whole job.
    pub ends: Vec<End>,
    pub wall: Duration,
    pub usage: Usage,
    pub stdout: String,
    /// Of the first command that did not exit with 0, else of the first.
    pub stderr: String,
    pub left_processes: bool,
    /// The bytes on stdout, where they passed through a pipe.
    pub piped_bytes: u64,
    /// The launcher's own peak memory, if the command's is no higher and so tells nothing.
    pub memory_floor: Option<u64>,
    /// The launcher itself was told to stop, as every process is at a shutdown.
    pub shutdown: bool,
    pub phases: Vec<(String, Duration)>,
    /// That of each command by itself, where they shared one CPU.
    pub parts: Vec<Outcome>,
    /// Those of the job's gauges that could be read.
    pub gauged: Vec<(Gauge, f64)>,
    /// The file of [`Output::Held`], which stays in the launcher.
    #[serde(skip)]
    pub held: Option<Arc<File>>,
}

impl Job {
    /// An untimed command that runs to its end. It may start daemons, and the end of its output is kept.
    pub fn step(command: &Command, timeout: Duration) -> Self {
        Self {
            commands: vec![command.clone()],
            timeout,
            may_ask: true,
            ..Self::default()
        }
    }
}

impl Usage {
    /// Times and counts add up over a batch, and memory is that of its largest process.
    pub fn add(&mut self, other: &Self) {
        let sum = |left: Option<Duration>, right| {
            left.into_iter()
                .chain(right)
                .reduce(Duration::saturating_add)
        };
        self.user = sum(self.user, other.user);
        self.system = sum(self.system, other.system);
        self.peak_rss = self.peak_rss.max(other.peak_rss);
        let total =
            |left: Option<u64>, right| left.into_iter().chain(right).reduce(u64::saturating_add);
        self.page_faults = total(self.page_faults, other.page_faults);
        self.context_switches = total(self.context_switches, other.context_switches);
        self.read_bytes = total(self.read_bytes, other.read_bytes);
        self.written_bytes = total(self.written_bytes, other.written_bytes);
    }
}

impl End {
    /// Sorts an error in starting a command into the command's own and the machine's.
    pub fn unstarted(command: &str, error: &io::Error) -> Self {
        let why = format!("could not start {command}: {error}");
        match error.kind() {
            io::ErrorKind::OutOfMemory | io::ErrorKind::WouldBlock => Self::LauncherFailed(why),
            // The program itself was found before the job was sent.
            io::ErrorKind::NotFound => Self::Failed(
                why + ". Check the folder, and a script's #! line: it must name a program, and not end in CRLF",
            ),
            _ => Self::Failed(why),
        }
    }

    /// An error from before the start. Only a command that no system would take is the suite's fault.
    pub fn unprepared(error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::InvalidInput => Self::Failed(format!("could not start: {error}")),
            _ => Self::LauncherFailed(format!("cannot prepare a command: {error}")),
        }
    }

    pub fn describe(&self, timeout: Duration) -> String {
        match self {
            Self::Exited(code) => format!("exit {code}"),
            Self::Signalled(signal) => format!("killed by signal {signal}"),
            Self::TimedOut => format!("did not finish in {}", humantime::format_duration(timeout)),
            Self::Cancelled => "cancelled".to_owned(),
            Self::Failed(why) | Self::LauncherFailed(why) => why.clone(),
        }
    }
}

impl Outcome {
    pub fn without_running(end: End) -> Self {
        Self {
            ends: vec![end],
            ..Self::default()
        }
    }

    /// The first end that is not a clean exit.
    pub fn failed_end(&self) -> Option<&End> {
        self.ends.iter().find(|end| **end != End::Exited(0))
    }

    pub fn was_cancelled(&self) -> bool {
        self.ends.contains(&End::Cancelled)
    }

    /// The last lines of stderr, as a bundle may keep them.
    pub fn last_words(&self, lines: usize) -> String {
        quote_tail(&self.stderr, lines)
    }

    /// The last line of stdout, as a bundle may keep it.
    pub fn last_line_of_stdout(&self) -> String {
        quote_tail(&self.stdout, 1)
    }

    /// An end, followed by the last thing that the command said.
    pub fn explain(&self, end: &End, timeout: Duration) -> String {
        match self.last_words(1) {
            said if said.is_empty() => end.describe(timeout),
            said => format!("{}: {said}", end.describe(timeout)),
        }
    }
}

/// The last lines of the kept end of a stream.
///
/// A full tail may begin in the middle of a secret, whose rest no scrubbing would recognize. A
/// secret is also looked for line by line, so it is enough to leave out the line that was cut.
fn quote_tail(tail: &str, lines: usize) -> String {
    let whole_lines = if tail.len() < TAIL_BYTES {
        tail
    } else {
        tail.split_once('\n').map_or("", |(_cut, rest)| rest)
    };
    without_identifiers(&last_lines(whole_lines, lines))
}

/// Writes a message in one call, so that a reader never waits for half of it.
pub fn send(pipe: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut frame = postcard::to_extend(message, vec![0; 4]).map_err(io::Error::other)?;
    let length = u32::try_from(frame.len() - 4).map_err(io::Error::other)?;
    frame[..4].copy_from_slice(&length.to_le_bytes());
    pipe.write_all(&frame)?;
    pipe.flush()
}

pub fn receive<T: DeserializeOwned>(pipe: &mut impl Read) -> io::Result<T> {
    let mut length = [0; 4];
    pipe.read_exact(&mut length)?;
    let mut body = vec![0; u32::from_le_bytes(length) as usize];
    pipe.read_exact(&mut body)?;
    postcard::from_bytes(&body).map_err(io::Error::other)
}
