//! The metrics that a job asks for beyond those of the wait: counters, sampled memory, and the work
//! of a server.

mod counters;
mod footprint;

use std::io;
use std::time::{Duration, Instant};

use self::counters::Counter;
use super::processes::{self, Process};
use crate::model::Gauge;
use crate::runners::protocol::Job;

const SAMPLING_PAUSE: Duration = Duration::from_millis(2);

/// Why this machine cannot read a gauge, if it cannot.
pub fn gauge_obstacle(gauge: Gauge) -> Option<String> {
    if gauge.is_memory() && footprint::proportional_size(std::process::id() as i32).is_none() {
        return Some("/proc has no smaps_rollup here".to_owned());
    }
    counters::obstacle(gauge)
}

/// The greatest memory so far of all that a launcher or a keeper has been brought.
struct Peak {
    gauge: Gauge,
    keeper: Process,
    bytes: Option<u64>,
}

/// The gauges of one job, from just before its start to its end.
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
    /// Sets up the job's gauges. `server` is the keeper of the job's service.
    pub fn begin(job: &Job, server: Option<Process>) -> io::Result<Self> {
        let mut peaks = Vec::new();
        for &gauge in job.gauges.iter().filter(|gauge| gauge.is_memory()) {
            let keeper = if gauge.is_of_service() {
                server.clone()
            } else {
                processes::find(std::process::id() as i32)
            };
            if let Some(keeper) = keeper {
                peaks.push(Peak {
                    gauge,
                    keeper,
                    bytes: None,
                });
            }
        }
        let mut counters = Vec::new();
        for &gauge in &job.gauges {
            if let Some(counter) = Counter::open(gauge)? {
                counters.push((gauge, counter));
            }
        }
        let mut gauges = Self {
            counters,
            peaks,
            next_sample: None,
            server: None,
        };
        if job.gauges.contains(&Gauge::ServiceCpu)
            && let Some(keeper) = server
            && let Some(time) = server_time(&keeper)
        {
            gauges.server = Some((keeper, time));
        }
        Ok(gauges)
    }

    fn raise_peaks(&mut self) {
        let all = processes::list();
        for peak in &mut self.peaks {
            let bytes = footprint::memory(&kept_by(&peak.keeper, &all));
            peak.bytes = peak.bytes.max(bytes);
        }
    }

    /// Samples the memory if that is due, and says how long it is until the next time.
    pub fn sample(&mut self) -> Option<Duration> {
        if self.peaks.is_empty() {
            return None;
        }
        if self.next_sample.is_none_or(|due| due <= Instant::now()) {
            let began = Instant::now();
            self.raise_peaks();
            // On one CPU, the command is left half of the time at least.
            self.next_sample = Some(Instant::now() + SAMPLING_PAUSE.max(began.elapsed()));
        }
        self.next_sample
            .map(|due| due.saturating_duration_since(Instant::now()))
    }

    /// The CPU time that the server has used since the job began.
    fn server_work(&self) -> Option<Duration> {
        let (keeper, before) = self.server.as_ref()?;
        server_time(keeper)?.checked_sub(*before)
    }

    /// The value of each gauge that could be read.
    pub fn finish(mut self) -> Vec<(Gauge, f64)> {
        let server_work = self.server_work();
        if !self.peaks.is_empty() {
            self.raise_peaks();
        }
        let mut values = Vec::new();
        for (gauge, counter) in &mut self.counters {
            if let Some(count) = counter.read() {
                values.push((*gauge, count));
            }
        }
        for peak in &self.peaks {
            values.push((peak.gauge, peak.bytes.unwrap_or(0) as f64));
        }
        if let Some(time) = server_work {
            values.push((Gauge::ServiceCpu, time.as_secs_f64()));
        }
        values
    }
}
