//! Positions in the lists of a run. Each list takes only its own kind.

use serde::{Deserialize, Serialize};
pub use typed_index_collections::TiVec as List;

macro_rules! ids {
    ($($(#[$comment:meta])* $name:ident)*) => {$(
        $(#[$comment])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl From<usize> for $name {
            fn from(position: usize) -> Self {
                Self(position as u32)
            }
        }

        impl From<$name> for usize {
            fn from(id: $name) -> Self {
                id.0 as usize
            }
        }
    )*};
}

ids! {
    /// The position of a cell in the plan.
    CellId
    /// The position of a group in the plan.
    GroupId
    /// The position of a named result among those of its group.
    ResultId
    /// The position of a stage in the plan.
    StageId
    /// The position of a target in the plan.
    TargetId
    /// The position of a tool in the plan.
    ToolId
}

impl StageId {
    /// The number by which the operator knows the stage. The preflight has 0.
    pub fn number(self) -> usize {
        usize::from(self) + 1
    }

    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}
