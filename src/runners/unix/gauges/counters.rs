//! The counters of `perf_event_open`, in user space, for a command and all that it starts.

use std::io;

use perf_event::Builder;
use perf_event::events::{Event, Hardware, Software};

use crate::model::Gauge;

pub struct Counter {
    counter: perf_event::Counter,
    /// From what it counts to the metric's unit.
    scale: f64,
}

fn event_of(gauge: Gauge) -> Option<(Event, f64)> {
    match gauge {
        Gauge::Instructions => Some((Hardware::INSTRUCTIONS.into(), 1.0)),
        Gauge::Cycles => Some((Hardware::CPU_CYCLES.into(), 1.0)),
        Gauge::CacheMisses => Some((Hardware::CACHE_MISSES.into(), 1.0)),
        Gauge::CacheReferences => Some((Hardware::CACHE_REFERENCES.into(), 1.0)),
        Gauge::BranchMisses => Some((Hardware::BRANCH_MISSES.into(), 1.0)),
        Gauge::TaskClock => Some((Software::TASK_CLOCK.into(), 1e-9)),
        Gauge::TreeMemory | Gauge::ServiceMemory | Gauge::ServiceCpu => None,
    }
}

/// A CPU has few counters, and the kernel lets more than that take turns. One that never had a turn tells nothing.
fn extrapolated(count: u64, enabled: u64, running: u64) -> Option<f64> {
    (running > 0).then(|| count as f64 * (enabled as f64 / running as f64))
}

impl Counter {
    /// It is this process's own, and stays off here. Each child inherits it, and turns it on with its exec.
    pub fn open(gauge: Gauge) -> Option<io::Result<Self>> {
        let (event, scale) = event_of(gauge)?;
        let mut builder = Builder::new().kind(event);
        builder.inherit(true).enable_on_exec(true);
        Some(builder.build().map(|counter| Self { counter, scale }))
    }

    pub fn read(&mut self) -> Option<f64> {
        let found = self.counter.read_count_and_time().ok()?;
        Some(extrapolated(found.count, found.time_enabled, found.time_running)? * self.scale)
    }
}

/// Tries it on some work of this thread, since a virtual machine may offer a counter that stays at zero.
pub fn obstacle(gauge: Gauge) -> Option<String> {
    let try_out = |mut counter: Counter| {
        counter.counter.enable()?;
        std::hint::black_box(Vec::from_iter(
            (0..1 << 20).map(|_| fastrand::bool().then(|| fastrand::u64(..))),
        ));
        Ok(counter.read().is_some_and(|count| count > 0.0))
    };
    match Counter::open(gauge)?.and_then(try_out) {
        Ok(true) => None,
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Some(
            "counters are forbidden here. Set the sysctl kernel.perf_event_paranoid to 2, and in a container allow \
             perf_event_open"
                .to_owned(),
        ),
        _ => Some("this machine has no such counter, like many virtual ones. Use cpu, or --duet".to_owned()),
    }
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
