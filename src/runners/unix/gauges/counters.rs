//! The counters of `perf_event_open`, in user space, for a command and all that it starts.

use std::io;

use perf_event::Builder;
use perf_event::events::{Event, Hardware, Software};

use crate::model::Gauge;

const SECONDS_PER_NANOSECOND: f64 = 1e-9;

/// One of the kernel's counters, which also counts for all that is started after it is opened.
pub struct Counter {
    counter: perf_event::Counter,
    /// The factor from what is counted to the metric's unit.
    scale: f64,
}

/// The event that a gauge counts, and the factor to its unit.
fn event_of(gauge: Gauge) -> Option<(Event, f64)> {
    match gauge {
        Gauge::Instructions => Some((Hardware::INSTRUCTIONS.into(), 1.0)),
        Gauge::Cycles => Some((Hardware::CPU_CYCLES.into(), 1.0)),
        Gauge::CacheMisses => Some((Hardware::CACHE_MISSES.into(), 1.0)),
        Gauge::CacheReferences => Some((Hardware::CACHE_REFERENCES.into(), 1.0)),
        Gauge::BranchMisses => Some((Hardware::BRANCH_MISSES.into(), 1.0)),
        Gauge::TaskClock => Some((Software::TASK_CLOCK.into(), SECONDS_PER_NANOSECOND)),
        Gauge::TreeMemory
        | Gauge::ServiceMemory
        | Gauge::ServiceCpu
        | Gauge::Queued
        | Gauge::Blocked => None,
    }
}

/// The count for the whole time.
///
/// A CPU has few counters, and the kernel lets more than that take turns. One that never had a turn
/// tells nothing.
fn extrapolated(count: u64, enabled: u64, running: u64) -> Option<f64> {
    (running > 0).then(|| count as f64 * (enabled as f64 / running as f64))
}

impl Counter {
    /// Opens the counter of a gauge, if the gauge is one.
    ///
    /// The counter is this process's own, and stays off here. Each child inherits it, and turns it
    /// on with its exec.
    pub fn open(gauge: Gauge) -> io::Result<Option<Self>> {
        let Some((event, scale)) = event_of(gauge) else {
            return Ok(None);
        };
        let mut builder = Builder::new().kind(event);
        builder.inherit(true).enable_on_exec(true);
        let counter = builder.build()?;
        Ok(Some(Self { counter, scale }))
    }

    /// Counts the CPU seconds of a running thread from now on, with those of all that it starts.
    pub fn of_work(thread: i32) -> io::Result<Self> {
        let mut builder = Builder::new()
            .kind(Software::TASK_CLOCK)
            .observe_pid(thread);
        builder.inherit(true);
        let mut counter = builder.build()?;
        counter.enable()?;
        Ok(Self {
            counter,
            scale: SECONDS_PER_NANOSECOND,
        })
    }

    /// Tries the counter on some work of this thread, since a virtual machine may offer one that
    /// stays at zero.
    fn counts_anything(mut self) -> io::Result<bool> {
        self.counter.enable()?;
        // Random branches and a large buffer cause every kind of event.
        let work: Vec<Option<u64>> = (0..1 << 20)
            .map(|_| fastrand::bool().then(|| fastrand::u64(..)))
            .collect();
        std::hint::black_box(work);
        Ok(self.read().is_some_and(|count| count > 0.0))
    }

    /// The count so far, in the metric's unit.
    pub fn read(&mut self) -> Option<f64> {
        let found = self.counter.read_count_and_time().ok()?;
        let count = extrapolated(found.count, found.time_enabled, found.time_running)?;
        Some(count * self.scale)
    }
}

/// Why this machine cannot count a gauge, if the gauge is a counter.
pub fn obstacle(gauge: Gauge) -> Option<String> {
    let works = match Counter::open(gauge) {
        Ok(None) => return None,
        Ok(Some(counter)) => counter.counts_anything(),
        Err(error) => Err(error),
    };
    let why = match works {
        Ok(true) => return None,
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            "counters are forbidden here. Set the sysctl kernel.perf_event_paranoid to 2, and in \
             a container allow perf_event_open"
        }
        _ => "this machine has no such counter, like many virtual ones. Use cpu, or --duet",
    };
    Some(why.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_is_scaled_by_its_share_of_the_time_and_is_never_a_made_up_zero() {
        assert_eq!(extrapolated(100, 40, 40), Some(100.0));
        assert_eq!(extrapolated(100, 40, 10), Some(400.0));
        assert_eq!(extrapolated(0, 40, 0), None);
    }
}
