//! The catalogue of metrics: each one's unit, its better direction, and its name in words.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::units::{BYTES, SECONDS, format_ratio};

pub const WALL: &str = "wall";
pub const USER: &str = "user";
pub const SYSTEM: &str = "system";
pub const PEAK_RSS: &str = "peak_rss";
pub const ROWS: &str = "rows";
/// The start of the name of a phase's time, which is taken when its line arrives.
pub const PHASE_PREFIX: &str = "phase_arrival.";

/// What is measured for every run, with its unit.
pub const STANDARD_METRICS: [(&str, &str); 4] =
    [(WALL, SECONDS), (USER, SECONDS), (SYSTEM, SECONDS), (PEAK_RSS, BYTES)];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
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
}

impl MetricInfo {
    /// One of which less is better.
    pub fn cost(name: &str, unit: &str) -> Self {
        Self { name: name.to_owned(), unit: unit.to_owned(), better: Better::Lower }
    }
}

pub fn metric_words(name: &str) -> String {
    if name == WALL { "wall time".to_owned() } else { name.replace('_', " ") }
}

/// The metrics of one group, beyond the standard ones. It starts with those of the plan, and runs may add to it.
#[derive(Clone, Debug, Default)]
pub struct Catalogue(IndexMap<String, MetricInfo>);

impl Catalogue {
    pub fn declare(&mut self, metric: &MetricInfo) {
        self.0.insert(metric.name.clone(), metric.clone());
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn get(&self, name: &str) -> MetricInfo {
        let standard = STANDARD_METRICS.iter().find(|(known, _)| *known == name);
        match (standard, self.0.get(name)) {
            (Some((_, unit)), _) => MetricInfo::cost(name, unit),
            (None, Some(declared)) => declared.clone(),
            // The journals of release 1 do not declare their phases.
            (None, None) => MetricInfo::cost(name, if name.starts_with(PHASE_PREFIX) { SECONDS } else { "" }),
        }
    }
}

/// A median or a ratio, with its interval if that is bounded.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub value: f64,
    pub interval: Option<(f64, f64)>,
}

impl Estimate {
    pub fn inverse(self) -> Self {
        Self { value: 1.0 / self.value, interval: self.interval.map(|(low, high)| (1.0 / high, 1.0 / low)) }
    }

    /// `0.56 [0.49, 0.61]`.
    pub fn as_ratio(&self) -> String {
        let interval = self.interval.map(|(low, high)| format!(" [{}, {}]", format_ratio(low), format_ratio(high)));
        format_ratio(self.value) + &interval.unwrap_or_default()
    }
}
