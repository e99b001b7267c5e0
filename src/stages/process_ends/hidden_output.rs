//! How much output has gone into the pipes of a command's shells, and to the null device.
//!
//! The kernel counts all that a process writes as one sum, so each figure here is a bound.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::Hash;
use std::path::Path;

use super::{COMMAND, Process, Processes, mark_of};
use crate::languages::Knowledge;
use crate::model::{
    Deed, DiscardedOutput, Fate, FileUse, Peer, PipedOutput, ProcessNumber, Signal,
};

const NULL_DEVICE: &str = "/dev/null";

/// One thread wakes another with a write of this size.
const WAKING_BYTES: u64 = 8;

/// The journal gets so many pipes, and so many discards.
const MOST_KEPT: usize = 50;

/// What one process has read and written, and where that may have gone.
#[derive(Default)]
pub struct Traffic {
    read_bytes: u64,
    written_bytes: u64,
    writes: u64,
    ended_threads: u32,
    /// The size of the compiled forms of its source that it has stored, as only a first run does.
    compiled_bytes: u64,
    discards_output: bool,
    discards_errors: bool,
    /// It has written to a file or to a server.
    writes_elsewhere: bool,
    has_made_pipe: bool,
    has_child: bool,
}

/// The traffic of a process and of all that descend from it.
#[derive(Clone, Copy, Default)]
struct Family {
    read_bytes: u64,
    written_bytes: u64,
    /// What surely went to the null device, or else to stderr.
    discarded_bytes: u64,
    writes_elsewhere: bool,
    /// One of them has lost its reader or its counts, so the sums say nothing of its work.
    is_cut_short: bool,
}

/// The programs that a shell has put at the two ends of a pipe.
#[derive(Default)]
struct Ends {
    writers: Vec<ProcessNumber>,
    readers: Vec<ProcessNumber>,
}

impl Traffic {
    pub fn of_child(&self) -> Self {
        Self {
            discards_output: self.discards_output,
            discards_errors: self.discards_errors,
            ..Self::default()
        }
    }

    pub fn note(&mut self, deed: &Deed, knowledge: &Knowledge) {
        match deed {
            Deed::Transferred(transfer) => {
                self.read_bytes += transfer.read_bytes;
                self.written_bytes += transfer.written_bytes;
                self.writes += transfer.writes;
                self.ended_threads += 1;
            }
            Deed::Streams { output, errors } => {
                self.discards_output = output.as_os_str() == Path::new(NULL_DEVICE);
                self.discards_errors = errors.as_os_str() == Path::new(NULL_DEVICE);
            }
            Deed::Used {
                path,
                usage: FileUse::Wrote,
            } if !self.writes_elsewhere => {
                self.writes_elsewhere = knowledge.source_of(path).is_none() && !path.is_dir();
            }
            Deed::Moved { to, .. } if knowledge.source_of(to).is_some() => {
                self.compiled_bytes += to.metadata().map_or(0, |file| file.len());
            }
            Deed::Connected(peer) => self.writes_elsewhere |= *peer != Peer::System,
            // The pipes of a wrapper script are not those of the program that it becomes.
            Deed::Became { .. } => self.has_made_pipe = false,
            Deed::MadePipe(_) => self.has_made_pipe = true,
            Deed::Started(_) => self.has_child = true,
            _ => {}
        }
    }

    /// What it has written to its stdout and its stderr at least.
    fn printed_bytes(&self) -> u64 {
        let may_feed_child = self.has_made_pipe && self.has_child;
        if self.writes_elsewhere || may_feed_child {
            return 0;
        }
        let wakings = if self.ended_threads > 1 {
            self.writes
        } else {
            0
        };
        self.written_bytes
            .saturating_sub(self.compiled_bytes + wakings * WAKING_BYTES)
    }
}

impl Family {
    fn add(&mut self, other: Self) {
        self.read_bytes += other.read_bytes;
        self.written_bytes += other.written_bytes;
        self.discarded_bytes += other.discarded_bytes;
        self.writes_elsewhere |= other.writes_elsewhere;
        self.is_cut_short |= other.is_cut_short;
    }
}

impl Process {
    fn is_run_by_command(&self) -> bool {
        self.run_by.is_some_and(|shell| shell.is_of_command)
    }
}

impl Processes<'_> {
    fn is_in_pipe(&self, process: &Process, is_writer: bool) -> bool {
        let mut ends = process.pipes.iter();
        ends.any(|end| end.can_write == is_writer && self.pipes.contains(&end.pipe))
    }

    fn family_of_one(&self, process: &Process) -> Family {
        let traffic = &process.traffic;
        // Where a subshell's stdout goes is not known.
        let discards_all =
            process.has_become && traffic.discards_output && !self.is_in_pipe(process, true);
        let has_lost_reader =
            process.is_cut_off || process.fate == Some(Fate::Signalled(Signal::BROKEN_PIPE));
        Family {
            read_bytes: traffic.read_bytes,
            written_bytes: traffic.written_bytes,
            discarded_bytes: if discards_all {
                traffic.printed_bytes()
            } else {
                0
            },
            writes_elsewhere: traffic.writes_elsewhere,
            is_cut_short: has_lost_reader || traffic.ended_threads == 0,
        }
    }

    fn families(&self) -> HashMap<ProcessNumber, Family> {
        let mut families: HashMap<ProcessNumber, Family> = HashMap::new();
        // A child has a higher number than its parent.
        for (number, process) in self.all.iter().rev() {
            let family = families.entry(*number).or_default();
            family.add(self.family_of_one(process));
            let family = *family;
            if let Some(parent) = process.parent {
                families.entry(parent).or_default().add(family);
            }
        }
        families
    }

    fn ends_of_pipes(&self) -> BTreeMap<u64, Ends> {
        let mut pipes: BTreeMap<u64, Ends> = BTreeMap::new();
        for (number, process) in &self.all {
            let Some(shell) = process.run_by else {
                continue;
            };
            for end in &process.pipes {
                if !self.pipes_of_shells.contains(&(shell, end.pipe)) {
                    continue;
                }
                let ends = pipes.entry(end.pipe).or_default();
                let side = if end.can_write {
                    &mut ends.writers
                } else {
                    &mut ends.readers
                };
                // It holds the pipe twice if its stderr goes there too.
                if side.last() != Some(number) {
                    side.push(*number);
                }
            }
        }
        pipes
    }

    /// The pipes whose flow may be set against another side's.
    pub fn piped_output(&self) -> Vec<PipedOutput> {
        let families = self.families();
        let pipes = self.ends_of_pipes();
        let flows = pipes
            .values()
            .filter_map(|ends| self.flow_between(ends, &families));
        largest(flows.collect(), |flow| flow.written_bytes, |flow| flow.mark)
    }

    fn flow_between(
        &self,
        ends: &Ends,
        families: &HashMap<ProcessNumber, Family>,
    ) -> Option<PipedOutput> {
        let ([writer, ..], [reader]) = (&ends.writers[..], &ends.readers[..]) else {
            return None;
        };
        let mut writing = Family::default();
        for writer in &ends.writers {
            writing.add(families[writer]);
        }
        if writing.is_cut_short {
            return None;
        }

        let read_bytes = families[reader].read_bytes;
        let (writer, reader) = (&self.all[writer], &self.all[reader]);
        let mut mark = reader.call.1;
        if !reader.is_run_by_command() {
            // A script may be what has changed, or may build what it runs. Only the very same call must print as much.
            if writing.writes_elsewhere || self.is_in_pipe(writer, false) {
                return None;
            }
            mark = mark_of(format!("{} {mark}", writer.call.1));
        }
        Some(PipedOutput {
            reader: reader.call.0.clone(),
            mark,
            written_bytes: writing.written_bytes,
            read_bytes,
        })
    }

    /// What the shells have sent to the null device. `error_bytes` is all of the command's stderr, if that is known.
    ///
    /// Output that is discarded along with stderr may be a log. It counts only for a command without an input, of whose
    /// work there is no better sign.
    pub fn discarded_output(
        &self,
        error_bytes: Option<u64>,
        has_input: bool,
    ) -> Vec<DiscardedOutput> {
        let families = self.families();
        let mut of_command: Option<DiscardedOutput> = None;
        let mut discards = Vec::new();

        for (number, process) in &self.all {
            let family = families[number];
            if !self.begins_discard(*number, process) || family.is_cut_short {
                continue;
            }
            let logged_bytes = match process.traffic.discards_errors {
                true => (!has_input).then_some(0),
                false => error_bytes,
            };
            let least =
                logged_bytes.map_or(0, |logged| family.discarded_bytes.saturating_sub(logged));
            let most = family.written_bytes;

            if *number == COMMAND || process.is_run_by_command() {
                let sum = of_command.get_or_insert(DiscardedOutput {
                    mark: None,
                    least: 0,
                    most: 0,
                });
                sum.least += least;
                sum.most += most;
            } else if !family.writes_elsewhere && !self.is_in_pipe(process, false) {
                let mark = Some(process.call.1);
                discards.push(DiscardedOutput { mark, least, most });
            }
        }

        let of_scripts = largest(discards, |discard| discard.most, |discard| discard.mark);
        of_command.into_iter().chain(of_scripts).collect()
    }

    /// Whether it is the outermost process of a call whose stdout a shell has sent to the null device.
    fn begins_discard(&self, number: ProcessNumber, process: &Process) -> bool {
        let parent = process.parent.and_then(|parent| self.all.get(&parent));
        let is_inherited = parent.is_some_and(|parent| parent.traffic.discards_output);
        let is_called = number == COMMAND || process.run_by.is_some();
        is_called && process.traffic.discards_output && !is_inherited
    }
}

/// The largest of those with one mark, and no more than a journal should hold.
fn largest<T, M: Eq + Hash>(mut all: Vec<T>, size: fn(&T) -> u64, mark: fn(&T) -> M) -> Vec<T> {
    let mut seen = HashSet::new();
    all.sort_by_key(|one| Reverse(size(one)));
    all.retain(|one| seen.insert(mark(one)));
    all.truncate(MOST_KEPT);
    all
}
