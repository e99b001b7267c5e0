//! The catalogue of metrics: each one's unit, its better direction, and its name in words.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::units::{BYTES, SECONDS, format_ratio};

pub const WALL: &str = "wall";
pub const USER: &str = "user";
pub const SYSTEM: &str = "system";
pub const PEAK_RSS: &str = "peak_rss";
pub const ROWS: &str = "rows";
/// A command's user and system time while it shared one CPU with another.
pub const DUET_CPU: &str = "duet_cpu";
/// That of the cell's reference, in the same duet.
pub const DUET_REFERENCE_CPU: &str = "duet_reference_cpu";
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
    match name {
        WALL => "wall time".to_owned(),
        DUET_CPU => "CPU time in duets".to_owned(),
        _ => name.replace('_', " "),
    }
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
    pub fn exactly(value: f64) -> Self {
        Self { value, interval: Some((value, value)) }
    }

    pub fn inverse(self) -> Self {
        Self { value: 1.0 / self.value, interval: self.interval.map(|(low, high)| (1.0 / high, 1.0 / low)) }
    }

    /// The ratio or one of its ends. In a narrow interval near 1, two decimals would hide what was found.
    pub fn digits_of(&self, figure: f64) -> String {
        let is_fine = self.interval.is_some_and(|(low, high)| 0.95 < low && low < high && high < 1.05);
        if is_fine { format!("{figure:.3}") } else { format_ratio(figure) }
    }

    /// `0.56 [0.49, 0.61]`.
    pub fn as_ratio(&self) -> String {
        let ends = self.interval.map(|(low, high)| format!(" [{}, {}]", self.digits_of(low), self.digits_of(high)));
        self.digits_of(self.value) + &ends.unwrap_or_default()
    }

    /// `0.49 to 0.61`.
    pub fn as_range(&self) -> Option<String> {
        self.interval.map(|(low, high)| format!("{} to {}", self.digits_of(low), self.digits_of(high)))
    }
}
