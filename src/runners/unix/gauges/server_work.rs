//! The CPU time of a server during one job, with that of the workers that it starts and ends meanwhile.
//!
//! The kernel adds a worker's time to its parent's only when the parent waits for it. A server that
//! ignores SIGCHLD never does, so the work is counted as it happens, wherever that is allowed.

use std::time::Duration;

use super::counters::Counter;
use super::footprint;
use crate::runners::unix::processes::{Process, numbered_entries};

/// Each counter takes a descriptor, and the job must still be able to start its commands.
const MOST_COUNTERS: usize = 512;

/// The count of a server's work, from the moment at which it was begun.
pub enum ServerWork {
    /// A counter for each thread, which every thread and process that it starts inherits.
    Counted(Vec<Counter>),
    /// What the clocks of its processes, and of those that they had waited for, showed at first.
    Clocked(Duration),
}

fn threads_of(process: &Process) -> Vec<i32> {
    numbered_entries(&format!("/proc/{}/task", process.identity.pid)).collect()
}

/// There are none unless every living thread has one.
fn counters_for(processes: &[Process]) -> Option<Vec<Counter>> {
    let threads: Vec<i32> = processes.iter().flat_map(threads_of).collect();
    if threads.len() > MOST_COUNTERS {
        return None;
    }

    let mut counters = Vec::new();
    for thread in threads {
        match Counter::of_work(thread) {
            Ok(counter) => counters.push(counter),
            // The thread has ended since it was listed.
            Err(error) if error.raw_os_error() == Some(libc::ESRCH) => {}
            Err(_) => return None,
        }
    }
    (!counters.is_empty()).then_some(counters)
}

/// Whether the `status` file of a process says that it ignores SIGCHLD.
fn says_children_are_ignored(status: &str) -> bool {
    let Some(mask) = status.lines().find_map(|line| line.strip_prefix("SigIgn:")) else {
        return false;
    };
    let bit = 1 << (libc::SIGCHLD - 1);
    u128::from_str_radix(mask.trim(), 16).is_ok_and(|ignored| ignored & bit != 0)
}

fn ignores_children(process: &Process) -> bool {
    std::fs::read(format!("/proc/{}/status", process.identity.pid))
        .is_ok_and(|status| says_children_are_ignored(&String::from_utf8_lossy(&status)))
}

impl ServerWork {
    /// `processes` are those that the server's keeper has.
    pub fn begin(keeper: &Process, processes: &[Process]) -> Option<Self> {
        match counters_for(processes) {
            Some(counters) => Some(Self::Counted(counters)),
            None => footprint::cpu_time(keeper, processes).map(Self::Clocked),
        }
    }

    /// The CPU seconds since it was begun. There is no figure where the clocks may have lost workers.
    pub fn seconds(
        &mut self,
        keeper: &Process,
        list_processes: impl FnOnce() -> Vec<Process>,
    ) -> Option<f64> {
        match self {
            // The counter of a thread that has not run since has no count.
            Self::Counted(counters) => Some(counters.iter_mut().filter_map(Counter::read).sum()),
            Self::Clocked(before) => {
                let processes = list_processes();
                if processes.iter().any(ignores_children) {
                    return None;
                }
                let now = footprint::cpu_time(keeper, &processes)?;
                Some(now.checked_sub(*before)?.as_secs_f64())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sigchld_is_found_among_the_ignored_signals() {
        let status = |mask: u64| format!("SigBlk:\tffffffffffffffff\nSigIgn:\t{mask:016x}\n");
        let child = 1 << (libc::SIGCHLD - 1);
        assert!(says_children_are_ignored(&status(child | 1)));
        assert!(!says_children_are_ignored(&status(!child)));
    }
}
