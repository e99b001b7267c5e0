//! A file that names the running process groups, so that they can be ended after the launcher
//! itself was killed.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::SystemTime;

use rustix::process::getsid;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use super::processes::Process;
use crate::runners::protocol::SERVICE_SLOTS;

/// A slot as it lies in the file.
#[repr(C)]
struct Slot {
    /// The process group, or 0 in an empty slot.
    group: AtomicI64,
    session: AtomicI64,
    /// The second in which the group started.
    started: AtomicI64,
}

const FILE_LENGTH: usize = SERVICE_SLOTS.end * size_of::<Slot>();
/// How many seconds the recorded start of a group may differ from the one that the system tells.
const CLOCK_SLACK: i64 = 5;

/// The launcher's view of the file of slots.
///
/// The file is mapped, so a child notes its own id before its exec: no system call, and no moment
/// of being unknown.
#[derive(Default)]
pub struct Slots {
    slots: &'static [Slot],
    session: i64,
}

/// The place where a child notes its id. There is none while nothing is recorded.
#[derive(Clone, Copy, Default)]
pub struct SlotPid(Option<&'static AtomicI64>);

impl SlotPid {
    pub fn note(self, pid: i32) {
        if let Some(group) = self.0 {
            group.store(pid.into(), Ordering::Relaxed);
        }
    }
}

impl Slots {
    /// Maps the file. What an earlier launcher of the run has noted stays.
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(path)?;
        // Real bytes and not a hole, because a store into a hole on a full disk is a fatal signal.
        let missing = FILE_LENGTH.saturating_sub(file.metadata()?.len() as usize);
        file.write_all(&vec![0; missing])?;

        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the kernel chooses the address, so no memory in use is replaced.
        let start = unsafe {
            libc::mmap(
                std::ptr::null_mut(),
                FILE_LENGTH,
                access,
                libc::MAP_SHARED,
                file.as_raw_fd(),
                0,
            )
        };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the file has this length and is never shortened. A mapping is page-aligned and is
        // never unmapped, and any bytes are valid atomics.
        let slots = unsafe { std::slice::from_raw_parts(start.cast(), SERVICE_SLOTS.end) };
        let session = getsid(None)?.as_raw_nonzero().get().into();
        Ok(Self { slots, session })
    }

    /// Fills a slot in for a command that is about to start, all but the id that the child notes.
    pub fn claim(&self, slot: usize) -> SlotPid {
        let Some(slot) = self.slots.get(slot) else {
            return SlotPid(None);
        };
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        slot.group.store(0, Ordering::Relaxed);
        slot.session.store(self.session, Ordering::Relaxed);
        slot.started.store(now.as_secs() as i64, Ordering::Relaxed);
        SlotPid(Some(&slot.group))
    }

    /// Marks a slot as empty.
    pub fn release(&self, slot: usize) {
        if let Some(slot) = self.slots.get(slot) {
            slot.group.store(0, Ordering::Relaxed);
        }
    }
}

/// A slot, as another process reads it.
pub struct RecordedGroup {
    group: i64,
    session: i64,
    started: i64,
}

/// The groups that these slots of the file name.
pub fn read(path: &Path, slots: Range<usize>) -> io::Result<Vec<RecordedGroup>> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        bytes => bytes?,
    };
    let (words, _torn) = bytes.as_chunks();
    let (all_slots, _torn) = words.as_chunks();
    let mut groups = Vec::new();
    for &[group, session, started] in all_slots.iter().take(slots.end).skip(slots.start) {
        let recorded = RecordedGroup {
            group: i64::from_ne_bytes(group),
            session: i64::from_ne_bytes(session),
            started: i64::from_ne_bytes(started),
        };
        if recorded.group > 1 {
            groups.push(recorded);
        }
    }
    Ok(groups)
}

impl RecordedGroup {
    /// The processes of this group. Ids are used again, so they must also have the recorded session
    /// and start time.
    pub fn members<'a>(&self, all: &'a [Process]) -> io::Result<Vec<&'a Process>> {
        let members: Vec<&Process> = all
            .iter()
            .filter(|process| self.has_ids_of(process))
            .collect();
        if members.is_empty() || !self.is_of_this_boot() {
            return Ok(Vec::new());
        }
        let ids: Vec<sysinfo::Pid> = members
            .iter()
            .map(|member| sysinfo::Pid::from_u32(member.identity.pid as u32))
            .collect();
        let mut system = System::new().map_err(io::Error::other)?;
        let facts = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&ids), true, facts);
        let mut found = system.processes().values();
        if !found.all(|process| self.fits_start_of(process)) {
            return Ok(Vec::new());
        }
        Ok(members)
    }

    fn has_ids_of(&self, process: &Process) -> bool {
        i64::from(process.group) == self.group && i64::from(process.session) == self.session
    }

    fn is_of_this_boot(&self) -> bool {
        System::boot_time().is_ok_and(|boot| boot as i64 <= self.started + CLOCK_SLACK)
    }

    /// The leader must have started at the recorded time, and any other member since then.
    fn fits_start_of(&self, process: &sysinfo::Process) -> bool {
        let delay = process.start_time() as i64 - self.started;
        let is_leader = i64::from(process.pid().as_u32()) == self.group;
        if is_leader {
            delay.abs() <= CLOCK_SLACK
        } else {
            delay >= -CLOCK_SLACK
        }
    }
}
