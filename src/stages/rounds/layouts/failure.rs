//! Trouble with a layout is benchgate's own, and never fails a cell. The group goes on without layouts.

use crate::model::FixedLayout;
use crate::stages::error::{StageError, StageResult};

/// The programs of a group cannot run in other layouts. It ends whatever rounds are being played.
#[derive(Debug, thiserror::Error)]
#[error("the programs cannot be linked anew")]
pub struct LayoutsFailed(FixedLayout);

impl LayoutsFailed {
    /// Why there can be no layouts, if that is what the error says. Any other is passed on.
    pub fn within(error: StageError) -> StageResult<FixedLayout> {
        let StageError::Internal(cause) = error else {
            return Err(error);
        };
        let Self(fixed) = cause.downcast().map_err(StageError::Internal)?;
        Ok(fixed)
    }
}

pub fn layouts_failed<T>(fixed: FixedLayout) -> StageResult<T> {
    Err(StageError::Internal(LayoutsFailed(fixed).into()))
}
