//! The machine: what it is, what a run changes on it, and how that is put back.

mod bytes;
pub mod digest;
pub mod download;
pub mod effort;
pub mod environment;
pub mod fingerprint;
mod inventory;
mod packs;
pub mod restoration;
pub mod snapshot;
pub mod tree;
pub mod undo;
pub mod user_state;

#[cfg(unix)]
mod unix;
#[cfg(unix)]
use unix as os;
#[cfg(windows)]
mod windows;
#[cfg(windows)]
use windows as os;

pub use os::{create_private_folder, filesystem_of};
