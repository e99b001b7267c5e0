//! Everything that can happen in a run. The journal is a list of these, and every view is a fold of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use nonmax::{NonMaxU32, NonMaxU64};
use serde::{Deserialize, Serialize};

use super::baseline::Baseline;
use super::environment::Environment;
use super::ids::{CellId, GroupId, ResultId, StageId, ToolId};
use super::metrics::{MetricInfo, STANDARD_METRICS, USAGE_METRICS};
use super::named::{FunctionRound, NamedResult};
use super::plan::Plan;
use super::request::{Request, Selection};
use super::revision::{SearchEnd, Side, Suspects};
use super::settings::Settings;
use super::text::at_most;
use super::unrecognized::Unrecognized;

/// The version of the journal and of `benchmarks.json`. A reader refuses a newer major version.
pub const FORMAT: &str = "1.0";

pub fn major_version(format: &str) -> Option<u32> {
    format.split('.').next()?.parse().ok()
}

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
    /// The first line of a journal.
    Started(Box<Opening>),
    /// The first line of each later session.
    Resumed(Box<Opening>),
    /// The plan again, with what was pending settled.
    Settled { plan: Arc<Plan> },
    /// The operator changed the matrix.
    Selected(Box<Selection>),
    /// The engine waits for a decision.
    GateOpened { gate: Gate },
    /// The open gate is closed.
    Decided {
        gate: Gate,
        decision: Decision,
        by: Decider,
    },
    /// Its setup comes next.
    StageStarted { stage: StageId },
    /// Its cleanup has run.
    StageEnded { stage: StageId, end: StageEnd },
    /// Release 1 gave no `cause`.
    StageSkipped {
        stage: StageId,
        reason: String,
        cause: Option<SkipCause>,
    },
    /// Untimed work, such as a setup or an undo.
    Working { on: String },
    /// Samples past `kept_rounds` are dropped. A new attempt sets all earlier ones aside.
    GroupStarted {
        group: GroupId,
        kept_rounds: u32,
        new_attempt: bool,
    },
    /// It has all its rounds, and its cleanup has run.
    GroupFinished { group: GroupId },
    /// A command is about to start. Round 0 is untimed. Views get this event; the journal does not.
    Running { cell: CellId, round: u32 },
    /// Views get this event; the journal does not.
    Downloading { received: u64, total: Option<u64> },
    /// How far the work on a resource's files is. Views get this event; the journal does not.
    Progressed(Progress),
    /// The latest line of a build's output. Views get this event; the journal does not.
    Said { line: Box<str> },
    /// What a search has left.
    Narrowed(Box<Suspects>),
    /// A search has found on which side of the gap a commit lies, or that it cannot be tested.
    Placed { tool: ToolId, side: Box<Side> },
    /// A search has come to its end.
    #[serde(rename = "bisected")]
    SearchEnded {
        #[serde(rename = "finding")]
        end: SearchEnd,
    },
    /// A metric that only a run could name. It comes before its first sample.
    MetricFound {
        group: GroupId,
        metric: Box<MetricInfo>,
    },
    /// Results that a harness has printed for the first time. They take the group's next ids.
    ResultsFound {
        group: GroupId,
        results: Vec<NamedResult>,
    },
    /// The harness reported an error for one of its results.
    ResultFailed {
        cell: CellId,
        name: Box<str>,
        reason: Box<str>,
    },
    /// One more round under the profiler.
    #[serde(rename = "profiled")]
    FunctionsTimed {
        cell: CellId,
        reference: CellId,
        times: Arc<FunctionRound>,
    },
    /// The cell gets no more rounds under the profiler in this sitting. Its timed ones stand.
    #[serde(rename = "profile_failed")]
    FunctionTimingFailed { cell: CellId, reason: String },
    /// A timed run that counts.
    Sample(Sample),
    /// The cell's next samples hold duets with this one.
    Paired { cell: CellId, reference: CellId },
    /// The cell gets no more runs.
    CellFailed(Box<CellFailure>),
    /// The rows of its output.
    Counted { cell: CellId, rows: u64 },
    /// A check's first result, or its first failure.
    Checked {
        cell: CellId,
        #[serde(flatten)]
        check: Box<CheckResult>,
    },
    /// A metric that is a word.
    Noted {
        cell: CellId,
        name: Box<str>,
        value: Box<str>,
    },
    /// The SHA-256 of a cell's program, where that is no tool's binary.
    Hashed { cell: CellId, sha256: String },
    /// The SHA-256 of each program that a cell's command names, at its first timed run.
    Programs {
        cell: CellId,
        hashes: BTreeMap<String, String>,
    },
    /// The first run of a cell that wrote output, or the first that wrote none.
    Wrote { cell: CellId, anything: bool },
    /// A run's peak memory was no higher than this, which it may only have inherited from the launcher.
    AtMemoryFloor { cell: CellId, bytes: u64 },
    /// A reason to read a cell's figures with care. An older journal has no `code`.
    Flagged {
        cell: CellId,
        warning: Box<str>,
        code: Option<Box<str>>,
    },
    /// The operator paused between two rounds, or went on.
    Paused { paused: bool },
    /// The draft is to be written at teardown.
    Assembled,
    /// No gate opens after this.
    TeardownStarted,
    /// By a teardown, or by a later restore.
    HostChecked(Box<HostCheck>),
    /// A session's last event.
    Ended(Box<Ending>),
    /// An event of a later version.
    #[serde(other)]
    Unknown,
}

impl Event {
    pub fn is_journaled(&self) -> bool {
        !matches!(
            self,
            Self::Running { .. }
                | Self::Downloading { .. }
                | Self::Progressed(_)
                | Self::Said { .. }
        )
    }

    /// Whether it comes at the pace of the rounds, so that views need not wake for it.
    pub fn is_frequent(&self) -> bool {
        !self.is_journaled() || matches!(self, Self::Sample(_))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub step: FileStep,
    pub percent: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum FileStep {
    #[default]
    Listing,
    Reading,
    Copying,
    /// Of what is about to be overwritten.
    #[strum(serialize = "keeping changes")]
    Keeping,
    Writing,
    Syncing,
}

impl std::fmt::Display for Progress {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.step {
            FileStep::Syncing => write!(formatter, "{}", self.step),
            step => write!(formatter, "{step} {}%", self.percent),
        }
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
    /// The cleanups that failed, and that nothing will try again. What they were to undo may still be there.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub abandoned: Vec<String>,
}

impl HostCheck {
    /// What a host without problems may still differ in.
    pub fn exceptions(&self) -> Vec<String> {
        const MOST_NAMED: usize = 10;
        let name = |process: &LeftProcess| format!("{} (process {})", process.name, process.pid);
        let names = at_most(MOST_NAMED, self.left_running.iter().map(name), |count| {
            format!("{count} more")
        });
        let running = (!names.is_empty()).then(|| {
            format!(
                "Still running, from the suite's steps: {}. A `cleanup` can end them.",
                names.join(", ")
            )
        });
        running
            .into_iter()
            .chain(
                self.unseen
                    .iter()
                    .map(|part| format!("Not checked: {part}")),
            )
            .collect()
    }
}

/// A process that a step has left.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeftProcess {
    pub pid: u32,
    pub name: String,
}

/// The files that a restore replaced or removed, by what has become of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Overwritten {
    /// In the bundle.
    pub kept: usize,
    pub not_kept: usize,
    /// The first of those that were not kept, which made room on a full disk.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub given_way: Vec<String>,
    /// Those that hold a secret, or for which the bundle had no room.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept_apart: Option<KeptApart>,
}

/// Files that are kept in the state folder, and not in the bundle.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KeptApart {
    pub files: usize,
    pub folder: String,
}

impl Overwritten {
    pub fn note_given_way(&mut self, file: &std::path::Path) {
        const MOST_NAMED: usize = 20;
        self.not_kept += 1;
        if self.given_way.len() < MOST_NAMED {
            self.given_way.push(super::os_text::text_of(file));
        }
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
    pub plan: Arc<Plan>,
    pub baseline: Option<Baseline>,
}

/// One timed run. Times are in nanoseconds and memory in bytes. These types are the smallest, as a replay holds all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub cell: CellId,
    pub round: u32,
    pub wall: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<NonMaxU64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system: Option<NonMaxU64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peak_rss: Option<std::num::NonZeroU64>,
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
    /// The values of the standard metrics, in their order.
    pub fn standard(&self) -> [Option<f64>; STANDARD_METRICS.len()] {
        let [user, system] = [self.user, self.system].map(|time| Some(time?.get() as f64 / 1e9));
        [
            Some(self.wall as f64 / 1e9),
            user,
            system,
            self.peak_rss.map(|bytes| bytes.get() as f64),
        ]
    }

    /// The values of the usage metrics, in their order. The samples of release 1, which count no faults, have none.
    pub fn usage(&self) -> [Option<f64>; USAGE_METRICS.len()] {
        let times = self
            .user
            .zip(self.system)
            .filter(|_| self.page_faults.is_some());
        let cpu = times.map(|(user, system)| (user.get() as f64 + system.get() as f64) / 1e9);
        let [faults, switches] =
            [self.page_faults, self.context_switches].map(|count| Some(count?.get().into()));
        let [read, written, output] = [self.read_bytes, self.written_bytes, self.output_bytes]
            .map(|bytes| Some(bytes?.get() as f64));
        [cpu, faults, switches, read, written, output]
    }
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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub results: Vec<(ResultId, f64)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CellFailure {
    pub cell: CellId,
    pub kind: FailureKind,
    pub reason: String,
    pub stderr: String,
    /// It came before any run of its sitting, so a resumed run keeps the cell's rounds.
    pub in_setup: bool,
}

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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckResult {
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
    #[serde(untagged)]
    Unknown(Unrecognized),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Decision {
    Proceed,
    #[strum(serialize = "proceed with all")]
    ProceedWithAll,
    Skip,
    Back,
    Abort,
    #[strum(serialize = "an answer of a newer benchgate")]
    #[serde(untagged)]
    Unknown(Unrecognized),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decider {
    Operator,
    /// `--auto`, or an earlier "proceed with all".
    Auto,
    /// A signal came, or the terminal was gone.
    Nobody,
    #[serde(untagged)]
    Unknown(Unrecognized),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StageEnd {
    Finished,
    Skipped,
    /// Stopped to go back to its gate.
    Stopped,
    Aborted,
    #[serde(untagged)]
    Unknown(Unrecognized),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SkipCause {
    Operator,
    Flag,
    /// A stage that it needs did not run.
    Needs,
    #[serde(untagged)]
    Unknown(Unrecognized),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub time: Option<String>,
    pub cause: EndCause,
    pub message: Option<String>,
    pub exit_code: Option<u8>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EndCause {
    Finished,
    PreflightOnly,
    Aborted,
    /// benchgate itself failed.
    Failed,
    /// The process was killed, or the machine went down.
    #[default]
    CutShort,
    #[serde(untagged)]
    Unknown(Unrecognized),
}
