//! Signals on Linux and macOS.

use std::io;

use rustix::process::{Pid, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

use super::{Signal, deliver};
use crate::bundle::Bundle;

/// Starts handing signals to [`deliver`].
pub fn listen() {
    // Should this fail, a signal kills the process, and the launcher restores the host.
    let Ok(mut signals) = Signals::new([SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGXFSZ]) else { return };
    std::thread::spawn(move || {
        for signal in &mut signals {
            match signal {
                SIGHUP => deliver(Signal::HangUp),
                // Caught so that the write fails instead, like one to a full disk.
                SIGXFSZ => {}
                _ => deliver(Signal::Stop),
            }
        }
    });
}

/// Lets [`request_stop`] reach this process. A signal needs no preparation.
pub fn listen_for_stop(_: &Bundle) {}

pub fn request_stop(_: &Bundle, pid: u32) -> io::Result<()> {
    let pid = i32::try_from(pid).ok().and_then(Pid::from_raw).ok_or(io::ErrorKind::InvalidInput)?;
    Ok(kill_process(pid, rustix::process::Signal::TERM)?)
}
