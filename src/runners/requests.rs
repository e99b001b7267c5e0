//! What the engine can ask of the launcher, and the answers.

use std::io;

use serde::{Deserialize, Serialize};

use super::log::LogFile;
use super::protocol::{End, Guard, Job, Outcome};
use super::series::Series;
use crate::model::{Command, StoredPath};

/// A message from the engine to the launcher.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Sets the guard, in place of any earlier one.
    Guard(Guard),
    /// Has each later process noted in this file before it starts.
    RecordIn(StoredPath),
    /// Runs a job. `thread` is the engine's thread that waits for the reply, which only Linux has a
    /// use for.
    Run { job: Job, thread: Option<i32> },
    /// Plays several rounds, and adds their runs to the journal.
    Play(Box<Series>),
    /// Starts a command that stays up, and writes to its log.
    StartService {
        slot: usize,
        command: Command,
        log: LogFile,
    },
    /// Asks for the next piece of the output that is held from the last job.
    ReadHeld,
    /// Asks whether the service in this slot has ended.
    InspectService { slot: usize },
    /// Asks for the ids of the processes that the service in this slot has.
    ListService { slot: usize },
    /// Asks for the id of the process that serves, which changes whenever it leaves a keeper behind.
    Identify,
    /// Ends the running job, if the job allows that. There is no reply.
    Cancel,
    /// Cancels, and skips the grace period. There is no reply.
    Hurry,
    /// The engine is done, and has not died.
    Goodbye,
}

/// The launcher's answer to a [`Request`].
#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Done(Result<(), RequestError>),
    /// Why a service did not start, if that is known at once.
    Started(Result<(), End>),
    Ran(Box<Outcome>),
    /// The last run of a series, if it is not in the journal.
    Played(Option<Box<Outcome>>),
    /// How the service ended, if it has.
    Service(Option<End>),
    Processes(Vec<i32>),
    /// The next piece of the held output, which is empty at the end.
    Piece(Result<Vec<u8>, RequestError>),
}

/// Why the launcher could not carry out a request. Only the words of an I/O error can cross the
/// pipe.
#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{0}")]
pub struct RequestError(String);

impl From<io::Error> for RequestError {
    fn from(error: io::Error) -> Self {
        Self(error.to_string())
    }
}
