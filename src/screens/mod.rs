//! Every view of a run for a terminal: the dashboard, its replay, and plain lines of text.

mod body;
mod card;
mod cells;
mod charts;
mod commits;
mod console;
mod dashboard;
mod details;
mod graph;
mod help;
mod home;
mod inbox;
mod keys;
mod lines;
mod live;
mod look;
mod matrix;
mod narrowing;
mod page;
mod painter;
pub mod plain;
mod player;
mod results;
mod tables;
#[cfg(test)]
mod tests;
#[cfg(unix)]
mod unix;
mod view;
mod watch;
#[cfg(windows)]
mod windows;

use std::sync::Arc;

pub use console::{Console, Remote, can_have_dashboard};
pub use dashboard::WatchOptions;
pub use home::{Home, HomeBundle, HomeChoice, HomeSuite};
pub use look::Look;
pub use player::Recording;
#[cfg(unix)]
use unix as os;
#[cfg(windows)]
use windows as os;

use crate::model::Instruction;

/// Hands an instruction to the engine.
pub type Instruct = Arc<dyn Fn(Instruction) + Send + Sync>;
