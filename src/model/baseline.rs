//! The cells of an earlier run, as a journal and a `baseline.json` store them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::key::{CellKey, Values};
use super::ratio::Estimate;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Baseline {
    pub name: String,
    pub measured: Option<String>,
    pub host: Option<String>,
    pub vars: Values,
    pub cells: Vec<BaselineCell>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

/// What another program's file does not say is `None`, and then matches anything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BaselineCell {
    pub stage: String,
    pub benchmark_id: String,
    pub tool: String,
    pub target: String,
    pub parameters: Option<Values>,
    pub command: Option<String>,
    pub method: Option<String>,
    pub tool_version: Option<String>,
    pub median: f64,
    pub unit: String,
    pub reference: Option<BaselineReference>,
    pub rounds: Option<usize>,
    /// Of the median.
    pub interval: Option<(f64, f64)>,
    /// The hashes of its programs. There are none where they would not show every change.
    pub programs: BTreeSet<String>,
    /// That of `median`. An older file does not name it.
    pub metric: Option<String>,
    /// Its other judged metrics, and its named results.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<BaselineFigure>,
    /// In a file that knows its cells only by their names and commands: the command, as it was typed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub typed: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BaselineFigure {
    pub metric: String,
    pub result: Option<String>,
    pub unit: String,
    pub median: f64,
    pub interval: Option<(f64, f64)>,
    /// To the cell's reference.
    pub ratio: Option<Estimate>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BaselineReference {
    pub tool: String,
    /// Its version, or the hash of its binary if it states none.
    pub version: Option<String>,
    /// `None` on the reference's own cell.
    pub ratio: Option<Estimate>,
}

impl BaselineCell {
    /// Parameters that are not said count as none.
    pub fn key(&self) -> CellKey {
        let Self {
            stage,
            benchmark_id,
            tool,
            target,
            parameters,
            ..
        } = self.clone();
        CellKey {
            stage,
            benchmark_id,
            tool,
            target,
            parameters: parameters.unwrap_or_default(),
        }
    }
}
