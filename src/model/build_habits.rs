//! How a program of a build treats the files that it uses, where a trace alone would mislead.

use std::path::Path;

/// The part that a program plays in a build.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum BuildRole {
    /// All that it reads, and all that its children tell it, may shape all that it does next.
    #[default]
    Ordinary,
    /// It is ordinary, and may judge a file by its size and times without opening it.
    Inspector,
    /// It runs the commands that its files describe, or that the output of other commands does.
    Interpreter,
    /// It runs the commands that its files describe, and only passes their output on.
    Scheduler,
    /// It knows by itself when a job's command has changed, and does again every job whose output
    /// or program is missing.
    Manager,
}

impl BuildRole {
    /// Whether it decides which products are made, and gives up when a command fails.
    pub fn schedules(self) -> bool {
        !matches!(self, Self::Ordinary | Self::Inspector)
    }

    /// Whether what comes through its pipes may shape what it does.
    pub fn heeds_output(self) -> bool {
        !matches!(self, Self::Scheduler | Self::Manager)
    }
}

/// What is known of one program of a build. The default trusts it with nothing.
#[derive(Clone, Copy)]
pub struct BuildHabits {
    pub role: BuildRole,
    /// Whether a file that it writes is a note to itself, which it checks before it relies on it.
    pub is_own_note: fn(&Path) -> bool,
    /// Whether a product that it reads only tells it what can be left undone.
    pub disregards: fn(&Path) -> bool,
    /// For a manager: whether a file shapes its jobs in ways that it does not keep track of.
    pub passes_on: fn(&Path) -> bool,
}

impl Default for BuildHabits {
    fn default() -> Self {
        Self {
            role: BuildRole::default(),
            is_own_note: |_| false,
            disregards: |_| false,
            passes_on: |_| false,
        }
    }
}
