//! Console events on Windows, and a named event that stands in for SIGTERM.

use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::sync::Once;

use windows_sys::Win32::Foundation::WAIT_OBJECT_0;
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::Win32::System::Threading::{
    CreateEventW, EVENT_MODIFY_STATE, INFINITE, OpenEventW, SetEvent, WaitForSingleObject,
};

use super::handler::{Signal, deliver};
use crate::bundle::Bundle;

/// Windows calls this on a new thread.
extern "system" fn on_console_event(event: u32) -> i32 {
    if matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT) {
        deliver(Signal::Stop);
        return 1;
    }
    // No process outlives its console. It is ended when this returns, or after a few seconds; the launcher then
    // finishes whatever teardown has not.
    deliver(Signal::HangUp);
    deliver(Signal::Stop);
    loop {
        std::thread::park();
    }
}

/// Starts handing console events to [`deliver`].
pub fn listen() {
    // SAFETY: the handler is a plain function. Should this fail, Ctrl-C kills, and the launcher restores the host.
    unsafe { SetConsoleCtrlHandler(Some(on_console_event), 1) };
}

/// Global, so that a run in one session can be stopped from another, as over SSH.
fn event_name(pid: u32) -> Vec<u16> {
    format!("Global\\benchgate-stop-{pid}\0")
        .encode_utf16()
        .collect()
}

/// Lets [`request_stop`] reach this process.
pub fn listen_for_stop(_: &Bundle) {
    static LISTENING: Once = Once::new();
    LISTENING.call_once(|| {
        let name = event_name(std::process::id());
        // SAFETY: the name ends in a null, and nothing else owns the new handle.
        let event = unsafe {
            HandleOrNull::from_raw_handle(CreateEventW(std::ptr::null(), 0, 0, name.as_ptr()))
        };
        // Without it the run is as good, and `stop` says that it cannot reach it.
        let Ok(event) = OwnedHandle::try_from(event) else {
            return;
        };
        std::thread::spawn(move || {
            // SAFETY: this thread owns the handle.
            while unsafe { WaitForSingleObject(event.as_raw_handle(), INFINITE) } == WAIT_OBJECT_0 {
                deliver(Signal::Stop);
            }
        });
    });
}

/// Asks the process of a run to abort it.
pub fn request_stop(_: &Bundle, pid: u32) -> io::Result<()> {
    // SAFETY: the name ends in a null, and nothing else owns the new handle.
    let event = unsafe {
        HandleOrNull::from_raw_handle(OpenEventW(EVENT_MODIFY_STATE, 0, event_name(pid).as_ptr()))
    };
    let event = OwnedHandle::try_from(event).map_err(|_| io::Error::last_os_error())?;
    // SAFETY: the handle is an open event.
    if unsafe { SetEvent(event.as_raw_handle()) } == 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}
