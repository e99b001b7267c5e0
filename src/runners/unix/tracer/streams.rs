//! Where a thread's output goes, and how much it has read and written. The kernel counts that, so no write needs a stop.

use std::fs;

use super::ptrace::Thread;
use crate::model::{Deed, StoredPath, Transfer};

impl Thread {
    /// A stream that is closed has an empty path.
    pub fn streams(self) -> Deed {
        let place_of = |descriptor| StoredPath::of(self.open_file(descriptor).unwrap_or_default());
        Deed::Streams {
            output: place_of(libc::STDOUT_FILENO),
            errors: place_of(libc::STDERR_FILENO),
        }
    }

    /// Its own counts. Those of its process would include the children that it has waited for.
    pub fn transfer(self) -> Option<Transfer> {
        let counts = fs::read_to_string(self.entry(&format!("task/{}/io", self.0))).ok()?;
        let count_of = |key: &str| {
            let value = counts.lines().find_map(|line| line.strip_prefix(key))?;
            value.trim().parse().ok()
        };
        Some(Transfer {
            read_bytes: count_of("rchar:")?,
            written_bytes: count_of("wchar:")?,
            writes: count_of("syscw:")?,
        })
    }
}
