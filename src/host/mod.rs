//! The machine: what it is, what a run changes on it, and how that is put back.

mod bytes;
pub mod digest;
pub mod download;
mod effort;
mod environment;
mod fingerprint;
pub mod git;
mod inventory;
mod packs;
pub mod restoration;
mod secrets;
pub mod snapshot;
pub mod tree;
mod undo;
pub mod user_state;

#[cfg(unix)]
mod unix;
#[cfg(unix)]
use unix as os;
#[cfg(windows)]
mod windows;
#[cfg(windows)]
use windows as os;

pub use self::os::filesystem_of;
pub use self::secrets::secrets_in_environment;
pub use self::{effort::Observer, environment::*, fingerprint::*, undo::*};
