//! Warnings that the engine records as it goes, and the form in which any finding is stored.
//!
//! The name of each variant, in snake case, is its code in result files. It must not change.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The code of a finding that was recorded before findings had codes.
pub const UNCODED: &str = "uncoded";

/// A reason, a warning or a doubt once it has been put into words: text for people, and a stable code for scripts.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Finding {
    pub code: String,
    pub text: String,
}

impl Finding {
    pub fn new(code: impl Into<&'static str>, text: impl Into<String>) -> Self {
        Self {
            code: code.into().to_owned(),
            text: text.into(),
        }
    }

    /// A finding as a journal has it. An older journal has no code.
    pub(super) fn stored(code: Option<&str>, text: &str) -> Self {
        Self {
            code: code.unwrap_or(UNCODED).to_owned(),
            text: text.to_owned(),
        }
    }
}

/// What the operator should know about a run as a whole, before it starts.
#[derive(Clone, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Notice {
    NotElevated,
    /// Both figures are in bytes.
    LittleMemory {
        found: u64,
        wanted: u64,
    },
    /// Both figures are in bytes.
    LittleDisk {
        found: u64,
        wanted: u64,
    },
    BackupsInMemory,
    /// The state folder cannot hold the undo list and the backups.
    NoVault {
        error: String,
    },
    /// The bundle could not be added to the list of recent ones.
    NotRemembered {
        error: String,
    },
    /// A part of a resource can be neither saved nor checked.
    UnseenResource {
        part: String,
    },
    /// One line of what was done to the host before the run was resumed.
    RestoredFirst {
        line: String,
    },
    /// An export that an earlier session wrote has lost its folder.
    ExportFolderGone {
        path: String,
    },
    /// An export that an earlier session wrote was since written by something else.
    ExportRewritten {
        path: String,
    },
    /// The file that takes a command's output held something of the user's.
    OutputFileKept {
        path: PathBuf,
        copy: PathBuf,
    },
    VersionUnknown {
        tool: String,
        error: String,
    },
    /// Every copy gets one revision's version of these paths, which are quoted as a command has them.
    LaidIn {
        paths: Vec<String>,
        giver: String,
        /// The operator has named them. Otherwise a command has, and some revision lacks them.
        is_asked: bool,
    },
    /// `--why` was asked for, and the profiler cannot run.
    NoProfiler {
        obstacle: String,
    },
    /// The baseline is an export, which does not say how it was measured.
    ExportAsBaseline,
    /// The limit needs more rounds than were asked for.
    RoundsRaised {
        fewest: u32,
    },
    /// There is a limit, and a tool has nothing to be set against.
    LoneTool,
    /// There is a limit against a baseline, which has no duets.
    DuetsNotJudged,
    /// A remark on the command line, by the command that read it.
    CommandLine {
        remark: String,
    },
}

/// Something that the engine saw while it ran a cell, and that may bear on the cell's figures.
#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Flag {
    /// The timed command left processes, which were ended.
    LeftProcesses,
    /// A setup or a hook put another binary in place of the one that the preflight saw.
    BinaryReplaced,
    /// The service's `ready` step passed before the service was started.
    AnsweredEarly,
}
