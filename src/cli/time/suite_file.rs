//! The part of the suite format that a command line can stand for, as types that write it.
//!
//! Each field is the key of that name in docs/suite-format.md. The keys are written in the order of
//! the fields, and one that is `None` is left out. Text is as a suite has it, with placeholders.

use std::ops::Not;

use indexmap::IndexMap;
use serde::{Serialize, Serializer};

use crate::model::{Agree, Better, DoubtKind, OkCodes, Order, Sink};

/// Variables or parameters, each with one value.
pub type TextTable = IndexMap<String, String>;

/// The top of a suite file.
#[derive(Serialize)]
pub struct SuiteFile {
    pub format: i64,
    pub name: &'static str,
    #[serde(rename = "tool")]
    pub tools: Vec<ToolTable>,
    #[serde(rename = "stage")]
    pub stages: Vec<StageTable>,
    #[serde(skip_serializing_if = "Not::not")]
    pub terminal: bool,
    pub sort: Option<Order>,
    pub time_unit: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub show: Vec<String>,
    #[serde(flatten)]
    pub copied_paths: CopiedPaths,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<DoubtKind>,
    #[serde(skip_serializing_if = "TextTable::is_empty")]
    pub env: TextTable,
}

/// The keys that say whose version of a path each revision's copy is to have.
#[derive(Default, Serialize)]
pub struct CopiedPaths {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub same: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub own: Vec<String>,
}

/// A `[[tool]]`, which is a command of `time` or a revision of the Git commands.
#[derive(Default, Serialize)]
pub struct ToolTable {
    pub id: String,
    pub label: Option<String>,
    #[serde(flatten)]
    pub binary: Option<BinaryKeys>,
    pub revision: Option<String>,
    pub build: Option<StepTable>,
}

/// The keys of a tool whose program is looked for at the preflight.
#[derive(Serialize)]
pub struct BinaryKeys {
    pub bin: String,
    pub install: &'static str,
    pub made_by_setup: bool,
}

/// A `[[stage]]`.
#[derive(Serialize)]
pub struct StageTable {
    pub id: &'static str,
    #[serde(flatten)]
    pub own_key: Option<OwnKey>,
    pub warmup: u32,
    pub rounds: Option<u32>,
    pub max_rounds: Option<u32>,
    /// In seconds.
    pub patience: Option<f64>,
    /// In seconds.
    pub timeout: Option<f64>,
    pub agree: Option<Agree>,
    pub ok_codes: Option<OkCodes>,
    pub sink: Option<Sink>,
    pub run_variable: &'static str,
    #[serde(rename = "case")]
    pub cases: Vec<CaseTable>,
}

/// The key that a subcommand gives its stage without being asked. It stands right after the id, in
/// place of the stage's field of the same name.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum OwnKey {
    #[serde(rename = "patience")]
    UsualPatience(u32),
    #[serde(rename = "patience")]
    GivenPatience(f64),
    Rounds(u32),
    Bisect(bool),
}

/// A `[[stage.case]]`.
#[derive(Serialize)]
pub struct CaseTable {
    pub id: String,
    pub params: IndexMap<String, Vec<String>>,
    /// By the id of the tool.
    #[serde(rename = "run")]
    pub runs: IndexMap<String, Runs>,
    #[serde(skip_serializing_if = "Not::not")]
    pub duet: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub why: bool,
    pub harness: Option<String>,
    pub better: Option<Better>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub judge: Vec<String>,
    pub setup: Option<StepTable>,
    pub cleanup: Option<StepTable>,
    #[serde(skip_serializing_if = "TextTable::is_empty")]
    pub env: TextTable,
    pub input: Option<String>,
    pub sink: Option<Sink>,
    pub compare_by: Option<String>,
}

/// The ways in which one tool runs a case. A single one is written as a table, and not as a list.
#[derive(Clone)]
pub struct Runs(pub Vec<RunTable>);

impl Serialize for Runs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.as_slice() {
            [only] => only.serialize(serializer),
            several => several.serialize(serializer),
        }
    }
}

/// One timed command, with the hooks and the settings that are its own.
#[derive(Clone, Serialize)]
pub struct RunTable {
    #[serde(flatten)]
    pub command: CommandKey,
    pub before: Option<StepTable>,
    pub after: Option<StepTable>,
    #[serde(skip_serializing_if = "TextTable::is_empty")]
    pub env: TextTable,
    #[serde(flatten)]
    pub output: Option<OutputKey>,
    #[serde(rename = "where")]
    pub only_where: Option<TextTable>,
    pub label: Option<String>,
    pub typed: Option<String>,
}

/// An untimed command.
#[derive(Clone, Serialize)]
pub struct StepTable {
    #[serde(flatten)]
    pub command: CommandKey,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<String>,
}

/// What a run or a step starts.
#[derive(Clone, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CommandKey {
    /// Words, which run without a shell.
    Command(String),
    /// A script for the system's shell.
    Shell(String),
}

/// Where the stdout of a run goes.
#[derive(Clone, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputKey {
    Sink(Sink),
    SinkFile(String),
}
