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

/// A cleanup often only asks its daemon to stop.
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

#[derive(Serialize, Deserialize)]
pub struct Entry {
    origin: Origin,
    boot: String,
    identity: Identity,
    /// It stands for its children, and is itself benchgate's.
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

/// One write, as the launcher and its keepers all add to the file.
pub fn note(record: &Path, entry: &Entry) -> io::Result<()> {
    let line = serde_json::to_string(entry)? + "\n";
    File::options()
        .create(true)
        .append(true)
        .open(entries_file(record))?
        .write_all(line.as_bytes())
}

/// The recorded processes of some origins.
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
        let wanted =
            Vec::from_iter(entries.filter(|entry| entry.boot == boot && is_wanted(entry.origin)));
        let those = |is_keeper| {
            wanted
                .iter()
                .filter(move |entry| entry.is_keeper == is_keeper)
                .map(|entry| entry.identity)
        };
        Self {
            keepers: those(true).collect(),
            others: those(false).collect(),
        }
    }

    /// Those that have not ended, with their descendants. A keeper's child counts until the keeper has collected it.
    fn remaining(&self, all: &[Process]) -> Vec<Process> {
        let keepers = Vec::from_iter(
            all.iter()
                .filter(|process| self.keepers.contains(&process.identity)),
        );
        processes::with_descendants(all, |process| {
            keepers.iter().any(|keeper| process.is_kept_by(keeper))
                || (!process.is_dead && self.others.contains(&process.identity))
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
            recorded
                .others
                .extend(group.members(&all)?.iter().map(|member| member.identity));
        }
        let left = recorded.remaining(&all);
        match left.first() {
            None => return Ok(()),
            Some(Process { identity, name, .. }) if termination.is_hopeless() => {
                return Err(io::Error::other(format!(
                    "process {} ({name}) cannot be ended",
                    identity.pid
                )));
            }
            Some(_) => termination.signal(&left),
        }
        // Without a keeper, a child is no longer to be found once its parent has ended.
        recorded
            .others
            .extend(left.iter().map(|process| process.identity));
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The processes that steps have left, and that are still running.
pub fn left_running(record: &Path) -> Vec<LeftProcess> {
    let recorded = Recorded::read(record, |origin| origin == Origin::Step);
    let start = Instant::now();
    while !(recorded.keepers.is_empty() && recorded.others.is_empty()) {
        let left = Vec::from_iter(
            recorded
                .remaining(&processes::list())
                .into_iter()
                .filter(|left| !left.is_dead),
        );
        if left.is_empty() || start.elapsed() > SETTLING {
            let named = |left: Process| LeftProcess {
                pid: left.identity.pid as u32,
                name: left.name,
            };
            return left.into_iter().map(named).collect();
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Vec::new()
}
