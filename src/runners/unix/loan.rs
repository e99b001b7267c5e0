//! benchgate's own stdout and stderr, lent to the launcher for commands whose output is shown.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::OnceLock;

use rustix::io::{FdFlags, dup, fcntl_setfd};
use rustix::stdio::{stderr, stdout};

static BORROWED: OnceLock<Vec<File>> = OnceLock::new();

/// Names them in the launcher's arguments. The loan must be kept until that has started.
pub fn lend_outputs(
    launcher: &mut std::process::Command,
    spares_stdout: bool,
) -> io::Result<[OwnedFd; 2]> {
    // Unlike a clone, a plain duplicate stays open in a child.
    let loan = [
        dup(if spares_stdout { stderr() } else { stdout() })?,
        dup(stderr())?,
    ];
    launcher.args(loan.each_ref().map(|output| output.as_raw_fd().to_string()));
    Ok(loan)
}

/// Takes over what was lent, before any command could inherit it.
pub(super) fn accept() -> io::Result<()> {
    let numbers = std::env::args()
        .skip(2)
        .filter_map(|number| number.parse().ok());
    // SAFETY: the engine has passed these descriptors for the launcher alone, and this is their only owner.
    let outputs = BORROWED.get_or_init(|| {
        numbers
            .map(|number| unsafe { File::from_raw_fd(number) })
            .collect()
    });
    Ok(outputs
        .iter()
        .try_for_each(|output| fcntl_setfd(output, FdFlags::CLOEXEC))?)
}

pub fn borrowed_outputs() -> io::Result<[File; 2]> {
    match BORROWED.get().map(Vec::as_slice) {
        Some([output, errors]) => Ok([output.try_clone()?, errors.try_clone()?]),
        _ => Err(io::Error::new(
            io::ErrorKind::InvalidInput,
            "the dashboard cannot show its output. Use `benchgate run`",
        )),
    }
}
