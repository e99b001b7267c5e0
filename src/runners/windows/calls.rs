//! Converts the arguments and the results of calls to Windows.

use std::ffi::OsStr;
use std::io;
use std::os::windows::ffi::OsStrExt;

/// Turns the result of a Windows call into Rust's.
pub fn checked(result: i32) -> io::Result<()> {
    if result == 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

/// Text as UTF-16 that ends in a null.
pub fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}
