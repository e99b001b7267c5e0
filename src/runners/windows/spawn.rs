//! Starts a process so that it is in its Job Object before its first instruction.

use std::io;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Child, Stdio};

use windows_sys::Win32::Foundation::{
    HANDLE, HANDLE_FLAG_INHERIT, RtlNtStatusToDosError, SetHandleInformation,
};
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW, CREATE_SUSPENDED,
};

use super::jobs::{JobObject, may_leave_own_job};
use crate::model::{Command, Invocation};

#[link(name = "ntdll")]
unsafe extern "system" {
    /// The standard library keeps the main thread's handle to itself, and finding it again would
    /// take milliseconds.
    fn NtResumeProcess(process: HANDLE) -> i32;
}

/// Gives a process a hidden console of its own, out of reach of Ctrl-C and of a closed window.
pub fn detach(command: &mut std::process::Command) {
    keep_standard_handles_private();
    // An SSH session is a job that ends all that is in it when the connection drops.
    let breakaway = if may_leave_own_job() {
        CREATE_BREAKAWAY_FROM_JOB
    } else {
        0
    };
    command.creation_flags(CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP | breakaway);
}

/// Keeps this process's standard handles from its children, which inherit every inheritable one.
///
/// A daemon would otherwise hold open the pipes that this process was given.
pub fn keep_standard_handles_private() {
    for handle in [
        io::stdin().as_raw_handle(),
        io::stdout().as_raw_handle(),
        io::stderr().as_raw_handle(),
    ] {
        // SAFETY: this only clears a flag. It fails for a handle that is absent, which cannot leak
        // either.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
}

fn invalid(why: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, why)
}

/// The command for `cmd` to run a script.
fn in_shell(script: &str) -> io::Result<std::process::Command> {
    let script = script.trim();
    if script.contains('\n') {
        return Err(invalid(
            "cmd would run only the first line of this script. Join the lines with &&",
        ));
    }
    let Some(windows) = std::env::var_os("SystemRoot") else {
        return Err(io::Error::other("SystemRoot is not set"));
    };
    let mut shell = std::process::Command::new(Path::new(&windows).join(r"System32\cmd.exe"));
    // With /s, cmd takes off the outer quotes and leaves the rest as it is written.
    shell.raw_arg(format!("/d /v:on /s /c \"{script}\""));
    Ok(shell)
}

/// Does all that can be done for a command before the clock runs. It will start suspended.
pub fn prepare(command: &Command) -> io::Result<std::process::Command> {
    let mut prepared = match &command.invocation {
        Invocation::Words(words) => {
            let Some((program, arguments)) = words.split_first() else {
                return Err(invalid("the command is empty"));
            };
            let mut prepared = std::process::Command::new(program);
            prepared.args(arguments);
            prepared
        }
        Invocation::Refused { why, .. } => return Err(invalid(why)),
        Invocation::Shell(script) => in_shell(script)?,
    };
    // The case of a variable's name means nothing on Windows.
    let mut surroundings = command.surroundings.clone();
    for name in &mut surroundings.unset_env {
        name.make_ascii_uppercase();
    }
    for (name, _) in std::env::vars_os() {
        if surroundings.hides(&name.to_string_lossy().to_ascii_uppercase()) {
            prepared.env_remove(name);
        }
    }
    prepared
        .envs(surroundings.env)
        .current_dir(surroundings.cwd)
        .stdin(Stdio::null())
        .creation_flags(CREATE_SUSPENDED);
    Ok(prepared)
}

/// Starts a prepared command inside this Job Object.
pub fn start(command: &mut std::process::Command, job_object: &JobObject) -> io::Result<Child> {
    let mut process = command.spawn()?;
    if let Err(error) = resume_in(job_object, &process) {
        process.kill()?;
        return Err(error);
    }
    Ok(process)
}

fn resume_in(job_object: &JobObject, process: &Child) -> io::Result<()> {
    job_object.adopt(process)?;
    // SAFETY: `process` owns the handle, which has every access right.
    let code = unsafe { RtlNtStatusToDosError(NtResumeProcess(process.as_raw_handle())) };
    if code != 0 {
        return Err(io::Error::from_raw_os_error(code as i32));
    }
    Ok(())
}
