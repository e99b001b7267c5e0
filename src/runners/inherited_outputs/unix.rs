//! benchgate's own stdout and stderr, which the launcher inherits for commands whose output is
//! shown.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::OnceLock;

use rustix::io::{FdFlags, dup, fcntl_setfd};
use rustix::stdio::{stderr, stdout};

static INHERITED: OnceLock<Vec<File>> = OnceLock::new();

/// Names copies of the outputs in the launcher's arguments. The copies must be kept until it has
/// started.
pub fn pass_outputs_on(
    launcher: &mut std::process::Command,
    spares_stdout: bool,
) -> io::Result<[OwnedFd; 2]> {
    let shown_on = if spares_stdout { stderr() } else { stdout() };
    // Unlike a clone, a plain duplicate stays open in a child.
    let copies = [dup(shown_on)?, dup(stderr())?];
    for copy in &copies {
        launcher.arg(copy.as_raw_fd().to_string());
    }
    Ok(copies)
}

/// Takes over the outputs that the launcher's arguments name, before any command could inherit
/// them.
pub fn accept() -> io::Result<()> {
    let numbers = std::env::args()
        .skip(2)
        .filter_map(|number| number.parse().ok());
    // SAFETY: the engine has passed these descriptors for the launcher alone, and this is their
    // only owner.
    let own = |number| unsafe { File::from_raw_fd(number) };
    let outputs = INHERITED.get_or_init(|| numbers.map(own).collect());
    for output in outputs {
        fcntl_setfd(output, FdFlags::CLOEXEC)?;
    }
    Ok(())
}

/// The stdout and the stderr for a command whose output is shown.
pub fn inherited_outputs() -> io::Result<(File, File)> {
    let Some([stdout, stderr]) = INHERITED.get().map(Vec::as_slice) else {
        return Err(io::Error::new(
            io::ErrorKind::InvalidInput,
            "the dashboard cannot show its output. Use `benchgate run`",
        ));
    };
    Ok((stdout.try_clone()?, stderr.try_clone()?))
}
