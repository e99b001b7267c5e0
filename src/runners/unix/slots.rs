//! A file that names the running process groups, so that they can be ended after the launcher itself was killed.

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

/// The group, its session, and the second in which it started. A group of 0 is an empty slot.
type Slot = [AtomicI64; 3];

/// The file is mapped, so a child notes its own id before its exec: no system call, and no moment of being unknown.
#[derive(Default)]
pub struct Slots {
    slots: &'static [Slot],
    session: i64,
}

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
    /// What an earlier launcher of the run has noted stays.
    pub fn open(path: &Path) -> io::Result<Self> {
        const LENGTH: usize = SERVICE_SLOTS.end * size_of::<Slot>();
        let mut file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(path)?;
        // Real bytes and not a hole, because a store into a hole on a full disk is a fatal signal.
        file.write_all(&vec![
            0;
            LENGTH.saturating_sub(file.metadata()?.len() as usize)
        ])?;
        // SAFETY: the file has this length and is never shortened. A mapping is page-aligned and is never unmapped, and
        // any bytes are valid atomics.
        let slots = unsafe {
            let access = libc::PROT_READ | libc::PROT_WRITE;
            match libc::mmap(
                std::ptr::null_mut(),
                LENGTH,
                access,
                libc::MAP_SHARED,
                file.as_raw_fd(),
                0,
            ) {
                libc::MAP_FAILED => return Err(io::Error::last_os_error()),
                start => std::slice::from_raw_parts(start.cast(), SERVICE_SLOTS.end),
            }
        };
        Ok(Self {
            slots,
            session: getsid(None)?.as_raw_nonzero().get().into(),
        })
    }

    pub fn claim(&self, slot: usize) -> SlotPid {
        SlotPid(self.slots.get(slot).map(|[group, session, started]| {
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            group.store(0, Ordering::Relaxed);
            session.store(self.session, Ordering::Relaxed);
            started.store(now.as_secs() as i64, Ordering::Relaxed);
            group
        }))
    }

    pub fn release(&self, slot: usize) {
        SlotPid(self.slots.get(slot).map(|slot| &slot[0])).note(0);
    }
}

/// A slot, as another process reads it.
pub struct RecordedGroup {
    group: i64,
    session: i64,
    started: i64,
}

pub fn read(path: &Path, slots: Range<usize>) -> io::Result<Vec<RecordedGroup>> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        bytes => bytes?,
    };
    let numbers: Vec<i64> = bytes
        .as_chunks()
        .0
        .iter()
        .map(|chunk| i64::from_ne_bytes(*chunk))
        .collect();
    let recorded = numbers
        .as_chunks::<3>()
        .0
        .iter()
        .take(slots.end)
        .skip(slots.start)
        .filter(|slot| slot[0] > 1);
    Ok(recorded
        .map(|&[group, session, started]| RecordedGroup {
            group,
            session,
            started,
        })
        .collect())
}

impl RecordedGroup {
    /// Process ids are used again, so the group must also have the recorded session and start time.
    pub fn members<'a>(&self, all: &'a [Process]) -> io::Result<Vec<&'a Process>> {
        const CLOCK_SLACK: i64 = 5;
        let is_member = |process: &&Process| {
            i64::from(process.group) == self.group && i64::from(process.session) == self.session
        };
        let members = Vec::from_iter(all.iter().filter(is_member));
        if members.is_empty()
            || !System::boot_time().is_ok_and(|boot| boot as i64 <= self.started + CLOCK_SLACK)
        {
            return Ok(Vec::new());
        }
        let ids = Vec::from_iter(
            members
                .iter()
                .map(|member| sysinfo::Pid::from_u32(member.identity.pid as u32)),
        );
        let mut system = System::new().map_err(io::Error::other)?;
        let facts = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&ids), true, facts);
        let fits = |process: &sysinfo::Process| {
            let age = process.start_time() as i64 - self.started;
            age >= -CLOCK_SLACK
                && (i64::from(process.pid().as_u32()) != self.group || age <= CLOCK_SLACK)
        };
        Ok(if system.processes().values().all(fits) {
            members
        } else {
            Vec::new()
        })
    }
}
