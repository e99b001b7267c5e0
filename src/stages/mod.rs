//! The engine: it plans a run, walks its stages, and puts the host back. It knows no screen.

mod advice;
mod bisection;
mod build_log;
mod claim;
mod clock;
mod controls;
mod copies;
mod decidable;
mod rounds;

mod engine;
mod error;
mod exports;
mod gates;
mod group;
mod named_results;
mod opening;
mod options;

mod planning;
mod preparation;

mod programs;
mod readings;
mod recorder;
pub mod recovery;
mod scope;
mod services;
mod session;
mod setups;
mod sinks;
mod stage;
mod validity;
mod walk;

pub use self::claim::{Claim, check_folder};
pub use self::controls::Controls;
pub use self::error::StageError;
pub use self::opening::rehearse;
pub use self::options::{SessionOptions, StageFlags};
pub use self::session::{Conclusion, run};
