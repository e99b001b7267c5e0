//! A cheap sign that a file has been touched, which each system reads in its own way.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// The facts about a file that move whenever it is written to or replaced.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub length: u64,
    pub changed: SystemTime,
    pub identity: u64,
}
