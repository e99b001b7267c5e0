//! How a command whose output is shown gets benchgate's own stdout and stderr, by way of the launcher.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use self::unix::{accept, inherited_outputs, pass_outputs_on};
#[cfg(windows)]
pub use self::windows::{inherited_outputs, pass_outputs_on};
