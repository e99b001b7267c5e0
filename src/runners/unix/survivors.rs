//! What a run has started, seen from another process: to end it, or to name it.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::processes::{self, Identity, Process};
use super::slots;
use super::termination::Termination;
use crate::model::LeftProcess;
use crate::runners::protocol::COMMAND_SLOTS;

/// How long left processes are waited for, as a cleanup often only asks its daemon to stop.
const SETTLING: Duration = Duration::from_millis(500);

/// What started a process.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    /// A command that was running when its launcher was killed.
    Command,
    Service(usize),
    /// A step that may leave processes.
    Step,
    /// The return of a saved state.
    Restore,
}

/// One line of the record: a process, and what started it.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    origin: Origin,
    boot: String,
    identity: Identity,
    /// The process stands for its children, and is itself benchgate's.
    is_keeper: bool,
}

impl Entry {
    pub fn process(origin: Origin, process: &Process) -> Self {
        Self {
            origin,
            boot: processes::boot(),
            identity: process.identity,
            is_keeper: false,
        }
    }

    pub fn keeper(origin: Origin, keeper: &Process) -> Self {
        Self {
            is_keeper: true,
            ..Self::process(origin, keeper)
        }
    }
}

fn entries_file(record: &Path) -> PathBuf {
    record.with_extension("jsonl")
}

/// Adds an entry to the record. That takes one write, as the launcher and its keepers all add to
/// the file.
pub fn note(record: &Path, entry: &Entry) -> io::Result<()> {
    let line = serde_json::to_string(entry)? + "\n";
    File::options()
        .create(true)
        .append(true)
        .open(entries_file(record))?
        .write_all(line.as_bytes())
}

/// The recorded processes of some origins.
#[derive(Default)]
struct Recorded {
    keepers: HashSet<Identity>,
    others: HashSet<Identity>,
}

impl Recorded {
    fn read(record: &Path, is_wanted: impl Fn(Origin) -> bool) -> Self {
        // There is no file before the first command, and a kill may tear the last line.
        let text = std::fs::read_to_string(entries_file(record)).unwrap_or_default();
        let boot = processes::boot();
        let entries = text
            .lines()
            .filter_map(|line| serde_json::from_str::<Entry>(line).ok());
        let mut recorded = Self::default();
        for entry in entries {
            if entry.boot != boot || !is_wanted(entry.origin) {
                continue;
            }
            if entry.is_keeper {
                recorded.keepers.insert(entry.identity);
            } else {
                recorded.others.insert(entry.identity);
            }
        }
        recorded
    }

    fn is_empty(&self) -> bool {
        self.keepers.is_empty() && self.others.is_empty()
    }

    /// The recorded processes that have not ended, with their descendants. A keeper's child counts
    /// until the keeper has collected it.
    fn remaining(&self, all: &[Process]) -> Vec<Process> {
        let keepers: Vec<&Process> = all
            .iter()
            .filter(|process| self.keepers.contains(&process.identity))
            .collect();
        processes::with_descendants(all, |process| {
            let is_kept = keepers.iter().any(|keeper| process.is_kept_by(keeper));
            is_kept || (!process.is_dead && self.others.contains(&process.identity))
        })
    }
}

/// Ends the commands and services of these slots, with all that descends from them.
pub fn end_recorded(record: &Path, slots: Range<usize>) -> io::Result<()> {
    let groups = slots::read(record, slots.clone())?;
    let mut recorded = Recorded::read(record, |origin| match origin {
        Origin::Command => slots.contains(&COMMAND_SLOTS.start),
        Origin::Service(slot) => slots.contains(&slot),
        Origin::Step | Origin::Restore => false,
    });
    let mut termination = Termination::begin();
    loop {
        let all = processes::list();
        for group in &groups {
            for member in group.members(&all)? {
                recorded.others.insert(member.identity);
            }
        }
        let left = recorded.remaining(&all);
        let Some(first) = left.first() else {
            return Ok(());
        };
        if termination.is_hopeless() {
            let message = format!(
                "process {} ({}) cannot be ended",
                first.identity.pid, first.name
            );
            return Err(io::Error::other(message));
        }
        termination.signal(&left);
        // Without a keeper, a child cannot be found once its parent has ended.
        for process in &left {
            recorded.others.insert(process.identity);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The processes that steps have left, and that are still running.
pub fn left_running(record: &Path) -> Vec<LeftProcess> {
    let recorded = Recorded::read(record, |origin| origin == Origin::Step);
    if recorded.is_empty() {
        return Vec::new();
    }
    let start = Instant::now();
    loop {
        let mut left = recorded.remaining(&processes::list());
        left.retain(|process| !process.is_dead);
        if left.is_empty() || start.elapsed() > SETTLING {
            return left.into_iter().map(as_reported).collect();
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn as_reported(process: Process) -> LeftProcess {
    LeftProcess {
        pid: process.identity.pid as u32,
        name: process.name,
    }
}
