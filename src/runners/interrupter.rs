//! Lets another thread stop the launcher's job, and any long reading in the engine.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::process::ChildStdin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::protocol;
use super::requests::Request;

/// The pipe to the launcher, which shares a lock with the mark of an interruption.
#[derive(Default)]
pub(super) struct RequestPipe {
    pub requests: Option<ChildStdin>,
    pub interrupted: bool,
}

impl RequestPipe {
    pub fn send(&mut self, request: &Request) -> io::Result<()> {
        let Some(requests) = &mut self.requests else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        protocol::send(requests, request)
    }
}

/// How soon the processes of an interrupted job are killed.
#[derive(Clone, Copy)]
pub enum Urgency {
    /// They are asked to stop, and get a grace period.
    Graceful,
    /// The grace period is skipped.
    Immediate,
}

/// A handle with which another thread stops what the launcher is running.
#[derive(Clone, Default)]
pub struct Interrupter(Arc<Mutex<RequestPipe>>);

impl Interrupter {
    pub(super) fn pipe(&self) -> MutexGuard<'_, RequestPipe> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Cancels the running job, and every later one that allows it, until [`Self::clear`].
    pub fn interrupt(&self, urgency: Urgency) {
        let request = match urgency {
            Urgency::Graceful => Request::Cancel,
            Urgency::Immediate => Request::Hurry,
        };
        let mut pipe = self.pipe();
        pipe.interrupted = true;
        // A dead launcher is found by the thread that waits for its reply.
        let _ = pipe.send(&request);
    }

    /// Fails after an interruption. Long reading in the engine calls this, to stop when a job
    /// would.
    pub fn check(&self) -> io::Result<()> {
        if self.pipe().interrupted {
            return Err(io::Error::other("it was interrupted"));
        }
        Ok(())
    }

    /// Opens a file whose reading an interruption stops.
    pub fn open(&self, path: &Path) -> io::Result<InterruptibleFile> {
        Ok(InterruptibleFile {
            file: File::open(path)?,
            interrupter: self.clone(),
        })
    }

    /// Lets jobs run again after an interruption.
    pub fn clear(&self) {
        self.pipe().interrupted = false;
    }
}

/// A file whose reads fail after an interruption.
pub struct InterruptibleFile {
    file: File,
    interrupter: Interrupter,
}

impl Read for InterruptibleFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.interrupter.check()?;
        self.file.read(buffer)
    }
}
