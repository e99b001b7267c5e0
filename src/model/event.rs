//! Everything that can happen in a run. The journal is a list of these, and every view is a fold of them.
//!
//! The files under `event/` hold what the events carry.

mod gates;
mod host_check;
mod progress;
mod sample;
mod session;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::gates::{Decider, Decision, Gate, SkipCause, StageEnd};
pub use self::host_check::{HostCheck, KeptApart, LeftProcess, Overwritten};
pub use self::progress::{FileStep, Progress};
pub use self::sample::{CellFailure, CheckResult, Extra, FailureKind, Sample};
pub use self::session::{EndCause, Ending, Opening};
use super::amendment::Amendment;
use super::conduct::{NamedFile, TracedRun};
use super::function_round::FunctionRound;
use super::ids::{CellId, GroupId, ResultId, StageId, ToolId};
use super::layouts::{LayoutReadings, Layouts};
use super::metrics::MetricInfo;
use super::named::{NamedResult, Omissions, ResultNotes};
use super::noise::{Noise, WatchedRounds};
use super::plan::Plan;
use super::proof::Proof;
use super::quiet_host::QuietHost;
use super::request::Selection;
use super::revision::{SearchEnd, Side, Suspects};
use super::trace::ChangeTime;

/// The version of the journal and of `benchmarks.json`. A reader refuses a newer major version.
pub const FORMAT: &str = "1.0";

pub fn major_version(format: &str) -> Option<u32> {
    let major = format.split('.').next()?;
    major.parse().ok()
}

/// An event with the time at which it happened: one line of the journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    #[serde(flatten)]
    pub event: Event,
    /// Milliseconds of running time, from the monotonic clock. Breaks between sessions do not count.
    #[serde(default)]
    pub at: u64,
}

impl Record {
    /// Replaces the buffer's bytes by this record's line of the journal.
    pub fn write_line(&self, buffer: &mut Vec<u8>) -> std::io::Result<()> {
        buffer.clear();
        serde_json::to_writer(&mut *buffer, self)?;
        buffer.push(b'\n');
        Ok(())
    }
}

/// One thing that has happened in a run.
///
/// A replay holds every event in memory, so whatever is larger than a [`Sample`] is boxed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// The run has begun. This is the first line of a journal.
    Started(Box<Opening>),
    /// A later session has taken up the run. This is its first line.
    Resumed(Box<Opening>),
    /// The plan has changed: a build or a setup has settled what was pending, or a search has added to it.
    Settled { plan: Arc<Plan> },
    /// The plan has changed in these parts. A journal has this for the `Settled` of a search.
    Amended { changes: Vec<Amendment> },
    /// The operator has chosen a profile, or left out tools, on the matrix.
    Selected(Box<Selection>),
    /// The engine waits at a gate for a decision.
    GateOpened { gate: Gate },
    /// No terminal is there to answer the open gate. The run waits for one for so many seconds.
    Unattended { seconds: f64 },
    /// A terminal has attached, so the open gate waits for as long as it takes.
    Attended,
    /// The open gate has got its answer, and is closed.
    Decided {
        gate: Gate,
        decision: Decision,
        by: Decider,
    },
    /// A stage has begun. Its setup comes next.
    StageStarted { stage: StageId },
    /// A stage is over, and its cleanup has run.
    StageEnded { stage: StageId, end: StageEnd },
    /// A stage is not to be measured. Release 1 gave no `cause`.
    StageSkipped {
        stage: StageId,
        reason: String,
        cause: Option<SkipCause>,
    },
    /// The engine has begun some untimed work, such as a setup or an undo.
    Working { on: String },
    /// The measuring of a group begins or goes on. Its samples past `kept_rounds` are dropped, and a
    /// new attempt sets all of them aside.
    GroupStarted {
        group: GroupId,
        kept_rounds: u32,
        new_attempt: bool,
    },
    /// A group has all its rounds, and its cleanup has run.
    GroupFinished { group: GroupId },
    /// A cell's command is about to start. Round 0 is untimed. Views get this event; the journal does not.
    Running { cell: CellId, round: u32 },
    /// So many bytes of a download have come. Views get this event; the journal does not.
    Downloading { received: u64, total: Option<u64> },
    /// The work on a resource's files has come this far. Views get this event; the journal does not.
    Progressed(Progress),
    /// A build has printed this line. Views get this event; the journal does not.
    Said { line: Box<str> },
    /// A search has narrowed its suspects to these commits.
    Narrowed(Box<Suspects>),
    /// A search has found on which side of the gap a commit lies, or that it cannot be tested.
    Placed { tool: ToolId, side: Box<Side> },
    /// A commit that could not be built or run gets another try.
    Unplaced { tool: ToolId },
    /// A search has come to its end.
    #[serde(rename = "bisected")]
    SearchEnded {
        #[serde(rename = "finding")]
        end: SearchEnd,
    },
    /// A run has named a metric that the plan could not. This comes before the metric's first sample.
    MetricFound {
        group: GroupId,
        metric: Box<MetricInfo>,
    },
    /// A harness has printed these results for the first time. They take the group's next ids.
    ResultsFound {
        group: GroupId,
        results: Vec<NamedResult>,
        #[serde(default, skip_serializing_if = "ResultNotes::is_empty")]
        notes: Box<ResultNotes>,
    },
    /// A cell's harness has reported an error for one of its results. If that is about one figure, `name` is its label.
    ResultFailed {
        cell: CellId,
        name: Box<str>,
        reason: Box<str>,
    },
    /// These results need no more than so many rounds, so the harness is asked only for the others.
    ResultsClosed {
        group: GroupId,
        results: Vec<ResultId>,
        rounds: u32,
    },
    /// A cell's harness has spoken of these benchmarks, and has given no result for them.
    ResultsOmitted {
        cell: CellId,
        omissions: Box<Omissions>,
    },
    /// A cell and its reference have had one more round under the profiler.
    #[serde(rename = "profiled")]
    FunctionsTimed {
        cell: CellId,
        reference: CellId,
        times: Arc<FunctionRound>,
    },
    /// A cell gets no more rounds under the profiler in this session. Its timed ones stand.
    #[serde(rename = "profile_failed")]
    FunctionTimingFailed { cell: CellId, reason: String },
    /// A revision's cell has had its traced run. This takes the place of what an earlier one showed.
    Proved { cell: CellId, proof: Arc<Proof> },

    /// A cell has had a run under the tracer, which went so. This takes the place of an earlier one.
    Traced { cell: CellId, run: Arc<TracedRun> },
    /// The rounds of a group are of these versions of the files that its commands name.
    FilesNamed {
        group: GroupId,
        files: BTreeMap<String, NamedFile>,
        /// When the files were looked at, if they were.
        #[serde(default)]
        noted_at: Option<ChangeTime>,
    },
    /// Just these of a group's named files now differ from what its rounds were of.
    FilesChanged { group: GroupId, files: Vec<String> },
    /// It is settled in which layouts the group's programs run, for all the rounds of this attempt.
    LaidOut {
        group: GroupId,
        layouts: Box<Layouts>,
    },
    /// Linking programs of the group anew has taken so much more time.
    Linked { group: GroupId, milliseconds: u64 },
    /// After its rounds, a cell has been timed in a few layouts again and again.
    LayoutsRead {
        cell: CellId,
        readings: Arc<LayoutReadings>,
    },
    /// A cell has had a timed run that counts.
    Sample(Sample),
    /// A cell's next samples hold duets with this reference.
    Paired { cell: CellId, reference: CellId },
    /// A cell has failed, and gets no more runs.
    CellFailed(Box<CellFailure>),
    /// The rows of a cell's output have been counted.
    Counted { cell: CellId, rows: u64 },
    /// A check of a cell has had its first result, or its first failure.
    Checked {
        cell: CellId,
        #[serde(flatten)]
        check: Box<CheckResult>,
    },
    /// A cell has given a metric whose value is a word.
    Noted {
        cell: CellId,
        name: Box<str>,
        value: Box<str>,
    },
    /// A cell's program is no tool's binary, and has this SHA-256.
    Hashed { cell: CellId, sha256: String },
    /// The programs that a cell's command names had these SHA-256 hashes at its first timed run.
    Programs {
        cell: CellId,
        hashes: BTreeMap<String, String>,
    },
    /// A cell has had its first run that wrote output, or its first that wrote none.
    Wrote {
        cell: CellId,
        anything: bool,
        bytes: Option<u64>,
    },
    /// A run's peak memory was no higher than this, which it may only have inherited from the launcher.
    AtMemoryFloor { cell: CellId, bytes: u64 },
    /// The engine has seen a reason to read a cell's figures with care. An older journal has no `code`.
    Flagged {
        cell: CellId,
        warning: Box<str>,
        code: Option<Box<str>>,
    },
    /// The host's settings have been made and read back. It comes again at teardown if one has not held.
    Quieted(Box<QuietHost>),
    /// The machine has done this beside some rounds of a group.
    Noise {
        group: GroupId,
        #[serde(flatten)]
        watched: Box<WatchedRounds>,
    },
    /// The next round is held, because the machine is busy with this. Views get this event; the journal does not.
    Holding(Box<Noise>),
    /// A round was held for so long. The machine has become quiet, or else the time for waiting is used up.
    Held { milliseconds: u64, is_quiet: bool },
    /// The operator has paused between two rounds, or has gone on.
    Paused { paused: bool },
    /// The gate of the assembly has been passed, so the draft is to be written at teardown.
    Assembled,
    /// The teardown has begun. No gate opens after this.
    TeardownStarted,
    /// A teardown or a later restore has compared the host with how it was found.
    HostChecked(Box<HostCheck>),
    /// The session is over. This is its last event.
    Ended(Box<Ending>),
    /// A later version has written an event that this one does not know.
    #[serde(other)]
    Unknown,
}

impl Event {
    /// Whether the journal gets it. The others only tell a view what the engine is busy with.
    pub fn is_journaled(&self) -> bool {
        !matches!(
            self,
            Self::Running { .. }
                | Self::Downloading { .. }
                | Self::Progressed(_)
                | Self::Said { .. }
                | Self::Holding(_)
        )
    }

    /// Whether it comes at the pace of the rounds, so that views need not wake for it.
    pub fn is_frequent(&self) -> bool {
        let is_of_rounds = matches!(
            self,
            Self::Sample(_) | Self::Linked { .. } | Self::Noise { .. }
        );
        is_of_rounds || !self.is_journaled()
    }
}
