//! The units in which measured values are kept.

pub const SECONDS: &str = "s";
pub const BYTES: &str = "bytes";
pub const COUNT: &str = "count";
