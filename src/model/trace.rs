//! What a command did with files, in the order in which the tracer saw it.

use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::os_text::StoredPath;

/// A process of one trace. Unlike a pid, a number is never given twice. Threads have none of their
/// own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ProcessNumber(pub u32);

/// When a file or its attributes last changed, in nanoseconds by the file system's clock. Unlike
/// the time of modification, no program can set it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ChangeTime(pub i64);

impl ChangeTime {
    /// From the two parts in which the system gives it.
    pub fn of(seconds: i64, nanoseconds: i64) -> Self {
        Self(
            seconds
                .saturating_mul(1_000_000_000)
                .saturating_add(nanoseconds),
        )
    }
}

impl From<SystemTime> for ChangeTime {
    fn from(time: SystemTime) -> Self {
        let since_epoch = time.duration_since(UNIX_EPOCH).unwrap_or_default();
        Self(since_epoch.as_nanos().try_into().unwrap_or(i64::MAX))
    }
}

/// One thing that one process did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TraceEvent {
    pub process: ProcessNumber,
    pub deed: Deed,
}

/// What a process can be seen to do. Every path is absolute, with the links on its way resolved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Deed {
    /// It started this process, which begins with its program and its open files.
    Started(ProcessNumber),
    /// It became another program. The files of that follow as [`FileUse::Executed`].
    Became {
        words: Vec<String>,
        /// The pipes that it holds at that moment.
        pipes: Vec<PipeEnd>,
    },
    /// It made a pipe or a pair of sockets, with this number.
    MadePipe(u64),
    Used {
        path: StoredPath,
        usage: FileUse,
    },
    /// It renamed a file or a folder.
    Moved {
        from: StoredPath,
        to: StoredPath,
    },
    /// It gave a file a second name.
    Linked {
        from: StoredPath,
        to: StoredPath,
    },
    /// It reached a server through a socket, and so may depend on what no trace shows.
    Connected(Peer),
    /// The server of the connection before this listens here.
    Reached(LocalAddress),
    /// It did what tracing disturbs, or what hides files from the tracer.
    Obstructed(TraceObstacle),
    Exited(i32),
    Signalled(i32),
    /// It was sent SIGPIPE, whether or not it has died of that.
    LostReader,
    /// It became `go`, under other `GOFLAGS` than the traced command was given.
    HasOwnGoFlags,
    /// The program that it has become has its stdout and its stderr here. A pipe has the kernel's name for it.
    Streams {
        output: StoredPath,
        errors: StoredPath,
    },
    /// One of its threads has ended, and had moved this much.
    Transferred(Transfer),
}

/// What went through calls that read and write, whether of files, pipes or sockets. A mapped file is not among that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Transfer {
    pub read_bytes: u64,
    pub written_bytes: u64,
    pub writes: u64,
}

/// Where a server is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Peer {
    /// It is on this machine, and may use its files.
    Local,
    /// It is one of the system's own, which look up names or take messages for a log.
    System,
    Remote,
}

/// An address of this machine that is the same for every side.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LocalAddress {
    Port(u16),
    /// The whole path of a Unix socket, or `@` and its abstract name.
    Name(String),
}

/// A pipe that a process holds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PipeEnd {
    pub pipe: u64,
    pub can_read: bool,
    pub can_write: bool,
}

/// How a process used a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FileUse {
    /// It ran the file: a program, a script with `#!`, the loader or interpreter of one, or a library.
    Executed(ChangeTime),
    /// It opened the file so that it could read or map what was in it. A file that is opened to be
    /// changed in place is both read and written.
    Read(ChangeTime),
    /// It made the file, link or folder, or opened the file so that it could change it.
    Wrote,
    /// The write that follows kept what the file held, as when it is appended to.
    Kept,
    /// It read the names in the folder.
    Listed,
    /// It asked only for the attributes of what is there, or for the target of a link.
    Looked,
    /// It asked for something that is not there.
    Missed,
    Removed,
}

/// Why a command cannot be traced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TraceObstacle {
    /// It traces a process itself, as a debugger or a sanitizer does.
    Debugger,
    /// It runs a program with other privileges, which a traced process does not get.
    Setuid,
    /// It makes calls that the tracer cannot read: those of another processor, or of a process
    /// that forbids it.
    HiddenCalls,
    /// The kernel does not let benchgate trace it.
    Refused,
    /// It does more with files than a trace may hold.
    TooLong,
    /// It failed under the tracer for a reason that is not known, and ran well without.
    FailsTraced,
    /// There is no tracer for this system.
    OtherSystem,
    #[serde(other)]
    Unknown,
}
