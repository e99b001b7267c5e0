//! A cheap sign that a file has been touched, which each system reads in its own way.

use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// The facts about a file that move whenever it is written to or replaced.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub length: u64,
    pub changed: SystemTime,
    pub identity: u64,
}

/// When a file was made, where that is kept. With musl, the standard library does not ask.
#[cfg(target_os = "linux")]
pub fn creation_time(path: &Path) -> Option<SystemTime> {
    use rustix::fs::{AtFlags, CWD, StatxFlags, statx};

    let found = statx(CWD, path, AtFlags::empty(), StatxFlags::BTIME).ok()?;
    if found.stx_mask & StatxFlags::BTIME.bits() == 0 {
        return None;
    }
    let seconds = found.stx_btime.tv_sec.try_into().ok()?;
    Some(SystemTime::UNIX_EPOCH + std::time::Duration::new(seconds, found.stx_btime.tv_nsec))
}

/// When a file was made, where that is kept.
#[cfg(not(target_os = "linux"))]
pub fn creation_time(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.created().ok()
}
