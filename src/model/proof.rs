//! The doubts on a side, and what one traced run of a revision's cell has shown: whether it runs its own code.

use serde::{Deserialize, Serialize};

use super::conduct::ProcessEnd;
use super::doubt::DoubtKind;
use super::ids::CellId;
use super::trace::TraceObstacle;
use super::unrecognized::Unrecognized;
use super::work::Outlet;

/// The evidence on one cell, in brief. The bundle's file has every path.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Proof {
    /// Why the run could not be traced whole. The files that the command names were still checked.
    pub obstacle: Option<TraceObstacle>,
    pub counts: FileCounts,
    /// The first few files that it used of its own copy, from the top of that.
    pub own_files: Vec<String>,
    /// The hash of all that it used of its own. Two sides with the same one did the same work.
    pub digest: Option<String>,
    pub doubts: Vec<SideDoubt>,
    /// The name of the file in the bundle that lists all that it used.
    pub listing: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unexplained: Option<UnexplainedFile>,
    /// The first few files that it read from the real work tree, and of which its reference has another version.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub edited_inputs: Vec<String>,
}

/// An older binary file outside the copies that a side has used, and that belongs neither to the system,
/// nor to a toolchain, nor to the dependencies. It may have been made from any source of the project.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnexplainedFile {
    pub file: String,
    /// The hash of all sources of the side's copy.
    pub digest_of_sources: String,
}

/// How many files a side executed, mapped or read, by where they lie.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileCounts {
    pub own: usize,
    pub laid_in: usize,
    /// Those that the user shares on purpose.
    pub inputs: usize,
    /// Those of dependency folders, and of the stores of toolchains.
    pub dependencies: usize,
    pub others: usize,
}

/// A reason to think that a side's figures are not those of the work that was meant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SideDoubt {
    /// The first file that it is about, if its cause is about files.
    pub file: String,
    /// How many further files it holds for.
    pub more_files: usize,
    pub cause: DoubtCause,
    /// The operator accepts doubts of its kind, so it withholds nothing.
    pub is_allowed: bool,
}

/// What is wrong with the file of a doubt, or else with the side's runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "is")]
pub enum DoubtCause {
    /// It lies in the real work tree, and the side's run used it.
    RunUsedWorkTree,
    /// It lies in the real work tree, and the side's build used it.
    BuildUsedWorkTree,
    /// It is the project's code as the user once built or installed it.
    BuiltFromWorkTree,
    /// It lies outside, and was used in place of this file of the copy, in which the sides differ.
    StandsInFor { own_file: String },
    /// It lies outside, and was made before the run from this file of the copy, in which the sides differ.
    MadeEarlierFrom { source: String },
    /// It lies in the copy of the tool with this id.
    InOtherCopy { side: String },
    /// It is where the side was built, which is not where it runs.
    AtBuildingPlace,
    /// It lies outside the copies, and was last changed by another side.
    WrittenBy { writer: Writer },
    /// It is the program of a side that used nothing of its copy.
    UsesNothingOwn,
    /// It was laid in from head, as was all that the side used of its copy.
    OnlyLaidIn,
    /// It is a program from outside, and all that the side used of its copy is data that the command names.
    OnlyNamedData,
    /// It is data that only one side has brought, and the sides differ in nothing else that they used.
    ChangeIsLaidIn,
    /// It is data that a setup or a hook has made, in sizes that are far apart.
    PreparedInputDiffers { bytes: u64, other_bytes: u64 },
    /// It is data that the command names or a benchmark's script, and the sides differ in it and in this other file.
    InputDiffers {
        other_file: String,
        /// A build or a hook makes it, so there is no version of head's to lay in.
        is_made: bool,
    },
    /// It pins this package, of which the sides share one version and ask for different ones.
    PinsOtherVersion { package: String, installed: String },
    /// A command names or uses it, and it has changed since the rounds.
    FileChanged,
    /// The side exits with one code, and its counterpart with another.
    ExitCodeDiffers {
        code: i32,
        other: Counterpart,
        other_code: i32,
    },
    /// Every run of the side has failed, the first with this code, and was kept only as any code is accepted.
    NeverSucceeded { code: i32 },
    /// A process of the side died in a way that is a failure whatever the other side does.
    ProcessDied { process: ProcessEnd },
    /// A process of the side failed, and none of its counterpart did so.
    ProcessFailed {
        process: ProcessEnd,
        other: Counterpart,
    },
    /// A process of the counterpart failed, and none of the side did so.
    OtherProcessFailed {
        process: ProcessEnd,
        other: Counterpart,
    },
    /// The smallest outputs of the two are far apart.
    OutputDiffers {
        bytes: u64,
        other: Counterpart,
        other_bytes: u64,
    },
    /// Only one of the two has rows.
    RowsDiffer {
        rows: u64,
        other: Counterpart,
        other_rows: u64,
    },
    /// The side often leaves processes, which are then ended.
    LeftProcesses,
    /// The `ready` step of the side's service passed before that was started.
    AnsweredEarly,
    /// The side's ratio to the other is one thing in turns, and another when each follows itself.
    DependsOnOrder {
        other: CellId,
        in_turns: f64,
        alone: f64,
    },
    /// Both name this input, and only one of the two has opened it.
    InputUnread {
        input: String,
        other: Counterpart,
        /// It is the side that has left it unread, and not its counterpart.
        is_own: bool,
    },
    /// The traced runs of the two have sent amounts that are far apart to this place.
    HiddenOutputDiffers {
        outlet: Outlet,
        bytes: u64,
        other: Counterpart,
        other_bytes: u64,
    },
    #[serde(untagged)]
    Unknown(Unrecognized),
}

/// What a side's conduct is set against.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Counterpart {
    Cell(CellId),
    /// The same cell, as the baseline has it.
    Baseline,
}

/// Who changed a file outside the copies. A side is given by the id of its tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Writer {
    Build(String),
    Setup(String),
    Run(String),
    /// The sides took turns at the time, in the rounds of an earlier case.
    Rounds,
    /// A side of an earlier run of benchgate.
    EarlierRun,
}

impl SideDoubt {
    pub fn kind(&self) -> DoubtKind {
        self.cause.kind()
    }
}

impl DoubtCause {
    pub fn kind(&self) -> DoubtKind {
        match self {
            Self::RunUsedWorkTree
            | Self::BuiltFromWorkTree
            | Self::BuildUsedWorkTree
            | Self::MadeEarlierFrom { .. }
            | Self::StandsInFor { .. } => DoubtKind::WorkTree,
            Self::InOtherCopy { .. } | Self::AtBuildingPlace => DoubtKind::OtherCopy,
            Self::WrittenBy { .. } => DoubtKind::SharedFile,
            Self::UsesNothingOwn | Self::OnlyLaidIn | Self::OnlyNamedData => DoubtKind::NoOwnFile,
            Self::InputDiffers { .. }
            | Self::ChangeIsLaidIn
            | Self::PreparedInputDiffers { .. } => DoubtKind::InputDiffers,
            Self::PinsOtherVersion { .. } => DoubtKind::DependencyDiffers,
            Self::FileChanged => DoubtKind::StaleRounds,
            Self::ExitCodeDiffers { .. } | Self::NeverSucceeded { .. } => DoubtKind::ExitCode,
            Self::ProcessDied { .. }
            | Self::ProcessFailed { .. }
            | Self::OtherProcessFailed { .. } => DoubtKind::HiddenFailure,
            Self::OutputDiffers { .. } | Self::RowsDiffer { .. } => DoubtKind::OutputSize,
            Self::HiddenOutputDiffers { .. } => DoubtKind::OutputSize,
            Self::InputUnread { .. } => DoubtKind::UnreadInput,
            Self::LeftProcesses => DoubtKind::LeftProcesses,
            Self::AnsweredEarly => DoubtKind::AnsweredEarly,
            Self::DependsOnOrder { .. } => DoubtKind::CarryOver,
            Self::Unknown(_) => DoubtKind::Unknown,
        }
    }
}

impl Proof {
    /// Every path in it, any of which may hold a secret.
    pub(super) fn paths_mut(&mut self) -> Vec<&mut String> {
        let mut paths: Vec<&mut String> = self.own_files.iter_mut().collect();
        paths.extend(&mut self.edited_inputs);
        paths.extend(
            self.unexplained
                .as_mut()
                .map(|unexplained| &mut unexplained.file),
        );
        for doubt in &mut self.doubts {
            paths.push(&mut doubt.file);
            if let DoubtCause::StandsInFor { own_file: path }
            | DoubtCause::MadeEarlierFrom { source: path }
            | DoubtCause::InputDiffers {
                other_file: path, ..
            } = &mut doubt.cause
            {
                paths.push(path);
            }
        }
        paths
    }
}
