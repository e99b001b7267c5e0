//! The vocabulary of a run: suites, plans, events and what they add up to. Nothing here does I/O.

pub mod baseline;
pub mod caveats;
pub mod command;
pub mod comparison;
pub mod control;
pub mod environment;
pub mod event;
pub mod findings;
pub mod formula;
pub mod os_text;
pub mod plan;
pub mod programs;
#[cfg(test)]
pub mod sample_run;
pub mod slowdown;
pub mod state;
pub mod statistics;
pub mod status;
pub mod suite;
pub mod table;
pub mod template;
pub mod text;
pub mod units;
