//! What one round of `--why` has seen of a cell and of its reference.

use serde::{Deserialize, Serialize};

use super::named::NamedResult;
use super::stacks::{FunctionTimes, Stacks};
use super::unrecognized::Unrecognized;

/// One run of a cell and one of its reference under the profiler, and perhaps one more of each for their waits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FunctionRound {
    pub own: FunctionTimes,
    pub theirs: FunctionTimes,
    /// The rounds of older bundles have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stacks: Option<OfBoth<Stacks>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waits: Option<OfBoth<Vec<Wait>>>,
    /// The harness ran this alone. The seconds are then those of one iteration.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<NamedResult>,
    /// The samplers of runtimes saw nearly all the work, so the next round needs no perf.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_interpreted: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blind_spots: Vec<BlindSpot>,
}

/// The same thing of a cell and of its reference.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OfBoth<T> {
    pub own: T,
    pub theirs: T,
}

/// The system calls of one kind in one run, on one object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Wait {
    pub call: String,
    pub object: WaitObject,
    pub count: u64,
    /// For how long the whole command stood still in them.
    pub seconds: f64,
}

/// What a system call was made on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WaitObject {
    #[default]
    Nothing,
    /// By its name alone, as each side has folders of its own.
    File(String),
    /// Files that are too many, or whose names change, to be named.
    Files,
    Socket,
    Pipe,
    #[serde(untagged)]
    Unknown(Unrecognized),
}

/// A part of the work that a round could not see into.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BlindSpot {
    /// perf cannot run. The text says why, and what to do.
    NoPerf(String),
    /// A process of this runtime gave no samples of its own.
    Unsampled(Runtime),
    /// Java has recorded, and its `jfr` was not found.
    NoReaderForJava,
    /// The system does not let the command be traced.
    UntracedCommand,
    /// The system does not let a running service be traced.
    UntracedService,
    #[serde(untagged)]
    Unknown(Unrecognized),
}

/// A runtime that can name the functions of its own language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Runtime {
    Python,
    Node,
    Java,
}

impl FunctionRound {
    /// Every text that may name a file.
    pub(super) fn paths_mut(&mut self) -> Vec<&mut String> {
        let mut paths = Vec::new();
        if let Some(OfBoth { own, theirs }) = &mut self.stacks {
            let frames = own.frames.iter_mut().chain(&mut theirs.frames);
            paths.extend(frames.map(|frame| &mut frame.file));
        }
        if let Some(OfBoth { own, theirs }) = &mut self.waits {
            for wait in own.iter_mut().chain(theirs) {
                if let WaitObject::File(name) = &mut wait.object {
                    paths.push(name);
                }
            }
        }
        paths
    }
}

impl<T> OfBoth<T> {
    pub fn each(&self) -> [&T; 2] {
        [&self.own, &self.theirs]
    }
}

impl<T> From<[T; 2]> for OfBoth<T> {
    fn from([own, theirs]: [T; 2]) -> Self {
        Self { own, theirs }
    }
}
