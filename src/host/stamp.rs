//! A cheap sign that a file has been touched, which each system reads in its own way.

use std::time::SystemTime;

/// The facts about a file that move whenever it is written to or replaced.
#[derive(PartialEq)]
pub struct Stamp {
    pub length: u64,
    pub changed: SystemTime,
    pub identity: u64,
}
