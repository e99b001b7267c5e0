//! The way to benchgate's own output, for commands whose output is shown. It is a pipe, because the launcher has a
//! console of its own.

use std::fs::File;
use std::io;
use std::os::windows::io::AsHandle;

/// What the launcher's stderr gets is copied until every process has let go of it.
pub fn lend_outputs(
    launcher: &mut std::process::Command,
    spares_stdout: bool,
) -> io::Result<std::thread::JoinHandle<()>> {
    let own = if spares_stdout {
        io::stderr().as_handle().try_clone_to_owned()
    } else {
        io::stdout().as_handle().try_clone_to_owned()
    };
    let mut own = File::from(own?);
    let (mut reader, writer) = io::pipe()?;
    launcher.stderr(writer);
    // When nobody reads it any more, the command's own write fails.
    std::thread::Builder::new().spawn(move || drop(io::copy(&mut reader, &mut own)))
}

pub fn borrowed_outputs() -> io::Result<[File; 2]> {
    let output = File::from(io::stderr().as_handle().try_clone_to_owned()?);
    Ok([output.try_clone()?, output])
}
