//! The jobs and outcomes that pass between the engine and the launcher. Both are the same binary, so
//! they need no version.

use std::fs::File;
use std::io::{self, Read, Write};
use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use nonmax::{NonMaxU32, NonMaxU64};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::limits::{OutputLimit, TAIL_BYTES};
use super::log::LogFile;
use crate::model::{
    CellId, Command, Extra, Gauge, MOST_WORKERS, SEARCHED_LINES, Sample, Secrets, StoredPath,
    cause_in, last_lines, without_identifiers,
};

/// The slots of running commands. Each has one in a file, from which a late restore learns what to
/// end.
pub const COMMAND_SLOTS: Range<usize> = 0..MOST_WORKERS as usize;
/// The slots of running services, which follow those of the commands.
pub const SERVICE_SLOTS: Range<usize> = COMMAND_SLOTS.end..2 * COMMAND_SLOTS.end;

/// Each message begins with its length, in this many bytes.
const LENGTH_BYTES: usize = size_of::<u32>();

/// The locks to hold, and the bundle to restore should the engine be killed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Guard {
    pub locks: Vec<StoredPath>,
    pub bundle: Option<StoredPath>,
    pub vault: Option<StoredPath>,
    /// The run's secrets, which a restore must keep out of the bundle too.
    pub secrets: Secrets,
}

/// Commands that start together, with all that the launcher must know to run and measure them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    /// The commands. More than one is a batch, timed from the first start to the last exit.
    pub commands: Vec<Command>,
    /// The stdin of each command. A command without one gets an empty stdin.
    pub inputs: Vec<Option<StoredPath>>,
    pub timeout: Duration,
    /// Where the first command's stdout goes. The output of a batch's others is drained.
    pub stdout: Output,
    /// The limit for output that is kept in a spool, and for `watched_files`.
    pub output_limit: OutputLimit,
    /// Files that the commands write by themselves, and that are read afterwards.
    pub watched_files: Vec<StoredPath>,
    pub leftovers: Leftovers,
    /// An interruption ends the job.
    pub interruptible: bool,
    /// The job is off the clock, so it may wait for an answer on the terminal.
    pub may_ask: bool,
    /// A line of stderr that starts with this announces a phase.
    pub phase_prefix: Option<String>,
    /// The commands share one of the launcher's CPUs, which this number chooses. Only Linux can do
    /// that.
    pub one_cpu: Option<u32>,
    pub gauges: Vec<Gauge>,
    /// The slot of the server that some gauges are about.
    pub service: Option<usize>,
    /// A cgroup of the user's, under which the commands get one of their own.
    pub cgroup: Option<StoredPath>,
}

/// What becomes of the processes that a command leaves running.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Leftovers {
    /// The processes are ended with the command.
    Ended,
    /// The processes stay, and the run's ending names those that are still there.
    #[default]
    Named,
    /// The processes stay, as part of a state that is being put back.
    Wanted,
}

/// What becomes of a command's stdout.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Output {
    /// The command writes to a pipe, whose bytes are counted and thrown away.
    Drain,
    /// The command writes to the null device.
    Null,
    /// The command writes straight to this file.
    File(StoredPath),
    /// The command writes straight to a file of the operator's, which is emptied and never removed.
    NamedFile(StoredPath),
    /// The command's stdout and stderr are benchgate's own.
    Shown,
    /// The command's stdout and stderr are added to this log.
    Log(LogFile),
    /// The launcher holds the output until the next job, in this folder, in a file without a name
    /// that no kill can leave behind.
    Held(StoredPath),
    /// The command writes to a pipe, which is copied to this file.
    Spool(StoredPath),
    /// A spool for output that nobody reads, so that the run costs the same. At the limit it starts
    /// over.
    UnreadSpool(StoredPath),
    /// The end of the output comes back in the outcome.
    #[default]
    Tail,
}

/// How a command ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum End {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    Cancelled,
    /// The command cannot be started as it is written, or its output passed a limit.
    Failed(String),
    /// benchgate could not do its own part, which says nothing about the command.
    LauncherFailed(String),
}

/// The resources that a command used, as far as this system tells them.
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

/// All that the launcher saw of a job.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// One end for each command, or a single one for the whole job.
    pub ends: Vec<End>,
    pub wall: Duration,
    pub usage: Usage,
    /// The end of the first command's stdout, with [`Output::Tail`].
    pub stdout: String,
    /// The end of the stderr of the first command that did not exit with 0, else of the first.
    pub stderr: String,
    /// The commands left processes running, which the launcher ended.
    pub left_processes: bool,
    /// The bytes on stdout, where they passed through a pipe.
    pub piped_bytes: u64,
    /// The launcher's own peak memory, if the command's is no higher and so tells nothing.
    pub memory_floor: Option<u64>,
    /// The launcher itself was told to stop, as every process is at a shutdown.
    pub shutdown: bool,
    /// Each phase that the first command announced, with the time from the start until then.
    pub phases: Vec<(String, Duration)>,
    /// The outcome of each command by itself, where they shared one CPU.
    pub parts: Vec<Outcome>,
    /// The values of the job's gauges that could be read.
    pub gauged: Vec<(Gauge, f64)>,
    /// The file of [`Output::Held`], which stays in the launcher.
    #[serde(skip)]
    pub held: Option<Arc<File>>,
}

impl Job {
    /// An untimed command that runs to its end. It may start daemons, and the end of its output is
    /// kept.
    pub fn step(command: &Command, timeout: Duration) -> Self {
        Self {
            commands: vec![command.clone()],
            timeout,
            may_ask: true,
            ..Self::default()
        }
    }
}

/// The sum of two figures, or the one that is known.
fn sum_of_known<T>(left: Option<T>, right: Option<T>, add: fn(T, T) -> T) -> Option<T> {
    match (left, right) {
        (Some(left), Some(right)) => Some(add(left, right)),
        (known, None) | (None, known) => known,
    }
}

impl Usage {
    /// Adds another command of a batch. Times and counts add up, and memory is that of the largest
    /// process.
    pub fn add(&mut self, other: &Self) {
        let total_time = |left, right| sum_of_known(left, right, Duration::saturating_add);
        let total = |left, right| sum_of_known(left, right, u64::saturating_add);
        self.user = total_time(self.user, other.user);
        self.system = total_time(self.system, other.system);
        self.peak_rss = self.peak_rss.max(other.peak_rss);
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

    /// Sorts an error from before the start. Only a command that no system would take is the
    /// suite's fault.
    pub fn unprepared(error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::InvalidInput => Self::Failed(format!("could not start: {error}")),
            _ => Self::LauncherFailed(format!("cannot prepare a command: {error}")),
        }
    }

    /// The end in words. `timeout` is the one that the job had.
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
    /// The outcome of a job that ended before it was started.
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

    /// All of a sample that the launcher sees.
    pub fn sample(&self, cell: CellId, round: u32, output_bytes: Option<u64>) -> Sample {
        let usage = &self.usage;
        let nanoseconds = |time: Option<Duration>| NonMaxU64::new(time?.as_nanos() as u64);
        let count = |count: Option<u64>| NonMaxU32::new(count?.try_into().ok()?);
        let gauged = self.gauged.iter();
        let extra = (!self.gauged.is_empty()).then(|| Extra {
            metrics: gauged
                .map(|(gauge, value)| (gauge.name().to_owned(), *value))
                .collect(),
            ..Extra::default()
        });

        Sample {
            cell,
            round,
            wall: self.wall.as_nanos() as u64,
            user: nanoseconds(usage.user),
            system: nanoseconds(usage.system),
            peak_rss: usage.peak_rss.and_then(NonZeroU64::new),
            extra: extra.map(Box::new),
            page_faults: count(usage.page_faults),
            context_switches: count(usage.context_switches),
            read_bytes: usage.read_bytes.and_then(NonMaxU64::new),
            written_bytes: usage.written_bytes.and_then(NonMaxU64::new),
            output_bytes: output_bytes.and_then(NonMaxU64::new),
        }
    }

    pub fn was_cancelled(&self) -> bool {
        self.ends.contains(&End::Cancelled)
    }

    /// The last lines of stderr, as a bundle may keep them.
    pub fn last_words(&self, lines: usize) -> String {
        quote_tail(&self.stderr, lines)
    }

    /// The line of stderr that says why the command has failed, as a bundle may keep it.
    pub fn cause(&self) -> String {
        cause_in(&self.last_words(SEARCHED_LINES))
    }

    /// The last line of stdout, as a bundle may keep it.
    pub fn last_line_of_stdout(&self) -> String {
        quote_tail(&self.stdout, 1)
    }

    /// An end, followed by the cause that the command gave.
    pub fn explain(&self, end: &End, timeout: Duration) -> String {
        let described = end.describe(timeout);
        let said = self.cause();
        if said.is_empty() {
            return described;
        }
        format!("{described}: {said}")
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
    let room_for_length = vec![0; LENGTH_BYTES];
    let mut frame = postcard::to_extend(message, room_for_length).map_err(io::Error::other)?;
    let length = u32::try_from(frame.len() - LENGTH_BYTES).map_err(io::Error::other)?;
    frame[..LENGTH_BYTES].copy_from_slice(&length.to_le_bytes());
    pipe.write_all(&frame)?;
    pipe.flush()
}

/// Reads one message that [`send`] wrote.
pub fn receive<T: DeserializeOwned>(pipe: &mut impl Read) -> io::Result<T> {
    let mut length = [0; LENGTH_BYTES];
    pipe.read_exact(&mut length)?;
    let mut body = vec![0; u32::from_le_bytes(length) as usize];
    pipe.read_exact(&mut body)?;
    postcard::from_bytes(&body).map_err(io::Error::other)
}
