//! The catalogue of metrics: each one's unit, its better direction, and its name in words.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::conversion::is_time;
use super::units::{BYTES, COUNT, SECONDS};

pub const WALL: &str = "wall";
pub const USER: &str = "user";
pub const SYSTEM: &str = "system";
pub const PEAK_RSS: &str = "peak_rss";
pub const CPU: &str = "cpu";
pub const OUTPUT_BYTES: &str = "output_bytes";
pub const ROWS: &str = "rows";
/// A command's user and system time while it shared one CPU with another.
pub const DUET_CPU: &str = "duet_cpu";
/// That of the cell's reference, in the same duet.
pub const DUET_REFERENCE_CPU: &str = "duet_reference_cpu";
/// The start of the name of a phase's time, which is taken when its line arrives.
pub const PHASE_PREFIX: &str = "phase_arrival.";

/// What is measured for every run, with its unit.
pub const STANDARD_METRICS: [(&str, &str); 4] = [
    (WALL, SECONDS),
    (USER, SECONDS),
    (SYSTEM, SECONDS),
    (PEAK_RSS, BYTES),
];
/// So are these, where the system tells them. A suite's own metric may take one of their names.
pub const USAGE_METRICS: [(&str, &str); 6] = [
    (CPU, SECONDS),
    ("page_faults", COUNT),
    ("context_switches", COUNT),
    ("read_bytes", BYTES),
    ("written_bytes", BYTES),
    (OUTPUT_BYTES, BYTES),
];

/// A metric that the launcher reads only when a case asks for it.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::EnumIter,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[strum(serialize_all = "snake_case")]
pub enum Gauge {
    TreeMemory,
    ServiceMemory,
    ServiceCpu,
    Instructions,
    Cycles,
    CacheMisses,
    BranchMisses,
    TaskClock,
    CacheReferences,
}

impl Gauge {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn info(self) -> MetricInfo {
        match self {
            Self::TreeMemory | Self::ServiceMemory => MetricInfo::cost(self.name(), BYTES),
            Self::ServiceCpu | Self::TaskClock => MetricInfo::cost(self.name(), SECONDS),
            _ => MetricInfo::tally(self.name(), COUNT),
        }
    }

    pub fn is_memory(self) -> bool {
        matches!(self, Self::TreeMemory | Self::ServiceMemory)
    }

    pub fn is_of_service(self) -> bool {
        matches!(self, Self::ServiceMemory | Self::ServiceCpu)
    }

    /// Whether it is found by looking again and again, which would disturb a timed run. Windows keeps a peak itself.
    pub fn is_sampled(self) -> bool {
        self.is_memory() && !cfg!(windows)
    }
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Better {
    #[default]
    Lower,
    Higher,
    #[serde(other)]
    #[strum(serialize = "neither")]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct MetricInfo {
    pub name: String,
    pub unit: String,
    pub better: Better,
    /// Zero is a figure like any other, and no sign of a failure to measure.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_be_zero: bool,
}

impl MetricInfo {
    /// One of which less is better.
    pub fn cost(name: &str, unit: &str) -> Self {
        Self {
            name: name.to_owned(),
            unit: unit.to_owned(),
            better: Better::Lower,
            may_be_zero: false,
        }
    }

    /// A cost of which there may be none.
    pub fn tally(name: &str, unit: &str) -> Self {
        Self {
            may_be_zero: true,
            ..Self::cost(name, unit)
        }
    }

    /// Whether "faster" and "slower" say what is meant.
    pub fn is_duration(&self) -> bool {
        let is_work = [CPU, USER, SYSTEM, Gauge::ServiceCpu.name()].contains(&self.name.as_str());
        is_time(&self.unit) && self.better == Better::Lower && !is_work
    }

    pub fn is_memory(&self) -> bool {
        self.name == PEAK_RSS || self.name.parse().is_ok_and(Gauge::is_memory)
    }
}

pub fn metric_words(name: &str) -> String {
    let words = match (name, name.parse()) {
        (WALL, _) => "wall time",
        (CPU, _) => "CPU time",
        (USER, _) => "user time",
        (SYSTEM, _) => "system time",
        (DUET_CPU, _) => "CPU time in duets",
        (PEAK_RSS, _) => "memory of the largest process",
        (_, Ok(Gauge::TreeMemory)) => "memory of all processes",
        (_, Ok(Gauge::ServiceMemory)) => "memory of the server",
        (_, Ok(Gauge::ServiceCpu)) => "server CPU time",
        _ => return name.replace('_', " "),
    };
    words.to_owned()
}

/// The metrics of one group, beyond the standard ones. It starts with those of the plan, and runs may add to it.
#[derive(Clone, Debug, Default)]
pub struct Catalogue(IndexMap<String, MetricInfo>);

impl Catalogue {
    pub fn declare(&mut self, metric: &MetricInfo) {
        self.0.insert(metric.name.clone(), metric.clone());
    }

    /// Keeps a unit that only a run could tell.
    pub fn declare_planned(&mut self, metric: &MetricInfo) {
        if !metric.unit.is_empty() || !self.contains(&metric.name) {
            self.declare(metric);
        }
    }

    /// A metric of the plan, with the unit that a run has told.
    pub fn settled<'a>(&'a self, planned: &'a MetricInfo) -> &'a MetricInfo {
        if planned.unit.is_empty() {
            self.0.get(&planned.name).unwrap_or(planned)
        } else {
            planned
        }
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn get(&self, name: &str) -> MetricInfo {
        let unit_in = |table: &[(&str, &'static str)]| {
            table
                .iter()
                .find(|known| known.0 == name)
                .map(|known| known.1)
        };
        match (unit_in(&STANDARD_METRICS), self.0.get(name)) {
            (Some(unit), _) => MetricInfo::cost(name, unit),
            (None, Some(declared)) => declared.clone(),
            (None, None) if let Some(unit) = unit_in(&USAGE_METRICS) => MetricInfo {
                may_be_zero: name != CPU,
                ..MetricInfo::cost(name, unit)
            },
            // The journals of release 1 do not declare their phases.
            (None, None) => MetricInfo::cost(
                name,
                if name.starts_with(PHASE_PREFIX) {
                    SECONDS
                } else {
                    ""
                },
            ),
        }
    }
}

/// One figure over another. Two zeros are equal.
pub fn quotient(own: f64, theirs: f64) -> f64 {
    if own == theirs { 1.0 } else { own / theirs }
}
