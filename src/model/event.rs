//! Everything that can happen in a run. The journal is a list of these, and every view is a fold of them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::baseline::Baseline;
use super::environment::Environment;
use super::plan::{CellId, GroupId, Plan, Request, Selection, Settings, StageId};

/// The version of the journal and of `benchmarks.json`. A reader refuses a newer major version.
pub const FORMAT: &str = "1.0";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    #[serde(flatten)]
    pub event: Event,
    /// Milliseconds of running time, from the monotonic clock. Breaks between sessions do not count.
    #[serde(default)]
    pub at: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Started(Box<Opening>),
    Resumed(Box<Opening>),
    /// The plan again, with what was pending settled.
    Settled {
        plan: Box<Plan>,
    },
    Selected(Box<Selection>),
    GateOpened {
        gate: Gate,
    },
    Decided {
        gate: Gate,
        decision: Decision,
        by: Decider,
    },
    StageStarted {
        stage: StageId,
    },
    StageEnded {
        stage: StageId,
        end: StageEnd,
    },
    StageSkipped {
        stage: StageId,
        reason: String,
    },
    /// Untimed work, such as a setup or an undo.
    Working {
        on: String,
    },
    /// Samples past `kept_rounds` are dropped. A new attempt sets all earlier ones aside.
    GroupStarted {
        group: GroupId,
        kept_rounds: u32,
        new_attempt: bool,
    },
    GroupFinished {
        group: GroupId,
    },
    /// A command is about to start. Round 0 is untimed. Views get this event; the journal does not.
    Running {
        cell: CellId,
        round: u32,
    },
    /// Views get this event; the journal does not.
    Downloading {
        received: u64,
        total: Option<u64>,
    },
    /// How far the work on a resource's files is. Views get this event; the journal does not.
    Progressed(Progress),
    Sample(Sample),
    CellFailed(Box<CellFailure>),
    Counted {
        cell: CellId,
        rows: u64,
    },
    Checked(Box<CheckResult>),
    Noted {
        cell: CellId,
        name: Box<str>,
        value: Box<str>,
    },
    /// The SHA-256 of a cell's program, where that is no tool's binary.
    Hashed {
        cell: CellId,
        sha256: String,
    },
    /// The SHA-256 of each program that a cell's command names, at its first timed run.
    Programs {
        cell: CellId,
        hashes: BTreeMap<String, String>,
    },
    /// The first run of a cell that wrote output, or the first that wrote none.
    Wrote {
        cell: CellId,
        anything: bool,
    },
    /// A run's peak memory was no higher than this, which it may only have inherited from the launcher.
    AtMemoryFloor {
        cell: CellId,
        bytes: u64,
    },
    Flagged {
        cell: CellId,
        warning: String,
    },
    Paused {
        paused: bool,
    },
    Assembled,
    TeardownStarted,
    HostChecked(Box<HostCheck>),
    Ended(Box<Ending>),
    /// An event of a later version.
    #[serde(other)]
    Unknown,
}

impl Event {
    pub fn is_journaled(&self) -> bool {
        !matches!(self, Self::Running { .. } | Self::Downloading { .. } | Self::Progressed(_))
    }

    /// Whether it comes at the pace of the rounds, so that views need not wake for it.
    pub fn is_frequent(&self) -> bool {
        matches!(self, Self::Running { .. } | Self::Downloading { .. } | Self::Progressed(_) | Self::Sample(_))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub step: FileStep,
    pub percent: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum FileStep {
    #[default]
    Listing,
    Reading,
    Copying,
    /// Of what is about to be overwritten.
    Keeping,
    Writing,
    Syncing,
}

impl std::fmt::Display for Progress {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let verb = match self.step {
            FileStep::Listing => "listing",
            FileStep::Reading => "reading",
            FileStep::Copying => "copying",
            FileStep::Keeping => "keeping changes",
            FileStep::Writing => "writing",
            FileStep::Syncing => return formatter.write_str("syncing"),
        };
        write!(formatter, "{verb} {}%", self.percent)
    }
}

/// The host, compared with its first fingerprint. It is back when there are no problems.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HostCheck {
    pub problems: Vec<String>,
    /// The parts of resources in which a change would not show.
    pub unseen: Vec<String>,
    pub left_running: Vec<LeftProcess>,
    pub overwritten: Overwritten,
    /// The undo list is empty, so another restore could not mend the problems.
    pub nothing_to_undo: bool,
}

/// A process that a step has left.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeftProcess {
    pub pid: u32,
    pub name: String,
}

/// The files that a restore replaced or removed, by whether there is a copy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overwritten {
    pub kept: usize,
    pub not_kept: usize,
}

impl Overwritten {
    pub fn add(&mut self, more: Self) {
        self.kept += more.kept;
        self.not_kept += more.not_kept;
    }
}

/// How a session on a bundle begins.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Opening {
    pub format: String,
    pub engine_version: String,
    pub time: String,
    pub bundle: String,
    pub request: Request,
    pub settings: Settings,
    pub selection: Selection,
    pub environment: Environment,
    pub plan: Plan,
    pub baseline: Option<Baseline>,
}

/// One timed run. Times are in nanoseconds and memory in bytes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub cell: u32,
    pub round: u32,
    pub wall: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peak_rss: Option<std::num::NonZeroU64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extra: Option<Box<Extra>>,
}

/// What few samples have, kept apart so that a million of the others stay small.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Extra {
    #[serde(skip_serializing_if = "indexmap::IndexMap::is_empty")]
    pub metrics: indexmap::IndexMap<String, f64>,
    /// An accepted exit code other than 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CellFailure {
    pub cell: CellId,
    pub kind: FailureKind,
    pub reason: String,
    pub stderr: String,
    /// It came before any run of its sitting, so a resumed run keeps the cell's rounds.
    #[serde(default)]
    pub in_setup: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    TimedOut,
    /// The run showed that this host cannot do it.
    Unsupported,
    #[default]
    #[serde(other)]
    Error,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckResult {
    pub cell: CellId,
    pub name: String,
    pub passed: bool,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gate {
    Plan,
    KeepTools,
    Stage(StageId),
    /// The matrix again, once a stage's setup has shown how large the targets are.
    Settled(StageId),
    Assembly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Proceed,
    ProceedWithAll,
    Skip,
    Back,
    Abort,
}

impl Decision {
    pub fn word(self) -> &'static str {
        match self {
            Self::Proceed => "proceed",
            Self::ProceedWithAll => "proceed with all",
            Self::Skip => "skip",
            Self::Back => "back",
            Self::Abort => "abort",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decider {
    Operator,
    /// `--auto`, or an earlier "proceed with all".
    Auto,
    /// A signal came, or the terminal was gone.
    Nobody,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StageEnd {
    Finished,
    Skipped,
    /// Stopped to go back to its gate.
    Stopped,
    Aborted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub time: Option<String>,
    pub cause: EndCause,
    pub message: Option<String>,
    pub exit_code: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EndCause {
    Finished,
    PreflightOnly,
    Aborted,
    /// benchgate itself failed.
    Failed,
    /// The process was killed, or the machine went down.
    #[serde(other)]
    CutShort,
}
