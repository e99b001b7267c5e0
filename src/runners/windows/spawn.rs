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
    /// The standard library keeps the main thread's handle to itself, and finding it again would take milliseconds.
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

/// Children inherit every inheritable handle. A daemon would then hold open the pipes that this process was given.
pub fn keep_standard_handles_private() {
    for handle in [
        io::stdin().as_raw_handle(),
        io::stdout().as_raw_handle(),
        io::stderr().as_raw_handle(),
    ] {
        // SAFETY: this only clears a flag. It fails for a handle that is absent, which cannot leak either.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
}

fn invalid(why: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, why)
}

pub fn prepare(command: &Command) -> io::Result<std::process::Command> {
    let mut prepared = match &command.invocation {
        Invocation::Words(words) => {
            let (program, arguments) = words
                .split_first()
                .ok_or_else(|| invalid("the command is empty"))?;
            let mut prepared = std::process::Command::new(program);
            prepared.args(arguments);
            prepared
        }
        Invocation::Refused { why, .. } => return Err(invalid(why)),
        Invocation::Shell(script) if script.trim().contains('\n') => {
            return Err(invalid(
                "cmd would run only the first line of this script. Join the lines with &&",
            ));
        }
        Invocation::Shell(script) => {
            let windows = std::env::var_os("SystemRoot")
                .ok_or_else(|| io::Error::other("SystemRoot is not set"))?;
            let mut prepared =
                std::process::Command::new(Path::new(&windows).join(r"System32\cmd.exe"));
            // With /s, cmd takes off the outer quotes and leaves the rest as it is written.
            prepared.raw_arg(format!("/d /v:on /s /c \"{}\"", script.trim()));
            prepared
        }
    };
    let mut surroundings = command.surroundings.clone();
    surroundings
        .unset_env
        .iter_mut()
        .for_each(|name| name.make_ascii_uppercase());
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

pub fn start(command: &mut std::process::Command, job_object: &JobObject) -> io::Result<Child> {
    let mut process = command.spawn()?;
    // SAFETY: `process` owns the handle, which has every access right.
    let resume =
        |()| match unsafe { RtlNtStatusToDosError(NtResumeProcess(process.as_raw_handle())) } {
            0 => Ok(()),
            code => Err(io::Error::from_raw_os_error(code as i32)),
        };
    match job_object.adopt(&process).and_then(resume) {
        Ok(()) => Ok(process),
        Err(error) => process.kill().and(Err(error)),
    }
}
