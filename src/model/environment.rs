//! The machine that a run was made on. It holds nothing that identifies a piece of hardware.

use serde::{Deserialize, Serialize};

use super::text::counted;
use super::units::{BYTES, format_value};

/// The system and the hardware, as a session found them at its start.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Environment {
    pub host_name: String,
    /// `linux`, `windows` or `macos`.
    pub platform: String,
    pub os: Option<String>,
    pub kernel: Option<String>,
    pub architecture: String,
    pub cpu_model: Option<String>,
    pub logical_cpu_count: usize,
    pub memory_total_bytes: Option<u64>,
    pub cpu_power: CpuPower,
    pub timestamp_reliability: TimestampReliability,
    pub elevated: bool,
    pub load_average: Option<f64>,
    pub drives: Vec<Drive>,
    /// What will make the timings noisy.
    pub noise: Vec<String>,
}

/// What decides the speed of the CPU, as far as the system tells.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CpuPower {
    pub governor: Option<String>,
    pub reported_frequency_khz: Option<u64>,
    pub ac_online: Option<bool>,
}

/// Where the dates of a run come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TimestampReliability {
    SystemClock,
    #[default]
    #[serde(other)]
    Unknown,
}

/// A mounted filesystem.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Drive {
    pub mount_point: String,
    pub filesystem: String,
    pub kind: Option<String>,
    pub total_bytes: Option<u64>,
    pub free_bytes: Option<u64>,
}

impl Environment {
    /// The host's name, followed by its headline.
    pub fn description(&self) -> String {
        format!("{} ({})", self.host_name, self.headline())
    }

    /// The machine in one line.
    pub fn headline(&self) -> String {
        let system = self.os.as_ref().unwrap_or(&self.platform);
        let mut parts = vec![format!("{system} {}", self.architecture)];

        let cpus = counted(self.logical_cpu_count, "CPU");
        match &self.cpu_model {
            Some(model) => parts.push(format!("{model}, {cpus}")),
            None => parts.push(cpus),
        }
        if let Some(bytes) = self.memory_total_bytes {
            parts.push(format_value(bytes as f64, BYTES));
        }
        if let Some(is_online) = self.cpu_power.ac_online {
            let power = if is_online { "on mains" } else { "on battery" };
            parts.push(power.to_owned());
        }
        parts.join(" · ")
    }
}
