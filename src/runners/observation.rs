//! What the engine tells an observer, and what that answers.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::model::Wait;

/// What an observer is to do beside running its command.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Orders {
    pub task: Task,
    /// The processes of the command's service.
    pub service: Vec<i32>,
    /// Where its [`Observation`] goes.
    pub report: PathBuf,
}

/// What is looked at in one run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Task {
    Stacks {
        /// The words of a profiler that takes the ids of processes as its last argument. It begins at the line `enable` on its
        /// stdin, answers that on its stdout, and ends at an interrupt.
        profiler: Option<Vec<String>>,
        /// The folder in which the runtimes within the command show themselves, and where their samples go.
        samplers: PathBuf,
        /// The same for the service. Its samplers are woken through it.
        service_samplers: Option<PathBuf>,
    },
    Waits,
}

/// What an observer has to tell once its command has ended.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Observation {
    /// Its own id, whose samples are none of the command's.
    pub observer: u32,
    /// What the profiler said, if it did not begin.
    pub refusal: Option<String>,
    /// There are none unless the command could be traced.
    pub waits: Option<Vec<Wait>>,
    pub has_untraced_service: bool,
}

impl Observation {
    pub fn read(report: &Path) -> io::Result<Self> {
        Ok(serde_json::from_slice(&std::fs::read(report)?)?)
    }
}
