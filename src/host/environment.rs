//! Looks at the machine, and at what on it will disturb the timings.

use std::time::{Duration, SystemTime};

use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

use super::os;
use crate::model::{Drive, Environment, TimestampReliability, without_identifiers};

/// The start of 2025. No copy of this program is older, so a clock that says otherwise was never set.
const EARLIEST_PLAUSIBLE: Duration = Duration::from_secs(1_735_689_600);
const PLAUSIBLE_SPAN: Duration = Duration::from_secs(75 * 365 * 24 * 3600);

pub fn host_name() -> String {
    System::host_name().unwrap_or_default()
}

/// The time of day, as a bundle writes it.
pub fn timestamp() -> String {
    humantime::format_rfc3339_seconds(SystemTime::now().max(SystemTime::UNIX_EPOCH)).to_string()
}

pub fn survey() -> Environment {
    let wanted = RefreshKind::nothing()
        .with_cpu(CpuRefreshKind::nothing())
        .with_memory(MemoryRefreshKind::nothing().with_ram());
    let system = System::new_with_specifics(wanted).ok();
    let cpu_model = system
        .as_ref()
        .and_then(|system| system.cpus().first())
        .map(|cpu| cpu.brand().trim().to_owned());
    let since_earliest = (SystemTime::UNIX_EPOCH + EARLIEST_PLAUSIBLE).elapsed();
    let anonymous = |drive: Drive| Drive {
        mount_point: without_identifiers(&drive.mount_point),
        ..drive
    };
    let mut environment = Environment {
        host_name: host_name(),
        platform: std::env::consts::OS.to_owned(),
        os: System::long_os_version().ok(),
        kernel: System::kernel_version().ok(),
        architecture: std::env::consts::ARCH.to_owned(),
        cpu_model: cpu_model.filter(|model| !model.is_empty()),
        logical_cpu_count: std::thread::available_parallelism().map_or(1, usize::from),
        memory_total_bytes: system
            .map(|system| system.total_memory())
            .filter(|bytes| *bytes > 0),
        cpu_power: os::cpu_power(),
        timestamp_reliability: match since_earliest.is_ok_and(|since| since < PLAUSIBLE_SPAN) {
            true => TimestampReliability::SystemClock,
            false => TimestampReliability::Unknown,
        },
        elevated: os::is_elevated(),
        load_average: os::load_average(),
        drives: os::drives().into_iter().map(anonymous).collect(),
        noise: Vec::new(),
    };
    environment.noise = noise(&environment);
    environment
}

fn noise(environment: &Environment) -> Vec<String> {
    let busy = environment
        .load_average
        .filter(|load| *load >= (environment.logical_cpu_count as f64 / 2.0).max(1.0));
    let governor = environment
        .cpu_power
        .governor
        .as_deref()
        .filter(|governor| *governor != "performance");
    let warnings = [
        busy.map(|load| format!("Load is {load:.1}. Timings will be noisy.")),
        (environment.cpu_power.ac_online == Some(false))
            .then(|| "On battery. The CPU may be slowed; plug it in.".to_owned()),
        governor.map(|governor| {
            format!("The CPU governor is {governor}, so the clock speed will vary.")
        }),
    ];
    warnings.into_iter().flatten().collect()
}
