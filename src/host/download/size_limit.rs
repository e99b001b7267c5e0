//! The limit on the size of a download, which holds for its transfer and for its unpacked files.

use crate::model::{BYTES, format_value};

/// A download has more bytes than its suite allows.
#[derive(Debug, thiserror::Error)]
#[error(
    "it is larger than the size limit of {}; `size_limit` raises that",
    format_value(*limit as f64, BYTES)
)]
pub struct TooLarge {
    limit: u64,
}

pub fn check_size(size: u64, limit: u64) -> Result<(), TooLarge> {
    if size > limit {
        return Err(TooLarge { limit });
    }
    Ok(())
}
