//! What one run of a cell's command gives: its figures, the outcome of a check, or a failure.

use std::num::NonZeroU64;

use indexmap::IndexMap;
use nonmax::{NonMaxU32, NonMaxU64};
use serde::{Deserialize, Serialize};

use crate::model::ids::{CellId, ResultId};
use crate::model::metrics::{STANDARD_METRICS, USAGE_METRICS};
use crate::model::unrecognized::Unrecognized;

const NANOSECONDS_PER_SECOND: f64 = 1e9;

/// One timed run. Times are in nanoseconds and memory in bytes.
///
/// A replay holds every sample, so each field has a type in which `None` takes no further room.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub cell: CellId,
    /// The first timed round is 1.
    pub round: u32,
    pub wall: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<NonMaxU64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system: Option<NonMaxU64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peak_rss: Option<NonZeroU64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra: Option<Box<Extra>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page_faults: Option<NonMaxU32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_switches: Option<NonMaxU32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_bytes: Option<NonMaxU64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub written_bytes: Option<NonMaxU64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_bytes: Option<NonMaxU64>,
}

impl Sample {
    /// The values of [`STANDARD_METRICS`], in their order and their units.
    pub fn standard(&self) -> [Option<f64>; STANDARD_METRICS.len()] {
        let seconds = |time: NonMaxU64| time.get() as f64 / NANOSECONDS_PER_SECOND;
        [
            Some(self.wall as f64 / NANOSECONDS_PER_SECOND),
            self.user.map(seconds),
            self.system.map(seconds),
            self.peak_rss.map(|bytes| bytes.get() as f64),
        ]
    }

    /// The values of [`USAGE_METRICS`], in their order and their units.
    pub fn usage(&self) -> [Option<f64>; USAGE_METRICS.len()] {
        let count = |count: NonMaxU32| f64::from(count.get());
        let bytes = |bytes: NonMaxU64| bytes.get() as f64;
        [
            self.cpu_seconds(),
            self.page_faults.map(count),
            self.context_switches.map(count),
            self.read_bytes.map(bytes),
            self.written_bytes.map(bytes),
            self.output_bytes.map(bytes),
        ]
    }

    fn cpu_seconds(&self) -> Option<f64> {
        match (self.user, self.system, self.page_faults) {
            (Some(user), Some(system), Some(_)) => {
                let nanoseconds = user.get() as f64 + system.get() as f64;
                Some(nanoseconds / NANOSECONDS_PER_SECOND)
            }
            // Release 1 had no usage metrics, and its samples are known by counting no faults.
            _ => None,
        }
    }
}

/// The figures that only few samples have, kept apart so that a million of the others stay small.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Extra {
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub metrics: IndexMap<String, f64>,
    /// An accepted exit code other than 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// The named results that a harness has printed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub results: Vec<(ResultId, f64)>,
    /// The run left processes, which were ended.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub left_processes: bool,
}

/// What has ended the runs of a cell.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CellFailure {
    pub cell: CellId,
    pub kind: FailureKind,
    pub reason: String,
    /// The end of what the failing command wrote there.
    pub stderr: String,
    /// It came before any run of its session, so a resumed run keeps the cell's rounds.
    pub in_setup: bool,
}

/// The way in which a cell has failed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    TimedOut,
    /// The run showed that this host cannot do it.
    Unsupported,
    #[default]
    Error,
    #[serde(untagged)]
    Unknown(Unrecognized),
}

/// The outcome of one check on what a cell's command has done.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckResult {
    pub name: String,
    pub passed: bool,
    pub detail: String,
}
