//! Two things that keep the launcher light on Linux. Both only tune, so a call that fails is passed
//! over.

use std::ops::Range;

use rustix::process::Pid;
use rustix::thread::{CpuSet, gettid, sched_getaffinity, sched_getcpu, sched_setaffinity};

/// The CPUs that this thread may use, which it gets back when this is dropped.
pub struct Affinity(Option<CpuSet>);

impl Affinity {
    pub fn keep() -> Self {
        Self(sched_getaffinity(None).ok())
    }
}

impl Drop for Affinity {
    fn drop(&mut self) {
        if let Some(cpus) = &self.0 {
            let _ = sched_setaffinity(None, cpus);
        }
    }
}

pub fn thread_id() -> i32 {
    gettid().as_raw_nonzero().get()
}

/// Brings a sleeping thread of the engine onto this CPU, and stays there for its next request.
///
/// Waking an idle CPU for the reply, and another for the request, can take a third as long as a
/// short command. Each side takes its own CPUs back as soon as it wakes, so no command ever
/// inherits the pin.
pub fn meet(thread: i32) -> Affinity {
    let kept = Affinity::keep();
    let cpu = sched_getcpu();
    if kept.0.is_none() || cpu >= CpuSet::MAX_CPU {
        return kept;
    }
    let mut here = CpuSet::new();
    here.set(cpu);
    if sched_setaffinity(Pid::from_raw(thread), &here).is_ok() {
        let _ = sched_setaffinity(None, &here);
    }
    kept
}

/// The addresses in a line of `/proc/self/maps`, if a file is mapped there and cannot be written.
fn read_only_file(line: &str) -> Option<Range<usize>> {
    let (addresses, rest) = line.split_once(" r-")?;
    if !rest.contains(" /") {
        return None;
    }
    let (start, end) = addresses.split_once('-')?;
    let start = usize::from_str_radix(start, 16).ok()?;
    let end = usize::from_str_radix(end, 16).ok()?;
    Some(start..end)
}

/// Cuts the mappings of this program and its libraries into stripes.
///
/// A page fault maps up to 2 MiB around itself, but never past the end of its mapping. All that is
/// mapped in the launcher counts towards the peak memory of every command that it starts.
pub fn limit_mapped_code() {
    // Narrower stripes lower the floor, but each one adds to the launcher's start.
    const STRIPE: usize = 16 << 10;
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
    for Range { start, end } in maps.lines().filter_map(read_only_file) {
        for stripe in (start..end).step_by(2 * STRIPE) {
            let length = STRIPE.min(end - stripe);
            // SAFETY: the advice changes no content. It only differs from its neighbours', which
            // splits the mapping.
            unsafe { libc::madvise(stripe as *mut libc::c_void, length, libc::MADV_RANDOM) };
        }
    }
}
