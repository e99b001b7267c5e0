//! Gives any text to every reader of a harness.
#![no_main]

use benchgate::harnesses::invariants;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| invariants::check(&String::from_utf8_lossy(bytes)));
