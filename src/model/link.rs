//! What stands in the way of linking a program again.

use serde::{Deserialize, Serialize};

/// Why a program or a shared library cannot be linked again in another layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("it cannot be linked again: {self:?}")]
#[serde(rename_all = "snake_case")]
pub enum LinkObstacle {
    /// No traced command has linked it: it came with the revision, say, or from an unknown linker.
    NoLinkSeen,
    /// It was stripped, packed or patched after its link.
    ChangedAfterLink,
    /// Something that it was linked from has gone or changed, and could not be kept.
    InputsGone,
    /// Its Go is too old to have `-randlayout`.
    OldGo,
    /// The command gives `go` its own `-ldflags` or `GOFLAGS`, which would override a layout.
    OwnGoFlags,
    /// The linker fails when it runs again.
    LinkFails,
    /// Linked again, it takes other things from shared libraries, and so is not the same code.
    OtherCode,
    /// Its linker is told to put some functions first, and those stay where they are.
    CodeStays,
    /// Links cannot be watched on this system.
    OtherSystem,
    #[serde(other)]
    Unknown,
}
