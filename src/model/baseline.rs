//! The cells of an earlier run, as a journal and a `baseline.json` store them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::conduct::Conduct;
use super::key::{CellKey, Values};
use super::metrics::Better;
use super::named::Omissions;
use super::ratio::Estimate;

/// The figures of an earlier run, against which those of a later one are set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Baseline {
    pub name: String,
    /// When the earlier run was made.
    pub measured: Option<String>,
    pub host: Option<String>,
    pub vars: Values,
    pub cells: Vec<BaselineCell>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

/// One cell of a baseline: what it was, how it was measured, and its figures.
///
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
    /// The interval of the median.
    pub interval: Option<(f64, f64)>,
    /// The hashes of its programs. There are none where they would not show every change.
    pub programs: BTreeSet<String>,
    /// The metric of the median. An older file does not name it.
    pub metric: Option<String>,
    /// Its other judged metrics, and its named results.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<BaselineFigure>,
    /// In a file that knows its cells only by their names and commands: the command, as it was typed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub typed: Option<String>,
    /// The figure that at most one round in twenty was worse than.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slow_end: Option<f64>,
    /// The exit codes of its runs that failed, and were kept all the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_with: Option<BTreeSet<i32>>,
    /// How its runs went. An older file does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conduct: Option<Conduct>,
    /// The share of its runs that may be far past `slow_end`, if that is over one in twenty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slow_share: Option<f64>,
    /// The files that its command names, in the order of their paths.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<BaselineFile>,
    /// How many tests its harness has skipped. An older file does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omissions: Option<Omissions>,
    /// The direction of its metric. An older file does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub better: Option<Better>,
}

/// A file that the command of a baseline's cell names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BaselineFile {
    /// It has no folder, as a later run may be made elsewhere.
    pub name: String,
    /// It is a program or a script, and no data.
    pub is_code: bool,
    /// The start of its hash, which is too short to give a secret away.
    pub hash: Option<String>,
    /// It stands for the hash of a file that was too large to read.
    pub length: Option<u64>,
}

/// What a baseline keeps of a cell's further metric, or of one of its named results.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BaselineFigure {
    pub metric: String,
    pub result: Option<String>,
    pub unit: String,
    pub median: f64,
    pub interval: Option<(f64, f64)>,
    /// Its ratio to the same figure of the cell's reference.
    pub ratio: Option<Estimate>,
    /// The figure that at most one round in twenty was worse than.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slow_end: Option<f64>,
    /// The name of the result with its package or file, if `result` lacks that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub full_name: Option<String>,
    /// The share of its runs that may be far past `slow_end`, if that is over one in twenty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slow_share: Option<f64>,
    /// The unit that was printed after the result, if its regex leaves that out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unread_unit: Option<String>,
    /// The direction of its metric. An older file does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub better: Option<Better>,
}

/// The tool with which a cell of a baseline was compared, and how the cell stood against it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BaselineReference {
    pub tool: String,
    /// Its version, or the hash of its binary if it states none.
    pub version: Option<String>,
    /// The reference's own cell has none.
    pub ratio: Option<Estimate>,
}

impl BaselineCell {
    /// Parameters that are not said count as none.
    pub fn key(&self) -> CellKey {
        CellKey {
            stage: self.stage.clone(),
            benchmark_id: self.benchmark_id.clone(),
            tool: self.tool.clone(),
            target: self.target.clone(),
            parameters: self.parameters.clone().unwrap_or_default(),
        }
    }
}
