//! How much output may be kept to be read, and the watch over files that a command fills by itself.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::model::StoredPath;

/// How much of the end of a stream is kept.
pub const TAIL_BYTES: usize = 64 << 10;
/// A fast writer adds some tens of megabytes in this time, and a look costs one system call for
/// each file.
const LOOKING_INTERVAL: Duration = Duration::from_millis(20);

/// The size past which a command's output ends that command.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum OutputLimit {
    /// For output that is scanned or compared piece by piece.
    #[default]
    Scanned,
    /// For the results of a harness, which are held in memory whole.
    Results,
    /// For the answer to a question of benchgate's own, which is held in memory whole too.
    Answer,
}

impl OutputLimit {
    pub fn bytes(self) -> u64 {
        match self {
            Self::Scanned => 2 << 30,
            Self::Results | Self::Answer => 256 << 20,
        }
    }

    /// What a user is told of output that has passed this limit.
    pub fn refusal(self) -> String {
        let words = match self {
            Self::Scanned => "its output passed the limit of 2 GiB for output that is read",
            Self::Results => {
                "its output passes the limit of 256 MiB for results. Run fewer at once"
            }
            Self::Answer => "its output passed the limit of 256 MiB",
        };
        words.to_owned()
    }
}

/// A watched file has grown past this limit.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.refusal())]
pub struct LimitPassed(OutputLimit);

/// A watch that looks from time to time at the files that a command writes, and that are to be
/// read.
pub struct FileWatch<'a> {
    files: &'a [StoredPath],
    limit: OutputLimit,
    next_look: Instant,
}

impl<'a> FileWatch<'a> {
    pub fn begin(files: &'a [StoredPath], limit: OutputLimit) -> Self {
        Self {
            files,
            limit,
            next_look: Instant::now() + LOOKING_INTERVAL,
        }
    }

    /// Fails if a file has passed the limit. Otherwise it gives how much of this wait may pass
    /// before the next call.
    pub fn shorten(&mut self, wait: Duration) -> Result<Duration, LimitPassed> {
        if self.files.is_empty() {
            return Ok(wait);
        }
        let now = Instant::now();
        if now >= self.next_look {
            self.next_look = now + LOOKING_INTERVAL;
            if self.files.iter().any(|file| self.is_too_large(file)) {
                return Err(LimitPassed(self.limit));
            }
        }
        Ok(wait.min(self.next_look - now))
    }

    fn is_too_large(&self, file: &StoredPath) -> bool {
        file.metadata()
            .is_ok_and(|found| found.len() > self.limit.bytes())
    }
}
