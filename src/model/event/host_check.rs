//! How a teardown or a restore has left the host.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::model::os_text::text_of;
use crate::model::text::at_most;

const MOST_NAMED_PROCESSES: usize = 10;
const MOST_NAMED_FILES: usize = 20;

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

/// A process that a step of the suite has started, and that was still running after teardown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeftProcess {
    pub pid: u32,
    pub name: String,
}

/// The files that a restore replaced or removed, by what has become of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Overwritten {
    /// How many are kept in the bundle.
    pub kept: usize,
    pub not_kept: usize,
    /// The first of those that were not kept, which made room on a full disk.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub given_way: Vec<String>,
    /// Those that hold a secret, or for which the bundle had no room.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept_apart: Option<KeptApart>,
}

/// Files that a restore replaced or removed, and that are kept in the state folder instead of the bundle.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KeptApart {
    pub files: usize,
    pub folder: String,
}

impl HostCheck {
    /// What a host without problems may still differ in.
    pub fn exceptions(&self) -> Vec<String> {
        let mut exceptions = Vec::new();

        if !self.left_running.is_empty() {
            let names = self.left_running.iter().map(LeftProcess::label);
            let names = at_most(MOST_NAMED_PROCESSES, names, |count| format!("{count} more"));
            exceptions.push(format!(
                "Still running, from the suite's steps: {}. A `cleanup` can end them.",
                names.join(", ")
            ));
        }
        for part in &self.unseen {
            exceptions.push(format!("Not checked: {part}"));
        }
        exceptions
    }
}

impl LeftProcess {
    fn label(&self) -> String {
        format!("{} (process {})", self.name, self.pid)
    }
}

impl Overwritten {
    /// Counts a file that was given up to make room on a full disk.
    pub fn note_given_way(&mut self, file: &Path) {
        self.not_kept += 1;
        if self.given_way.len() < MOST_NAMED_FILES {
            self.given_way.push(text_of(file));
        }
    }
}
