//! The tracer's log, which holds each event that is news, up to a limit.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::links::LinkWatcher;
use crate::model::{Deed, FileUse, ProcessNumber, StoredPath, TraceEvent, TraceObstacle};
use crate::runners::protocol;

/// About two million events.
const MOST_BYTES: usize = 256 << 20;

/// The events of one trace, on their way to its file.
pub struct Journal {
    file: File,
    unwritten: Vec<u8>,
    written_bytes: usize,
    /// What each living process has already been logged as reading or asking about.
    known: HashMap<ProcessNumber, HashSet<(PathBuf, FileUse)>>,
    /// The paths, as they were written, that each process has asked about since any file was changed.
    questions: HashMap<ProcessNumber, HashSet<OsString>>,
    obstacles: Vec<TraceObstacle>,
    /// It hears of every event, even once the log is full.
    pub links: Option<LinkWatcher>,
}

/// Whether a path is the kernel's, and so holds nothing that a command could have put there.
fn is_virtual(path: &Path) -> bool {
    let is_device = path.starts_with("/dev") && !path.starts_with("/dev/shm");
    is_device || path.starts_with("/proc") || path.starts_with("/sys") || path.is_relative()
}

fn may_change_where_paths_lead(deed: &Deed) -> bool {
    match deed {
        Deed::Used { usage, .. } => matches!(usage, FileUse::Wrote | FileUse::Removed),
        Deed::Moved { .. } | Deed::Linked { .. } => true,
        _ => false,
    }
}

impl Journal {
    pub fn new(file: File, links: Option<LinkWatcher>) -> Self {
        Self {
            links,
            file,
            unwritten: Vec::new(),
            written_bytes: 0,
            known: HashMap::new(),
            questions: HashMap::new(),
            obstacles: Vec::new(),
        }
    }

    pub fn note(&mut self, process: ProcessNumber, deed: Deed) {
        if let Some(links) = &mut self.links {
            links.note(process, &deed);
        }
        if self.obstacles.contains(&TraceObstacle::TooLong) {
            return;
        }
        if let Deed::Became { .. } | Deed::Exited(_) | Deed::Signalled(_) = deed {
            self.known.remove(&process);
            self.questions.remove(&process);
        }
        if may_change_where_paths_lead(&deed) {
            self.questions.clear();
        }
        // Writing to memory cannot fail.
        let _ = protocol::send(&mut self.unwritten, &TraceEvent { process, deed });
    }

    pub fn note_use(&mut self, process: ProcessNumber, path: &Path, usage: FileUse) {
        if is_virtual(path) {
            return;
        }
        let changes_file = matches!(usage, FileUse::Wrote | FileUse::Kept | FileUse::Removed);
        if !changes_file {
            let known = self.known.entry(process).or_default();
            if !known.insert((path.to_owned(), usage)) {
                return;
            }
        }
        let path = StoredPath::of(path);
        self.note(process, Deed::Used { path, usage });
    }

    /// Whether it can be news that the process asks about a link at this path. To resolve a header's
    /// path, GCC asks about every folder above it anew.
    pub fn is_new_question(&mut self, process: ProcessNumber, path: &Path) -> bool {
        let asked = self.questions.entry(process).or_default();
        if asked.contains(path.as_os_str()) {
            return false;
        }
        // A path through a descriptor leads elsewhere once that is opened anew.
        if !is_virtual(path) {
            asked.insert(path.into());
        }
        true
    }

    /// Logs the first obstacle of each kind.
    pub fn note_obstacle(&mut self, process: ProcessNumber, obstacle: TraceObstacle) {
        if !self.obstacles.contains(&obstacle) {
            self.note(process, Deed::Obstructed(obstacle));
            self.obstacles.push(obstacle);
        }
    }

    /// Puts what has been noted into the file, so that the tracer may be killed at any time.
    pub fn flush(&mut self) {
        if self.unwritten.is_empty() {
            return;
        }
        self.written_bytes += self.unwritten.len();
        if self.written_bytes > MOST_BYTES {
            self.note_obstacle(ProcessNumber(0), TraceObstacle::TooLong);
        }

        if self.file.write_all(&self.unwritten).is_err() {
            // A trace with a gap would pass for a whole one. An empty one proves nothing.
            let _ = self.file.set_len(0);
            self.obstacles.push(TraceObstacle::TooLong);
        }
        self.unwritten.clear();
    }
}
