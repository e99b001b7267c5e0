//! The programs that a shell was to run and could not: it did not find them, or could not execute them.
//!
//! No process becomes such a program, and a shell may not even start one for it.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::Path;

use indexmap::IndexSet;

use super::{LONGEST_NAME, Process, Processes};
use crate::model::{Fate, FileUse, ProcessEnd, ProcessNumber, ProcessRole, clip, text_of};

/// A shell's exit codes for a file that it cannot execute, and for one that it does not find.
const CODES_OF_SHELLS: [i32; 2] = [126, 127];

/// The names of the files that shells have looked for.
#[derive(Default)]
pub struct Searches {
    first_missed: HashMap<ProcessNumber, OsString>,
    /// Those that were missed in a folder of programs.
    missed_programs: IndexSet<OsString>,
    found: HashSet<OsString>,
}

impl Searches {
    pub fn note(&mut self, process: ProcessNumber, is_shell: bool, path: &Path, usage: FileUse) {
        let Some(name) = path.file_name() else {
            return;
        };
        // A shell looks for translations of its message.
        let is_translation = || path.iter().any(|part| text_of(part).starts_with("locale"));

        match usage {
            FileUse::Missed if is_shell && !is_translation() => {
                self.first_missed
                    .entry(process)
                    .or_insert_with(|| name.to_owned());
                if path.parent().is_some_and(|folder| folder.ends_with("bin")) {
                    self.missed_programs.insert(name.to_owned());
                }
            }
            FileUse::Looked if is_shell => drop(self.found.insert(name.to_owned())),
            FileUse::Executed(_) => drop(self.found.insert(name.to_owned())),
            _ => {}
        }
    }

    /// The name is empty if the process has missed nothing.
    pub fn missed_by(&self, process: ProcessNumber) -> &OsStr {
        self.first_missed
            .get(&process)
            .map_or(OsStr::new(""), OsString::as_os_str)
    }
}

impl Process {
    /// Whether a shell has started it for a program that it could not become.
    pub(super) fn is_unstarted(&self) -> bool {
        let has_given_up =
            matches!(self.fate, Some(Fate::Exited(code)) if CODES_OF_SHELLS.contains(&code));
        has_given_up && !self.has_become && self.last_child.is_none()
    }
}

impl Processes<'_> {
    pub(super) fn shown(&self, name: &OsStr) -> String {
        clip(&self.secrets.scrub(&text_of(name)), LONGEST_NAME)
    }

    /// Those that were searched for in vain along `PATH`. A script may only have asked whether they are there.
    pub(super) fn unfound_programs(&self) -> impl Iterator<Item = ProcessEnd> {
        let missed = self.searches.missed_programs.iter();
        let unfound = missed.filter(|name| !self.searches.found.contains(*name));
        unfound.map(|name| ProcessEnd {
            program: self.shown(name),
            arguments: 0,
            role: ProcessRole::InScript,
            fate: Fate::NotStarted,
            ends_stage: false,
        })
    }
}
