//! The engine: it plans a run, walks its stages, and puts the host back. It knows no screen.

mod bundle_care;
mod claim;
mod controls;
mod error;
mod group;
mod opening;
mod options;
mod planning;
mod preparation;
mod programs;
mod readings;
mod recorder;
pub mod recovery;
mod run;
mod scope;
mod services;
mod session;
mod stage;
mod teardown;
mod walk;

pub use self::claim::{Claim, check_folder};
pub use self::controls::Controls;
pub use self::error::StageError;
pub use self::opening::rehearse;
pub use self::options::{SessionOptions, StageFlags};
pub use self::session::{Conclusion, Session};
pub use self::teardown::panic_words;
