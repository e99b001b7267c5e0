//! What a traced run shows of a command's work, where its own output shows none: what it has done with the paths that
//! it names, and how much has gone into its pipes and to the null device.

use serde::{Deserialize, Serialize};

use super::unrecognized::Unrecognized;

/// The work of one traced run. It is empty if the trace was not whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    pub paths: Vec<HandledPath>,
    pub pipes: Vec<PipedOutput>,
    pub discards: Vec<DiscardedOutput>,
}

/// A word of a command that may be a path, with what the command has done there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HandledPath {
    /// It has no folder, as each side may have its own.
    pub name: String,
    pub handling: Handling,
}

/// What a command has done with a file, or with all that is in a folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Handling {
    /// It has at most asked for something that was not there.
    Untouched,
    /// It has found something there, and has not opened that.
    LookedAt,
    /// It has opened what held this many bytes.
    Read(u64),
    /// It has made this many bytes there, and left them.
    Made(u64),
    /// It has used it in a way whose size says nothing, as a log or a file that is changed in place.
    Otherwise,
    #[serde(untagged)]
    Unknown(Unrecognized),
}

/// What has gone through a shell's pipe. Both counts are of all that the programs have moved, and so are too high.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PipedOutput {
    /// The program that reads it.
    pub reader: String,
    /// It is the same for the same pipe of another side, and too short to give a secret away.
    pub mark: u16,
    pub written_bytes: u64,
    pub read_bytes: u64,
}

/// The stdout that a shell has sent to the null device, in bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DiscardedOutput {
    /// Tells the calls of a script apart. All that the command itself discards has none.
    pub mark: Option<u16>,
    pub least: u64,
    pub most: u64,
}

/// Where output goes that benchgate does not get.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outlet {
    Pipe { reader: String },
    NullDevice,
    File { name: String },
}
