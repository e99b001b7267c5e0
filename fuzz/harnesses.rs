//! Gives any text to every reader of a harness. benchgate has no library, so this takes in the files that they need.
#![no_main]
#![allow(dead_code, unused_imports)]

#[path = "../src/harnesses/mod.rs"]
mod harnesses;

#[path = "../src/model"]
mod model {
    mod conversion;
    mod harness;
    mod metrics;
    mod named;
    mod os_text;
    mod text;
    mod units;

    pub use self::{conversion::*, harness::*, metrics::*, named::*, text::*, units::*};
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| harnesses::invariants::check(&String::from_utf8_lossy(bytes)));
