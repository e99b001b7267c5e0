//! The way to benchgate's own output, for commands whose output is shown. It is a pipe, because the
//! launcher has a console of its own.

use std::fs::File;
use std::io;
use std::os::windows::io::AsHandle;
use std::thread::JoinHandle;

/// Copies what the launcher's stderr gets to benchgate's output, until every process has let go of
/// it.
pub fn pass_outputs_on(
    launcher: &mut std::process::Command,
    spares_stdout: bool,
) -> io::Result<JoinHandle<()>> {
    let shown_on = if spares_stdout {
        io::stderr().as_handle().try_clone_to_owned()?
    } else {
        io::stdout().as_handle().try_clone_to_owned()?
    };
    let mut shown_on = File::from(shown_on);
    let (mut reader, writer) = io::pipe()?;
    launcher.stderr(writer);
    std::thread::Builder::new().spawn(move || {
        // When nobody reads the output any more, the command's own write fails.
        let _ = io::copy(&mut reader, &mut shown_on);
    })
}

/// The stdout and the stderr for a command whose output is shown.
pub fn inherited_outputs() -> io::Result<(File, File)> {
    let output = File::from(io::stderr().as_handle().try_clone_to_owned()?);
    Ok((output.try_clone()?, output))
}
