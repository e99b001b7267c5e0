//! The signs that a command did its work, apart from how long that took: how it ended, and how much it wrote.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::trace::TraceObstacle;
use super::unrecognized::Unrecognized;
use super::work::Work;

/// How the runs of one cell have gone. Two sides that differ in this did not do the same work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conduct {
    /// Each exit code, with the share of the runs that had it.
    pub exit_codes: Vec<(i32, f64)>,
    /// Any exit code was accepted. Otherwise each one was listed by its number.
    pub accepts_any_code: bool,
    /// The bytes of its smallest output, if any was seen.
    pub least_output: Option<u64>,
    /// The rows of its output, where the suite counts them.
    pub rows: Option<u64>,
    /// How many named results it has printed.
    pub results: usize,
    /// The processes of its traced run, if it had one.
    pub processes: Arc<Vec<ProcessEnd>>,
    pub work: Arc<Work>,
    /// The wall time of its quickest round, in seconds.
    pub least_wall: Option<f64>,
    /// How many runs the shares of its exit codes are of. An older baseline says 0.
    pub runs: usize,
}

/// How a cell's run under the tracer has gone. A second one adds only its processes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TracedRun {
    /// There is none if it failed under the tracer.
    pub exit_code: Option<i32>,
    pub output_bytes: Option<u64>,
    /// Those that a shell ran, and any other that crashed. No two are alike.
    pub processes: Arc<Vec<ProcessEnd>>,
    /// Why not all of its processes could be seen.
    pub obstacle: Option<TraceObstacle>,
    pub work: Arc<Work>,
}

/// How one process within a command has ended.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProcessEnd {
    /// The name of its program without the folder, and for an interpreter that of its script too.
    pub program: String,
    /// Tells one call of the program from another. It is too short to give a secret away.
    pub arguments: u16,
    pub role: ProcessRole,
    pub fate: Fate,
    /// Its end is that of a whole stage of the command's own pipe, and not of the last, so nothing can have checked it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ends_stage: bool,
}

/// What a process is to the command that it belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProcessRole {
    /// A stage of a pipe in the command itself.
    PipedInCommand,
    /// Another program that the command's own shell ran.
    InCommand,
    /// A stage of a pipe in a script that the command ran.
    PipedInScript,
    /// Another program that such a script ran.
    InScript,
    /// A program that is no shell started it, and may end it when it likes.
    #[serde(other)]
    Helper,
}

/// The way in which a process has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Exited(i32),
    Signalled(Signal),
    /// Its end says nothing new: the suite lists its code, the command passed that on, or it outlived the command.
    Excused,
    /// A shell did not find its program, or could not execute that. The program's name may be unknown, and then empty.
    NotStarted,
    #[serde(untagged)]
    Unknown(Unrecognized),
}

/// A signal, by its number on Linux, which alone has a tracer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Signal(pub i32);

/// What was in a file that a command names or uses, when its group had its first round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedFile {
    pub part: FilePart,
    pub mark: FileMark,
}

/// What a named file is to its group. One that has several parts counts as the first of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FilePart {
    /// A program or a script, and so no output of the run.
    Code,
    /// Data that a timed command names or uses.
    Input,
    /// Data that only a hook or a build names.
    #[serde(other)]
    OfStep,
}

/// What tells one version of a file from another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileMark {
    Sha256(String),
    /// For a file that would take too long to read: its length, and the milliseconds of its modification.
    Attributes {
        length: u64,
        modified: u64,
    },
    /// For a folder: the hash of the names in it.
    Names(String),
    /// It had changed since the rounds when it was first seen, so no version passes for theirs.
    Lost,
    #[serde(untagged)]
    Unknown(Unrecognized),
}

impl Conduct {
    /// The share of the runs that had this exit code.
    pub fn share_of(&self, code: i32) -> f64 {
        let found = self.exit_codes.iter().find(|(own, _)| *own == code);
        found.map_or(0.0, |(_, share)| *share)
    }
}

impl ProcessRole {
    pub fn is_piped(self) -> bool {
        matches!(self, Self::PipedInCommand | Self::PipedInScript)
    }
}

impl Fate {
    pub fn is_failure(self) -> bool {
        match self {
            Self::Exited(code) => code != 0,
            Self::Signalled(_) | Self::NotStarted => true,
            Self::Excused | Self::Unknown(_) => false,
        }
    }

    pub fn is_crash(self) -> bool {
        matches!(self, Self::Signalled(signal) if signal.is_crash())
    }
}

impl Signal {
    pub const BROKEN_PIPE: Self = Self(13);

    /// The signals that a process brings on itself.
    const OF_CRASHES: [(i32, &str); 9] = [
        (4, "SIGILL"),
        (5, "SIGTRAP"),
        (6, "SIGABRT"),
        (7, "SIGBUS"),
        (8, "SIGFPE"),
        (11, "SIGSEGV"),
        (24, "SIGXCPU"),
        (25, "SIGXFSZ"),
        (31, "SIGSYS"),
    ];
    const OF_OTHERS: [(i32, &str); 5] = [
        (1, "SIGHUP"),
        (2, "SIGINT"),
        (3, "SIGQUIT"),
        (9, "SIGKILL"),
        (15, "SIGTERM"),
    ];

    pub fn is_crash(self) -> bool {
        Self::OF_CRASHES.iter().any(|(number, _)| *number == self.0)
    }

    /// The exit code by which a shell tells of a program that died of it.
    pub fn as_exit_code(self) -> i32 {
        128 + self.0
    }
}

impl std::fmt::Display for Signal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let mut known = Self::OF_CRASHES.iter().chain(&Self::OF_OTHERS);
        match known.find(|(number, _)| *number == self.0) {
            Some((_, name)) => formatter.write_str(name),
            None => write!(formatter, "signal {}", self.0),
        }
    }
}
