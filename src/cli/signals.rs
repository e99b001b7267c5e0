//! Requests to stop that come from outside: signals, a closed console, and `benchgate stop`.

mod handler;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::sync::Once;

pub use self::handler::Signal;
pub use self::os::{listen_for_stop, request_stop};
#[cfg(unix)]
use self::unix as os;
#[cfg(windows)]
use self::windows as os;

/// From now on, signals go to this handler, on a thread of their own, in place of any earlier one.
pub fn on_signal(handler: impl Fn(Signal) + Send + 'static) {
    static LISTENING: Once = Once::new();
    handler::replace(Box::new(handler));
    LISTENING.call_once(os::listen);
}

/// Ignores signals from now on. It is for work that would leave a host or a folder half changed if
/// it were cut short.
pub fn hold_off() {
    on_signal(|_| {});
}
