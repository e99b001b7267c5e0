//! The metrics that a job asks for beyond those of the wait: counters, sampled memory, and the work of a server.

mod counters;
mod footprint;

use std::io;
use std::time::{Duration, Instant};

use self::counters::Counter;
use super::processes::{self, Process};
use crate::model::Gauge;
use crate::runners::protocol::Job;

const SAMPLING_PAUSE: Duration = Duration::from_millis(2);

/// Why this machine cannot read it.
pub fn gauge_obstacle(gauge: Gauge) -> Option<String> {
    let lacks_sums =
        gauge.is_memory() && footprint::proportional_size(std::process::id() as i32).is_none();
    lacks_sums
        .then(|| "/proc has no smaps_rollup here".to_owned())
        .or_else(|| counters::obstacle(gauge))
}

/// The greatest memory so far of all that a launcher or a keeper has been brought.
struct Peak {
    gauge: Gauge,
    keeper: Process,
    bytes: Option<u64>,
}

pub struct Gauges {
    counters: Vec<(Gauge, Counter)>,
    peaks: Vec<Peak>,
    next_sample: Option<Instant>,
    /// The keeper of the server, and the CPU time of that before the run.
    server: Option<(Process, Duration)>,
}

fn kept_by(keeper: &Process, all: &[Process]) -> Vec<Process> {
    processes::with_descendants(all, |process| process.is_kept_by(keeper))
}

fn server_time(keeper: &Process) -> Option<Duration> {
    footprint::cpu_time(keeper, &kept_by(keeper, &processes::list()))
}

impl Gauges {
    /// `server` is the keeper of the job's service.
    pub fn begin(job: &Job, server: Option<Process>) -> io::Result<Self> {
        let peak = |gauge: &Gauge| {
            let keeper = if gauge.is_of_service() {
                server.clone()
            } else {
                processes::find(std::process::id() as i32)
            };
            Some(Peak {
                gauge: *gauge,
                keeper: keeper?,
                bytes: None,
            })
        };
        let peaks = job
            .gauges
            .iter()
            .filter(|gauge| gauge.is_memory())
            .filter_map(peak)
            .collect();
        let counters = job
            .gauges
            .iter()
            .filter_map(|gauge| Some(Counter::open(*gauge)?.map(|it| (*gauge, it))));
        let counters = counters.collect::<io::Result<_>>()?;
        let server = server.filter(|_| job.gauges.contains(&Gauge::ServiceCpu));
        let server = server.and_then(|keeper| server_time(&keeper).map(|time| (keeper, time)));
        Ok(Self {
            counters,
            peaks,
            next_sample: None,
            server,
        })
    }

    fn raise_peaks(&mut self) {
        let all = processes::list();
        for peak in &mut self.peaks {
            peak.bytes = peak
                .bytes
                .max(footprint::memory(&kept_by(&peak.keeper, &all)));
        }
    }

    /// Samples the memory if that is due, and says how long it is until the next time.
    pub fn sample(&mut self) -> Option<Duration> {
        self.peaks.first()?;
        if self.next_sample.is_none_or(|due| due <= Instant::now()) {
            let began = Instant::now();
            self.raise_peaks();
            // On one CPU, the command is left half of the time at least.
            self.next_sample = Some(Instant::now() + SAMPLING_PAUSE.max(began.elapsed()));
        }
        self.next_sample
            .map(|due| due.saturating_duration_since(Instant::now()))
    }

    pub fn finish(mut self) -> Vec<(Gauge, f64)> {
        let server = self
            .server
            .take()
            .and_then(|(keeper, before)| server_time(&keeper)?.checked_sub(before));
        if !self.peaks.is_empty() {
            self.raise_peaks();
        }
        let counts = self
            .counters
            .iter_mut()
            .filter_map(|(gauge, counter)| Some((*gauge, counter.read()?)));
        let peaks = self
            .peaks
            .iter()
            .map(|peak| (peak.gauge, peak.bytes.unwrap_or(0) as f64));
        counts
            .chain(peaks)
            .chain(server.map(|time| (Gauge::ServiceCpu, time.as_secs_f64())))
            .collect()
    }
}
