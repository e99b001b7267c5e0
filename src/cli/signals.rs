//! Requests to stop that come from outside: signals, a closed console, and `benchgate stop`.

#[cfg(unix)]
mod unix;
#[cfg(unix)]
use unix as os;
#[cfg(windows)]
mod windows;
use std::sync::{Mutex, Once, PoisonError};

pub use os::{listen_for_stop, request_stop};
#[cfg(windows)]
use windows as os;

use crate::screens::Remote;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Signal {
    /// Ctrl-C, SIGTERM, or `benchgate stop`.
    Stop,
    /// The terminal has gone.
    HangUp,
    /// The process stops as soon as the handler returns.
    #[cfg_attr(windows, expect(dead_code))]
    Suspend,
    #[cfg_attr(windows, expect(dead_code))]
    Continue,
}

impl Signal {
    pub fn tell(self, console: &Remote) {
        match self {
            Self::Stop | Self::HangUp => console.quit(),
            Self::Suspend => console.step_aside(),
            Self::Continue => console.come_back(),
        }
    }
}

type Handler = Box<dyn Fn(Signal) + Send>;

static HANDLER: Mutex<Option<Handler>> = Mutex::new(None);

/// From now on, signals go to this handler, on a thread of their own, in place of any earlier one.
pub fn on_signal(handler: impl Fn(Signal) + Send + 'static) {
    static LISTENING: Once = Once::new();
    *HANDLER.lock().unwrap_or_else(PoisonError::into_inner) = Some(Box::new(handler));
    LISTENING.call_once(os::listen);
}

/// For work that must not be cut short, as it would leave a host or a folder half changed.
pub fn hold_off() {
    on_signal(|_| {});
}

fn deliver(signal: Signal) {
    if let Some(handler) = &*HANDLER.lock().unwrap_or_else(PoisonError::into_inner) {
        handler(signal);
    }
}
