//! The memory and the CPU time of living processes, from `/proc`.

use std::time::Duration;

use crate::runners::unix::processes::Process;

/// A process's memory, in which a page that n processes share counts 1/n. One that is exiting has
/// none.
pub fn proportional_size(pid: i32) -> Option<u64> {
    let sums = std::fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
    let size = sums.lines().find_map(|line| line.strip_prefix("Pss:"))?;
    let kibibytes: u64 = size.trim_end_matches("kB").trim().parse().ok()?;
    Some(kibibytes << 10)
}

/// From a `vfork` to its exec, a child has its parent's memory, and reports all of that as its own.
fn borrows_memory(process: &Process) -> bool {
    const KCMP_VM: libc::c_int = 1;
    // SAFETY: the call only compares two processes, and takes no pointer.
    let order = unsafe {
        libc::syscall(
            libc::SYS_kcmp,
            process.identity.pid,
            process.parent,
            KCMP_VM,
            0_usize,
            0_usize,
        )
    };
    order == 0
}

fn has_memory(pid: i32) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/statm"))
        .is_ok_and(|pages| !pages.starts_with("0 "))
}

/// The memory of these processes together, with each shared page counted once.
pub fn memory(processes: &[Process]) -> Option<u64> {
    let mut sizes = Vec::new();
    for process in processes {
        let pid = process.identity.pid;
        if !borrows_memory(process)
            && let Some(bytes) = proportional_size(pid)
        {
            sizes.push((pid, bytes));
        }
    }
    // One that has ended meanwhile has left its share of each page to those that were read after
    // it.
    sizes.retain(|(pid, _)| has_memory(*pid));
    sizes
        .into_iter()
        .map(|(_, bytes)| bytes)
        .reduce(u64::saturating_add)
}

/// The CPU time of all of a process's threads, to the nanosecond.
fn own_time(pid: i32) -> Option<Duration> {
    let mut clock = 0;
    // SAFETY: a zeroed `timespec` is valid, and each pointer leads to a local.
    let time = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        if libc::clock_getcpuclockid(pid, &mut clock) != 0 {
            return None;
        }
        if libc::clock_gettime(clock, &mut time) != 0 {
            return None;
        }
        time
    };
    Some(Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

/// The CPU time of the children that a process has collected. The kernel tells it only in ticks.
fn collected_time(pid: i32) -> Option<Duration> {
    const TICK: Duration = Duration::from_millis(10);
    const FIRST_FIELD: usize = 13;
    let status = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let (_, after_name) = status.rsplit_once(") ")?;
    let mut fields = after_name.split(' ').skip(FIRST_FIELD);
    let user: u32 = fields.next()?.parse().ok()?;
    let system: u32 = fields.next()?.parse().ok()?;
    Some(TICK * user + TICK * system)
}

/// The CPU time so far of a keeper's processes, and of those that have ended.
pub fn cpu_time(keeper: &Process, processes: &[Process]) -> Option<Duration> {
    let pids = || processes.iter().map(|process| process.identity.pid);
    let living = pids()
        .filter_map(own_time)
        .reduce(Duration::saturating_add)?;
    let parents = pids().chain([keeper.identity.pid]);
    let ended: Duration = parents.filter_map(collected_time).sum();
    Some(living + ended)
}
