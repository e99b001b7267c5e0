//! The machine that a run was made on. It holds nothing that identifies a piece of hardware.

use serde::{Deserialize, Serialize};

use super::text::counted;
use super::units::{BYTES, format_value};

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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CpuPower {
    pub governor: Option<String>,
    pub reported_frequency_khz: Option<u64>,
    pub ac_online: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TimestampReliability {
    SystemClock,
    #[default]
    #[serde(other)]
    Unknown,
}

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
    pub fn description(&self) -> String {
        format!("{} ({})", self.host_name, self.headline())
    }

    /// The machine in one line.
    pub fn headline(&self) -> String {
        let cpus = counted(self.logical_cpu_count, "CPU");
        let parts = [
            Some(format!(
                "{} {}",
                self.os.as_ref().unwrap_or(&self.platform),
                self.architecture
            )),
            Some(
                self.cpu_model
                    .as_ref()
                    .map_or(cpus.clone(), |model| format!("{model}, {cpus}")),
            ),
            self.memory_total_bytes
                .map(|bytes| format_value(bytes as f64, BYTES)),
            self.cpu_power
                .ac_online
                .map(|online| if online { "on mains" } else { "on battery" }.to_owned()),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }
}
