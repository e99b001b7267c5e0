//! The engine's end of the observer, which runs a command for `--why`.
//!
//! The observer is this binary again, put in front of the command's words. A profiler attaches to it from outside, so the
//! command has the surroundings that it was timed in.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::programs::{own_program, with_located_program};
use crate::model::{Command, Invocation, Wait, text_of};

/// The first argument that makes this binary an observer. Its orders and the command's words follow.
const OBSERVER_ARGUMENT: &str = "--internal-observer";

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

/// Does not return if this process's arguments ask for an observer.
pub fn serve_as_observer(arguments: &[OsString]) {
    if arguments
        .get(1)
        .is_some_and(|first| first == OBSERVER_ARGUMENT)
    {
        #[cfg(all(
            target_os = "linux",
            any(target_arch = "x86_64", target_arch = "aarch64")
        ))]
        super::os::observer::observe(&arguments[2..]);
    }
}

impl Orders {
    /// The command as it runs under an observer. One that cannot start stays as it is, so that the launcher says why.
    pub fn wrap(&self, command: &Command) -> io::Result<Command> {
        let mut wrapped = command.clone();
        let own_words = match with_located_program(command).map(|located| located.invocation) {
            Ok(Invocation::Words(words)) => words,
            Ok(Invocation::Shell(script)) => vec!["/bin/sh".to_owned(), "-c".to_owned(), script],
            Ok(Invocation::Refused { .. }) | Err(_) => return Ok(wrapped),
        };

        let mut words = vec![
            text_of(own_program()?),
            OBSERVER_ARGUMENT.to_owned(),
            serde_json::to_string(self)?,
        ];
        words.extend(own_words);
        wrapped.invocation = Invocation::Words(words);
        wrapped
            .veiled
            .get_or_insert_with(|| Box::new(command.clone()));
        Ok(wrapped)
    }
}

impl Observation {
    pub fn read(report: &Path) -> io::Result<Self> {
        Ok(serde_json::from_slice(&std::fs::read(report)?)?)
    }
}
