//! The launcher as a parent: collecting its children, and finding what they leave behind.

use std::io;
use std::time::Duration;

use rustix::process::{Pid, Signal, getpgrp, getpid, kill_process_group, test_kill_process_group};

use super::processes::{self, Process};
use crate::runners::protocol::{End, Usage};

/// The bytes in one unit of `ru_maxrss`.
const MEMORY_UNIT: u64 = if cfg!(target_os = "macos") { 1 } else { 1024 };
const ANY_CHILD: i32 = -1;

/// A child that has ended, and has been waited for.
pub struct Collected {
    pub pid: Pid,
    pub end: End,
    pub usage: Usage,
}

/// Waits until this child has ended.
pub fn collect(pid: Pid) -> io::Result<Option<Collected>> {
    wait(pid.as_raw_nonzero().get(), 0)
}

/// Takes any child that has ended, without waiting. It is an error when there are no children at
/// all.
pub fn collect_ended() -> io::Result<Option<Collected>> {
    wait(ANY_CHILD, libc::WNOHANG)
}

/// Waits until any child has ended.
pub fn collect_next() -> io::Result<Option<Collected>> {
    wait(ANY_CHILD, 0)
}

fn wait(which: i32, flags: i32) -> io::Result<Option<Collected>> {
    let mut status = 0;
    // SAFETY: a zeroed `rusage` is valid, and both pointers lead to locals.
    let (ended, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        let ended = libc::wait4(which, &mut status, flags, &mut usage);
        (ended, usage)
    };
    if ended < 0 {
        return Err(io::Error::last_os_error());
    }
    let Some(pid) = Pid::from_raw(ended) else {
        return Ok(None);
    };
    let end = if libc::WIFEXITED(status) {
        End::Exited(libc::WEXITSTATUS(status))
    } else {
        End::Signalled(libc::WTERMSIG(status))
    };
    let usage = usage_of(&usage);
    Ok(Some(Collected { pid, end, usage }))
}

/// The CPU time of a child that has ended: of all its threads, and of the children that it waited
/// for. The child is left to be collected.
#[cfg(target_os = "linux")]
pub fn cpu_time_of_ended(pid: Pid) -> Option<Duration> {
    // SAFETY: both structures are valid when zeroed, and both pointers lead to locals. The C
    // library's `waitid` lacks the system call's last argument.
    let (result, usage) = unsafe {
        let mut details: libc::siginfo_t = std::mem::zeroed();
        let mut usage: libc::rusage = std::mem::zeroed();
        let result = libc::syscall(
            libc::SYS_waitid,
            libc::P_PID,
            pid.as_raw_nonzero().get(),
            &raw mut details,
            libc::WEXITED | libc::WNOWAIT,
            &raw mut usage,
        );
        (result, usage)
    };
    (result == 0).then(|| duration_of(usage.ru_utime) + duration_of(usage.ru_stime))
}

fn duration_of(time: libc::timeval) -> Duration {
    Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000)
}

fn usage_of(usage: &libc::rusage) -> Usage {
    // Linux counts what went to and from storage in blocks of 512 bytes. macOS counts operations.
    let bytes = |blocks: libc::c_long| cfg!(target_os = "linux").then_some(blocks as u64 * 512);
    Usage {
        user: Some(duration_of(usage.ru_utime)),
        system: Some(duration_of(usage.ru_stime)),
        peak_rss: Some(usage.ru_maxrss as u64 * MEMORY_UNIT),
        page_faults: Some((usage.ru_minflt + usage.ru_majflt) as u64),
        context_switches: Some((usage.ru_nvcsw + usage.ru_nivcsw) as u64),
        read_bytes: bytes(usage.ru_inblock),
        written_bytes: bytes(usage.ru_oublock),
    }
}

/// The highest peak memory that a command may have only inherited from this process.
pub fn memory_floor() -> Option<u64> {
    /// The kernel counts pages in batches for each CPU, so two readings of one peak differ a
    /// little.
    const COUNTING_SLACK: u64 = 256 << 10;
    // SAFETY: a zeroed `rusage` is valid, and the call only fills it in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    cfg!(target_os = "linux").then_some(usage.ru_maxrss as u64 * MEMORY_UNIT + COUNTING_SLACK)
}

/// Whether a process of these groups may be left. Only Linux brings orphans to the launcher, where
/// that is plain.
pub fn groups_remain(groups: &[Pid]) -> bool {
    if cfg!(target_os = "linux") {
        return false;
    }
    groups
        .iter()
        .any(|group| test_kill_process_group(*group).is_ok())
}

/// All that is left of the commands that led these groups: their members, their orphans, and the
/// children of both.
///
/// A child that has exited is among them until it is collected, so one that forks and exits at once
/// is never missed.
pub fn left_of(groups: &[Pid]) -> Vec<Process> {
    let all = processes::list();
    let own_pid = getpid().as_raw_nonzero().get();
    let Some(launcher) = all.iter().find(|process| process.identity.pid == own_pid) else {
        return Vec::new();
    };
    let leads = |id: i32| {
        groups
            .iter()
            .any(|group| group.as_raw_nonzero().get() == id)
    };
    processes::with_descendants(&all, |process| {
        // A command has its own group only from just before its exec.
        let is_command = process.parent == own_pid && leads(process.identity.pid);
        let is_member = process.session == launcher.session && leads(process.group);
        is_command || is_member || process.is_kept_by(launcher)
    })
}

/// Kills whole groups at once, which nothing outruns by forking.
///
/// Only the group of a child that is not collected yet: no other process can be given its id
/// meanwhile.
pub fn kill_groups(left: &[Process]) {
    let own_pid = getpid().as_raw_nonzero().get();
    let own_group = getpgrp();
    for process in left {
        if process.parent == own_pid
            && let Some(group) = Pid::from_raw(process.group.max(0))
            && group != own_group
        {
            // An error means that the group has gone, which is the aim.
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}
