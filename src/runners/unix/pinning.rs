//! Puts the commands of a duet on one CPU. They inherit that from the launcher, which leaves it
//! once they are started.

use std::io;

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use super::linux::Affinity;

/// Holds the launcher on one CPU until it is dropped.
pub struct Pin {
    _earlier: Affinity,
}

impl Pin {
    /// Pins this thread. `draw` chooses among the CPUs that this process may use.
    pub fn to(draw: u32) -> io::Result<Self> {
        let unpinned =
            |error| io::Error::other(format!("a duet cannot be pinned to one CPU: {error}"));
        let pin = Self {
            _earlier: Affinity::keep(),
        };
        let allowed = sched_getaffinity(None).map_err(unpinned)?;
        let mut cpus = (0..CpuSet::MAX_CPU).filter(|cpu| allowed.is_set(*cpu));
        let mut one = CpuSet::new();
        let position = (draw % allowed.count()) as usize;
        if let Some(cpu) = cpus.nth(position) {
            one.set(cpu);
        }
        sched_setaffinity(None, &one).map_err(unpinned)?;
        Ok(pin)
    }
}
