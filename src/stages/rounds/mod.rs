//! The rounds of one group. Each kind of round has a file here, and `schedule` says when its turn comes.

mod duets;
mod functions;
mod memory;
mod outputs;
mod round;
mod runner;
mod runs;
mod schedule;

pub use self::schedule::{run_rounds, wants_rounds};
