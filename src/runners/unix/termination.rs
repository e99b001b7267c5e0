//! How processes are ended: TERM once for each, a grace period, then KILL.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::processes::{Identity, Process};

const GRACE: Duration = Duration::from_secs(3);
/// A process in uninterruptible sleep cannot be ended, and must not hang the run.
const AFTER_KILL: Duration = Duration::from_millis(900);

/// One attempt to end some processes, which remembers its deadline and whom it has asked.
pub struct Termination {
    kill_from: Instant,
    asked: HashSet<Identity>,
}

impl Termination {
    pub fn begin() -> Self {
        Self {
            kill_from: Instant::now() + GRACE,
            asked: HashSet::new(),
        }
    }

    pub fn skip_grace(&mut self) {
        self.kill_from = self.kill_from.min(Instant::now());
    }

    pub fn is_past_grace(&self) -> bool {
        Instant::now() >= self.kill_from
    }

    /// Whether even KILL has had its time.
    pub fn is_hopeless(&self) -> bool {
        Instant::now() > self.kill_from + AFTER_KILL
    }

    /// Makes one pass over the processes that are left.
    pub fn signal(&mut self, processes: &[Process]) {
        // What a process starts in order to clean up is left alone for as long as that one is
        // waited for.
        let is_waiting = processes
            .iter()
            .any(|process| !process.is_dead && self.asked.contains(&process.identity));
        for process in processes.iter().filter(|process| !process.is_dead) {
            if self.is_past_grace() {
                process.signal(Signal::KILL);
            } else if !is_waiting && self.asked.insert(process.identity) {
                process.signal(Signal::TERM);
                process.signal(Signal::CONT);
            }
        }
    }
}
