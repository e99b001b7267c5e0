//! Positions in the lists of a run. Each list takes only its own kind.

use serde::{Deserialize, Serialize};
pub use typed_index_collections::TiVec as List;

macro_rules! ids {
    ($($name:ident)*) => {$(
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

ids!(CellId GroupId ResultId StageId TargetId ToolId);

impl StageId {
    /// As the operator counts: the preflight is 0.
    pub fn number(self) -> usize {
        usize::from(self) + 1
    }

    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}
