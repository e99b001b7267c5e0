//! A file that names the running process groups, so that they can be ended after the launcher itself was killed.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use rustix::process::{Pid, Signal, getsid, kill_process_group};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

use super::GRACE;
use crate::runners::protocol::SERVICE_SLOTS;

/// The group, its session, and the second in which it started. A group of 0 is an empty slot.
type Slot = [AtomicI64; 3];

/// The file is mapped, so a child notes its own id before its exec: no system call, and no moment of being unknown.
#[derive(Default)]
pub struct Slots {
    slots: &'static [Slot],
    session: i64,
}

#[derive(Clone, Copy)]
pub struct SlotPid(Option<&'static AtomicI64>);

impl SlotPid {
    pub fn note(self, pid: i32) {
        if let Some(group) = self.0 {
            group.store(pid.into(), Ordering::Relaxed);
        }
    }
}

impl Slots {
    pub fn create(path: &Path) -> io::Result<Self> {
        const LENGTH: usize = SERVICE_SLOTS.end * size_of::<Slot>();
        let mut file = File::options().read(true).write(true).create_new(true).open(path)?;
        // Real bytes and not a hole, because a store into a hole on a full disk is a fatal signal.
        file.write_all(&vec![0; LENGTH])?;
        // SAFETY: the file has this length, a mapping is page-aligned and is never unmapped, and zeros are valid atomics.
        let slots = unsafe {
            let access = libc::PROT_READ | libc::PROT_WRITE;
            match libc::mmap(std::ptr::null_mut(), LENGTH, access, libc::MAP_SHARED, file.as_raw_fd(), 0) {
                libc::MAP_FAILED => return Err(io::Error::last_os_error()),
                start => std::slice::from_raw_parts(start.cast(), SERVICE_SLOTS.end),
            }
        };
        Ok(Self { slots, session: getsid(None)?.as_raw_nonzero().get().into() })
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

/// Ends the groups that these slots of the file name, if they are still the same ones.
pub fn end_recorded(path: &Path, slots: Range<usize>) -> io::Result<()> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        bytes => bytes?,
    };
    let numbers: Vec<i64> = bytes.as_chunks().0.iter().map(|chunk| i64::from_ne_bytes(*chunk)).collect();
    let recorded = numbers.as_chunks::<3>().0.iter().take(slots.end).skip(slots.start).filter(|slot| slot[0] > 1);
    let mut alive: Vec<&[i64; 3]> = recorded.collect();
    let (start, mut signal) = (Instant::now(), Some(Signal::TERM));
    while !alive.is_empty() {
        let mut system = System::new().map_err(io::Error::other)?;
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing().without_tasks());
        alive.retain(|slot| is_alive(&system, slot));
        if start.elapsed() > 4 * GRACE && !alive.is_empty() {
            return Err(io::Error::other(format!("process group {} cannot be ended", alive[0][0])));
        }
        for group in alive.iter().filter_map(|slot| Pid::from_raw(slot[0] as i32)) {
            // It may have ended since the list was read. The next pass tells.
            let _ = signal.map(|signal| kill_process_group(group, signal));
            std::thread::sleep(Duration::from_millis(10));
        }
        signal = (start.elapsed() > GRACE).then_some(Signal::KILL);
    }
    Ok(())
}

/// Process ids are used again, so the group must also have the recorded session and start time.
fn is_alive(system: &System, [group, session, started]: &[i64; 3]) -> bool {
    const CLOCK_SLACK: i64 = 5;
    let is_member = |process: &&sysinfo::Process| {
        let pid = process.pid().as_u32() as i32;
        // SAFETY: both calls only read. The safe wrappers cannot express the group 0 that kernel threads have.
        let ids = unsafe { (i64::from(libc::getpgid(pid)), i64::from(libc::getsid(pid))) };
        ids == (*group, *session) && process.status() != ProcessStatus::Zombie
    };
    let same_boot = System::boot_time().is_ok_and(|boot| boot as i64 <= started + CLOCK_SLACK);
    let mut members = system.processes().values().filter(is_member).peekable();
    let fits = |process: &sysinfo::Process| {
        let age = process.start_time() as i64 - started;
        age >= -CLOCK_SLACK && (i64::from(process.pid().as_u32()) != *group || age <= CLOCK_SLACK)
    };
    same_boot && members.peek().is_some() && members.all(fits)
}
