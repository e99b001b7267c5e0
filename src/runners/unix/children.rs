//! The launcher as a parent: collecting children, and finding and ending what they leave behind.

use std::io;
use std::time::Duration;

use rustix::process::{Pid, Signal, getpid, kill_process, kill_process_group, test_kill_process_group};

use crate::runners::protocol::{End, Usage};

/// Turns a freshly started process into a launcher.
pub fn become_launcher() -> io::Result<()> {
    extern "C" fn ignore(_: libc::c_int) {}
    #[cfg(target_os = "linux")]
    super::linux::limit_mapped_code();
    // SAFETY: the process has one thread, so the child of the fork may go on as it likes. The handler does nothing.
    unsafe {
        // A handler and not SIG_IGN, which commands would inherit. `pkill benchgate` must leave someone to restore.
        for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP, libc::SIGQUIT, libc::SIGPIPE] {
            libc::signal(signal, ignore as *const () as libc::sighandler_t);
        }
        // If a parent left this ignored, the kernel would throw every exit status away.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        // The child of a fork starts without the pages that loading the binary touched. That lowers the floor
        // under every command's peak memory.
        match libc::fork() {
            -1 => return Err(io::Error::last_os_error()),
            0 => {}
            _ => libc::_exit(0),
        }
    }
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(getpid()))?;
    // Its folder must not keep a volume under test from being unmounted.
    std::env::set_current_dir(std::env::temp_dir()).or_else(|_| std::env::set_current_dir("/"))
}

pub fn timed_marker() -> String {
    format!("BENCHGATE_TIMED={}", getpid().as_raw_nonzero())
}

/// Waits for one child, or takes any that has ended. It is an error when there are none at all.
pub fn collect(pid: Option<Pid>) -> io::Result<Option<(Pid, End, Usage)>> {
    let (which, flags) = pid.map_or((-1, libc::WNOHANG), |pid| (pid.as_raw_nonzero().get(), 0));
    let mut status = 0;
    // SAFETY: a zeroed `rusage` is valid, and both pointers lead to locals.
    let (ended, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::wait4(which, &mut status, flags, &mut usage), usage)
    };
    if ended < 0 {
        return Err(io::Error::last_os_error());
    }
    let end = if libc::WIFEXITED(status) {
        End::Exited(libc::WEXITSTATUS(status))
    } else {
        End::Signalled(libc::WTERMSIG(status))
    };
    let time = |value: libc::timeval| Some(Duration::new(value.tv_sec as u64, value.tv_usec as u32 * 1000));
    let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
    let usage = Usage {
        user: time(usage.ru_utime),
        system: time(usage.ru_stime),
        peak_rss: Some(usage.ru_maxrss as u64 * unit),
    };
    Ok(Pid::from_raw(ended).map(|pid| (pid, end, usage)))
}

/// Orphans of a timed command that have left its group. Only Linux shows them.
fn strays() -> Vec<Pid> {
    let marker = timed_marker();
    let is_marked = |pid: &&str| {
        let environment = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        environment.split(|byte| *byte == 0).any(|entry| entry == marker.as_bytes())
    };
    let children = std::fs::read_to_string("/proc/thread-self/children").unwrap_or_default();
    children.split_whitespace().filter(is_marked).filter_map(|pid| Pid::from_raw(pid.parse().ok()?)).collect()
}

pub fn any_alive(groups: &[Pid]) -> bool {
    groups.iter().any(|group| test_kill_process_group(*group).is_ok()) || !strays().is_empty()
}

pub fn signal(groups: &[Pid], signal: Signal) {
    // An error means that the process has gone, which is the aim.
    for group in groups {
        let _ = kill_process_group(*group, signal);
    }
    for stray in strays() {
        let _ = kill_process(stray, signal);
    }
}
